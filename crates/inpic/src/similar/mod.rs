//! The `similar` module.
