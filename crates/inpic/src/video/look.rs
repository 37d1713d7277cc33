//! What one area of a pattern or a frame shows, coarsely. Alignment judges fine detail where two
//! pictures agree; this notices what has come or gone in between.

use crate::align::{Area, Fit, Pattern, Point, Target, Warp};
use crate::pixels::Pyramid;

/// Cells on a side, and points on a side of a cell.
const SIDE: usize = 16;
const POINTS: usize = 3;
/// Noise that is no difference, in grey levels squared.
const NOISE: f32 = 1.0;
/// Two looks say nothing of each other unless they have this share of their cells in common.
const COMMON: f32 = 0.85;

/// How unlike a place may be that shows the same, and one that is to be known by its look alone.
const SAME: f32 = 0.1;
const UNMOVED: f32 = 0.04;
/// The mean difference, in grey levels, of a place in other light.
const OTHER_LIGHT: f32 = 12.0;

/// The mean tones of a grid over an area of the pattern; NaN where there is no picture.
pub(super) struct Look(pub [f32; SIDE * SIDE]);

impl Look {
    /// What the pattern itself shows.
    pub fn of_pattern(pattern: &Pattern, area: &Area) -> Self {
        let unmoved = Warp::scaled([1.0; 2], [0.0; 2]);
        let mut look = Self::sampled(&pattern.luma, &unmoved, area);
        if let Some(mask) = &pattern.mask {
            let cells = look.0.iter_mut().zip(Self::sampled(mask, &unmoved, area).0);
            cells.filter(|(_, cover)| *cover < 250.0).for_each(|(tone, _)| *tone = f32::NAN);
        }
        look
    }

    /// What a frame shows where `warp` lays the area.
    pub fn of_frame(frame: &Target, warp: &Warp, area: &Area) -> Self {
        Self::sampled(&frame.luma, &warp.then(&Warp::scaled(frame.scale, [0.0; 2])), area)
    }

    fn sampled(pyramid: &Pyramid, warp: &Warp, area: &Area) -> Self {
        let cell = warp.shape_at(area.centre()).scale * area.size().sqrt() / SIDE as f64;
        let level = ((cell / 2.0).log2() as usize).min(pyramid.depth());
        let (plane, shrink) = (pyramid.level(level), 0.5f64.powi(level as i32));
        let tone = |at: Point| {
            let [x, y] = warp.apply(at).map(|t| (t * shrink - 0.5) as f32);
            let [width, height] = [plane.width(), plane.height()].map(|side| side as f32);
            if !(x >= -1.0 && y >= -1.0 && x <= width + 0.5 && y <= height + 0.5) {
                return f32::NAN;
            }
            let (x, y) = (x.clamp(0.0, width - 1.0), y.clamp(0.0, height - 1.0));
            let between = |a: f32, b: f32, t: f32| a + (b - a) * t.fract();
            let row = |y: f32| {
                let row = plane.row(y as usize);
                between(row[x as usize].into(), row[x.ceil() as usize].into(), x)
            };
            between(row(y), row(y.ceil()), y)
        };
        let mean =
            |cell| Self::points(area, cell).map(tone).sum::<f32>() / (POINTS * POINTS) as f32;
        Self(std::array::from_fn(mean))
    }

    /// The points that stand for one cell of a look at `area`.
    pub fn points(area: &Area, cell: usize) -> impl Iterator<Item = Point> + use<> {
        let (low, step) = (area.low, area.sides().map(|side| side / (SIDE * POINTS) as f64));
        (0..POINTS * POINTS).map(move |n| {
            let place = [cell % SIDE * POINTS + n % POINTS, cell / SIDE * POINTS + n / POINTS];
            [0, 1].map(|axis| low[axis] + (place[axis] as f64 + 0.5) * step[axis])
        })
    }

    /// The share of an area that each of its [`Self::points`] stands for.
    pub const POINT_SHARE: f64 = 1.0 / (SIDE * POINTS).pow(2) as f64;

    /// The cells that both have, with the tones of each.
    pub fn beside<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (usize, [f32; 2])> + 'a {
        let cells = self.0.iter().zip(&other.0).map(|(&own, &other)| [own, other]).enumerate();
        cells.filter(|(_, [own, other])| !(own + other).is_nan())
    }

    /// From 0 to 1: the share of its variance that `other` does not explain, in any light.
    pub fn unlike(&self, other: &Self) -> f32 {
        let count = self.beside(other).count() as f32;
        if count <= COMMON * self.beside(self).count() as f32 {
            return 1.0;
        }
        let mean = |term: &dyn Fn([f32; 2]) -> f32| {
            self.beside(other).map(|cell| term(cell.1)).sum::<f32>() / count
        };
        let centre = [mean(&|tones| tones[0]), mean(&|tones| tones[1])];
        let product =
            |a: usize, b: usize| mean(&|tones| (tones[a] - centre[a]) * (tones[b] - centre[b]));
        let explained = product(0, 1).max(0.0).powi(2) / (product(1, 1) + 1e-3);
        let own = product(0, 0) + 1e-3;
        ((own - explained - NOISE.min(0.1 * own)) / own).max(0.0)
    }
}

