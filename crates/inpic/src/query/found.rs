//! The answer to one query.

use std::ops::AddAssign;
use std::path::PathBuf;
use std::time::Duration;

use crate::Hit;

/// The hits of a query, and how far "no hit" can be trusted.
#[derive(Clone, Debug, Default)]
pub struct Found {
    /// Best first.
    pub hits: Vec<Hit>,
    /// Pictures that could hold the query and were not scanned for it: the budget ran out, or they
    /// could not be read.
    pub unscanned: Vec<PathBuf>,
    /// Files in scope that the index has no description of yet.
    pub undescribed: u64,
    /// What it took.
    pub stats: Stats,
}

impl Found {
    /// Whether every file in scope was really searched.
    pub fn is_complete(&self) -> bool {
        self.unscanned.is_empty() && self.undescribed == 0
    }
}

/// The work and time of a query, or the sum over several. Times are summed over threads.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stats {
    /// Spent decoding the query.
    pub reading: Duration,
    /// Anchors looked up in the index.
    pub probes: u64,
    /// Proposals aligned on previews.
    pub aligned: u64,
    /// Files decoded to confirm a hit.
    pub decoded: u64,
    /// Spent decoding them.
    pub decoding: Duration,
    /// Pictures scanned.
    pub scanned: u64,
    /// Spent scanning them, once decoded.
    pub scanning: Duration,
}

impl AddAssign for Stats {
    fn add_assign(&mut self, other: Self) {
        self.reading += other.reading;
        self.probes += other.probes;
        self.aligned += other.aligned;
        self.decoded += other.decoded;
        self.decoding += other.decoding;
        self.scanned += other.scanned;
        self.scanning += other.scanning;
    }
}
