//! What a query asks, before any of its pixels are read: which cells, and where they may go.

use std::str::FromStr;

use super::pose::Pose;
use super::{PerNode, Ruler, Unbalanced, Weights};
use crate::tree::{Partition, Tree, choose};
use crate::{Error, Rect, Result};

/// How a query may be moved to fit a picture. It parses from a list such as `translate,rotate`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moves {
    /// To every place on the tree's grid where all its cells fit.
    pub translate: bool,
    /// By quarter turns.
    pub rotate: bool,
    /// From left to right.
    pub mirror: bool,
}

impl FromStr for Moves {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let names = ["translate", "rotate", "mirror"];
        let given = text
            .split(',')
            .map(|word| choose("move", word, &names, |name| name))
            .collect::<Result<Vec<_>>>()?;
        let [translate, rotate, mirror] = names.map(|name| given.contains(&name));
        Ok(Self { translate, rotate, mirror })
    }
}

/// What turns a global search into a pattern search, besides [`Weights::Nodes`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pattern {
    /// The greatest δ that each of these cells may have.
    pub thresholds: PerNode,
    /// How the cells may be moved, all together.
    pub moves: Moves,
}

/// A node of the query that takes part.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    pub node: usize,
    pub weight: f64,
    pub threshold: f64,
    /// Which picture its vector comes from (the query is 0), and from which node.
    pub origin: (usize, usize),
}

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    /// The weights that were chosen for a pattern, if any were.
    chosen: Option<Vec<f64>>,
    all: Vec<Cell>,
    pub(super) moves: Moves,
    /// In a sub-image search, the deepest level whose nodes are tried.
    pub(super) within: Option<usize>,
}

impl Plan {
    /// A global search, or a pattern search if the weights name nodes.
    pub fn new(ruler: &Ruler, pattern: &Pattern) -> Result<Self> {
        let tree = &ruler.packing.tree;
        if pattern.moves.translate && tree.partition() == Partition::Shape {
            return Err(Error::Invalid(
                "the parts of a shape tree lie on no grid, so they cannot be translated".into(),
            ));
        }
        let (weights, thresholds) =
            (ruler.weights.of(tree)?, pattern.thresholds.resolve(tree, "threshold")?);
        let cell = |node: usize| Cell {
            node,
            weight: weights[node],
            threshold: thresholds[node].unwrap_or(f64::INFINITY),
            origin: (0, node),
        };
        let all = (0..weights.len()).map(cell).collect();
        let chosen = matches!(ruler.weights, Weights::Nodes(_)).then_some(weights);
        Ok(Self { chosen, all, moves: pattern.moves, within: None })
    }

    /// Compares the query with every node that has `min_depth` or more levels below it.
    pub fn within(mut self, tree: &Tree, min_depth: usize) -> Result<Self> {
        if self.moves.translate
            || self.all.iter().any(|cell| cell.threshold.is_finite() || cell.origin.0 != 0)
        {
            return Err(Error::Invalid(
                "a sub-image search takes the whole query: it has no translations, cell thresholds or borrowed cells".into(),
            ));
        }
        let depth = tree.depth();
        let last = depth.checked_sub(min_depth).ok_or_else(|| {
            Error::Invalid(format!(
                "no node has {min_depth} levels below it: the tree's depth is {depth}"
            ))
        })?;
        self.within = Some(last);
        Ok(self)
    }

    /// Whether it is a sub-image search.
    pub fn is_within(&self) -> bool {
        self.within.is_some()
    }

    /// Makes the pattern the grid cells that `region` of a picture mostly covers, each weighted by
    /// how much of it is covered.
    pub fn cover(mut self, tree: &Tree, region: Rect, picture: Rect) -> Result<Self> {
        if tree.partition() == Partition::Shape {
            return Err(Error::Invalid(
                "a region chooses cells of a grid, which a shape tree lacks".into(),
            ));
        }
        if region.intersection(&picture) != region {
            let Rect { width, height, .. } = picture;
            return Err(Error::Invalid(format!(
                "the region reaches outside the {width}×{height} query"
            )));
        }
        let mut weights = vec![0.0; tree.nodes().len()];
        for node in tree.level(tree.depth()) {
            let square = tree.nodes()[node].square;
            if square.x.is_multiple_of(square.width) && square.y.is_multiple_of(square.width) {
                let cell = tree.pixels(square, picture.width, picture.height);
                weights[node] = cell.intersection(&region).area() as f64 / cell.area() as f64;
            }
        }
        let enough = weights.iter().copied().fold(0.0, f64::max) / 2.0;
        weights.iter_mut().filter(|weight| **weight < enough).for_each(|weight| *weight = 0.0);
        for cell in self.all.iter().filter(|cell| cell.origin.0 != 0) {
            weights[cell.node] = 1.0;
        }
        self.chosen = Some(weights);
        Ok(self)
    }

    /// Puts node `from` of picture number `picture` into the pattern, in the place of node `at`.
    /// Where no pattern was chosen, the query gives the other cells of that level.
    pub fn borrow(mut self, tree: &Tree, at: &str, picture: usize, from: &str) -> Result<Self> {
        let node = tree.find(at)?;
        self.all[node].origin = (picture, tree.find(from)?);
        let level = || {
            tree.nodes()
                .iter()
                .map(|other| f64::from(other.level == tree.nodes()[node].level))
                .collect()
        };
        let weight = &mut self.chosen.get_or_insert_with(level)[node];
        *weight = if *weight > 0.0 { *weight } else { 1.0 };
        Ok(self)
    }

    /// Keeps the nodes that have no weight, to report their δ too.
    pub(super) fn with_every_node(mut self) -> Self {
        self.all.iter_mut().for_each(|cell| cell.threshold = f64::MAX);
        self
    }

    /// The cells that count or have a threshold.
    pub(super) fn cells(&self) -> Vec<Cell> {
        let weighted = self.all.iter().map(|&cell| Cell {
            weight: self.chosen.as_ref().map_or(cell.weight, |chosen| chosen[cell.node]),
            ..cell
        });
        weighted.filter(|cell| cell.weight > 0.0 || cell.threshold.is_finite()).collect()
    }

    /// The upright pose first.
    pub(super) fn poses(&self) -> impl Iterator<Item = Pose> {
        let turns = if self.moves.rotate { 4 } else { 1 };
        (0..=u8::from(self.moves.mirror))
            .flat_map(move |flip| (0..turns).map(move |turns| Pose { mirrored: flip == 1, turns }))
    }

    /// Refuses what the distances between unbalanced trees cannot answer.
    pub fn check(&self, ruler: &Ruler) -> Result<()> {
        let partial = self.chosen.is_some()
            || self.within.is_some()
            || self.all.iter().any(|cell| cell.threshold < f64::MAX);
        if partial && ruler.unbalanced != Unbalanced::Visual {
            return Err(Error::Invalid(
                "structure and values compare whole trees: for patterns and sub-images use the visual comparison".into(),
            ));
        }
        Ok(())
    }
}
