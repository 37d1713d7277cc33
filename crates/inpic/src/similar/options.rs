//! What a search is asked, besides its query.

use std::str::FromStr;
use std::sync::Arc;

use crate::delta::{Filter, Goal, Measure, Pattern};
use crate::feature::WORKING_SIDE;
use crate::ktree::{Method, SearchOptions};
use crate::media::{Source, Tones};
use crate::store::ContentHash;
use crate::tree::choose;
use crate::{Error, Picture, Rect, Result, within};

/// How to search. The default gives the 20 nearest whole files, by the default measure.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The Δ-distance. Weights that name nodes make the search a pattern search.
    pub measure: Measure,
    /// How many results are wanted, and how near.
    pub goal: Goal,
    /// Whether to search inside files, and how.
    pub within: Option<Within>,
    /// The part of the query that counts. Inside files it is cut out and sought; otherwise the
    /// cells that it covers are the pattern.
    pub region: Option<Rect>,
    /// A pattern's thresholds and moves.
    pub pattern: Pattern,
    /// Cells of the pattern that come from other pictures than the query.
    pub borrowed: Vec<Borrowed>,
    /// Good results, which the search learns from.
    pub like: Vec<Example>,
    /// Bad results, which the search learns from and leaves out.
    pub unlike: Vec<Example>,
}

/// How to search inside files. It parses from `nodes` or the name of a [`Method`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Within {
    /// Δ between the query and every node of a picture's tree.
    Nodes {
        /// Leaves out the nodes that have fewer levels below them.
        min_depth: usize,
    },
    /// Every window of the query's size, by k-trees. The limit and threshold are the [`Goal`]'s.
    Windows(within::Options),
}

impl FromStr for Within {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let methods: Vec<_> = [None].into_iter().chain(Method::ALL.map(Some)).collect();
        let method =
            choose("search", text, &methods, |method| method.map_or("nodes", Method::name))?;
        Ok(method.map_or(Self::Nodes { min_depth: 0 }, |method| {
            let search = SearchOptions { method, ..SearchOptions::default() };
            Self::Windows(within::Options { search, ..within::Options::default() })
        }))
    }
}

/// A picture that steers a search. It need not be in the collection, and is cheap to clone.
#[derive(Clone, Debug)]
pub struct Example {
    /// At the working size.
    pub(super) picture: Arc<Picture>,
    /// At its own size.
    pub(super) bounds: Rect,
    pub(super) content: ContentHash,
    pub(super) pages: usize,
}

impl Example {
    /// The first page of `source`.
    pub fn new(source: &Source) -> Result<Self> {
        let pages = source.pictures(Tones::Color)?;
        Ok(Self {
            picture: Arc::new(pages[0].fitted(WORKING_SIDE).into_owned()),
            bounds: pages[0].bounds(),
            content: ContentHash(source.hash()?),
            pages: pages.len(),
        })
    }

    pub(super) fn is_among(&self, others: &[Self]) -> bool {
        others.iter().any(|other| other.picture == self.picture)
    }
}

/// A cell of a pattern that is taken from another picture.
#[derive(Clone, Debug)]
pub struct Borrowed {
    /// The id of its node in the pattern.
    pub at: String,
    /// The id of the node of `picture` that goes there.
    pub from: String,
    /// The picture that lends it.
    pub picture: Example,
}

impl Options {
    /// The options of a search by k-trees, if this is one.
    pub(super) fn windows(&self) -> Option<within::Options> {
        let Some(Within::Windows(options)) = self.within else { return None };
        let (limit, threshold) = (Some(self.goal.k), self.goal.threshold);
        Some(within::Options {
            search: SearchOptions { limit, threshold, ..options.search },
            ..options
        })
    }

    /// Refuses what only Δ can do, in a search of `what`.
    pub(super) fn refuse_delta(&self, what: &str) -> Result<()> {
        let asked = [
            ("a measure", self.measure != Measure::default()),
            ("a search of nodes", matches!(self.within, Some(Within::Nodes { .. }))),
            ("a pattern", self.pattern != Pattern::default() || !self.borrowed.is_empty()),
            ("feedback", !self.like.is_empty() || !self.unlike.is_empty()),
            (
                "a filter or an index",
                self.goal.filter != Filter::Exact || self.goal.index.is_some(),
            ),
        ];
        match asked.iter().find(|(_, given)| *given) {
            Some((option, _)) => Err(Error::Invalid(format!(
                "{option} applies to whole pictures and their nodes (--within=nodes), not to {what}"
            ))),
            None => Ok(()),
        }
    }
}
