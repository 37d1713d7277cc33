//! Reading a stored k-tree in place.
//!
//! The data is thought of as padded with dummies to a cube whose side is a power of two; nodes that
//! hold nothing but dummies are not stored. The bytes, with numbers little-endian:
//!
//! | what | size |
//! |---|---|
//! | version, k, number of features, number of levels | 1 each |
//! | shape | 4 an axis |
//! | log2 of the side of each level's nodes, finest first | 1 a level |
//! | for each feature, how many bins occur, and which | 1, and 1 a bin |
//! | for each level and bin, where its list starts | 4 |
//! | the lists: one bin's count in each node of one level (`packed.rs`) | the rest |
//!
//! A tree of no levels ends after the shape. A search reads only the lists of its query's bins.

use fearless_simd::dispatch;

use super::array::{Bin, checked_volume};
use super::packed::{RUN, Unpacker};
use super::region::{Point, Region, flat, pad, subtract, volume};
use crate::{Error, Result, simd};

pub(super) const VERSION: u8 = 1;

pub(super) struct Tree<'a> {
    pub k: usize,
    pub shape: Point,
    pub features: usize,
    shifts: &'a [u8],
    /// For each feature, its bins and the number of lists before them in a level.
    bins: Vec<(&'a [u8], usize)>,
    starts: &'a [[u8; 4]],
    lists: &'a [u8],
}

impl<'a> Tree<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        Self::checked(bytes).ok_or_else(|| Error::Invalid("these bytes are not a k-tree".into()))
    }

    fn checked(mut bytes: &'a [u8]) -> Option<Self> {
        let mut take = |length: usize| bytes.split_off(..length);
        let &[VERSION, k @ 1..=3, features, levels] = take(4)? else { return None };
        let [k, features, levels] = [k, features, levels].map(usize::from);
        let sides = take(4 * k)?.as_chunks().0.iter();
        let shape: Vec<usize> = sides.map(|&side| u32::from_le_bytes(side) as usize).collect();
        checked_volume(&shape)?;
        let shifts = take(levels)?;
        let (mut bins, mut planes) = (Vec::new(), 0);
        for _ in 0..if levels == 0 { 0 } else { features } {
            let length = usize::from(take(1)?[0]);
            bins.push((take(length)?, planes));
            planes += length;
        }
        let starts = take(4 * levels * planes)?.as_chunks().0;
        let tree = Self { k, shape: pad(&shape, 1), features, shifts, bins, starts, lists: bytes };
        // Every list has a byte for each run of nodes, so the bytes limit what a search allocates.
        let backed = |side: usize| volume(tree.grid(side).shape) / RUN <= tree.lists.len();
        let ordered = shifts.is_sorted_by(|a, b| a < b) && shifts.iter().all(|&shift| shift <= 32);
        (ordered && tree.sides().all(backed)).then_some(tree)
    }

    /// The sides of the nodes of the stored levels, smallest first.
    pub fn sides(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.shifts.iter().map(|&shift| 1 << shift)
    }

    /// The nodes of this side that hold real samples.
    pub fn grid(&self, side: usize) -> Region {
        Region::whole(self.shape).cells(side)
    }

    /// The stored level of this side.
    pub fn level(&self, side: usize) -> Level<'_> {
        let level = self.sides().position(|stored| stored == side).expect("the level is stored");
        let planes = self.starts.len() / self.shifts.len();
        let nodes = volume(self.grid(side).shape);
        Level { tree: self, starts: &self.starts[level * planes..][..planes], nodes }
    }

    /// A reader of `cells`, nodes of the stored level of this side. They may reach past the data.
    pub fn reader(&self, side: usize, cells: Region) -> Reader<'_> {
        let grid = self.grid(side);
        let stored = cells.intersection(&grid);
        let row = |row| (flat(row, grid.shape), flat(subtract(row, cells.start), cells.shape));
        let rows: Vec<_> =
            if stored.is_empty() { Vec::new() } else { stored.rows().map(row).collect() };
        Reader {
            level: self.level(side),
            rows,
            width: stored.shape[2],
            counts: vec![0; volume(cells.shape)],
            buffer: Vec::new(),
        }
    }
}

/// The nodes of one side.
pub(super) struct Level<'a> {
    tree: &'a Tree<'a>,
    starts: &'a [[u8; 4]],
    nodes: usize,
}

impl<'a> Level<'a> {
    /// How often a bin occurs in each node, unless it is nowhere in the data.
    #[inline]
    pub fn list(&self, (feature, bin): Bin) -> Option<Unpacker<'a>> {
        let (bins, before) = self.tree.bins.get(feature)?;
        let start = u32::from_le_bytes(self.starts[before + bins.binary_search(&bin).ok()?]);
        Unpacker::new(self.tree.lists.get(start as usize..)?, self.nodes)
    }
}

/// Reads one box of one level, a bin at a time.
pub(super) struct Reader<'a> {
    level: Level<'a>,
    /// Where each row of `width` nodes starts, in a list and in `counts`.
    rows: Vec<(usize, usize)>,
    width: usize,
    counts: Vec<u32>,
    buffer: Vec<u32>,
}

impl Reader<'_> {
    /// How often a bin occurs in each node of the box, unless it is nowhere in the data.
    pub fn read(&mut self, bin: Bin) -> Option<&[u32]> {
        let mut list = self.level.list(bin)?;
        // Rows that lie close together are cheaper to unpack as one stretch.
        let stretches = self.rows.chunk_by(|a, b| b.0 - a.0 < self.width + RUN);
        dispatch!(simd::level(), _ => for rows in stretches {
            let (first, last) = (rows[0].0, rows[rows.len() - 1].0);
            let found = list.read(first, last - first + self.width, &mut self.buffer);
            for &(from, to) in rows {
                self.counts[to..][..self.width].copy_from_slice(&found[from - first..][..self.width]);
            }
        });
        Some(&self.counts)
    }
}
