//! Building a k-tree. `tree.rs` describes the bytes.

use super::array::{Array, DUMMY};
use super::packed::{PADDING, pack};
use super::region::{Point, Region, flat, volume};
use super::tree::VERSION;
use crate::{Error, Result};

/// The most counts that the leaves of a tree may hold before they are packed.
const MAX_COUNTS: usize = 1 << 27;

/// How fine a tree is. This changes how soon a search ends, never what it finds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TreeOptions {
    /// The side of a leaf, a power of two. By default a leaf holds 64 samples.
    pub leaf: Option<usize>,
    /// The size to stay within, by leaving out fine levels. The header of up to 16 bytes is kept
    /// whatever this says.
    pub max_bytes: Option<usize>,
}

/// The k-tree of `array`: the histogram of every feature at every node, as bytes that can be stored
/// and searched in place.
pub fn build_tree(array: &Array, options: &TreeOptions) -> Result<Vec<u8>> {
    let leaf = options.leaf.unwrap_or(1 << (6 / array.k));
    if !leaf.is_power_of_two() {
        return Err(Error::Invalid(format!("the side of a leaf is a power of two, not {leaf}")));
    }
    let bins: Vec<Vec<u8>> = array.features.iter().map(|symbols| bins_in(symbols)).collect();
    let root = array.shape.into_iter().fold(1, usize::max).next_power_of_two();
    let mut leaf = leaf.min(root);
    let planes: usize = bins.iter().map(Vec::len).sum();
    while volume(grid(array.shape, leaf)) * planes > MAX_COUNTS {
        leaf *= 2;
    }
    let mut levels: Vec<Level> = (leaf.ilog2()..=root.ilog2()).map(Level::new).collect();
    for (feature, bins) in bins.iter().enumerate() {
        let leaves = count_leaves(array, feature, bins, leaf);
        for counts in leaves.chunks(volume(grid(array.shape, leaf))).take(bins.len()) {
            add_bin(&mut levels, counts, array.shape);
        }
    }
    let fixed = header(array, &bins, &[]).len() + PADDING.len();
    let room = options.max_bytes.unwrap_or(usize::MAX).min(u32::MAX as usize);
    let kept = if planes == 0 { Vec::new() } else { choose(&levels, room.saturating_sub(fixed)) };
    Ok(assemble(array, &bins, &kept))
}

/// The nodes of one side: a packed list of counts for each bin.
struct Level {
    shift: u32,
    starts: Vec<usize>,
    bytes: Vec<u8>,
}

impl Level {
    fn new(shift: u32) -> Self {
        Self { shift, starts: Vec::new(), bytes: Vec::new() }
    }

    fn stored_size(&self) -> usize {
        1 + 4 * self.starts.len() + self.bytes.len()
    }
}

fn grid(shape: Point, side: usize) -> Point {
    Region::whole(shape).cells(side).shape
}

fn bins_in(symbols: &[u8]) -> Vec<u8> {
    let mut seen = [false; 256];
    symbols.iter().for_each(|&symbol| seen[usize::from(symbol)] = true);
    (0..DUMMY).filter(|&bin| seen[usize::from(bin)]).collect()
}

/// A grid of counts for each of `bins`, and one more for dummies.
fn count_leaves(array: &Array, feature: usize, bins: &[u8], leaf: usize) -> Vec<u32> {
    let cells = grid(array.shape, leaf);
    let mut planes = [bins.len() * volume(cells); 256];
    for (number, &bin) in bins.iter().enumerate() {
        planes[usize::from(bin)] = number * volume(cells);
    }
    let mut counts = vec![0; (bins.len() + 1) * volume(cells)];
    let (whole, shift) = (Region::whole(array.shape), leaf.ilog2());
    for (row, symbols) in whole.rows().zip(array.rows(feature, whole)) {
        let counts = &mut counts[flat(row.map(|at| at >> shift), cells)..];
        for (x, &symbol) in symbols.iter().enumerate() {
            counts[planes[usize::from(symbol)] + (x >> shift)] += 1;
        }
    }
    counts
}

/// Adds a bin to every level, from its counts in the leaves.
fn add_bin(levels: &mut [Level], leaves: &[u32], shape: Point) {
    let mut counts = leaves.to_vec();
    for level in levels {
        level.starts.push(level.bytes.len());
        pack(&counts, &mut level.bytes);
        let cells = grid(shape, 1 << level.shift);
        let parents = grid(cells, 2);
        let mut sums = vec![0; volume(parents)];
        for (row, counts) in Region::whole(cells).rows().zip(counts.chunks(cells[2])) {
            let sums = &mut sums[flat(row.map(|at| at / 2), parents)..];
            let (pairs, odd) = counts.as_chunks::<2>();
            sums.iter_mut().zip(pairs).for_each(|(sum, pair)| *sum += pair[0] + pair[1]);
            odd.iter().for_each(|count| sums[pairs.len()] += count);
        }
        counts = sums;
    }
}

/// The levels to keep in `room` bytes. Fine leaves prune best, so the level above them, which is
/// quickly summed, goes before they do.
fn choose(levels: &[Level], room: usize) -> Vec<&Level> {
    let candidates = (0..levels.len()).flat_map(|first| {
        [1, 2].map(|step| {
            let upper = levels.iter().skip(first + step);
            std::iter::once(&levels[first]).chain(upper).collect::<Vec<_>>()
        })
    });
    let fits = |kept: &Vec<&Level>| kept.iter().map(|l| l.stored_size()).sum::<usize>() <= room;
    candidates.into_iter().find(fits).unwrap_or_default()
}

fn header(array: &Array, bins: &[Vec<u8>], levels: &[&Level]) -> Vec<u8> {
    let mut bytes = vec![VERSION, array.k as u8, bins.len() as u8, levels.len() as u8];
    bytes.extend(array.shape().iter().flat_map(|&side| (side as u32).to_le_bytes()));
    bytes.extend(levels.iter().map(|level| level.shift as u8));
    for bins in bins {
        bytes.push(bins.len() as u8);
        bytes.extend(bins);
    }
    bytes
}

fn assemble(array: &Array, bins: &[Vec<u8>], levels: &[&Level]) -> Vec<u8> {
    let mut bytes = header(array, bins, levels);
    if levels.is_empty() {
        bytes.truncate(4 + 4 * array.k);
        return bytes;
    }
    let mut before = 0;
    for level in levels {
        bytes.extend(level.starts.iter().flat_map(|start| ((before + start) as u32).to_le_bytes()));
        before += level.bytes.len();
    }
    levels.iter().for_each(|level| bytes.extend(&level.bytes));
    bytes.extend(PADDING);
    bytes
}
