//! Describes the disc around a spot by its harmonics, `J_m(z·r)·e^(imφ)` with `z` a zero of `J_m`.
//!
//! Turning the disc by `θ` multiplies a coefficient of order `m` by `e^(imθ)`, so one coefficient
//! gives the disc an angle and the others are turned back by it. Mirroring conjugates them, and a
//! negative flips signs, so neither needs the pixels again.

use std::f32::consts::PI;
use std::sync::LazyLock;

use fearless_simd::{dispatch, f32x16, prelude::*};

use super::Anchor;
use super::detect::{PAD, Surface};
use crate::simd;

/// The radius of a disc, in samples.
pub(crate) const RADIUS: usize = 8;
/// The numbers in a descriptor.
pub(crate) const DIMENSIONS: usize = 28;
/// The length of a descriptor.
pub(crate) const UNIT: f32 = 90.0;

/// Order `m` and zero `z` of each harmonic. The first gives the angle, so it is real once turned;
/// the next three are real by nature.
const HARMONICS: [(usize, f32); 16] = [
    (1, 3.8317),
    (0, 5.5201),
    (0, 8.6537),
    (0, 11.7915),
    (1, 7.0156),
    (1, 10.1735),
    (2, 5.1356),
    (2, 8.4172),
    (2, 11.6198),
    (3, 6.3802),
    (3, 9.7610),
    (4, 7.5883),
    (4, 11.0647),
    (5, 8.7715),
    (6, 9.9361),
    (7, 11.0864),
];
const REAL: usize = 4;
/// The imaginary part of the lowest harmonic of order 2, which noise seldom changes the sign of.
const HANDED: usize = 9;

/// The real harmonics, then the real and imaginary part of each of the others.
pub(crate) type Descriptor = [i8; DIMENSIONS];

/// For each sample of the disc's lower half, the real and the imaginary part of every harmonic.
/// The upper half is its reflection: the same real parts and opposite imaginary ones.
type Basis = [[[[f32; 16]; 2]; 2 * RADIUS]; RADIUS];

static BASIS: LazyLock<Basis> = LazyLock::new(|| {
    let mut basis = [[[[0.0; 16]; 2]; 2 * RADIUS]; RADIUS];
    let polar = |x: usize, y: usize| {
        let (u, v) = (x as f32 + 0.5 - RADIUS as f32, y as f32 + 0.5);
        (x, y, u.hypot(v) / RADIUS as f32, v.atan2(u))
    };
    let samples = (0..RADIUS).flat_map(|y| (0..2 * RADIUS).map(move |x| polar(x, y)));
    let inside: Vec<_> = samples.filter(|sample| sample.2 < 1.0).collect();
    for (lane, &(m, z)) in HARMONICS.iter().enumerate() {
        let wave = |&(_, _, r, phi): &(usize, usize, f32, f32)| {
            let (radial, (sin, cos)) = (bessel(m, z * r), (m as f32 * phi).sin_cos());
            [radial * cos, radial * sin]
        };
        let waves: Vec<[f32; 2]> = inside.iter().map(wave).collect();
        let mean = waves.iter().map(|wave| wave[0]).sum::<f32>() / waves.len() as f32;
        // Pictures have less power at high frequencies; the weight z evens that out.
        let weight = z / waves.as_flattened().iter().map(|part| part * part).sum::<f32>().sqrt();
        for (&(x, y, ..), [re, im]) in inside.iter().zip(waves) {
            basis[y][x][0][lane] = (re - mean) * weight;
            basis[y][x][1][lane] = im * weight;
        }
    }
    basis
});

/// `J_m(x)` by its power series, which is accurate for the `x` below 12 needed here.
fn bessel(m: usize, x: f32) -> f32 {
    let half = f64::from(x) / 2.0;
    let mut term = (1..=m).fold(1.0, |term, k| term * half / k as f64);
    let mut sum = term;
    for k in 1..24 {
        term *= -half * half / (k * (k + m)) as f64;
        sum += term;
    }
    sum as f32
}

