//! The energy of undecimated Haar wavelets at three scales.

use fearless_simd::dispatch;

use super::{Block, Canvas, Definition, Metric};
use crate::simd;
use crate::tree::{Regions, Span};

pub(super) const TEXTURE: Definition = Definition {
    name: "texture",
    summary: "vertical, horizontal and diagonal wavelet detail at three scales",
    blocks: &[Block::cube(9)],
    metric: Metric::L2,
    extract,
};

const SIDES: [usize; 3] = [1, 2, 4];
/// How far the largest blocks reach past the pixel that they start at.
const REACH: usize = 7;

fn extract(canvas: &Canvas, regions: &Regions) -> Vec<f32> {
    let luma = canvas.luma();
    let stride = luma.width() + REACH;
    // At each pixel, the sum of the block that starts there.
    let mut blocks: Vec<i16> = Vec::with_capacity(stride * (luma.height() + REACH));
    for y in 0..luma.height() + REACH {
        let row = luma.row(y.min(luma.height() - 1));
        blocks.extend(row.iter().map(|&value| i16::from(value)));
        blocks.extend([i16::from(row[row.len() - 1]); REACH]);
    }
    let mut values = vec![0.0; 9 * regions.tree.nodes().len()];
    for (scale, side) in SIDES.into_iter().enumerate() {
        if side > 1 {
            blocks = dispatch!(simd::level(), _ => double(&blocks, stride, side / 2));
        }
        let sums = regions
            .sums(|spans| dispatch!(simd::level(), _ => details(&blocks, stride, side, spans)));
        for (node, [details @ .., count]) in values.chunks_mut(9).zip(sums) {
            let most = (2 * 255 * side * side) as f64 * count.max(1.0);
            node[3 * scale..][..3].copy_from_slice(&details.map(|sum| (sum / most) as f32));
        }
    }
    values
}

/// The four blocks of `side` that start at each of `length` places from `first`.
#[inline(always)]
fn corners(blocks: &[i16], stride: usize, side: usize, first: usize, length: usize) -> [&[i16]; 4] {
    let at = |offset: usize| &blocks[first + offset..][..length];
    [at(0), at(side), at(side * stride), at(side * stride + side)]
}

/// The sums of blocks twice as wide and high.
#[inline(always)]
fn double(blocks: &[i16], stride: usize, side: usize) -> Vec<i16> {
    let length = blocks.len() - side * stride - side;
    let [a, b, c, d] = corners(blocks, stride, side, 0, length);
    let mut doubled = vec![0; length];
    for i in 0..length {
        doubled[i] = a[i] + b[i] + c[i] + d[i];
    }
    doubled
}

/// The sums of the three details over `spans`, and the number of pixels.
#[inline(always)]
fn details(blocks: &[i16], stride: usize, side: usize, spans: &[Span]) -> [f64; 4] {
    let mut totals = [0.0; 4];
    for span in spans {
        let length = span.len();
        let [a, b, c, d] = corners(blocks, stride, side, span.y * stride + span.start, length);
        let mut sums = [0, 0, 0, length as u32];
        for i in 0..length {
            let (top, bottom) = (a[i] - b[i], c[i] - d[i]);
            sums[0] += u32::from((top + bottom).unsigned_abs());
            sums[1] += u32::from((a[i] + b[i] - c[i] - d[i]).unsigned_abs());
            sums[2] += u32::from((top - bottom).unsigned_abs());
        }
        totals = std::array::from_fn(|i| totals[i] + f64::from(sums[i]));
    }
    totals
}
