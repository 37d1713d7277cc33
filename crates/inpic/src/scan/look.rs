//! One close look at a place: the slopes that the picture has there, beside those that it would
//! have if the template were laid over it.
//!
//! Slopes make the outline count like any other edge, whatever the background. All planes here are
//! read as one run of cells, so a neighbour is an offset, and what wraps around has no weight.

use fearless_simd::{dispatch, f32x16, prelude::*};

use super::ink::{Ink, Layer, Pose};
use crate::align::Area;
use crate::{Plane, simd};

/// Cells around the template, from which its background is guessed.
const RIM: usize = 2;
/// A cell of a plain rectangle counts when this much of it is inside.
const INSIDE: f32 = 0.93;
/// Slopes below this many grey levels a cell may be noise.
pub(super) const NOISE: f32 = 3.0;

/// Slopes across and down, each for a square of four cells.
pub(super) struct Slopes {
    pub plain: [Vec<f32>; 2],
    /// With the square roots of their lengths, so that one strong edge cannot decide.
    pub damped: [Vec<f32>; 2],
}

pub(super) struct Look {
    /// The window's columns and rows.
    pub size: [usize; 2],
    pub stride: usize,
    /// The middle of the window, in the picture's cells.
    pub centre: [f64; 2],
    pub seen: Slopes,
    pub expected: Slopes,
    /// How much each square is the template's, from 0 to 1.
    pub weight: Vec<f32>,
    /// The mean tones of the picture, the template and the background, where there is ink.
    pub tones: [f32; 3],
}

impl Slopes {
    fn new(cells: usize) -> Self {
        let [plain, damped] = [(); 2].map(|()| [(); 2].map(|()| vec![0.0; cells]));
        Self { plain, damped }
    }

    /// The plain slopes of sixteen squares.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, at: usize) -> [f32x16<S>; 2] {
        [simd::load(simd, &self.plain[0], at), simd::load(simd, &self.plain[1], at)]
    }

    #[inline(always)]
    fn store<S: Simd>(&mut self, at: usize, [x, y]: [f32x16<S>; 2]) {
        let damping = (x * x + y * y + NOISE * NOISE).sqrt().sqrt().recip();
        for (axis, slope) in [x, y].into_iter().enumerate() {
            slope.store_slice(&mut self.plain[axis][at..at + 16]);
            (slope * damping).store_slice(&mut self.damped[axis][at..at + 16]);
        }
    }
}

impl Look {
    /// Looks at `focus` of the ink, which `pose` lays on `plane`.
    pub fn new(ink: &Ink, pose: &Pose, focus: &Area, plane: &Plane, is_halved: bool) -> Self {
        let Area { low, high } = pose.place(focus);
        let rim = if ink.is_masked { RIM as f64 } else { 0.0 };
        let corner = low.map(|t| t.round() - rim);
        let size = [0, 1].map(|axis| ((high[axis].round() + rim - corner[axis]) as usize).max(2));
        let drawn = ink.draw(&pose.then(1.0, corner.map(|t| -t)), size, is_halved);
        let centre = [0, 1].map(|axis| corner[axis] + size[axis] as f64 / 2.0);
        let corner = corner.map(|t| t as isize);
        dispatch!(simd::level(), simd => slopes(simd, drawn, ink.is_masked, plane, corner, size, centre))
    }
}

/// The mean of a square of four cells, and its slopes across and down.
#[inline(always)]
pub(super) fn square<S: Simd>(simd: S, cells: &[f32], at: usize, stride: usize) -> [f32x16<S>; 3] {
    let (upper, lower) = (&cells[at..at + 17], &cells[at + stride..at + stride + 17]);
    let (a, b) = (simd::load(simd, upper, 0), simd::load(simd, upper, 1));
    let (c, d) = (simd::load(simd, lower, 0), simd::load(simd, lower, 1));
    [(a + b + c + d) * 0.25, (b + d - a - c) * 0.5, (c + d - a - b) * 0.5]
}

