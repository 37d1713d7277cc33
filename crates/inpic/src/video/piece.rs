//! A picture as the query: in which video it is seen, when and where.
//!
//! A piece seldom comes from a kept frame, so those only say roughly where to look. The frame that
//! fits best is sought among decoded ones, and each span that shows the same is one hit.

use std::collections::BTreeMap;
use std::time::Instant;

use super::column::{REACH_S, candidates, window};
use super::follow::{Reading, Seen, follow};
use super::frames::frame_at;
use super::moment::{likely_times, span_of};
use super::scour::{Scour, Trace};
use super::site::{Link, Site, sites};
use super::track::Track;
use crate::align::{Fit, Target};
use crate::media::Source;
use crate::query::{ColorCheck, Found, Occurrence, Options, Query, Scan, Stats};
use crate::store::{ContentHash, Snapshot};
use crate::{Error, Hit, Matched, Progress, Result, TimeRange, timeline};

/// This many hits are confirmed even if the kept frames leave no doubt.
const ALWAYS_CONFIRMED: usize = 10;
/// Doubtful sites are given up once this many have come to nothing.
const REFUTED: usize = 3;
/// A doubtful site is tried only if it has this share of the evidence of the first that held.
const WEAKEST: f64 = 0.6;
/// The most windows that are decoded for one site.
const WINDOWS: usize = 3;
/// A repeat scores at most this share of the best frame's score, which keeps that one first.
const REPEAT: f64 = 0.999;

/// One span in which a video shows the piece.
#[derive(Clone, Copy)]
struct Sighting {
    occurrence: Occurrence,
    /// The merit of the best decoded frame, which a repeat lacks.
    merit: Option<f64>,
    span: TimeRange,
}

