//! A clip's signatures laid over a video's, once the place of one picture in the other is known.

use std::ops::Range;

use super::look::tone_map;
use super::track::{SIDE, Track};
use crate::align::{Area, Fit};

/// Fewer shared cells say too little.
const FEWEST_CELLS: usize = 4;
/// The share of a stored cell that must lie in the clip.
const INSIDE: f64 = 0.9;
/// A frame is taken to be shown this long before its time, which is rounded.
const EARLY_S: f64 = 0.012;
/// The variance of a cell that is mere noise, in grey levels squared.
const NOISE: f32 = 0.003;
/// What a difference counts for if it stays the same over time.
const STILL_WEIGHT: f32 = 0.02;
/// The most lags that are scored on a whole passage.
const LAGS: usize = 2000;

/// The stored cells that a clip shows, and how to compute them from the clip's.
#[derive(Clone)]
pub(super) struct Overlay {
    /// Each stored cell, with the clip's cells and their shares of it.
    cells: Vec<(usize, Vec<(usize, f32)>)>,
    /// The clip's tone is about `gain` × the video's + `bias`.
    gain: f32,
    bias: f32,
}

/// How well a passage fits at one lag.
#[derive(Clone, Copy, Debug)]
pub(super) struct Timing {
    /// The video's time less the clip's.
    pub lag_s: f64,
    /// The typical difference in a cell, in grey levels.
    pub error: f32,
    /// The variance over time that both sides have together, a cell, and that which they differ by.
    motion: f32,
    unshared: f32,
}

impl Timing {
    /// Whether both sides move alike, or neither moves.
    pub fn moves_alike(&self) -> bool {
        self.unshared <= 0.3 * self.motion + 0.3
    }

    /// Whether there is enough motion that another lag that fits is a true repeat.
    pub fn is_sharp(&self) -> bool {
        self.motion > 4.0 && self.unshared < 0.1 * self.motion
    }
}

impl Overlay {
    /// For a clip with signatures of `side` cells a side, placed as `fit` says.
    pub fn new(fit: &Fit, side: usize) -> Option<Self> {
        let (back, shown) = (fit.warp.inverse(), fit.pattern_area());
        let cell_of = |size: [u32; 2], side: usize, cell: usize| {
            let corner = |by: usize| {
                let at = [cell % side + by, cell / side + by];
                [0, 1].map(|axis| at[axis] as f64 * f64::from(size[axis]) / side as f64)
            };
            Area::around([corner(0), corner(1)])
        };
        let weights = |cell: usize| {
            let whole = Area::around(
                cell_of(fit.target_size, SIDE, cell).corners().map(|at| back.apply(at)),
            );
            let area = whole.intersection(&shown);
            let share = |own| {
                (cell_of(fit.pattern_size, side, own).intersection(&area).size() / area.size())
                    as f32
            };
            let shares =
                (0..side * side).map(|own| (own, share(own))).filter(|share| share.1 > 0.0);
            (area.size() > INSIDE * whole.size()).then(|| (cell, shares.collect()))
        };
        let cells: Vec<_> = (0..SIDE * SIDE).filter_map(weights).collect();
        (cells.len() >= FEWEST_CELLS).then_some(Self { cells, gain: 1.0, bias: 0.0 })
    }

    /// The shared cells as a frame of the clip shows them.
    pub fn of_clip(&self, clip: &Track, frame: usize) -> Vec<f32> {
        let tone = |shares: &[(usize, f32)]| {
            shares.iter().map(|&(own, share)| share * clip.tone(frame, own)).sum()
        };
        self.cells.iter().map(|(_, shares)| tone(shares)).collect()
    }

    /// The shared cells of a frame of the video.
    fn of_video<'a>(&'a self, video: &'a Track, frame: usize) -> impl Iterator<Item = f32> + 'a {
        self.cells.iter().map(move |&(cell, _)| video.tone(frame, cell))
    }

    /// Fits gain and bias so that `tones` of the clip are the video's at `time`, captions aside.
    pub fn calibrate(&mut self, tones: &[f32], video: &Track, time: f64) {
        let stored = self.of_video(video, video.at(time + EARLY_S));
        let pairs: Vec<[f32; 2]> =
            tones.iter().zip(stored).map(|(&own, other)| [own, other]).collect();
        (self.gain, self.bias) = tone_map(&pairs);
    }

