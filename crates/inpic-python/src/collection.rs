//! An index, and the searches that are made from it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use inpic::media::Kind;
use inpic::{Scope, UpdateOptions};
use pyo3::prelude::*;

use crate::call::{Watcher, run, run_watched};
use crate::convert::{Keywords, json, scope};
use crate::dupes::{self, Pairs};
use crate::error::{Raise, invalid};
use crate::find::{self, Finder, Found};
use crate::media::Media;
use crate::similar::{self, Answer, Request, Searcher};

type Paths = Option<Vec<PathBuf>>;

#[pyclass(frozen, module = "inpic._native")]
pub struct Collection(Arc<inpic::Collection>);

#[pymethods]
impl Collection {
    #[new]
    fn new(py: Python<'_>, folder: Option<PathBuf>) -> PyResult<Self> {
        let opened = run(py, |_| match folder {
            Some(folder) => inpic::Collection::open(&folder),
            None => inpic::Collection::in_memory(),
        });
        Ok(Self(opened?.into()))
    }

    fn folder(&self) -> Option<OsString> {
        self.0.dir().map(OsString::from)
    }

    fn disconnect(&self) {
        self.0.disconnect();
    }

    fn index(
        &self,
        py: Python<'_>,
        paths: Paths,
        detail: Option<f64>,
        exclude: Option<Vec<String>>,
        watcher: Watcher,
    ) -> PyResult<String> {
        let (collection, options) = (self.0.clone(), UpdateOptions { detail, exclude });
        run_watched(py, watcher, move |progress| {
            Ok(json(&collection.update(&scope(paths), &options, progress)?))
        })
    }

    fn info(&self, py: Python<'_>) -> PyResult<String> {
        let collection = self.0.clone();
        run(py, move |_| Ok(json(&collection.info(&Scope::Everything)?)))
    }

    fn check(&self, py: Python<'_>) -> PyResult<String> {
        let collection = self.0.clone();
        run(py, move |progress| Ok(json(&collection.check(progress)?)))
    }

    fn forget(&self, py: Python<'_>, paths: Vec<PathBuf>) -> PyResult<()> {
        let collection = self.0.clone();
        run(py, move |progress| collection.forget(&paths, progress).map(drop))
    }

    fn merge(&self, py: Python<'_>, others: Vec<PathBuf>) -> PyResult<()> {
        let collection = self.0.clone();
        run(py, move |progress| collection.merge(&others, progress).map(drop))
    }

    fn finder(&self, py: Python<'_>, paths: Paths) -> PyResult<Finder> {
        let collection = self.0.clone();
        run(py, move |progress| Ok(Finder(collection.finder(&scope(paths), progress)?.into())))
    }

    fn find(
        &self,
        py: Python<'_>,
        query: Media,
        paths: Paths,
        options: Keywords,
    ) -> PyResult<Found> {
        let (collection, options) = (self.0.clone(), find::options(&options)?);
        run(py, move |progress| {
            let query = query.open()?;
            find::search(&collection.finder(&scope(paths), progress)?, &query, &options, progress)
        })
    }

    fn searcher(
        &self,
        py: Python<'_>,
        paths: Paths,
        kind: &str,
        options: Keywords,
    ) -> PyResult<Searcher> {
        let kind = match kind {
            "picture" => Kind::Picture,
            "sound" => Kind::Sound,
            "video" => Kind::Video,
            _ => return Err(invalid(format!("kind is picture, sound or video, not {kind:?}"))),
        };
        let (collection, request) = (self.0.clone(), Request::new(&options)?);
        run(py, move |progress| {
            let options = request.options()?;
            Ok(Searcher(collection.similar(&scope(paths), &[kind], &options, progress)?.into()))
        })
    }

    fn similar(
        &self,
        py: Python<'_>,
        query: Media,
        paths: Paths,
        options: Keywords,
    ) -> PyResult<Answer> {
        let (collection, request) = (self.0.clone(), Request::new(&options)?);
        let answer = run(py, move |progress| {
            let (query, options) = (query.open()?, request.options()?);
            collection
                .similar(&scope(paths), &[query.kind()], &options, progress)?
                .search(&query, progress)
        });
        answer.map(similar::answer)
    }

    fn dupes(
        &self,
        py: Python<'_>,
        paths: Paths,
        against: Option<(Py<Self>, Paths)>,
        options: Keywords,
        watcher: Watcher,
    ) -> PyResult<Pairs> {
        let (collection, request) = (self.0.clone(), dupes::Request::new(&options)?);
        let against = against.map(|(other, paths)| (other.get().0.clone(), scope(paths)));
        run_watched(py, watcher, move |progress| {
            let against = against.as_ref().map(|(other, scope)| (&**other, scope.clone()));
            request.run((&collection, scope(paths)), against, progress)
        })
    }
}

#[pyfunction]
pub fn default_dir() -> PyResult<OsString> {
    inpic::Collection::default_dir().map(OsString::from).raise()
}

#[pyfunction]
pub fn files_under(py: Python<'_>, folder: PathBuf) -> PyResult<Vec<OsString>> {
    run(py, move |_| {
        Ok(inpic::media::files_under(&folder)?.into_iter().map(OsString::from).collect())
    })
}
