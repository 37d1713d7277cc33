//! A Δ as a smooth function of its weights, so that they can be fitted.
//!
//! Each value's difference is multiplied by a gain, e^(its feature's parameter + its own), and each
//! node's weight by e^(its level's parameter + its own). So no weight can turn negative, and at 0
//! the parameters give the measure that the model was made from.

use std::ops::Range;

use fearless_simd::dispatch;

use crate::delta::{Measure, PerNode, Probe, Ruler, Weights};
use crate::feature::Metric;
use crate::{Result, simd};

const LANES: usize = 16;

/// The measure has no features for the root alone, and each of its features is one block of values
/// under L1 or L2.
pub(super) struct Model {
    measure: Measure,
    ruler: Ruler,
    /// Those of the values, the features, the nodes and the levels.
    pub parameters: Vec<f32>,
    starts: [usize; 4],
    gains: Vec<f32>,
    factors: Vec<f32>,
}

/// A query's distance to a picture, and the placement that gives it.
#[derive(Clone, Copy)]
pub(super) struct Distance {
    pub value: f32,
    placement: usize,
}

impl Model {
    pub fn new(measure: &Measure) -> Result<Self> {
        let (_, ruler) = measure.compile()?;
        let (values, tree) = (ruler.node.len, &ruler.packing.tree);
        let nodes = values + ruler.node.norms.len();
        let levels = nodes + tree.nodes().len();
        let mut model = Self {
            measure: measure.clone(),
            parameters: vec![0.0; levels + tree.depth() + 1],
            starts: [0, values, nodes, levels],
            gains: vec![0.0; values],
            factors: vec![0.0; tree.nodes().len()],
            ruler,
        };
        model.refresh();
        Ok(model)
    }

    /// The parameters of single values and of single nodes, which are many and easily overfitted.
    pub fn fine(&self) -> [Range<usize>; 2] {
        [0..self.starts[1], self.starts[2]..self.starts[3]]
    }

    /// The parameters of the features.
    pub fn features(&self) -> Range<usize> {
        self.starts[1]..self.starts[2]
    }

    /// Call it after changing the parameters.
    pub fn refresh(&mut self) {
        let [_, features, nodes, levels] = self.starts;
        for (number, norm) in self.ruler.node.norms.iter().enumerate() {
            for value in norm.values.clone() {
                let exponent = self.parameters[features + number] + self.parameters[value];
                self.gains[value] = norm.scale as f32 * exponent.exp();
            }
        }
        for (number, node) in self.ruler.packing.tree.nodes().iter().enumerate() {
            self.factors[number] =
                (self.parameters[levels + node.level] + self.parameters[nodes + number]).exp();
        }
    }

    /// A constant times the Δ of [`Self::measure`].
    pub fn distance(&self, probe: &Probe, stored: &[f32]) -> Distance {
        let mut best = Distance { value: f32::INFINITY, placement: 0 };
        dispatch!(simd::level(), _ => for (placement, laid) in probe.placements.iter().enumerate() {
            let (mut sum, total) = (0.0, self.total(probe, placement));
            for pair in &laid.pairs {
                let (query, stored) = (&probe.vectors[pair.query..], &stored[pair.stored..]);
                let mut delta = 0.0;
                for norm in &self.ruler.node.norms {
                    delta += self.length(norm.metric, &norm.values, query, stored);
                }
                sum += pair.weight as f32 * self.factors[pair.cell] / total * delta;
                if sum >= best.value {
                    break;
                }
            }
            if sum < best.value {
                best = Distance { value: sum, placement };
            }
        });
        best
    }

    /// Adds `factor` times the derivative of a distance by each parameter to `gradient`.
    pub fn add_gradient(
        &self,
        probe: &Probe,
        stored: &[f32],
        at: Distance,
        factor: f32,
        gradient: &mut [f32],
    ) {
        let [_, features, nodes, levels] = self.starts;
        let total = self.total(probe, at.placement);
        dispatch!(simd::level(), _ => for pair in &probe.placements[at.placement].pairs {
            let share = factor * pair.weight as f32 * self.factors[pair.cell] / total;
            let (query, stored) = (&probe.vectors[pair.query..], &stored[pair.stored..]);
            let mut delta = 0.0;
            for (number, norm) in self.ruler.node.norms.iter().enumerate() {
                let length = self.length(norm.metric, &norm.values, query, stored);
                let values = norm.values.clone();
                let pairs = query[values.clone()].iter().zip(&stored[values.clone()]);
                let gaps = pairs.zip(&self.gains[values.clone()]).map(|((a, b), gain)| gain * (a - b).abs());
                let slopes = gradient[values].iter_mut().zip(gaps);
                if norm.metric == Metric::L1 {
                    slopes.for_each(|(slope, gap)| *slope += share * gap);
                } else if length > 0.0 {
                    let share = share / length;
                    slopes.for_each(|(slope, gap)| *slope += share * gap * gap);
                }
                gradient[features + number] += share * length;
                delta += length;
            }
            let level = self.ruler.packing.tree.nodes()[pair.cell].level;
            gradient[nodes + pair.cell] += share * (delta - at.value);
            gradient[levels + level] += share * (delta - at.value);
        });
    }

    #[inline(always)]
    fn total(&self, probe: &Probe, placement: usize) -> f32 {
        let pairs = probe.placements[placement].pairs.iter();
        pairs.map(|pair| pair.weight as f32 * self.factors[pair.cell]).sum()
    }

    #[inline(always)]
    fn length(&self, metric: Metric, values: &Range<usize>, a: &[f32], b: &[f32]) -> f32 {
        let vectors = [&self.gains[values.clone()], &a[values.clone()], &b[values.clone()]];
        if metric == Metric::L1 {
            add_up(vectors, f32::abs)
        } else {
            add_up(vectors, |gap| gap * gap).sqrt()
        }
    }

