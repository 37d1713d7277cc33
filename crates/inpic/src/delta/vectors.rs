//! Δ over vectors that the caller has computed, such as a network's embeddings of each node.

use rayon::prelude::*;
use serde::Serialize;

use super::gauge::Gauge;
use super::packing::Packing;
use super::{
    Engine, Goal, Measure, Moves, Pattern, Plan, Probe, Recipe, Ruler, Shelf, Unbalanced, Weights,
    Work,
};
use crate::feature::{Block, Metric};
use crate::store::{ContentHash, Layout, Segment, View};
use crate::tree::{Partition, Tree};
use crate::{Error, Picture, Result};

/// What the caller's vectors are, and how they are compared.
#[derive(Clone, Debug, PartialEq)]
pub struct VectorSpace {
    /// The partition whose nodes they describe, in the order of [`Tree::nodes`].
    pub tree: Partition,
    /// The number of levels below the root.
    pub depth: usize,
    /// The number of values in a node's vector.
    pub dimensions: usize,
    /// The least and the greatest value. δ is 1 between opposite corners of this cube.
    pub range: [f32; 2],
    /// The metric of δ.
    pub metric: Metric,
    /// How much each node counts.
    pub weights: Weights,
}

impl Default for VectorSpace {
    fn default() -> Self {
        Self {
            tree: Partition::Quad,
            depth: 2,
            dimensions: 1,
            range: [0.0, 1.0],
            metric: Metric::L2,
            weights: Weights::Area,
        }
    }
}

/// One result of a [`VectorIndex`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct VectorMatch {
    /// The item's place among those that were given. Ties go to the earlier one.
    pub item: usize,
    /// Δ.
    pub distance: f64,
    /// The node that matched, in a pattern or sub-image search.
    pub node: Option<String>,
}

/// Trees of the caller's own vectors, held in memory and searched exactly.
///
/// ```
/// use inpic::delta::{Goal, VectorIndex, VectorSpace};
///
/// // Two items, each a root and four quadrants of one value.
/// let space = VectorSpace { depth: 1, dimensions: 1, ..VectorSpace::default() };
/// let index = VectorIndex::new(&space, &[0.5, 1., 1., 0., 0., 0.5, 0., 0., 1., 1.])?;
/// let (matches, _) = index.search(&[0.5, 0., 0., 1., 1.], &Goal::default())?;
/// assert_eq!((matches[0].item, matches[1].distance), (1, 0.5));
/// # Ok::<(), inpic::Error>(())
/// ```
pub struct VectorIndex {
    ruler: Ruler,
    range: [f32; 2],
    engine: Engine,
}

/// Items in a segment.
const SHELF: usize = 1 << 17;

impl VectorIndex {
    /// Indexes `values`: item after item, and in each node after node.
    pub fn new(space: &VectorSpace, values: &[f32]) -> Result<Self> {
        let VectorSpace { dimensions, range: range @ [low, high], .. } = *space;
        if space.tree == Partition::Adaptive
            || !(1..=1 << 16).contains(&dimensions)
            || !(high - low).is_normal()
            || high < low
        {
            return Err(Error::Invalid("vectors need a balanced tree, 1 to 65536 dimensions and a finite range from low to high".into()));
        }
        let packing = Packing::new(Tree::new(space.tree, space.depth)?, 0, dimensions);
        space.weights.of(&packing.tree)?;
        if !values.len().is_multiple_of(packing.len()) {
            return Err(wrong_length(&packing, values));
        }
        let shelf = |(number, values): (usize, &[f32])| {
            let contents = values.par_chunks(packing.len()).enumerate().map(|(item, values)| {
                let mut name = ContentHash::default();
                name.0[..8].copy_from_slice(&((number * SHELF + item) as u64).to_be_bytes());
                Ok((name, vec![packing.pack(&scaled(values, range)?, View::default())]))
            });
            let layout = Layout::Planes { width: packing.row_len() };
            Ok(Shelf::new(
                Segment::in_memory(layout, &contents.collect::<Result<Vec<_>>>()?)?.into(),
                |_| true,
            ))
        };
        let engine = Engine::new(
            values.chunks(SHELF * packing.len()).enumerate().map(shelf).collect::<Result<_>>()?,
        );
        let mut node = Gauge { norms: Vec::new(), len: 0 };
        node.push("a vector", &[Block::cube(dimensions)], space.metric, 1.0, &[])?;
        let ruler = Ruler {
            packing,
            node,
            root: None,
            weights: space.weights.clone(),
            unbalanced: Unbalanced::Visual,
        };
        engine.prepare(&ruler)?;
        Ok(Self { ruler, range, engine })
    }

