//! The principal axes of a set of pixels, along which the shape tree cuts (Kim and Kim, 2000).
//!
//! Everything is computed in closed form from runs of pixels, so the cost follows a shape's
//! height and not its area.

use super::Span;

/// The centroid and principal axes of a region.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Axes {
    pub area: f64,
    pub centre: [f64; 2],
    /// A unit vector, pointing to the side on which the region has its longer tail.
    pub major: [f64; 2],
    /// Along the major and the minor axis, taking each pixel as a unit square.
    pub variances: [f64; 2],
}

impl Axes {
    /// The axes of `region`, unless it is empty.
    pub fn of(region: &[Span]) -> Option<Self> {
        let area: f64 = region.iter().map(|span| span.len() as f64).sum();
        if area == 0.0 {
            return None;
        }
        // Each run as its length, its middle, and the variance of its columns.
        let runs = || {
            region.iter().map(|span| {
                let length = span.len() as f64;
                let x = span.start as f64 + (length - 1.0) / 2.0;
                (length, x, span.y as f64, (length * length - 1.0) / 12.0)
            })
        };
        let total = runs().fold([0.0; 2], |[sx, sy], (n, x, y, _)| [sx + n * x, sy + n * y]);
        let centre = total.map(|sum| sum / area);
        let centred = || runs().map(|(n, x, y, spread)| (n, x - centre[0], y - centre[1], spread));
        let [xx, xy, yy] = centred().fold([0.0; 3], |[xx, xy, yy], (n, x, y, spread)| {
            [xx + n * (x * x + spread), xy + n * x * y, yy + n * y * y]
        });
        let (sin, cos) = ((2.0 * xy).atan2(xx - yy) / 2.0).sin_cos();
        let third_moment: f64 = centred()
            .map(|(n, x, y, spread)| {
                let along = x * cos + y * sin;
                n * along * (along * along + 3.0 * cos * cos * spread)
            })
            .sum();
        let major = if third_moment >= 0.0 { [cos, sin] } else { [-cos, -sin] };
        let gap = (xx - yy).hypot(2.0 * xy);
        let variances = [gap, -gap].map(|gap| (xx + yy + gap) / (2.0 * area) + 1.0 / 12.0);
        Some(Self { area, centre, major, variances })
    }

    /// A pixel's place along the major and the minor axis.
    pub fn project(&self, x: usize, y: usize) -> [f64; 2] {
        let (x, y) = (x as f64 - self.centre[0], y as f64 - self.centre[1]);
        let [cos, sin] = self.major;
        [x * cos + y * sin, y * cos - x * sin]
    }

    /// The four parts of `region`, by digit.
    pub fn quarter(&self, region: &[Span]) -> [Vec<Span>; 4] {
        let mut parts: [Vec<Span>; 4] = Default::default();
        for &Span { y, mut start, end } in region {
            let digit = |x| {
                let [u, v] = self.project(x, y);
                usize::from(u >= 0.0) + 2 * usize::from(v >= 0.0)
            };
            while start < end {
                // Quarters are convex, so a row never returns to one, and bisection finds its end.
                let (part, mut inside, mut outside) = (digit(start), start, end);
                if digit(end - 1) == part {
                    inside = end - 1;
                }
                while outside - inside > 1 {
                    let middle = inside.midpoint(outside);
                    *(if digit(middle) == part { &mut inside } else { &mut outside }) = middle;
                }
                parts[part].push(Span { y, start, end: outside });
                start = outside;
            }
        }
        parts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_give_what_single_pixels_give() {
        let mut random = fastrand::Rng::with_seed(3);
        let pixels = |spans: &[Span]| -> Vec<Span> {
            let split = |&Span { y, start, end }: &Span| {
                (start..end).map(move |x| Span { y, start: x, end: x + 1 })
            };
            spans.iter().flat_map(split).collect()
        };
        for _ in 0..20 {
            let runs: Vec<_> = (0..15)
                .map(|y| Span { y, start: random.usize(..20), end: random.usize(20..45) })
                .collect();
            let (fast, plain) = (Axes::of(&runs).unwrap(), Axes::of(&pixels(&runs)).unwrap());
            for axis in 0..2 {
                assert!((fast.major[axis] - plain.major[axis]).abs() < 1e-9);
                assert!((fast.variances[axis] - plain.variances[axis]).abs() < 1e-9);
            }
            assert_eq!(fast.quarter(&runs).map(|part| pixels(&part)), fast.quarter(&pixels(&runs)));
        }
    }
}
