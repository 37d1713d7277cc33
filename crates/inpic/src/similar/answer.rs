//! What a search returns.

use std::fmt;

use crate::{Error, Neighbour, delta, ktree, within};

/// The answer to one query.
#[derive(Debug)]
pub struct Answer {
    /// The nearest files, each with its best region. Equal distances are ordered by the files'
    /// BLAKE3 hashes and then by path, so an answer does not depend on how the index was built.
    pub neighbours: Vec<Neighbour>,
    /// Why files that might have been among them could not be read.
    pub unread: Vec<Error>,
    /// How many files in scope have no description, and so were not searched.
    pub undescribed: u64,
    /// What it took.
    pub stats: Stats,
}

impl Answer {
    /// Whether every file in scope was searched.
    pub fn is_complete(&self) -> bool {
        self.unread.is_empty() && self.undescribed == 0
    }
}

/// The work of one query. It prints as what `--stats` shows.
#[derive(Clone, Debug)]
pub enum Stats {
    /// A search by Δ.
    Delta(delta::Work),
    /// A search of windows in pictures.
    Windows(within::Stats),
    /// A search of sound or video. Whole recordings take no work that is counted.
    Recordings(ktree::Work),
}

impl fmt::Display for Stats {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Delta(delta::Work { index, pictures, survivors, settled }) => {
                let survivors: Vec<_> = survivors.iter().map(u64::to_string).collect();
                write!(
                    out,
                    "index {index}: {pictures} pictures, survivors by level {}, {settled} read in full",
                    survivors.join(" > ")
                )
            }
            Self::Windows(stats) => stats.fmt(out),
            Self::Recordings(ktree::Work { nodes, bounds, windows, .. }) => {
                write!(out, "compared {nodes} nodes, {bounds} bounds, {windows} windows")
            }
        }
    }
}
