//! JPEG, straight from zune-jpeg, which can leave out the colour planes.

use image::metadata::Orientation;
use zune_core::bytestream::ZCursor;
use zune_core::colorspace::ColorSpace;
use zune_core::options::DecoderOptions;
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::{DecodeErrors, UnsupportedSchemes};

use super::decode::{Decoded, Fault, checked_area, could_hold, zeroed};
use super::raster::{from_samples, upright};
use super::{Tones, color};

struct Jpeg<'a> {
    decoder: JpegDecoder<ZCursor<&'a [u8]>>,
    width: u32,
    height: u32,
    area: usize,
    space: ColorSpace,
}

impl From<DecodeErrors> for Fault {
    fn from(error: DecodeErrors) -> Self {
        match error {
            DecodeErrors::Unsupported(scheme) => Self::Unsupported(
                match scheme {
                    UnsupportedSchemes::ExtendedSequentialHuffman => "extended sequential JPEG",
                    UnsupportedSchemes::LosslessHuffman => "this variant of lossless JPEG",
                    _ => "JPEG in arithmetic coding",
                }
                .into(),
            ),
            other => Self::damaged(other),
        }
    }
}

impl<'a> Jpeg<'a> {
    fn open(bytes: &'a [u8], tones: Tones) -> Result<Self, Fault> {
        let side = usize::from(u16::MAX);
        let options = DecoderOptions::new_fast()
            .set_strict_mode(false)
            .set_max_width(side)
            .set_max_height(side);
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
        decoder.decode_headers()?;
        let (width, height) = decoder.dimensions().map_or((0, 0), |(w, h)| (w as u32, h as u32));
        let area = checked_area(width, height)?;
        if !could_hold(bytes, area) {
            return Err(Fault::damaged(format!(
                "the file is far too short for its {width}×{height} pixels"
            )));
        }
        if let Some(bits) = decoder.info().map(|info| info.pixel_density).filter(|&bits| bits != 8)
        {
            return Err(Fault::Unsupported(format!("JPEG with samples of {bits} bits")));
        }
        let space = match (decoder.input_colorspace(), tones) {
            (Some(ColorSpace::Luma), _) | (Some(ColorSpace::YCbCr), Tones::Luma) => {
                ColorSpace::Luma
            }
            (Some(ColorSpace::CMYK | ColorSpace::YCCK), _) => ColorSpace::CMYK,
            _ => ColorSpace::RGB,
        };
        decoder.set_options(options.jpeg_set_out_colorspace(space));
        Ok(Self { decoder, width, height, area, space })
    }
}

pub(super) fn memory_needed(bytes: &[u8], tones: Tones) -> Result<u64, Fault> {
    let jpeg = Jpeg::open(bytes, tones)?;
    let coefficients = if jpeg.decoder.buffers_all_coefficients() == Some(true) { 6 } else { 0 };
    Ok(jpeg.area as u64 * (2 * jpeg.space.num_components() as u64 + coefficients))
}

/// `held` is the orientation of a JPEG that has none of its own. Luma is taken as it is stored, as
/// a profile would hardly change it.
pub(super) fn decode(
    bytes: &[u8],
    tones: Tones,
    held: Option<Orientation>,
) -> Result<Decoded, Fault> {
    let Jpeg { mut decoder, width, height, area, space } = Jpeg::open(bytes, tones)?;
    let scan_start = decoder.inner_reader().position().map_or(0, |offset| offset as usize);
    let mut samples = zeroed(area * space.num_components())?;
    decoder.decode_into(&mut samples)?;
    let orientation = decoder.exif().and_then(|exif| Orientation::from_exif_chunk(exif)).or(held);
    let profile = if space == ColorSpace::Luma { None } else { decoder.icc_profile() };
    drop(decoder);
    if space == ColorSpace::CMYK {
        // Adobe's convention, which all follow, stores 255 for no ink.
        samples.iter_mut().for_each(|sample| *sample = !*sample);
        samples = color::from_inks(&samples, profile.as_deref())?;
    }
    let picture = color::in_srgb(from_samples(width, height, samples)?, profile.as_deref());
    // Coded pixels never hold the end marker. It is nearly always last, so look from there.
    let end = memchr::memmem::rfind(&bytes[scan_start.min(bytes.len())..], b"\xff\xd9");
    Ok(Decoded { pages: vec![upright(picture, orientation)], cut_short: end.is_none() })
}
