//! The paper's approximate searches: VN, GVN and Partial Matching.
//!
//! Each compares histograms of nodes to pick a few seeds, origins where the query may lie, and
//! then settles on one of them by the true distance.

use std::array::from_fn;
use std::collections::HashSet;
use std::sync::LazyLock;

use super::array::Array;
use super::exact::Windows;
use super::options::{Method, SearchOptions, Work};
use super::query::{Node, Query};
use super::ranking::Key;
use super::region::{Point, Region, add, cube, flat, subtract, volume};
use super::tree::Tree;
use crate::tree::child_offsets;

/// Where a node's children start, in quarters of its side: the real ones first, each kind in order.
static CHILDREN: LazyLock<Vec<Point>> =
    LazyLock::new(|| child_offsets::<3>().into_iter().map(|[x, y, z]| [z, y, x]).collect());

/// An origin to try.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Seed {
    pub origin: Point,
    /// A distance that its window cannot beat.
    floor: f64,
}

/// A node of the data, real or virtual, scored against a node of the query.
#[derive(Clone, Copy)]
struct Scored {
    origin: Point,
    score: f64,
    /// The least that the query's node would add to the distance of a window that puts it here.
    cost: f64,
}

/// The search of one item's nodes.
pub(super) struct Descent<'a> {
    pub query: &'a Query,
    pub options: &'a SearchOptions,
    pub tree: &'a Tree<'a>,
    /// The whole item, for nodes that are finer than the tree's leaves.
    pub samples: Option<&'a Array>,
    pub work: &'a mut Work,
}

/// The node of the query that the method ends with.
fn probe(query: &Query, method: Method) -> &Node {
    if method == Method::Vn { &query.root } else { &query.representative }
}

/// Whether the tree alone has every node that the method will look at.
pub(super) fn suffices(tree: &Tree, query: &Query, method: Method) -> bool {
    let side = probe(query, method).side;
    let finest = if method == Method::Pm { side } else { side.div_ceil(2) };
    tree.sides().any(|stored| stored <= finest)
}

/// The origins that [`settle`] may visit.
pub(super) fn reach(query: &Query, options: &SearchOptions, seeds: &[Seed]) -> Option<Region> {
    let margin = strides(query, options).sum();
    Some(Region::around(seeds.iter().map(|seed| seed.origin))?.grown([margin; 3]))
}

fn strides(query: &Query, options: &SearchOptions) -> impl Iterator<Item = usize> {
    let first = if options.refine { probe(query, options.method).side / 4 } else { 0 };
    (0..usize::BITS).map(move |halvings| first >> halvings).take_while(|&stride| stride > 0)
}

/// Those of the 3^k points within `stride` of `centre` on each axis that lie in `region`.
fn neighbours(centre: Point, stride: usize, region: Region) -> impl Iterator<Item = Point> {
    let back = cube(3, stride);
    let moved = CHILDREN.iter().map(move |step| add(centre, step.map(|step| step * stride)));
    moved.filter_map(move |moved| {
        let nearest = region.nearest(moved, back);
        (add(nearest, back) == moved).then_some(nearest)
    })
}

/// The best of `seeds` by the true distance, refined if the options say so.
pub(super) fn settle(
    windows: &Windows,
    options: &SearchOptions,
    seeds: &[Seed],
    work: &mut Work,
) -> Option<Key> {
    let mut tried = HashSet::new();
    let mut better = |best: Key, origin: Point| match tried.insert(origin) {
        true => best.min(Key::new(windows.distance(origin, best.distance()), windows.item, origin)),
        false => best,
    };
    let mut best = better(Key::last_at(f64::INFINITY), seeds.first()?.origin);
    for seed in seeds {
        if seed.floor <= best.distance() {
            best = better(best, seed.origin);
        }
    }
    for stride in strides(windows.query, options) {
        best = neighbours(best.origin, stride, windows.origins).fold(best, &mut better);
    }
    work.windows += tried.len() as u64;
    Some(best)
}

