//! Resampling with a triangle filter that widens when shrinking, so that nothing aliases.

use fast_image_resize::images::{Image, ImageRef};
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};

use super::{Channels, Plane};

pub(super) fn resize(data: &[u8], channels: Channels, from: (u32, u32), to: (u32, u32)) -> Vec<u8> {
    let pixel = match channels {
        Channels::Gray => PixelType::U8,
        Channels::Rgb => PixelType::U8x3,
        Channels::Rgba => PixelType::U8x4,
    };
    let source = ImageRef::new(from.0, from.1, data, pixel).expect("the data fills the picture");
    let mut target = Image::new(to.0, to.1, pixel);
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Bilinear));
    Resizer::new().resize(&source, &mut target, &options).expect("both have one pixel type");
    target.into_vec()
}

impl Plane {
    /// The plane at another size, each side at least 1.
    pub fn resized(&self, width: usize, height: usize) -> Self {
        let (width, height) = (width.max(1), height.max(1));
        let from = (self.width() as u32, self.height() as u32);
        Self::from_vec(
            width,
            height,
            resize(self.data(), Channels::Gray, from, (width as u32, height as u32)),
        )
    }
}
