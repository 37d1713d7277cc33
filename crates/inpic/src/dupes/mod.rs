//! The `dupes` module.
