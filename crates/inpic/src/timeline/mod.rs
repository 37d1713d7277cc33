//! What sound and video share: reading a stream, growing a match along time, and reporting it.

mod growth;
mod likeness;
mod profile;
mod shared;
mod stream;
mod stretch;

pub(crate) use growth::{best_run, grow};
pub(crate) use likeness::{Medium, describe, rank, rank_within};
pub(crate) use profile::BINS;
pub(crate) use shared::{Pair, Shared, contents, distinct, hits, pairs};
pub(crate) use stream::{TrackPipe, check_length, keep_what_was_read};
pub(crate) use stretch::{Stretch, combined, rounded, shared_s};
