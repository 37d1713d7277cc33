//! What a node of a tree says about its region.
//!
//! A feature is one module with a `Definition`, listed in [`Feature::ALL`]. Its values lie in
//! [0, 1] on a fixed scale that is never fitted to a collection. Nothing else need know of it:
//! storage, filters, indexes and tuning work from the definition.

mod bic;
mod canvas;
mod contour;
mod edges;
mod histogram;
mod hsv;
mod lab;
mod lbp;
mod maps;
mod metric;
mod moments;
mod shape;
#[cfg(test)]
pub(crate) mod tests;
mod texture;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub(crate) use canvas::{Canvas, WORKING_SIDE};
pub(crate) use maps::{BACKGROUND, COLOR_BINS, LBP_BINS, color_map, lbp_map};
pub use metric::Metric;
pub(crate) use metric::{Block, Spread};
pub(crate) use moments::deviations;

use crate::tree::{Regions, choose};
use crate::{Error, Result};

struct Definition {
    name: &'static str,
    summary: &'static str,
    /// The runs of values that are measured apart; δ is the mean over them.
    blocks: &'static [Block],
    metric: Metric,
    /// The values of every node, node after node.
    extract: fn(&Canvas, &Regions) -> Vec<f32>,
}

/// A way to describe a region by a vector. It parses from, and prints as, its name.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Feature(&'static Definition);

impl Feature {
    /// Every feature.
    pub const ALL: [Self; 13] = [
        Self(&moments::MEAN),
        Self(&histogram::HISTOGRAM),
        Self(&moments::MOMENTS),
        Self(&histogram::DOMINANT),
        Self(&lab::LAB),
        Self(&bic::BIC),
        Self(&texture::TEXTURE),
        Self(&histogram::COLOR_TEXTURE),
        Self(&shape::SHAPE),
        Self(&hsv::HSV),
        Self(&lbp::LBP),
        Self(&edges::EDGES),
        Self(&contour::CONTOUR),
    ];

    /// The word for it in flags and files.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// What it measures, in a line.
    pub fn summary(self) -> &'static str {
        self.0.summary
    }

    /// The number of values that it gives a node.
    pub fn dimensions(self) -> usize {
        self.0.blocks.iter().map(|block| block.len).sum()
    }

    /// The metric that it is compared by unless a measure names another.
    pub fn metric(self) -> Metric {
        self.0.metric
    }

    pub(crate) fn blocks(self) -> &'static [Block] {
        self.0.blocks
    }

    pub(crate) fn extract(self, canvas: &Canvas, regions: &Regions) -> Vec<f32> {
        (self.0.extract)(canvas, regions)
    }
}

impl PartialEq for Feature {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl fmt::Debug for Feature {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}

impl FromStr for Feature {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        choose("feature", text, &Self::ALL, |feature| feature.name())
    }
}

impl TryFrom<String> for Feature {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Feature> for String {
    fn from(feature: Feature) -> Self {
        feature.name().to_owned()
    }
}

/// Joins histograms of each node into one vector of their square roots, no longer than 1.
///
/// The root lets a small patch of colour count against a large one. Values are rounded down to
/// 255ths, which costs no quality and lets them be stored as bytes.
fn rooted<const N: usize>(histograms: &[Vec<[f32; N]>]) -> Vec<f32> {
    let scale = 255.0 / (histograms.len() as f32).sqrt();
    let mut values = Vec::with_capacity(histograms.len() * histograms[0].len() * N);
    for node in 0..histograms[0].len() {
        for shares in histograms {
            values
                .extend(shares[node].map(|share| f32::from((share.sqrt() * scale) as u8) / 255.0));
        }
    }
    values
}
