//! What the index keeps of a video: chosen frames as the fragment index keeps pictures, then the
//! signatures of all frames.
//!
//! A kept frame's view lasts from its own time until the next one's.

use std::ops::Range;

use super::frames::{self, Frame, Pixels, Request};
use super::grid;
use super::track::{self, Track};
use crate::align::{Fit, Pattern};
use crate::fragment::{self, Candidate, Search, Work, knob};
use crate::media::{Kind, Source, Tones};
use crate::store::{Column, Described, Layout, Segment, Snapshot, View};
use crate::{Plane, Result, TimeRange};

/// The working size of a frame.
pub(super) fn detail() -> f64 {
    knob("VD", 0.14)
}
/// What frames and signatures may take in the long run. Sound adds 3,000, and 100 MB an hour is 27,800.
const BYTES_A_SECOND: f64 = 24_000.0;
/// The most that a quiet passage can save for a busy one, or a busy one borrow.
const RESERVE_BYTES: f64 = 400_000.0;
/// A frame that differs this much from the one before begins a shot.
const CUT: f32 = 0.75;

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
        let (mut kept, mut writer) = (Vec::<Described>::new(), track::Writer::new());
        let mut chooser = Chooser::default();
        let end = frames::read(source, Request { span: frames::ALL, pixels: Pixels::Luma }, &mut |frame| {
            let Frame { time, size: [width, height], .. } = frame;
            let luma = frame.into_luma();
            let (means, before) = (grid::means(&luma), writer.len());
            writer.push(time, &grid::coarsened(&means, track::SIDE));
            chooser.spend(writer.len() - before);
            if chooser.wants(time, means) {
                let view = View { width, height, page: None, time: Some(TimeRange { start: time, end: time }) };
                let described = fragment::describe(luma, view, u8::MAX, detail());
                chooser.spend(described.record.len() + described.rows.len());
                kept.push(described);
            }
            Ok(())
        })?;
        let mut until = end;
        for time in kept.iter_mut().rev().filter_map(|frame| frame.view.time.as_mut()) {
            (time.end, until) = (until, time.start);
        }
        if knob("LOG", 0.0) > 0.0 { eprintln!("{:?} {} keys {} B, track {} B, {end:.1} s", source.name(), kept.len(), kept.iter().map(|d| d.record.len() + d.rows.len()).sum::<usize>(), writer.len()); }
        kept.extend(writer.finish(end));
        Ok(kept)
    }
}

/// Chooses the frames to keep: the first of each shot, and another whenever the last one has been
/// unlike the picture for long enough. How long that is depends on the bytes that are left.
#[derive(Default)]
struct Chooser {
    /// The grids of the last kept frame and of the last frame.
    grids: Option<(Plane<f32>, Plane<f32>)>,
    time: f64,
    /// Change since the last kept frame, summed over time.
    neglect: f64,
    was_cut: bool,
    /// Bytes saved; negative if borrowed.
    balance: f64,
}

impl Chooser {
    fn spend(&mut self, bytes: usize) {
        self.balance -= bytes as f64;
    }

    fn wants(&mut self, time: f64, grid: Plane<f32>) -> bool {
        let elapsed = time - std::mem::replace(&mut self.time, time);
        self.balance = (self.balance + elapsed * BYTES_A_SECOND).min(RESERVE_BYTES);
        let Some((kept, last)) = &mut self.grids else {
            self.grids = Some((grid.clone(), grid));
            return true;
        };
        self.neglect += f64::from(grid::change(kept, &grid)) * elapsed;
        // In fast motion or noise, every frame looks like a cut.
        let is_cut = grid::change(last, &grid) > CUT;
        let begins_shot = is_cut && !self.was_cut;
        self.was_cut = is_cut;
        let price = knob("VP", 0.08) * (-2.0 * self.balance / RESERVE_BYTES).exp().max(0.5);
        let wanted = self.neglect > price || begins_shot && self.balance > -2.0 * RESERVE_BYTES;
        if wanted {
            kept.clone_from(&grid);
            self.neglect = 0.0;
        }
        *last = grid;
        wanted
    }
}

/// The kept frames that may show a pattern, best first.
pub(super) fn candidates(snapshot: &Snapshot, pattern: &Pattern) -> Result<(Vec<Candidate>, Work)> {
    let mut all = Vec::<Candidate>::new();
    if snapshot.parts.is_empty() {
        return Ok((all, Work::default()));
    }
    let work = Search::new(&snapshot.parts, detail(), pattern).run(&mut |candidates| {
        all.extend(&candidates);
        Ok(candidates.iter().map(|candidate| candidate.fit).filter(Fit::is_sure).collect())
    })?;
    all.sort_by(|a, b| b.fit.agreement.evidence().total_cmp(&a.fit.agreement.evidence()));
    Ok((all, work))
}

/// One video in a segment.
pub(super) struct Video<'a> {
    pub segment: &'a Segment,
    /// The views of its kept frames.
    pub frames: Range<usize>,
    signatures: Range<usize>,
}

impl<'a> Video<'a> {
    /// The video that `view` is a part of.
    pub fn around(segment: &'a Segment, view: usize) -> Result<Self> {
        let views = segment.siblings(view)?;
        let mut split = views.end;
        while split > views.start && segment.view(split - 1)?.width == 0 {
            split -= 1;
        }
        Ok(Self { segment, frames: views.start..split, signatures: split..views.end })
    }

    /// From a kept frame until the next.
    pub fn span(&self, view: usize) -> Result<TimeRange> {
        self.segment.view(view)?.time.ok_or_else(|| self.segment.corrupt("a frame has no time"))
    }

    /// The signatures of all frames.
    pub fn track(&self) -> Result<Track> {
        Track::read(self.segment, self.signatures.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The frames that are kept, of `count` at 25 a second whose shots are numbered by `shot`.
    fn chosen(count: u64, shot: impl Fn(u64) -> u64) -> Vec<u64> {
        let mut chooser = Chooser::default();
        let mut wants = |frame: u64| {
            let mut rng = fastrand::Rng::with_seed(shot(frame));
            let grid = Plane::from_fn(grid::SIDE, grid::SIDE, |_, _| rng.f32() * 255.0);
            let wanted = chooser.wants(frame as f64 / 25.0, grid);
            chooser.spend(if wanted { 15_000 } else { 0 });
            wanted
        };
        (0..count).filter(|&frame| wants(frame)).collect()
    }

    #[test]
    fn each_still_shot_costs_one_frame_however_short_or_long() {
        assert_eq!(chosen(500, |frame| u64::from(frame >= 100) + u64::from(frame >= 103)), [0, 100, 103]);
    }

    #[test]
    fn ceaseless_change_stays_within_the_budget() {
        for shot_frames in [1, 3] {
            let bytes = 15_000.0 * chosen(5000, |frame| frame / shot_frames).len() as f64;
            assert!(bytes < 200.0 * BYTES_A_SECOND + 2.1 * RESERVE_BYTES, "{bytes}");
        }
    }
}
