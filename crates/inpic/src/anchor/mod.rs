//! Anchors: spots that a picture and any copy of a piece of it agree on, each with a short
//! description of its surroundings that turning and changes of tone leave alone.
//!
//! Everything here works on one plane of luma at one scale.

pub(crate) mod codebook;
mod detect;
mod disc;
mod node;
mod train;

pub(crate) use detect::MARGIN;
pub(crate) use disc::{Descriptor, RADIUS};
pub use train::train_codebook;

use crate::Plane;

/// A described spot.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Anchor {
    /// Its place, in samples from the plane's top left corner.
    pub at: [f32; 2],
    /// The direction in which its disc gets brighter, in radians clockwise from the x axis.
    pub angle: f32,
    pub descriptor: Descriptor,
}

/// The anchors of a plane, at most one in each square of `spacing` samples.
pub(crate) fn anchors(plane: &Plane, spacing: usize) -> Vec<Anchor> {
    if plane.width().min(plane.height()) <= 2 * MARGIN {
        return Vec::new();
    }
    let surface = detect::Surface::new(plane);
    disc::describe(&surface, &detect::spots(&surface, spacing))
}
