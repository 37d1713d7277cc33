//! A template as paint, which can be drawn on any grid at any scale.

use fearless_simd::{dispatch, f32x16, prelude::*};

use crate::align::{Area, Pattern, Point};
use crate::{Plane, Rect, simd};

/// A larger template is shrunk to this many samples: no look at a picture is finer.
const MOST_SAMPLES: f64 = 250_000.0;
/// Alpha up to this is a faint shadow or dust, and does not widen the template's bounds.
const CLEAR: u8 = 12;
/// The cells of a halved picture are blurred as by a box this many cells wide.
const HALVED_BLUR: f64 = 1.45;

/// Where a template lies on a grid: a point of its ink is at `scale * point + shift`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pose {
    pub scale: f64,
    pub shift: Point,
}

impl Pose {
    pub fn apply(&self, point: Point) -> Point {
        [0, 1].map(|axis| self.scale * point[axis] + self.shift[axis])
    }

    pub fn place(&self, area: &Area) -> Area {
        Area { low: self.apply(area.low), high: self.apply(area.high) }
    }

    /// The pose once the grid's coordinates are multiplied by `factor` and moved by `shift`.
    pub fn then(&self, factor: f64, shift: Point) -> Self {
        Self { scale: self.scale * factor, shift: Self { scale: factor, shift }.apply(self.shift) }
    }

    /// The pose grown by `factor` around `centre` on the grid, and moved by `shift`.
    pub fn nudged(&self, factor: f64, centre: Point, shift: Point) -> Self {
        self.then(factor, [0, 1].map(|axis| centre[axis] * (1.0 - factor) + shift[axis]))
    }
}

/// Luma multiplied by alpha, and alpha from 0 to 1. Over a background of tone `b`, a cell shows
/// `paint + (1 - alpha) * b`.
pub(super) struct Layer {
    pub paint: Plane<f32>,
    pub alpha: Plane<f32>,
}

/// The part of a pattern that is not transparent. Its coordinates are the pattern's pixels, counted
/// from the corner of [`Self::bounds`].
pub(super) struct Ink {
    /// Each half the size of the one before, with a vector's worth of empty columns at the right.
    layers: Vec<Layer>,
    /// The pixels in one sample of the first layer.
    sample: [f64; 2],
    pub bounds: Rect,
    /// Whether the template has an outline of its own. A plain rectangle's edge is only where it
    /// was cut.
    pub is_masked: bool,
}

impl Ink {
    /// With `tone`, all of the pattern is repainted in it.
    pub fn new(pattern: &Pattern, tone: Option<u8>) -> Self {
        let mask = pattern.mask.as_ref().map(|mask| mask.level(0));
        let bounds = mask.and_then(bounds).unwrap_or(pattern.area().rounded());
        let shrink = (MOST_SAMPLES / bounds.area() as f64).sqrt().min(1.0);
        let sides = [bounds.width, bounds.height].map(f64::from);
        let [width, height] = sides.map(|side| (side * shrink).ceil() as usize);
        let part = |plane: &Plane| plane.crop(bounds).resized(width, height);
        let (over_white, mask) = (part(pattern.luma.level(0)), mask.map(part));

        let alpha = padded(width, height, |x, y| {
            mask.as_ref().map_or(1.0, |mask| f32::from(mask.at(x, y)) / 255.0)
        });
        let paint = padded(width, height, |x, y| match tone {
            Some(tone) => f32::from(tone) * alpha.at(x, y),
            None => f32::from(over_white.at(x, y)) - 255.0 * (1.0 - alpha.at(x, y)),
        });
        let halved = |layer: &Layer| {
            let has_more = layer.alpha.width() > 16 + 8 || layer.alpha.height() > 8;
            has_more.then(|| Layer { paint: halved(&layer.paint), alpha: halved(&layer.alpha) })
        };
        Self {
            layers: std::iter::successors(Some(Layer { paint, alpha }), halved).collect(),
            sample: [sides[0] / width as f64, sides[1] / height as f64],
            bounds,
            is_masked: mask.is_some(),
        }
    }

