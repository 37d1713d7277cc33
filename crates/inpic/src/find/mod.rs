//! Which files contain a copy of a piece, and where.
//!
//! ```
//! use inpic::{Collection, Scope, find::Options, media::Source};
//!
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).unwrap();
//! let collection = Collection::in_memory()?;
//! let finder = collection.finder(&Scope::Paths(vec!["samples/photos".into()]), &())?;
//! let query = Source::open("samples/piece.jpg".as_ref())?;
//! for hit in finder.find(&query, &Options::default(), &())?.hits {
//!     println!("{} {:?}", hit.path.display(), hit.placement);
//! }
//! # Ok::<(), inpic::Error>(())
//! ```

mod finder;
mod haystack;
mod indexed;
mod inset;
mod occurrences;
mod reach;
mod show;
mod sweep;
mod timed;

use crate::query::{ColorCheck, Occurrence, Query};
pub use crate::query::{Found, Options, Scan, Stats};
pub use finder::{Finder, locate};
pub(crate) use haystack::Haystack;
use occurrences::{Located, Occurrences};
pub use show::{SHOWN_HITS, aligned, hit_picture, show};
