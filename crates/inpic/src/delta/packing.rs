//! Where each number of a description lies, in memory and in a segment.
//!
//! A *description* is the root's own features if it has any, then the vector of every node, then
//! for an adaptive tree the kind of every node. A segment keeps it twice:
//! - the *record* holds it without loss, to settle distances;
//! - the *row* holds a byte for some values, rounded down, to bound them. Its *head* is the root
//!   and the mean vector of each deeper level. The nodes of as many levels as fit follow.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::dispatch;

use crate::simd::{self, set_bits};
use crate::store::{Described, View};
use crate::tree::{Partition, Tree};

/// Levels join a row while it stays within this.
const ROW_BYTES: usize = 2048;

/// The first word of a record says how the rest is coded: as floats; as bytes, where all values are
/// whole 255ths; or as a bit for each value and a float for each that is not 0.
const FLOATS: u32 = 0;
const BYTES: u32 = 1;
const SPARSE: u32 = 2;

#[derive(Clone, Debug)]
pub(crate) struct Packing {
    pub tree: Arc<Tree>,
    /// The number of values in the root's own features.
    pub root_len: usize,
    pub node_len: usize,
    /// How many nodes, counting from the root, a row holds.
    row_nodes: usize,
}

impl Packing {
    pub fn new(tree: Tree, root_len: usize, node_len: usize) -> Self {
        let fits = |&nodes: &usize| root_len + (nodes + tree.depth()) * node_len <= ROW_BYTES;
        let row_nodes =
            (1..=tree.depth()).map(|level| tree.level(level).end).rfind(fits).unwrap_or(1);
        Self { tree: Arc::new(tree), root_len, node_len, row_nodes }
    }

    /// Where the vector of `node` lies in a description.
    pub fn vector(&self, node: usize) -> Range<usize> {
        let start = self.root_len + node * self.node_len;
        start..start + self.node_len
    }

    /// Where the kinds of an adaptive tree's nodes start.
    pub fn kinds(&self) -> usize {
        self.vector(self.tree.nodes().len()).start
    }

    /// The number of values in a description.
    pub fn len(&self) -> usize {
        let adaptive = self.tree.partition() == Partition::Adaptive;
        self.kinds() + if adaptive { self.tree.nodes().len() } else { 0 }
    }

    /// Where the mean vector of `level` starts in a row. That of level 0 is the root's.
    pub fn mean_column(&self, level: usize) -> usize {
        self.root_len + level * self.node_len
    }

    /// Where the vector of `node`, which is not the root, starts in a row, if it is there.
    pub fn node_column(&self, node: usize) -> Option<usize> {
        (node < self.row_nodes).then(|| self.mean_column(self.tree.depth() + node))
    }

    pub fn head_len(&self) -> usize {
        self.mean_column(self.tree.depth() + 1)
    }

    pub fn row_len(&self) -> usize {
        self.mean_column(self.tree.depth() + self.row_nodes)
    }

    /// What a segment keeps of a description.
    pub fn pack(&self, values: &[f32], view: View) -> Described {
        let mut rows = Vec::with_capacity(self.row_len());
        rows.extend(values[..self.vector(0).end].iter().map(|&value| to_byte(value)));
        for level in 1..=self.tree.depth() {
            let vectors = self.tree.level(level).map(|node| &values[self.vector(node)]);
            rows.extend(mean(vectors, self.node_len).into_iter().map(to_byte));
        }
        rows.extend(
            values[self.vector(1).start..self.vector(self.row_nodes).start]
                .iter()
                .map(|&value| to_byte(value)),
        );
        Described { view, record: encode(values), rows }
    }

    /// The description in a record, unless the record is malformed. It may be put in `buffer`.
    #[inline]
    pub fn unpack<'a>(&self, record: &'a [u8], buffer: &'a mut Vec<f32>) -> Option<&'a [f32]> {
        let (coding, body) = record.split_first_chunk()?;
        let values = match u32::from_le_bytes(*coding) {
            FLOATS => bytemuck::try_cast_slice(body).ok()?,
            BYTES => {
                buffer.resize(body.len(), 0.0);
                dispatch!(simd::level(), _ => widen(body, buffer));
                buffer.as_slice()
            }
            SPARSE => {
                let (bits, floats) = body.split_at_checked(8 * self.len().div_ceil(64))?;
                let mut floats = floats.as_chunks().0.iter();
                buffer.clear();
                buffer.resize(self.len(), 0.0);
                for (word, values) in bits.as_chunks().0.iter().zip(buffer.chunks_mut(64)) {
                    for place in set_bits(u64::from_le_bytes(*word), 64) {
                        *values.get_mut(place)? = f32::from_le_bytes(*floats.next()?);
                    }
                }
                buffer.as_slice()
            }
            _ => return None,
        };
        (values.len() == self.len()).then_some(values)
    }
}

/// The byte b for which b ≤ 255·`value` ≤ b + 1.
pub(super) fn to_byte(value: f32) -> u8 {
    (value * 255.0) as u8
}

/// The mean of at least one vector of `len` values.
pub(super) fn mean<'a>(vectors: impl Iterator<Item = &'a [f32]>, len: usize) -> Vec<f32> {
    let (mut sums, mut count) = (vec![0.0; len], 0.0);
    for vector in vectors {
        sums.iter_mut().zip(vector).for_each(|(sum, &value)| *sum += f64::from(value));
        count += 1.0;
    }
    sums.into_iter().map(|sum| (sum / count) as f32).collect()
}

#[inline(always)]
fn widen(bytes: &[u8], values: &mut [f32]) {
    for (value, &byte) in values.iter_mut().zip(bytes) {
        *value = f32::from(byte) / 255.0;
    }
}

fn encode(values: &[f32]) -> Vec<u8> {
    let nearest = |value: f32| (value * 255.0 + 0.5) as u8;
    let present = values.iter().filter(|&&value| value != 0.0).count();
    let mut record = Vec::new();
    if 5 * present >= values.len()
        && values.iter().all(|&value| f32::from(nearest(value)) / 255.0 == value)
    {
        record.extend(BYTES.to_le_bytes());
        record.extend(values.iter().map(|&value| nearest(value)));
    } else if 2 * present >= values.len() {
        record.extend(FLOATS.to_le_bytes());
        record.extend(bytemuck::cast_slice::<_, u8>(values));
    } else {
        record.extend(SPARSE.to_le_bytes());
        let mut floats = Vec::with_capacity(present);
        for chunk in values.chunks(64) {
            let word =
                chunk.iter().rev().fold(0, |word, &value| word << 1 | u64::from(value != 0.0));
            record.extend(word.to_le_bytes());
            floats.extend(set_bits(word, 64).map(|place| chunk[place].to_le_bytes()));
        }
        record.extend(floats.as_flattened());
    }
    record
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_coding_is_lossless_and_refuses_a_short_record() {
        let packing = Packing::new(Tree::new(Partition::Quad, 1).unwrap(), 3, 30);
        let value: [fn(usize) -> f32; 3] = [
            |i| 1.0 / (i + 7) as f32,
            |i| i as f32 / 255.0,
            |i| if i % 7 == 0 { 0.123 } else { 0.0 },
        ];
        for (coding, value) in [FLOATS, BYTES, SPARSE].into_iter().zip(value) {
            let values: Vec<f32> = (0..packing.len()).map(value).collect();
            let record = encode(&values);
            assert_eq!(record[0], coding as u8);
            assert_eq!(packing.unpack(&record, &mut Vec::new()), Some(&values[..]));
            assert_eq!(packing.unpack(&record[..record.len() - 4], &mut Vec::new()), None);
        }
    }
}
