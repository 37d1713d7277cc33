//! Turns pairs into proposals. Each pair implies a scale, an angle and a position; the pairs of
//! one picture that imply the same vote together.

use std::f32::consts::PI;

use super::levels::{Levels, Place};
use super::nearest::Pair;
use super::probe::Probe;
use crate::Result;
use crate::align::{Area, Guess, Point, Warp};
use crate::anchor::RADIUS;
use crate::store::Part;

/// Two linear parts agree when they differ by less than this share of their size.
const SHAPE_SLACK: f64 = 0.5;
/// A pair agrees with a seed when it is off by less than this share of its distance from it.
const PLACE_SLACK: f64 = 0.3;
/// What each further anchor that agrees adds to the votes, besides its weight.
const BONUS: f32 = 0.25;
/// The most pairs of a cluster's links that are tried as the start of its map.
const MOST_TRIALS: usize = 24;
/// The most proposals for one picture, for each neighbour that a probe may have.
const SEEDS_PER_NEIGHBOUR: usize = 6;

/// A place where a view may hold the query.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Proposal {
    /// The view, as the number of its part of the snapshot and its number there.
    pub part: usize,
    pub view: usize,
    pub guess: Guess,
    /// The weight of the pairs that agree.
    pub votes: f32,
    /// Equal for proposals that are not worth trying twice.
    pub(super) identity: (u32, u32, u32),
}

impl Proposal {
    /// What the votes add to the log odds of a copy. Chance seldom gathers more than three.
    pub fn prior(&self) -> f64 {
        (f64::from(self.votes) / 3.0).ln().clamp(-1.0, 2.0)
    }
}

/// A pair, with the map that it implies.
#[derive(Clone, Copy)]
struct Link {
    pair: Pair,
    from: Point,
    to: Place,
    linear: [[f64; 2]; 2],
    /// Mirrored and negative.
    manner: [bool; 2],
}

/// The proposals that `pairs` make, best first; of lone pairs, only the best `lone`.
pub(super) fn proposals(
    parts: &[Part],
    detail_megapixels: f64,
    probes: &[Probe],
    pairs: &mut [Pair],
    (neighbours, lone): (usize, usize),
) -> Result<impl Iterator<Item = Proposal> + use<>> {
    let mut weights: Vec<f32> = pairs.iter().map(|pair| pair.weight).collect();
    let least = if lone < weights.len() {
        *weights.select_nth_unstable_by(lone, |a, b| b.total_cmp(a)).1
    } else {
        0.0
    };
    pairs.sort_unstable_by_key(|pair| (u64::from(pair.part) << 32) | u64::from(pair.view));
    let (mut links, mut members) = (Vec::new(), Vec::new());
    let (mut clusters, mut kept) = (Vec::new(), Vec::<Link>::new());
    for group in pairs.chunk_by_mut(|a, b| (a.part, a.view) == (b.part, b.view)) {
        if group.iter().map(|pair| pair.weight).sum::<f32>() < least {
            continue;
        }
        let segment = &parts[group[0].part as usize].segment;
        let view = segment.view(group[0].view as usize)?;
        let levels = Levels::new([view.width, view.height], detail_megapixels);
        group.sort_unstable_by_key(|pair| {
            (!pair.weight.to_bits(), pair.probe, pair.place, pair.flipped)
        });
        links.clear();
        links.extend(group.iter().filter_map(|pair| {
            Some(Link::new(*pair, &probes[pair.probe as usize], levels.unpack(pair.place)?))
        }));
        for _ in 0..SEEDS_PER_NEIGHBOUR * neighbours {
            // What is left of a picture's pairs soon weighs too little to make a proposal.
            if links.iter().map(|link| link.pair.weight + BONUS).sum::<f32>() - BONUS < least {
                break;
            }
            take_cluster(&mut links, &mut members);
            let identity = (members[0].pair.probe, members[0].pair.place, members.len().ilog2());
            let votes = votes(&mut members);
            if votes >= least {
                let (part, view) = (group[0].part as usize, group[0].view as usize);
                let links = kept.len()..kept.len() + members.len();
                kept.extend(&members);
                clusters.push((segment.content(view)?, identity, votes, [part, view], links));
            }
        }
    }
    clusters.sort_by(|a, b| b.2.total_cmp(&a.2).then((a.0, a.1).cmp(&(b.0, b.1))));
    // Callers seldom want more than the first few, so each guess is worked out on demand.
    Ok(clusters.into_iter().map(move |(_, identity, votes, [part, view], links)| Proposal {
        part,
        view,
        guess: guess(&kept[links]),
        votes,
        identity,
    }))
}

impl Link {
    fn new(pair: Pair, probe: &Probe, to: Place) -> Self {
        let mirrored = pair.flipped != to.flipped;
        let angle = if mirrored { PI - probe.anchor.angle } else { probe.anchor.angle };
        let (sin, cos) = (to.angle as f32 - angle).sin_cos();
        let turn = [[cos, -sin], [sin, cos]].map(|row| row.map(f64::from));
        let shrink = [if mirrored { -1.0 } else { 1.0 } / probe.step[0], 1.0 / probe.step[1]];
        let linear = [0, 1].map(|i| [0, 1].map(|j| to.step[i] * turn[i][j] * shrink[j]));
        Self { pair, from: probe.at, to, linear, manner: [mirrored, probe.negative] }
    }