    /// The measure that the parameters stand for, with weights of three digits.
    pub fn measure(&self) -> Result<Measure> {
        let mut measure = self.measure.clone();
        let mut tops = Vec::new();
        for (term, norm) in measure.features.iter_mut().zip(&self.ruler.node.norms) {
            let gains = &self.gains[norm.values.clone()];
            let top = gains.iter().copied().fold(0.0, f32::max);
            let powers =
                gains.iter().map(|gain| f64::from(gain / top).powf(norm.metric.exponent()));
            (term.weight, term.dimensions) = (1.0, rounded(powers.collect()));
            term.dimensions.retain(|_| gains.iter().any(|&gain| gain < top));
            tops.push(f64::from(top));
        }
        // The engine scales each feature into [0, 1] by its dimensions' weights; this undoes that.
        let norms = measure.compile()?.1.node.norms;
        let weights = rounded(tops.iter().zip(norms).map(|(top, norm)| top / norm.scale).collect());
        measure.features.iter_mut().zip(weights).for_each(|(term, weight)| term.weight = weight);
        if self.factors.iter().any(|&factor| factor != self.factors[0]) {
            let tree = &self.ruler.packing.tree;
            let weights = self.ruler.weights.of(tree)?.into_iter().zip(&self.factors);
            let weights =
                rounded(weights.map(|(weight, &factor)| weight * f64::from(factor)).collect());
            let ids = tree.nodes().iter().map(|node| node.id.clone());
            measure.weights = Weights::Nodes(PerNode(ids.zip(weights).collect()));
        }
        Ok(measure)
    }
}

#[inline(always)]
fn add_up(vectors: [&[f32]; 3], term: impl Fn(f32) -> f32) -> f32 {
    let [(gains, gains_rest), (a, a_rest), (b, b_rest)] = vectors.map(<[f32]>::as_chunks::<LANES>);
    let mut lanes = [0.0; LANES];
    for ((gains, a), b) in gains.iter().zip(a).zip(b) {
        for lane in 0..LANES {
            lanes[lane] += term(gains[lane] * (a[lane] - b[lane]));
        }
    }
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] += lanes[lane + half];
        }
    }
    let rest = gains_rest.iter().zip(a_rest).zip(b_rest);
    rest.fold(lanes[0], |sum, ((gain, a), b)| sum + term(gain * (a - b)))
}

/// Weights as shares of the largest, to three significant digits.
fn rounded(weights: Vec<f64>) -> Vec<f64> {
    let top = weights.iter().copied().fold(0.0, f64::max);
    let round = |weight: f64| format!("{:.2e}", weight / top).parse().expect("it is a number");
    weights.into_iter().map(round).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::eval::task::{Asker, Options, Task};
    use crate::{Channels, Picture, Rect};

    const PART: Rect = Rect { x: 25, y: 25, width: 50, height: 50 };

    fn blotches(random: &mut fastrand::Rng) -> Picture {
        let data = (0..6 * 6 * 3).map(|_| random.u8(..)).collect();
        Picture::new(6, 6, Channels::Rgb, data).unwrap().resized(48, 40)
    }

    /// For each task: a model with random parameters, its options, and some pictures.
    fn cases() -> impl Iterator<Item = (Model, Options, Vec<Picture>)> {
        let text = "features = [{ name = 'histogram', metric = 'l1' }, { name = 'moments', metric = 'l2' }]";
        let mut random = fastrand::Rng::with_seed(1);
        Task::ALL.into_iter().map(move |task| {
            let mut model = Model::new(&text.parse().unwrap()).unwrap();
            let fitted =
                if task == Task::Pattern { model.starts[2] } else { model.parameters.len() };
            model.parameters[..fitted].fill_with(|| 2.0 * random.f32() - 1.0);
            model.refresh();
            let pictures = (0..8).map(|_| blotches(&mut random)).collect();
            (model, Options { task, ..Options::default() }, pictures)
        })
    }

    #[test]
    fn the_engine_ranks_by_the_measure_as_the_model_does() {
        for (model, options, pictures) in cases() {
            let [start, tuned] = [model.measure.clone(), model.measure().unwrap()]
                .map(|m| Asker::new(&m, &options).unwrap());
            let probes = [&start, &tuned].map(|asker| asker.probe(&pictures[0], PART).unwrap());
            let ratio = |picture: &Picture| {
                let values = start.recipe.values(picture, 0);
                f64::from(model.distance(&probes[0], &values).value)
                    / probes[1].score(&values).unwrap().distance
            };
            for picture in &pictures[2..] {
                assert!(
                    (ratio(picture) / ratio(&pictures[1]) - 1.0).abs() < 0.005,
                    "{}",
                    options.task
                );
            }
        }
    }

    #[test]
    fn the_gradient_is_the_slope_of_the_distance() {
        for (mut model, options, pictures) in cases() {
            let asker = Asker::new(&model.measure, &options).unwrap();
            let (probe, values) =
                (asker.probe(&pictures[0], PART).unwrap(), asker.recipe.values(&pictures[1], 0));
            let mut gradient = vec![0.0; model.parameters.len()];
            model.add_gradient(
                &probe,
                &values,
                model.distance(&probe, &values),
                1.0,
                &mut gradient,
            );
            for (number, expected) in gradient.into_iter().enumerate() {
                let [above, below, _] = [0.01, -0.02, 0.01].map(|step| {
                    model.parameters[number] += step;
                    model.refresh();
                    model.distance(&probe, &values).value
                });
                assert!(
                    ((above - below) / 0.02 - expected).abs() < 5e-5,
                    "{} {number}",
                    options.task
                );
            }
        }
    }
}
