//! Histograms of local binary patterns at three scales: how much of a region is flat, edge, corner
//! or speckle, whatever its contrast and direction.

use super::{Block, Definition, LBP_BINS, Metric, lbp_map, rooted};

pub(super) const LBP: Definition = Definition {
    name: "lbp",
    summary: "rooted shares of 10 local binary patterns at three scales",
    blocks: &[Block::sphere(3 * LBP_BINS)],
    metric: Metric::L1,
    extract: |canvas, regions| {
        rooted(&canvas.scales().each_ref().map(|luma| regions.shares::<LBP_BINS>(&lbp_map(luma))))
    },
};
