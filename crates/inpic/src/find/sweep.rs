//! Decides which pictures to scan for a query, and scans them.

use std::path::PathBuf;

use super::indexed::Indexed;
use super::{Haystack, Options, Query};
use crate::{Progress, Result};

/// Adds what a scan finds to what the index found. Returns the pictures that needed a scan and got
/// none.
pub(super) fn sweep(
    _haystack: &Haystack,
    _query: &Query,
    _options: &Options,
    _indexed: &mut Indexed,
    _progress: &dyn Progress,
) -> Result<Vec<PathBuf>> {
    Ok(Vec::new())
}
