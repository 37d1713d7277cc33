//! A query made ready to be compared, and the one function that gives a picture's distance to it.

use std::collections::HashMap;

use fearless_simd::dispatch;

use super::packing::mean;
use super::plan::{Cell, Plan};
use super::pose::Pose;
use super::{Recipe, Ruler, Unbalanced, adaptive};
use crate::feature::WORKING_SIDE;
use crate::{Picture, Rect, Result, simd};

/// A vector of the query and one of a stored picture, whose δ is a term of Δ.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pair {
    /// The node of the upright query that it stands for.
    pub cell: usize,
    /// The stored node, and its level.
    pub node: usize,
    pub level: usize,
    /// Where the two vectors start, in [`Probe::vectors`] and in a description.
    pub query: usize,
    pub stored: usize,
    /// Whether they are the features that only roots have.
    pub root: bool,
    pub weight: f64,
    pub threshold: f64,
}

/// One way to lay the query on a picture.
#[derive(Clone, Debug)]
pub(crate) struct Placement {
    /// In order of stored node, and so of level.
    pub pairs: Vec<Pair>,
    /// W, the sum of their weights.
    pub total: f64,
    pub pose: Pose,
    /// Where the posed query's description starts in [`Probe::vectors`].
    pub description: usize,
    /// The part of the tree's square that it covers, and the node that names it. A global search
    /// has neither.
    pub place: Option<(Rect, usize)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Probe {
    pub ruler: Ruler,
    pub vectors: Vec<f32>,
    pub placements: Vec<Placement>,
    /// Whether the placements are the nodes of a sub-image search.
    pub within: bool,
}

/// A picture's distance, and the number of the placement that gives it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Score {
    pub distance: f64,
    pub placement: usize,
}

/// When a placement may be given up.
#[derive(Clone, Copy)]
pub(super) enum Cutoff {
    /// Once Δ^(l) exceeds this, which Δ then does too.
    Cumulative(f64),
    /// Once Δ~^(l) exceeds this, although Δ may not.
    ByLevel(f64),
}

/// A term of a lower bound on a placement's Δ that needs only the head of a row.
pub(super) struct HeadTerm {
    pub query: Vec<f32>,
    pub column: usize,
    pub level: usize,
    pub root: bool,
    /// Already divided by W.
    pub weight: f64,
}

impl Probe {
    /// The probe of `pictures`: the query, and then those that lend it cells.
    pub fn of_pictures(
        recipe: &Recipe,
        ruler: &Ruler,
        plan: &Plan,
        pictures: &[&Picture],
    ) -> Result<Self> {
        let fitted: Vec<_> = pictures.iter().map(|picture| picture.fitted(WORKING_SIDE)).collect();
        Self::new(ruler, plan, &|picture, pose, level| {
            recipe.values(&pose.picture(&fitted[picture]), level)
        })
    }

    /// `describe` gives the description of a picture, by number, in a pose and for a level.
    pub(super) fn new(
        ruler: &Ruler,
        plan: &Plan,
        describe: &dyn Fn(usize, Pose, usize) -> Vec<f32>,
    ) -> Result<Self> {
        plan.check(ruler)?;
        let (tree, within) = (&*ruler.packing.tree, plan.within.is_some());
        let mut probe =
            Self { ruler: ruler.clone(), vectors: Vec::new(), placements: Vec::new(), within };
        let (mut vectors, mut starts) = (Vec::new(), HashMap::new());
        let mut start_of = |picture, pose, level| {
            *starts.entry((picture, pose, level)).or_insert_with(|| {
                vectors.extend(describe(picture, pose, level));
                vectors.len() - ruler.packing.len()
            })
        };
        for pose in plan.poses() {
            let Some(last) = plan.within else {
                let cells: Vec<_> = plan
                    .cells()
                    .into_iter()
                    .map(|cell| (cell, start_of(cell.origin.0, pose, 0)))
                    .collect();
                probe.place_pattern(&cells, pose, plan.moves.translate);
                continue;
            };
            for level in 0..=last {
                let (weights, start) =
                    (ruler.weights.down_to(tree, tree.depth() - level)?, start_of(0, pose, level));
                tree.level(level).for_each(|top| probe.place_under(top, &weights, pose, start));
            }
        }
        probe.vectors = vectors;
        Ok(probe)
    }

