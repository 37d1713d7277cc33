//! Finds spots: the extrema of a difference of Gaussians, placed to a fraction of a sample.

use fearless_simd::{dispatch, f32x16, prelude::*};

use crate::{Plane, simd};

/// No spot lies closer to an edge than this many samples. Its disc may overhang a little, since
/// the rim hardly counts.
pub(crate) const MARGIN: usize = 6;
/// Samples repeated around a [`Surface`]: the reach of the wider Gaussian.
pub(super) const PAD: usize = 6;
const SIGMAS: [f32; 2] = [1.3, 2.1];
/// In grey levels. Nearly nothing, because a piece of sky must have spots too.
const CONTRAST_FLOOR: f32 = 0.15;
const LANES: usize = 16;

/// A plane as floats, with its edges repeated so that no kernel needs a special case.
pub(super) struct Surface {
    width: usize,
    height: usize,
    pub padded: Plane<f32>,
}

impl Surface {
    pub fn new(plane: &Plane) -> Self {
        let (width, height) = (plane.width(), plane.height());
        let stride = width.next_multiple_of(LANES) + 2 * LANES;
        let mut data = Vec::with_capacity(stride * (height + 2 * PAD));
        dispatch!(simd::level(), _ => for y in 0..height + 2 * PAD {
            let row = plane.row(y.saturating_sub(PAD).min(height - 1));
            data.resize(y * stride + PAD, f32::from(row[0]));
            data.extend(row.iter().map(|&tone| f32::from(tone)));
            data.resize((y + 1) * stride, f32::from(row[width - 1]));
        });
        Self { width, height, padded: Plane::from_vec(stride, height + 2 * PAD, data) }
    }
}

/// The places of a surface's spots, in samples from its top left corner: the strongest extremum
/// in each square of `side` samples.
pub(super) fn spots(surface: &Surface, side: usize) -> Vec<[f32; 2]> {
    let response = dispatch!(simd::level(), simd => difference_of_gaussians(simd, surface));
    let across = surface.width.div_ceil(side);
    let mut cells = vec![(0.0, 0, 0); across * surface.height.div_ceil(side)];
    let cell_of: Vec<u32> = (0..surface.width).map(|x| (x / side) as u32).collect();
    let mut columns = Vec::new();
    for y in MARGIN..surface.height - MARGIN {
        dispatch!(simd::level(), simd => extrema_into(simd, &response, surface.width, y, &mut columns));
        let cells = &mut cells[y / side * across..];
        for &x in &columns {
            let (cell, strength) = (&mut cells[cell_of[x] as usize], response.at(x, y).abs());
            if strength > cell.0 {
                *cell = (strength, x as u32, y as u32);
            }
        }
    }
    let found = cells.iter().filter(|cell| cell.0 > 0.0);
    found.map(|&(_, x, y)| refine(&response, x as usize, y as usize)).collect()
}

/// The weights of a Gaussian from its centre outwards.
fn taps<const N: usize>(sigma: f32) -> [f32; N] {
    let bell: [f32; N] = std::array::from_fn(|i| (-((i * i) as f32) / (2.0 * sigma * sigma)).exp());
    let sum = 2.0 * bell.iter().sum::<f32>() - bell[0];
    bell.map(|weight| weight / sum)
}

/// The narrow blur less the wide one. Rows have a vector's worth of slack at their end.
#[inline(always)]
fn difference_of_gaussians<S: Simd>(simd: S, surface: &Surface) -> Plane<f32> {
    let (narrow, wide) = (taps::<5>(SIGMAS[0]), taps::<7>(SIGMAS[1]));
    let stride = surface.padded.width();
    let mut response = Plane::new(stride, surface.height);
    let (mut narrow_row, mut wide_row) = (vec![0.0; stride], vec![0.0; stride]);
    for y in 0..surface.height {
        let rows: [&[f32]; 2 * PAD + 1] = std::array::from_fn(|i| surface.padded.row(y + i));
        for x in (0..stride).step_by(LANES) {
            let centre = simd::load(simd, rows[PAD], x);
            let (mut a, mut b) = (centre * narrow[0], centre * wide[0]);
            for i in 1..=PAD {
                let pair = simd::load(simd, rows[PAD - i], x) + simd::load(simd, rows[PAD + i], x);
                if i < narrow.len() {
                    a = pair.mul_add(narrow[i], a);
                }
                b = pair.mul_add(wide[i], b);
            }
            a.store_slice(&mut narrow_row[x..x + LANES]);
            b.store_slice(&mut wide_row[x..x + LANES]);
        }
        let out = response.row_mut(y);
        for x in (0..surface.width).step_by(LANES) {
            let difference =
                blur_across(simd, &narrow_row, x, narrow) - blur_across(simd, &wide_row, x, wide);
            difference.store_slice(&mut out[x..x + LANES]);
        }
    }
    response
}

