//! Pictures, sound and video from Python, and small pictures for notebooks.

use std::path::PathBuf;

use inpic::media::{MAX_PIPED_BYTES, Source, encode_jpeg};
use inpic::{Channels, Error, Picture, Still};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::call::run;
use crate::error::{Raise, invalid};

/// An `inpic._media.Media`, copied so that it can be read without the GIL.
pub enum Media {
    File(PathBuf),
    Bytes(PathBuf, Vec<u8>),
    Pixels(PathBuf, Picture),
}

impl<'py> FromPyObject<'_, 'py> for Media {
    type Error = PyErr;

    fn extract(media: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (name, content): (PathBuf, Option<Bound<'py, PyAny>>) = media.extract()?;
        let Some(content) = content else { return Ok(Self::File(name)) };
        let buffer = PyBuffer::<u8>::get(&content)?;
        let data = buffer.to_vec(content.py())?;
        let side = |length: usize| u32::try_from(length).unwrap_or(u32::MAX);
        let (height, width, channels) = match *buffer.shape() {
            [_] => return Ok(Self::Bytes(name, data)),
            [height, width, 1] => (height, width, Channels::Gray),
            [height, width, 3] => (height, width, Channels::Rgb),
            [height, width, 4] => (height, width, Channels::Rgba),
            ref shape => return Err(invalid(format!("an array of {shape:?} is not a picture"))),
        };
        Ok(Self::Pixels(name, Picture::new(side(width), side(height), channels, data).raise()?))
    }
}

impl Media {
    pub fn open(self) -> inpic::Result<Source> {
        match self {
            Self::File(path) => Source::open(&path),
            Self::Bytes(name, bytes) => Source::from_bytes(name, bytes),
            Self::Pixels(name, picture) => Ok(Source::from_picture(name, picture)),
        }
    }
}

/// A JPEG of a picture, page or frame with no side above `side`, and the size of the original.
#[pyfunction]
pub fn preview(
    py: Python<'_>,
    media: Media,
    page: Option<u32>,
    time: Option<f64>,
    side: u32,
) -> PyResult<(Bound<'_, PyBytes>, u32, u32)> {
    let small = move |whole: &Picture| Ok((encode_jpeg(&whole.fitted(side), 80)?, whole.bounds()));
    let (jpeg, bounds) = run(py, move |_| Still { page, time }.of(media.open()?, small))?;
    Ok((PyBytes::new(py, &jpeg), bounds.width, bounds.height))
}

/// The bytes of a media file, for another machine to open.
#[pyfunction]
pub fn read(py: Python<'_>, path: PathBuf) -> PyResult<Bound<'_, PyBytes>> {
    let bytes = run(py, move |_| {
        if Source::open(&path)?.byte_len() > MAX_PIPED_BYTES {
            let reason = format!("a query for workers may have {} GiB", MAX_PIPED_BYTES >> 30);
            return Err(Error::TooLarge { path, reason });
        }
        std::fs::read(&path).map_err(Error::io(&path))
    })?;
    Ok(PyBytes::new(py, &bytes))
}
