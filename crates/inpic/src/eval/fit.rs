//! Fits the weights of a measure to some queries.
//!
//! Each step draws queries, and for each some right and some wrong answers. The loss is the
//! surprise at a right answer being picked from among the wrong ones, when the chance of a pick
//! falls exponentially with distance. Adam follows its gradient, against a prior that holds the
//! weights of single values and nodes together, and the more so the fewer the queries are.

use fastrand::Rng;
use rayon::prelude::*;

use super::model::Model;
use super::ranking::Ranking;
use super::set::{Query, TestSet};
use super::task::{Asker, Options, Task};
use crate::delta::{Measure, Probe};
use crate::{Progress, Result};

/// How often each query is drawn on average, unless that takes more than `MAX_STEPS`.
const EPOCHS: usize = 16;
const MAX_STEPS: usize = 150;
/// The most queries in a step. A small set gives each step a quarter of its own.
const QUERIES_PER_STEP: usize = 16;
const RIGHT: usize = 6;
const WRONG: usize = 24;
const RATE: f32 = 0.1;
/// The precision of the prior, in queries' worth of evidence.
const PRIOR: f32 = 0.3;
/// The mean distance when fitting starts, in units over which a chance falls by e.
const SHARPNESS: f32 = 12.0;
const MAX_QUERIES: usize = 400;
/// The queries that a fitted measure is scored on.
const SCORED: usize = 128;

/// A set's pictures and queries, described by one tree and its features.
pub(super) struct Trial<'a> {
    set: &'a TestSet,
    options: &'a Options,
    items: Vec<Vec<f32>>,
    queries: Vec<Example>,
}

struct Example {
    query: Query,
    probe: Probe,
    right: Vec<usize>,
}

pub(super) struct Fitted {
    pub measure: Measure,
    /// Mean average precision on the pictures that it was fitted to.
    pub map: f64,
    /// How much of a typical distance each feature gives.
    pub shares: Vec<f32>,
}

impl<'a> Trial<'a> {
    /// Describes a `set` that keeps its pixels.
    pub fn new(
        set: &'a TestSet,
        measure: &Measure,
        options: &'a Options,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let asker = Asker::new(measure, options)?;
        let pixels = |file: usize| {
            progress
                .check_cancelled()
                .map(|()| set.files[file].pixels.as_deref().expect("the pixels are kept"))
        };
        let items = (0..set.searched).into_par_iter().map(|file| {
            Ok(set
                .items_of(pixels(file)?)
                .map(|item| asker.recipe.values(&item, 0))
                .collect::<Vec<_>>())
        });
        let items = items.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        let queries = set
            .some_queries(options.queries.unwrap_or(MAX_QUERIES), options.seed)
            .into_par_iter()
            .map(|query| {
                let probe = asker.probe(pixels(query.file)?, options.part_of(query, set.truth))?;
                Ok(Example { query, probe, right: set.relevant(query).collect() })
            });
        Ok(Self { set, options, items, queries: queries.collect::<Result<_>>()? })
    }

