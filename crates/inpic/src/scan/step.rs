//! Moves a pose towards the best fit, by Gauss-Newton on place and size.

use fearless_simd::{dispatch, f32x16, prelude::*};

use super::ink::Pose;
use super::look::{Look, square};
use crate::align::Warp;
use crate::simd;

/// A step moves no further than this many cells, beyond which slopes predict nothing.
const LONGEST: f64 = 0.8;

/// The pairs that are multiplied, of: the change of the expected slopes with x, with y and with
/// size; the seen slopes; the expected ones.
#[rustfmt::skip]
const PRODUCTS: [[usize; 2]; 15] = [
    [0, 0], [0, 1], [0, 2], [1, 1], [1, 2], [2, 2],
    [0, 3], [1, 3], [2, 3], [0, 4], [1, 4], [2, 4],
    [3, 4], [4, 4], [3, 3],
];

pub(super) struct Step {
    pub pose: Pose,
    /// In cells.
    pub moved: f64,
    /// Of the blurred slopes, before the step.
    pub correlation: f64,
}

impl Look {
    /// One step from `pose`, at which this look was taken.
    pub fn step(&self, pose: &Pose) -> Step {
        let sums = dispatch!(simd::level(), simd => normal_equations(simd, self)).map(f64::from);
        let [xx, xy, xs, yy, ys, ss, xo, yo, so, xe, ye, se, oe, ee, oo] = sums;
        let (gain, correlation) = (oe / (ee + 1e-6), oe / (ee * oo + 1e-6).sqrt());
        // A little damping holds still whatever the edges leave free.
        let hold = 0.01 * (xx + yy) + 1e-6;
        let inverse =
            Warp([[xx + hold, xy, xs], [xy, yy + hold, ys], [xs, ys, ss + hold]]).inverse();
        let pull = [gain * xe - xo, gain * ye - yo, gain * se - so];
        let contrast = (gain / correlation.max(0.3).sqrt()).max(0.05);
        let [x, y, growth] = inverse.0.map(|row| {
            let length = row.iter().zip(pull).map(|(a, b)| a * b).sum::<f64>() / contrast;
            length.clamp(-LONGEST, LONGEST)
        });
        Step {
            pose: pose.nudged(1.0 + growth / f64::from(self.radius()), self.centre, [x, y]),
            moved: x.abs().max(y.abs()) + growth.abs(),
            correlation,
        }
    }

    fn radius(&self) -> f32 {
        self.size[0].max(self.size[1]) as f32 / 2.0
    }
}

/// The sums of [`PRODUCTS`]. All terms are means of four squares, which widens the reach of a step.
#[inline(always)]
fn normal_equations<S: Simd>(simd: S, look: &Look) -> [f32; 15] {
    let (stride, radius) = (look.stride, look.radius());
    let mut sums = [f32x16::splat(simd, 0.0); 15];
    let lanes = f32x16::load_array(simd, std::array::from_fn(|lane| lane as f32));
    for y in 0..look.size[1] - 2 {
        let v = (y as f32 + 1.5 - look.size[1] as f32 / 2.0) / radius;
        for x in (0..stride).step_by(16) {
            let u = (lanes + (x as f32 + 1.5 - look.size[0] as f32 / 2.0)) * radius.recip();
            let at = y * stride + x;
            let mut least = simd::load(simd, &look.weight, at);
            for offset in [1, stride, stride + 1] {
                least = least.min(simd::load(simd, &look.weight, at + offset));
            }
            // Where only the outer side of an outline is in view, it still places the template.
            let weight = least.sqrt();
            for axis in 0..2 {
                let [expected, by_x, by_y] = square(simd, &look.expected.damped[axis], at, stride);
                let seen = square(simd, &look.seen.damped[axis], at, stride)[0];
                let terms = [by_x, by_y, u.mul_add(by_x, by_y * v), seen, expected];
                for (sum, [a, b]) in sums.iter_mut().zip(PRODUCTS) {
                    *sum = (terms[a] * weight).mul_add(terms[b], *sum);
                }
            }
        }
    }
    let mut totals = [0.0; 15];
    for (total, sum) in totals.iter_mut().zip(sums) {
        *total = sum.reduce_sum();
    }
    totals
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scan::look::tests::random_look;

    #[test]
    fn the_normal_equations_equal_plain_sums() {
        let mut rng = fastrand::Rng::with_seed(4);
        for level in simd::levels().into_iter().cycle().take(12) {
            let look = random_look(&mut rng);
            let ([width, height], mut plain) = (look.size, [0.0; 15]);
            for (x, y) in (0..width - 2).flat_map(|x| (0..height - 2).map(move |y| (x, y))) {
                let four = |cells: &[f32]| {
                    [0, 1, 2, 3].map(|i| cells[(y + i / 2) * look.stride + x + i % 2])
                };
                let weight = four(&look.weight).into_iter().fold(1.0, f32::min).sqrt();
                let [u, v] = [(x, width), (y, height)]
                    .map(|(t, side)| (t as f32 + 1.5 - side as f32 / 2.0) / look.radius());
                for axis in 0..2 {
                    let [a, b, c, d] = four(&look.expected.damped[axis]);
                    let (by_x, by_y) = ((b + d - a - c) / 2.0, (c + d - a - b) / 2.0);
                    let seen = four(&look.seen.damped[axis]).iter().sum::<f32>() / 4.0;
                    let terms = [by_x, by_y, u * by_x + v * by_y, seen, (a + b + c + d) / 4.0];
                    for (sum, [a, b]) in plain.iter_mut().zip(PRODUCTS) {
                        *sum += weight * terms[a] * terms[b];
                    }
                }
            }
            let sums = dispatch!(level, simd => normal_equations(simd, &look));
            assert!(sums.iter().zip(plain).all(|(a, b)| (a - b).abs() < 1e-4 * plain[0]));
        }
    }
}
