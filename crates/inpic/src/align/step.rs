//! One Gauss-Newton step towards a better warp.
//!
//! Each block of cells has its own gain and bias, so no change of tone matters, and pulls in
//! inverse proportion to what is left over, so captions and unrelated parts hardly pull at all.

use fearless_simd::{dispatch, f32x16, prelude::*};

use super::patch::{BLOCK, Patch, block_sums};
use super::warp::Warp;
use crate::simd;

/// Shift (2), linear part (4) and perspective (2).
const PARAMETERS: usize = 8;
/// The variance of noise in a cell, in squared grey levels.
const NOISE: f32 = 0.15;
/// The share of a block's variance that even a perfect fit leaves over.
const MISFIT: f32 = 0.02;
/// How strongly a warp is drawn towards no stretch where the pixels leave it free.
const STRETCH_PRIOR: f64 = 600.0;

/// How much a warp may bend.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Freedom {
    /// Shift, turn and scale.
    Unstretched,
    Affine,
    Perspective,
}

/// A better warp, and how many cells it moved the patch's corners by.
pub(super) fn step(patch: &Patch, warp: &Warp, freedom: Freedom) -> Option<(Warp, f64)> {
    let half = patch.cells.map(|side| side as f64 / 2.0);
    let radius = half[0].max(half[1]);
    let free = if freedom == Freedom::Perspective { PARAMETERS } else { 6 };
    let (mut matrix, mut pull) = dispatch!(simd::level(), simd => {
        normal_equations(simd, &batches(simd, patch, radius as f32), free)
    });

    (0..PARAMETERS).for_each(|i| matrix[i][i] += 2.0 + 1e-3 * matrix[i][i]);

    let to_target = Warp::scaled([radius; 2], half).then(&patch.to_target);
    let [[a, b], [c, d]] = warp.linear_at(warp.inverse().apply(to_target.apply([0.0; 2])));
    let power = a * a + b * b + c * c + d * d;
    let stretches = [
        ((a * a + b * b - c * c - d * d) / (2.0 * power), 2, 5, -1.0),
        ((a * c + b * d) / power, 3, 4, 1.0),
    ];
    let prior = STRETCH_PRIOR * if freedom == Freedom::Unstretched { 1e3 } else { 1.0 };
    for (stretch, i, j, sign) in stretches {
        let slopes = [(i, 0.5 / radius), (j, sign * 0.5 / radius)];
        for (row, slope) in slopes {
            pull[row] -= prior * slope * stretch;
            slopes.iter().for_each(|&(column, other)| matrix[row][column] += prior * slope * other);
        }
    }

    let p = solve(matrix, pull, free)?.map(|cells| cells / radius);
    let change = Warp([[1.0 + p[2], p[3], p[0]], [p[4], 1.0 + p[5], p[1]], [-p[6], -p[7], 1.0]]);
    let moved = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]].map(|[u, v]| {
        let corner = [u * half[0] / radius, v * half[1] / radius];
        let [x, y] = change.apply(corner);
        (x - corner[0]).abs().max((y - corner[1]).abs()) * radius
    });
    Some((
        warp.then(&to_target.inverse()).then(&change).then(&to_target),
        moved.into_iter().fold(0.0, f64::max),
    ))
}

/// Sums over the cells of sixteen blocks, one block a lane. With `t` the target, `p` the pattern,
/// and `x` and `y` the target's slopes, they are of 1, t, p, x, y, tt, pp, tp, xx, xy, yy, xt, yt,
/// xp and yp. The last two rows are the blocks' places.
type Batch = [[f32; 16]; 18];

