//! Decoded pixels, and the plain operations on them that every search needs.

mod picture;
mod plane;
mod resize;

pub use picture::{Channels, Picture};
pub use plane::Plane;
