//! A picture as the query: in which video it is seen, when and where.
//!
//! A piece seldom comes from a kept frame, so those only say roughly where to look. The frame that
//! fits best is sought among decoded ones, and each span that shows the same is one hit.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Instant;

use super::column::candidates;
use super::follow::{Seen, follow};
use super::frames::frame_at;
use super::moment::{likely_times, span_of};
use super::site::{Link, Site, sites};
use super::track::Track;
use crate::align::{Fit, Target};
use crate::find::{ColorCheck, Found, Occurrence, Query, Stats};
use crate::fragment::knob;
use crate::media::Source;
use crate::store::{ContentHash, Snapshot};
use crate::{Error, Hit, Matched, Progress, Result, TimeRange, timeline};

/// This many hits are confirmed even if the kept frames leave no doubt.
const ALWAYS_CONFIRMED: usize = 10;
/// Doubtful sites are given up once this many have come to nothing.
const REFUTED: usize = 3;
/// Decoding reaches to the kept frames on either side, but at least and at most this far.
const REACH_S: Range<f64> = 0.7..2.0;
/// A repeat scores at most this share of the best frame's score, which keeps that one first.
const REPEAT: f64 = 0.999;

/// One span in which a video shows the piece.
#[derive(Clone, Copy)]
struct Sighting {
    occurrence: Occurrence,
    /// When the occurrence's fit holds.
    time: f64,
    span: TimeRange,
}

/// Every appearance of a picture in the videos of `snapshot`.
pub(crate) fn find_picture(snapshot: &Snapshot, query: &Query, strict_color: bool, progress: &dyn Progress) -> Result<Found> {
    let (candidates, work) = candidates(snapshot, &query.pattern)?;
    let stats = Stats { probes: work.probes, aligned: work.aligned, ..Stats::default() };
    let mut search = Search { query, strict_color, progress, stats, confirmed: 0 };
    let mut found = BTreeMap::<ContentHash, Vec<Sighting>>::new();
    let (mut refuted, mut enough) = (0, 0.0f64);
    for site in sites(&snapshot.parts, &query.pattern, &candidates)? {
        let best = site.links[0];
        if knob("LOG", 0.0) > 0.0 { eprintln!("  site {:?} t {:.2} links {} still {} r {:.2} ev {:.1} partial {} {}", snapshot.files(site.content)?[0].shown.file_name().unwrap(), site.video.span(best.view)?.start, site.links.len(), site.is_still(), best.fit.agreement.correlation, best.evidence(), best.fit.is_partial, best.fit.area().rounded()); }
        if !best.fit.is_sure() && (refuted >= knob("REF", REFUTED as f64) as usize || best.evidence() < enough.max(knob("MINEV", 0.0))) {
            continue;
        }
        let file = snapshot.files(site.content)?.iter().find_map(|file| file.open().ok());
        let sightings = search.sightings(&site, file.as_ref())?;
        match sightings.first() {
            Some(_) if enough == 0.0 => enough = knob("WEAK", 0.6) * best.evidence(),
            Some(_) => {}
            None => refuted += 1,
        }
        sightings.into_iter().for_each(|new| merge(found.entry(site.content).or_default(), new));
    }

    let mut hits = Vec::new();
    for (content, sightings) in found {
        for file in snapshot.files(content)? {
            hits.extend(sightings.iter().map(|sighting| {
                let hit = sighting.occurrence.hit(file.shown.clone(), None);
                Hit { time: Some(timeline::rounded(sighting.span)), matched: Some(Matched::Picture), ..hit }
            }));
        }
    }
    Ok(Found { hits, stats: search.stats, ..Found::default() })
}

/// Adds a sighting, as a part of those at its place that it touches in time.
fn merge(known: &mut Vec<Sighting>, mut new: Sighting) {
    let Sighting { occurrence: Occurrence { fit, .. }, span, .. } = new;
    let touches = |old: &mut Sighting| old.occurrence.fit.collides(&fit) && timeline::shared_s(old.span, span) > -0.002;
    for old in known.extract_if(.., touches) {
        let rank = |one: &Sighting| (one.occurrence.confirmed, one.occurrence.fit.agreement.evidence());
        new = Sighting { span: joined(old.span, new.span), ..if rank(&old) >= rank(&new) { old } else { new } };
    }
    known.push(new);
}

fn joined(a: TimeRange, b: TimeRange) -> TimeRange {
    TimeRange { start: a.start.min(b.start), end: a.end.max(b.end) }
}

struct Search<'a, 'q> {
    query: &'a Query<'q>,
    strict_color: bool,
    progress: &'a dyn Progress,
    stats: Stats,
    /// The sightings that were confirmed so far.
    confirmed: usize,
}

impl Search<'_, '_> {
    fn confirms_all(&self) -> bool {
        self.strict_color || self.confirmed < knob("CONF", ALWAYS_CONFIRMED as f64) as usize
    }