    pub fn area(&self) -> Area {
        Area::of_size([self.bounds.width, self.bounds.height])
    }

    /// The share of the ink that has each tone.
    pub fn tones(&self) -> [f32; 256] {
        let Layer { paint, alpha } = &self.layers[0];
        let mut shares = [0.0; 256];
        for (paint, alpha) in paint.data().iter().zip(alpha.data()).filter(|(_, a)| **a > 0.0) {
            shares[usize::from((paint / alpha + 0.5) as u8)] += alpha * alpha;
        }
        let total: f32 = shares.iter().sum();
        shares.map(|share| share / total)
    }

    /// Draws on a grid of at least `size` cells, whose rows are whole vectors. `is_halved` asks for
    /// the blur of a pyramid's upper levels.
    pub fn draw(&self, pose: &Pose, size: [usize; 2], is_halved: bool) -> Layer {
        let cell = 1.0 / (pose.scale * self.sample[0]);
        let level = ((cell / 1.5).log2() as usize).min(self.layers.len() - 1);
        let axes = [0, 1].map(|axis| {
            let step = 1.0 / (pose.scale * self.sample[axis] * f64::from(1 << level));
            let blur = step * if is_halved { HALVED_BLUR } else { 1.0 };
            let first = (0.5 - pose.shift[axis]) * step - 0.5;
            Axis { first: first as f32, step: step as f32, width: blur.max(1.0) as f32 }
        });
        dispatch!(simd::level(), simd => resample(simd, &self.layers[level], axes, size))
    }
}

/// The bounds of what is not clear.
fn bounds(mask: &Plane) -> Option<Rect> {
    let clear = CLEAR.min(mask.data().iter().max()? / 8);
    let spans = (0..mask.height()).filter_map(|y| {
        let left = mask.row(y).iter().position(|&alpha| alpha > clear)?;
        let right = mask.row(y).iter().rposition(|&alpha| alpha > clear)?;
        Some(Area::from(Rect::new(left as u32, y as u32, (right + 1 - left) as u32, 1)))
    });
    spans.reduce(|a, b| a.union(&b)).map(|area| area.rounded())
}

fn padded(width: usize, height: usize, sample: impl Fn(usize, usize) -> f32) -> Plane<f32> {
    Plane::from_fn(width + 16, height, |x, y| if x < width { sample(x, y) } else { 0.0 })
}

fn halved(plane: &Plane<f32>) -> Plane<f32> {
    let pair = |x: usize, y: usize| {
        if y < plane.height() { plane.at(2 * x, y) + plane.at(2 * x + 1, y) } else { 0.0 }
    };
    padded((plane.width() - 16).div_ceil(2), plane.height().div_ceil(2), |x, y| {
        (pair(x, 2 * y) + pair(x, 2 * y + 1)) / 4.0
    })
}

/// Cell `i` of a grid is the mean of a box `width` samples wide, centred on sample
/// `first + i * step`.
#[derive(Clone, Copy)]
struct Axis {
    first: f32,
    step: f32,
    width: f32,
}

impl Axis {
    #[inline(always)]
    fn centre(&self, cell: usize) -> f32 {
        self.first + cell as f32 * self.step
    }

    /// A sample counts if it is nearer than this to a cell's centre.
    #[inline(always)]
    fn reach(&self) -> f32 {
        (self.width + 1.0) / 2.0
    }

    /// The samples below `limit` that count for the cells `from..=to`.
    #[inline(always)]
    fn samples(&self, from: usize, to: usize, limit: usize) -> std::ops::Range<usize> {
        let end = ((self.centre(to) + self.reach() + 1.0) as usize).min(limit);
        ((self.centre(from) - self.reach() + 1.0) as usize).min(end)..end
    }
}

