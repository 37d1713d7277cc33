//! From pairs of contents to pairs of files, and which of two is the better original.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::pictures::Pictures;
use super::stock::{Stock, seniority};
use super::{ALL_PAIRS_UP_TO, Pair, Side};
use crate::align::Area;
use crate::store::{ContentHash, StoredFile, View};
use crate::{Hit, Placement, Rect, Relation};

/// Two contents that share something.
pub(super) struct Match {
    /// The query's and the hit's. Between two sets, they are in the first and in the second.
    pub contents: [ContentHash; 2],
    /// It has no paths yet.
    pub pair: Pair,
    /// Which shows more, or the same more finely. If neither does, the files decide.
    pub richer: Option<Side>,
}

impl Match {
    pub fn reversed(&self) -> Self {
        Self {
            contents: [self.contents[1], self.contents[0]],
            pair: self.pair.reversed(),
            richer: self.richer.map(Side::other),
        }
    }

    /// Files with the same bytes, whose first view is `view` if they are pictures.
    fn identical(content: ContentHash, view: Option<View>) -> Self {
        let placement = view.map(|view| {
            let bounds = Rect::new(0, 0, view.width, view.height);
            let corners = Area::from(bounds).corners();
            Placement {
                bounds,
                query_bounds: bounds,
                corners,
                scale: 1.0,
                angle: 0.0,
                mirrored: false,
            }
        });
        let hit = Hit {
            path: PathBuf::new(),
            score: 1.0,
            relation: Relation::Identical,
            confirmed: true,
            placement,
            page: None,
            time: None,
            query_time: None,
            matched: None,
        };
        Self { contents: [content; 2], pair: Pair::new(hit, None, [1.0; 2]), richer: None }
    }

    fn pair_of(&self, query: &StoredFile, other: &StoredFile) -> Pair {
        let by_size = match self.pair.hit.relation {
            Relation::Identical => Ordering::Equal,
            _ => other.stamp.size.cmp(&query.stamp.size),
        };
        let by_file = match by_size.then_with(|| seniority(query).cmp(&seniority(other))) {
            Ordering::Less => Side::Query,
            _ => Side::Path,
        };
        let mut pair = self.pair.clone();
        (pair.query, pair.hit.path) = (query.shown.clone(), other.shown.clone());
        pair.original = self.richer.unwrap_or(by_file);
        pair
    }
}

/// The pairs of files that `matches` and equal bytes make, and how many files of the first set the
/// second holds under another name.
pub(super) fn pairs(
    stocks: &[Stock],
    pictures: &Pictures,
    mut matches: Vec<Match>,
) -> (Vec<Pair>, u64) {
    let (first, second) = (&stocks[0], &stocks[stocks.len() - 1]);
    let views: HashMap<_, _> =
        pictures.items.iter().rev().map(|item| (item.content, item.view)).collect();
    let copies = first
        .files
        .keys()
        .filter(|&&content| second.files_of(content).len() > usize::from(stocks.len() == 1));
    matches.extend(copies.map(|&content| Match::identical(content, views.get(&content).copied())));

    let (mut pairs, mut seen, mut linked) = (Vec::new(), HashSet::new(), HashSet::<&Path>::new());
    for found in &matches {
        let (queries, others) =
            (first.files_of(found.contents[0]), second.files_of(found.contents[1]));
        for (query, other) in combinations(queries, others) {
            if query.is_same_file(other) {
                linked.extend((query.path != other.path).then_some(query.path.as_path()));
                continue;
            }
            // Sets may overlap, and then each side finds the other.
            let mut sides =
                [(&query.path, found.pair.query_page), (&other.path, found.pair.hit.page)];
            sides.sort();
            if seen.insert(sides) {
                let pair = found.pair_of(query, other);
                let turn = stocks.len() == 1 && pair.original == Side::Query;
                pairs.push(if turn { pair.reversed() } else { pair });
            }
        }
    }
    (pairs, linked.len() as u64)
}

/// Each of `a` with each of `b`; or, where that is too many, each with the first of the other.
fn combinations<'a, T>(a: &'a [T], b: &'a [T]) -> impl Iterator<Item = (&'a T, &'a T)> {
    let are_few = a.len() * b.len() <= ALL_PAIRS_UP_TO * ALL_PAIRS_UP_TO;
    a.iter().enumerate().flat_map(move |(i, one)| {
        b.iter().take(if are_few || i == 0 { b.len() } else { 1 }).map(move |other| (one, other))
    })
}
