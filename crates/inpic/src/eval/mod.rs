//! Compares Δ measures on one set of pictures, and tunes a measure to them.
//!
//! A [`TestSet`] says which pictures answer which queries, and [`Options`] how a query is asked.
//! The two are independent: any set serves global, pattern and sub-image queries. Distances come
//! from the engine that `inpic similar` uses, and nothing is stored.
//!
//! ```no_run
//! use inpic::eval::{Labels, Options, TestSet, TuneOptions};
//!
//! let set = TestSet::open("photos".as_ref(), &Labels::Auto)?;
//! let options = Options::default();
//! let mut measures = options.presets();
//! measures.push(("tuned".into(), set.tune(&TuneOptions::default(), &())?.measure));
//! for score in set.evaluate(&measures, &options, &())?.scores {
//!     println!("{}: {:.3}", score.measure, score.map);
//! }
//! # Ok::<(), inpic::Error>(())
//! ```

mod edits;
mod evaluate;
mod fit;
mod judgements;
mod model;
mod ranking;
mod report;
mod score;
mod set;
mod split;
mod task;
mod tune;

pub use score::{Cut, Evaluation, Score};
pub use set::{Labels, TestSet, Truth};
pub use task::{Options, Task};
pub use tune::{TuneOptions, Tuned};
