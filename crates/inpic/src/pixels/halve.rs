//! Halving, the step from one level of a pyramid to the next.

use fearless_simd::dispatch;

use super::Plane;
use crate::simd;

impl Plane {
    /// The plane at exactly half the scale, through the filter `[1 3 3 1] / 8` on both axes. An
    /// odd last row or column has no sample of its own, and a side of 1 gives an empty plane.
    pub(crate) fn halved(&self) -> Self {
        dispatch!(simd::level(), _ => halve(self))
    }
}

#[inline(always)]
fn halve(source: &Plane) -> Plane {
    let (width, height) = (source.width(), source.height());
    let mut half = Plane::new(width / 2, height / 2);
    if half.data().is_empty() {
        return half;
    }
    let mut sums = vec![0u16; width + 2];
    for y in 0..height / 2 {
        let outer = source
            .row((2 * y).saturating_sub(1))
            .iter()
            .zip(source.row((2 * y + 2).min(height - 1)));
        let inner = source.row(2 * y).iter().zip(source.row(2 * y + 1));
        for (sum, ((&a, &d), (&b, &c))) in sums[1..].iter_mut().zip(outer.zip(inner)) {
            *sum = (u16::from(b) + u16::from(c))
                .wrapping_mul(3)
                .wrapping_add(u16::from(a) + u16::from(d));
        }
        (sums[0], sums[width + 1]) = (sums[1], sums[width]);
        let pairs = sums.as_chunks::<2>().0;
        for (out, (&[a, b], &[c, d])) in
            half.row_mut(y).iter_mut().zip(pairs.iter().zip(&pairs[1..]))
        {
            *out =
                (b.wrapping_add(c).wrapping_mul(3).wrapping_add(a).wrapping_add(d).wrapping_add(32)
                    >> 6) as u8;
        }
    }
    half
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halving_equals_the_plain_filter() {
        let mut rng = fastrand::Rng::with_seed(1);
        for width in 1..150 {
            let source = Plane::from_fn(width, rng.usize(1..9), |_, _| rng.u8(..));
            let at = |x: usize, y: usize| {
                let inside = |t: usize, side: usize| t.saturating_sub(1).min(side - 1);
                u32::from(source.at(inside(x, source.width()), inside(y, source.height())))
            };
            let plain = Plane::from_fn(width / 2, source.height() / 2, |x, y| {
                let tap = [1, 3, 3, 1];
                let sum: u32 = (0..16)
                    .map(|i| tap[i % 4] * tap[i / 4] * at(2 * x + i % 4, 2 * y + i / 4))
                    .sum();
                ((sum + 32) / 64) as u8
            });
            for level in simd::levels() {
                assert_eq!(dispatch!(level, _ => halve(&source)), plain);
            }
        }
    }
}
