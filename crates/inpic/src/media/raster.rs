//! The formats that the `image` crate decodes.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer, ImageDecoder, ImageError, ImageFormat, ImageReader};

use super::Format;
use super::decode::{Decoded, Fault, checked_area};
use crate::{Channels, Picture};

impl From<ImageError> for Fault {
    fn from(error: ImageError) -> Self {
        match error {
            ImageError::Unsupported(cause) => Self::Unsupported(cause.to_string()),
            other => Self::damaged(other),
        }
    }
}

fn open(bytes: &[u8], format: Format) -> Result<impl ImageDecoder, Fault> {
    let format = match format {
        Format::Png => ImageFormat::Png,
        Format::Gif => ImageFormat::Gif,
        Format::WebP => ImageFormat::WebP,
        Format::Bmp => ImageFormat::Bmp,
        Format::Tiff => ImageFormat::Tiff,
        _ => return Err(Fault::Unsupported("not a picture".into())),
    };
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.no_limits();
    let decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    checked_area(width, height)?;
    Ok(decoder)
}

pub(super) fn memory_needed(bytes: &[u8], format: Format) -> Result<u64, Fault> {
    Ok(2 * open(bytes, format)?.total_bytes())
}

pub(super) fn decode(bytes: &[u8], format: Format) -> Result<Decoded, Fault> {
    let mut decoder = open(bytes, format)?;
    let orientation = decoder.orientation().ok();
    let picture = from_image(DynamicImage::from_decoder(decoder)?);
    Ok(Decoded { pages: vec![upright(picture, orientation)], cut_short: false })
}

fn from_image(image: DynamicImage) -> Picture {
    let (width, height, color) = (image.width(), image.height(), image.color());
    let (channels, data) = match (color.has_alpha(), color.has_color()) {
        (true, _) => (Channels::Rgba, image.into_rgba8().into_raw()),
        (false, true) => (Channels::Rgb, image.into_rgb8().into_raw()),
        (false, false) => (Channels::Gray, image.into_luma8().into_raw()),
    };
    Picture::new(width, height, channels, data)
        .expect("an image that is not empty fills its buffer")
}

/// The picture as it is displayed.
pub(super) fn upright(picture: Picture, orientation: Option<Orientation>) -> Picture {
    let Some(orientation) = orientation.filter(|&o| o != Orientation::NoTransforms) else {
        return picture;
    };
    let (width, height, channels) = (picture.width(), picture.height(), picture.channels());
    let data = picture.into_vec();
    let mut image = match channels {
        Channels::Gray => ImageBuffer::from_raw(width, height, data).map(DynamicImage::ImageLuma8),
        Channels::Rgb => ImageBuffer::from_raw(width, height, data).map(DynamicImage::ImageRgb8),
        Channels::Rgba => ImageBuffer::from_raw(width, height, data).map(DynamicImage::ImageRgba8),
    }
    .expect("a picture fills its buffer");
    image.apply_orientation(orientation);
    from_image(image)
}
