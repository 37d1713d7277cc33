//! The figures of a measure, gathered query by query.

use std::path::PathBuf;

use serde::Serialize;

use super::edits::EDITS;
use super::ranking::{RECALL_STEPS, Ranking};
use super::set::{Query, TestSet, Truth};
use super::task::Task;

/// Thresholds are tried in steps of one over this.
const THRESHOLDS: usize = 10_000;
const RESAMPLES: usize = 2000;

/// How some measures did on one test.
#[derive(Clone, Debug, PartialEq)]
pub struct Evaluation {
    /// The folder or table of the test.
    pub path: PathBuf,
    /// In the order that the measures were given in.
    pub scores: Vec<Score>,
}

/// How one measure did. It serialises to a line of `inpic eval --json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Score {
    /// The measure's name.
    pub measure: String,
    /// Mean average precision. A query's own picture is left out of its ranking.
    pub map: f64,
    /// A 95% confidence interval of `map`, from resampling the queries.
    pub map_interval: [f64; 2],
    /// The share of right answers among the first ten.
    pub precision_at_10: f64,
    /// The share of the right answers that come within twice their number. As in MPEG-7, the
    /// query's own picture is one of them.
    pub bullseye: f64,
    /// The threshold with the best balance (F1) of precision and recall.
    #[serde(flatten)]
    pub cut: Cut,
    /// The time to describe a decoded picture.
    pub describe_ms: f64,
    /// The median time to find the 20 nearest to a described query.
    pub search_ms: f64,
    /// What an index keeps of a picture.
    pub bytes_per_picture: u64,
    /// The kind of query.
    pub task: Task,
    /// What made an answer right.
    pub truth: Truth,
    /// The pictures searched, edited copies included.
    pub pictures: usize,
    /// The queries asked.
    pub queries: usize,
    /// The best precision at or past a recall of 0, 0.05, … 1, averaged over the queries.
    pub curve: Vec<f64>,
    /// For each class or edit, the mean precision at the ranks of its pictures.
    pub breakdown: Vec<(String, f64)>,
    /// The measure itself, as the text of a measure file.
    #[serde(skip)]
    pub definition: String,
    #[serde(skip)]
    pub(super) tally: Tally,
}

/// What a threshold lets through, over all queries together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Cut {
    /// α, the greatest distance of a result.
    pub threshold: f64,
    /// The share of the results that are right; 0 if there are none.
    pub precision: f64,
    /// The share of the right answers that are results.
    pub recall: f64,
}

/// One query's figures.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Answer {
    pub average_precision: f64,
    precision_at_10: f64,
    bullseye: f64,
    curve: [f64; RECALL_STEPS + 1],
    /// The number of a class or an edit, and a precision for it.
    parts: Vec<(usize, f64)>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Tally {
    pub answers: Vec<Answer>,
    /// How many pairs, and how many right ones, each threshold is the first to let through.
    pairs: Vec<[u64; 2]>,
}

impl Tally {
    pub fn new() -> Self {
        Self { answers: Vec::new(), pairs: vec![[0; 2]; THRESHOLDS + 1] }
    }

    /// Adds a query that is at `distances` from the items of `set`.
    pub fn add(&mut self, set: &TestSet, query: Query, distances: &[f32]) {
        let own = set.own_item(query);
        let step = |item: usize| (f64::from(distances[item]) * THRESHOLDS as f64).ceil() as usize;
        (0..distances.len())
            .filter(|&item| Some(item) != own)
            .for_each(|item| self.pairs[step(item)][0] += 1);
        set.relevant(query).for_each(|item| self.pairs[step(item)][1] += 1);

        let ranking = Ranking::new(distances, set.relevant(query), own);
        let average_precision = ranking.average_precision();
        let edits = ranking.answers.iter().map(|(item, _)| (item % set.copies()).wrapping_sub(1));
        self.answers.push(Answer {
            average_precision,
            precision_at_10: ranking.found_in(10) as f64 / 10.0,
            bullseye: Ranking::new(distances, set.relevant(query).chain(own), None).bullseye(),
            curve: ranking.curve(),
            parts: match set.truth {
                Truth::Classes => vec![(query.group, average_precision)],
                Truth::Edits => edits.zip(ranking.precisions()).collect(),
                Truth::Judgements => Vec::new(),
            },
        });
    }

    /// Adds the queries of `later`.
    pub fn join(&mut self, later: Self) {
        self.answers.extend(later.answers);
        let counts = self.pairs.as_flattened_mut().iter_mut();
        counts.zip(later.pairs.as_flattened()).for_each(|(count, more)| *count += more);
    }

