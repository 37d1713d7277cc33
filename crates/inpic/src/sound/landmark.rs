//! Landmarks: pairs of spectral peaks, named by their two pitches and the time between them.
//!
//! A recording files three pairs for each peak. A query looks up every pair that it has, so the
//! peaks that noise adds to it hide nothing.

use super::spectrum::Peak;

/// The second peak follows the first by at most this many frames...
const MAX_FRAMES: u32 = 24;
/// ... and is at most this many bins away.
const MAX_BINS: u16 = 127;

/// The number of posting lists.
pub(super) const KEYS: u32 = 1 << 16;

/// A pair of peaks. `key` and `check` together name it without loss.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Landmark {
    pub key: u16,
    pub check: u8,
    /// The frame of the first peak.
    pub frame: u32,
}

impl Landmark {
    fn new(first: &Peak, second: &Peak) -> Self {
        let step = u32::from(second.bin + MAX_BINS - first.bin);
        let name = u32::from(first.bin) << 13 | step << 5 | (second.frame - first.frame);
        // An odd factor permutes 24-bit numbers, and spreads common pitches over all lists.
        let mixed = name.wrapping_mul(0x9E_3779);
        Self { key: (mixed >> 8) as u16, check: mixed as u8, frame: first.frame }
    }
}

/// The peaks that `peaks[first]` can pair with.
fn partners(peaks: &[Peak], first: usize) -> impl Iterator<Item = &Peak> + Clone {
    let Peak { frame, bin, .. } = peaks[first];
    (peaks[first + 1..].iter())
        .take_while(move |peak| peak.frame <= frame + MAX_FRAMES)
        .filter(move |peak| peak.frame > frame && peak.bin.abs_diff(bin) <= MAX_BINS)
}

/// Every pair that begins at `peaks[first]`.
pub(super) fn all_from(peaks: &[Peak], first: usize) -> impl Iterator<Item = Landmark> {
    partners(peaks, first).map(move |second| Landmark::new(&peaks[first], second))
}

/// The pairs that are filed for `peaks[first]`: with its two strongest partners, which outlast
/// noise, and with the nearest other one, which outlasts louder sound elsewhere in the spectrum.
pub(super) fn filed_from(peaks: &[Peak], first: usize) -> impl Iterator<Item = Landmark> {
    let from = &peaks[first];
    let partners = partners(peaks, first);
    let strongest = partners.clone().max_by_key(|peak| peak.level);
    let others = partners.filter(move |&peak| Some(peak) != strongest);
    let second = others.clone().max_by_key(|peak| peak.level);
    let nearest = (others.filter(|&peak| Some(peak) != second))
        .min_by_key(|peak| 2 * (peak.frame - from.frame) + u32::from(peak.bin.abs_diff(from.bin)));
    [strongest, second, nearest].into_iter().flatten().map(|to| Landmark::new(from, to))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn different_pairs_have_different_names() {
        let mut names = HashSet::new();
        for bin in (10..480u16).step_by(7) {
            for to in bin.saturating_sub(MAX_BINS)..=bin + MAX_BINS {
                for frame in 1..=MAX_FRAMES {
                    let first = Peak { frame: 0, bin, level: 0 };
                    let landmark = Landmark::new(&first, &Peak { frame, bin: to, level: 0 });
                    assert!(names.insert((landmark.key, landmark.check)));
                }
            }
        }
    }

    #[test]
    fn a_query_asks_for_every_pair_that_is_filed() {
        let mut rng = fastrand::Rng::with_seed(3);
        let peaks: Vec<Peak> = (0..200)
            .map(|n| Peak { frame: n * 2 / 3, bin: rng.u16(10..480), level: rng.u8(..) })
            .collect();
        for first in 0..peaks.len() {
            let all: Vec<Landmark> = all_from(&peaks, first).collect();
            let filed: Vec<Landmark> = filed_from(&peaks, first).collect();
            assert_eq!(filed.len(), all.len().min(3));
            assert!(filed.iter().all(|landmark| all.contains(landmark)));
        }
    }
}
