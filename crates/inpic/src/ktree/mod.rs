//! The `ktree` module.
