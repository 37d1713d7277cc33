//! The `delta` module.