    /// Fits the weights of `start`, which differs from the trial's measure in its metrics at most.
    pub fn fit(&self, start: &Measure, progress: &dyn Progress) -> Result<Fitted> {
        let mut model = Model::new(start)?;
        // Every feature starts with an equal say, whatever its scale.
        let (sizes, features) = (self.feature_sizes(&model), model.features());
        for (parameter, size) in model.parameters[features.clone()].iter_mut().zip(sizes) {
            *parameter = (SHARPNESS / features.len() as f32 / size.max(1e-4)).ln();
        }
        model.refresh();
        // A pattern brings its own node weights.
        let free =
            if self.options.task == Task::Pattern { features.end } else { model.parameters.len() };
        let mut moments = vec![(0.0_f32, 0.0_f32); free];
        let mut random = Rng::with_seed(self.options.seed);
        let batch = QUERIES_PER_STEP.min(self.queries.len().div_ceil(4));
        let steps = (EPOCHS * self.queries.len() / batch).min(MAX_STEPS);
        for step in 1..=steps {
            progress.check_cancelled()?;
            let draws: Vec<Rng> = (0..batch).map(|_| random.fork()).collect();
            let parts: Vec<_> =
                draws.into_par_iter().map(|draw| self.gradient(&model, draw)).collect();
            let mean = |number: usize| {
                parts.iter().map(|part| part[number]).sum::<f32>() / parts.len() as f32
            };
            let mut gradient: Vec<f32> = (0..model.parameters.len()).map(mean).collect();
            for number in model.fine().into_iter().flatten() {
                gradient[number] += PRIOR / self.queries.len() as f32 * model.parameters[number];
            }
            let rate = RATE * (1.0 - step as f32 / steps as f32).sqrt();
            let unbiased = [0.9_f32, 0.99].map(|decay| 1.0 - decay.powi(step as i32));
            for ((parameter, slope), (mean, square)) in
                model.parameters.iter_mut().zip(gradient).zip(&mut moments)
            {
                (*mean, *square) =
                    (0.9 * *mean + 0.1 * slope, 0.99 * *square + 0.01 * slope * slope);
                *parameter -=
                    rate * (*mean / unbiased[0]) / ((*square / unbiased[1]).sqrt() + 1e-6);
            }
            model.refresh();
        }
        let sizes = self.feature_sizes(&model);
        let total = sizes.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        let shares = sizes.iter().map(|size| size / total).collect();
        Ok(Fitted { measure: model.measure()?, map: self.map(&model), shares })
    }

    /// The gradient of the loss of one query.
    fn gradient(&self, model: &Model, mut random: Rng) -> Vec<f32> {
        let Example { query, probe, right } = &self.queries[random.usize(..self.queries.len())];
        let mut items: Vec<usize> =
            (0..RIGHT).map(|_| right[random.usize(..right.len())]).collect();
        let drawn = (0..8 * WRONG).map(|_| random.usize(..self.items.len()));
        let own = self.set.own_item(*query);
        items.extend(
            drawn
                .filter(|&item| Some(item) != own && right.binary_search(&item).is_err())
                .take(WRONG.min(self.items.len())),
        );

        let distances: Vec<_> =
            items.iter().map(|&item| model.distance(probe, &self.items[item])).collect();
        let least = distances.iter().map(|distance| distance.value).fold(f32::INFINITY, f32::min);
        let odds: Vec<f32> =
            distances.iter().map(|distance| (least - distance.value).max(-60.0).exp()).collect();
        let against: f32 = odds[RIGHT..].iter().sum();
        let pull: f32 = odds[..RIGHT].iter().map(|odds| 1.0 / (odds + against)).sum();
        let mut gradient = vec![0.0; model.parameters.len()];
        for (place, ((item, at), odds)) in items.into_iter().zip(distances).zip(odds).enumerate() {
            let factor = if place < RIGHT { against / (odds + against) } else { -odds * pull };
            if factor.abs() > 1e-4 {
                model.add_gradient(
                    probe,
                    &self.items[item],
                    at,
                    factor / RIGHT as f32,
                    &mut gradient,
                );
            }
        }
        gradient
    }

    /// What each feature adds to the distance of a random pair, which is also that distance's
    /// derivative by the feature's parameter.
    fn feature_sizes(&self, model: &Model) -> Vec<f32> {
        const PAIRS: usize = 500;
        let pairs = PAIRS.min(self.queries.len() * self.items.len());
        let (mut random, mut gradient) = (Rng::with_seed(0), vec![0.0; model.parameters.len()]);
        for Example { probe, .. } in self.queries.iter().cycle().take(pairs) {
            let item = &self.items[random.usize(..self.items.len())];
            model.add_gradient(
                probe,
                item,
                model.distance(probe, item),
                1.0 / pairs as f32,
                &mut gradient,
            );
        }
        gradient[model.features()].to_vec()
    }

    fn map(&self, model: &Model) -> f64 {
        let precisions =
            self.queries.par_iter().take(SCORED).map(|Example { query, probe, right }| {
                let distances: Vec<f32> =
                    self.items.iter().map(|item| model.distance(probe, item).value).collect();
                Ranking::new(&distances, right.iter().copied(), self.set.own_item(*query))
                    .average_precision()
            });
        let precisions: Vec<f64> = precisions.collect();
        precisions.iter().sum::<f64>() / precisions.len() as f64
    }
}
