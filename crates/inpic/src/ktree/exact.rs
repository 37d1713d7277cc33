//! The two exact searches of an item's samples: every window, and best first by bounds.

use std::array::from_fn;

use super::array::Array;
use super::options::Work;
use super::query::Query;
use super::ranking::{Key, Ranking};
use super::region::{Point, Region, add, cube, subtract, unflat, volume};
use super::sweep::{self, Bounds};

/// The origins in one sweep, as a power of two: few enough for its grids to stay in the cache.
const TILE_BITS: usize = 16;

/// The samples of an item that some of its windows need.
pub(super) struct Windows<'a> {
    pub query: &'a Query,
    pub item: usize,
    /// The windows' origins in the item. `samples` begins where they do.
    pub origins: Region,
    pub samples: Array,
}

impl Bounds {
    /// A key that no window with its origin in the cell at `index` comes before.
    pub fn key(&self, item: usize, index: usize) -> Key {
        let cell = add(self.cells.start, unflat(index, self.cells.shape));
        Key::new(self.values[index], item, cell.map(|at| at * self.side))
    }

    /// The least box around the origins of those cells of `near` whose bound is at most `cutoff`.
    pub fn within(&self, near: Region, cutoff: f64) -> Option<Region> {
        Some(self.open(near, cutoff)?.scaled(self.side))
    }
}

impl Windows<'_> {
    /// Offers every window to `ranking`.
    pub fn brute_force(&self, ranking: &mut Ranking, work: &mut Work) {
        for tile in self.origins.tiles(self.tile()) {
            self.offer(tile, f64::INFINITY, ranking, work);
        }
    }

    /// Offers `ranking` every window that it would keep, taking cells in the order of their bounds.
    /// Neighbouring windows share most of their samples, so a cell takes its promising neighbours
    /// along. The first takes only its equals: what they find usually rules out the rest.
    pub fn best_first(&self, mut bounds: Bounds, ranking: &mut Ranking, work: &mut Work) {
        let cutoff = ranking.ceiling.distance();
        let open = (0..bounds.values.len()).filter(|&index| bounds.values[index] <= cutoff);
        let mut queue: Vec<(u64, usize)> = open.map(|i| (bounds.values[i].to_bits(), i)).collect();
        queue.sort_unstable();
        let tile = self.tile();
        let reach = from_fn(|axis| (tile[axis] / 8).max(self.query.shape[axis]) / bounds.side);
        let mut first = true;
        for (_, index) in queue {
            if bounds.values[index].is_nan() {
                continue;
            }
            let key = bounds.key(self.item, index);
            if key > ranking.ceiling {
                break;
            }
            let cutoff = ranking.ceiling.distance();
            let near = Region::single(key.origin).cells(bounds.side).grown(reach);
            let taken = bounds.within(near, if first { key.distance() } else { cutoff });
            let taken = taken.expect("the cell itself is near");
            first = false;
            let cells = taken.cells(bounds.side);
            for row in cells.rows() {
                let index = bounds.index(row);
                bounds.values[index..][..cells.shape[2]].fill(f64::NAN);
            }
            for tile in taken.intersection(&self.origins).tiles(tile) {
                self.offer(tile, ranking.ceiling.distance(), ranking, work);
            }
        }
    }

    /// The distance of one window, or some part of it that exceeds `cutoff`.
    pub fn distance(&self, origin: Point, cutoff: f64) -> f64 {
        self.query.distance(&self.samples, subtract(origin, self.origins.start), cutoff)
    }

    fn tile(&self) -> Point {
        let least = cube(self.query.k, 1 << (TILE_BITS / self.query.k));
        from_fn(|axis| least[axis].max(self.query.shape[axis]))
    }

    /// Offers the windows at `origins`, unless it turns out that all are further than `cutoff`.
    fn offer(&self, origins: Region, cutoff: f64, ranking: &mut Ranking, work: &mut Work) {
        if origins.is_empty() {
            return;
        }
        work.windows += volume(origins.shape) as u64;
        let local = Region { start: subtract(origins.start, self.origins.start), ..origins };
        let Some(distances) = sweep::distances(self.query, &self.samples, local, cutoff) else {
            return;
        };
        for ([z, y, x], distances) in origins.rows().zip(distances.chunks(origins.shape[2])) {
            for (step, &distance) in distances.iter().enumerate() {
                if distance <= ranking.ceiling.distance() {
                    ranking.offer(Key::new(distance, self.item, [z, y, x + step]));
                }
            }
        }
    }
}
