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
        let [area, doubled_xs, ys] = region.iter().fold([0; 3], |[area, xs, ys], span| {
            let length = span.len();
            [area + length, xs + length * (2 * span.start + length - 1), ys + length * span.y]
        });
        if area == 0 {
            return None;
        }
        let area = area as f64;
        let centre = [doubled_xs as f64 / 2.0 / area, ys as f64 / area];
        // The central moments of the second and third order.
        let mut moments = [0.0; 7];
        for span in region {
            let [n, start, y] = [span.len(), span.start, span.y].map(|n| f64::from(n as u32));
            // The run's middle, and the variance of its columns.
            let (x, y) = (start + (n - 1.0) / 2.0 - centre[0], y - centre[1]);
            let spread = (n * n - 1.0) * (1.0 / 12.0);
            let (xx, yy) = (x * x + spread, y * y);
            let own = [xx, x * y, yy, x * (xx + 2.0 * spread), xx * y, x * yy, yy * y];
            moments = std::array::from_fn(|i| moments[i] + n * own[i]);
        }
        let [xx, xy, yy, xxx, xxy, xyy, yyy] = moments;
        let (sin, cos) = ((2.0 * xy).atan2(xx - yy) / 2.0).sin_cos();
        let third_moment =
            cos * cos * (cos * xxx + 3.0 * sin * xxy) + sin * sin * (3.0 * cos * xyy + sin * yyy);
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