#[inline(always)]
fn blur_across<S: Simd, const N: usize>(
    simd: S,
    row: &[f32],
    x: usize,
    taps: [f32; N],
) -> f32x16<S> {
    let span = &row[x..x + 2 * PAD + LANES];
    let mut sum = simd::load(simd, span, PAD) * taps[0];
    for (i, &tap) in taps.iter().enumerate().skip(1) {
        sum = (simd::load(simd, span, PAD - i) + simd::load(simd, span, PAD + i)).mul_add(tap, sum);
    }
    sum
}

/// Sets `columns` to those of row `y` that are peaks above the floor or pits below its negative.
#[inline(always)]
fn extrema_into<S: Simd>(
    simd: S,
    response: &Plane<f32>,
    width: usize,
    y: usize,
    columns: &mut Vec<usize>,
) {
    columns.clear();
    let rows = [response.row(y - 1), response.row(y), response.row(y + 1)];
    let end = width - MARGIN;
    for x in (MARGIN..end).step_by(LANES) {
        let (mut high, mut low) =
            (f32x16::splat(simd, CONTRAST_FLOOR), f32x16::splat(simd, -CONTRAST_FLOOR));
        for i in [0, 1, 2, 3, 5, 6, 7, 8] {
            let neighbour = simd::load(simd, rows[i / 3], x + i % 3 - 1);
            (high, low) = (high.max(neighbour), low.min(neighbour));
        }
        let centre = simd::load(simd, rows[1], x);
        // Ties count: a symmetric mark, common on screens, peaks on two samples alike.
        let lanes = (centre.simd_ge(high) | centre.simd_le(low)).to_bitmask();
        columns.extend(simd::set_bits(lanes, end - x).map(|lane| x + lane));
    }
}

/// The top of the parabolas through an extremum and its neighbours.
fn refine(response: &Plane<f32>, x: usize, y: usize) -> [f32; 2] {
    let centre = response.at(x, y);
    let shift = |before: f32, after: f32| {
        let bend = 2.0 * centre - before - after;
        if bend == 0.0 { 0.0 } else { ((after - before) / (2.0 * bend)).clamp(-0.5, 0.5) }
    };
    [
        x as f32 + 0.5 + shift(response.at(x - 1, y), response.at(x + 1, y)),
        y as f32 + 0.5 + shift(response.at(x, y - 1), response.at(x, y + 1)),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain_blur(plane: &Plane, taps: &[f32], x: usize, y: usize) -> f32 {
        let reach = taps.len() as isize - 1;
        let inside = |t: usize, d: isize, side: usize| t.saturating_add_signed(d).min(side - 1);
        let mut sum = 0.0;
        for (dx, dy) in (-reach..=reach).flat_map(|dx| (-reach..=reach).map(move |dy| (dx, dy))) {
            let tone = plane.at(inside(x, dx, plane.width()), inside(y, dy, plane.height()));
            sum += taps[dx.unsigned_abs()] * taps[dy.unsigned_abs()] * f32::from(tone);
        }
        sum
    }

    #[test]
    fn kernels_equal_their_plain_versions() {
        let mut rng = fastrand::Rng::with_seed(2);
        for width in 13..50 {
            let plane = Plane::from_fn(width, 15, |_, _| rng.u8(..));
            let surface = Surface::new(&plane);
            let plain = Plane::from_fn(width, 15, |x, y| {
                plain_blur(&plane, &taps::<5>(SIGMAS[0]), x, y)
                    - plain_blur(&plane, &taps::<7>(SIGMAS[1]), x, y)
            });
            for level in simd::levels() {
                let response = dispatch!(level, simd => difference_of_gaussians(simd, &surface));
                for (x, y) in (0..width).flat_map(|x| (0..15).map(move |y| (x, y))) {
                    assert!((response.at(x, y) - plain.at(x, y)).abs() < 1e-3);
                }
                let is_extremum = |&x: &usize| {
                    let centre = response.at(x, 7);
                    let beaten = |i: usize| {
                        response.at(x + i % 3 - 1, 6 + i / 3) * centre.signum() > centre.abs()
                    };
                    centre.abs() >= CONTRAST_FLOOR && !(0..9).any(beaten)
                };
                let mut columns = Vec::new();
                dispatch!(level, simd => extrema_into(simd, &response, width, 7, &mut columns));
                assert_eq!(
                    columns,
                    (MARGIN..width - MARGIN).filter(is_extremum).collect::<Vec<_>>()
                );
            }
        }
    }

    #[test]
    fn a_blob_is_placed_to_a_fraction_of_a_sample() {
        let blob = Plane::from_fn(32, 32, |x, y| {
            let distance = (x as f32 + 0.5 - 15.2).hypot(y as f32 + 0.5 - 17.7);
            (200.0 * (-distance * distance / 8.0).exp()) as u8
        });
        let found = spots(&Surface::new(&blob), 32);
        assert!(matches!(found[..], [[x, y]] if (x - 15.2).hypot(y - 17.7) < 0.1), "{found:?}");
    }
}