/// The blocks of a patch, with places in units of `radius` from its centre.
#[inline(always)]
fn batches<S: Simd>(simd: S, patch: &Patch, radius: f32) -> Vec<Batch> {
    let [across, down] = patch.blocks(1);
    let groups = across.div_ceil(4);
    let mut batches = vec![[[0.0; 16]; 18]; (groups * down).div_ceil(4)];
    let place =
        |first: usize, axis: usize| (first as f32 + 2.5 - patch.cells[axis] as f32 / 2.0) / radius;
    for i in 0..groups * down {
        let (x, y) = (i % groups * 4 * BLOCK, i / groups * BLOCK);
        let mut put = |row: usize, four| batches[i / 4][row].as_chunks_mut().0[i % 4] = four;
        for (j, &four) in four_blocks(simd, patch, x, y).as_chunks::<4>().0.iter().enumerate() {
            for (k, &sums) in block_sums(four).as_chunks::<4>().0.iter().enumerate() {
                put(4 * j + k, sums);
            }
        }
        put(16, [0, 1, 2, 3].map(|block| place(x + block * BLOCK, 0)));
        put(17, [place(y, 1); 4]);
    }
    batches
}

/// The sums of each column of the four blocks from cell `(x, y)` rightwards. Values and slopes are
/// those of squares of four cells, which keeps steps from overshooting on sharp edges.
#[inline(always)]
fn four_blocks<S: Simd>(simd: S, patch: &Patch, x: usize, y: usize) -> [f32x16<S>; 16] {
    let zero = f32x16::splat(simd, 0.0);
    let mut sums = [zero; 16];
    for row in y..y + BLOCK {
        let ([a, b, c, d], [e, f, g, h]) =
            (square(simd, &patch.target, x, row), square(simd, &patch.pattern, x, row));
        let p = (e + f + g + h).mul_add(0.25, -128.0);
        let absent = p.is_nan();
        let (one, p) = (absent.select(zero, zero + 1.0), absent.select(zero, p));
        let t = (a + b + c + d).mul_add(0.25, -128.0) * one;
        let (dx, dy) = ((b + d - a - c) * 0.5 * one, (c + d - a - b) * 0.5 * one);
        for (sum, term) in sums.iter_mut().zip([one, t, p, dx, dy]) {
            *sum += term;
        }
        let left = [t, p, t, dx, dx, dy, dx, dy, dx, dy];
        let right = [t, p, p, dx, dy, dy, t, t, p, p];
        for i in 0..left.len() {
            sums[5 + i] = left[i].mul_add(right[i], sums[5 + i]);
        }
    }
    sums
}

#[inline(always)]
fn square<S: Simd>(simd: S, plane: &crate::Plane<f32>, x: usize, y: usize) -> [f32x16<S>; 4] {
    let (upper, lower) = (&plane.row(y)[x..x + 17], &plane.row(y + 1)[x..x + 17]);
    [
        simd::load(simd, upper, 0),
        simd::load(simd, upper, 1),
        simd::load(simd, lower, 0),
        simd::load(simd, lower, 1),
    ]
}

/// The equations for the first `free` parameters.
#[inline(always)]
fn normal_equations<S: Simd>(
    simd: S,
    batches: &[Batch],
    free: usize,
) -> ([[f64; PARAMETERS]; PARAMETERS], [f64; PARAMETERS]) {
    let (zero, one) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 1.0));
    let (mut matrix, mut pull) = ([[zero; PARAMETERS]; PARAMETERS], [zero; PARAMETERS]);
    for batch in batches {
        let mut rows = [zero; 18];
        for (row, values) in rows.iter_mut().zip(batch) {
            *row = f32x16::load_array_ref(simd, values);
        }
        let [n, t, p, dx, dy, tt, pp, tp, xx, xy, yy, xt, yt, xp, yp, _, u, v] = rows;
        let share = one / n.max(1.0);
        let (mean_t, mean_p) = (t * share, p * share);
        let (tt, pp) = ((tt - t * mean_t).max(0.0), (pp - p * mean_p).max(0.0));
        let gain = ((tt + n * NOISE) / (pp + n.max(1.0) * NOISE)).sqrt().max(0.2).min(5.0);
        let left_over = (tt + gain * (gain * pp - (tp - t * mean_p) * 2.0)).max(0.0);
        let weight = n.simd_lt(6.0).select(zero, one / ((left_over + tt * MISFIT) * share + NOISE));
        let (xx, xy, yy) = (xx - dx * dx * share, xy - dx * dy * share, yy - dy * dy * share);
        let along_x = gain * (xp - dx * mean_p) - (xt - dx * mean_t);
        let along_y = gain * (yp - dy * mean_p) - (yt - dy * mean_t);

        let by_x = [one, zero, u, v, zero, zero, u * u, u * v];
        let by_y = [zero, one, zero, zero, u, v, u * v, v * v];
        for row in 0..free {
            let (a, b) = (weight * by_x[row], weight * by_y[row]);
            pull[row] += a * along_x + b * along_y;
            let (a, b) = (a * xx + b * xy, a * xy + b * yy);
            for column in 0..=row {
                matrix[row][column] += a * by_x[column] + b * by_y[column];
            }
        }
    }
    let mut totals = ([[0.0; PARAMETERS]; PARAMETERS], [0.0; PARAMETERS]);
    for (row, sums) in matrix[..free].iter().enumerate() {
        totals.1[row] = pull[row].reduce_sum().into();
        for (column, sum) in sums[..=row].iter().enumerate() {
            let total = sum.reduce_sum().into();
            (totals.0[row][column], totals.0[column][row]) = (total, total);
        }
    }
    totals
}

