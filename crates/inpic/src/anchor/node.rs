//! A node of the quantiser's tree, laid out so that one instruction multiplies a pair of a
//! descriptor's numbers with the same pair of sixteen children.
//!
//! `|d - c|² = |d|² - 2 (d + OFFSET)·c + bias(c)`. The terms wrap around in 16 bits, and the result,
//! which is at most `(2 UNIT)²`, does not.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{i8x32, prelude::*, u8x32, u16x16};

use super::disc::{DIMENSIONS, Descriptor};
use crate::simd;

/// The children of a node.
pub(super) const FAN: usize = LANES * LANES;
pub(super) const LANES: usize = 16;
/// The pairs of numbers in a descriptor.
pub(super) const PAIRS: usize = DIMENSIONS / 2;
/// Makes every number of a descriptor positive, yet keeps two products within an `i16`.
const OFFSET: i32 = 96;

/// The centres of 256 children. Child `16 * g + l` is lane `l` of group `g`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Node([Group; LANES]);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Group {
    centres: [[[i8; 2]; LANES]; PAIRS],
    /// Little-endian.
    biases: [[u8; 2]; LANES],
}

impl Node {
    pub fn new(centre: impl Fn(usize) -> Descriptor) -> Self {
        let mut node = Self::zeroed();
        for child in 0..FAN {
            let (group, lane, centre) = (&mut node.0[child / LANES], child % LANES, centre(child));
            for (pairs, &pair) in group.centres.iter_mut().zip(centre.as_chunks().0) {
                pairs[lane] = pair;
            }
            let bias: i32 = centre.map(i32::from).iter().map(|c| c * (c + 2 * OFFSET)).sum();
            group.biases[lane] = (bias as u16).to_le_bytes();
        }
        node
    }

    #[inline(always)]
    pub fn centre(&self, child: usize) -> Descriptor {
        let mut centre = [[0; 2]; PAIRS];
        for (pair, pairs) in centre.iter_mut().zip(&self.0[child / LANES].centres) {
            *pair = pairs[child % LANES];
        }
        bytemuck::cast(centre)
    }
}

/// A descriptor, ready to be compared with nodes.
pub(super) struct Seeker<S: Simd> {
    simd: S,
    pairs: [u8x32<S>; PAIRS],
    squared_length: u16,
}

/// The ranks of the nearest and the second nearest child in each lane of a node. A rank is a quarter
/// of the squared distance, then four bits for the group.
pub(super) type Shortlist<S> = [u16x16<S>; 2];

impl<S: Simd> Seeker<S> {
    #[inline(always)]
    pub fn new(simd: S, descriptor: &Descriptor) -> Self {
        let (mut pairs, mut squared_length) = ([u8x32::splat(simd, 0); PAIRS], 0);
        for (pair, &[a, b]) in pairs.iter_mut().zip(descriptor.as_chunks().0) {
            let (a, b) = (i32::from(a), i32::from(b));
            *pair = u16x16::splat(simd, bytemuck::cast([(a + OFFSET) as u8, (b + OFFSET) as u8]))
                .bitcast();
            squared_length += a * a + b * b;
        }
        Self { simd, pairs, squared_length: squared_length as u16 }
    }

    #[inline(always)]
    pub fn shortlist(&self, node: &Node) -> Shortlist<S> {
        let [mut first, mut second] = [u16x16::splat(self.simd, u16::MAX); 2];
        for (number, group) in (0u16..).zip(&node.0) {
            let mut dot = u16x16::splat(self.simd, 0);
            for (&pair, centres) in self.pairs.iter().zip(&group.centres) {
                dot += simd::multiply_pairs(
                    pair,
                    i8x32::from_slice(self.simd, centres.as_flattened()),
                );
            }
            let biases: u16x16<S> =
                u8x32::from_slice(self.simd, group.biases.as_flattened()).bitcast();
            let distance = biases + self.squared_length - dot - dot;
            let rank = ((distance >> 2).min(0xffe) << 4) | number;
            (first, second) = (first.min(rank), second.min(first.max(rank)));
        }
        [first, second]
    }

    /// The nearest child.
    #[inline(always)]
    pub fn nearest(&self, node: &Node) -> usize {
        take_nearest(&mut [self.shortlist(node)]).1
    }
}

/// Removes the nearest child of all from its shortlist, and returns the numbers of both.
#[inline(always)]
pub(super) fn take_nearest<S: Simd>(shortlists: &mut [Shortlist<S>]) -> (usize, usize) {
    let mut least = shortlists[0][0];
    for shortlist in &shortlists[1..] {
        least = least.min(shortlist[0]);
    }
    let (simd, rank) = (least.simd, least.reduce_min());
    let lane = least.simd_eq(rank).to_bitmask().trailing_zeros() as usize;
    let list = shortlists.iter().position(|shortlist| shortlist[0][lane] == rank).unwrap_or(0);
    let (taken, [first, second]) = (lanes(simd).simd_eq(lane as u16), shortlists[list]);
    shortlists[list] =
        [taken.select(second, first), taken.select(u16x16::splat(simd, u16::MAX), second)];
    (list, usize::from(rank & 15) * LANES + lane)
}

#[inline(always)]
pub(super) fn lanes<S: Simd>(simd: S) -> u16x16<S> {
    u16x16::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15])
}

#[cfg(test)]
pub(super) mod tests {
    use fearless_simd::dispatch;

    use super::*;
    use crate::anchor::disc::UNIT;

    pub fn distance(a: &[i8], b: &[i8]) -> i32 {
        a.iter().zip(b).map(|(&a, &b)| (i32::from(a) - i32::from(b)).pow(2)).sum()
    }

    /// Of any shape from even to all in one or two numbers, where products are largest.
    pub fn random_descriptor(rng: &mut fastrand::Rng) -> Descriptor {
        let power = 1 + 2 * rng.i32(0..6);
        let values: [f32; DIMENSIONS] =
            std::array::from_fn(|_| (2.0 * rng.f32() - 1.0).powi(power));
        let length = values.iter().map(|value| value * value).sum::<f32>().sqrt();
        values.map(|value| (value / length * UNIT).round() as i8)
    }

    #[test]
    fn children_come_in_the_order_that_sorting_gives() {
        let mut rng = fastrand::Rng::with_seed(14);
        for _ in 0..40 {
            let centres: Vec<Descriptor> = (0..FAN).map(|_| random_descriptor(&mut rng)).collect();
            let (node, descriptor) =
                (Node::new(|child| centres[child]), random_descriptor(&mut rng));
            let mut plain: Vec<usize> = (0..FAN).collect();
            plain.sort_by_key(|&child| distance(&centres[child], &descriptor) / 4);
            let mut in_lane = [0; LANES];
            plain.retain(|child| {
                in_lane[child % LANES] += 1;
                in_lane[child % LANES] <= 2
            });
            for level in simd::levels() {
                let found: [usize; 8] = dispatch!(level, simd => {
                    let mut shortlists = [Seeker::new(simd, &descriptor).shortlist(&node)];
                    std::array::from_fn(|_| take_nearest(&mut shortlists).1)
                });
                assert_eq!(found, plain[..8]);
            }
            assert_eq!(node.centre(77), centres[77]);
        }
    }
}
