//! The frozen quantiser. A descriptor falls in one leaf of a 256 × 256 k-means tree, and what the
//! leaf's centre leaves unsaid is kept as a product code: 4 bits for each pair of numbers.
//!
//! Every index depends on these bytes: new ones need a new version of the fragment column.

use fearless_simd::{dispatch, i8x64, i16x32, i32x16, prelude::*, u8x16, u16x32, u32x16};

use super::disc::{DIMENSIONS, Descriptor};
use crate::simd;

/// The children of a node of the tree.
pub(super) const FAN: usize = 256;
/// The leaves of the tree.
pub(crate) const LEAVES: usize = FAN * FAN;
/// The pairs of numbers in a descriptor.
pub(super) const PAIRS: usize = DIMENSIONS / 2;
/// The values that a pair's code can take.
pub(super) const WORDS: usize = 16;
/// The bytes of a product code.
pub(crate) const CODE_BYTES: usize = PAIRS / 2;
/// A [`Table`] counts squared distance in units of two to this power.
const TABLE_SHIFT: u32 = 5;

/// The centres of a node's children, by pair of numbers and then by child.
pub(super) type Node = [[[i8; 2]; FAN]; PAIRS];
/// For each pair of numbers, the residual that each value of its code stands for.
pub(super) type Words = [[[i8; 2]; WORDS]; PAIRS];
/// For each pair of numbers, the squared distance from one descriptor to each word in one leaf.
pub(crate) type Table = [[u8; WORDS]; PAIRS];

/// The words, the root, then the 256 branches.
static BYTES: &[u8] = include_bytes!("codebook.bin");

fn words() -> &'static Words {
    bytemuck::from_bytes(&BYTES[..size_of::<Words>()])
}

fn nodes() -> &'static [Node] {
    bytemuck::cast_slice(&BYTES[size_of::<Words>()..])
}

/// The leaf of a descriptor and its product code.
pub(crate) fn encode(descriptor: &Descriptor) -> (u16, [u8; CODE_BYTES]) {
    dispatch!(simd::level(), simd => {
        let branch = nearest_child(simd, &nodes()[0], descriptor);
        let leaf = (branch * FAN + nearest_child(simd, &nodes()[1 + branch], descriptor)) as u16;
        let mut code = [0; CODE_BYTES];
        for pair in 0..PAIRS {
            let ranked = (word_distances(simd, descriptor, leaf, pair) << 4) | lanes(simd);
            code[pair / 2] |= ((ranked.reduce_min() & 15) as u8) << (4 * (pair % 2));
        }
        (leaf, code)
    })
}

/// Appends the `count` leaves nearest to a descriptor under its `branches` nearest branches,
/// nearest first.
pub(crate) fn nearest_leaves_into(
    descriptor: &Descriptor,
    branches: usize,
    count: usize,
    leaves: &mut Vec<u16>,
) {
    const MOST: usize = 8;
    dispatch!(simd::level(), simd => {
        let root = [ranked_children(simd, &nodes()[0], descriptor, 0)];
        let mut children = [root[0]; MOST];
        let children = &mut children[..branches.min(MOST)];
        let mut chosen = [0; MOST];
        smallest_into(simd, &root, &mut chosen[..children.len()]);
        for (i, ranked) in children.iter_mut().enumerate() {
            *ranked = ranked_children(simd, &nodes()[1 + usize::from(chosen[i])], descriptor, i * FAN);
        }
        let start = leaves.len();
        leaves.resize(start + count, 0);
        smallest_into(simd, children, &mut leaves[start..]);
        for leaf in &mut leaves[start..] {
            *leaf = chosen[usize::from(*leaf) / FAN] << 8 | *leaf & 0xff;
        }
    });
}

/// The distances from a descriptor to the codes of one leaf, as sums of 14 bytes.
#[inline(always)]
pub(crate) fn table<S: Simd>(simd: S, descriptor: &Descriptor, leaf: u16) -> Table {
    let mut table = [[0; WORDS]; PAIRS];
    for (i, rows) in table.as_chunks_mut::<2>().0.iter_mut().enumerate() {
        let round = 1 << (TABLE_SHIFT - 1);
        let low: u32x16<S> =
            ((word_distances(simd, descriptor, leaf, 2 * i) + round) >> TABLE_SHIFT).bitcast();
        let high: u32x16<S> =
            ((word_distances(simd, descriptor, leaf, 2 * i + 1) + round) >> TABLE_SHIFT).bitcast();
        let both: u16x32<S> = low.saturating_narrow(high);
        let (low, high) = both.split();
        let (low, high): (u8x16<S>, u8x16<S>) = low.saturating_narrow(high).split();
        *rows = [low.to_array(), high.to_array()];
    }
    table
}

/// The child of a node that is nearest to a descriptor; the first of equals.
#[inline(always)]
pub(super) fn nearest_child<S: Simd>(simd: S, node: &Node, descriptor: &Descriptor) -> usize {
    let ranked = ranked_children(simd, node, descriptor, 0);
    let mut least = ranked[0];
    for &group in &ranked[1..] {
        least = least.min(group);
    }
    (least.reduce_min() & NUMBER_MASK) as usize
}

/// A rank is a squared distance above this many bits that number the child. Distances stay under
/// `28 · 255²`, and under `2^20` for vectors no longer than a descriptor.
const NUMBER_BITS: u32 = 11;
const NUMBER_MASK: i32 = (1 << NUMBER_BITS) - 1;

