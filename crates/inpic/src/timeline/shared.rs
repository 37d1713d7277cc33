//! From the stretches that a search finds to hits and pairs.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use super::{Stretch, rounded};
use crate::store::{ContentHash, Snapshot};
use crate::{Hit, Matched, Placement, Relation, Result};

/// What a sound or video query shares with one content.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shared {
    pub content: ContentHash,
    pub stretch: Stretch,
    pub score: f64,
    pub relation: Relation,
    pub matched: Matched,
    pub placement: Option<Placement>,
}

impl Shared {
    /// As a hit in one of the content's files.
    pub fn hit(&self, path: PathBuf) -> Hit {
        Hit {
            path,
            score: (self.score * 1e4).round() / 1e4,
            relation: self.relation,
            // Every frame of the stretch was compared.
            confirmed: true,
            placement: self.placement,
            page: None,
            time: Some(rounded(self.stretch.file)),
            query_time: Some(rounded(self.stretch.query)),
            matched: Some(self.matched),
        }
    }

    /// How much agrees: a whole clip outranks a part of it that fits as well.
    pub fn weight(&self) -> f64 {
        self.score * self.stretch.seconds()
    }
}

/// Two contents that are related: `shared` is what searching for `query` found.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pair {
    pub query: ContentHash,
    pub shared: Shared,
}

/// One content's stretches, best first, without those that lie in a better one.
pub(crate) fn distinct(mut found: Vec<Shared>) -> Vec<Shared> {
    found.sort_by(|a, b| b.weight().total_cmp(&a.weight()));
    let mut kept: Vec<Shared> = Vec::new();
    for shared in found {
        if !kept.iter().any(|better| better.stretch.covers(&shared.stretch)) {
            kept.push(shared);
        }
    }
    kept
}

/// A hit in each file of each stretch, best first.
pub(crate) fn hits(snapshot: &Snapshot, found: &[Shared]) -> Result<Vec<Hit>> {
    let mut hits = Vec::new();
    for shared in found {
        hits.extend(snapshot.files(shared.content)?.into_iter().map(|file| shared.hit(file.shown)));
    }
    let start = |hit: &Hit| hit.time.map_or(0.0, |time| time.start);
    hits.sort_by(|a, b| {
        b.score.total_cmp(&a.score).then(a.path.cmp(&b.path)).then(start(a).total_cmp(&start(b)))
    });
    Ok(hits)
}

/// The best stretch that `query` shares with each other content.
pub(crate) fn pairs(query: ContentHash, mut found: Vec<Shared>) -> Vec<Pair> {
    found.sort_by(|a, b| a.weight().total_cmp(&b.weight()));
    let best: BTreeMap<_, _> = found.into_iter().map(|shared| (shared.content, shared)).collect();
    best.into_values().map(|shared| Pair { query, shared }).collect()
}

/// Each content in scope, with the number of its part and its views, in the order of their hashes.
pub(crate) fn contents(snapshot: &Snapshot) -> Result<Vec<(ContentHash, usize, Range<usize>)>> {
    let mut contents = Vec::new();
    for (number, part) in snapshot.parts.iter().enumerate() {
        for entry in part.segment.contents() {
            let (content, views) = entry?;
            if !views.is_empty() && part.contains(views.start) {
                contents.push((content, number, views));
            }
        }
    }
    contents.sort_by_key(|entry| entry.0);
    Ok(contents)
}
