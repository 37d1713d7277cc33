//! Which files, or regions of files, look or sound most like a query.
//!
//! [`Collection::similar`](crate::Collection::similar) is the one way in. It chooses the search by
//! the query's medium and the [`Options`]:
//!
//! | query | [`Options::within`] | search |
//! |---|---|---|
//! | picture | none | [`delta`](crate::delta): global, or a pattern |
//! | picture | [`Within::Nodes`] | [`delta`](crate::delta): sub-image |
//! | picture | [`Within::Windows`] | [`within`](crate::within) |
//! | sound, video | none | whole recordings |
//! | sound, video | [`Within::Windows`] | [`ktree`](crate::ktree) in one or three dimensions |
//!
//! ```no_run
//! use inpic::{Collection, Scope, media::Source, similar::Options};
//!
//! let query = Source::open("beach.jpg".as_ref())?;
//! let scope = Scope::Paths(vec!["photos".into()]);
//! let searcher = Collection::in_memory()?.similar(&scope, &[query.kind()], &Options::default(), &())?;
//! for neighbour in searcher.search(&query, &())?.neighbours {
//!     println!("{:.3} {}", neighbour.distance, neighbour.path.display());
//! }
//! # Ok::<(), inpic::Error>(())
//! ```

mod answer;
mod options;
mod pictures;
mod recordings;
mod searcher;

pub use answer::{Answer, Stats};
pub use options::{Borrowed, Example, Options, Within};
pub use searcher::Searcher;
