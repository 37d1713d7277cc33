//! The two sides of an alignment. Pixels are compared on a grid of the target, and the pattern is
//! blurred and sampled to look as it would there.

use std::sync::OnceLock;

use fearless_simd::dispatch;

use super::warp::Area;
use crate::pixels::Pyramid;
use crate::{Picture, Plane, simd};

/// What is searched for: luma, and which of it counts.
pub(crate) struct Pattern {
    pub luma: Pyramid,
    pub mask: Option<Pyramid>,
    /// For cells of 1, √2, 2 and so on pixels.
    layers: Vec<OnceLock<Layer>>,
}

/// A pattern blurred for one size of cell, with two samples to a cell where it has that many.
pub(super) struct Layer {
    pub luma: Plane,
    pub mask: Option<Plane>,
    /// Samples per pixel of the pattern.
    pub scale: [f64; 2],
}

impl Pattern {
    /// `mask`, of the same size, is 255 where `luma` counts and 0 where it does not.
    pub fn new(luma: Plane, mask: Option<Plane>) -> Self {
        let luma = Pyramid::new(luma);
        let layers = (0..2 * luma.depth() + 2).map(|_| OnceLock::new()).collect();
        Self { luma, mask: mask.map(Pyramid::new), layers }
    }

    /// A picture with its alpha as the mask. Colour under transparency is replaced by white.
    pub fn of(picture: &Picture) -> Self {
        Self::new(picture.luma_over(u8::MAX), picture.alpha())
    }

    pub fn size(&self) -> [u32; 2] {
        let full = self.luma.level(0);
        [full.width() as u32, full.height() as u32]
    }

    pub fn area(&self) -> Area {
        Area::of_size(self.size())
    }

    /// The layer for cells of this many pixels a side.
    pub(super) fn layer(&self, cell: f64) -> &Layer {
        let step = ((2.0 * cell.log2()).round() as usize).min(self.layers.len() - 1);
        self.layers[step].get_or_init(|| {
            let scale = [2f64.powf(1.0 - step as f64 / 2.0).min(1.0); 2];
            let blurred = |pyramid: &Pyramid| {
                let (plane, scale) = pyramid.rescaled(scale);
                (
                    if step >= 2 { dispatch!(simd::level(), _ => smooth(&plane)) } else { plane },
                    scale,
                )
            };
            let (luma, scale) = blurred(&self.luma);
            Layer { luma, mask: self.mask.as_ref().map(|mask| blurred(mask).0), scale }
        })
    }
}

/// `[1 2 1] / 4` on both axes.
#[inline(always)]
fn smooth(plane: &Plane) -> Plane {
    let (width, height) = (plane.width(), plane.height());
    let mut smoothed = Plane::new(width, height);
    let mut sums = vec![0u16; width + 2];
    for y in 0..height {
        let around = plane.row(y.saturating_sub(1)).iter().zip(plane.row((y + 1).min(height - 1)));
        for (sum, (&middle, (&above, &below))) in
            sums[1..].iter_mut().zip(plane.row(y).iter().zip(around))
        {
            *sum = 2 * u16::from(middle) + u16::from(above) + u16::from(below);
        }
        (sums[0], sums[width + 1]) = (sums[1], sums[width]);
        let beside = sums.iter().zip(&sums[2..]);
        for (out, (&middle, (&left, &right))) in
            smoothed.row_mut(y).iter_mut().zip(sums[1..].iter().zip(beside))
        {
            *out = ((2 * middle + left + right + 8) >> 4) as u8;
        }
    }
    smoothed
}

/// What is searched in: the luma of a picture, at its own size or any other.
pub(crate) struct Target {
    pub luma: Pyramid,
    /// Samples per pixel of the picture, on the pyramid's level 0.
    pub scale: [f64; 2],
    /// The picture's size in pixels, which are the units of every result.
    pub size: [u32; 2],
}

impl Target {
    /// `luma` shows the whole of a picture of `size` pixels.
    pub fn new(luma: Plane, size: [u32; 2]) -> Self {
        let scale =
            [luma.width() as f64 / f64::from(size[0]), luma.height() as f64 / f64::from(size[1])];
        Self { luma: Pyramid::new(luma), scale, size }
    }

    /// A picture's own pixels.
    pub fn full(luma: Plane) -> Self {
        let size = [luma.width() as u32, luma.height() as u32];
        Self::new(luma, size)
    }

    pub fn area(&self) -> Area {
        Area::of_size(self.size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn smoothing_equals_the_plain_filter() {
        let mut rng = fastrand::Rng::with_seed(5);
        for width in 1..100 {
            let plane = Plane::from_fn(width, 4, |_, _| rng.u8(..));
            let at = |x: usize, y: usize| {
                u32::from(plane.at(x.saturating_sub(1).min(width - 1), y.saturating_sub(1).min(3)))
            };
            let plain = Plane::from_fn(width, 4, |x, y| {
                let sum: u32 = (0..9)
                    .map(|i| [1, 2, 1][i % 3] * [1, 2, 1][i / 3] * at(x + i % 3, y + i / 3))
                    .sum();
                ((sum + 8) / 16) as u8
            });
            assert!(
                simd::levels()
                    .into_iter()
                    .all(|level| dispatch!(level, _ => smooth(&plane)) == plain)
            );
        }
    }
}
