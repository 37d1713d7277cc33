//! Pictures of pairs, for people to check them by.

use super::Pair;
use crate::find::{self, SHOWN_HITS};
use crate::{Picture, Result};

/// The picture, page or frame of a pair's query. [`find::hit_picture`] gives that of its hit.
pub fn query_picture(pair: &Pair) -> Result<Picture> {
    find::hit_picture(&pair.reversed().hit)
}

/// The first pairs that have pictures, drawn as [`find::show`] draws hits. `None` if there are none.
pub fn show<'a>(pairs: impl IntoIterator<Item = &'a Pair>) -> Option<Picture> {
    let placed = pairs.into_iter().filter(|pair| pair.hit.placement.is_some());
    let read = placed.filter_map(|pair| Some((query_picture(pair).ok()?, &pair.hit)));
    let rows: Vec<_> = read.take(SHOWN_HITS).collect();
    (!rows.is_empty()).then(|| find::show(rows.iter().map(|(query, hit)| (query, *hit))))
}
