//! The mean colour, and the first three colour moments (Stricker and Orengo).
//!
//! Central moments come from exact integer sums, because a cube root would turn a rounding error
//! of 1e-18 into one of 1e-6.

use super::{Block, Canvas, Definition, Metric};
use crate::tree::Regions;

pub(super) const MEAN: Definition = Definition {
    name: "mean",
    summary: "mean red, green and blue",
    blocks: &[Block::cube(3)],
    metric: Metric::L2,
    extract: means,
};

pub(super) const MOMENTS: Definition = Definition {
    name: "moments",
    summary: "mean, deviation and skew of red, green and blue",
    blocks: &[Block::cube(9)],
    metric: Metric::L2,
    extract: |canvas, regions| {
        let scaled = |[mean, deviation, skew]: [f64; 3]| {
            [mean, 2.0 * deviation, 0.5 + skew / SKEW_RANGE].map(|value| value as f32)
        };
        moments(canvas, regions).into_iter().flatten().flat_map(scaled).collect()
    },
};

/// The cube root of the third central moment of values in [0, 1] lies within half of this.
const SKEW_RANGE: f64 = 0.9166;

/// A byte, its square and its cube in the fields of one word, with room to add 32 of them.
static POWERS: [u64; 256] = {
    let mut powers = [0; 256];
    let mut value = 0;
    while value < 256 {
        powers[value as usize] = value | (value * value) << 13 | (value * value * value) << 34;
        value += 1;
    }
    powers
};

fn means(canvas: &Canvas, regions: &Regions) -> Vec<f32> {
    let (pixels, width) = (canvas.pixels(), canvas.width());
    let sums = regions.sums(|spans| {
        // Sixteen pixels are added at once, each channel of each to a sum of its own.
        let mut lanes = [0_u32; 48];
        for span in spans {
            let (chunks, rest) = span.of(pixels, width).as_flattened().as_chunks::<48>();
            for bytes in chunks.iter().map(|chunk| &chunk[..]).chain([rest]) {
                lanes.iter_mut().zip(bytes).for_each(|(sum, &byte)| *sum += u32::from(byte));
            }
        }
        let count: usize = spans.iter().map(|span| span.len()).sum();
        let sum = |channel: usize| f64::from(lanes[channel..].iter().step_by(3).sum::<u32>());
        [sum(0), sum(1), sum(2), count as f64]
    });
    let mean = |[sums @ .., count]: [f64; 4]| sums.map(|s| (s / (255.0 * count.max(1.0))) as f32);
    sums.into_iter().flat_map(mean).collect()
}

/// The largest standard deviation of a channel in each node.
pub(crate) fn deviations(canvas: &Canvas, regions: &Regions) -> Vec<f64> {
    let largest = |node: &[[f64; 3]; 3]| node.iter().map(|channel| channel[1]).fold(0.0, f64::max);
    moments(canvas, regions).iter().map(largest).collect()
}

/// For each node and channel: mean, standard deviation and cube root of the third central moment.
fn moments(canvas: &Canvas, regions: &Regions) -> Vec<[[f64; 3]; 3]> {
    let (pixels, width) = (canvas.pixels(), canvas.width());
    let sums = regions.sums(|spans| {
        let mut sums = [0_u64; 10];
        for run in spans.iter().flat_map(|span| span.of(pixels, width).chunks(32)) {
            let mut packed = [0; 3];
            for pixel in run {
                packed = std::array::from_fn(|c| packed[c] + POWERS[usize::from(pixel[c])]);
            }
            for (sums, packed) in sums.chunks_mut(3).zip(packed) {
                sums[0] += packed & 0x1FFF;
                sums[1] += packed >> 13 & 0x1F_FFFF;
                sums[2] += packed >> 34;
            }
            sums[9] += run.len() as u64;
        }
        sums.map(|sum| sum as f64)
    });
    let central = |sums: &[f64; 10], channel: usize| {
        let n = (sums[9] as i128).max(1);
        let [first, second, third] = [0, 1, 2].map(|power| sums[3 * channel + power] as i128);
        let variance = n * second - first * first;
        let skew = n * n * third - 3 * n * first * second + 2 * first * first * first;
        [first as f64, (variance as f64).sqrt(), (skew as f64).cbrt()]
            .map(|moment| moment / (255 * n) as f64)
    };
    sums.iter().map(|sums| [0, 1, 2].map(|channel| central(sums, channel))).collect()
}
