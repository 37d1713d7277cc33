//! In-object search on k-trees of histograms, for arrays of one, two or three dimensions, after
//! Piamsa-nga, Alexandridis, Srakaew, Blankenship and Subramanya, "In-Picture Search Algorithm for
//! Content-Based Image Retrieval".
//!
//! Data and queries are [`Array`]s of symbols. The distance between a query and a window of the
//! data cuts both into the query's nodes at one level, counts the samples of each node that find
//! no equal symbol in the same part of the window, and divides by the query's size.
//!
//! A tree ([`build_tree`]) is a run of bytes that holds histograms only. A search reads the trees
//! first, and asks [`Items`] for samples only where a tree leaves a match possible.
//!
//! ```
//! use inpic::ktree::{Array, Forest, Query, QueryOptions, SearchOptions, TreeOptions};
//!
//! let series = Array::new(&[8], vec![b"ACCBCABC".to_vec()])?;
//! let forest = Forest::new(vec![series], &TreeOptions::default())?;
//! let query = Query::new(&Array::new(&[2], vec![b"AB".to_vec()])?, &QueryOptions::default())?;
//! let best = &query.search(&forest, &SearchOptions::default())?.matches[0];
//! assert_eq!((&best.origin[..], best.distance), (&[5][..], 0.0));
//! # Ok::<(), inpic::Error>(())
//! ```

mod array;
mod build;
mod descent;
mod exact;
mod items;
mod kernel;
mod options;
mod packed;
mod program;
mod query;
mod ranking;
mod region;
mod search;
mod sweep;
#[cfg(test)]
mod tests;
mod tree;

pub use array::{Array, DUMMY};
pub use build::{TreeOptions, build_tree};
pub use items::{Forest, Items};
pub use options::{Match, Method, Outcome, SearchOptions, Work};
pub use query::{Query, QueryOptions};
