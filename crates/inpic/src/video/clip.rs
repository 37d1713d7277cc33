//! A clip as the query: where it lies in longer videos, though resized, cropped or mirrored.
//!
//! The clip is taken two seconds at a time. The fragment index places one of those frames in a kept
//! frame of a video, which lets the signatures of both be compared, and they give the time.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;

use rayon::prelude::*;

use super::column::{Video, candidates};
use super::frames::{self, Pixels, Request};
use super::grid;
use super::overlay::{Overlay, Timing};
use super::scour::Scour;
use super::track::Track;
use crate::align::{Fit, Pattern, Warp, align};
use crate::fragment::{Candidate, preview};
use crate::media::Source;
use crate::query::Scan;
use crate::store::{ContentHash, Snapshot};
use crate::timeline::{self, Pair, Shared, Stretch};
use crate::{Error, Hit, Matched, Plane, Progress, Result, TimeRange};

const PASSAGE_S: f64 = 2.0;
/// Which frames of a passage are looked up, as shares of its length, until one leads to a match.
const LOOKUPS: [f64; 5] = [0.5, 0.1, 0.9, 0.3, 0.7];
/// Cells on a side of a clip's signatures: finer than the stored ones, which are cut from them.
const SIDE: usize = 24;
/// The most kept frames of one video that are tried for one frame of the clip.
const TRIES: usize = 3;
/// A match ends after this many seconds of frames that do not agree at all.
const PATIENCE_S: f32 = 0.6;
/// The mean [`Overlay::closeness`] that a match needs.
const CLOSE: f32 = 0.3;

/// Every place where the frames of `source` are seen, best first.
pub(crate) fn find_clip(
    snapshot: &Snapshot,
    source: &Source,
    scan: Scan,
    progress: &dyn Progress,
) -> Result<Vec<Hit>> {
    let mut search = Search::new(snapshot, Track::new(SIDE), None);
    let (mut passage, mut has_detail) = (Vec::<Shot>::new(), false);
    let mut first = None;
    let end =
        frames::read(source, Request { span: frames::ALL, pixels: Pixels::Luma }, &mut |frame| {
            progress.check_cancelled()?;
            if passage.first().is_some_and(|first| frame.time - first.time > PASSAGE_S) {
                search.look_for(&passage)?;
                let done = std::mem::take(&mut passage);
                first.get_or_insert(done);
            }
            let (time, size, luma) = (frame.time, frame.size, frame.into_luma());
            let means = grid::means(&luma);
            has_detail |= means.data().iter().any(|tone| (tone - means.data()[0]).abs() > 2.0);
            search.clip.push(time, &grid::coarsened(&means, SIDE));
            passage.push(Shot::new(time, luma, size));
            Ok(())
        })?;
    if !has_detail || passage.is_empty() {
        return Err(Error::TooLittleDetail);
    }
    search.clip.end = end;
    if end <= PASSAGE_S + 0.1 && search.leads.is_empty() || end - passage[0].time > PASSAGE_S / 3.0
    {
        search.look_for(&passage)?;
    }
    if search.leads.is_empty() && scan != Scan::Never {
        search.scour_for(&first.unwrap_or(passage), scan, progress)?;
    }
    timeline::hits(snapshot, &search.finish()?)
}

/// The pairs of different contents that share frames, each once, with their longest stretch.
pub(crate) fn pairs(snapshot: &Snapshot, progress: &dyn Progress) -> Result<Vec<Pair>> {
    let found = timeline::contents(snapshot)?.into_par_iter().map(|(content, part, views)| {
        let video = Video::around(&snapshot.parts[part].segment, views.start)?;
        let mut search = Search::new(snapshot, video.track()?, Some(content));
        let mut next = 0.0;
        for view in video.frames.clone() {
            let time = video.span(view)?.start;
            if time >= next {
                progress.check_cancelled()?;
                let (target, _) = preview(&snapshot.parts, part, view)?;
                search.look_for(&[Shot::new(time, target.luma.level(0).clone(), target.size)])?;
                next = time + PASSAGE_S / 2.0;
            }
        }
        Ok(timeline::pairs(content, search.finish()?))
    });
    // A crop is found in its whole more surely than the other way round, so both ways are tried.
    let mut pairs = found.collect::<Result<Vec<_>>>()?.concat();
    let both =
        |pair: &Pair| (pair.query.min(pair.shared.content), pair.query.max(pair.shared.content));
    pairs.sort_by(|a, b| {
        both(a).cmp(&both(b)).then(b.shared.weight().total_cmp(&a.shared.weight()))
    });
    pairs.dedup_by_key(|pair| both(pair));
    Ok(pairs)
}

/// A frame of the clip.
struct Shot {
    time: f64,
    pattern: Pattern,
    /// The size at which it is displayed; the pattern may have fewer pixels.
    size: [u32; 2],
}

impl Shot {
    fn new(time: f64, luma: Plane, size: [u32; 2]) -> Self {
        Self { time, pattern: Pattern::new(luma, None), size }
    }

