//! Pictures as files, for showing results.

use std::fs::File;
use std::io::{self, Read};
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

/// Writes the picture to a PNG file. It replaces no file but one that it wrote before.
pub fn write_png(picture: &Picture, path: &Path) -> Result<()> {
    const HEADER_BYTES: usize = 33;
    const TEXT: &[u8] = b"tEXtSoftware\0inpic";
    let (len, checksum) = (TEXT.len() as u32 - 4, crc32fast::hash(TEXT));
    let mark = [&len.to_be_bytes(), TEXT, &checksum.to_be_bytes()].concat();
    if path.metadata().is_ok_and(|old| old.is_file() && old.len() > 0) {
        let mut head = vec![0; HEADER_BYTES + mark.len()];
        let read = File::open(path).and_then(|mut old| old.read_exact(&mut head));
        if read.is_err() || !head.ends_with(&mark) {
            let cause =
                "this file is not one that inpic drew, so it is not replaced; choose another name";
            return Err(Error::io(path)(io::Error::new(io::ErrorKind::AlreadyExists, cause)));
        }
    }
    let mut file = encode_png(picture)?;
    file.splice(HEADER_BYTES..HEADER_BYTES, mark);
    std::fs::write(path, file).map_err(Error::io(path))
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
