//! A sound to search for.

use std::ops::Range;

use super::agreement::{Heard, Tally, hearing_floor};
use super::decode::decode;
use super::landmark::{self, Landmark};
use super::spectrum::{Analyser, HOP, Print, seconds};
use crate::Result;
use crate::media::Source;

/// A clip begins anywhere between two frames of a recording, so it is analysed this many times,
/// 8 ms apart.
const PHASES: usize = 4;
/// The most frames that are looked up together: 8 s.
const PASSAGE: usize = 256;
/// Below this many peaks a second, as in sweeps and beeps, landmarks cannot be relied on.
const FEW_PEAKS: f64 = 10.0;

/// The prints of a query at each phase.
pub(super) struct Query {
    /// All have the same number of frames.
    phases: Vec<Print>,
    /// The frames in each passage but perhaps the last.
    passage_len: usize,
    /// The level of silence in each passage.
    floors: Vec<u8>,
}

impl Query {
    /// The sound of a file.
    pub fn of(source: &Source) -> Result<Self> {
        let mut analysers: Vec<_> = (0..PHASES).map(|n| Analyser::new(n * HOP / PHASES)).collect();
        decode(source, &mut |samples| analysers.iter_mut().for_each(|one| one.push(samples)))?;
        Ok(Self::new(analysers.into_iter().map(Analyser::finish).collect()))
    }

    /// A query of one phase, from the index, or of all.
    pub fn new(phases: Vec<Print>) -> Self {
        let frames = &phases[0].frames;
        let passage_len = frames.len().div_ceil(frames.len().div_ceil(PASSAGE).max(1)).max(1);
        let floors = frames.chunks(passage_len).map(hearing_floor).collect();
        Self { phases, passage_len, floors }
    }

    /// The number of frames.
    pub fn len(&self) -> usize {
        self.phases[0].frames.len()
    }

    pub fn samples(&self) -> u64 {
        self.phases[0].samples
    }

    /// The number of phases.
    pub fn phases(&self) -> usize {
        self.phases.len()
    }

    /// The samples by which a phase's frames are late.
    pub fn shift(&self, phase: usize) -> usize {
        phase * HOP / self.phases()
    }

    /// The frames, in runs of equal length that are looked up one at a time.
    pub fn passages(&self) -> impl Iterator<Item = Range<usize>> {
        let passage = |start: usize| start..self.len().min(start + self.passage_len);
        (0..self.len()).step_by(self.passage_len).map(passage)
    }

    /// One frame of one phase.
    #[inline(always)]
    pub fn heard(&self, phase: usize, frame: usize) -> Heard {
        Heard::new(&self.phases[phase].frames, frame, self.floors[frame / self.passage_len])
    }

    /// Whether a perfect copy of it would be a hit. Silence, a click and a held tone would not.
    pub fn has_detail(&self) -> bool {
        let with_itself = |frame: usize| {
            let heard = self.heard(0, frame);
            heard.tally(&heard.ripple)
        };
        // The first and last frames hear the cut, which is no part of the sound.
        let inner = 3..self.len().saturating_sub(3);
        let is_inner = |frame: u32| inner.contains(&(frame as usize));
        self.phases[0].peaks.iter().any(|peak| is_inner(peak.frame))
            && inner.map(with_itself).sum::<Tally>().convinces()
    }

    /// Whether it has too few peaks for the index to find it.
    pub fn is_sparse(&self) -> bool {
        (self.phases[0].peaks.len() as f64) < FEW_PEAKS * seconds(self.samples())
    }

    /// The landmarks that begin in a passage, sorted and without repeats.
    pub fn landmarks(&self, passage: &Range<usize>) -> Vec<Landmark> {
        let mut landmarks = Vec::new();
        for Print { peaks, .. } in &self.phases {
            let before = |frame: usize| peaks.partition_point(|peak| (peak.frame as usize) < frame);
            for first in before(passage.start)..before(passage.end) {
                // A stored sound is matched with all others, which is worth the fewer look-ups.
                if self.phases() == 1 {
                    landmarks.extend(landmark::filed_from(peaks, first));
                } else {
                    landmarks.extend(landmark::all_from(peaks, first));
                }
            }
        }
        landmarks.sort_unstable_by_key(|one| {
            u64::from(one.key) << 40 | u64::from(one.check) << 32 | u64::from(one.frame)
        });
        landmarks.dedup();
        landmarks
    }
}
