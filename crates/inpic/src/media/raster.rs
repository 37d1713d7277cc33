//! The formats that the `image` crate decodes.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer, ImageDecoder, ImageError, ImageFormat, ImageReader};

use super::decode::{Decoded, Fault, checked_area, could_hold, zeroed};
use super::{Format, color, depth};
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
        _ => return Err(Fault::Unsupported("not a picture".into())),
    };
    // The crate would call a BMP that is past the limit damaged.
    if let (ImageFormat::Bmp, Some([[40..=255, ..], width, height, ..])) =
        (format, bytes.get(14..).map(|header| header.as_chunks::<4>().0))
    {
        let side = |bytes| i32::from_le_bytes(bytes).unsigned_abs();
        checked_area(side(*width), side(*height))?;
    }
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    // The pixels are ours to allocate. This bounds the rest, such as a profile that inflates.
    let mut limits = image::Limits::no_limits();
    limits.max_alloc = (format == ImageFormat::Png).then_some(256 << 20);
    reader.limits(limits);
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
    let profile = decoder.icc_profile().ok().flatten();
    let ((width, height), pixel) = (decoder.dimensions(), decoder.color_type());
    let mut samples = zeroed(decoder.total_bytes() as usize)?;
    let cut_short = match decoder.read_image(&mut samples) {
        Ok(()) => false,
        Err(_)
            if could_hold(bytes, checked_area(width, height)?)
                && samples.iter().any(|&byte| byte != 0) =>
        {
            true
        }
        Err(error) => return Err(error.into()),
    };
    let bands = usize::from(pixel.channel_count());
    if pixel.bytes_per_pixel() > pixel.channel_count() {
        // The decoder puts PNG's samples in the machine's order only once it has them all.
        let number = if cut_short { u16::from_be_bytes } else { u16::from_ne_bytes };
        let wide: Vec<_> = samples.as_chunks().0.iter().map(|&pair| number(pair)).collect();
        drop(samples);
        samples = depth::narrowed(&wide, bands, bands - usize::from(pixel.has_alpha()));
    }
    // Many programs leave the alpha of a BMP at zero, and viewers show it all the same.
    if format == Format::Bmp && bands == 4 && samples.iter().skip(3).step_by(4).all(|&a| a == 0) {
        samples.iter_mut().skip(3).step_by(4).for_each(|alpha| *alpha = u8::MAX);
    }
    let picture = color::in_srgb(from_samples(width, height, samples)?, profile.as_deref());
    Ok(Decoded { pages: vec![upright(picture, orientation)], cut_short })
}

/// A picture of grey or RGB samples, with or without alpha, as their number shows.
pub(super) fn from_samples(width: u32, height: u32, samples: Vec<u8>) -> Result<Picture, Fault> {
    let (channels, data) = match samples.len() / checked_area(width, height)? {
        1 => (Channels::Gray, samples),
        2 => (
            Channels::Rgba,
            samples.as_chunks().0.iter().flat_map(|&[y, a]| [y, y, y, a]).collect(),
        ),
        3 => (Channels::Rgb, samples),
        _ => (Channels::Rgba, samples),
    };
    Picture::new(width, height, channels, data).map_err(Fault::damaged)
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
    Picture::new(image.width(), image.height(), channels, image.into_bytes())
        .expect("a turn keeps every pixel")
}
