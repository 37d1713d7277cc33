//! The `video` module.