    /// Adds the placements of `cells`, each of which comes with the start of its description.
    fn place_pattern(&mut self, cells: &[(Cell, usize)], pose: Pose, translate: bool) {
        let tree = self.ruler.packing.tree.clone();
        let posed: Vec<_> =
            cells.iter().map(|(cell, _)| &tree.nodes()[pose.node(&tree, cell.node)]).collect();
        let from = posed[0].square;
        let others = tree
            .level(posed[0].level)
            .map(|node| tree.nodes()[node].square)
            .filter(|&to| translate && to != from);
        for to in std::iter::once(from).chain(others) {
            let pairs = cells.iter().zip(&posed).map(|(&(cell, start), node)| {
                let (x, y) = (
                    (node.square.x + to.x).checked_sub(from.x)?,
                    (node.square.y + to.y).checked_sub(from.y)?,
                );
                Some(self.pair(cell, start, pose, tree.at(Rect { x, y, ..node.square })?))
            });
            let Some(pairs) = pairs.collect::<Option<Vec<_>>>() else { continue };
            let counted = || pairs.iter().filter(|pair| pair.weight > 0.0);
            let bounds = counted().map(|pair| tree.nodes()[pair.node].square).reduce(union);
            let heaviest =
                counted().min_by(|a, b| b.weight.total_cmp(&a.weight).then(a.node.cmp(&b.node)));
            let whole = bounds == Some(tree.nodes()[0].square)
                && (pairs[0].node == 0
                    || tree
                        .level(pairs[0].level)
                        .all(|node| counted().any(|pair| pair.node == node)));
            let place = bounds.zip(heaviest).filter(|_| !whole);
            let place = place.map(|(bounds, pair)| {
                (bounds, tree.at(bounds).filter(|&node| node > 0).unwrap_or(pair.node))
            });
            self.push(pairs, pose, cells[0].1, place);
        }
    }

    /// Adds the placement of the query's top levels on the subtree of `top`.
    fn place_under(&mut self, top: usize, weights: &[f64], pose: Pose, start: usize) {
        let tree = &self.ruler.packing.tree;
        let pairs = weights.iter().enumerate().filter(|(_, weight)| **weight > 0.0).filter_map(
            |(node, &weight)| {
                let stored = tree.descend(top, &tree.nodes()[pose.node(tree, node)].id[1..])?;
                Some(self.pair(
                    Cell { node, weight, threshold: f64::INFINITY, origin: (0, node) },
                    start,
                    pose,
                    stored,
                ))
            },
        );
        self.push(pairs.collect(), pose, start, Some((tree.nodes()[top].square, top)));
    }

    fn pair(&self, cell: Cell, start: usize, pose: Pose, node: usize) -> Pair {
        let packing = &self.ruler.packing;
        let root = self.ruler.root.is_some() && node == 0 && cell.origin.1 == 0;
        let offset = |node| if root { 0 } else { packing.vector(node).start };
        Pair {
            cell: cell.node,
            node,
            level: packing.tree.nodes()[node].level,
            query: start + offset(pose.node(&packing.tree, cell.origin.1)),
            stored: offset(node),
            root,
            weight: cell.weight,
            threshold: cell.threshold,
        }
    }

    fn push(
        &mut self,
        mut pairs: Vec<Pair>,
        pose: Pose,
        description: usize,
        place: Option<(Rect, usize)>,
    ) {
        pairs.sort_by_key(|pair| pair.node);
        let total = pairs.iter().map(|pair| pair.weight).sum();
        if total > 0.0 {
            self.placements.push(Placement { pairs, total, pose, description, place });
        }
    }

    /// δ of one pair.
    #[inline(always)]
    pub fn delta(&self, pair: &Pair, stored: &[f32]) -> f64 {
        self.ruler.gauge(pair.root).delta(&self.vectors[pair.query..], &stored[pair.stored..])
    }

    /// The best placement on a description; the first, if several are. There is none if each fails
    /// a cell's threshold.
    pub fn score(&self, stored: &[f32]) -> Option<Score> {
        self.score_within(stored, Cutoff::Cumulative(f64::INFINITY)).ok()
    }

