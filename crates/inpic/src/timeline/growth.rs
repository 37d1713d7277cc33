//! How far a match reaches along time, from what each frame says for or against it.

use std::ops::Range;

use crate::Result;

/// The run of `gains` with the largest sum, if any is above 0.
pub(crate) fn best_run(gains: impl IntoIterator<Item = f32>) -> Option<Range<usize>> {
    let (mut best, mut best_sum) = (None, 0.0);
    let (mut start, mut sum) = (0, 0.0);
    for (at, gain) in gains.into_iter().enumerate() {
        if sum <= 0.0 {
            (start, sum) = (at, 0.0);
        }
        sum += gain;
        if sum > best_sum {
            (best, best_sum) = (Some(start..at + 1), sum);
        }
    }
    best
}

/// Grows `seed` both ways within `bounds`, as far as the sum of `gain` peaks.
///
/// A walk gives up once its sum is `patience` below that peak. One that gets to a bound first
/// keeps all it passed, so a clip with a spoilt end is still reported whole.
pub(crate) fn grow(
    seed: Range<usize>,
    bounds: Range<usize>,
    patience: f32,
    mut gain: impl FnMut(usize) -> Result<f32>,
) -> Result<Range<usize>> {
    let mut walk = |steps: &mut dyn ExactSizeIterator<Item = usize>| -> Result<usize> {
        let all = steps.len();
        let (mut kept, mut fall) = (0, 0.0);
        for (taken, at) in steps.enumerate() {
            fall -= gain(at)?;
            if fall < 0.0 {
                (kept, fall) = (taken + 1, 0.0);
            } else if fall > patience {
                return Ok(kept);
            }
        }
        Ok(all)
    };
    let before = walk(&mut (bounds.start..seed.start).rev())?;
    Ok(seed.start - before..seed.end + walk(&mut (seed.end..bounds.end))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_run_has_the_largest_sum_of_all_runs() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let gains: Vec<f32> = (0..rng.usize(0..12)).map(|_| rng.i8(-5..5).into()).collect();
            let sum = |run: Range<usize>| gains[run].iter().sum::<f32>();
            let runs = (0..=gains.len()).flat_map(|end| (0..end).map(move |start| start..end));
            assert_eq!(best_run(gains.clone()).map_or(0.0, sum), runs.map(sum).fold(0.0, f32::max));
        }
    }

    #[test]
    fn growth_crosses_short_gaps_and_stops_at_long_ones() {
        let grown = |marks: &str, seed| {
            let gain = |at: usize| Ok(if marks.as_bytes()[at] == b'#' { 1.0 } else { -1.0 });
            grow(seed, 0..marks.len(), 2.5, gain).unwrap()
        };
        assert_eq!(grown("#...###..###...##", 5..6), 4..12);
        assert_eq!(grown("..###..", 3..4), 0..7);
    }
}
