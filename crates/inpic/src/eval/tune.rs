//! Chooses a measure for a set of pictures, and judges it on others.

use std::fmt;

use rayon::prelude::*;
use serde::Serialize;

use super::fit::{Fitted, Trial};
use super::score::{Cut, Score, interval};
use super::set::TestSet;
use super::task::{Asker, Options, Task};
use crate::delta::{Changes, Measure, Term};
use crate::feature::{Feature, Metric};
use crate::tree::Partition::{self, Mixed, Nona, Quad, Quin, Shape};
use crate::{Error, Progress, Result};

/// The most pictures to tune on, edited copies included. Their pixels are kept in memory.
const MAX_ITEMS: usize = 1000;
const MAX_FEATURES: usize = 5;
/// A feature that gives less of the distance than this is dropped.
const LEAST_SHARE: f32 = 0.05;
/// What a costlier measure must add to the mean average precision to be preferred.
const MARGIN: f64 = 0.003;

/// The trees that features and metric are chosen on.
const FIRST_TREES: [(Partition, usize); 2] = [(Quad, 2), (Shape, 1)];
/// The trees that are then tried, from the cheapest.
const GRIDS: &[(Partition, usize)] =
    &[(Quad, 0), (Quad, 1), (Quin, 1), (Quad, 2), (Mixed, 2), (Quad, 3)];
const PATTERN_GRIDS: &[(Partition, usize)] = &[(Quad, 2), (Nona, 2), (Quad, 3)];
const SUB_IMAGE_GRIDS: &[(Partition, usize)] = &[(Quad, 1), (Nona, 1), (Quad, 2), (Mixed, 2)];
const SHAPES: &[(Partition, usize)] = &[(Shape, 0), (Shape, 1), (Shape, 2)];

/// What to tune for, and what to judge the result on.
#[derive(Clone, Debug, Default)]
pub struct TuneOptions {
    /// The queries that the measure is meant for.
    pub queries: Options,
    /// Other pictures to judge it on. Without them, a third of the set is held out.
    pub test: Option<TestSet>,
}

/// A tuned measure, and how it does on pictures that it was not tuned on. It prints as a measure
/// file with the figures in comments, and serialises to the line of `inpic tune --json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Tuned {
    /// The measure.
    pub measure: Measure,
    /// The pictures that it was tuned on, edited copies included.
    pub tuned_on: usize,
    /// The threshold that was best on those, and what it lets through of the others.
    #[serde(flatten)]
    pub cut: Cut,
    /// Its mean average precision on the others, less the default measure's.
    pub gain: f64,
    /// A 95% confidence interval of `gain`.
    pub gain_interval: [f64; 2],
    /// How it does on the others.
    pub tuned: Score,
    /// How the default measure does on them.
    pub default: Score,
}

impl TestSet {
    /// Chooses tree, features, metric and weights. The result is the same on every run.
    pub fn tune(&self, options: &TuneOptions, progress: &dyn Progress) -> Result<Tuned> {
        let asked = &options.queries;
        asked.check()?;
        let [own, others] = match &options.test {
            Some(test) => [self.apart_from(test), test.clone()],
            None => self.split(asked.seed),
        };
        let too_few = |_| {
            Error::Invalid(format!(
                "{}: there are too few pictures to tune on some and test on others",
                self.path.display()
            ))
        };
        let others = others.usable().map_err(too_few)?;
        let own = own.sample(MAX_ITEMS / own.copies(), asked.seed).loaded(progress)?;
        let own = own.usable().map_err(too_few)?;
        let measure = choose(&own, asked, progress)?;

        let measures = [("tuned".into(), measure.clone()), ("default".into(), Measure::default())];
        let threshold = own.evaluate(&measures[..1], asked, progress)?.scores[0].cut.threshold;
        let scores = others.evaluate(&measures, asked, progress)?.scores;
        let [tuned, default]: [Score; 2] = scores.try_into().expect("each measure has a score");
        let pairs = tuned.tally.answers.iter().zip(&default.tally.answers);
        let gains: Vec<f64> =
            pairs.map(|(a, b)| a.average_precision - b.average_precision).collect();
        let cut = tuned.tally.cuts().find(|cut| cut.threshold == threshold).unwrap_or_default();
        let (gain, gain_interval) = (tuned.map - default.map, interval(&gains));
        Ok(Tuned { measure, tuned_on: own.items(), cut, gain, gain_interval, tuned, default })
    }

    /// The set without the files of `other`, which may lie in one of its subfolders.
    fn apart_from(&self, other: &Self) -> Self {
        let taken: std::collections::HashSet<_> =
            other.files.iter().flat_map(|file| file.path.canonicalize()).collect();
        self.keeping(|file| {
            !self.files[file].path.canonicalize().is_ok_and(|path| taken.contains(&path))
        })
    }

