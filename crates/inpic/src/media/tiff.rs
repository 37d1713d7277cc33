//! TIFF, with all its pages.
//!
//! The `tiff` crate undoes the compression, but knows only some colour models. So each page is
//! shown to it as plain bands of samples, and what they mean is worked out here.

use std::io::{self, Cursor, Read, Seek, SeekFrom};

use image::metadata::Orientation;
use tiff::TiffError;
use tiff::decoder::{Decoder, Limits};
use tiff::tags::SampleFormat;

use super::decode::{Decoded, Fault, checked_area, could_hold, zeroed};
use super::ifd::{Directory, Patch, tag};
use super::raster::{from_samples, upright};
use super::{MAX_PAGES, MAX_PIXELS, color, depth, fax};
use crate::Picture;

const BLACK_IS_ZERO: u64 = 1;
const JPEG: u64 = 7;

/// What the leading samples of a pixel mean.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Model {
    Negative,
    Gray,
    Palette,
    Rgb,
    Cmyk,
    YCbCr,
    Lab,
}

struct Page<'a> {
    directory: Directory<'a>,
    width: u32,
    height: u32,
    area: usize,
    bits: usize,
    bands: usize,
}

impl From<TiffError> for Fault {
    fn from(error: TiffError) -> Self {
        match error {
            TiffError::UnsupportedError(cause) => Self::Unsupported(format!("TIFF: {cause}")),
            other => Self::damaged(other),
        }
    }
}

/// The pages, without the thumbnails and masks among them, and whether more are missing.
fn pages(bytes: &[u8]) -> Result<(Vec<Page<'_>>, bool), Fault> {
    let missing = || Fault::damaged("the file is cut short before its first page");
    let directories: Vec<_> =
        Directory::first(bytes).ok_or_else(missing)?.chain().take(MAX_PAGES + 1).collect();
    if directories.len() > MAX_PAGES {
        return Err(Fault::TooLarge(format!("past the limit of {MAX_PAGES} pages")));
    }
    let is_page = |directory: &&Directory| {
        directory.number(tag::SUBFILE_TYPE).unwrap_or(0) & 0b101 == 0
            && directory.number(tag::WIDTH).is_some()
    };
    let mut pages: Vec<_> =
        directories.iter().filter(is_page).map(Page::of).collect::<Result<_, _>>()?;
    if pages.is_empty() {
        pages.push(Page::of(&directories[0])?);
    }
    if pages.iter().map(|page| page.area as u64).sum::<u64>() > MAX_PIXELS {
        let limit = MAX_PIXELS / 1_000_000;
        return Err(Fault::TooLarge(format!("its pages are past the limit of {limit} megapixels")));
    }
    Ok((pages, !directories.last().is_some_and(Directory::is_last)))
}

pub(super) fn memory_needed(bytes: &[u8]) -> Result<u64, Fault> {
    let (pages, _) = pages(bytes)?;
    let kept = pages.iter().map(|page| page.area * if page.bands == 1 { 2 } else { 4 });
    let passing = pages.iter().map(|page| 2 * page.area * page.bands * page.bits.div_ceil(8));
    Ok((kept.sum::<usize>() + passing.max().unwrap_or(0)) as u64)
}

pub(super) fn decode(bytes: &[u8]) -> Result<Decoded, Fault> {
    let (pages, cut_short) = pages(bytes)?;
    let mut decoded = Decoded { pages: Vec::new(), cut_short };
    for page in pages {
        match page.picture(&mut decoded.cut_short) {
            Ok(picture) => decoded.pages.push(picture),
            Err(fault) if decoded.pages.is_empty() => return Err(fault),
            Err(_) => return Ok(Decoded { cut_short: true, ..decoded }),
        }
    }
    Ok(decoded)
}

pub(super) fn orientation(directory: &Directory) -> Option<Orientation> {
    Orientation::from_exif(directory.number(tag::ORIENTATION)?.try_into().ok()?)
}

impl<'a> Page<'a> {
    fn of(&directory: &Directory<'a>) -> Result<Self, Fault> {
        let side = |tag| directory.number(tag).unwrap_or(0).min(u32::MAX.into()) as u32;
        let (width, height) = (side(tag::WIDTH), side(tag::HEIGHT));
        let area = checked_area(width, height)?;
        match [tag::BITS, tag::SAMPLES].map(|tag| directory.number(tag).unwrap_or(1)) {
            [bits @ (1..=16 | 32 | 64), bands @ 1..=32] => Ok(Self {
                directory,
                width,
                height,
                area,
                bits: bits as usize,
                bands: bands as usize,
            }),
            [bits, bands] => {
                Err(Fault::Unsupported(format!("TIFF with {bands} samples of {bits} bits")))
            }
        }
    }

    fn model(&self) -> Result<Model, Fault> {
        let number = |tag| self.directory.number(tag);
        let is_whole = number(tag::COMPRESSION) == Some(JPEG)
            || self.directory.numbers(tag::SUBSAMPLING).eq([1, 1]);
        Ok(match (number(tag::PHOTOMETRIC).unwrap_or(0), self.bands) {
            (0, _) => Model::Negative,
            (1, _) => Model::Gray,
            (2, 3..) => Model::Rgb,
            (3, _) if self.bits <= 8 => Model::Palette,
            (5, 4..) => Model::Cmyk,
            (6, 3..) if is_whole => Model::YCbCr,
            (8, 3..) => Model::Lab,
            (6, _) => return Err(Fault::Unsupported("TIFF with subsampled YCbCr".into())),
            (other, _) => return Err(Fault::Unsupported(format!("TIFF of colour model {other}"))),
        })
    }

