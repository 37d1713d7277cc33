//! Measures, and the search for what is alike.

use std::path::PathBuf;
use std::sync::Arc;

use inpic::delta::{self, Changes, Goal, Pattern};
use inpic::feature::Feature;
use inpic::ktree::SearchOptions;
use inpic::media::Tones;
use inpic::similar::{self, Example, Options, Within};
use inpic::within;
use pyo3::prelude::*;

use crate::call::run;
use crate::convert::{Keywords, json};
use crate::error::{Raise, exception, invalid};
use crate::media::Media;

/// The neighbours as JSON, why files were not read, and the number that have no description.
pub type Answer = (String, Vec<PyErr>, u64);

pub fn answer(answer: similar::Answer) -> Answer {
    (json(&answer.neighbours), answer.unread.iter().map(exception).collect(), answer.undescribed)
}

#[pyclass(frozen, module = "inpic._native")]
pub struct Measure(pub delta::Measure);

#[pymethods]
impl Measure {
    #[staticmethod]
    fn preset(name: &str) -> PyResult<Self> {
        delta::Measure::preset(name).map(Self).raise()
    }

    #[staticmethod]
    fn parse(text: &str) -> PyResult<Self> {
        text.parse().map(Self).raise()
    }

    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        run(py, move |_| delta::Measure::read(&path).map(Self))
    }

    fn changed(&self, changes: Keywords) -> PyResult<Self> {
        let features = |name| -> PyResult<Vec<Feature>> {
            let names = changes.get::<Vec<String>>(name)?.unwrap_or_default();
            names.iter().map(|name| name.parse().raise()).collect()
        };
        let changes = Changes {
            tree: changes.parsed("tree")?,
            depth: changes.get("depth")?,
            features: features("feature")?,
            root: features("root_feature")?,
            metric: changes.parsed("metric")?,
            weights: changes.parsed("weights")?,
            unbalanced: changes.parsed("unbalanced")?,
            tolerance: changes.get("tolerance")?,
        };
        self.0.clone().with(&changes).map(Self).raise()
    }

    fn toml(&self) -> String {
        self.0.to_string()
    }

    fn compare(&self, py: Python<'_>, first: Media, second: Media) -> PyResult<String> {
        let measure = self.0.clone();
        run(py, move |_| {
            let (first, second) = (first.open()?, second.open()?);
            let (first, second) =
                rayon::join(|| first.picture(Tones::Color), || second.picture(Tones::Color));
            Ok(json(&measure.compare(first?, second?)?))
        })
    }
}

#[pyfunction]
pub fn presets() -> Vec<(&'static str, &'static str)> {
    delta::Measure::presets().collect()
}

/// The options of a search, with the pictures among them still to be decoded.
pub struct Request {
    options: Options,
    like: Vec<Media>,
    unlike: Vec<Media>,
    /// Each cell's place in the pattern, its place in the lender, and the lender.
    borrow: Vec<(String, String, Media)>,
}

impl Request {
    pub fn new(given: &Keywords) -> PyResult<Self> {
        let measure = given.get::<Py<Measure>>("measure")?;
        let options = Options {
            measure: measure.map(|measure| measure.get().0.clone()).unwrap_or_default(),
            goal: goal(given)?,
            within: inside(given)?,
            region: given.parsed("region")?,
            pattern: Pattern {
                thresholds: given.parsed("cell_thresholds")?.unwrap_or_default(),
                moves: given.parsed("moves")?.unwrap_or_default(),
            },
            borrowed: Vec::new(),
            like: Vec::new(),
            unlike: Vec::new(),
        };
        Ok(Self {
            options,
            like: given.get("like")?.unwrap_or_default(),
            unlike: given.get("unlike")?.unwrap_or_default(),
            borrow: given.get("borrow")?.unwrap_or_default(),
        })
    }

    pub fn options(self) -> inpic::Result<Options> {
        let example = |media: Media| Example::new(&media.open()?);
        let borrowed =
            |(at, from, media)| Ok(similar::Borrowed { at, from, picture: example(media)? });
        Ok(Options {
            like: self.like.into_iter().map(example).collect::<inpic::Result<_>>()?,
            unlike: self.unlike.into_iter().map(example).collect::<inpic::Result<_>>()?,
            borrowed: self.borrow.into_iter().map(borrowed).collect::<inpic::Result<_>>()?,
            ..self.options
        })
    }
}

pub fn goal(given: &Keywords) -> PyResult<Goal> {
    Ok(Goal {
        k: given.get("k")?.unwrap_or(Goal::default().k),
        threshold: given.get("threshold")?,
        filter: given.parsed("filter")?.unwrap_or_default(),
        index: given.parsed("index")?,
    })
}

/// The options of the k-tree's methods.
pub fn method(given: &Keywords) -> PyResult<SearchOptions> {
    let default = SearchOptions::default();
    Ok(SearchOptions {
        method: given.parsed("method")?.unwrap_or_default(),
        refine: given.get("refine")?.unwrap_or(default.refine),
        tolerance: given.get("tolerance")?.unwrap_or(default.tolerance),
        query_threshold: given.get("query_threshold")?,
        representative_threshold: given.get("representative_threshold")?,
        ..default
    })
}

fn inside(given: &Keywords) -> PyResult<Option<Within>> {
    let within = match given.get::<Keywords>("windows")? {
        Some(windows) => Some(Within::Windows(within::Options {
            features: windows.parsed("feature")?.unwrap_or_default(),
            level: windows.get("level")?,
            search: method(&windows)?,
        })),
        None => given.parsed("within")?,
    };
    match (within, given.get("min_depth")?) {
        (_, None) => Ok(within),
        (Some(Within::Nodes { .. }), Some(min_depth)) => Ok(Some(Within::Nodes { min_depth })),
        _ => Err(invalid("min_depth applies only to within=\"nodes\"".into())),
    }
}

#[pyclass(frozen, module = "inpic._native")]
pub struct Searcher(pub Arc<similar::Searcher>);

#[pymethods]
impl Searcher {
    fn similar(&self, py: Python<'_>, query: Media) -> PyResult<Answer> {
        let searcher = self.0.clone();
        run(py, move |progress| searcher.search(&query.open()?, progress)).map(answer)
    }
}