#[inline(always)]
fn ranked_children<S: Simd>(
    simd: S,
    node: &Node,
    descriptor: &Descriptor,
    first: usize,
) -> [i32x16<S>; 16] {
    let mut sums = [i32x16::splat(simd, 0); 16];
    for (centres, &[a, b]) in node.iter().zip(descriptor.as_chunks::<2>().0) {
        let pair = splat_pair(simd, a.into(), b.into());
        for (i, bytes) in centres.as_flattened().as_chunks::<64>().0.iter().enumerate() {
            let (low, high) = i8x64::load_array_ref(simd, bytes).widen();
            let (low, high) = (low - pair, high - pair);
            sums[2 * i] += low.pairwise_dot_product(low);
            sums[2 * i + 1] += high.pairwise_dot_product(high);
        }
    }
    for (i, sum) in sums.iter_mut().enumerate() {
        *sum = (*sum << NUMBER_BITS) | (lanes(simd) + (first + 16 * i) as i32);
    }
    sums
}

/// Fills `numbers` with those of the smallest ranks, in order.
#[inline(always)]
fn smallest_into<S: Simd>(simd: S, ranks: &[[i32x16<S>; 16]], numbers: &mut [u16]) {
    // Ranks differ from each other, so subtracting the last one found wraps exactly those already
    // taken round to the top.
    let mut floor = 0;
    for number in numbers {
        let mut least = u32x16::splat(simd, u32::MAX);
        for group in ranks.as_flattened() {
            least = least.min(group.bitcast::<u32x16<S>>() - floor);
        }
        let rank = least.reduce_min().wrapping_add(floor);
        *number = (rank & NUMBER_MASK as u32) as u16;
        floor = rank + 1;
    }
}

#[inline(always)]
fn word_distances<S: Simd>(simd: S, descriptor: &Descriptor, leaf: u16, pair: usize) -> i32x16<S> {
    let centre = nodes()[1 + usize::from(leaf) / FAN][pair][usize::from(leaf) % FAN];
    let residual = |i: usize| i16::from(descriptor[2 * pair + i]) - i16::from(centre[i]);
    let (low, high) = fearless_simd::i8x32::from_slice(simd, words()[pair].as_flattened()).widen();
    let difference = low.combine(high) - splat_pair(simd, residual(0), residual(1));
    difference.pairwise_dot_product(difference)
}

#[inline(always)]
fn splat_pair<S: Simd>(simd: S, a: i16, b: i16) -> i16x32<S> {
    i32x16::splat(simd, bytemuck::cast([a, b])).bitcast()
}

#[inline(always)]
fn lanes<S: Simd>(simd: S) -> i32x16<S> {
    i32x16::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15])
}

/// The centre of one child of a node.
pub(super) fn centre(node: &Node, child: usize) -> Descriptor {
    std::array::from_fn(|i| node[i / 2][child][i % 2])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn distance(a: &[i8], b: &[i8]) -> i32 {
        a.iter().zip(b).map(|(&a, &b)| (i32::from(a) - i32::from(b)).pow(2)).sum()
    }

    fn by_distance(node: &Node, descriptor: &Descriptor) -> Vec<(i32, usize)> {
        let mut children: Vec<_> =
            (0..FAN).map(|i| (distance(&centre(node, i), descriptor), i)).collect();
        children.sort_unstable();
        children
    }

    #[test]
    fn kernels_equal_their_plain_versions() {
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..50 {
            let descriptor: Descriptor = std::array::from_fn(|_| rng.i8(-40..=40));
            let branches = by_distance(&nodes()[0], &descriptor);
            let mut plain = Vec::new();
            for (rank, &(_, branch)) in branches[..3].iter().enumerate() {
                let children = by_distance(&nodes()[1 + branch], &descriptor);
                plain.extend(
                    children.iter().map(|&(far, child)| (far, rank, (branch * FAN + child) as u16)),
                );
            }
            let (leaf, code) = encode(&descriptor);
            assert_eq!(leaf, plain[0].2);
            plain.sort_unstable();
            let mut leaves = Vec::new();
            nearest_leaves_into(&descriptor, 3, 6, &mut leaves);
            assert_eq!(leaves, plain[..6].iter().map(|leaf| leaf.2).collect::<Vec<_>>());

            let middle = centre(&nodes()[1 + usize::from(leaf) / FAN], usize::from(leaf) % FAN);
            let residual: Descriptor =
                std::array::from_fn(|i| descriptor[i].saturating_sub(middle[i]));
            let far = |pair: usize, word: usize| {
                distance(&residual[2 * pair..][..2], &words()[pair][word])
            };
            let plain: Table = std::array::from_fn(|pair| {
                std::array::from_fn(|word| {
                    ((far(pair, word) + (1 << TABLE_SHIFT) / 2) >> TABLE_SHIFT).min(255) as u8
                })
            });
            for level in simd::levels() {
                assert_eq!(dispatch!(level, simd => table(simd, &descriptor, leaf)), plain);
                assert_eq!(
                    dispatch!(level, simd => nearest_child(simd, &nodes()[0], &descriptor)),
                    branches[0].1
                );
            }
            for pair in 0..PAIRS {
                let word = usize::from(code[pair / 2] >> (4 * (pair % 2)) & 15);
                assert_eq!(Some(word), (0..WORDS).min_by_key(|&word| far(pair, word)));
            }
        }
    }
}
