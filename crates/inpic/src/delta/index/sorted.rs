//! A copy of the columns in which pictures that look alike share a block.
//!
//! A segment's rows are in no useful order, so a few survivors keep most of its blocks in play.
//! Here the rows are in the order of a k-d tree on their heads. The box around a block's heads
//! rules most blocks out unread, and the survivors of the rest lie together.

use rayon::prelude::*;

use super::columns::{CHUNK, Pass, Table, stages};
use super::keys::Keys;
use super::sieve::{LANES, Planes, Sieve, Stage};
use super::{Candidates, pictures};
use crate::delta::run::Run;
use crate::delta::{Ruler, Shelf};
use crate::{Result, simd};

pub(super) struct Sorted {
    /// The shelf and the view of each row.
    pictures: Vec<(u32, u32)>,
    /// Block after block, and in each column after column.
    bytes: Vec<u8>,
    /// The size of a block.
    stride: usize,
    /// For each column of the head, the lowest and the highest byte of each block.
    boxes: Vec<(Vec<u8>, Vec<u8>)>,
}

impl Sorted {
    pub fn new(shelves: &[Shelf], ruler: &Ruler) -> Result<Self> {
        let (all, packing) = (pictures(shelves), &ruler.packing);
        let mut order = Vec::from_iter(0..all.len() as u32);
        sort(&Keys::new(shelves, packing.head_len(), packing.head_len())?, &mut order);
        let pictures: Vec<_> = order.iter().map(|&picture| all[picture as usize]).collect();
        let (blocks, stride) = (pictures.len().div_ceil(LANES), LANES * packing.row_len());
        let (mut bytes, mut boxes) = (vec![0; blocks * stride], Vec::new());
        for column in 0..packing.row_len() {
            let planes = shelves.iter().map(|shelf| shelf.segment.plane(column));
            let planes = planes.collect::<Result<Vec<_>>>()?;
            let fill = |(block, pictures): (&mut [u8], &[(u32, u32)])| {
                let lanes = &mut block[LANES * column..][..pictures.len()];
                for (lane, &(shelf, view)) in lanes.iter_mut().zip(pictures) {
                    *lane = planes[shelf as usize][view as usize];
                }
                lanes
                    .iter()
                    .fold((u8::MAX, 0), |(low, high), &byte| (low.min(byte), high.max(byte)))
            };
            let ranges =
                bytes.par_chunks_mut(stride).zip(pictures.par_chunks(LANES)).map(fill).unzip();
            boxes.extend((column < packing.head_len()).then_some(ranges));
        }
        Ok(Self { pictures, bytes, stride, boxes })
    }

    fn blocks(&self) -> usize {
        self.pictures.len().div_ceil(LANES)
    }

    /// For each block, a distance that none of its pictures beats under any of the placements: the
    /// bound of the point of its box that is nearest to the query.
    fn bounds(&self, placements: &[Vec<Stage>], levels: usize) -> Vec<f32> {
        let (mut least, mut sieve) = (vec![f32::INFINITY; self.blocks()], Sieve::default());
        let groups = Vec::from_iter(0..self.blocks().div_ceil(LANES));
        for stages in placements {
            if stages.first().is_none_or(|stage| !stage.head) {
                return vec![0.0; self.blocks()];
            }
            sieve.reset(groups.iter().map(|_| u64::MAX), levels);
            for stage in stages.iter().filter(|stage| stage.head) {
                let sides = stage.bytes().zip(&self.boxes[stage.column..]);
                let nearest =
                    Vec::from_iter(sides.map(|(byte, (low, high))| clamped(byte, low, high)));
                let planes =
                    Planes { planes: nearest.iter().map(Vec::as_slice).collect(), stride: LANES };
                sieve.apply(simd::level(), stage, &planes, &groups, f32::INFINITY);
            }
            least
                .iter_mut()
                .zip(sieve.bounds())
                .for_each(|(least, bound)| *least = bound.min(*least));
        }
        least
    }
}

/// For each range from `low` to `high`, its nearest value to `byte`.
fn clamped(byte: u8, low: &[u8], high: &[u8]) -> Vec<u8> {
    let (mut nearest, high) = (low.to_vec(), &high[..low.len()]);
    for i in 0..low.len() {
        nearest[i] = byte.max(low[i]).min(high[i]);
    }
    nearest
}

/// Halves `pictures` along their widest axis, and each half in turn, at whole blocks.
fn sort(keys: &Keys, pictures: &mut [u32]) {
    if pictures.len() > LANES {
        let (axis, middle) =
            (keys.widest_axes(pictures)[0], (pictures.len() / 2).next_multiple_of(LANES));
        let mut keyed = Vec::from_iter(pictures.iter().map(|&p| (keys.at(p, axis), p)));
        keyed.select_nth_unstable_by_key(middle, |&(key, _)| key);
        pictures.iter_mut().zip(keyed).for_each(|(picture, (_, moved))| *picture = moved);
        let (lower, upper) = pictures.split_at_mut(middle);
        rayon::join(|| sort(keys, lower), || sort(keys, upper));
    }
}

impl Table for Sorted {
    fn planes(&self, column: usize, len: usize) -> Result<Planes<'_>> {
        let planes = (column..column + len).map(|column| &self.bytes[LANES * column..]);
        Ok(Planes { planes: planes.collect(), stride: self.stride })
    }

    fn scope(&self, block: usize) -> u64 {
        u64::MAX >> (LANES * (block + 1)).saturating_sub(self.pictures.len())
    }

    fn picture(&self, row: usize) -> (usize, usize) {
        let (shelf, view) = self.pictures[row];
        (shelf as usize, view as usize)
    }
}

impl Candidates for Sorted {
    /// The nearest blocks come first and all but fix the limit. The rest are read in their order.
    fn offer(&self, run: &Run) -> Result<()> {
        let stages = stages(run);
        let bounds = self.bounds(&stages, run.probe.ruler.packing.tree.depth() + 1);
        let mut ranked = Vec::from_iter(bounds.iter().map(|bound| bound.to_bits()).zip(0..));
        if ranked.len() > CHUNK {
            ranked.select_nth_unstable(CHUNK);
            ranked.truncate(CHUNK);
        }
        ranked.sort_unstable();
        let (pass, nearest) =
            (Pass::new(run, &stages, self), ranked.iter().map(|&(_, block)| block));
        pass.warm_up(&Vec::from_iter(nearest))?;
        let (limit, last) = (run.limit() as f32, ranked.last().copied());
        let is_open = |&block: &usize| {
            bounds[block] <= limit && Some((bounds[block].to_bits(), block)) > last
        };
        pass.search(&Vec::from_iter((0..self.blocks()).filter(is_open)))
    }
}
