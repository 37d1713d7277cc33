//! Relevance feedback: a probe learns from pictures marked as good or bad results.
//!
//! The paper says only that Luo and Nascimento (2004) adapt weights; the formulas here are ours.
//! Nodes and values that tell the two groups apart gain weight, and the query moves towards the good
//! pictures and away from the bad ones. The result is again a Δ, so searching with it stays exact.

use std::collections::HashMap;

use super::packing::mean;
use super::probe::{Cutoff, Pair};
use super::{Probe, Score};

/// Keeps ratios of small distances in bounds.
const EPSILON: f64 = 0.01;
/// How far the query is pushed from the bad pictures, as a share of the good ones' distance to them.
const REPULSION: f32 = 0.5;
/// How many nodes of a marked picture, from the root down, a tile is compared with.
const MAX_TILES: usize = 85;

/// The descriptions of marked pictures.
pub(crate) struct Feedback<'a> {
    liked: Vec<&'a [f32]>,
    unliked: Vec<&'a [f32]>,
    /// For each liked picture, what the distance of each placement is multiplied by.
    penalties: Vec<Vec<f64>>,
}

/// For each cell of the query, the vectors that it was paired with in some marked pictures.
type Matched<'a> = HashMap<(usize, bool), Vec<&'a [f32]>>;

/// How much better something separates the groups, given its mean distance to each.
fn merit(liked: Option<f64>, unliked: Option<f64>) -> f64 {
    (EPSILON + unliked.unwrap_or(1.0)) / (EPSILON + liked.unwrap_or(1.0))
}

fn average(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

impl<'a> Feedback<'a> {
    pub fn new(probe: &Probe, liked: Vec<&'a [f32]>, unliked: Vec<&'a [f32]>) -> Self {
        let mut feedback = Self { liked, unliked, penalties: Vec::new() };
        feedback.penalties = (0..feedback.liked.len())
            .map(|picture| feedback.tile_penalties(probe, picture))
            .collect();
        feedback
    }

    /// In a sub-image search, only some tiles of a liked picture are what was liked: those that are
    /// near the query and the other liked pictures, and far from the unliked ones. The penalties
    /// have a mean of 1.
    fn tile_penalties(&self, probe: &Probe, picture: usize) -> Vec<f64> {
        if !probe.within {
            return vec![1.0; probe.placements.len()];
        }
        let (packing, gauge) = (&probe.ruler.packing, &probe.ruler.node);
        let penalty = |tile: usize| {
            let tile = &self.liked[picture][packing.vector(tile)];
            let to_nearest = |other: &[f32]| {
                let tiles = 0..packing.tree.nodes().len().min(MAX_TILES);
                tiles
                    .map(|node| gauge.delta(tile, &other[packing.vector(node)]))
                    .fold(1.0, f64::min)
            };
            let others = self
                .liked
                .iter()
                .enumerate()
                .filter(|(other, _)| *other != picture)
                .map(|(_, other)| *other);
            let good = average(others.chain([&probe.vectors[..]]).map(to_nearest));
            1.0 / (1.0 + merit(good, average(self.unliked.iter().copied().map(to_nearest))))
        };
        let tiles =
            probe.placements.iter().map(|placement| placement.place.map_or(0, |(_, node)| node));
        let penalties: Vec<_> = tiles.map(penalty).collect();
        let mean = average(penalties.iter().copied()).unwrap_or(1.0);
        penalties.iter().map(|penalty| penalty / mean).collect()
    }

    /// The score of a liked picture with its tiles' penalties. This is no metric, so no index can
    /// stand in for it.
    pub fn score_liked(&self, probe: &Probe, picture: usize) -> Option<Score> {
        let scores =
            self.penalties[picture].iter().enumerate().filter_map(|(placement, penalty)| {
                let distance =
                    probe.distance(placement, self.liked[picture], Cutoff::Cumulative(1.0)).ok()?;
                Some(Score { distance: (penalty * distance).min(1.0), placement })
            });
        scores.min_by(|a, b| a.distance.total_cmp(&b.distance))
    }

    /// Adapts `probe` to the marks.
    pub fn teach(&self, probe: &mut Probe) {
        let liked = matched(probe, &self.liked, |picture| self.score_liked(probe, picture));
        let unliked = matched(probe, &self.unliked, |picture| probe.score(self.unliked[picture]));
        reweight_nodes(probe, &liked, &unliked);
        reweight_values(probe, &liked, &unliked);
        move_query(probe, &liked, &unliked);
    }
}

fn matched<'a>(
    probe: &Probe,
    pictures: &[&'a [f32]],
    score: impl Fn(usize) -> Option<Score>,
) -> Matched<'a> {
    let mut matched = Matched::new();
    for (number, picture) in pictures.iter().enumerate() {
        for pair in score(number).iter().flat_map(|score| &probe.placements[score.placement].pairs)
        {
            matched.entry((pair.cell, pair.root)).or_default().push(&picture[pair.stored..]);
        }
    }
    matched
}

