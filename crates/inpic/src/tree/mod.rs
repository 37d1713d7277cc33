//! Recursive partitions of a picture.

mod children;

pub(crate) use children::child_offsets;
