//! The measures by which a look is judged.

use fearless_simd::{dispatch, f32x16, i32x16, prelude::*};

use super::look::{Look, NOISE};
use crate::simd;

/// The template is cut into about this many parts, to see whether one of them is wrong.
const PARTS: f32 = 20.0;
/// What is left of a slope once a true copy is taken away: this many grey levels of noise, and this
/// share of the copy's own slope.
const LEFT_OVER: [f32; 2] = [2.0, 0.15];
/// The background's own edges bias the gain, so relief is tried at these multiples of it.
const GAINS: [f32; 3] = [0.8, 1.0, 1.25];
const TERMS: usize = 8;

/// How well a place matches.
#[derive(Clone, Copy, Debug)]
pub(super) struct Likeness {
    /// The correlation of damped slopes.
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
    /// How much smoother the picture gets when the template is taken away: the fall in the sum of
    /// the logarithms of its squared slopes. Slopes of photos have heavy tails, so this is about the
    /// log odds of a copy. Unlike a correlation, it holds no edge of the background against one.
    pub relief: f32,
    /// The share of all changes in that sum which are for the worse.
    pub harm: f32,
}

impl Likeness {
    pub fn of(look: &Look) -> Self {
        let parts = parts(look);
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
        let (gain, [seen, own, background]) = (size / peaks, look.tones);
        let [relief, worse] = GAINS
            .map(|times| dispatch!(simd::level(), simd => relief(simd, look, times * gain)))
            .into_iter()
            .fold([0.0; 2], |best, other| if other[0] > best[0] { other } else { best });
        Self {
            correlation: oe / (oo * ee).sqrt(),
            direction: cosines / ee,
            cells: ee * ee / peaks * spread,
            gain,
            off_tone: [own, background + gain * (own - background)].map(|tone| (seen - tone).abs()),
            worst,
            relief,
            harm: worse / (relief + worse + 1e-6),
        }
    }

    /// Standard deviations by which `agreement` beats chance, if cells were independent.
    pub fn evidence(&self, agreement: f32) -> f32 {
        agreement.min(0.9995).atanh() * self.cells.sqrt()
    }
}

/// The sums of each term over each part.
fn parts(look: &Look) -> Vec<[f32; TERMS]> {
    let (columns, rows) = (look.size[0] - 1, look.size[1] - 1);
    let side = ((columns * rows) as f32 / PARTS).sqrt().max(4.0);
    let [across, down] = [columns, rows].map(|n| ((n as f32 / side).round() as usize).max(1));
    let bands = dispatch!(simd::level(), simd => sum_bands(simd, look, down));
    let mut parts = vec![[0.0; TERMS]; across * down];
    for (band, terms) in bands.chunks_exact(TERMS * look.stride).enumerate() {
        for (term, sums) in terms.chunks_exact(look.stride).enumerate() {
            for part in 0..across {
                let sums = &sums[part * columns / across..(part + 1) * columns / across];
                parts[band * across + part][term] = sums.iter().sum();
            }
        }
    }
    parts
}

/// For each of `count` bands of rows, each term that [`Likeness::of`] names, and each column: the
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
                let ([ox, oy], [ex, ey]) = (look.seen.load(simd, at), look.expected.load(simd, at));
                let (oo, ee, oe) = (ox * ox + oy * oy, ex * ex + ey * ey, ox * ex + oy * ey);
                let (by_seen, by_expected) =
                    ((oo + NOISE * NOISE).sqrt().recip(), (ee + NOISE * NOISE).sqrt().recip());
                let (size, both) = (ee * by_expected, by_seen * by_expected);
                let terms = [
                    oo * by_seen,
                    size,
                    oe * both.sqrt(),
                    size * oe * both,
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

/// [`Likeness::relief`] at this gain, and the sum of its negative terms as a positive number.
#[inline(always)]
fn relief<S: Simd>(simd: S, look: &Look, gain: f32) -> [f32; 2] {
    let [noise, share] = LEFT_OVER.map(|value| value * value);
    let [mut total, mut worse] = [f32x16::splat(simd, 0.0); 2];
    for at in (0..look.stride * (look.size[1] - 1)).step_by(16) {
        let ([ox, oy], [ex, ey]) = (look.seen.load(simd, at), look.expected.load(simd, at));
        let (ex, ey) = (ex * gain, ey * gain);
        let (dx, dy, floor) = (ox - ex, oy - ey, (ex * ex + ey * ey).mul_add(share, noise));
        // A float's bits rise by 2^23 an octave, and nearly evenly: a logarithm good to 0.06.
        let before: i32x16<S> = (ox * ox + oy * oy + floor).bitcast();
        let after: i32x16<S> = (dx * dx + dy * dy + floor).bitcast();
        let term = f32x16::float_from(before - after) * simd::load(simd, &look.weight, at);
        (total, worse) = (total + term, worse - term.min(0.0));
    }
    let unit = std::f32::consts::LN_2 / (1 << 23) as f32;
    [total.reduce_sum() * unit, worse.reduce_sum() * unit]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scan::look::tests::random_look;

    #[test]
    fn the_sums_equal_plain_ones() {
        let mut rng = fastrand::Rng::with_seed(5);
        for level in simd::levels().into_iter().cycle().take(12) {
            let (look, gain) = (random_look(&mut rng), 0.2 + rng.f32());
            let (mut smoothing, mut damped, mut cosines) = (0.0, 0.0, 0.0);
            for (at, weight) in look.weight.iter().enumerate() {
                let [o, e, damped_o, damped_e] = [
                    &look.seen.plain,
                    &look.expected.plain,
                    &look.seen.damped,
                    &look.expected.damped,
                ]
                .map(|slopes| [slopes[0][at], slopes[1][at]]);
                let dot = |a: [f32; 2], b: [f32; 2]| a[0] * b[0] + a[1] * b[1];
                let length = |a| (dot(a, a) + NOISE * NOISE).sqrt();
                let rest = [0, 1].map(|axis| o[axis] - gain * e[axis]);
                let floor = LEFT_OVER[0].powi(2) + (LEFT_OVER[1] * gain).powi(2) * dot(e, e);
                smoothing += weight * ((dot(o, o) + floor) / (dot(rest, rest) + floor)).ln();
                damped += weight * dot(damped_o, damped_e);
                cosines += weight * dot(e, e) / length(e) * dot(o, e) / (length(o) * length(e));
            }
            let cells: f32 = look.weight.iter().sum();
            let [found, _] = dispatch!(level, simd => relief(simd, &look, gain));
            assert!((found - smoothing).abs() < 0.02 * cells);
            let bands = dispatch!(level, simd => sum_bands(simd, &look, 3));
            let sum = |term: usize| -> f32 {
                bands.chunks(look.stride).skip(term).step_by(TERMS).flatten().sum()
            };
            assert!((sum(2) - damped).abs().max((sum(3) - cosines).abs()) < 0.01 * cells);
        }
    }
}