/// Describes the discs around `spots`.
pub(super) fn describe(surface: &Surface, spots: &[[f32; 2]]) -> Vec<Anchor> {
    let basis = &*BASIS;
    let mut anchors = Vec::with_capacity(spots.len());
    dispatch!(simd::level(), simd => for &at in spots {
        anchors.push(turn_upright(at, coefficients(simd, basis, surface, at)));
    });
    anchors
}

/// The real and imaginary parts of the harmonics of the disc around `at`.
#[inline(always)]
fn coefficients<S: Simd>(
    simd: S,
    basis: &Basis,
    surface: &Surface,
    at: [f32; 2],
) -> [[f32; 16]; 2] {
    let [left, top] = at.map(|centre| centre + PAD as f32 - RADIUS as f32);
    let (x, y) = (left as usize, top as usize);
    let (across, down) = (left - x as f32, top - y as f32);
    let mut rows = [f32x16::splat(simd, 0.0); 2 * RADIUS + 1];
    for (i, row) in rows.iter_mut().enumerate() {
        let samples = &surface.padded.row(y + i)[x..x + 17];
        let first = simd::load(simd, samples, 0);
        *row = (simd::load(simd, samples, 1) - first).mul_add(across, first);
    }
    for i in 0..2 * RADIUS {
        rows[i] = (rows[i + 1] - rows[i]).mul_add(down, rows[i]);
    }
    let mut folded = [[[0.0; 16]; 2]; RADIUS];
    for (i, [even, odd]) in folded.iter_mut().enumerate() {
        (rows[RADIUS + i] + rows[RADIUS - 1 - i]).store_array(even);
        (rows[RADIUS + i] - rows[RADIUS - 1 - i]).store_array(odd);
    }
    // From memory a value is broadcast for free; held in a vector it would cost a shuffle.
    let folded = std::hint::black_box(&folded);
    let mut sums = [[f32x16::splat(simd, 0.0); 2]; 2];
    for (samples, waves) in folded.iter().zip(basis) {
        for (x, wave) in waves.iter().enumerate() {
            for part in 0..2 {
                let wave = f32x16::load_array_ref(simd, &wave[part]);
                sums[part][x % 2] = wave.mul_add(samples[part][x], sums[part][x % 2]);
            }
        }
    }
    [(sums[0][0] + sums[0][1]).to_array(), (sums[1][0] + sums[1][1]).to_array()]
}

#[inline(always)]
fn turn_upright(at: [f32; 2], [re, im]: [[f32; 16]; 2]) -> Anchor {
    let slope = (re[0] * re[0] + im[0] * im[0]).sqrt().max(f32::MIN_POSITIVE);
    let back = [re[0] / slope, -im[0] / slope];
    let times = |a: [f32; 2], b: [f32; 2]| [a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]];
    let mut powers = [[1.0, 0.0]; 8];
    for m in 1..8 {
        powers[m] = times(powers[m - 1], back);
    }
    let mut values = [0.0; DIMENSIONS];
    values[..REAL].copy_from_slice(&[slope, re[1], re[2], re[3]]);
    for (i, pair) in values[REAL..].as_chunks_mut::<2>().0.iter_mut().enumerate() {
        *pair = times([re[REAL + i], im[REAL + i]], powers[HARMONICS[REAL + i].0]);
    }
    let scale = UNIT / values.iter().map(|value| value * value).sum::<f32>().sqrt().max(1e-6);
    let mut descriptor = [0; DIMENSIONS];
    for (out, value) in descriptor.iter_mut().zip(values) {
        // Adding 1.5·2^23 leaves the rounded integer in the low bits, and vectorises; `as` does not.
        *out = (value * scale + 12_582_912.0).to_bits() as i8;
    }
    Anchor { at, angle: im[0].atan2(re[0]), descriptor }
}

impl Anchor {
    /// Positive or negative, and the opposite in a mirror. The index keeps each anchor the way round
    /// that makes it positive, so one look-up finds a spot and its mirror image.
    pub fn handedness(&self) -> i8 {
        self.descriptor[HANDED]
    }

