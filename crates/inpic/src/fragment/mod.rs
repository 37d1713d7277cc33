//! The `fragment` module.
