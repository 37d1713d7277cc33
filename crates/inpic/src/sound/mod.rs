//! The `sound` module.
