//! The fragment index: one inverted file over the anchors of every level of every picture.
//!
//! A query's anchors look up their nearest stored ones ([`nearest`]), pairs that agree propose a
//! placement ([`vote`]), and each proposal is aligned on a small stored copy of the picture
//! ([`search`]). `docs/fragments.md` has the method.

mod among;
mod column;
mod levels;
mod nearest;
mod preview;
mod probe;
mod search;
mod vote;

pub(crate) use among::{proposals_among, proposals_within};
pub(crate) use column::{Fragments, LAYOUT, backgrounds, describe, preview_only};
pub(crate) use levels::MOST_MEGAPIXELS;
pub(crate) use search::{Candidate, Search, Work, preview};