    fn agrees_with(&self, seed: &Self) -> bool {
        if self.manner != seed.manner {
            return false;
        }
        let squares = |values: &[f64]| values.iter().map(|value| value * value).sum::<f64>();
        let (own, other) = (self.linear.as_flattened(), seed.linear.as_flattened());
        let mean: [f64; 4] = std::array::from_fn(|i| (own[i] + other[i]) / 2.0);
        let apart: [f64; 4] = std::array::from_fn(|i| own[i] - other[i]);
        if squares(&apart) > SHAPE_SLACK.powi(2) * squares(&mean) {
            return false;
        }
        let from = [0, 1].map(|axis| self.from[axis] - seed.from[axis]);
        let to = [0, 1].map(|axis| self.to.at[axis] - seed.to.at[axis]);
        let off =
            [0, 1].map(|axis| mean[2 * axis] * from[0] + mean[2 * axis + 1] * from[1] - to[axis]);
        squares(&off)
            < PLACE_SLACK.powi(2) * squares(&to) + squares(&self.to.step) + squares(&seed.to.step)
    }
}

/// Moves the strongest link, and those that agree with it, to `members`.
fn take_cluster(links: &mut Vec<Link>, members: &mut Vec<Link>) {
    let seed = links.remove(0);
    members.clear();
    members.push(seed);
    members.extend(links.extract_if(.., |link| link.agrees_with(&seed)));
}

/// One stored anchor found again at a neighbouring scale is little news, so repeats count less,
/// and anchors that agree count for more than their sum.
fn votes(members: &mut [Link]) -> f32 {
    members.sort_by_key(|link| link.pair.place);
    let worth = |same: &[Link]| {
        same[0].pair.weight
            + 0.3 * same[1..].iter().map(|link| link.pair.weight).sum::<f32>()
            + BONUS
    };
    members.chunk_by(|a, b| a.pair.place == b.pair.place).map(worth).sum::<f32>() - BONUS
}

/// The affine map that suits a cluster best, fitted again without the links that it misses most.
fn guess(members: &[Link]) -> Guess {
    let mut weights: Vec<f64> = members.iter().map(|link| f64::from(link.pair.weight)).collect();
    let miss = |warp: &Warp, link: &Link| {
        let [x, y] = warp.apply(link.from);
        ((x - link.to.at[0]).powi(2) + (y - link.to.at[1]).powi(2))
            / (link.to.step[0] * link.to.step[1])
    };
    // Repeats, such as rows of text, smear a cluster. A map through two of its links may suit more.
    let support = |warp: &Warp| {
        let near = members.iter().filter(|link| miss(warp, link) < 1.0);
        near.map(|link| link.pair.weight).sum::<f32>()
    };
    let (first, second) = members.split_at(members.len() / 2);
    let pairs = first.iter().zip(second).step_by(first.len() / MOST_TRIALS + 1);
    let starts = pairs.filter_map(|(a, b)| through(a, b)).chain([least_squares(members, &weights)]);
    let best = starts.map(|warp| (support(&warp), warp)).max_by(|a, b| a.0.total_cmp(&b.0));
    let (_, mut warp) = best.expect("the least squares are among them");
    for _ in 0..if members.len() > 2 { 4 } else { 0 } {
        for (weight, link) in weights.iter_mut().zip(members) {
            *weight = f64::from(link.pair.weight) / (1.0 + miss(&warp, link));
        }
        warp = least_squares(members, &weights);
    }
    let closest = members.iter().map(|link| miss(&warp, link)).fold(f64::INFINITY, f64::min);
    let discs = members.iter().filter(|link| miss(&warp, link) <= closest + 4.0).flat_map(|link| {
        let disc =
            Area::around([link.to.at]).grown(link.to.step.map(|step| step * (RADIUS + 2) as f64));
        [disc.low, disc.high]
    });
    Guess { warp, focus: Area::around(discs), negative: members[0].manner[1] }
}

/// The unstretched map through the points of two links, if they lie far enough apart to fix it.
fn through(a: &Link, b: &Link) -> Option<Warp> {
    let flip = if a.manner[0] { -1.0 } else { 1.0 };
    let (x, y) = (flip * (b.from[0] - a.from[0]), b.from[1] - a.from[1]);
    let (u, v) = (b.to.at[0] - a.to.at[0], b.to.at[1] - a.to.at[1]);
    let [cos, sin] = [u * x + v * y, v * x - u * y].map(|part| part / (x * x + y * y));
    let is_apart = u.hypot(v) > RADIUS as f64 * a.to.step[0] && cos.is_finite();
    is_apart.then(|| Warp::through([[flip * cos, -sin], [flip * sin, cos]], a.from, a.to.at))
}

/// Each link pins its point, and pulls the linear part as would points a few samples from it.
fn least_squares(members: &[Link], weights: &[f64]) -> Warp {
    const LEVER: f64 = 3.0;
    let weighted = || members.iter().zip(weights);
    let total: f64 = weights.iter().sum();
    let mean = |point: fn(&Link) -> Point| {
        [0, 1].map(|i| weighted().map(|(link, w)| w * point(link)[i]).sum::<f64>() / total)
    };
    let (from, to) = (mean(|link| link.from), mean(|link| link.to.at));
    let (mut spread, mut cross) = ([[0.0; 2]; 2], [[0.0; 2]; 2]);
    for (link, weight) in weighted() {
        let [[a, b], [c, d]] = link.linear;
        let lever = LEVER * LEVER * link.to.step[0] * link.to.step[1] / (a * d - b * c).abs();
        for (i, j) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let along = link.from[j] - from[j];
            spread[i][j] +=
                weight * ((link.from[i] - from[i]) * along + if i == j { lever } else { 0.0 });
            cross[i][j] += weight * ((link.to.at[i] - to[i]) * along + lever * link.linear[i][j]);
        }
    }
    let linear = |matrix| Warp::through(matrix, [0.0; 2], [0.0; 2]);
    Warp::through(linear(spread).inverse().then(&linear(cross)).linear_at([0.0; 2]), from, to)
}
