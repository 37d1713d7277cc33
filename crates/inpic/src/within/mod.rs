//! Where in a collection's pictures a region looks like a query: the [`ktree`](crate::ktree) search
//! on colour and texture, at each picture's own size.
//!
//! The index keeps a tree of every picture and none of its pixels. A search opens only the files
//! whose trees leave a place among the results possible.
//!
//! ```no_run
//! use inpic::{Collection, Scope, media::Source, within};
//!
//! let collection = Collection::in_memory()?;
//! let scope = Scope::Paths(vec!["photos".into()]);
//! let searcher = collection.within(&scope, &within::Options::default(), &())?;
//! for neighbour in searcher.search(&Source::open("sky.png".as_ref())?, &())?.neighbours {
//!     println!("{} {:?}", neighbour.path.display(), neighbour.bounds);
//! }
//! # Ok::<(), inpic::Error>(())
//! ```

mod column;
mod options;
mod pictures;
mod searcher;
mod sheet;
mod symbols;

pub use options::{Features, Options};
pub use searcher::{Found, Searcher, Stats};
pub use sheet::contact_sheet;
pub use symbols::{query_symbols, stored_tree, symbols};