    /// The files that can be read, with their pixels kept.
    fn loaded(mut self, progress: &dyn Progress) -> Result<Self> {
        progress.stage("reading", Some(self.files.len() as u64));
        self.files.par_iter_mut().try_for_each(|file| {
            file.pixels = file.read(progress);
            progress.advance(1);
            progress.check_cancelled()
        })?;
        Ok(self.keeping(|file| self.files[file].pixels.is_some()))
    }
}

fn choose(set: &TestSet, options: &Options, progress: &dyn Progress) -> Result<Measure> {
    let plain = |(tree, depth), features: &[Feature], metric, mirror| {
        let features = features.iter().map(|&feature| Term { metric, ..feature.into() }).collect();
        let within = options.task == Task::SubImage;
        let weights = Default::default();
        Measure {
            tree,
            depth,
            weights,
            mirror,
            within,
            features,
            root: Vec::new(),
            ..Measure::default()
        }
    };
    let fit = |trial: &Trial, start: &Measure, best: Option<Fitted>| -> Result<Option<Fitted>> {
        let fitted = trial.fit(start, progress)?;
        progress.advance(1);
        Ok(best.filter(|best| fitted.map < best.map + MARGIN).or(Some(fitted)))
    };

    // A feature of several blocks only joins others, which are tried apart.
    let all: Vec<Feature> = Feature::ALL.into_iter().filter(|f| f.blocks().len() == 1).collect();
    let mut starts = Vec::from(FIRST_TREES.map(|tree| plain(tree, &all, None, false)));
    starts.retain(|start| Asker::new(start, options).is_ok());
    progress.stage("choosing features", Some(2 * starts.len() as u64));
    let mut best = None;
    for start in starts {
        let trial = Trial::new(set, &start, options, progress)?;
        for metric in [Metric::L1, Metric::L2] {
            best = fit(
                &trial,
                &start.clone().with(&Changes { metric: Some(metric), ..Changes::default() })?,
                best,
            )?;
        }
    }
    let first = best.take().expect("a quadtree serves every task");
    let (features, metric) = (strongest(&all, &first.shares), first.measure.features[0].metric);

    let trees = match (first.measure.tree, options.task) {
        (Shape, _) => SHAPES,
        (_, Task::Global) => GRIDS,
        (_, Task::Pattern) => PATTERN_GRIDS,
        (_, Task::SubImage) => SUB_IMAGE_GRIDS,
    };
    progress.stage("choosing a tree", Some(trees.len() as u64 + 1));
    let attempt = |tree, mirror, best| {
        let start = plain(tree, &features, metric, mirror);
        fit(&Trial::new(set, &start, options, progress)?, &start, best)
    };
    for &tree in trees {
        best = attempt(tree, false, best)?;
    }
    let tree = best.as_ref().map(|best| (best.measure.tree, best.measure.depth));
    let best = attempt(tree.expect("a tree was tried"), true, best)?;
    Ok(best.expect("a tree was tried").measure)
}

/// The features that give the most of the distance, the strongest first.
fn strongest(features: &[Feature], shares: &[f32]) -> Vec<Feature> {
    let mut ranked: Vec<_> = features.iter().zip(shares).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(a.1));
    let strong = ranked.iter().take_while(|(_, share)| **share >= LEAST_SHARE).count();
    ranked[..strong.clamp(1, MAX_FEATURES)].iter().map(|(feature, _)| **feature).collect()
}

impl Tuned {
    /// What was chosen and how it does, in a few lines.
    pub fn summary(&self) -> [String; 4] {
        let Self { measure, tuned_on, cut, gain, gain_interval: [low, high], tuned, default } =
            self;
        let features: Vec<_> = measure.features.iter().map(|term| term.feature.name()).collect();
        [
            format!(
                "tuned for {} queries on {tuned_on} pictures: {} tree of depth {}, {}",
                tuned.task,
                measure.tree,
                measure.depth,
                features.join(" + ")
            ),
            format!(
                "mean average precision on {} other pictures: {:.3}, against the default measure's {:.3}",
                tuned.pictures, tuned.map, default.map
            ),
            format!(
                "gain {gain:+.3}, 95% interval {low:+.3} to {high:+.3}{}",
                if *low > 0.0 { "" } else { ": not shown to be better than the default" }
            ),
            format!(
                "suggested --threshold {}: precision {:.2} and recall {:.2} on those pictures",
                cut.threshold, cut.precision, cut.recall
            ),
        ]
    }
}

impl fmt::Display for Tuned {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.summary().iter().try_for_each(|line| writeln!(out, "# {line}"))?;
        self.measure.fmt(out)
    }
}