    /// From -1 to 1: how well `tones` of the clip agree with the video at `time`.
    pub fn closeness(&self, tones: &[f32], video: &Track, time: f64) -> f32 {
        let count = tones.len() as f32;
        let mean = tones.iter().sum::<f32>() / count;
        let tolerance =
            2.0 + 0.2 * tones.iter().map(|tone| (tone - mean).abs()).sum::<f32>() / count;
        let stored = self.of_video(video, video.at(time + EARLY_S));
        let misses = tones
            .iter()
            .zip(stored)
            .map(|(tone, other)| (tone - self.gain * other - self.bias).abs());
        1.0 - misses.map(|miss| (miss / tolerance).min(2.0)).sum::<f32>() / count
    }

    /// The lags at which some frames of the clip may lie in the video, best first.
    pub fn timings(&self, clip: &Track, frames: Range<usize>, video: &Track) -> Vec<Timing> {
        let tones: Vec<Vec<f32>> = frames.clone().map(|frame| self.of_clip(clip, frame)).collect();
        let times = &clip.times[frames];
        // A still has no entries in the video, so lags are tried at the moment of most change.
        let change = |at: usize| {
            tones[at].iter().zip(&tones[at - 1]).map(|(a, b)| (a - b).abs()).sum::<f32>()
        };
        let pivot = (1..tones.len()).max_by(|&a, &b| change(a).total_cmp(&change(b))).unwrap_or(0);
        let limits = [-times[0], video.end - times[times.len() - 1]];
        let (least, most) = (limits[0].min(limits[1]) - 0.1, limits[0].max(limits[1]) + 0.1);

        let middle = tones.len() / 2;
        let mut lags: Vec<(f32, f64)> = (video.times.iter())
            .map(|time| (time - times[pivot]).clamp(least, most))
            .map(|lag_s| (self.closeness(&tones[middle], video, times[middle] + lag_s), lag_s))
            .collect();
        lags.dedup();
        lags.sort_by(|a, b| b.0.total_cmp(&a.0));
        lags.truncate(LAGS);
        let mut timings: Vec<Timing> =
            lags.iter().filter_map(|lag| self.timing(&tones, times, video, lag.1)).collect();
        timings.sort_by(|a, b| a.error.total_cmp(&b.error));
        timings
    }

    /// Compares each cell's course in time. What stays the same in a cell counts little, since
    /// resampling or a caption may cause it, and each cell has its own noise.
    fn timing(
        &self,
        tones: &[Vec<f32>],
        times: &[f64],
        video: &Track,
        lag_s: f64,
    ) -> Option<Timing> {
        let cells = self.cells.len();
        let (mut sums, mut count) = ([(); 5].map(|()| vec![0.0f32; cells]), 0.0);
        let mut stored = vec![0.0; cells];
        for (own, time) in tones
            .iter()
            .zip(times)
            .filter(|(_, time)| (-EARLY_S..video.end).contains(&(*time + lag_s)))
        {
            let others = self.of_video(video, video.at(time + lag_s + EARLY_S));
            stored
                .iter_mut()
                .zip(others)
                .for_each(|(out, tone)| *out = self.gain * tone + self.bias);
            let [a, b, aa, bb, ab] = sums.each_mut().map(|sum| &mut sum[..cells]);
            // Measuring from the first frame keeps the sums small enough for `f32`.
            let (own, base, stored) = (&own[..cells], &tones[0][..cells], &stored[..cells]);
            for n in 0..cells {
                let (x, y) = (own[n] - base[n], stored[n] - base[n]);
                (a[n], b[n], aa[n], bb[n], ab[n]) =
                    (a[n] + x, b[n] + y, aa[n] + x * x, bb[n] + y * y, ab[n] + x * y);
            }
            count += 1.0;
        }
        if count == 0.0 {
            return None;
        }

        let (mut error, mut motion, mut unshared) = (0.0, 0.0, 0.0);
        for n in 0..cells {
            let [a, b, aa, bb, ab] = sums.each_ref().map(|sum| sum[n] / count);
            let both = (aa - a * a + bb - b * b).max(0.0);
            let apart = (both - 2.0 * (ab - a * b)).max(0.0);
            error += (NOISE + apart + STILL_WEIGHT * (a - b).powi(2)).ln();
            (motion, unshared) = (motion + both, unshared + apart);
        }
        let mean = |sum: f32| sum / cells as f32;
        Some(Timing {
            lag_s,
            error: (mean(error) / 2.0).exp(),
            motion: mean(motion),
            unshared: mean(unshared),
        })
    }
}
