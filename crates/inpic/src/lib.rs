//! Finds which files contain a piece of a picture, sound or video, and where; and ranks files or
//! regions by how alike they look.

pub mod delta;
pub mod dupes;
pub mod eval;
pub mod feature;
pub mod find;
pub mod ktree;
pub mod media;
pub mod scan;
pub mod similar;
pub mod sound;
pub mod tree;
pub mod video;
pub mod within;

mod align;
mod anchor;
mod browse;
mod collection;
mod error;
mod fragment;
mod geometry;
mod hit;
mod json;
mod pixels;
mod query;
mod sheet;
mod simd;
mod store;
mod timeline;

#[doc(hidden)]
pub use anchor::train_codebook;
pub use browse::{IndexedFile, Still};
pub use collection::*;
pub use error::*;
pub use geometry::{Rect, TimeRange};
pub use hit::{Hit, Matched, Neighbour, Placement, Relation};
pub use json::JsonPath;
pub use pixels::{Channels, Picture, Plane};
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub use store::read_changed_segment;
