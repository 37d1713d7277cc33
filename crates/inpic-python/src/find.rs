//! The search for copies of a piece.

use std::ffi::OsString;
use std::sync::Arc;

use inpic::Progress;
use inpic::find::{self, Options};
use pyo3::prelude::*;

use crate::call::run;
use crate::convert::{Keywords, json};
use crate::error::invalid;
use crate::media::Media;

/// The hits as JSON, the files that were not scanned, and the number that have no description.
pub type Found = (String, Vec<OsString>, u64);

pub fn options(given: &Keywords) -> PyResult<Options> {
    Ok(Options {
        region: given.parsed("region")?,
        scan: given.parsed("scan")?.unwrap_or_default(),
        strict_color: match given.get::<String>("color")?.as_deref() {
            None | Some("any") => false,
            Some("strict") => true,
            Some(other) => return Err(invalid(format!("color is any or strict, not {other:?}"))),
        },
        min_score: given.get("min_score")?.unwrap_or_default(),
        limit: given.get("k")?,
    })
}

pub fn search(
    finder: &find::Finder,
    query: &inpic::media::Source,
    options: &Options,
    progress: &dyn Progress,
) -> inpic::Result<Found> {
    let found = finder.find(query, options, progress)?;
    let unscanned = found.unscanned.into_iter().map(OsString::from).collect();
    Ok((json(&found.hits), unscanned, found.undescribed))
}

#[pyclass(frozen, module = "inpic._native")]
pub struct Finder(pub Arc<find::Finder>);

#[pymethods]
impl Finder {
    fn find(&self, py: Python<'_>, query: Media, options: Keywords) -> PyResult<Found> {
        let (finder, options) = (self.0.clone(), self::options(&options)?);
        run(py, move |progress| search(&finder, &query.open()?, &options, progress))
    }
}

#[pyfunction]
pub fn locate(
    py: Python<'_>,
    needle: Media,
    haystack: Media,
    options: Keywords,
) -> PyResult<String> {
    let options = self::options(&options)?;
    run(py, move |progress| {
        Ok(json(&find::locate(&needle.open()?, &haystack.open()?, &options, progress)?))
    })
}