    /// As [`Self::score`], or else the deepest level at which a placement was given up.
    pub(super) fn score_within(&self, stored: &[f32], mut cutoff: Cutoff) -> Result<Score, usize> {
        let mut best: Result<Score, usize> = Err(0);
        for placement in 0..self.placements.len() {
            best = match (self.distance(placement, stored, cutoff), best) {
                (Ok(distance), Ok(score)) if distance >= score.distance => best,
                (Ok(distance), _) => {
                    if let Cutoff::Cumulative(limit) = &mut cutoff {
                        *limit = limit.min(distance);
                    }
                    Ok(Score { distance, placement })
                }
                (Err(level), _) => best.map_err(|deepest| deepest.max(level)),
            };
        }
        best
    }

    /// Δ of one placement, or else the level at which it was given up.
    pub(super) fn distance(
        &self,
        placement: usize,
        stored: &[f32],
        cutoff: Cutoff,
    ) -> Result<f64, usize> {
        let placement = &self.placements[placement];
        if self.ruler.unbalanced != Unbalanced::Visual {
            let terms =
                adaptive::differences(&self.ruler, &self.vectors[placement.description..], stored);
            let (sum, count) =
                terms.fold((0.0, 0.0), |(sum, count), (_, term)| (sum + term, count + 1.0));
            return Ok(f64::min(sum / count, 1.0));
        }
        dispatch!(simd::level(), _ => self.add_up(placement, stored, cutoff))
    }

    #[inline(always)]
    fn add_up(&self, placement: &Placement, stored: &[f32], cutoff: Cutoff) -> Result<f64, usize> {
        let most = match cutoff {
            Cutoff::Cumulative(limit) => loosened(limit) * placement.total,
            Cutoff::ByLevel(_) => f64::INFINITY,
        };
        let (mut sum, mut level_sum, mut level_weight) = (0.0, 0.0, 0.0);
        for (number, pair) in placement.pairs.iter().enumerate() {
            let delta = self.delta(pair, stored);
            sum += pair.weight * delta;
            if sum > most || delta > pair.threshold {
                return Err(pair.level);
            }
            if let Cutoff::ByLevel(limit) = cutoff {
                (level_sum, level_weight) =
                    (level_sum + pair.weight * delta, level_weight + pair.weight);
                if placement.pairs.get(number + 1).is_none_or(|next| next.level > pair.level) {
                    if (level_sum / level_weight).clamp(0.0, 1.0) > limit {
                        return Err(pair.level);
                    }
                    (level_sum, level_weight) = (0.0, 0.0);
                }
            }
        }
        Ok((sum / placement.total).min(1.0))
    }

    /// What the head of a row proves of a placement: the root's term, and a bound for each level
    /// that the placement covers wholly.
    ///
    /// δ is a norm, so the mean of a level's δ is at least δ between the level's mean vectors. This
    /// holds for every feature, also where nodes overlap or differ in size.
    pub(super) fn head_terms(&self, placement: &Placement) -> Vec<HeadTerm> {
        let packing = &self.ruler.packing;
        let term = |pairs: &[Pair]| {
            let Pair { level, root, .. } = pairs[0];
            let lightest = pairs.iter().map(|pair| pair.weight).fold(f64::MAX, f64::min);
            let len = self.ruler.gauge(root).len;
            (lightest > 0.0 && pairs.len() == packing.tree.level(level).len()).then(|| HeadTerm {
                query: mean(pairs.iter().map(|pair| &self.vectors[pair.query..]), len),
                column: if root { 0 } else { packing.mean_column(level) },
                level,
                root,
                weight: lightest * pairs.len() as f64 / placement.total,
            })
        };
        placement.pairs.chunk_by(|a, b| a.level == b.level).filter_map(term).collect()
    }
}

/// A limit with room for the rounding in whatever bound is tested against it. Distances are capped
/// at 1, so nothing exceeds a limit of 1.
pub(super) fn loosened(limit: f64) -> f64 {
    if limit >= 1.0 { f64::INFINITY } else { limit + 1e-5 }
}

fn union(a: Rect, b: Rect) -> Rect {
    let (x, y) = (a.x.min(b.x), a.y.min(b.y));
    Rect::new(x, y, a.right().max(b.right()) - x, a.bottom().max(b.bottom()) - y)
}
