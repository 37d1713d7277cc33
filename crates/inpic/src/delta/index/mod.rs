//! The ways to find the pictures that are worth settling.
//!
//! Each offers every picture whose distance may be within the search's limit, so each gives the
//! answer of a scan. `Columns` and `Scan` read a segment as it is; `Sorted` and the paper's
//! structures are built in memory when first used.

mod boxes;
mod columns;
mod hashing;
mod kdtree;
mod keys;
mod nodes;
mod rtree;
mod sieve;
mod sorted;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

use super::run::Run;
use super::{Ruler, Shelf};
use crate::simd::set_bits;
use crate::tree::choose;
use crate::{Error, Result};
use boxes::Boxes;

/// A way to search. All return the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Index {
    /// Bounds 64 pictures at a time from columns of bytes, level by level.
    Columns,
    /// The same on a copy of the columns in which pictures that look alike lie together.
    Sorted,
    /// Reads every picture, and leaves it once Δ^(l) is too large.
    Scan,
    /// An R-tree on the root, as in Lu, Ooi and Tan.
    RTree,
    /// A k-d tree on the root, as in Malki et al.
    KdTree,
    /// Extendible hashing on three values of the root, as in Lin et al.
    Hash,
    /// Clusters of similar quadrants at every node, as in Jomier et al.
    Nodes,
}

impl Index {
    /// Every index.
    pub const ALL: [Self; 7] = [
        Self::Columns,
        Self::Sorted,
        Self::Scan,
        Self::RTree,
        Self::KdTree,
        Self::Hash,
        Self::Nodes,
    ];

    /// The word for it in flags.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Columns => "columns",
            Self::Sorted => "sorted",
            Self::Scan => "scan",
            Self::RTree => "rtree",
            Self::KdTree => "kdtree",
            Self::Hash => "hash",
            Self::Nodes => "nodes",
        }
    }

    pub(super) fn build(self, shelves: &[Shelf], ruler: &Ruler) -> Result<Arc<dyn Candidates>> {
        Ok(match self {
            Self::Columns => Arc::new(columns::Columns),
            Self::Sorted => Arc::new(sorted::Sorted::new(shelves, ruler)?),
            Self::Scan => Arc::new(Scan),
            Self::RTree => Arc::new(Boxes::new(shelves, ruler, rtree::group)?),
            Self::KdTree => Arc::new(Boxes::new(shelves, ruler, kdtree::group)?),
            Self::Hash => Arc::new(Boxes::new(shelves, ruler, hashing::group)?),
            Self::Nodes => Arc::new(nodes::Clusters::new(shelves, ruler)?),
        })
    }
}

impl fmt::Display for Index {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}

impl FromStr for Index {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        choose("index", text, &Self::ALL, |index| index.name())
    }
}

/// What an index does. Many searches may use one at once.
pub(super) trait Candidates: Send + Sync {
    /// Has `run` settle every picture whose distance may be within [`Run::limit`].
    fn offer(&self, run: &Run) -> Result<()>;

    /// Whether its bounds hold under `ruler`, which has the packing that it was built for.
    fn serves(&self, _ruler: &Ruler) -> bool {
        true
    }
}

/// The shelf and view of each picture in scope.
fn pictures(shelves: &[Shelf]) -> Vec<(u32, u32)> {
    shelves
        .iter()
        .zip(0..)
        .flat_map(|(shelf, number)| shelf.views().map(move |view| (number, view as u32)))
        .collect()
}

struct Scan;

impl Candidates for Scan {
    fn offer(&self, run: &Run) -> Result<()> {
        const WORDS: usize = 8;
        run.shelves.par_iter().enumerate().try_for_each(|(number, shelf)| {
            shelf.scope.par_chunks(WORDS).enumerate().try_for_each(|(chunk, words)| {
                run.tallied(|tally| {
                    for (&word, first) in words.iter().zip((64 * WORDS * chunk..).step_by(64)) {
                        for bit in set_bits(word, 64) {
                            let levels = run.settle(number, first + bit, tally)?;
                            tally.count(levels, 1);
                        }
                    }
                    Ok(())
                })
            })
        })
    }
}
