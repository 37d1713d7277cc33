//! A decoded picture.

use std::borrow::Cow;

use fearless_simd::dispatch;

use super::plane::{Plane, crop_rows};
use crate::{Error, Rect, Result, simd};

/// What each pixel of a [`Picture`] holds, one byte a channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channels {
    /// Luma.
    Gray,
    /// Red, green and blue.
    Rgb,
    /// Red, green, blue and straight (not premultiplied) alpha.
    Rgba,
}

impl Channels {
    /// Bytes a pixel.
    pub const fn count(self) -> usize {
        match self {
            Self::Gray => 1,
            Self::Rgb => 3,
            Self::Rgba => 4,
        }
    }
}

/// Pixels as they are displayed: upright, 8 bits a channel, in sRGB. Never empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    width: u32,
    height: u32,
    channels: Channels,
    data: Vec<u8>,
}

impl Picture {
    /// Wraps rows of interleaved channels.
    pub fn new(width: u32, height: u32, channels: Channels, data: Vec<u8>) -> Result<Self> {
        let expected = u128::from(width) * u128::from(height) * channels.count() as u128;
        if expected == 0 {
            return Err(Error::Invalid(format!("a picture of {width}×{height} has no pixels")));
        }
        if expected != data.len() as u128 {
            let given = data.len();
            return Err(Error::Invalid(format!(
                "a {width}×{height} picture takes {expected} bytes, not {given}"
            )));
        }
        Ok(Self { width, height, channels, data })
    }

    /// The number of columns.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// The number of rows.
    pub fn height(&self) -> u32 {
        self.height
    }

    /// The rectangle of all pixels.
    pub fn bounds(&self) -> Rect {
        Rect::new(0, 0, self.width, self.height)
    }

    /// What a pixel holds.
    pub fn channels(&self) -> Channels {
        self.channels
    }

    /// The rows of interleaved channels.
    pub fn data(&self) -> &[u8] {
        &self.data
    }

    /// Gives up the rows of interleaved channels.
    pub fn into_vec(self) -> Vec<u8> {
        self.data
    }

    /// A copy of the part inside `region`, which must lie wholly in the picture.
    pub fn crop(&self, region: Rect) -> Result<Self> {
        if region.intersection(&self.bounds()) != region {
            let Rect { x, y, width, height } = region;
            return Err(Error::Invalid(format!(
                "the region {x},{y},{width},{height} reaches outside the {}×{} picture",
                self.width, self.height
            )));
        }
        let data = crop_rows(&self.data, self.width as usize, self.channels.count(), region);
        Self::new(region.width, region.height, self.channels, data)
    }

    /// Luma by JPEG's weights, with alpha ignored.
    pub fn luma(&self) -> Plane {
        let data = match self.channels {
            Channels::Gray => self.data.clone(),
            Channels::Rgb => dispatch!(simd::level(), _ => luma_of::<3>(&self.data)),
            Channels::Rgba => dispatch!(simd::level(), _ => luma_of::<4>(&self.data)),
        };
        Plane::from_vec(self.width as usize, self.height as usize, data)
    }

    /// Luma over a plain `background` of that tone.
    pub fn luma_over(&self, background: u8) -> Plane {
        let mut luma = self.luma();
        if self.channels == Channels::Rgba {
            for (tone, pixel) in luma.data_mut().iter_mut().zip(self.data.as_chunks::<4>().0) {
                *tone = blend(*tone, background, pixel[3]);
            }
        }
        luma
    }

    /// The alpha channel, unless every pixel is opaque.
    pub fn alpha(&self) -> Option<Plane> {
        if self.channels != Channels::Rgba {
            return None;
        }
        let alpha: Vec<u8> = self.data.as_chunks::<4>().0.iter().map(|pixel| pixel[3]).collect();
        let opaque = alpha.iter().fold(u8::MAX, |all, a| all & a) == u8::MAX;
        (!opaque).then(|| Plane::from_vec(self.width as usize, self.height as usize, alpha))
    }

    /// The picture in [`Channels::Rgb`], laid over a plain `background`.
    pub fn to_rgb(&self, background: [u8; 3]) -> Cow<'_, Self> {
        let pixels: Vec<[u8; 3]> = match self.channels {
            Channels::Rgb => return Cow::Borrowed(self),
            Channels::Gray => self.data.iter().map(|&grey| [grey; 3]).collect(),
            Channels::Rgba => (self.data.as_chunks::<4>().0.iter())
                .map(|pixel| std::array::from_fn(|c| blend(pixel[c], background[c], pixel[3])))
                .collect(),
        };
        Cow::Owned(Self { channels: Channels::Rgb, data: pixels.into_flattened(), ..*self })
    }

    /// The picture at another size, each side at least 1.
    pub fn resized(&self, width: u32, height: u32) -> Self {
        let (width, height) = (width.max(1), height.max(1));
        let data = super::resize::resize(
            &self.data,
            self.channels,
            (self.width, self.height),
            (width, height),
        );
        Self { width, height, channels: self.channels, data }
    }

    /// The picture shrunk, if need be, so that no side is longer than `side`.
    pub fn fitted(&self, side: u32) -> Cow<'_, Self> {
        let factor = f64::from(side) / f64::from(self.width.max(self.height));
        if factor >= 1.0 {
            return Cow::Borrowed(self);
        }
        let shrink = |length: u32| (f64::from(length) * factor).round() as u32;
        Cow::Owned(self.resized(shrink(self.width), shrink(self.height)))
    }
}

impl TryFrom<Plane> for Picture {
    type Error = Error;

    fn try_from(luma: Plane) -> Result<Self> {
        Self::new(luma.width() as u32, luma.height() as u32, Channels::Gray, luma.into_vec())
    }
}

/// `front` over `back`, rounded.
#[inline]
pub(crate) fn blend(front: u8, back: u8, alpha: u8) -> u8 {
    let alpha = u32::from(alpha);
    ((u32::from(front) * alpha + u32::from(back) * (255 - alpha) + 127) / 255) as u8
}

#[inline(always)]
fn luma_of<const CHANNELS: usize>(data: &[u8]) -> Vec<u8> {
    let pixels = data.as_chunks::<CHANNELS>().0;
    let mut luma = vec![0; pixels.len()];
    for (out, pixel) in luma.iter_mut().zip(pixels) {
        let sum = 77 * u16::from(pixel[0]) + 150 * u16::from(pixel[1]) + 29 * u16::from(pixel[2]);
        *out = ((sum + 128) >> 8) as u8;
    }
    luma
}
