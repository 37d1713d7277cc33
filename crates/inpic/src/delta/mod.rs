//! The Δ-distance of Manouvrier, Rukoz and Jomier (2005): a weighted mean of the distances δ
//! between the homologous nodes of two pictures' trees.
//!
//! A [`Measure`] is data. It is compiled into a *recipe*, which describes pictures, and a *ruler*,
//! which compares descriptions. Every kind of query becomes a *probe*: a list of placements, each
//! pairing some nodes of the query with some nodes of a stored picture. A picture's distance is
//! that of its best placement, and one function computes it. Filters and indexes only decide which
//! pictures need not be asked, so they all give the same answer.
//!
//! ```
//! use inpic::delta::Measure;
//! use inpic::{Channels, Picture};
//!
//! let corner = Picture::new(2, 2, Channels::Gray, vec![255, 0, 0, 0])?;
//! let black = Picture::new(2, 2, Channels::Gray, vec![0; 4])?;
//! let measure: Measure = "depth = 1\nfeatures = [{ name = 'mean' }]".parse()?;
//! assert!((measure.compare(&corner, &black)?.distance - 0.25).abs() < 1e-6);
//! # Ok::<(), inpic::Error>(())
//! ```

mod adaptive;
mod compare;
mod engine;
mod feedback;
mod gauge;
mod index;
mod measure;
mod packing;
mod plan;
mod pose;
mod probe;
mod recipe;
mod run;
#[cfg(test)]
mod tests;
mod vectors;
mod weights;

pub use adaptive::Unbalanced;
pub use compare::{Comparison, NodeDistance};
pub(crate) use engine::{Engine, Shelf};
pub use engine::{Filter, Goal, Work};
pub(crate) use feedback::Feedback;
pub(crate) use gauge::Ruler;
pub use index::Index;
pub use measure::{Changes, Measure, Term};
pub(crate) use plan::Plan;
pub use plan::{Moves, Pattern};
pub(crate) use probe::{Probe, Score};
pub(crate) use recipe::Recipe;
pub use vectors::{VectorIndex, VectorMatch, VectorSpace};
pub use weights::{PerNode, Weights};