impl Descent<'_> {
    /// The origins to try, most promising first.
    pub fn seeds(&mut self) -> Vec<Seed> {
        let origins = Region::origins(self.tree.shape, self.query.shape);
        let plain = |origin| Seed { origin, floor: 0.0 };
        if self.options.method == Method::Pm {
            return self.partial_matching(origins).into_iter().map(plain).collect();
        }
        let (whole, below) =
            (&self.query.root, |score, t: Option<f64>| t.is_none_or(|t| score < t));
        let root = self.tree.shape.into_iter().fold(1, usize::max).next_power_of_two();
        let start = self.score_at(whole, [0; 3], root);
        let generalised = self.options.method == Method::Gvn;
        let part = &self.query.representative;
        let is_whole = part.side == whole.side;
        let mut found = self.descend(whole, start, root, generalised && is_whole);
        if !generalised {
            return vec![plain(origins.nearest(found[0].origin, [0; 3]))];
        }
        if !below(found[0].score, self.options.query_threshold) {
            return Vec::new();
        }
        if !is_whole {
            let start = self.score_at(part, found[0].origin, whole.side);
            found = self.descend(part, start, whole.side, true);
        }
        found.retain(|node| below(node.score, self.options.representative_threshold));
        found.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        let seed = |node: &Scored| {
            let origin = origins.nearest(node.origin, part.region.start);
            let in_place = add(origin, part.region.start) == node.origin;
            let binding = in_place && self.query.part_side <= part.side;
            Seed { origin, floor: if binding { node.cost } else { 0.0 } }
        };
        found.iter().map(seed).collect()
    }

    /// Algorithm 1, from `start`, a node of `side`, down to the side of `target`. Returns the nodes
    /// scored in the last step, the chosen one first; all 3^k of them if `complete`.
    fn descend<'n>(
        &mut self,
        target: &'n Node,
        start: Scored,
        side: usize,
        complete: bool,
    ) -> Vec<Scored> {
        let (mut found, mut side) = (vec![start], side);
        while side > target.side {
            let (parent, cell) = (found[0], (side / 4).max(1));
            let cells = Region {
                start: parent.origin.map(|at| at / cell),
                shape: cube(self.query.k, side / cell),
            };
            let histograms = self.histograms(cell, cells);
            // A node of side 2 has no quarters, so no virtual children.
            let step = |query: &Query, real: bool| -> Vec<Scored> {
                let offsets =
                    CHILDREN.iter().filter(|o| o.contains(&1) != real && (real || side > 2));
                let origins =
                    offsets.map(|offset| add(parent.origin, offset.map(|o| o * side / 4)));
                let inside = |origin: &Point| (0..3).all(|a| origin[a] < self.tree.shape[a]);
                let score = |origin: Point| {
                    let start = subtract(origin.map(|at| at / cell), cells.start);
                    let child = Region { start, shape: cube(query.k, side / 2 / cell) };
                    let score = query.score(target, &histograms.sum(child));
                    // In the last step the cells are the places of the target's children.
                    let is_last = complete && side / 2 == target.side;
                    let place = |part: &'n Node| {
                        let offset = subtract(part.region.start, target.region.start);
                        (part, histograms.at(add(start, offset.map(|at| at / cell))))
                    };
                    let parts = target.children.iter().filter(|_| is_last);
                    Scored { origin, score, cost: query.cost(&Vec::from_iter(parts.map(place))) }
                };
                origins.filter(inside).map(score).collect()
            };
            let best = |nodes: &[Scored]| {
                (0..nodes.len()).min_by(|&a, &b| nodes[a].score.total_cmp(&nodes[b].score))
            };
            found = step(self.query, true);
            let mut chosen = best(&found).expect("the first child holds real samples");
            let aligned = found[chosen].score <= parent.score + self.options.tolerance;
            if !aligned || (complete && side / 2 == target.side) {
                found.extend(step(self.query, false));
                chosen = if aligned { chosen } else { best(&found).unwrap_or(chosen) };
            }
            found.swap(0, chosen);
            self.work.nodes += found.len() as u64;
            side /= 2;
        }
        found
    }

    /// The origins at and around the real node that is most like the representative.
    fn partial_matching(&mut self, origins: Region) -> Vec<Point> {
        let (query, part) = (self.query, &self.query.representative);
        let mut best = Key::last_at(f64::INFINITY);
        for cells in self.tree.grid(part.side).tiles(cube(query.k, 1 << (12 / query.k))) {
            let histograms = self.histograms(part.side, cells);
            for (cell, counts) in cells.points().zip(histograms.counts.chunks(query.lanes.len())) {
                let origin = cell.map(|at| at * part.side);
                best = best.min(Key::new(query.score(part, counts), 0, origin));
            }
            self.work.nodes += volume(cells.shape) as u64;
        }
        let places = Region { start: part.region.start, ..origins };
        let around = neighbours(best.origin, part.side / 2, places);
        let mut valid: Vec<Point> = around.map(|place| subtract(place, places.start)).collect();
        valid.sort_by_key(|&origin| add(origin, places.start) != best.origin);
        if valid.is_empty() { vec![origins.nearest(best.origin, places.start)] } else { valid }
    }

    fn score_at(&mut self, target: &Node, origin: Point, side: usize) -> Scored {
        let cell = side.div_ceil(2);
        let cells = Region { start: origin, shape: cube(self.query.k, side) }.cells(cell);
        let counts = self.histograms(cell, cells).sum(Region::whole(cells.shape));
        self.work.nodes += 1;
        Scored { origin, score: self.query.score(target, &counts), cost: 0.0 }
    }

    /// The histograms of `cells` of `side`, from the coarsest stored level that can give them.
    fn histograms(&self, side: usize, cells: Region) -> Histograms {
        let lanes = self.query.lanes.len();
        let mut counts = vec![0; volume(cells.shape) * lanes];
        if let Some(stored) = self.tree.sides().rfind(|&stored| stored <= side) {
            let (grid, level) = (self.tree.grid(stored), self.tree.level(stored));
            let nodes = cells.scaled(side / stored).intersection(&grid);
            let cell_of =
                |node: Point| from_fn(|a| (node[a] >> (side / stored).ilog2()) - cells.start[a]);
            let mut places = Vec::with_capacity(volume(nodes.shape));
            nodes.points().for_each(|node| {
                places.push((flat(node, grid.shape), flat(cell_of(node), cells.shape) * lanes));
            });
            for (lane, &bin) in self.query.lanes.iter().enumerate() {
                let Some(mut list) = level.list(bin) else { continue };
                for &(node, place) in &places {
                    let count: &mut u32 = &mut counts[place + lane];
                    *count = count.saturating_add(list.get(node));
                }
            }
        } else if let Some(samples) = self.samples {
            for (cell, counts) in cells.points().zip(counts.chunks_mut(lanes)) {
                let region = Region::single(cell).scaled(side);
                let region = region.intersection(&Region::whole(samples.shape));
                if !region.is_empty() {
                    counts.copy_from_slice(&self.query.count(samples, region));
                }
            }
        }
        Histograms { shape: cells.shape, lanes, counts }
    }
}

/// A histogram for each cell of a box.
struct Histograms {
    shape: Point,
    lanes: usize,
    counts: Vec<u32>,
}

impl Histograms {
    fn at(&self, cell: Point) -> &[u32] {
        &self.counts[flat(cell, self.shape) * self.lanes..][..self.lanes]
    }

    fn sum(&self, cells: Region) -> Vec<u32> {
        let mut sum = vec![0_u32; self.lanes];
        cells.points().map(|cell| self.at(cell)).for_each(|counts| {
            sum.iter_mut().zip(counts).for_each(|(sum, &count)| *sum = sum.saturating_add(count));
        });
        sum
    }
}