    /// The items nearest to `query`, which holds a vector for each node.
    pub fn search(&self, query: &[f32], goal: &Goal) -> Result<(Vec<VectorMatch>, Work)> {
        self.run(&self.ruler, &Plan::new(&self.ruler, &Pattern::default())?, query, goal)
    }

    /// As [`Self::search`], by the nodes that `weights` gives, moved over the grid if `translate`.
    pub fn search_pattern(
        &self,
        query: &[f32],
        weights: &Weights,
        translate: bool,
        goal: &Goal,
    ) -> Result<(Vec<VectorMatch>, Work)> {
        let ruler = Ruler { weights: weights.clone(), ..self.ruler.clone() };
        let pattern =
            Pattern { moves: Moves { translate, ..Moves::default() }, ..Pattern::default() };
        self.run(&ruler, &Plan::new(&ruler, &pattern)?, query, goal)
    }

    /// Compares `query` with every node that has `min_depth` or more levels below it.
    pub fn search_within(
        &self,
        query: &[f32],
        min_depth: usize,
        goal: &Goal,
    ) -> Result<(Vec<VectorMatch>, Work)> {
        let plan = Plan::new(&self.ruler, &Pattern::default())?
            .within(&self.ruler.packing.tree, min_depth)?;
        self.run(&self.ruler, &plan, query, goal)
    }

    fn run(
        &self,
        ruler: &Ruler,
        plan: &Plan,
        query: &[f32],
        goal: &Goal,
    ) -> Result<(Vec<VectorMatch>, Work)> {
        if query.len() != ruler.packing.len() {
            return Err(wrong_length(&ruler.packing, query));
        }
        let query = scaled(query, self.range)?;
        let probe = Probe::new(ruler, plan, &|_, _, _| query.clone())?;
        let (found, work) = self.engine.search(&probe, goal)?;
        let matches = found.iter().map(|found| VectorMatch {
            item: found.shelf * SHELF + found.view,
            distance: found.score.distance,
            node: probe.placements[found.score.placement]
                .place
                .map(|(_, node)| ruler.packing.tree.nodes()[node].id.clone()),
        });
        Ok((matches.collect(), work))
    }
}

fn scaled(values: &[f32], [low, high]: [f32; 2]) -> Result<Vec<f32>> {
    match values.iter().find(|value| !(low..=high).contains(*value)) {
        Some(value) => {
            Err(Error::Invalid(format!("the value {value} is outside the range {low} to {high}")))
        }
        None => Ok(values.iter().map(|value| (value - low) / (high - low)).collect()),
    }
}

fn wrong_length(packing: &Packing, values: &[f32]) -> Error {
    let (nodes, dimensions, given) = (packing.tree.nodes().len(), packing.node_len, values.len());
    Error::Invalid(format!(
        "an item is {nodes} nodes of {dimensions} values, which {given} values do not fit"
    ))
}

impl Measure {
    /// The vectors that this measure's features give each node of `picture`, node after node.
    pub fn vectors(&self, picture: &Picture) -> Result<Vec<f32>> {
        let recipe = Recipe::new(self)?;
        Ok(recipe.values(picture, 0)[recipe.packing.root_len..recipe.packing.kinds()].to_vec())
    }
}