    /// What each threshold lets through, from the lowest.
    pub fn cuts(&self) -> impl Iterator<Item = Cut> {
        let relevant: u64 = self.pairs.iter().map(|pairs| pairs[1]).sum();
        self.pairs.iter().enumerate().scan([0; 2], move |sum, (step, pairs)| {
            *sum = [sum[0] + pairs[0], sum[1] + pairs[1]];
            Some(Cut {
                threshold: step as f64 / THRESHOLDS as f64,
                precision: sum[1] as f64 / sum[0].max(1) as f64,
                recall: sum[1] as f64 / relevant as f64,
            })
        })
    }

    /// The middle of the first run of thresholds with the best F1, which leaves a margin each way.
    fn best_cut(&self) -> Cut {
        let f1 = |cut: &Cut| {
            cut.precision * cut.recall / (cut.precision + cut.recall).max(f64::MIN_POSITIVE)
        };
        let best = self.cuts().map(|cut| f1(&cut)).fold(0.0, f64::max);
        let run: Vec<Cut> = self
            .cuts()
            .skip_while(|cut| f1(cut) < best)
            .take_while(|cut| f1(cut) == best)
            .collect();
        run[run.len() / 2]
    }

    /// The figures of quality. Those of time and size are left at 0.
    pub fn into_score(self, measure: String, set: &TestSet, task: Task) -> Score {
        let mean = |figure: &dyn Fn(&Answer) -> f64| {
            self.answers.iter().map(figure).sum::<f64>() / self.answers.len() as f64
        };
        let names: Vec<&str> = match set.truth {
            Truth::Edits => EDITS.iter().map(|edit| edit.name).collect(),
            _ => set.groups.iter().map(|group| group.name.as_str()).collect(),
        };
        let mut sums = vec![(0.0, 0.0); names.len()];
        for &(part, precision) in self.answers.iter().flat_map(|answer| &answer.parts) {
            sums[part] = (sums[part].0 + precision, sums[part].1 + 1.0);
        }
        let asked = names.into_iter().zip(sums).filter(|(_, (_, count))| *count > 0.0);
        let precisions: Vec<f64> =
            self.answers.iter().map(|answer| answer.average_precision).collect();
        Score {
            measure,
            map: mean(&|answer| answer.average_precision),
            map_interval: interval(&precisions),
            precision_at_10: mean(&|answer| answer.precision_at_10),
            bullseye: mean(&|answer| answer.bullseye),
            cut: self.best_cut(),
            describe_ms: 0.0,
            search_ms: 0.0,
            bytes_per_picture: 0,
            task,
            truth: set.truth,
            pictures: set.items(),
            queries: self.answers.len(),
            curve: (0..=RECALL_STEPS).map(|step| mean(&|answer| answer.curve[step])).collect(),
            breakdown: asked.map(|(name, (sum, count))| (name.into(), sum / count)).collect(),
            definition: String::new(),
            tally: self,
        }
    }
}

/// The percentile bootstrap's 95% interval for the mean of `values`.
pub(super) fn interval(values: &[f64]) -> [f64; 2] {
    let (mut random, count) = (fastrand::Rng::with_seed(0), values.len());
    let mut resample = || (0..count).map(|_| values[random.usize(..count)]).sum::<f64>();
    let mut means: Vec<f64> = (0..RESAMPLES).map(|_| resample() / count as f64).collect();
    means.sort_by(f64::total_cmp);
    [means[RESAMPLES / 40], means[RESAMPLES - 1 - RESAMPLES / 40]]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::eval::set::Group;

    #[test]
    fn the_interval_is_two_standard_errors_each_way() {
        let values: Vec<f64> = (0..400).map(|number| f64::from(number % 2)).collect();
        let [low, high] = interval(&values);
        assert!((low - 0.451).abs() < 0.006 && (high - 0.549).abs() < 0.006, "{low} to {high}");
    }

    #[test]
    fn a_worked_example() {
        let class = Group { name: "near".into(), files: vec![0, 1, 2] };
        let set =
            TestSet::of_groups("set".as_ref(), Truth::Classes, vec!["".into(); 8], vec![class]);
        let mut tally = Tally::new();
        tally.add(&set, set.queries[0], &[0.0, 0.125, 1.0, 0.25, 0.5, 0.5, 0.5, 0.5]);
        let score = tally.into_score("measure".into(), &set, Task::Global);
        let map = (1.0 + 2.0 / 7.0) / 2.0;
        assert_eq!((score.map, score.precision_at_10, score.bullseye), (map, 0.2, 2.0 / 3.0));
        assert_eq!(score.cut, Cut { threshold: 0.1875, precision: 1.0, recall: 0.5 });
        assert_eq!(score.breakdown, [("near".into(), map)]);
    }
}