/// Every appearance of a picture in the videos of `snapshot`.
pub(crate) fn find_picture(
    snapshot: &Snapshot,
    query: &Query,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Found> {
    if snapshot.parts.is_empty() {
        return Ok(Found::default());
    }
    let (candidates, work) = candidates(snapshot, &query.pattern)?;
    let mut search = Search {
        snapshot,
        query,
        strict_color: options.strict_color,
        progress,
        stats: Stats { probes: work.probes, aligned: work.aligned, ..Stats::default() },
        confirmed: 0,
        is_exact: false,
        found: BTreeMap::new(),
    };
    let sites = sites(&snapshot.parts, &query.pattern, &candidates)?;
    search.try_sites(&sites)?;
    if query.pattern.mask.is_none() {
        search.scour(&sites, options.scan)?;
    }
    search.into_found()
}

/// Adds a sighting, as a part of those at its place that it touches in time.
fn merge(known: &mut Vec<Sighting>, mut new: Sighting) {
    let Sighting { occurrence: Occurrence { fit, .. }, span, .. } = new;
    let touches = |old: &mut Sighting| {
        old.occurrence.fit.collides(&fit) && timeline::shared_s(old.span, span) > -0.002
    };
    for old in known.extract_if(.., touches) {
        let rank = |one: &Sighting| (one.merit, one.occurrence.confirmed, one.occurrence.score);
        new = Sighting {
            span: joined(old.span, new.span),
            ..if rank(&old) >= rank(&new) { old } else { new }
        };
    }
    known.push(new);
}

fn joined(a: TimeRange, b: TimeRange) -> TimeRange {
    TimeRange { start: a.start.min(b.start), end: a.end.max(b.end) }
}

struct Search<'a, 'q> {
    snapshot: &'a Snapshot,
    query: &'a Query<'q>,
    strict_color: bool,
    progress: &'a dyn Progress,
    stats: Stats,
    /// The sightings that were confirmed so far.
    confirmed: usize,
    /// Whether one of them leaves nothing to wish for.
    is_exact: bool,
    found: BTreeMap<ContentHash, Vec<Sighting>>,
}

impl Search<'_, '_> {
    /// Settles what the index proposed, best first.
    fn try_sites(&mut self, sites: &[Site]) -> Result<()> {
        let (mut refuted, mut enough) = (0, None);
        for site in sites {
            let Link { fit, .. } = site.links[0];
            let evidence = site.links[0].evidence();
            if !fit.is_sure()
                && (refuted >= REFUTED || enough.is_some_and(|enough| evidence < enough))
            {
                continue;
            }
            let track = site.video.track()?;
            let file = self.file(site)?.filter(|_| self.confirms_all() || !fit.is_sure());
            let sightings = match file
                .as_ref()
                .map(|file| Ok((file, self.settle(site, &track, file)?)))
            {
                Some(Ok((file, Some(seen)))) => self.sightings(site, &track, file, &seen)?,
                Some(Ok((_, None))) => Vec::new(),
                Some(Err(fault @ (Error::Corrupt { .. } | Error::Cancelled))) => return Err(fault),
                // The file or ffmpeg may be out of reach.
                _ if fit.stands_alone() => {
                    let runs = site.runs_like(&site.frame(site.links[0].view)?, &fit)?;
                    self.with_repeats(site, &track, None, runs)?
                }
                _ => Vec::new(),
            };
            if sightings.is_empty() {
                refuted += 1;
            } else {
                enough.get_or_insert(WEAKEST * evidence);
            }
            self.add(site, sightings);
        }
        Ok(())
    }

    /// Adds what only a look through decoded frames can find.
    fn scour(&mut self, sites: &[Site], scan: Scan) -> Result<()> {
        if scan == Scan::Never || scan == Scan::Auto && self.is_exact {
            return Ok(());
        }
        let pattern = &self.query.pattern;
        let mut scour = Scour::new(self.snapshot, pattern, sites, self.progress);
        let traces = scour.traces(sites, scan)?;
        self.stats += scour.stats;
        for Trace { part, view, time, reading } in traces {
            let site =
                Site::new(&self.snapshot.parts, pattern, part, Link { view, fit: reading.fit })?;
            let mut known = self.found.get(&site.content).into_iter().flatten();
            if known.any(|known| known.merit >= Some(reading.merit)) {
                continue;
            }
            let Some(file) = self.file(&site)? else { continue };
            if let Some(seen) = self.follow(&file, window(time, [0.0; 2]), time, &reading.fit)? {
                let sightings = self.sightings(&site, &site.video.track()?, &file, &seen)?;
                self.add(&site, sightings);
            }
        }
        Ok(())
    }

    fn into_found(self) -> Result<Found> {
        let mut hits = Vec::new();
        for (content, mut sightings) in self.found {
            // Scores follow merit, so that the first hit has the frame that the piece came from.
            let merit = |one: &Sighting| one.merit.unwrap_or(f64::MIN);
            sightings.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
            if let [best @ Sighting { merit: Some(_), .. }, others @ ..] = &mut sightings[..] {
                for Sighting { occurrence, .. } in others {
                    occurrence.score = occurrence.score.min(REPEAT * best.occurrence.score);
                }
            }
            for file in self.snapshot.files(content)? {
                hits.extend(sightings.iter().map(|sighting| {
                    let hit = sighting.occurrence.hit(file.shown.clone(), None);
                    Hit {
                        time: Some(timeline::rounded(sighting.span)),
                        matched: Some(Matched::Picture),
                        ..hit
                    }
                }));
            }
        }
        Ok(Found { hits, stats: self.stats, ..Found::default() })
    }

    fn add(&mut self, site: &Site, sightings: Vec<Sighting>) {
        sightings
            .into_iter()
            .for_each(|new| merge(self.found.entry(site.content).or_default(), new));
    }

    fn file(&self, site: &Site) -> Result<Option<Source>> {
        Ok(self.snapshot.files(site.content)?.iter().find_map(|file| file.open().ok()))
    }

    fn confirms_all(&self) -> bool {
        self.strict_color || self.confirmed < ALWAYS_CONFIRMED
    }

    /// The spans in which a site shows what was seen there, the best first.
    fn sightings(
        &mut self,
        site: &Site,
        track: &Track,
        file: &Source,
        seen: &Seen,
    ) -> Result<Vec<Sighting>> {
        let Some(best) = self.confirmed(file, seen)? else { return Ok(Vec::new()) };
        self.is_exact |= seen.reading.is_exact() && seen.stands_out && !site.drifts();
        self.with_repeats(
            site,
            track,
            Some((file, best)),
            site.runs_like(&seen.frame, &seen.reading.fit)?,
        )
    }

    /// The best sighting, if the file gave one, then a sighting for each run that it does not touch.
    fn with_repeats(
        &mut self,
        site: &Site,
        track: &Track,
        best: Option<(&Source, Sighting)>,
        runs: Vec<Vec<Link>>,
    ) -> Result<Vec<Sighting>> {
        let (file, mut best) = best.unzip();
        let mut repeats = Vec::new();
        for run in runs {
            let span = span_of(&run, &site.video, track)?;
            if let Some(best) =
                best.as_mut().filter(|best| timeline::shared_s(best.span, span) > -0.002)
            {
                best.span = joined(best.span, span);
                continue;
            }
            let link =
                run.iter().max_by(|a, b| a.evidence().total_cmp(&b.evidence())).unwrap_or(&run[0]);
            let time = site.video.span(link.view)?.start;
            let mut repeat =
                Some(Sighting { occurrence: Occurrence::unconfirmed(link.fit), merit: None, span });
            if let Some(file) = file.filter(|_| self.confirms_all()) {
                let seen = self.follow(
                    file,
                    TimeRange { start: time - 0.01, end: time + 0.1 },
                    time,
                    &link.fit,
                )?;
                repeat = seen.map_or(Ok(None), |seen| self.confirmed(file, &seen))?;
            }
            repeats.extend(repeat.map(|repeat| Sighting { span, merit: None, ..repeat }));
        }
        Ok(best.into_iter().chain(repeats).collect())
    }

    /// Decodes the likeliest moments of a site, until a frame leaves nothing to wish for.
    fn settle(&mut self, site: &Site, track: &Track, file: &Source) -> Result<Option<Seen>> {
        let video = &site.video;
        let likely = if site.is_still() {
            likely_times(site, track, &self.query.pattern)?
        } else {
            Vec::new()
        };
        let (mut windows, mut best) = (Vec::<TimeRange>::new(), None::<Seen>);
        for turn in 0..WINDOWS {
            let is_new = |time: &f64| {
                (0.0..track.end).contains(time)
                    && windows.iter().all(|seen| !(seen.start..seen.end).contains(time))
            };
            let around =
                |time: f64, reach_s: [f64; 2], fit: Fit| (window(time, reach_s), time, fit);
            let onwards = best.as_ref().and_then(|seen| {
                let way = seen.onwards.filter(|way| is_new(&(seen.time + 0.3 * way)))?;
                Some(around(seen.time, [-way * REACH_S.end, way * REACH_S.end], seen.reading.fit))
            });
            let by_signature = likely
                .iter()
                .copied()
                .find(is_new)
                .map(|time| around(time, [0.0; 2], site.links[0].fit));
            let mut by_kept_frame = None;
            for link in &site.links {
                let time = video.span(link.view)?.start;
                if is_new(&time) {
                    by_kept_frame = Some((video.window(link.view)?, time, link.fit));
                    break;
                }
            }
            let next = if turn == 1 {
                by_kept_frame.or(by_signature)
            } else {
                by_signature.or(by_kept_frame)
            };
            let Some((window, time, fit)) = onwards.or(next) else { break };
            windows.push(window);
            let seen = self.follow(file, window, time, &fit)?;
            best = best
                .into_iter()
                .chain(seen)
                .max_by(|a, b| a.reading.merit.total_cmp(&b.reading.merit));
            if best.as_ref().map_or(turn >= usize::from(site.links[0].fit.stands_alone()), |seen| {
                seen.is_final() && !site.drifts()
            }) {
                break;
            }
        }
        Ok(best)
    }

    fn follow(
        &mut self,
        file: &Source,
        window: TimeRange,
        time: f64,
        fit: &Fit,
    ) -> Result<Option<Seen>> {
        self.progress.check_cancelled()?;
        let started = Instant::now();
        let seen = follow(file, &self.query.pattern, window, time, fit.guess());
        self.stats += Stats { decoded: 1, decoding: started.elapsed(), ..Stats::default() };
        seen
    }

    /// What was seen as a sighting, unless its colours rule it out.
    fn confirmed(&mut self, file: &Source, seen: &Seen) -> Result<Option<Sighting>> {
        let Reading { fit, unlike, merit } = seen.reading;
        if self.strict_color {
            let picture = frame_at(file, seen.time)?;
            let target = Target::full(picture.luma());
            if Occurrence::confirmed(self.query, &picture, &target, fit, ColorCheck::Strict)
                .is_none()
            {
                return Ok(None);
            }
        }
        self.confirmed += 1;
        let score = 0.99 * fit.score() * (1.0 - 0.3 * f64::from(unlike));
        let occurrence = Occurrence { score, confirmed: true, ..Occurrence::unconfirmed(fit) };
        Ok(Some(Sighting { occurrence, merit: Some(merit), span: seen.span }))
    }
}
