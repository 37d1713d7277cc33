//! What a search is asked, and what it answers.

use std::fmt;
use std::ops::AddAssign;
use std::str::FromStr;

use serde::Serialize;

use crate::{Error, Result};

/// How the windows of an item are searched. All methods report the same distance for one window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// Best first, by lower bounds from the tree. It returns what [`Method::Brute`] returns.
    #[default]
    Exact,
    /// Every window.
    Brute,
    /// The generalised virtual-node algorithm: one descent with the query, one with its largest
    /// whole node, then the best of the last candidates. Approximate.
    Gvn,
    /// The virtual-node algorithm: one greedy descent. Approximate.
    Vn,
    /// Partial Matching: the best real node, then the windows around it. Approximate.
    Pm,
}

impl Method {
    /// Every method.
    pub const ALL: [Self; 5] = [Self::Exact, Self::Brute, Self::Gvn, Self::Vn, Self::Pm];

    /// The word for it in options and output.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Brute => "brute",
            Self::Gvn => "gvn",
            Self::Vn => "vn",
            Self::Pm => "pm",
        }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|method| method.name() == name).ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            Error::Invalid(format!("{name:?} is not a search method: choose from {names}"))
        })
    }
}

/// What a search returns, and how it gets there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SearchOptions {
    /// The algorithm.
    pub method: Method,
    /// The greatest distance to report.
    pub threshold: Option<f64>,
    /// The most matches to report.
    pub limit: Option<usize>,
    /// The most matches in one item; they may overlap. Approximate methods find one at most.
    pub per_item: usize,
    /// Whether approximate methods go on from their answer, in halving strides, to the best window
    /// nearby. Without this they locate a match to within a quarter of its side at best.
    pub refine: bool,
    /// A descent enters a real child without looking at the virtual ones if its score is within
    /// this of its parent's.
    pub tolerance: f64,
    /// GVN gives an item up unless the node that the whole query ends at scores below this.
    pub query_threshold: Option<f64>,
    /// GVN tries only the places where the query's representative scores below this.
    pub representative_threshold: Option<f64>,
}

impl Default for SearchOptions {
    fn default() -> Self {
        Self {
            method: Method::default(),
            threshold: None,
            limit: None,
            per_item: 1,
            refine: true,
            tolerance: 0.0,
            query_threshold: None,
            representative_threshold: None,
        }
    }
}

impl SearchOptions {
    /// Refuses distances that are negative or not numbers.
    pub fn validate(&self) -> Result<()> {
        let given = [self.threshold, self.query_threshold, self.representative_threshold];
        match given.into_iter().flatten().chain([self.tolerance]).find(|d| d.is_nan() || *d < 0.0) {
            Some(wrong) => Err(Error::Invalid(format!(
                "a threshold or tolerance is a distance from 0 to 1, not {wrong}"
            ))),
            None => Ok(()),
        }
    }
}

/// A window of an item, of the query's shape.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Match {
    /// The number of the item.
    pub item: usize,
    /// The window's first sample on each axis.
    pub origin: Vec<usize>,
    /// From 0 to 1; lower is better.
    pub distance: f64,
}

/// What a search did. With a limit and several threads, it varies a little from run to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Work {
    /// Nodes, real or virtual, that were scored.
    pub nodes: u64,
    /// Boxes of windows whose distance was bounded from a tree.
    pub bounds: u64,
    /// Windows whose distance was worked out from samples.
    pub windows: u64,
    /// Items whose samples were asked for.
    pub loaded: u64,
}

impl Work {
    /// All comparisons of the query with the data.
    pub fn comparisons(&self) -> u64 {
        self.nodes + self.bounds + self.windows
    }
}

impl AddAssign for Work {
    fn add_assign(&mut self, other: Self) {
        self.nodes += other.nodes;
        self.bounds += other.bounds;
        self.windows += other.windows;
        self.loaded += other.loaded;
    }
}

/// The answer to a search.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// In order of distance, then item, then origin.
    pub matches: Vec<Match>,
    /// What it took.
    pub work: Work,
}
