//! Hands a picture file to the decoder of its format, within the limits.
//!
//! No decoder uses rayon, as its thread holds a share of the memory budget.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use super::{Format, MAX_PIXELS, Tones, heif, jpeg, jxl, raster, raw, tiff};
use crate::{Error, Picture};

/// What a picture file holds.
pub(super) struct Decoded {
    /// At least one.
    pub pages: Vec<Picture>,
    /// Whether the file ends early, so that a part of it is missing from `pages`.
    pub cut_short: bool,
}

/// An [`Error`] that does not know its file yet.
#[derive(Clone, Debug)]
pub(super) enum Fault {
    Io(io::ErrorKind, String),
    NotMedia(&'static str),
    Damaged(String),
    Unsupported(String),
    TooLarge(String),
    NeedsFfmpeg,
}

impl Fault {
    pub fn about(self, path: &Path) -> Error {
        let path = path.to_owned();
        match self {
            Self::Io(kind, text) => Error::Io { path, cause: io::Error::new(kind, text) },
            Self::NotMedia(reason) => Error::NotMedia { path, reason: reason.into() },
            Self::Damaged(reason) => Error::Undecodable { path, reason },
            Self::Unsupported(reason) => Error::Unsupported { path, reason },
            Self::TooLarge(reason) => Error::TooLarge { path, reason },
            Self::NeedsFfmpeg => Error::NeedsFfmpeg { path },
        }
    }

    pub fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string().trim().to_owned())
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Io(error.kind(), error.to_string())
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        match error {
            Error::Io { cause, .. } => cause.into(),
            Error::NeedsFfmpeg { .. } => Self::NeedsFfmpeg,
            Error::Unsupported { reason, .. } => Self::Unsupported(reason),
            Error::Undecodable { reason, .. } => Self::Damaged(reason),
            other => Self::damaged(other),
        }
    }
}

/// Room for pixels. Running out of memory here costs one file, which is tried again next time.
pub(super) fn zeroed(len: usize) -> Result<Vec<u8>, Fault> {
    bytemuck::try_zeroed_vec(len).map_err(|()| io::Error::from(io::ErrorKind::OutOfMemory).into())
}

/// Whether a file that ends early is long enough to have a fair part of so many pixels. One that is
/// all header must not become a huge blank picture.
pub(super) fn could_hold(bytes: &[u8], area: usize) -> bool {
    area / 4096 <= bytes.len()
}

/// The number of pixels, if that is within the limit.
pub(super) fn checked_area(width: u32, height: u32) -> Result<usize, Fault> {
    area_within(width, height, MAX_PIXELS)
}

pub(super) fn area_within(width: u32, height: u32, limit: u64) -> Result<usize, Fault> {
    match u64::from(width) * u64::from(height) {
        0 => Err(Fault::damaged(format!("a picture of {width}×{height} has no pixels"))),
        area if area <= limit => Ok(area as usize),
        _ => Err(Fault::TooLarge(format!(
            "{width}×{height} is past the limit of {} megapixels",
            limit / 1_000_000
        ))),
    }
}

pub(super) fn decode(bytes: &[u8], format: Format, tones: Tones) -> Result<Decoded, Fault> {
    guarded(|| match format {
        Format::Jpeg => jpeg::decode(bytes, tones, None),
        Format::Tiff | Format::Raw => match preview(bytes, format)? {
            Some((jpeg, orientation)) => jpeg::decode(jpeg, tones, orientation),
            None => tiff::decode(bytes),
        },
        Format::Heic | Format::Avif => heif::decode(bytes, format),
        Format::JpegXl => jxl::decode(bytes),
        _ => raster::decode(bytes, format),
    })
}

/// Roughly the most memory that [`decode`] holds at once, from the file's header.
pub(super) fn memory_needed(bytes: &[u8], format: Format, tones: Tones) -> Result<u64, Fault> {
    guarded(|| match format {
        Format::Jpeg => jpeg::memory_needed(bytes, tones),
        Format::Tiff | Format::Raw => match preview(bytes, format)? {
            Some((jpeg, _)) => jpeg::memory_needed(jpeg, Tones::Color),
            None => tiff::memory_needed(bytes),
        },
        Format::Heic | Format::Avif => heif::memory_needed(bytes),
        Format::JpegXl => jxl::memory_needed(bytes),
        _ => raster::memory_needed(bytes, format),
    })
}

/// The preview of a camera RAW file. One that is built on TIFF may have a plain page instead.
fn preview(bytes: &[u8], format: Format) -> Result<Option<raw::Preview<'_>>, Fault> {
    let none = || Fault::Unsupported("a camera RAW file without a preview".into());
    match format {
        Format::Raw => raw::preview(bytes).ok_or_else(none).map(Some),
        _ => Ok(raw::is_raw(bytes).then(|| raw::preview(bytes)).flatten()),
    }
}

/// A decoder's panic costs that file only.
fn guarded<T>(work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Fault::damaged("its decoder crashed")))
}