/// How a piece looks in one frame, to know it by in others.
pub(super) struct Likeness {
    look: Look,
    warp: Warp,
    area: Area,
}

impl Likeness {
    pub fn new(frame: &Target, fit: &Fit) -> Self {
        let area = fit.pattern_area();
        Self { look: Look::of_frame(frame, &fit.warp, &area), warp: fit.warp, area }
    }

    /// Whether another frame shows just the same at the same place, in much the same light.
    pub fn stays_in(&self, frame: &Target) -> bool {
        let other = Look::of_frame(frame, &self.warp, &self.area);
        let apart: f32 =
            self.look.beside(&other).map(|(_, [own, other])| (own - other).abs()).sum();
        apart <= OTHER_LIGHT * (SIDE * SIDE) as f32 && self.look.unlike(&other) <= UNMOVED
    }

    /// Whether another frame shows the same, at the same place or where `moved` has it.
    pub fn is_in(&self, frame: &Target, moved: Option<&Fit>) -> bool {
        let is_at =
            |warp: &Warp| self.look.unlike(&Look::of_frame(frame, warp, &self.area)) <= SAME;
        is_at(&self.warp)
            || moved.is_some_and(|fit| {
                let [from, to] = [self.warp, fit.warp].map(|warp| warp.apply(self.area.centre()));
                is_at(&self.warp.then(&Warp::scaled([1.0; 2], [to[0] - from[0], to[1] - from[1]])))
            })
    }
}

/// The gain and bias that best turn the second tone of each pair into the first, captions aside.
pub(super) fn tone_map(pairs: &[[f32; 2]]) -> (f32, f32) {
    let (mut weights, mut gain, mut bias) = (vec![1.0; pairs.len()], 1.0, 0.0);
    for _ in 0..8 {
        let total: f32 = weights.iter().sum();
        let mean = |term: &dyn Fn([f32; 2]) -> f32| {
            pairs.iter().zip(&weights).map(|(&pair, weight)| weight * term(pair)).sum::<f32>()
                / total
        };
        let (own, other) = (mean(&|pair| pair[0]), mean(&|pair| pair[1]));
        // A flat picture says nothing of gain, which then stays near 1.
        let shared = mean(&|[a, b]| (a - own) * (b - other)) + 1.0;
        gain = (shared / (mean(&|[_, b]| (b - other).powi(2)) + 1.0)).clamp(0.25, 4.0);
        bias = own - gain * other;
        for (weight, [a, b]) in weights.iter_mut().zip(pairs) {
            *weight = 1.0 / (4.0 + (a - gain * b - bias).powi(2));
        }
    }
    (gain, bias)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Plane;

    #[test]
    fn light_and_size_make_no_difference_and_a_passer_by_does() {
        let mut rng = fastrand::Rng::with_seed(10);
        let luma = Plane::from_fn(12, 12, |_, _| rng.u8(..)).resized(96, 96);
        let pattern = Pattern::new(luma.clone(), None);
        let own = Look::of_pattern(&pattern, &pattern.area());
        let unlike = |luma: Plane, shift: f64| {
            let (frame, warp) = (Target::new(luma, [96, 96]), Warp::scaled([1.0; 2], [shift, 0.0]));
            own.unlike(&Look::of_frame(&frame, &warp, &pattern.area()))
        };
        assert!(unlike(luma.resized(240, 240).map(|tone| tone / 2 + 30), 0.0) < 0.01);
        assert!(
            unlike(Plane::from_fn(96, 96, |x, y| if x < 20 { 0 } else { luma.at(x, y) }), 0.0)
                > 0.2
        );
        assert_eq!(unlike(luma, 30.0), 1.0);
    }

    #[test]
    fn a_caption_does_not_bend_the_tone_map() {
        let pair =
            |n: u8| [if n.is_multiple_of(7) { 255.0 } else { 0.5 * f32::from(n) + 9.0 }, n.into()];
        let (gain, bias) = tone_map(&(0..200).map(pair).collect::<Vec<_>>());
        assert!((gain - 0.5).abs() < 0.01 && (bias - 9.0).abs() < 0.5, "{gain} {bias}");
    }
}
