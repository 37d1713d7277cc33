//! How agreement is spread over a fit. One correlation cannot tell a copy with a caption, which
//! agrees well in most places, from a second shot, which agrees a little everywhere.

use std::ops::Range;

use super::agreement::{best_rectangle, block_details};
use super::patch::{BLOCK, Patch};
use super::{Area, Fit, Pattern, Target};

const BINS: usize = 20;
/// The size of a Laplacian at which a block has half its say. Compression erases fainter detail.
const FAINT: f32 = 6.0;
/// Blocks are the same above this correlation, and differ below it.
const SAME: f32 = 0.6;
/// A rectangle that differs counts when it outweighs this share of all detail. A lighter one is
/// only noise, spread over a flat part.
const WEIGHTY: f32 = 0.15;

/// The blocks of a shared area by their correlation, each weighted by its detail.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Census {
    /// For correlations from 0 to 1. They sum to 1.
    bins: [f32; BINS],
    /// The rectangle in which the two sides are most the same, in the target's pixels.
    pub core: Area,
    /// The share of the area taken by the rectangle in which they differ most, such as a caption
    /// or the contents of a window.
    pub differing: f64,
}

impl Census {
    /// Compares the shared area of `fit` as it lies, on at most about `cells` cells. `None` if it is
    /// too narrow, or nowhere the same.
    pub fn take(pattern: &Pattern, target: &Target, fit: &Fit, cells: f64) -> Option<Self> {
        let mut patch = Patch::new(target, &fit.area(), &fit.warp, cells)?;
        patch.lay(pattern, &fit.warp, fit.negative);
        let blocks = block_details(&patch).map(|[count, detail, correlation]| {
            [count, count * detail * detail / (detail * detail + FAINT * FAINT), correlation]
        });
        let mut bins = [0.0; BINS];
        for &[_, weight, correlation] in blocks.data() {
            bins[((correlation * BINS as f32) as usize).min(BINS - 1)] += weight;
        }
        // What speaks against the core counts double, so that a frame does not take in its
        // contents. Flat blocks cost a trifle, which keeps them off the rim.
        let rectangle = |sign: f32| {
            best_rectangle(&blocks.map(|[count, weight, correlation]| {
                let vote = sign * weight * (correlation - SAME);
                vote + if sign > 0.0 { vote.min(0.0) } else { 0.0 } - 0.002 * count
            }))
        };
        let weight: f32 = bins.iter().sum();
        let differing = rectangle(-1.0).map_or(0, |(columns, rows)| {
            let within = rows.clone().flat_map(|y| &blocks.row(y)[columns.clone()]);
            let against: f32 = within.map(|&[_, weight, r]| weight * (1.0 - r / SAME)).sum();
            if against > WEIGHTY * weight { columns.len() * rows.len() } else { 0 }
        });
        Some(Self {
            core: area_of(&patch, rectangle(1.0)?),
            bins: bins.map(|bin| bin / weight),
            differing: differing as f64 / blocks.data().len() as f64,
        })
    }

    /// The share of the detail whose correlation is at least this, a multiple of 0.05.
    pub fn above(&self, correlation: f64) -> f64 {
        self.bins[(correlation * BINS as f64).round() as usize..].iter().sum::<f32>().into()
    }
}

/// Blocks start one cell in, but a rectangle that reaches the outermost has no rim.
fn area_of(patch: &Patch, (columns, rows): (Range<usize>, Range<usize>)) -> Area {
    let edge = |block: usize, axis: usize| match block {
        0 => 0.0,
        _ if block == patch.blocks(2)[axis] => patch.cells[axis] as f64,
        _ => (block * BLOCK + 1) as f64,
    };
    let corner = |x, y| patch.to_target.apply([edge(x, 0), edge(y, 1)]);
    Area { low: corner(columns.start, rows.start), high: corner(columns.end, rows.end) }
}
