//! Looks probes up: scans the posting lists of their nearest leaves for the nearest codes.
//!
//! The result depends on the pictures in scope alone, not on how they are cut into segments or on
//! what else the index holds.

use fearless_simd::{dispatch, prelude::*, u8x16, u8x32};

use super::probe::Probe;
use crate::anchor::codebook::{self, CODE_BYTES, Table};
use crate::store::{List, Part};
use crate::{Result, simd};

/// No code is a neighbour from farther than this, in the units of a [`Table`].
const FARTHEST: u8 = 200;
/// About what coding adds to the distance between equal descriptors.
const CODING_ERROR: f32 = 10.0;

/// Up to this many pictures in scope, every look-up has its full reach.
const MANY_VIEWS: f64 = 50_000.0;

const LANES: usize = 32;
const KEYS_AT_ONCE: usize = 32;
const LEAVES_AHEAD: usize = 2;

/// How hard to look.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    pub branches: usize,
    pub leaves: usize,
    pub neighbours: usize,
}

impl Reach {
    /// Lists grow with the collection, so past [`MANY_VIEWS`] fewer are read, and a query's cost
    /// grows with the root of its size.
    fn among(self, views: usize) -> Self {
        let share = (MANY_VIEWS / views as f64).sqrt().min(1.0);
        Self { leaves: (self.leaves as f64 * share).round().max(1.0) as usize, ..self }
    }
}

/// A probe and a stored anchor that resembles it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pair {
    pub part: u32,
    pub view: u32,
    /// The stored anchor's packed place.
    pub place: u32,
    pub probe: u32,
    /// Whether the probe was mirrored to look it up.
    pub flipped: bool,
    /// Higher the more the anchor stands out from the probe's other neighbours.
    pub weight: f32,
}

/// Appends the pairs of `probes[first..]`.
pub(super) fn pairs_into(
    parts: &[Part],
    probes: &[Probe],
    first: usize,
    reach: Reach,
    pairs: &mut Vec<Pair>,
) -> Result<()> {
    let reach = reach.among(parts.iter().map(Part::in_scope).sum());
    let mut nearest = Nearest::new(reach.neighbours + 1);
    let (mut leaves, mut lists, mut found) = (Vec::new(), Vec::new(), Vec::new());
    let keys: Vec<_> = (first as u32..)
        .zip(&probes[first..])
        .flat_map(|(number, probe)| probe.keys().map(move |key| (number, key)))
        .collect();
    // Lists are asked for ahead of their scan, which would otherwise wait for memory.
    let ahead = LEAVES_AHEAD * parts.len();
    for keys in keys.chunks(KEYS_AT_ONCE) {
        leaves.clear();
        for (_, (descriptor, _)) in keys {
            codebook::nearest_leaves_into(descriptor, reach.branches, reach.leaves, &mut leaves);
        }
        lists.clear();
        for leaf in &leaves {
            for part in parts {
                lists.push(part.segment.postings(leaf.number.into())?);
            }
        }

        lists.iter().take(ahead).for_each(|list| simd::prefetch(list.planes));
        for (i, &(probe, (_, flipped))) in keys.iter().enumerate() {
            nearest.clear();
            dispatch!(simd::level(), simd => for (slot, leaf) in leaves.iter().enumerate().skip(i * reach.leaves).take(reach.leaves) {
                let table = leaf.table(simd);
                            for (number, part) in (slot * parts.len()..).zip(parts) {
                                if let Some(later) = lists.get(number + ahead) { simd::prefetch(later.planes); }
            let list = &lists[number];
             scan(simd, list, &table, number as u32, part, &mut nearest);
                            }
                        });
            found.clear();
            found.extend(nearest.entries().map(|(distance, number, entry)| {
                let list = &lists[number];
                let place = u32::from_le_bytes(std::array::from_fn(|byte| list.tail(entry)[byte]));
                ((distance, place), (number % parts.len()) as u32, list.view(entry) as u32)
            }));
            found.sort_unstable();
            // Anchors that tie on place as well as distance belong to near-identical pictures, and all stay.
            let Some(&(last, ..)) = found.get(reach.neighbours - 1).or(found.last()) else {
                continue;
            };
            let usual = f32::from(found.get(reach.neighbours).map_or(FARTHEST, |entry| entry.0.0))
                + CODING_ERROR;
            pairs.extend(found.iter().take_while(|entry| entry.0 <= last).map(
                |&((distance, place), part, view)| {
                    let distance = f32::from(distance) + CODING_ERROR;
                    let weight = (usual / distance).ln() + 6.0 / distance;
                    Pair { part, view, place, probe, flipped, weight }
                },
            ));
        }
    }
    Ok(())
}

