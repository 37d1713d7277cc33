//! A query's own k-tree, and the distances that it defines.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, PoisonError, RwLock};

use super::array::{Array, Bin, DUMMY};
use super::kernel;
use super::program::Program;
use super::region::{Point, Region, add, cube, volume};
use crate::{Error, Result, simd};

/// The most parts that a level may cut a query into.
const MAX_PARTS: usize = 1 << 16;
/// The most parts at the default level.
const MAX_DEFAULT_PARTS: usize = 256;

/// What the distance to a query takes into account.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct QueryOptions {
    /// The level of the query's tree whose nodes are compared: 0 ignores layout, and each level
    /// halves the parts, down to single samples. The default is the first level that cuts the
    /// query's shortest side into at least three, or the last that makes at most 256 parts.
    pub level: Option<u32>,
    /// The weight of each feature. If empty, all count alike.
    pub weights: Vec<f64>,
}

/// An array prepared for searching with. It can be shared between threads.
pub struct Query {
    pub(super) k: usize,
    pub(super) shape: Point,
    pub(super) feature_count: usize,
    /// The features that have both weight and real samples.
    pub(super) features: Vec<Feature>,
    /// The feature and bin of each count in a histogram. Bins that the query lacks cannot be
    /// missing from a window, so no histogram has them.
    pub(super) lanes: Vec<Bin>,
    pub(super) root: Node,
    /// The largest node that no padding reaches into, with one level below it at most.
    pub(super) representative: Node,
    pub(super) part_side: usize,
    programs: RwLock<HashMap<(usize, Point), Arc<Program>>>,
}

pub(super) struct Feature {
    pub number: usize,
    pub lanes: Range<usize>,
    /// Each symbol's place in a histogram; just past its end for those that the query lacks.
    lane_of: [u32; 256],
    /// A share of 1.
    pub weight: f64,
    /// The query's real samples.
    pub total: u32,
}

pub(super) struct Node {
    /// The side of its cube, dummies included.
    pub side: usize,
    pub region: Region,
    pub counts: Vec<u32>,
    /// Empty at the chosen level.
    pub children: Vec<Node>,
}

impl Query {
    /// Builds the query's tree. An array of nothing but dummies is an error.
    pub fn new(array: &Array, options: &QueryOptions) -> Result<Self> {
        let (features, lanes) = features_of(array, &options.weights)?;
        let side = array.shape.into_iter().fold(1, usize::max).next_power_of_two();
        let shortest = array.shape().iter().copied().fold(side, usize::min);
        let whole = Region::whole(array.shape);
        let unbuilt = || Node { side, region: whole, counts: Vec::new(), children: Vec::new() };
        let mut query = Self {
            k: array.k,
            shape: array.shape,
            feature_count: array.features.len(),
            features,
            lanes,
            root: unbuilt(),
            representative: unbuilt(),
            part_side: part_side(whole, side, shortest, options.level)?,
            programs: RwLock::default(),
        };
        query.root = query.node(array, whole, side, query.part_side);
        let side = 1 << shortest.ilog2();
        let cubes = whole.tiles(cube(array.k, side)).filter(|t| t.shape == cube(array.k, side));
        // The first one, unless a mask leaves it fewer real samples than another.
        let real = |cube: &Region| {
            let rows = array.rows(query.features[0].number, *cube);
            rows.flatten().filter(|&&symbol| symbol != DUMMY).count()
        };
        let fullest = cubes.min_by_key(|cube| Reverse(real(cube))).expect("the corner is a cube");
        query.representative =
            query.node(array, fullest, side, query.part_side.max(side / 2).min(side));
        Ok(query)
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape[3 - self.k..]
    }

    /// The level whose nodes are compared.
    pub fn level(&self) -> u32 {
        (self.root.side / self.part_side).ilog2()
    }

    fn node(&self, array: &Array, region: Region, side: usize, part_side: usize) -> Node {
        if side == part_side {
            return Node { side, region, counts: self.count(array, region), children: Vec::new() };
        }
        let halves = region.tiles([side / 2; 3]);
        let children: Vec<Node> =
            halves.map(|h| self.node(array, h, side / 2, part_side)).collect();
        let sum = |lane: usize| children.iter().map(|child| child.counts[lane]).sum();
        Node { side, region, counts: (0..self.lanes.len()).map(sum).collect(), children }
    }

    /// The histogram of `region` of `array`.
    pub(super) fn count(&self, array: &Array, region: Region) -> Vec<u32> {
        let mut counts = vec![0; self.lanes.len() + 1];
        for feature in &self.features {
            for row in array.rows(feature.number, region) {
                row.iter().for_each(|&s| counts[feature.lane_of[usize::from(s)] as usize] += 1);
            }
        }
        counts.pop();
        counts
    }

    /// One minus the intersection of a node's histogram with `found`, as a share of the node.
    pub(super) fn score(&self, node: &Node, found: &[u32]) -> f64 {
        let share = |feature: &Feature| {
            let total: u32 = node.counts[feature.lanes.clone()].iter().sum();
            feature.weight * (f64::from(feature.missing(node, found)) / f64::from(total.max(1)))
        };
        self.features.iter().map(share).sum()
    }