#[inline(always)]
fn resample<S: Simd>(
    simd: S,
    source: &Layer,
    [across, down]: [Axis; 2],
    size: [usize; 2],
) -> Layer {
    let (stride, zero) = (size[0].next_multiple_of(16), f32x16::splat(simd, 0.0));
    let mut out = Layer { paint: Plane::new(stride, size[1]), alpha: Plane::new(stride, size[1]) };
    let (mut weights, mut rows) = (Vec::new(), Vec::new());
    for x in (0..stride).step_by(16) {
        let columns = across.samples(x, (x + 15).min(size[0]), source.paint.width() - 16);
        let centres = f32x16::load_array(simd, std::array::from_fn(|lane| across.centre(x + lane)));
        weights.clear();
        for column in columns.clone() {
            let covered =
                (zero + across.reach() - (centres - column as f32).abs()).max(0.0).min(1.0);
            weights.push((covered * (across.width * down.width).recip()).to_array());
        }
        weights.resize(weights.len().next_multiple_of(2), [0.0; 16]);
        rows.resize(columns.len().div_ceil(16), [[0.0; 16]; 2]);
        for y in 0..size[1] {
            for (i, out) in rows.iter_mut().enumerate() {
                let (mut paint, mut alpha, at) = (zero, zero, columns.start + 16 * i);
                for row in down.samples(y, y, source.paint.height()) {
                    let covered =
                        (down.reach() - (down.centre(y) - row as f32).abs()).clamp(0.0, 1.0);
                    paint = simd::load(simd, source.paint.row(row), at).mul_add(covered, paint);
                    alpha = simd::load(simd, source.alpha.row(row), at).mul_add(covered, alpha);
                }
                *out = [paint.to_array(), alpha.to_array()];
            }
            // Two columns at a time, so that each sum need not wait for the last.
            let mut sums = [[zero; 2]; 2];
            for (i, pair) in weights.as_chunks::<2>().0.iter().enumerate() {
                for side in 0..2 {
                    let (weight, lane) = (f32x16::load_array(simd, pair[side]), i % 8 * 2 + side);
                    sums[0][side] = weight.mul_add(rows[i / 8][0][lane], sums[0][side]);
                    sums[1][side] = weight.mul_add(rows[i / 8][1][lane], sums[1][side]);
                }
            }
            (sums[0][0] + sums[0][1]).store_slice(&mut out.paint.row_mut(y)[x..x + 16]);
            (sums[1][0] + sums[1][1]).store_slice(&mut out.alpha.row_mut(y)[x..x + 16]);
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resampling_equals_the_plain_mean_over_each_box() {
        let mut rng = fastrand::Rng::with_seed(1);
        for level in simd::levels().into_iter().cycle().take(40) {
            let (width, height) = (rng.usize(1..70), rng.usize(1..12));
            let noise = Plane::from_fn(width, height, |_, _| rng.f32());
            let source = Layer {
                paint: padded(width, height, |x, y| noise.at(x, y)),
                alpha: padded(width, height, |x, y| 1.0 - noise.at(x, y)),
            };
            let axes = [(); 2].map(|()| Axis {
                first: 10.0 * rng.f32() - 6.0,
                step: 0.3 + 2.5 * rng.f32(),
                width: 1.0 + 3.0 * rng.f32(),
            });
            let size = [rng.usize(1..40), rng.usize(1..8)];
            let drawn = dispatch!(level, simd => resample(simd, &source, axes, size));
            let share = |axis: &Axis, cell: usize, sample: usize| {
                let low = (axis.centre(cell) - axis.width / 2.0).max(sample as f32 - 0.5);
                let high = (axis.centre(cell) + axis.width / 2.0).min(sample as f32 + 0.5);
                (high - low).max(0.0) / axis.width
            };
            for (x, y) in (0..size[0] * size[1]).map(|i| (i % size[0], i / size[0])) {
                for (from, to) in [(&source.paint, &drawn.paint), (&source.alpha, &drawn.alpha)] {
                    let samples = (0..width * height).map(|i| (i % width, i / width));
                    let term =
                        |(u, v)| share(&axes[0], x, u) * share(&axes[1], y, v) * from.at(u, v);
                    assert!((to.at(x, y) - samples.map(term).sum::<f32>()).abs() < 1e-3);
                }
            }
        }
    }
}
