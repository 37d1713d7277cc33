//! Camera RAW files, by the largest JPEG preview in them.
//!
//! Each maker hides its previews in another place, so they are found by their own first bytes.

use image::metadata::Orientation;
use memchr::memmem;

use super::ifd::{Directory, tag};
use super::tiff::orientation;

/// The colour models of a sensor's own samples.
const SENSOR_MODELS: [u64; 2] = [32803, 34892];

/// A coding of TIFF that is long out of use, and holds a whole JPEG file.
const OLD_JPEG: u64 = 6;

/// Whether a file that opens as a TIFF keeps its picture in a preview.
pub(super) fn is_raw(bytes: &[u8]) -> bool {
    let Some(first) = Directory::first(bytes) else { return false };
    let below = first.numbers(tag::SUBDIRECTORIES).take(8).filter_map(|offset| first.at(offset));
    let is_raw = |directory: Directory| {
        directory.number(tag::PHOTOMETRIC).is_some_and(|model| SENSOR_MODELS.contains(&model))
            || directory.number(tag::COMPRESSION) == Some(OLD_JPEG)
    };
    first.number(tag::WIDTH).is_none() || below.chain([first]).any(is_raw)
}

/// A file from the start of a JPEG in it, and how the camera was held.
pub(super) type Preview<'a> = (&'a [u8], Option<Orientation>);

pub(super) fn preview(bytes: &[u8]) -> Option<Preview<'_>> {
    let starts = memmem::find_iter(bytes, b"\xff\xd8\xff");
    let (_, start) = starts.filter_map(|start| Some((area(&bytes[start..])?, start))).max()?;
    // Canon's CR3 is not a TIFF, but has one in a box near its start.
    let tiff = match memmem::find(&bytes[..bytes.len().min(4096)], b"CMT1") {
        Some(name) if bytes.get(4..8) == Some(b"ftyp") => &bytes[name + 4..],
        _ => bytes,
    };
    let is_tiff = tiff.starts_with(b"II") || tiff.starts_with(b"MM");
    let first = Directory::first(tiff).filter(|_| is_tiff);
    Some((&bytes[start..], first.as_ref().and_then(orientation)))
}

/// Whether an ordinary JPEG is in colour, and its pixels. The sensor's own data is often a
/// lossless JPEG, which does not count.
fn area(jpeg: &[u8]) -> Option<(bool, u32)> {
    let mut rest = &jpeg[2..];
    for _ in 0..64 {
        let number = |high, low| u16::from_be_bytes([high, low]);
        match *rest {
            [0xff, 0xc0..=0xc2, 0, _, 8, a, b, c, d, colors @ (1 | 3), ..] => {
                return Some((colors == 3, u32::from(number(a, b)) * u32::from(number(c, d))));
            }
            [0xff, 0xc4 | 0xdb | 0xdd | 0xe0..=0xef | 0xfe, high, low, ..] => {
                rest = rest.get(2 + usize::from(number(high, low))..)?;
            }
            _ => break,
        }
    }
    None
}