/// The `count` nearest entries offered so far, and all that tie with the last.
struct Nearest {
    count: usize,
    limit: u8,
    /// How many entries lie at each distance, and how many up to the limit.
    tally: [u32; 256],
    within: usize,
    entries: Vec<(u8, u32, u32)>,
}

impl Nearest {
    fn new(count: usize) -> Self {
        Self { count, limit: FARTHEST, tally: [0; 256], within: 0, entries: Vec::new() }
    }

    fn clear(&mut self) {
        self.entries.drain(..).for_each(|entry| self.tally[usize::from(entry.0)] = 0);
        (self.limit, self.within) = (FARTHEST, 0);
    }

    /// `distance` must not be past the limit.
    #[inline(always)]
    fn push(&mut self, distance: u8, list: u32, entry: usize) {
        self.entries.push((distance, list, entry as u32));
        self.tally[usize::from(distance)] += 1;
        self.within += 1;
        while self.within - self.tally[usize::from(self.limit)] as usize >= self.count {
            self.within -= self.tally[usize::from(self.limit)] as usize;
            self.limit -= 1;
        }
    }

    /// Distance, list and entry of each.
    fn entries(&self) -> impl Iterator<Item = (u8, usize, usize)> {
        let kept = self.entries.iter().filter(|entry| entry.0 <= self.limit);
        kept.map(|&(distance, list, entry)| (distance, list as usize, entry as usize))
    }
}

#[inline(always)]
fn scan<S: Simd>(
    simd: S,
    list: &List,
    table: &Table,
    number: u32,
    part: &Part,
    nearest: &mut Nearest,
) {
    let is_whole = part.in_scope() == part.segment.len();
    for first in (0..list.len).step_by(LANES) {
        let distances = distances(simd, list.planes, list.len, first, table);
        let near = distances.simd_le(nearest.limit).to_bitmask();
        if near == 0 {
            continue;
        }
        let distances = distances.to_array();
        for lane in simd::set_bits(near, list.len - first) {
            if distances[lane] <= nearest.limit
                && (is_whole || part.contains(list.view(first + lane)))
            {
                nearest.push(distances[lane], number, first + lane);
            }
        }
    }
}

/// The distances to the codes from `first` on, among `count` that are stored byte plane by byte plane.
#[inline(always)]
fn distances<S: Simd>(
    simd: S,
    planes: &[u8],
    count: usize,
    first: usize,
    table: &Table,
) -> u8x32<S> {
    let mut sums = [u8x32::splat(simd, 0); 2];
    for byte in 0..CODE_BYTES {
        let codes = u8x32::from_slice(simd, &planes[byte * count + first..][..LANES]);
        for (half, words) in [codes & 15, codes >> 4].into_iter().enumerate() {
            let row = u8x32::block_splat(u8x16::load_array_ref(simd, &table[2 * byte + half]));
            sums[half] = sums[half].saturating_add(row.swizzle_dyn_within_blocks(words));
        }
    }
    sums[0].saturating_add(sums[1])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distances_equal_plain_sums() {
        let mut rng = fastrand::Rng::with_seed(12);
        for count in 1..140 {
            let planes: Vec<u8> = (0..CODE_BYTES * count + 64).map(|_| rng.u8(..)).collect();
            let table: Table = std::array::from_fn(|_| std::array::from_fn(|_| rng.u8(..36)));
            let plain = |entry: usize| {
                let word = |pair: usize| planes[pair / 2 * count + entry] >> (4 * (pair % 2)) & 15;
                (0..table.len())
                    .map(|pair| table[pair][usize::from(word(pair))])
                    .fold(0, u8::saturating_add)
            };
            for (level, first) in simd::levels()
                .into_iter()
                .flat_map(|level| (0..count).step_by(LANES).map(move |i| (level, i)))
            {
                let found = dispatch!(level, simd => distances(simd, &planes, count, first, &table).to_array());
                assert!(
                    (first..count).zip(found).all(|(entry, distance)| distance == plain(entry))
                );
            }
        }
    }

    #[test]
    fn the_nearest_are_those_that_sorting_gives() {
        let mut rng = fastrand::Rng::with_seed(13);
        let mut nearest = Nearest::new(5);
        for count in 5..100 {
            let mut all: Vec<u8> = (0..count).map(|_| rng.u8(..40)).collect();
            nearest.clear();
            for (entry, &distance) in all.iter().enumerate() {
                if distance <= nearest.limit {
                    nearest.push(distance, 0, entry);
                }
            }
            let mut kept: Vec<u8> = nearest.entries().map(|entry| entry.0).collect();
            kept.sort_unstable();
            all.sort_unstable();
            assert_eq!(kept, all[..all.partition_point(|&distance| distance <= all[4])]);
        }
    }
}
