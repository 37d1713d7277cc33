//! Looks through decoded frames for a piece that the index could not place exactly.
//!
//! Kept frames and sketches are ranked by how much some place in them looks like the piece, and every frame
//! around the first few is looked at in the same way.

use std::collections::HashSet;
use std::time::Instant;

use rayon::prelude::*;

use super::column::Video;
use super::follow::Reading;
use super::frames::{self, Pixels, Request};
use super::glance::{Glance, Spot, best_spot};
use super::site::Site;
use crate::align::{Pattern, Target, align_given};
use crate::fragment::preview;
use crate::media::Source;
use crate::query::{Scan, Stats};
use crate::store::Snapshot;
use crate::{Error, Progress, Result, TimeRange, timeline};

/// The most stored frames that are ranked: about twenty minutes of lively video.
const MOST_RANKED: usize = 6000;
/// A stored frame is worth decoding around if its best [`Spot::cost`] is below the first, or is below
/// the second and among the least three.
const LIKELY: f32 = 0.12;
const PLAUSIBLE: f32 = 0.25;
/// The most windows that are decoded.
const MOST_WINDOWS: usize = 5;
/// A spot in a decoded frame is aligned if it costs less than this, and is among the best so many.
const PROMISING: f32 = 0.08;
const ALIGNED: usize = 6;
/// The log odds that a promising spot gives an alignment, so that a first look does not end it.
const SPOT_ODDS: f64 = 6.0;

/// The frame of one video that shows the piece best.
pub(super) struct Trace {
    pub part: usize,
    /// The kept frame before it.
    pub view: usize,
    pub time: f64,
    pub reading: Reading,
}

/// One query's look through the videos of a snapshot.
pub(super) struct Scour<'a> {
    snapshot: &'a Snapshot,
    pattern: &'a Pattern,
    progress: &'a dyn Progress,
    glances: Vec<Glance>,
    pub stats: Stats,
}

impl<'a> Scour<'a> {
    /// The piece is tried upright, mirrored, and as the first of `sites` has it.
    pub fn new(
        snapshot: &'a Snapshot,
        pattern: &'a Pattern,
        sites: &[Site],
        progress: &'a dyn Progress,
    ) -> Self {
        let mut turns = vec![[[1.0, 0.0], [0.0, 1.0]], [[-1.0, 0.0], [0.0, 1.0]]];
        if let Some(site) = sites.first() {
            let [[a, b], [c, d]] = site.links[0].fit.warp.linear_at(pattern.area().centre());
            let turn = if a.abs() > b.abs() {
                [[a.signum(), 0.0], [0.0, d.signum()]]
            } else {
                [[0.0, b.signum()], [c.signum(), 0.0]]
            };
            turns.extend(Some(turn).filter(|turn| !turns.contains(turn)));
        }
        let glances = turns.into_iter().map(|turn| Glance::new(pattern, turn)).collect();
        Self { snapshot, pattern, progress, glances, stats: Stats::default() }
    }

    /// Under [`Scan::Always`], the best frame of each video that has one. Else the best that is found
    /// within the budget.
    pub fn traces(&mut self, sites: &[Site], scan: Scan) -> Result<Vec<Trace>> {
        if scan != Scan::Always {
            return self.within_budget(sites).map(Vec::from_iter);
        }
        let mut traces = Vec::new();
        for (_, part, views) in timeline::contents(self.snapshot)? {
            traces.extend(self.look(part, views.start, frames::ALL)?);
        }
        Ok(traces)
    }

    /// The best frame near the first of `sites` and the likeliest stored frames. Videos with sites
    /// are ranked first.
    fn within_budget(&mut self, sites: &[Site]) -> Result<Option<Trace>> {
        let (mut windows, mut best) = (Vec::new(), None::<Trace>);
        let proposed = sites.iter().take(1).map(|site| (site.part, site.links[0].view));
        for (part, view) in proposed.chain(self.ranked(sites)?) {
            let video = Video::around(&self.snapshot.parts[part].segment, view)?;
            let key = (part, video.frames.start);
            let mut window = video.window(view)?;
            for (_, seen) in windows.iter().filter(|(other, _): &&(_, TimeRange)| *other == key) {
                if seen.start <= window.start {
                    window.start = window.start.max(seen.end);
                } else if seen.end >= window.end {
                    window.end = window.end.min(seen.start);
                }
            }
            if window.end - window.start < 0.25 {
                continue;
            }
            windows.push((key, window));
            let trace = self.look(part, view, window)?;
            best = best
                .into_iter()
                .chain(trace)
                .max_by(|a, b| a.reading.merit.total_cmp(&b.reading.merit));
            let is_sure = !sites.first().is_some_and(Site::drifts);
            if windows.len() == MOST_WINDOWS
                || is_sure && best.as_ref().is_some_and(|best| best.reading.is_exact())
            {
                break;
            }
        }
        Ok(best)
    }

