//! The order of results, and the best few of them.

use std::collections::BTreeSet;

use super::region::Point;

/// A window's place in the results. For a set of windows, a key that none of them comes before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    /// The bits of a distance, which order as it does since it is never negative.
    bits: u64,
    pub item: usize,
    pub origin: Point,
}

impl Key {
    pub fn new(distance: f64, item: usize, origin: Point) -> Self {
        Self { bits: distance.abs().to_bits(), item, origin }
    }

    /// The key after all others at this distance.
    pub fn last_at(distance: f64) -> Self {
        Self::new(distance, usize::MAX, [usize::MAX; 3])
    }

    pub fn distance(&self) -> f64 {
        f64::from_bits(self.bits)
    }
}

/// The first `capacity` distinct keys that are not after a ceiling.
pub(super) struct Ranking {
    pub keys: BTreeSet<Key>,
    capacity: usize,
    /// No key after this can be among the first.
    pub ceiling: Key,
}

impl Ranking {
    pub fn new(capacity: usize, ceiling: Key) -> Self {
        Self { keys: BTreeSet::new(), capacity, ceiling }
    }

    pub fn offer(&mut self, key: Key) {
        if key > self.ceiling {
            return;
        }
        self.keys.insert(key);
        if self.keys.len() > self.capacity {
            self.keys.pop_last();
        }
        if let Some(&last) = self.keys.last().filter(|_| self.keys.len() == self.capacity) {
            self.ceiling = last;
        }
    }
}
