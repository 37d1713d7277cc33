//! What sound and video share: reading a stream, growing a match along time, and reporting it.

mod growth;
mod likeness;
mod profile;
mod recordings;
mod shared;
mod stream;
mod stretch;

pub(crate) use growth::{best_run, grow};
use likeness::rank;
pub(crate) use likeness::{Medium, describe, rank_within};
pub(crate) use profile::BINS;
pub use recordings::Recordings;
pub(crate) use shared::{Pair, Shared, contents, distinct, hits, pairs};
pub(crate) use stream::{TrackPipe, check_length, keep_what_was_read};
pub(crate) use stretch::{Stretch, rounded, shared_s};
