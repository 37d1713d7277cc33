//! Searches of the caller's own arrays: k-trees of symbols, and trees of vectors.

use std::sync::Arc;

use inpic::delta::{self, VectorSpace, Weights};
use inpic::ktree::{self, Array, Query, QueryOptions, SearchOptions, TreeOptions};
use inpic::tree::Tree;
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;

use crate::call::run;
use crate::convert::{Keywords, json};
use crate::error::{Raise, invalid};
use crate::similar::{goal, method};

/// Symbols whose first axis is the feature.
fn array(py: Python<'_>, symbols: &PyBuffer<u8>) -> PyResult<Array> {
    let shape = symbols.shape().get(1..).unwrap_or_default();
    let samples = shape.iter().product::<usize>().max(1);
    Array::new(shape, symbols.to_vec(py)?.chunks(samples).map(Vec::from).collect()).raise()
}

#[pyclass(frozen, module = "inpic._native")]
pub struct Forest(Arc<ktree::Forest>);

#[pymethods]
impl Forest {
    #[new]
    fn new(py: Python<'_>, arrays: Vec<PyBuffer<u8>>, leaf: Option<usize>) -> PyResult<Self> {
        let arrays = arrays.iter().map(|symbols| array(py, symbols)).collect::<PyResult<_>>()?;
        let options = TreeOptions { leaf, ..TreeOptions::default() };
        run(py, move |_| Ok(Self(ktree::Forest::new(arrays, &options)?.into())))
    }

    fn search(&self, py: Python<'_>, query: PyBuffer<u8>, options: Keywords) -> PyResult<String> {
        let (forest, query) = (self.0.clone(), array(py, &query)?);
        let compared = QueryOptions {
            level: options.get("level")?,
            weights: options.get("weights")?.unwrap_or_default(),
        };
        let wanted = SearchOptions {
            limit: options.get("k")?,
            threshold: options.get("threshold")?,
            per_item: options.get("per_item")?.unwrap_or(1),
            ..method(&options)?
        };
        run(py, move |_| {
            Ok(json(&Query::new(&query, &compared)?.search(&*forest, &wanted)?.matches))
        })
    }
}

/// The id, level and square of each node, the square as shares of the root's side.
#[pyfunction]
pub fn tree_nodes(options: Keywords) -> PyResult<Vec<(String, usize, [f64; 4])>> {
    let VectorSpace { tree, depth, .. } = space(&options)?;
    let tree = Tree::new(tree, depth).raise()?;
    let share = |length: u32| f64::from(length) / f64::from(tree.units());
    let nodes = tree.nodes().iter().map(|node| {
        let inpic::Rect { x, y, width, height } = node.square;
        (node.id.clone(), node.level, [x, y, width, height].map(share))
    });
    Ok(nodes.collect())
}

fn space(given: &Keywords) -> PyResult<VectorSpace> {
    let default = VectorSpace::default();
    Ok(VectorSpace {
        tree: given.parsed("tree")?.unwrap_or(default.tree),
        depth: given.get("depth")?.unwrap_or(default.depth),
        dimensions: given.get("dimensions")?.unwrap_or(default.dimensions),
        range: given.get("bounds")?.unwrap_or(default.range),
        metric: given.parsed("metric")?.unwrap_or(default.metric),
        weights: given.parsed("weights")?.unwrap_or(default.weights),
    })
}

#[pyclass(frozen, module = "inpic._native")]
pub struct VectorIndex(Arc<delta::VectorIndex>);

#[pymethods]
impl VectorIndex {
    #[new]
    fn new(py: Python<'_>, vectors: PyBuffer<f32>, options: Keywords) -> PyResult<Self> {
        let (space, values) = (space(&options)?, vectors.to_vec(py)?);
        run(py, move |_| Ok(Self(delta::VectorIndex::new(&space, &values)?.into())))
    }

    fn search(&self, py: Python<'_>, query: PyBuffer<f32>, options: Keywords) -> PyResult<String> {
        let (index, query, goal) = (self.0.clone(), query.to_vec(py)?, goal(&options)?);
        let pattern: Option<Weights> = options.parsed("pattern")?;
        let translate = options.get("translate")?.unwrap_or(false);
        let min_depth: Option<usize> = options.get("min_depth")?;
        if pattern.is_some() && min_depth.is_some() || translate && pattern.is_none() {
            return Err(invalid("translate needs a pattern, and within cannot have one".into()));
        }
        run(py, move |_| {
            let (matches, _) = match (pattern, min_depth) {
                (Some(weights), _) => index.search_pattern(&query, &weights, translate, &goal)?,
                (None, Some(min_depth)) => index.search_within(&query, min_depth, &goal)?,
                (None, None) => index.search(&query, &goal)?,
            };
            Ok(json(&matches))
        })
    }
}
