//! The `feature` module.
