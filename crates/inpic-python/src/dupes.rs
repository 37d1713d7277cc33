//! Files that share content.

use std::ffi::OsString;
use std::path::PathBuf;

use inpic::dupes::{self, Options, Pair, Side};
use inpic::{Collection, Progress, Scope};
use pyo3::prelude::*;

use crate::convert::{Keywords, json};

/// The pairs as JSON, and the number of files that could not be searched.
pub type Pairs = (String, u64);

/// What is compared with what.
pub struct Request {
    options: Options,
    repeats: bool,
    /// Whether pairs between two sets are told as those inside one are: from the lesser file.
    as_one_set: bool,
}

impl Request {
    pub fn new(given: &Keywords) -> PyResult<Self> {
        Ok(Self {
            options: Options { min_shared: given.get("min_shared")? },
            repeats: given.get("repeats")?.unwrap_or(false),
            as_one_set: given.get("as_one_set")?.unwrap_or(false),
        })
    }

    pub fn run(
        &self,
        (collection, scope): (&Collection, Scope),
        against: Option<(&Collection, Scope)>,
        progress: &dyn Progress,
    ) -> inpic::Result<Pairs> {
        let found = match against {
            Some((other, others)) => {
                collection.dupes_against(&scope, other, &others, &self.options, progress)
            }
            None if self.repeats => collection.repeats(&scope, &self.options, progress),
            None => collection.dupes(&scope, &self.options, progress),
        }?;
        let told = |pair: &Pair| match pair.original {
            Side::Query if self.as_one_set => pair.reversed(),
            _ => pair.clone(),
        };
        Ok((json(&Vec::from_iter(found.pairs().map(told))), found.unsearched))
    }
}

#[pyfunction]
pub fn groups(py: Python<'_>, ranked: Vec<[PathBuf; 2]>) -> Vec<Vec<OsString>> {
    py.detach(|| {
        let groups = dupes::groups(ranked.iter().map(|pair| pair.each_ref().map(PathBuf::as_path)));
        groups.into_iter().map(|files| files.into_iter().map(OsString::from).collect()).collect()
    })
}
