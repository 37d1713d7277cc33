//! `inpic._native`: converts values between Python and the library. The typed interface around it
//! is `python/inpic`.

#![cfg(feature = "module")]

mod arrays;
mod call;
mod collection;
mod convert;
mod dupes;
mod error;
mod eval;
mod find;
mod media;
mod similar;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        arrays::{Forest, VectorIndex, tree_nodes},
        call::set_threads,
        collection::{Collection, default_dir, files_under},
        dupes::groups,
        eval::{evaluate, tune},
        find::{Finder, locate},
        media::{preview, read},
        similar::{Measure, Searcher, presets},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the command line, and gives its exit code.
    #[pyfunction]
    fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| inpic_cli::run(arguments))
    }
}
