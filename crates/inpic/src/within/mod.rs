//! The `within` module.
