//! The frozen quantiser. A descriptor falls in one leaf of a 256 × 256 k-means tree, and what the
//! leaf's centre leaves unsaid is kept as a product code: 4 bits for each pair of numbers.
//!
//! Every index depends on these bytes: new ones need a new version of the fragment column.

use fearless_simd::{dispatch, i8x32, prelude::*, u8x32, u16x16};

use super::disc::{DIMENSIONS, Descriptor};
use super::node::{FAN, LANES, Node, PAIRS, Seeker, lanes, take_nearest};
use crate::simd;

/// The leaves of the tree.
pub(crate) const LEAVES: usize = FAN * FAN;
/// The values that a pair's code can take.
pub(super) const WORDS: usize = LANES;
/// The bytes of a product code.
pub(crate) const CODE_BYTES: usize = PAIRS / 2;
/// Residuals and words are clamped to this, so that their difference fits in a byte.
const RESIDUAL_LIMIT: i8 = 63;
/// A [`Table`] counts squared distance in units of two to this power.
const TABLE_SHIFT: u32 = 4;
const MOST_BRANCHES: usize = 8;

/// For each pair of numbers, the residual that each value of its code stands for.
pub(super) type Words = [[[i8; 2]; WORDS]; PAIRS];
/// For each pair of numbers, the squared distance from one descriptor to each word in one leaf.
pub(crate) type Table = [[u8; WORDS]; PAIRS];

#[repr(C, align(64))]
struct Aligned<T: ?Sized>(T);

/// The words, the root, then the 256 branches.
static BYTES: &Aligned<[u8]> = &Aligned(*include_bytes!("codebook.bin"));

#[inline(always)]
fn words() -> &'static Words {
    bytemuck::from_bytes(&BYTES.0[..size_of::<Words>()])
}

#[inline(always)]
fn nodes() -> &'static [Node] {
    bytemuck::cast_slice(&BYTES.0[size_of::<Words>()..])
}

/// A leaf near some descriptor, and that descriptor less the leaf's centre.
#[derive(Clone, Copy)]
pub(crate) struct Leaf {
    pub number: u16,
    residual: Descriptor,
}

/// The leaf of a descriptor and its product code.
pub(crate) fn encode(descriptor: &Descriptor) -> (u16, [u8; CODE_BYTES]) {
    dispatch!(simd::level(), simd => {
        let seeker = Seeker::new(simd, descriptor);
        let branch = seeker.nearest(&nodes()[0]);
        let leaf = Leaf::new(descriptor, branch, seeker.nearest(&nodes()[1 + branch]));
        let mut code = [0; CODE_BYTES];
        for pair in 0..PAIRS {
            let ranked = (leaf.word_distances(simd, pair).min(u16::MAX >> 4) << 4) | lanes(simd);
            code[pair / 2] |= ((ranked.reduce_min() & 15) as u8) << (4 * (pair % 2));
        }
        (leaf.number, code)
    })
}

/// Appends the `count` leaves nearest to a descriptor under its `branches` nearest branches,
/// nearest first.
pub(crate) fn nearest_leaves_into(
    descriptor: &Descriptor,
    branches: usize,
    count: usize,
    leaves: &mut Vec<Leaf>,
) {
    dispatch!(simd::level(), simd => {
        let seeker = Seeker::new(simd, descriptor);
        let mut root = [seeker.shortlist(&nodes()[0])];
        let (mut chosen, mut shortlists) = ([0; MOST_BRANCHES], [root[0]; MOST_BRANCHES]);
        for (branch, shortlist) in chosen[..branches].iter_mut().zip(&mut shortlists) {
            *branch = take_nearest(&mut root).1;
            *shortlist = seeker.shortlist(&nodes()[1 + *branch]);
        }
        for _ in 0..count {
            let (list, child) = take_nearest(&mut shortlists[..branches]);
            leaves.push(Leaf::new(descriptor, chosen[list], child));
        }
    });
}

/// `descriptor` less `centre`.
#[inline(always)]
pub(super) fn residual(descriptor: &Descriptor, centre: &Descriptor) -> Descriptor {
    let mut residual = [0; DIMENSIONS];
    for i in 0..DIMENSIONS {
        residual[i] =
            descriptor[i].saturating_sub(centre[i]).clamp(-RESIDUAL_LIMIT, RESIDUAL_LIMIT);
    }
    residual
}

impl Leaf {
    #[inline(always)]
    fn new(descriptor: &Descriptor, branch: usize, child: usize) -> Self {
        Self {
            number: (branch * FAN + child) as u16,
            residual: residual(descriptor, &nodes()[1 + branch].centre(child)),
        }
    }

    /// The distances from the descriptor to the codes of this leaf, as sums of 14 bytes.
    #[inline(always)]
    pub fn table<S: Simd>(&self, simd: S) -> Table {
        let mut table = [[0; WORDS]; PAIRS];
        for (i, rows) in table.as_flattened_mut().as_chunks_mut::<32>().0.iter_mut().enumerate() {
            let round = 1 << (TABLE_SHIFT - 1);
            let low = (self.word_distances(simd, 2 * i) + round) >> TABLE_SHIFT;
            let high = (self.word_distances(simd, 2 * i + 1) + round) >> TABLE_SHIFT;
            let both: u8x32<S> = low.saturating_narrow(high);
            both.store_array(rows);
        }
        table
    }

    #[inline(always)]
    fn word_distances<S: Simd>(&self, simd: S, pair: usize) -> u16x16<S> {
        let own: i8x32<S> =
            u16x16::splat(simd, bytemuck::cast(self.residual.as_chunks::<2>().0[pair])).bitcast();
        let apart = (i8x32::from_slice(simd, words()[pair].as_flattened()) - own).abs();
        simd::multiply_pairs(apart.bitcast(), apart)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::anchor::node::tests::{distance, random_descriptor};

    #[test]
    fn leaves_tables_and_codes_equal_their_plain_versions() {
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..50 {
            let descriptor = random_descriptor(&mut rng);
            let mut leaves = Vec::new();
            nearest_leaves_into(&descriptor, 3, 6, &mut leaves);
            let centre = |leaf: &Leaf| {
                nodes()[1 + usize::from(leaf.number) / FAN].centre(usize::from(leaf.number) % FAN)
            };
            assert!(leaves.is_sorted_by_key(|leaf| distance(&centre(leaf), &descriptor) / 4));

            nearest_leaves_into(&descriptor, 1, 1, &mut leaves);
            let (leaf, (number, code)) = (leaves[6], encode(&descriptor));
            assert_eq!(
                (leaf.number, leaf.residual),
                (number, residual(&descriptor, &centre(&leaf)))
            );
            let far = |pair: usize, word: usize| {
                distance(&leaf.residual[2 * pair..][..2], &words()[pair][word])
            };
            let plain: Table = std::array::from_fn(|pair| {
                std::array::from_fn(|word| ((far(pair, word) + 8) / 16).min(255) as u8)
            });
            for level in simd::levels() {
                assert_eq!(dispatch!(level, simd => leaf.table(simd)), plain);
            }
            for pair in 0..PAIRS {
                let word = usize::from(code[pair / 2] >> (4 * (pair % 2)) & 15);
                assert_eq!(Some(word), (0..WORDS).min_by_key(|&word| far(pair, word)));
            }
        }
    }
}