    /// The spans in which a site shows the piece, the best first.
    fn sightings(&mut self, site: &Site, file: Option<&Source>) -> Result<Vec<Sighting>> {
        let (track, Link { view, fit }) = (site.video.track()?, site.links[0]);
        let file = file.filter(|_| self.confirms_all() || !fit.is_sure());
        let mut best = None;
        let runs = match file.map(|file| Ok((file, self.settle(site, &track, file)?))) {
            Some(Ok((file, seen))) => {
                let Some(seen) = seen else { return Ok(Vec::new()) };
                let Some(sighting) = self.confirmed(file, &seen)? else { return Ok(Vec::new()) };
                best = Some(sighting);
                site.runs_like(&seen.frame, &seen.fit)?
            }
            Some(Err(fault @ (Error::Corrupt { .. } | Error::Cancelled))) => return Err(fault),
            // The file or ffmpeg may be out of reach.
            _ if fit.stands_alone() => site.runs_like(&site.frame(view)?, &fit)?,
            _ => Vec::new(),
        };

        let mut repeats = Vec::new();
        for run in runs {
            let span = span_of(&run, &site.video, &track)?;
            if let Some(best) = best.as_mut().filter(|best| timeline::shared_s(best.span, span) > -0.002) {
                best.span = joined(best.span, span);
                continue;
            }
            let link = run.iter().max_by(|a, b| a.evidence().total_cmp(&b.evidence())).unwrap_or(&run[0]);
            let time = site.video.span(link.view)?.start;
            let mut repeat = Some(Sighting { occurrence: Occurrence::unconfirmed(link.fit), time, span });
            if let Some(file) = file.filter(|_| best.is_some() && self.confirms_all()) {
                let seen = self.follow(file, TimeRange { start: time - 0.01, end: time + 0.1 }, time, &link.fit)?;
                repeat = seen.map_or(Ok(None), |seen| self.confirmed(file, &seen))?;
            }
            let most = best.map_or(1.0, |best| REPEAT * best.occurrence.score);
            repeats.extend(repeat.map(|mut repeat| {
                (repeat.span, repeat.occurrence.score) = (span, repeat.occurrence.score.min(most));
                repeat
            }));
        }
        Ok(best.into_iter().chain(repeats).collect())
    }

    /// Decodes the likeliest moments of a site, until a frame leaves nothing to wish for.
    fn settle(&mut self, site: &Site, track: &Track, file: &Source) -> Result<Option<Seen>> {
        let video = &site.video;
        let likely = if site.is_still() { likely_times(site, track, &self.query.pattern)? } else { Vec::new() };
        let (mut windows, mut best) = (Vec::<TimeRange>::new(), None::<Seen>);
        for turn in 0..knob("WIN", 4.0) as usize {
            let is_new = |time: &f64| (0.0..track.end).contains(time) && windows.iter().all(|seen| !(seen.start..seen.end).contains(time));
            let around = |time: f64, reach: [f64; 2], fit: Fit| {
                let [before, after] = reach.map(|gap| gap.clamp(REACH_S.start, REACH_S.end));
                (TimeRange { start: time - before, end: time + after }, time, fit)
            };
            let onwards = best.as_ref().and_then(|seen| {
                let way = seen.onwards.filter(|way| is_new(&(seen.time + 0.3 * way)))?;
                Some(around(seen.time, [-way * REACH_S.end, way * REACH_S.end], seen.fit))
            });
            let by_signature = likely.iter().copied().find(is_new).map(|time| around(time, [0.0; 2], site.links[0].fit));
            let mut by_kept_frame = None;
            for link in &site.links {
                let TimeRange { start: time, end: next } = video.span(link.view)?;
                if is_new(&time) {
                    let previous = video.span(link.view.saturating_sub(1).max(video.frames.start))?.start;
                    by_kept_frame = Some(around(time, [time - previous, next - time], link.fit));
                    break;
                }
            }
            let next = if turn == 1 { by_kept_frame.or(by_signature) } else { by_signature.or(by_kept_frame) };
            let Some((window, time, fit)) = onwards.or(next) else { break };
            windows.push(window);
            let seen = self.follow(file, window, time, &fit)?;
            if let (Some(s), true) = (&seen, knob("LOG", 0.0) > 0.0) { eprintln!("      seen {:.2} {:.2}..{:.2} r {:.2} ev {:.0} u {:.3} out {} on {:?} partial {} {}", s.time, s.span.start, s.span.end, s.fit.agreement.correlation, s.fit.agreement.evidence(), s.unlike, s.stands_out, s.onwards, s.fit.is_partial, s.fit.area().rounded()); }
            best = best.into_iter().chain(seen).max_by(|a, b| a.merit().total_cmp(&b.merit()));
            if best.as_ref().map_or(turn >= usize::from(site.links[0].fit.stands_alone()), Seen::is_final) {
                break;
            }
        }
        Ok(best)
    }

    fn follow(&mut self, file: &Source, window: TimeRange, time: f64, fit: &Fit) -> Result<Option<Seen>> {
        self.progress.check_cancelled()?;
        let started = Instant::now();
        let seen = follow(file, &self.query.pattern, window, time, fit.guess());
        self.stats += Stats { decoded: 1, decoding: started.elapsed(), ..Stats::default() };
        seen
    }

    /// What was seen as a sighting, unless its colours rule it out.
    fn confirmed(&mut self, file: &Source, seen: &Seen) -> Result<Option<Sighting>> {
        if self.strict_color {
            let picture = frame_at(file, seen.time)?;
            let target = Target::full(picture.luma());
            if Occurrence::confirmed(self.query, &picture, &target, seen.fit, ColorCheck::Strict).is_none() {
                return Ok(None);
            }
        }
        self.confirmed += 1;
        let score = 0.99 * seen.fit.score() * (1.0 - 0.3 * f64::from(seen.unlike));
        let occurrence = Occurrence { score, confirmed: true, ..Occurrence::unconfirmed(seen.fit) };
        Ok(Some(Sighting { occurrence, time: seen.time, span: seen.span }))
    }
}