    /// The stored frames that are worth decoding around, as part and view, best first.
    fn ranked(&self, sites: &[Site]) -> Result<Vec<(usize, usize)>> {
        let parts = &self.snapshot.parts;
        let (suspects, mut kept) =
            (HashSet::<_>::from_iter(sites.iter().map(|site| site.content)), Vec::new());
        let mut contents = timeline::contents(self.snapshot)?;
        contents.sort_by_key(|(content, ..)| !suspects.contains(content));
        for (_, part, views) in contents {
            if kept.len() < MOST_RANKED {
                let video = Video::around(&parts[part].segment, views.start)?;
                kept.extend(video.frames.chain(video.sketches).map(|view| (part, view)));
            }
        }
        let stride = kept.len().div_ceil(MOST_RANKED).max(1);
        let costs = kept.into_par_iter().step_by(stride).map(|(part, view)| {
            self.progress.check_cancelled()?;
            let spot = best_spot(&self.glances, &preview(parts, part, view)?.0);
            Ok((spot.map_or(f32::INFINITY, |spot| spot.cost), part, view))
        });
        let mut ranked: Vec<_> = costs.collect::<Result<_>>()?;
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let plausible = ranked.partition_point(|entry| entry.0 < PLAUSIBLE).min(3);
        ranked.truncate(ranked.partition_point(|entry| entry.0 < LIKELY).max(plausible));
        Ok(ranked.into_iter().map(|(_, part, view)| (part, view)).collect())
    }

    /// The best frame in a window of the video that `view` is a part of.
    fn look(&mut self, part: usize, view: usize, window: TimeRange) -> Result<Option<Trace>> {
        let (segment, started) = (&self.snapshot.parts[part].segment, Instant::now());
        let files = self.snapshot.files(segment.content(view)?)?;
        let Some(file) = files.iter().find_map(|file| file.open().ok()) else { return Ok(None) };
        let spots = match self.spots(&file, window) {
            Err(Error::Cancelled) => return Err(Error::Cancelled),
            // The file or ffmpeg may be out of reach.
            spots => spots.unwrap_or_default(),
        };
        self.stats += Stats { decoded: 1, decoding: started.elapsed(), ..Stats::default() };
        let readings = spots.iter().filter_map(|(spot, time, frame)| {
            let fit = align_given(self.pattern, frame, &spot.guess, SPOT_ODDS);
            Some((*time, Reading::new(self.pattern, frame, fit.filter(|fit| !fit.is_partial)?)?))
        });
        let Some((time, reading)) = readings.max_by(|a, b| a.1.merit.total_cmp(&b.1.merit)) else {
            return Ok(None);
        };
        let view = Video::around(segment, view)?.view_at(time)?;
        Ok(Some(Trace { part, view, time, reading }))
    }

    /// The most promising spots in a window, each with its time and its frame.
    fn spots(&self, file: &Source, span: TimeRange) -> Result<Vec<(Spot, f64, Target)>> {
        let mut best = Vec::<(Spot, f64, Target)>::new();
        frames::read(file, Request { span, pixels: Pixels::Luma }, &mut |frame| {
            self.progress.check_cancelled()?;
            let (time, size) = (frame.time, frame.size);
            let frame = Target::new(frame.into_luma(), size);
            if let Some(spot) =
                best_spot(&self.glances, &frame).filter(|spot| spot.cost < PROMISING)
            {
                best.insert(
                    best.partition_point(|other| other.0.cost <= spot.cost),
                    (spot, time, frame),
                );
                best.truncate(ALIGNED);
            }
            Ok(())
        })?;
        Ok(best)
    }
}