    /// A fit of the pattern as one of the displayed frame.
    fn displayed(&self, fit: Fit) -> Fit {
        let scale =
            [0, 1].map(|axis| f64::from(fit.pattern_size[axis]) / f64::from(self.size[axis]));
        Fit { warp: Warp::scaled(scale, [0.0; 2]).then(&fit.warp), pattern_size: self.size, ..fit }
    }
}

/// A passage of the clip that lies in a video.
struct Lead {
    content: ContentHash,
    frames: Range<usize>,
    fit: Fit,
    overlay: Overlay,
    timing: Timing,
}

impl Lead {
    fn closeness(&self, clip: &Track, frame: usize, video: &Track) -> f32 {
        let tones = self.overlay.of_clip(clip, frame);
        self.overlay.closeness(&tones, video, clip.times[frame] + self.timing.lag_s)
    }

    /// Whether those of these frames that fall in the video agree with it.
    fn holds(&self, clip: &Track, frames: &Range<usize>, video: &Track) -> bool {
        let bounds = self.bounds(clip, video);
        let frames = frames.start.max(bounds.start)..frames.end.min(bounds.end);
        let needed = CLOSE * frames.len() as f32;
        frames.map(|frame| self.closeness(clip, frame, video)).sum::<f32>() > needed
    }

    /// The frames of the clip that fall in the video.
    fn bounds(&self, clip: &Track, video: &Track) -> Range<usize> {
        let lag_s = self.timing.lag_s;
        clip.at(0.002 - lag_s)..clip.times.partition_point(|time| time + lag_s < video.end)
    }
}

struct Search<'a> {
    snapshot: &'a Snapshot,
    /// The signatures of the clip, so far.
    clip: Track,
    /// The clip's own content, if it is in the snapshot and not to be found.
    own: Option<ContentHash>,
    videos: HashMap<ContentHash, Track>,
    leads: Vec<Lead>,
}

impl<'a> Search<'a> {
    fn new(snapshot: &'a Snapshot, clip: Track, own: Option<ContentHash>) -> Self {
        Self { snapshot, clip, own, videos: HashMap::new(), leads: Vec::new() }
    }

    /// Adds the leads of a passage, or of the time around a single frame.
    fn look_for(&mut self, passage: &[Shot]) -> Result<()> {
        let margin = if passage.len() == 1 { PASSAGE_S / 2.0 } else { 0.0 };
        let (start, end) = (passage[0].time - margin, passage[passage.len() - 1].time + margin);
        let frames = self.clip.at(start + 0.002)..self.clip.at(end + 0.002) + 1;
        let goes_on = |lead: &&Lead| lead.holds(&self.clip, &frames, &self.videos[&lead.content]);
        let mut explained: Vec<ContentHash> =
            self.leads.iter().filter(goes_on).map(|lead| lead.content).collect();

        let mut shots = LOOKUPS.map(|share| (share * passage.len() as f64) as usize).to_vec();
        shots.truncate(passage.len());
        for (attempt, shot) in shots.into_iter().enumerate() {
            // A second look may reach a copy that keeps other frames.
            if attempt >= 2 && !explained.is_empty() {
                break;
            }
            let mut tries = HashMap::<ContentHash, usize>::new();
            let mut leads = Vec::new();
            for candidate in candidates(self.snapshot, &passage[shot].pattern)?.0 {
                let segment = &self.snapshot.parts[candidate.part].segment;
                let content = segment.content(candidate.view)?;
                let tries = tries.entry(content).or_default();
                if Some(content) == self.own || explained.contains(&content) || *tries == TRIES {
                    continue;
                }
                *tries += 1;
                let video = Video::around(segment, candidate.view)?;
                if let Entry::Vacant(entry) = self.videos.entry(content) {
                    entry.insert(video.track()?);
                }
                let Some((shot, fit)) = self.closest_shot(passage, shot, &candidate)? else {
                    continue;
                };
                let times = [shot.time, video.span(candidate.view)?.start];
                leads.extend(self.leads_of(content, &frames, shot.displayed(fit), times));
            }
            leads.sort_by(|a: &Lead, b| a.timing.error.total_cmp(&b.timing.error));
            for lead in leads {
                let is_rival = |other: &Lead| {
                    let is_repeat = lead.timing.is_sharp()
                        && (other.timing.lag_s - lead.timing.lag_s).abs() > 0.5;
                    (other.content, &other.frames) == (lead.content, &lead.frames) && !is_repeat
                };
                if !self.leads.iter().any(is_rival) {
                    explained.push(lead.content);
                    self.leads.push(lead);
                }
            }
        }
        Ok(())
    }

    /// Adds the leads of a passage that is too plain or too fleeting for the index.
    fn scour_for(&mut self, passage: &[Shot], scan: Scan, progress: &dyn Progress) -> Result<()> {
        let (shot, frames) = (&passage[passage.len() / 2], 0..passage.len());
        for trace in Scour::new(self.snapshot, &shot.pattern, &[], progress).traces(&[], scan)? {
            let segment = &self.snapshot.parts[trace.part].segment;
            let content = segment.content(trace.view)?;
            self.videos.insert(content, Video::around(segment, trace.view)?.track()?);
            let fit = shot.displayed(trace.reading.fit);
            let leads = self.leads_of(content, &frames, fit, [shot.time, trace.time]);
            self.leads
                .extend(leads.into_iter().min_by(|a, b| a.timing.error.total_cmp(&b.timing.error)));
        }
        Ok(())
    }