    /// The descriptor as the index keeps it, and whether that is the mirrored one.
    pub fn right_handed(&self) -> (Descriptor, bool) {
        if self.handedness() < 0 {
            (self.mirrored().descriptor, true)
        } else {
            (self.descriptor, false)
        }
    }

    /// The anchor that the same spot has in the plane flipped left to right, `at` aside.
    pub fn mirrored(mut self) -> Self {
        for imaginary in self.descriptor[REAL + 1..].iter_mut().step_by(2) {
            *imaginary = -*imaginary;
        }
        Self { angle: PI - self.angle, ..self }
    }

    /// The anchor that the same spot has in the plane's negative.
    pub fn negated(mut self) -> Self {
        for (i, value) in self.descriptor.iter_mut().enumerate() {
            let harmonic = if i < REAL { i } else { (i + REAL) / 2 };
            if HARMONICS[harmonic].0.is_multiple_of(2) {
                *value = -*value;
            }
        }
        Self { angle: self.angle + PI, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Plane;

    fn noise(seed: u64) -> Plane {
        let mut rng = fastrand::Rng::with_seed(seed);
        Plane::from_fn(24, 24, |_, _| rng.u8(..))
    }

    fn anchor(plane: &Plane, at: [f32; 2]) -> Anchor {
        describe(&Surface::new(plane), &[at])[0]
    }

    fn assert_alike(a: Anchor, b: Anchor) {
        assert!(
            a.descriptor.iter().zip(b.descriptor).all(|(a, b)| a.abs_diff(b) <= 1),
            "{a:?} {b:?}"
        );
        assert!((a.angle - b.angle).cos() > 0.9999, "{a:?} {b:?}");
    }

    #[test]
    fn the_zeros_are_zeros() {
        assert!(
            HARMONICS
                .iter()
                .all(|&(m, z)| bessel(m, z).abs() < 1e-4 && bessel(m, z - 1.0).abs() > 0.1)
        );
    }

    #[test]
    fn coefficients_equal_plain_sums() {
        let plane = noise(3);
        let tone = |x: usize, y: usize| {
            let row =
                |y| 0.75 * f32::from(plane.at(x + 3, y)) + 0.25 * f32::from(plane.at(x + 4, y));
            0.5 * row(y + 4) + 0.5 * row(y + 5)
        };
        for level in simd::levels() {
            let found = dispatch!(level, simd => coefficients(simd, &BASIS, &Surface::new(&plane), [11.25, 12.5]));
            for (part, lane) in (0..2).flat_map(|part| (0..16).map(move |lane| (part, lane))) {
                let wave = |x: usize, y: usize| match y.checked_sub(RADIUS) {
                    Some(below) => BASIS[below][x][part][lane],
                    None => BASIS[RADIUS - 1 - y][x][part][lane] * [1.0, -1.0][part],
                };
                let plain: f32 =
                    (0..256).map(|i| wave(i % 16, i / 16) * tone(i % 16, i / 16)).sum();
                assert!((found[part][lane] - plain).abs() < 0.05, "{} {plain}", found[part][lane]);
            }
        }
    }

    #[test]
    fn turns_mirrors_and_negatives_need_no_pixels() {
        for plane in (0..20).map(noise) {
            let upright = anchor(&plane, [11.25, 12.5]);
            let turned = Plane::from_fn(24, 24, |x, y| plane.at(y, 23 - x));
            assert_alike(
                anchor(&turned, [11.5, 11.25]),
                Anchor { angle: upright.angle + PI / 2.0, ..upright },
            );
            let flipped = Plane::from_fn(24, 24, |x, y| plane.at(23 - x, y));
            assert_alike(anchor(&flipped, [12.75, 12.5]), upright.mirrored());
            assert_alike(anchor(&plane.map(|tone| !tone), [11.25, 12.5]), upright.negated());
        }
    }
}
