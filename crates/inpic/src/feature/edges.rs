//! Histograms of the direction and strength of edges at three scales.

use fearless_simd::dispatch;

use super::maps::{Neighbourhoods, map_neighbourhoods};
use super::{Block, Definition, Metric, rooted};
use crate::simd;

/// Flat, and eight directions at three strengths.
const BINS: usize = 25;

pub(super) const EDGES: Definition = Definition {
    name: "edges",
    summary: "rooted shares of 8 edge directions × 3 strengths at three scales",
    blocks: &[Block::sphere(3 * BINS)],
    metric: Metric::L1,
    extract: |canvas, regions| {
        rooted(&canvas.scales().each_ref().map(|luma| {
            regions.shares::<BINS>(&map_neighbourhoods(luma, |around, bins| {
                dispatch!(simd::level(), _ => bin_gradients(around, bins));
            }))
        }))
    },
};

#[inline(always)]
fn bin_gradients(around: &Neighbourhoods, bins: &mut [u8]) {
    let length = bins.len();
    let at = |x, y| around.at(x, y, length);
    let (up, down, left, right) = (at(1, 0), at(1, 2), at(0, 1), at(2, 1));
    for i in 0..length {
        let (dx, dy) = (u16::from(right[i].abs_diff(left[i])), u16::from(down[i].abs_diff(up[i])));
        // 13/64 and 43/64 are the tangents of 11.25° and 33.75°, where directions meet.
        let steps = u8::from(64 * dy > 13 * dx)
            + u8::from(64 * dy > 43 * dx)
            + u8::from(43 * dy > 64 * dx)
            + u8::from(13 * dy > 64 * dx);
        let direction =
            if (right[i] > left[i]) == (down[i] > up[i]) { steps } else { (8 - steps) % 8 };
        let strength = u8::from(dx + dy >= 16) + u8::from(dx + dy >= 48);
        bins[i] = if dx + dy < 4 { 0 } else { 1 + 8 * strength + direction };
    }
}