    /// The frame of a passage that is most like a candidate's kept frame. Only there is the fit free
    /// of the camera's motion.
    fn closest_shot<'p>(
        &self,
        passage: &'p [Shot],
        start: usize,
        candidate: &Candidate,
    ) -> Result<Option<(&'p Shot, Fit)>> {
        let (target, _) = preview(&self.snapshot.parts, candidate.part, candidate.view)?;
        let mut best = (&passage[start], candidate.fit);
        let ways: [&mut dyn Iterator<Item = &Shot>; 2] =
            [&mut passage[..start].iter().rev(), &mut passage[start + 1..].iter()];
        for way in ways {
            let mut last = candidate.fit;
            for shot in way {
                let Some(fit) =
                    align(&shot.pattern, &target, &last.guess()).filter(Fit::is_plausible)
                else {
                    break;
                };
                last = fit;
                if fit.score() > best.1.score() {
                    best = (shot, fit);
                }
            }
        }
        Ok(Some(best).filter(|(_, fit)| fit.is_convincing() && !fit.negative))
    }

    /// Where these frames lie in a video, if the clip at `times[0]` fits the video at `times[1]`.
    fn leads_of(
        &self,
        content: ContentHash,
        frames: &Range<usize>,
        fit: Fit,
        times: [f64; 2],
    ) -> Vec<Lead> {
        let (clip, video) = (&self.clip, &self.videos[&content]);
        let mut leads = Vec::new();
        for fit in [Some(fit), whole_frames(&fit)].into_iter().flatten() {
            let Some(mut overlay) = Overlay::new(&fit, clip.side) else { continue };
            let tones = overlay.of_clip(clip, clip.at(times[0] + 0.002));
            overlay.calibrate(&tones, video, times[1]);
            let Some(first) = overlay.timings(clip, frames.clone(), video).first().copied() else {
                continue;
            };
            // The kept frame may have had other light than the place that was found.
            overlay.calibrate(&tones, video, times[0] + first.lag_s);
            let timings = overlay.timings(clip, frames.clone(), video);
            let is_wanted = |(rank, timing): &(usize, Timing)| {
                timing.moves_alike() && (*rank == 0 || timing.is_sharp())
            };
            let lead = |(_, timing)| Lead {
                content,
                frames: frames.clone(),
                fit,
                overlay: overlay.clone(),
                timing,
            };
            leads.extend(timings.into_iter().enumerate().filter(is_wanted).map(lead));
        }
        leads.retain(|lead| lead.holds(clip, frames, video));
        leads
    }

    /// Grows each lead over the whole clip.
    fn finish(self) -> Result<Vec<Shared>> {
        let clip = &self.clip;
        let mut found = HashMap::<ContentHash, Vec<Shared>>::new();
        for lead in &self.leads {
            let video = &self.videos[&lead.content];
            let gain = |frame: usize| {
                lead.closeness(clip, frame, video)
                    * (clip.time(frame + 1) - clip.time(frame)) as f32
            };
            let bounds = lead.bounds(clip, video);
            let seed = lead.frames.start.max(bounds.start)..lead.frames.end.min(bounds.end);
            let Some(run) = timeline::best_run(seed.clone().map(gain)) else { continue };
            let seed = seed.start + run.start..seed.start + run.end;
            let frames = timeline::grow(seed, bounds, PATIENCE_S, |frame| Ok(gain(frame)))?;
            let start = if frames.start == 0 { 0.0 } else { clip.time(frames.start) };
            let span = TimeRange { start, end: clip.time(frames.end) };
            let stretch = Stretch::at_lag(span, lead.timing.lag_s, video.end);
            found.entry(lead.content).or_default().push(Shared {
                content: lead.content,
                stretch,
                score: 1.0 / (1.0 + f64::from(lead.timing.error) / 8.0),
                relation: timeline::combined(
                    lead.fit.relation(),
                    stretch.relation(clip.end, video.end),
                ),
                matched: Matched::Picture,
                placement: Some(lead.fit.placement()),
            });
        }
        Ok(found.into_values().flat_map(timeline::distinct).collect())
    }
}

/// The fit of all of one frame to all of the other, if `fit` may be that with the camera moved.
fn whole_frames(fit: &Fit) -> Option<Fit> {
    let [[across, _], [_, down]] = fit.warp.linear_at([0.0; 2]);
    let mut scale =
        [0, 1].map(|axis| f64::from(fit.target_size[axis]) / f64::from(fit.pattern_size[axis]));
    let is_near =
        [across.abs() / scale[0], down / scale[1]].iter().all(|ratio| (0.8..1.25).contains(ratio));
    let shift = [if across < 0.0 { f64::from(fit.target_size[0]) } else { 0.0 }, 0.0];
    scale[0] = scale[0].copysign(across);
    is_near.then_some(Fit { warp: Warp::scaled(scale, shift), is_partial: false, ..*fit })
}
