//! The heads of all rows, by which the indexes in memory group pictures.

use std::cmp::Reverse;

use crate::Result;
use crate::delta::Shelf;

/// How many pictures show along which axes a group varies.
const SAMPLE: usize = 64;

/// Pictures are numbered shelf after shelf, counting only those in scope.
pub(super) struct Keys {
    bytes: Vec<u8>,
    head_len: usize,
    /// Groups are cut along the first so many bytes of a head.
    axes: usize,
}

impl Keys {
    pub fn new(shelves: &[Shelf], head_len: usize, axes: usize) -> Result<Self> {
        let mut bytes = Vec::new();
        for shelf in shelves {
            let planes =
                (0..head_len).map(|j| shelf.segment.plane(j)).collect::<Result<Vec<_>>>()?;
            shelf.views().for_each(|view| bytes.extend(planes.iter().map(|plane| plane[view])));
        }
        Ok(Self { bytes, head_len, axes })
    }

    pub fn at(&self, picture: u32, axis: usize) -> u8 {
        self.bytes[picture as usize * self.head_len + axis]
    }

    pub fn head(&self, picture: u32) -> &[u8] {
        &self.bytes[picture as usize * self.head_len..][..self.head_len]
    }

    /// The axes, from the one along which `pictures` vary the most.
    pub fn widest_axes(&self, pictures: &[u32]) -> Vec<usize> {
        let (mut sums, mut count) = (vec![(0, 0); self.axes], 0);
        for &picture in pictures.iter().step_by(pictures.len() / SAMPLE + 1) {
            for ((sum, squares), &byte) in sums.iter_mut().zip(self.head(picture)) {
                (*sum, *squares) = (*sum + u32::from(byte), *squares + u32::from(byte).pow(2));
            }
            count += 1;
        }
        let mut axes: Vec<_> = (0..self.axes).collect();
        axes.sort_by_key(|&axis| Reverse(count * sums[axis].1 - sums[axis].0.pow(2)));
        axes
    }
}
