//! The scales at which a picture is described, and how an anchor's place among them is packed.

use std::f32::consts::TAU;

use crate::align::Point;
use crate::anchor::{Anchor, MARGIN};

/// A first level with fewer samples than this is doubled, up to twice the picture's own size.
const FEWEST_SAMPLES: f64 = 8000.0;
const ANGLE_BITS: u32 = 6;
/// The largest working size whose places fit beside the flip and the angle in 32 bits.
pub(crate) const MOST_MEGAPIXELS: f64 = 24.0;

/// A picture's levels: the first at half its working size, each of the rest half the one before.
#[derive(Clone, Copy, Debug)]
pub(super) struct Levels {
    /// The size of the first, in samples. Both sides are even.
    pub first: [usize; 2],
    picture: [u32; 2],
}

/// A stored anchor, in the pixels of its picture.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub at: Point,
    /// The pixels in one sample of its level.
    pub step: [f64; 2],
    pub angle: f64,
    /// Whether its code is that of its mirror image.
    pub flipped: bool,
}

impl Levels {
    pub fn new(picture: [u32; 2], detail_megapixels: f64) -> Self {
        let pixels = f64::from(picture[0]) * f64::from(picture[1]);
        let mut scale =
            (detail_megapixels.min(MOST_MEGAPIXELS) * 1e6 / pixels).sqrt().min(1.0) / 2.0;
        while scale < 1.5 && pixels * scale * scale < FEWEST_SAMPLES {
            scale *= 2.0;
        }
        Self {
            first: picture
                .map(|side| 2 * ((f64::from(side) * scale / 2.0).round() as usize).max(1)),
            picture,
        }
    }

    /// The sizes of the levels that are large enough to have anchors.
    pub fn sizes(&self) -> impl Iterator<Item = [usize; 2]> {
        std::iter::successors(Some(self.first), |size| Some(size.map(|side| side / 2)))
            .take_while(|size| size[0].min(size[1]) > 2 * MARGIN)
    }

    /// Numbers the quarter samples of all levels in turn, and puts `flipped` and the angle below that.
    pub fn pack(&self, level: usize, anchor: &Anchor, flipped: bool) -> u32 {
        let before: usize =
            self.sizes().take(level).map(|[width, height]| 4 * width * height).sum();
        let [x, y] = anchor.at.map(|t| (2.0 * t) as usize);
        let turns =
            (anchor.angle / TAU * (1 << ANGLE_BITS) as f32 + 0.5 + (1 << ANGLE_BITS) as f32) as u32;
        (((before + y * 2 * (self.first[0] >> level) + x) as u32) << 1 | u32::from(flipped))
            << ANGLE_BITS
            | (turns % (1 << ANGLE_BITS))
    }

    /// `None` for a number that [`Self::pack`] cannot have made.
    pub fn unpack(&self, packed: u32) -> Option<Place> {
        let mut number = (packed >> (ANGLE_BITS + 1)) as usize;
        for (level, [width, height]) in self.sizes().enumerate() {
            if number < 4 * width * height {
                let step = [0, 1].map(|axis| {
                    f64::from(self.picture[axis]) * f64::from(1 << level) / self.first[axis] as f64
                });
                let half_samples = [number % (2 * width), number / (2 * width)];
                return Some(Place {
                    at: [0, 1].map(|axis| (half_samples[axis] as f64 + 0.5) / 2.0 * step[axis]),
                    step,
                    flipped: packed >> ANGLE_BITS & 1 == 1,
                    angle: f64::from(packed % (1 << ANGLE_BITS)) / f64::from(1 << ANGLE_BITS)
                        * f64::from(TAU),
                });
            }
            number -= 4 * width * height;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_survive_packing() {
        let mut rng = fastrand::Rng::with_seed(10);
        for (picture, detail) in
            [([800, 600], 1.0), ([800, 20000], 1.0), ([32, 32], 1.0), ([30000, 24000], 500.0)]
        {
            let levels = Levels::new(picture, detail);
            for (level, size) in levels.sizes().enumerate() {
                let at = size.map(|side| side as f32 - 1.0 - 5.0 * rng.f32());
                let anchor =
                    Anchor { at, angle: (rng.f32() - 0.5) * TAU, descriptor: Default::default() };
                let place = levels.unpack(levels.pack(level, &anchor, level == 1)).unwrap();
                assert_eq!(place.flipped, level == 1);
                assert!(
                    (0..2).all(|axis| (place.at[axis] / place.step[axis] - f64::from(at[axis]))
                        .abs()
                        < 0.26)
                );
                assert!((place.angle - f64::from(anchor.angle)).cos() > 0.998);
            }
        }
    }
}
