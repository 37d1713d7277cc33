//! Border/interior pixel classification (Stehling, Nascimento and Falcão, 2002).

use fearless_simd::dispatch;

use super::maps::{Neighbourhoods, map_neighbourhoods};
use super::{Block, COLOR_BINS, Definition, Metric, Spread};
use crate::simd;

/// The step of a bin that holds every pixel.
const TOP_STEP: f32 = 9.0;

pub(super) const BIC: Definition = Definition {
    name: "bic",
    summary: "log shares of 64 RGB colours, apart for border and interior pixels",
    // A step is at most 2 + 255·share/2, so two vectors differ by fewer than 512 steps.
    blocks: &[Block { len: 2 * COLOR_BINS, spread: Spread::Within(512.0 / TOP_STEP as f64) }],
    metric: Metric::L1,
    extract: |canvas, regions| {
        let classes = map_neighbourhoods(canvas.colors(), |around, bins| {
            dispatch!(simd::level(), _ => classify(around, bins));
        });
        let shares = regions.shares::<{ 2 * COLOR_BINS }>(&classes);
        shares.as_flattened().iter().map(|&share| step(share) / TOP_STEP).collect()
    },
};

/// A pixel is on a border if one of its four neighbours has another colour.
#[inline(always)]
fn classify(around: &Neighbourhoods, bins: &mut [u8]) {
    let length = bins.len();
    let at = |x, y| around.at(x, y, length);
    let (centre, up, down, left, right) = (at(1, 1), at(1, 0), at(1, 2), at(0, 1), at(2, 1));
    for i in 0..length {
        let color = centre[i];
        let differs = (color ^ up[i]) | (color ^ down[i]) | (color ^ left[i]) | (color ^ right[i]);
        bins[i] = if differs == 0 { color } else { color | COLOR_BINS as u8 };
    }
}

/// 0 for an empty bin, and otherwise 1 + ⌈log2⌉ of its share in 255ths.
fn step(share: f32) -> f32 {
    match (255.0 * share).ceil() as u32 {
        0 => 0.0,
        count => (count.next_power_of_two().ilog2() + 1) as f32,
    }
}
