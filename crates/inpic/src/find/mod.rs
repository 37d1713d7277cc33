//! The `find` module.