    /// What some nodes add to the distance if their places in a window have these histograms.
    pub(super) fn cost(&self, places: &[(&Node, &[u32])]) -> f64 {
        let missing = |f: &Feature| places.iter().map(|(node, found)| f.missing(node, found)).sum();
        self.features.iter().map(|feature| feature.cost(missing(feature))).sum()
    }

    /// The distance to the window of `array` at `origin`, or some part of it that exceeds `cutoff`.
    pub(super) fn distance(&self, array: &Array, origin: Point, cutoff: f64) -> f64 {
        let (mut symbols, mut nodes, mut distance) = (Vec::new(), Vec::new(), 0.0);
        for feature in &self.features {
            let mut missing = 0;
            nodes.push(&self.root);
            while let Some(node) = nodes.pop()
                && distance + feature.cost(missing) <= cutoff
            {
                nodes.extend(&node.children);
                if node.children.is_empty() {
                    let place = Region { start: add(origin, node.region.start), ..node.region };
                    symbols.clear();
                    array.rows(feature.number, place).for_each(|row| symbols.extend(row));
                    symbols.resize(symbols.len().next_multiple_of(kernel::BLOCK), DUMMY);
                    let lanes = feature.lanes.clone();
                    let (bins, wanted) = (&self.lanes[lanes.clone()], &node.counts[lanes]);
                    missing += kernel::missing(simd::level(), symbols.as_chunks().0, bins, wanted);
                }
            }
            distance += feature.cost(missing);
        }
        distance
    }

    /// The program for cells of `side`, where an origin may lie `slack` past its cell's start.
    pub(super) fn program(&self, side: usize, slack: Point) -> Arc<Program> {
        let key = (side, slack);
        if let Some(known) = self.programs.read().unwrap_or_else(PoisonError::into_inner).get(&key)
        {
            return Arc::clone(known);
        }
        let program = Arc::new(Program::compile(self, side, slack));
        let mut programs = self.programs.write().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(programs.entry(key).or_insert(program))
    }
}

impl Feature {
    fn missing(&self, node: &Node, found: &[u32]) -> u32 {
        let pairs = node.counts[self.lanes.clone()].iter().zip(&found[self.lanes.clone()]);
        pairs.map(|(wanted, &found)| wanted.saturating_sub(found)).sum()
    }

    /// What this many missing samples add to the distance. Bounds and distances all add these up in
    /// one order, and rounding is monotonic, so a bound needs no slack.
    #[inline(always)]
    pub fn cost(&self, missing: u32) -> f64 {
        self.weight * (f64::from(missing) / f64::from(self.total))
    }
}

/// The features that count, and their lanes, fullest bin first.
fn features_of(array: &Array, weights: &[f64]) -> Result<(Vec<Feature>, Vec<Bin>)> {
    let count = array.features.len();
    let weights = if weights.is_empty() { &vec![1.0; count] } else { weights };
    let sum: f64 = weights.iter().sum();
    if weights.len() != count || weights.iter().any(|w| *w < 0.0) || !sum.is_normal() {
        return Err(Error::Invalid(format!(
            "{count} features take {count} weights, none negative and not all 0, not {weights:?}"
        )));
    }
    let (mut features, mut lanes) = (Vec::new(), Vec::new());
    for (number, (symbols, &weight)) in array.features.iter().zip(weights).enumerate() {
        let mut counts = [0_u32; 256];
        symbols.iter().for_each(|&symbol| counts[usize::from(symbol)] += 1);
        let total = counts[..usize::from(DUMMY)].iter().sum();
        if total > 0 && weight > 0.0 {
            let mut bins: Vec<u8> = (0..DUMMY).filter(|&b| counts[usize::from(b)] > 0).collect();
            bins.sort_by_key(|&bin| Reverse(counts[usize::from(bin)]));
            let range = lanes.len()..lanes.len() + bins.len();
            lanes.extend(bins.into_iter().map(|bin| (number, bin)));
            features.push(Feature { number, lanes: range, lane_of: [0; 256], weight, total });
        }
    }
    let mut left = 1.0;
    let sum: f64 = features.iter().map(|feature| feature.weight).sum();
    for feature in &mut features {
        // Shares that added up to a hair over 1 would put the worst windows past a threshold of 1.
        feature.weight = (feature.weight / sum).min(left);
        left -= feature.weight;
        feature.lane_of.fill(lanes.len() as u32);
        for lane in feature.lanes.clone() {
            feature.lane_of[usize::from(lanes[lane].1)] = lane as u32;
        }
    }
    if features.is_empty() { Err(Error::TooLittleDetail) } else { Ok((features, lanes)) }
}

fn part_side(whole: Region, root: usize, shortest: usize, level: Option<u32>) -> Result<usize> {
    let parts = |side: usize| volume(whole.cells(side).shape);
    let Some(level) = level else {
        let mut side = 1 << (shortest / 3).max(1).ilog2();
        while parts(side) > MAX_DEFAULT_PARTS {
            side *= 2;
        }
        return Ok(side);
    };
    let side = root >> level.min(root.ilog2());
    if parts(side) > MAX_PARTS {
        return Err(Error::Invalid(format!(
            "level {level} cuts this query into {} parts, and the limit is {MAX_PARTS}: \
             choose a lower level",
            parts(side)
        )));
    }
    Ok(side)
}
