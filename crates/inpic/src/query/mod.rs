//! What the searches for copies share, in pictures, sound and video: the query, its options, the
//! check of a fit on real pixels, and the answer.

mod found;
mod occurrence;
mod options;
mod picture;

pub use found::{Found, Stats};
pub(crate) use occurrence::{ColorCheck, Occurrence, confirm};
pub use options::{Options, Scan};
pub(crate) use picture::Query;
