//! Hands a picture file to the decoder of its format, within the limits.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use super::{Format, MAX_PIXELS, Tones, jpeg, raster};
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

/// The number of pixels, if that is within the limit.
pub(super) fn checked_area(width: u32, height: u32) -> Result<usize, Fault> {
    match u64::from(width) * u64::from(height) {
        0 => Err(Fault::damaged(format!("a picture of {width}×{height} has no pixels"))),
        area @ ..=MAX_PIXELS => Ok(area as usize),
        _ => Err(Fault::TooLarge(format!(
            "{width}×{height} is past the limit of {} megapixels",
            MAX_PIXELS / 1_000_000
        ))),
    }
}

pub(super) fn decode(bytes: &[u8], format: Format, tones: Tones) -> Result<Decoded, Fault> {
    guarded(|| match format {
        Format::Jpeg => jpeg::decode(bytes, tones),
        _ => raster::decode(bytes, format),
    })
}

/// Roughly the most memory that [`decode`] holds at once, from the file's header.
pub(super) fn memory_needed(bytes: &[u8], format: Format, tones: Tones) -> Result<u64, Fault> {
    guarded(|| match format {
        Format::Jpeg => jpeg::memory_needed(bytes, tones),
        _ => raster::memory_needed(bytes, format),
    })
}

/// A decoder's panic costs that file only.
fn guarded<T>(work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Fault::damaged("its decoder crashed")))
}
