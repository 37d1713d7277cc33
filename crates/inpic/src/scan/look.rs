//! One close look at a place: the slopes that the picture has there, beside those that it would
//! have if the template were laid over it.
//!
//! Slopes make the outline count like any other edge, whatever the background. All planes here are
//! read as one run of cells, so a neighbour is an offset, and what wraps around has no weight.

use fearless_simd::{dispatch, f32x16, prelude::*};

use super::ink::{Ink, Layer, Pose};
use crate::align::{Area, Warp};
use crate::{Plane, simd};

/// Cells around the template, from which its background is guessed.
const RIM: usize = 2;
/// A cell of a plain rectangle counts when this much of it is inside.
const INSIDE: f32 = 0.93;
/// Slopes below this many grey levels a cell may be noise.
const NOISE: f32 = 3.0;
/// The template is cut into about this many parts, to see whether one of them is wrong.
const PARTS: f32 = 20.0;

/// Slopes across and down, each for a square of four cells.
type Slopes = [Vec<f32>; 2];

pub(super) struct Look {
    size: [usize; 2],
    stride: usize,
    /// The middle of the window, in the picture's cells.
    centre: [f64; 2],
    seen: Slopes,
    expected: Slopes,
    /// How much each square is the template's, from 0 to 1.
    weight: Vec<f32>,
    /// The mean tones of the picture, the template and the background, where there is ink.
    tones: [f32; 3],
}

/// How well a place matches.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Likeness {
    /// The correlation of slopes, compressed by a square root so that one edge cannot decide.
    pub correlation: f32,
    /// The mean cosine between the template's edges and the picture's. What shows through a
    /// watermark lowers it far less.
    pub direction: f32,
    /// How many cells' worth of edges there are; fewer if they all run one way.
    pub cells: f32,
    /// The picture's contrast over the template's.
    pub gain: f32,
    /// Grey levels by which the picture differs from an opaque copy, and from one whose opacity is
    /// `gain`.
    pub off_tone: [f32; 2],
    /// `correlation` and `direction` in the worst part of the template.
    pub worst: [f32; 2],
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

    /// A better pose by one step of Gauss-Newton, the cells that it moves by, and the plain
    /// correlation before the step.
    pub fn step(&self, pose: &Pose) -> (Pose, f64, f64) {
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
            (row.iter().zip(pull).map(|(a, b)| a * b).sum::<f64>() / contrast).clamp(-0.8, 0.8)
        });
        let moved = x.abs().max(y.abs()) + growth.abs();
        (
            pose.nudged(1.0 + growth / f64::from(self.radius()), self.centre, [x, y]),
            moved,
            correlation,
        )
    }

    pub fn likeness(&self) -> Likeness {
        let (columns, rows) = (self.size[0] - 1, self.size[1] - 1);
        let side = ((columns * rows) as f32 / PARTS).sqrt().max(4.0);
        let [across, down] = [columns, rows].map(|n| ((n as f32 / side).round() as usize).max(1));
        let bands = dispatch!(simd::level(), simd => sum_bands(simd, self, down));
        let mut parts = vec![[0.0f32; TERMS]; across * down];
        for (band, terms) in bands.chunks_exact(TERMS * self.stride).enumerate() {
            for (term, sums) in terms.chunks_exact(self.stride).enumerate() {
                for part in 0..across {
                    let sums = &sums[part * columns / across..(part + 1) * columns / across];
                    parts[band * across + part][term] = sums.iter().sum();
                }
            }
        }
        let [oo, ee, oe, cosines, peaks, xx, xy, size] =
            std::array::from_fn(|term| parts.iter().map(|part| part[term]).sum::<f32>() + 1e-6);
        let ratio = (oo / ee).sqrt();
        // A part with few edges is judged as if it had some more, which agree.
        let benefit = 0.5 * ee / parts.len() as f32;
        let worst = parts.iter().fold([1.0f32; 2], |worst, &[oo, ee, oe, cosines, ..]| {
            let correlation =
                (oe / ratio + benefit) / ((oo / (ratio * ratio) + ee) / 2.0 + benefit);
            [worst[0].min(correlation), worst[1].min((cosines + benefit) / (ee + benefit))]
        });
        let spread = 2.0 * (xx * (ee - xx) - xy * xy).max(0.0).sqrt() / ee;
        let (gain, [seen, own, background]) = (size / peaks, self.tones);
        Likeness {
            correlation: oe / (oo * ee).sqrt(),
            direction: cosines / ee,
            cells: ee * ee / peaks * spread,
            gain,
            off_tone: [own, background + gain * (own - background)].map(|tone| (seen - tone).abs()),
            worst,
        }
    }

    fn radius(&self) -> f32 {
        self.size[0].max(self.size[1]) as f32 / 2.0
    }
}

