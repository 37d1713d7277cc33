//! Pictures as files, for showing results.

use std::path::Path;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};

use crate::{Channels, Error, Picture, Result};

/// The picture as a PNG file.
pub fn encode_png(picture: &Picture) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    encode(picture, PngEncoder::new(&mut file))?;
    Ok(file)
}

/// The picture as a JPEG file of a `quality` from 1 to 100. What is transparent becomes white.
pub fn encode_jpeg(picture: &Picture, quality: u8) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    let encoder = JpegEncoder::new_with_quality(&mut file, quality);
    match picture.channels() {
        Channels::Rgba => encode(&picture.to_rgb([255; 3]), encoder)?,
        _ => encode(picture, encoder)?,
    }
    Ok(file)
}

/// Writes the picture to a PNG file.
pub fn write_png(picture: &Picture, path: &Path) -> Result<()> {
    std::fs::write(path, encode_png(picture)?).map_err(Error::io(path))
}

fn encode(picture: &Picture, encoder: impl ImageEncoder) -> Result<()> {
    let color = match picture.channels() {
        Channels::Gray => ExtendedColorType::L8,
        Channels::Rgb => ExtendedColorType::Rgb8,
        Channels::Rgba => ExtendedColorType::Rgba8,
    };
    (encoder.write_image(picture.data(), picture.width(), picture.height(), color))
        .map_err(|cause| Error::Invalid(format!("the picture cannot be encoded: {cause}")))
}
