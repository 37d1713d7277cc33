//! What the index keeps of a video, as three runs of views:
//!
//! 1. Kept frames, as the fragment index keeps pictures. Each lasts until the next.
//! 2. Sketches: tiny previews of frames in between, with no anchors. They last no time.
//! 3. The signatures of all frames. These views have no size.

use std::ops::Range;

use super::chooser::{Budget, Chooser};
use super::frames::{self, Frame, Pixels, Request};
use super::grid;
use super::track::{self, Track};
use crate::align::{Fit, Pattern};
use crate::fragment::{self, Candidate, Search, Work};
use crate::media::{Kind, Source, Tones};
use crate::pixels::Pyramid;
use crate::store::{Column, Described, Layout, Segment, Snapshot, View};
use crate::{Plane, Result, TimeRange};

/// The working size of a kept frame.
const DETAIL_MEGAPIXELS: f64 = 0.12;
/// The samples in a sketch.
const SKETCH_SAMPLES: f64 = 2000.0;
/// For kept frames and signatures, and for sketches. Sound adds 3,000 bytes a second, and 100 MB an
/// hour is 27,800.
const KEPT: Budget = Budget { bytes_a_second: 14_000.0, price: 0.08 };
const SKETCHED: Budget = Budget { bytes_a_second: 5_200.0, price: 0.025 };
/// Decoding around a moment reaches at least and at most this far.
pub(super) const REACH_S: Range<f64> = 0.6..2.0;

/// The index of the pictures of videos.
pub(crate) struct Videos;

impl Column for Videos {
    fn id(&self) -> String {
        "video-1".into()
    }

    fn layout(&self) -> Layout {
        fragment::LAYOUT
    }

    fn accepts(&self, kind: Kind) -> bool {
        kind == Kind::Video
    }

    fn tones(&self) -> Tones {
        Tones::Luma
    }

    fn describe(&self, source: &Source) -> Result<Vec<Described>> {
        let (mut kept, mut sketches, mut writer) = (Vec::new(), Vec::new(), track::Writer::new());
        let [mut keeper, mut sketcher] = [KEPT, SKETCHED].map(Chooser::new);
        let end = frames::read(
            source,
            Request { span: frames::ALL, pixels: Pixels::Luma },
            &mut |frame| {
                let Frame { time, size: [width, height], .. } = frame;
                let view = View {
                    width,
                    height,
                    page: None,
                    time: Some(TimeRange { start: time, end: time }),
                };
                let luma = frame.into_luma();
                let (means, before) = (grid::means(&luma), writer.len());
                writer.push(time, &grid::coarsened(&means, track::SIDE));
                keeper.spend(writer.len() - before);
                let wants_sketch = sketcher.wants(time, &means);
                if keeper.wants(time, &means) {
                    let described = fragment::describe(luma, view, u8::MAX, DETAIL_MEGAPIXELS);
                    keeper.spend(described.record.len() + described.rows.len());
                    keeper.store();
                    sketcher.store();
                    kept.push(described);
                } else if wants_sketch {
                    let described = sketch(luma, view);
                    sketcher.spend(described.record.len());
                    sketcher.store();
                    sketches.push(described);
                }
                Ok(())
            },
        )?;
        let mut until = end;
        for time in kept.iter_mut().rev().filter_map(|frame| frame.view.time.as_mut()) {
            (time.end, until) = (until, time.start);
        }
        kept.extend(sketches.into_iter().chain(writer.finish(end)));
        Ok(kept)
    }
}

fn sketch(luma: Plane, view: View) -> Described {
    let scale = (SKETCH_SAMPLES / (f64::from(view.width) * f64::from(view.height))).sqrt();
    // Previews are stored in blocks of 4 × 4.
    let side = |pixels: u32| 4 * ((f64::from(pixels) * scale / 4.0).round() as usize).max(1);
    fragment::preview_only(Pyramid::new(luma).resized([view.width, view.height].map(side)), view)
}

/// The kept frames that may show a pattern, best first.
pub(super) fn candidates(snapshot: &Snapshot, pattern: &Pattern) -> Result<(Vec<Candidate>, Work)> {
    let mut all = Vec::<Candidate>::new();
    if snapshot.parts.is_empty() {
        return Ok((all, Work::default()));
    }
    let work = Search::new(&snapshot.parts, DETAIL_MEGAPIXELS, pattern).run(&mut |candidates| {
        all.extend(&candidates);
        Ok(candidates.iter().map(|candidate| candidate.fit).filter(Fit::is_sure).collect())
    })?;
    all.sort_by(|a, b| b.fit.agreement.evidence().total_cmp(&a.fit.agreement.evidence()));
    Ok((all, work))
}

/// The time to decode that reaches about so far before and after `time`.
pub(super) fn window(time: f64, reach_s: [f64; 2]) -> TimeRange {
    let [before, after] = reach_s.map(|gap| gap.clamp(REACH_S.start, REACH_S.end));
    TimeRange { start: (time - before).max(0.0), end: time + after }
}

/// One video in a segment.
pub(super) struct Video<'a> {
    pub segment: &'a Segment,
    /// The views of its kept frames.
    pub frames: Range<usize>,
    pub sketches: Range<usize>,
    signatures: Range<usize>,
}

impl<'a> Video<'a> {
    /// The video that `view` is a part of.
    pub fn around(segment: &'a Segment, view: usize) -> Result<Self> {
        let views = segment.siblings(view)?;
        let first_that = |test: &dyn Fn(View) -> bool| -> Result<usize> {
            let mut rest = views.clone();
            while !rest.is_empty() {
                let middle = rest.start.midpoint(rest.end);
                rest = if test(segment.view(middle)?) {
                    rest.start..middle
                } else {
                    middle + 1..rest.end
                };
            }
            Ok(rest.start)
        };
        let sketches = first_that(&|view| {
            view.width == 0 || view.time.is_none_or(|time| time.end <= time.start)
        })?;
        let signatures = first_that(&|view| view.width == 0)?;
        Ok(Self {
            segment,
            frames: views.start..sketches,
            sketches: sketches..signatures,
            signatures: signatures..views.end,
        })
    }

    /// From a kept frame until the next.
    pub fn span(&self, view: usize) -> Result<TimeRange> {
        self.segment.view(view)?.time.ok_or_else(|| self.segment.corrupt("a frame has no time"))
    }

    /// The last kept frame that is no later than `time`.
    pub fn view_at(&self, time: f64) -> Result<usize> {
        let mut view = self.frames.start;
        while view + 1 < self.frames.end && self.span(view)?.end <= time {
            view += 1;
        }
        Ok(view)
    }

    /// The time to decode for what looks like a stored frame: as far as those on either side.
    pub fn window(&self, view: usize) -> Result<TimeRange> {
        let TimeRange { start: time, end: next } = self.span(view)?;
        if self.sketches.contains(&view) {
            return Ok(window(time, [0.0; 2]));
        }
        let previous = self.span(view.saturating_sub(1).max(self.frames.start))?.start;
        Ok(window(time, [time - previous, next - time]))
    }

    /// The signatures of all frames.
    pub fn track(&self) -> Result<Track> {
        Track::read(self.segment, self.signatures.clone())
    }
}
