//! What a search runs over.

use rayon::prelude::*;

use super::array::Array;
use super::build::{TreeOptions, build_tree};
use crate::Result;

/// Numbered arrays with their trees. A search calls these methods from several threads at once, and
/// ends at the first error.
pub trait Items: Sync {
    /// How many there are.
    fn count(&self) -> usize;

    /// What [`build_tree`] made of an item.
    fn tree(&self, item: usize) -> Result<&[u8]>;

    /// The samples in a box of an item, or `None` to leave the item out. A search asks at most once
    /// an item, and only if its tree leaves a match possible.
    fn samples(&self, item: usize, origin: &[usize], shape: &[usize]) -> Result<Option<Array>>;
}

/// Arrays and their trees in memory.
#[derive(Clone, Debug)]
pub struct Forest {
    arrays: Vec<Array>,
    trees: Vec<Vec<u8>>,
}

impl Forest {
    /// Builds the tree of each array.
    pub fn new(arrays: Vec<Array>, options: &TreeOptions) -> Result<Self> {
        let trees = arrays.par_iter().map(|a| build_tree(a, options)).collect::<Result<_>>()?;
        Ok(Self { arrays, trees })
    }
}

impl Items for Forest {
    fn count(&self) -> usize {
        self.arrays.len()
    }

    fn tree(&self, item: usize) -> Result<&[u8]> {
        Ok(&self.trees[item])
    }

    fn samples(&self, item: usize, origin: &[usize], shape: &[usize]) -> Result<Option<Array>> {
        self.arrays[item].crop(origin, shape).map(Some)
    }
}
