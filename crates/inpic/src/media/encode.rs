//! Pictures as files, for showing results.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};

use crate::{Channels, Error, Picture, Result};

/// A PNG file's signature and first chunk.
const HEADER_BYTES: usize = 33;
const MARK_TEXT: &str = "tEXtSoftware\0inpic ";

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

/// Writes the picture to a PNG file. It replaces no file but one that it wrote before, and that
/// has not been changed since.
pub fn write_png(picture: &Picture, path: &Path) -> Result<()> {
    if path.metadata().is_ok_and(|old| old.is_file() && old.len() > 0)
        && !is_own(path).unwrap_or(false)
    {
        let cause =
            "this file is not one that inpic drew, so it is not replaced; choose another name";
        return Err(Error::io(path)(io::Error::new(io::ErrorKind::AlreadyExists, cause)));
    }
    let mut file = encode_png(picture)?;
    let mark = mark(&file[HEADER_BYTES..]);
    file.splice(HEADER_BYTES..HEADER_BYTES, mark);
    std::fs::write(path, file).map_err(Error::io(path))
}

/// A text chunk with a checksum of the chunks after it, since editors keep such text as it is.
fn mark(rest: &[u8]) -> Vec<u8> {
    let text = format!("{MARK_TEXT}{:08x}", crc32fast::hash(rest)).into_bytes();
    let (len, checksum) = (text.len() as u32 - 4, crc32fast::hash(&text));
    [&len.to_be_bytes(), &text[..], &checksum.to_be_bytes()].concat()
}

fn is_own(path: &Path) -> io::Result<bool> {
    let (mut file, mut head) = (File::open(path)?, vec![0; HEADER_BYTES + mark(&[]).len()]);
    file.read_exact(&mut head)?;
    let mut rest = Vec::new();
    Ok(head[HEADER_BYTES + 4..].starts_with(MARK_TEXT.as_bytes())
        && file.read_to_end(&mut rest).map(|_| head.ends_with(&mark(&rest)))?)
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