/// Solves the first `size` of some symmetric, positive definite equations; the other unknowns are 0.
fn solve(
    mut matrix: [[f64; PARAMETERS]; PARAMETERS],
    mut right: [f64; PARAMETERS],
    size: usize,
) -> Option<[f64; PARAMETERS]> {
    for i in 0..size {
        let pivot = matrix[i];
        for j in i + 1..size {
            let factor = matrix[j][i] / pivot[i];
            matrix[j].iter_mut().zip(pivot).for_each(|(value, pivot)| *value -= factor * pivot);
            right[j] -= factor * right[i];
        }
    }
    let mut unknowns = [0.0; PARAMETERS];
    for i in (0..size).rev() {
        let known: f64 = (i + 1..size).map(|j| matrix[i][j] * unknowns[j]).sum();
        unknowns[i] = (right[i] - known) / matrix[i][i];
    }
    unknowns.iter().all(|value| value.is_finite()).then_some(unknowns)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::align::patch::tests::random_patch;

    #[test]
    fn block_sums_equal_plain_sums() {
        let mut rng = fastrand::Rng::with_seed(7);
        for (level, _) in
            simd::levels().into_iter().flat_map(|level| (0..10).map(move |i| (level, i)))
        {
            let patch = random_patch(&mut rng);
            let batch = dispatch!(level, simd => batches(simd, &patch, 1.0))[0];
            for block in 0..4 {
                let sums = batch.map(|row| row[block]);
                let mut plain = [0.0; 15];
                for (x, y) in (0..16).map(|i| (4 * block + i % 4, i / 4)) {
                    let square = |plane: &crate::Plane<f32>| {
                        [0, 1, 2, 3].map(|i| plane.at(x + i % 2, y + i / 2))
                    };
                    let [a, b, c, d] = square(&patch.target);
                    let (t, p) = (
                        (a + b + c + d) / 4.0 - 128.0,
                        square(&patch.pattern).iter().sum::<f32>() / 4.0 - 128.0,
                    );
                    let (x, y) = ((b - a + d - c) / 2.0, (c - a + d - b) / 2.0);
                    let terms = [
                        1.0,
                        t,
                        p,
                        x,
                        y,
                        t * t,
                        p * p,
                        t * p,
                        x * x,
                        x * y,
                        y * y,
                        x * t,
                        y * t,
                        x * p,
                        y * p,
                    ];
                    plain
                        .iter_mut()
                        .zip(terms)
                        .filter(|_| !p.is_nan())
                        .for_each(|(sum, term)| *sum += term);
                }
                assert!(
                    plain.iter().zip(sums).all(|(plain, sum)| (plain - sum).abs() < 0.1),
                    "{plain:?} {sums:?}"
                );
            }
        }
    }
}
