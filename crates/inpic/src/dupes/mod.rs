//! Which files share content with each other, with no query.
//!
//! Each picture's stored preview is looked up in the fragment index. What aligns is checked on the
//! files' own pixels, what many unrelated files share is dropped, and the rest is grouped.
//! `docs/dupes.md` has the method.
//!
//! ```
//! use inpic::{Collection, Scope, dupes::Options};
//!
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).unwrap();
//! let scope = Scope::Paths(vec!["samples/photos".into(), "samples/piece.jpg".into()]);
//! for group in Collection::in_memory()?.dupes(&scope, &Options::default(), &())?.groups {
//!     println!("the best of {} is {}", group.files.len(), group.files[0].display());
//! }
//! # Ok::<(), inpic::Error>(())
//! ```

mod bend;
mod confirm;
mod files;
mod furniture;
mod group;
mod link;
mod luma;
mod pair;
mod pictures;
mod repeats;
mod search;
mod show;
mod stock;
mod timed;

use serde::Deserialize;

use crate::{Collection, Error, Progress, Result, Scope};
pub use group::{Group, groups};
pub use pair::{Pair, Side};
use pictures::Pictures;
pub use show::{query_picture, show};
use stock::Stock;

/// Among this many files or fewer that share one thing, every pair is reported. More are joined by
/// fewer pairs, whose number grows only as fast as theirs.
const ALL_PAIRS_UP_TO: usize = 16;
/// Links down to this much of the least share are followed too. They make no pair, but they show
/// how many pictures have a banner that is only just large enough.
const WITNESS: f64 = 0.7;

/// What counts as a pair.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The least share of the smaller side that a pair has in common, from 0 to 1. The default is
    /// 0.25, and for repeats 0.01 of the picture.
    pub min_shared: Option<f64>,
}

impl Options {
    fn min_shared_or(&self, default: f64) -> Result<f64> {
        match self.min_shared.unwrap_or(default) {
            share if (0.0..=1.0).contains(&share) => Ok(share),
            share => Err(Error::Invalid(format!(
                "a share is from 0 to 1 (a quarter is 0.25), so {share} cannot be the least"
            ))),
        }
    }
}

/// The files that share content, and how far "none" can be trusted.
#[derive(Clone, Debug, Default)]
pub struct Dupes {
    /// The largest first.
    pub groups: Vec<Group>,
    /// Files in scope that could not be searched.
    pub unsearched: u64,
    /// Files of the first set that the second holds too, under another name, through a link. They
    /// are no pair, as there is only one file.
    pub linked: u64,
    /// What it took.
    pub stats: Stats,
}

impl Dupes {
    /// Every pair, group by group.
    pub fn pairs(&self) -> impl Iterator<Item = &Pair> {
        self.groups.iter().flat_map(|group| &group.pairs)
    }
}

/// The work of a search for duplicates.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stats {
    /// Pictures and pages looked up.
    pub pictures: u64,
    /// Pairs of them that agreed on their previews.
    pub candidates: u64,
    /// Pairs that were dropped because many unrelated files share the same part.
    pub furniture: u64,
}

impl Collection {
    /// The files in `scope` that share content. Its paths are brought up to date first.
    pub fn dupes(
        &self,
        scope: &Scope,
        options: &Options,
        progress: &dyn Progress,
    ) -> Result<Dupes> {
        compare(&[(self, scope)], options, progress)
    }

    /// The pairs of a file in `scope`, which is their query, and a file in `other_scope` of `other`.
    /// That may be this collection, or one with another index.
    pub fn dupes_against(
        &self,
        scope: &Scope,
        other: &Self,
        other_scope: &Scope,
        options: &Options,
        progress: &dyn Progress,
    ) -> Result<Dupes> {
        compare(&[(self, scope), (other, other_scope)], options, progress)
    }

    /// The pictures in `scope` that show something twice. Each is a group of its own, whose pairs
    /// have that file on both sides.
    pub fn repeats(
        &self,
        scope: &Scope,
        options: &Options,
        progress: &dyn Progress,
    ) -> Result<Dupes> {
        let min_shared = options.min_shared_or(0.01)?;
        repeats::repeats(&Stock::new(self, scope, false, progress)?, min_shared, progress)
    }
}

/// The pairs inside one set, or between two.
fn compare(
    sets: &[(&Collection, &Scope)],
    options: &Options,
    progress: &dyn Progress,
) -> Result<Dupes> {
    let min_shared = options.min_shared_or(0.25)?;
    let stock = |&(collection, scope)| Stock::new(collection, scope, true, progress);
    let mut stocks = sets.iter().map(stock).collect::<Result<Vec<_>>>()?;
    let unsearched = stocks.iter().map(Stock::undescribed).sum();
    let mut matches = timed::matches(&mut stocks, min_shared, progress)?;

    let pictures = Pictures::new(&stocks)?;
    let candidates = search::links(&pictures, min_shared, progress)?;
    let mut stats = Stats {
        pictures: pictures.items.len() as u64,
        candidates: candidates.len() as u64,
        furniture: 0,
    };
    let mut links = confirm::confirm(&pictures, candidates, WITNESS * min_shared, progress)?;
    stats.furniture = furniture::remove(&mut links, pictures.items.len()) as u64;
    links.retain(|link| link.shares().into_iter().any(|share| share >= min_shared));
    matches.extend(pictures.matches(links)?);

    let (pairs, linked) = files::pairs(&stocks, &pictures, matches);
    Ok(Dupes { groups: group::gather(pairs), unsearched, linked, stats })
}