/// The mean of a square of four cells, and its slopes across and down.
#[inline(always)]
fn square<S: Simd>(simd: S, cells: &[f32], at: usize, stride: usize) -> [f32x16<S>; 3] {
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

    let [mut seen, mut expected] = [(); 2].map(|()| [(); 2].map(|()| vec![0.0; cells + 16]));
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
            for axis in 0..2 {
                tone[1 + axis].store_slice(&mut seen[axis][at..at + 16]);
                (ink[1 + axis] - behind * cover[1 + axis])
                    .store_slice(&mut expected[axis][at..at + 16]);
            }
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

/// Sums of products among the changes of the expected slopes with x, y and size; the seen slopes;
/// and the expected ones. All are means of four squares, which widens the reach of a step.
#[inline(always)]
fn normal_equations<S: Simd>(simd: S, look: &Look) -> [f32; 15] {
    const PRODUCTS: [[usize; 2]; 15] = [
        [0, 0],
        [0, 1],
        [0, 2],
        [1, 1],
        [1, 2],
        [2, 2],
        [0, 3],
        [1, 3],
        [2, 3],
        [0, 4],
        [1, 4],
        [2, 4],
        [3, 4],
        [4, 4],
        [3, 3],
    ];
    let (stride, radius) = (look.stride, look.radius());
    let mut sums = [f32x16::splat(simd, 0.0); 15];
    let lanes = f32x16::load_array(simd, std::array::from_fn(|lane| lane as f32));
    for y in 0..look.size[1] - 2 {
        let v = (y as f32 + 1.5 - look.size[1] as f32 / 2.0) / radius;
        for x in (0..stride).step_by(16) {
            let (at, u) = (
                y * stride + x,
                (lanes + (x as f32 + 1.5 - look.size[0] as f32 / 2.0)) * radius.recip(),
            );
            let upper =
                simd::load(simd, &look.weight, at).min(simd::load(simd, &look.weight, at + 1));
            let lower = simd::load(simd, &look.weight, at + stride).min(simd::load(
                simd,
                &look.weight,
                at + stride + 1,
            ));
            // Where only the outer side of an outline is in view, it still places the template.
            let weight = upper.min(lower).sqrt();
            for axis in 0..2 {
                let [expected, by_x, by_y] = square(simd, &look.expected[axis], at, stride);
                let seen = square(simd, &look.seen[axis], at, stride)[0];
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

const TERMS: usize = 8;

/// For each of `count` bands of rows, each term that [`Look::likeness`] names, and each column: the
/// sum down the band.
#[inline(always)]
fn sum_bands<S: Simd>(simd: S, look: &Look, count: usize) -> Vec<f32> {
    let (stride, rows) = (look.stride, look.size[1] - 1);
    let mut bands = vec![0.0; count * TERMS * stride];
    for (band, out) in bands.chunks_exact_mut(TERMS * stride).enumerate() {
        for x in (0..stride).step_by(16) {
            let mut sums = [f32x16::splat(simd, 0.0); TERMS];
            for y in band * rows / count..(band + 1) * rows / count {
                let at = y * stride + x;
                let (ox, oy) =
                    (simd::load(simd, &look.seen[0], at), simd::load(simd, &look.seen[1], at));
                let (ex, ey) = (
                    simd::load(simd, &look.expected[0], at),
                    simd::load(simd, &look.expected[1], at),
                );
                let (oo, ee, oe) = (ox * ox + oy * oy, ex * ex + ey * ey, ox * ex + oy * ey);
                let (by_seen, by_expected) =
                    ((oo + NOISE * NOISE).sqrt().recip(), (ee + NOISE * NOISE).sqrt().recip());
                let (size, both) = (ee * by_expected, by_seen * by_expected);
                let cosine = oe * both;
                let terms = [
                    oo * by_seen,
                    size,
                    oe * both.sqrt(),
                    size * cosine,
                    size * size,
                    ex * ex * by_expected,
                    ex * ey * by_expected,
                    oe * size * by_expected,
                ];
                let weight = simd::load(simd, &look.weight, at);
                for (sum, term) in sums.iter_mut().zip(terms) {
                    *sum = term.mul_add(weight, *sum);
                }
            }
            for (term, sum) in sums.into_iter().enumerate() {
                sum.store_slice(&mut out[term * stride + x..][..16]);
            }
        }
    }
    bands
}
