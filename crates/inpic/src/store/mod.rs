//! The index on disk: a catalogue of files, and segments of what columns say of them.

mod column;
mod segment;

pub(crate) use column::{Column, ContentHash, Described, Layout, View};
pub(crate) use segment::{List, SLACK, Segment};

/// The version of the layout of an index, segments included.
pub(crate) const FORMAT_VERSION: u32 = 1;