#[inline(always)]
fn slopes<S: Simd>(
    simd: S,
    drawn: Layer,
    is_masked: bool,
    plane: &Plane,
    corner: [isize; 2],
    size: [usize; 2],
    centre: [f64; 2],
) -> Look {
    let stride = drawn.paint.width();
    let (cells, zero) = (stride * size[1], f32x16::splat(simd, 0.0));
    let (mut paint, mut alpha) = (drawn.paint.into_vec(), drawn.alpha.into_vec());
    paint.resize(cells + 16, 0.0);
    alpha.resize(cells + 16, 0.0);
    let mut picture = vec![0.0; cells + 16];
    let nearest = |t: isize, side: usize| t.clamp(0, side as isize - 1) as usize;
    for (y, out) in (corner[1]..).zip(picture[..cells].chunks_exact_mut(stride)) {
        let row = plane.row(nearest(y, plane.height()));
        match row.get(corner[0] as usize..).and_then(|row| row.get(..stride)) {
            Some(row) => out.iter_mut().zip(row).for_each(|(out, &tone)| *out = tone.into()),
            None => {
                (corner[0]..).zip(out).for_each(|(x, out)| *out = row[nearest(x, row.len())].into())
            }
        }
    }
    let behind = if is_masked {
        background(simd, &picture, &alpha, stride)
    } else {
        for (paint, alpha) in paint.iter_mut().zip(&mut alpha) {
            (*paint, *alpha) = (*paint / alpha.max(INSIDE), f32::from(*alpha >= INSIDE));
        }
        vec![0.0; cells + 16]
    };

    let [mut seen, mut expected] = [(); 2].map(|()| Slopes::new(cells + 16));
    let (mut weights, mut sums) = (vec![0.0; cells + 16], [zero; 4]);
    let lanes = f32x16::load_array(simd, std::array::from_fn(|lane| lane as f32));
    for y in 0..size[1] - 1 {
        for x in (0..stride).step_by(16) {
            let at = y * stride + x;
            let (tone, ink) =
                (square(simd, &picture, at, stride), square(simd, &paint, at, stride));
            let (cover, behind) =
                (square(simd, &alpha, at, stride), square(simd, &behind, at, stride)[0]);
            let weight = if is_masked { cover[0] * 2.0 } else { cover[0] * 4.0 - 3.0 };
            let weight = (lanes + x as f32)
                .simd_lt(size[0] as f32 - 1.0)
                .select(weight.max(0.0).min(1.0), zero);
            weight.store_slice(&mut weights[at..at + 16]);
            seen.store(at, [tone[1], tone[2]]);
            expected.store(at, [ink[1] - behind * cover[1], ink[2] - behind * cover[2]]);
            let solid = weight * cover[0] * cover[0];
            let copy = ink[0] + behind - behind * cover[0];
            for (sum, term) in sums.iter_mut().zip([tone[0], copy, behind, zero + 1.0]) {
                *sum = solid.mul_add(term, *sum);
            }
        }
    }
    let total = sums[3].reduce_sum() + 1e-6;
    let tones =
        [sums[0].reduce_sum() / total, sums[1].reduce_sum() / total, sums[2].reduce_sum() / total];
    Look { size, stride, centre, seen, expected, weight: weights, tones }
}

/// The mean of the uncovered cells within two of each cell, or failing those, of all of them.
#[inline(always)]
fn background<S: Simd>(simd: S, picture: &[f32], alpha: &[f32], stride: usize) -> Vec<f32> {
    let (cells, lead, zero) = (picture.len() - 16, 2 * stride + 2, f32x16::splat(simd, 0.0));
    let mut sums = [(); 2].map(|()| vec![0.0; cells + 2 * lead + 32]);
    let mut totals = [zero; 2];
    for at in (0..cells).step_by(16) {
        let clear = simd::load(simd, alpha, at).mul_add(-3.0, 1.0).max(0.0);
        let clear = clear * clear;
        for (i, term) in [clear * simd::load(simd, picture, at), clear].into_iter().enumerate() {
            term.store_slice(&mut sums[i][lead + at..][..16]);
            totals[i] += term;
        }
    }
    for sums in &mut sums {
        for (step, end) in [(stride, cells + 16), (1, cells)] {
            for at in (0..end).step_by(16) {
                let mut sum = zero;
                for i in 0..5 {
                    sum += simd::load(simd, sums, at + i * step);
                }
                sum.store_slice(&mut sums[at..at + 16]);
            }
        }
    }
    let mean = totals[0].reduce_sum() / (totals[1].reduce_sum() + 1e-6);
    let [mut tones, counts] = sums;
    for (tone, count) in tones.iter_mut().zip(counts) {
        *tone = (*tone + 0.05 * mean) / (count + 0.05);
    }
    tones
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// Noise under a noisy mask, at the best instruction set.
    pub fn random_look(rng: &mut fastrand::Rng) -> Look {
        let size = [rng.usize(12..50), rng.usize(8..20)];
        let mut noise = |most: f32| {
            Plane::from_fn(size[0].next_multiple_of(16), size[1], |_, _| most * rng.f32())
        };
        let (drawn, plane) = (Layer { paint: noise(99.0), alpha: noise(1.0) }, noise(255.0));
        let plane = plane.map(|tone| tone as u8);
        dispatch!(simd::level(), simd => slopes(simd, drawn, true, &plane, [0; 2], size, [0.0; 2]))
    }

    #[test]
    fn the_background_is_the_plain_mean_of_the_clear_cells_nearby() {
        let mut rng = fastrand::Rng::with_seed(3);
        for level in simd::levels().into_iter().cycle().take(12) {
            let (stride, rows) = (16 * rng.usize(1..4), rng.usize(2..12));
            let cells = stride * rows;
            let picture: Vec<f32> = (0..cells + 16).map(|_| 255.0 * rng.f32()).collect();
            let alpha: Vec<f32> = (0..cells + 16).map(|_| rng.bool().into()).collect();
            let sums = |places: &mut dyn Iterator<Item = usize>| {
                let clear = places.filter(|&at| at < cells && alpha[at] == 0.0);
                clear.fold((0.0, 0.0), |(tones, count), at| (tones + picture[at], count + 1.0))
            };
            let (all, count) = sums(&mut (0..cells));
            let found = dispatch!(level, simd => background(simd, &picture, &alpha, stride));
            for (at, found) in found[..cells].iter().enumerate() {
                let near = (0..25).map(|i| at + i / 5 * stride + i % 5);
                let (tones, near) = sums(&mut near.filter_map(|at| at.checked_sub(2 * stride + 2)));
                assert!((found - (tones + 0.05 * all / count) / (near + 0.05)).abs() < 0.01);
            }
        }
    }
}