    fn picture(&self, cut_short: &mut bool) -> Result<Picture, Fault> {
        let (model, directory) = (self.model()?, &self.directory);
        let colors = match model {
            Model::Negative | Model::Gray | Model::Palette => 1,
            Model::Rgb | Model::YCbCr | Model::Lab => 3,
            Model::Cmyk => 4,
        };
        let mut samples = match fax::decode(directory, self.width, self.height, cut_short) {
            Some(samples) if self.bands == 1 => samples?,
            _ => self.samples(model, colors, cut_short)?,
        };
        let alpha_kind = directory.number(tag::EXTRA_SAMPLES);
        let has_alpha = self.bands > colors && alpha_kind != Some(0);
        let alpha = has_alpha.then(|| bands_of(&samples, self.bands, colors, 1));
        if self.bands > colors {
            samples = bands_of(&samples, self.bands, 0, colors);
        }
        if let Some(alpha) = alpha.as_ref().filter(|_| alpha_kind == Some(1)) {
            color::undo_premultiplying(&mut samples, alpha);
        }
        let profile = directory.bytes(tag::PROFILE);
        match model {
            Model::Gray | Model::Rgb => {}
            Model::Negative => samples.iter_mut().for_each(|sample| *sample = !*sample),
            Model::Palette => samples = self.looked_up(&samples)?,
            Model::Cmyk => samples = color::from_inks(&samples, profile)?,
            Model::YCbCr => color::from_ycbcr(&mut samples),
            Model::Lab => color::from_lab(&mut samples),
        }
        let picture = color::in_srgb(from_samples(self.width, self.height, samples)?, profile);
        Ok(upright(color::with_alpha(picture, alpha), orientation(directory)))
    }

    /// All bands, interleaved, in 8 bits.
    fn samples(&self, model: Model, colors: usize, cut_short: &mut bool) -> Result<Vec<u8>, Fault> {
        let file = self.directory.file;
        let as_bands = self.directory.changed(tag::PHOTOMETRIC, BLACK_IS_ZERO);
        let patches = [self.directory.made_first()].into_iter().chain(as_bands).collect();
        let mut limits = Limits::default();
        (limits.decoding_buffer_size, limits.intermediate_buffer_size) = (usize::MAX, usize::MAX);
        let mut decoder = Decoder::new(Patched(Cursor::new(file), patches))?.with_limits(limits);
        let layout = decoder.image_buffer_layout()?;
        let row_samples = self.width as usize * self.bands / layout.planes;
        let row_bytes = (row_samples * self.bits).div_ceil(8);
        if layout.complete_len != row_bytes * self.height as usize * layout.planes {
            return Err(Fault::damaged("its tags contradict each other"));
        }
        let mut bytes = zeroed(layout.complete_len)?;
        match decoder.read_image_bytes(&mut bytes) {
            Err(TiffError::IoError(_))
                if could_hold(file, self.area) && bytes.iter().any(|&byte| byte != 0) =>
            {
                *cut_short = true;
            }
            outcome => outcome?,
        }
        // The samples of inks and of Lab mean what they say, however little of their range they use.
        let tones =
            if matches!(model, Model::Negative | Model::Gray | Model::Rgb) { colors } else { 0 };
        let narrowed = |wide: Vec<u16>| {
            depth::narrowed(&self.interleaved(wide, layout.planes), self.bands, tones)
        };
        Ok(match (self.bits, layout.sample_format) {
            (8, _) => self.interleaved(bytes, layout.planes),
            (16.., format) if self.bits > 16 || format != SampleFormat::Uint => {
                narrowed(depth::from_numbers(&bytes, self.bits, format)?)
            }
            (16, _) => narrowed(bytemuck::pod_collect_to_vec(&bytes)),
            _ => {
                let rows = bytes.chunks_exact(row_bytes);
                let samples =
                    rows.flat_map(|row| depth::unpacked(row, self.bits).take(row_samples));
                self.interleaved(samples.collect(), layout.planes)
            }
        })
    }

    fn interleaved<T: Copy>(&self, samples: Vec<T>, planes: usize) -> Vec<T> {
        if planes == 1 {
            return samples;
        }
        (0..samples.len()).map(|i| samples[i % planes * self.area + i / planes]).collect()
    }

    fn looked_up(&self, indices: &[u8]) -> Result<Vec<u8>, Fault> {
        let count = 1 << self.bits;
        let palette: Vec<_> = self.directory.numbers(tag::PALETTE).take(3 * count).collect();
        if palette.len() < 3 * count {
            return Err(Fault::damaged("its palette is missing"));
        }
        // Some programs write a palette of 8 bits.
        let shift = if palette.iter().all(|&value| value < 256) { 0 } else { 8 };
        let color = |&index: &u8| {
            let index = usize::from(index) >> (8 - self.bits);
            [0, 1, 2].map(|band| (palette[band * count + index] >> shift) as u8)
        };
        Ok(indices.iter().flat_map(color).collect())
    }
}

/// `count` of each pixel's `bands`, from the `first`.
fn bands_of(samples: &[u8], bands: usize, first: usize, count: usize) -> Vec<u8> {
    samples.chunks_exact(bands).flat_map(|pixel| &pixel[first..first + count]).copied().collect()
}

/// A file with some of its bytes replaced.
struct Patched<'a>(Cursor<&'a [u8]>, Vec<Patch>);

impl Read for Patched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (position, len) = (self.0.position() as usize, self.0.read(buffer)?);
        for (place, &byte) in self.1.iter().flat_map(|patch| (patch.start..).zip(&patch.bytes)) {
            if let Some(read) = buffer[..len].get_mut(place.wrapping_sub(position)) {
                *read = byte;
            }
        }
        Ok(len)
    }
}

impl Seek for Patched<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.0.seek(position)
    }
}
