//! Arrays of symbols.

use super::region::{Point, Region, flat, pad, volume};
use crate::{Error, Result};

/// The symbol of a sample that belongs to no bin. In a query it is left out of the distance; in
/// data it matches nothing.
pub const DUMMY: u8 = u8::MAX;

/// The number of a feature, and one of its symbols.
pub(super) type Bin = (usize, u8);

/// Samples in one, two or three dimensions, each quantised to one symbol for every feature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    pub(super) k: usize,
    pub(super) shape: Point,
    pub(super) features: Vec<Vec<u8>>,
}

impl Array {
    /// Wraps the symbols of each feature. The last axis of `shape` changes fastest.
    pub fn new(shape: &[usize], features: Vec<Vec<u8>>) -> Result<Self> {
        let invalid = |text: String| Err(Error::Invalid(text));
        if !(1..=3).contains(&shape.len()) {
            return invalid(format!("an array has 1 to 3 dimensions, not {}", shape.len()));
        }
        if !(1..=255).contains(&features.len()) {
            return invalid(format!("an array has 1 to 255 features, not {}", features.len()));
        }
        let Some(size) = checked_volume(shape) else {
            return invalid(format!("an array holds 1 to {} samples, not {shape:?}", u32::MAX));
        };
        if let Some(wrong) = features.iter().find(|symbols| symbols.len() != size) {
            return invalid(format!(
                "an array of {shape:?} has {size} samples, not {}",
                wrong.len()
            ));
        }
        Ok(Self { k: shape.len(), shape: pad(shape, 1), features })
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape[3 - self.k..]
    }

    /// The symbols of each feature.
    pub fn features(&self) -> &[Vec<u8>] {
        &self.features
    }

    /// A copy of the box at `origin`, which must lie wholly in the array.
    pub fn crop(&self, origin: &[usize], shape: &[usize]) -> Result<Self> {
        let fits = |axis: usize| origin[axis].saturating_add(shape[axis]) <= self.shape()[axis];
        if origin.len() != self.k || shape.len() != self.k || !(0..self.k).all(fits) {
            return Err(Error::Invalid(format!(
                "a box of {shape:?} at {origin:?} is not inside an array of {:?}",
                self.shape()
            )));
        }
        let region = Region { start: pad(origin, 0), shape: pad(shape, 1) };
        Self::new(shape, (0..self.features.len()).map(|f| self.symbols(f, region)).collect())
    }

    /// A copy of one feature's symbols in `region`.
    pub(super) fn symbols(&self, feature: usize, region: Region) -> Vec<u8> {
        let mut symbols = Vec::with_capacity(volume(region.shape));
        self.rows(feature, region).for_each(|row| symbols.extend_from_slice(row));
        symbols
    }

    /// One feature's symbols in `region`, a run along the last axis at a time.
    pub(super) fn rows(&self, feature: usize, region: Region) -> impl Iterator<Item = &[u8]> {
        let symbols = &self.features[feature];
        region.rows().map(move |row| &symbols[flat(row, self.shape)..][..region.shape[2]])
    }
}

/// The number of samples in `shape`, if there are any and a count can hold it.
pub(super) fn checked_volume(shape: &[usize]) -> Option<usize> {
    let size = shape.iter().try_fold(1_u32, |size, &side| size.checked_mul(side.try_into().ok()?));
    size.filter(|&size| size > 0).map(|size| size as usize)
}
