//! The histogram of 4×4×4 RGB colours, and the features that are read off it.

use super::{Block, COLOR_BINS, Canvas, Definition, LBP_BINS, Metric, lbp_map};
use crate::tree::Regions;

pub(super) const HISTOGRAM: Definition = Definition {
    name: "histogram",
    summary: "shares of 64 RGB colours",
    blocks: &[Block::histogram(COLOR_BINS)],
    metric: Metric::L2,
    extract: |canvas, regions| histograms(canvas, regions).into_flattened(),
};

pub(super) const DOMINANT: Definition = Definition {
    name: "dominant",
    summary: "the commonest of 64 RGB colours",
    blocks: &[Block::cube(3)],
    metric: Metric::L2,
    extract: |canvas, regions| histograms(canvas, regions).iter().flat_map(dominant).collect(),
};

pub(super) const COLOR_TEXTURE: Definition = Definition {
    name: "color-texture",
    summary: "shares of 64 RGB colours and of 10 local binary patterns",
    blocks: &[Block::histogram(COLOR_BINS), Block::histogram(LBP_BINS)],
    metric: Metric::L1,
    extract: |canvas, regions| {
        let patterns = regions.shares::<LBP_BINS>(&lbp_map(canvas.luma()));
        let mut values = Vec::with_capacity(patterns.len() * (COLOR_BINS + LBP_BINS));
        for (colors, patterns) in histograms(canvas, regions).iter().zip(patterns) {
            values.extend(colors);
            values.extend(patterns);
        }
        values
    },
};

fn histograms(canvas: &Canvas, regions: &Regions) -> Vec<[f32; COLOR_BINS]> {
    regions.shares(canvas.colors())
}

/// The colour of the fullest bin; of the first, if several are.
fn dominant(shares: &[f32; COLOR_BINS]) -> [f32; 3] {
    let bin =
        (0..COLOR_BINS).fold(0, |best, bin| if shares[bin] > shares[best] { bin } else { best });
    [bin / 16, bin / 4 % 4, bin % 4].map(|level| level as f32 / 3.0)
}
