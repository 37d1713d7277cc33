//! Comparing and tuning measures.

use std::path::PathBuf;

use inpic::eval::{Labels, Options, TestSet, TuneOptions};
use pyo3::prelude::*;

use crate::call::{Watcher, run_watched};
use crate::convert::{Keywords, json};
use crate::similar::Measure;

/// How the pictures are labelled, how those of another test are, and how queries are asked.
fn test(given: &Keywords) -> PyResult<(Labels, Labels, Options)> {
    let others = if given.get("edits")? == Some(true) { Labels::Edits } else { Labels::Auto };
    let options = Options {
        task: given.parsed("task")?.unwrap_or_default(),
        part: given.parsed("part")?,
        queries: given.get("queries")?,
        seed: given.get("seed")?.unwrap_or_default(),
    };
    Ok((given.get("judgements")?.map_or(others.clone(), Labels::Judgements), others, options))
}

/// The scores as JSON, best first. With no measures, those are the presets that serve the task.
#[pyfunction]
pub fn evaluate(
    py: Python<'_>,
    path: PathBuf,
    measures: Option<Vec<(String, Py<Measure>)>>,
    options: Keywords,
    watcher: Watcher,
) -> PyResult<String> {
    let (labels, _, options) = test(&options)?;
    let measures = match measures {
        Some(named) => named.into_iter().map(|(name, m)| (name, m.get().0.clone())).collect(),
        None => options.presets(),
    };
    run_watched(py, watcher, move |progress| {
        Ok(json(&TestSet::open(&path, &labels)?.evaluate(&measures, &options, progress)?.ranked()))
    })
}

/// The measure, and its figures as JSON.
#[pyfunction]
pub fn tune(
    py: Python<'_>,
    path: PathBuf,
    judged_on: Option<PathBuf>,
    options: Keywords,
    watcher: Watcher,
) -> PyResult<(Measure, String)> {
    let (labels, others, queries) = test(&options)?;
    run_watched(py, watcher, move |progress| {
        let set = TestSet::open(&path, &labels)?;
        let test = judged_on.map(|path| TestSet::open(&path, &others)).transpose()?;
        let tuned = set.tune(&TuneOptions { queries, test }, progress)?;
        Ok((Measure(tuned.measure.clone()), json(&tuned)))
    })
}
