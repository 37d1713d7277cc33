//! How agreement is spread over a fit. One correlation cannot tell a copy with a caption, which
//! agrees well in most places, from a second shot, which agrees a little everywhere.

use super::agreement::block_details;
use super::patch::Patch;
use super::{Fit, Pattern, Target};

const BINS: usize = 20;
/// The size of a Laplacian at which a block has half its say. Compression erases fainter detail.
const FAINT: f32 = 6.0;

/// The blocks of a shared area by their correlation, each weighted by its detail.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Census {
    /// For correlations from 0 to 1. They sum to 1.
    bins: [f32; BINS],
    /// The share of the area that has detail, on either side.
    pub detailed: f64,
}

impl Census {
    /// Compares the shared area of `fit` as it lies, on at most about `cells` cells. `None` if it is
    /// too narrow or blank.
    pub fn take(pattern: &Pattern, target: &Target, fit: &Fit, cells: f64) -> Option<Self> {
        let mut patch = Patch::new(target, &fit.area(), &fit.warp, cells)?;
        patch.lay(pattern, &fit.warp, fit.negative);
        let (mut bins, mut all) = ([0.0; BINS], 0.0);
        for [count, detail, correlation] in block_details(&patch) {
            let bin = ((correlation * BINS as f32) as usize).min(BINS - 1);
            let faint = crate::fragment::knob("DF", FAINT.into()) as f32;
            bins[bin] += count * detail * detail / (detail * detail + faint * faint);
            all += count;
        }
        let weight: f32 = bins.iter().sum();
        (weight > 0.0)
            .then(|| Self { bins: bins.map(|bin| bin / weight), detailed: (weight / all).into() })
    }

    /// The share of the detail whose correlation is at least this, a multiple of 0.05.
    pub fn above(&self, correlation: f64) -> f64 {
        self.bins[(correlation * BINS as f64).round() as usize..].iter().sum::<f32>().into()
    }
}
