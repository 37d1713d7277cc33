//! How good one query's ranking is.

/// The steps of recall in a precision-recall curve.
pub(super) const RECALL_STEPS: usize = 20;

/// Where the right answers stand among all items.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Ranking {
    /// Each right answer and its rank from 1, best first.
    pub answers: Vec<(usize, usize)>,
}

impl Ranking {
    /// Ranks all items but `ignored` by their `distances`. A wrong answer wins a tie, so that a
    /// measure gains nothing from the order of the files.
    pub fn new(
        distances: &[f32],
        relevant: impl Iterator<Item = usize>,
        ignored: Option<usize>,
    ) -> Self {
        let mut right: Vec<usize> = relevant.collect();
        right.sort_by(|&a, &b| distances[a].total_cmp(&distances[b]));
        let limits: Vec<f32> = right.iter().map(|&item| distances[item]).collect();
        let next = |distance: f32| limits.partition_point(|&limit| limit < distance);
        // How many wrong answers come just before each right one.
        let mut wrong = vec![0; right.len() + 1];
        distances.iter().for_each(|&distance| wrong[next(distance)] += 1);
        right.iter().copied().chain(ignored).for_each(|item| wrong[next(distances[item])] -= 1);
        let answers = right.into_iter().zip(wrong).scan(0, |rank, (item, wrong)| {
            *rank += wrong + 1;
            Some((item, *rank))
        });
        Self { answers: answers.collect() }
    }

    /// The share of right answers down to each right answer.
    pub fn precisions(&self) -> impl Iterator<Item = f64> {
        self.answers.iter().zip(1_u32..).map(|(&(_, rank), found)| f64::from(found) / rank as f64)
    }

    pub fn average_precision(&self) -> f64 {
        self.precisions().sum::<f64>() / self.answers.len() as f64
    }

    /// The right answers among the first `count`.
    pub fn found_in(&self, count: usize) -> usize {
        self.answers.partition_point(|&(_, rank)| rank <= count)
    }

    /// The share of the right answers that come within twice their number.
    pub fn bullseye(&self) -> f64 {
        self.found_in(2 * self.answers.len()) as f64 / self.answers.len() as f64
    }

    /// The best precision at each step of recall or beyond.
    pub fn curve(&self) -> [f64; RECALL_STEPS + 1] {
        let mut curve = [0.0_f64; RECALL_STEPS + 1];
        for (precision, found) in self.precisions().zip(1..) {
            let step = found * RECALL_STEPS / self.answers.len();
            curve[step] = curve[step].max(precision);
        }
        (0..RECALL_STEPS).rev().for_each(|step| curve[step] = curve[step].max(curve[step + 1]));
        curve
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worked_example() {
        // Right, wrong, right, three wrong, right; item 0 is the query.
        let distances = [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.7];
        let ranking = Ranking::new(&distances, [1, 3, 6].into_iter(), Some(0));
        assert_eq!(ranking.answers, [(1, 1), (3, 3), (6, 7)]);
        assert_eq!(ranking.average_precision(), (1.0 + 2.0 / 3.0 + 3.0 / 7.0) / 3.0);
        assert_eq!(ranking.bullseye(), 2.0 / 3.0);
        let curve = ranking.curve();
        assert_eq!(
            [0, 6, 7, 13, 14, 20].map(|step| curve[step]),
            [1.0, 1.0, 2.0 / 3.0, 2.0 / 3.0, 3.0 / 7.0, 3.0 / 7.0]
        );
    }

    #[test]
    fn ranks_are_those_of_a_full_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let items: Vec<(u8, bool)> =
                (0..random.usize(2..40)).map(|_| (random.u8(..8), random.bool())).collect();
            let distances: Vec<f32> = items.iter().map(|item| item.0.into()).collect();
            let mut order: Vec<usize> = (1..items.len()).collect();
            order.sort_by_key(|&item| items[item]);
            let expected: Vec<_> =
                order.into_iter().zip(1..).filter(|&(item, _)| items[item].1).collect();
            let relevant = (1..items.len()).filter(|&item| items[item].1);
            assert_eq!(Ranking::new(&distances, relevant, Some(0)).answers, expected);
        }
    }
}
