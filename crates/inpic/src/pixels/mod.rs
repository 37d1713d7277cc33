//! Decoded pixels, and the plain operations on them that every search needs.

mod halve;
mod picture;
mod plane;
mod pyramid;
mod resize;

pub use picture::{Channels, Picture};
pub use plane::Plane;
pub(crate) use pyramid::Pyramid;