fn partners<'a>(matched: &Matched<'a>, pair: &Pair) -> impl Iterator<Item = &'a [f32]> {
    matched.get(&(pair.cell, pair.root)).into_iter().flatten().copied()
}

/// One pair for each vector of the query.
fn distinct_pairs(probe: &Probe) -> Vec<Pair> {
    let mut pairs: Vec<_> =
        probe.placements.iter().flat_map(|placement| placement.pairs.iter().copied()).collect();
    pairs.sort_by_key(|pair| pair.query);
    pairs.dedup_by_key(|pair| pair.query);
    pairs
}

pub(super) fn reweight_nodes(probe: &mut Probe, liked: &Matched, unliked: &Matched) {
    let merit_of = |pair: &Pair| {
        let delta =
            |vector| probe.ruler.gauge(pair.root).delta(&probe.vectors[pair.query..], vector);
        (
            pair.query,
            merit(
                average(partners(liked, pair).map(delta)),
                average(partners(unliked, pair).map(delta)),
            ),
        )
    };
    let merits: HashMap<_, _> = distinct_pairs(probe).iter().map(merit_of).collect();
    for placement in &mut probe.placements {
        placement.pairs.iter_mut().for_each(|pair| pair.weight *= merits[&pair.query]);
        placement.total = placement.pairs.iter().map(|pair| pair.weight).sum();
    }
}

/// Needs both groups: with one, values that are 0 in most pictures would take all the weight.
fn reweight_values(probe: &mut Probe, liked: &Matched, unliked: &Matched) {
    let pairs: Vec<_> = distinct_pairs(probe).into_iter().filter(|pair| !pair.root).collect();
    let mean_gaps = |matched: &Matched| {
        let (mut sums, mut total) = (vec![0.0; probe.ruler.node.len], 0.0);
        for pair in &pairs {
            for vector in partners(matched, pair) {
                for ((sum, value), query) in
                    sums.iter_mut().zip(vector).zip(&probe.vectors[pair.query..])
                {
                    *sum += pair.weight * f64::from((value - query).abs());
                }
                total += pair.weight;
            }
        }
        (total > 0.0).then(|| sums.iter().map(|sum| sum / total).collect::<Vec<_>>())
    };
    if let Some((liked, unliked)) = mean_gaps(liked).zip(mean_gaps(unliked)) {
        let merits: Vec<_> = liked
            .iter()
            .zip(unliked)
            .map(|(&liked, unliked)| merit(Some(liked), Some(unliked)))
            .collect();
        probe.ruler.node.reweight(&merits);
    }
}

/// Rocchio's rule, cell by cell.
fn move_query(probe: &mut Probe, liked: &Matched, unliked: &Matched) {
    for pair in distinct_pairs(probe) {
        let len = probe.ruler.gauge(pair.root).len;
        let query = &mut probe.vectors[pair.query..][..len];
        let own = query.to_vec();
        let good = mean(partners(liked, &pair).map(|vector| &vector[..len]).chain([&own[..]]), len);
        let bad = partners(unliked, &pair).next().map(|_| mean(partners(unliked, &pair), len));
        for ((value, good), bad) in query.iter_mut().zip(&good).zip(bad.as_ref().unwrap_or(&good)) {
            *value = (good + REPULSION * (good - bad)).clamp(0.0, 1.0);
        }
    }
}
