//! JPEG, straight from zune-jpeg, which can leave out the colour planes.

use image::metadata::Orientation;
use zune_core::bytestream::ZCursor;
use zune_core::colorspace::ColorSpace;
use zune_core::options::DecoderOptions;
use zune_jpeg::JpegDecoder;

use super::Tones;
use super::decode::{Decoded, Fault, checked_area};
use super::raster::upright;
use crate::{Channels, Picture};

struct Jpeg<'a> {
    decoder: JpegDecoder<ZCursor<&'a [u8]>>,
    width: u32,
    height: u32,
    area: usize,
    channels: Channels,
}

impl<'a> Jpeg<'a> {
    fn open(bytes: &'a [u8], tones: Tones) -> Result<Self, Fault> {
        let side = usize::from(u16::MAX);
        let options = DecoderOptions::new_fast()
            .set_strict_mode(false)
            .set_max_width(side)
            .set_max_height(side);
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
        decoder.decode_headers().map_err(Fault::damaged)?;
        let (width, height) = decoder.dimensions().map_or((0, 0), |(w, h)| (w as u32, h as u32));
        let area = checked_area(width, height)?;
        let (space, channels) = match (decoder.input_colorspace(), tones) {
            (Some(ColorSpace::Luma), _) | (Some(ColorSpace::YCbCr), Tones::Luma) => {
                (ColorSpace::Luma, Channels::Gray)
            }
            _ => (ColorSpace::RGB, Channels::Rgb),
        };
        decoder.set_options(options.jpeg_set_out_colorspace(space));
        Ok(Self { decoder, width, height, area, channels })
    }
}

pub(super) fn memory_needed(bytes: &[u8], tones: Tones) -> Result<u64, Fault> {
    let jpeg = Jpeg::open(bytes, tones)?;
    let coefficients = if jpeg.decoder.buffers_all_coefficients() == Some(true) { 6 } else { 0 };
    Ok(jpeg.area as u64 * (2 * jpeg.channels.count() as u64 + coefficients))
}

pub(super) fn decode(bytes: &[u8], tones: Tones) -> Result<Decoded, Fault> {
    let Jpeg { mut decoder, width, height, area, channels } = Jpeg::open(bytes, tones)?;
    let scan_start = decoder.inner_reader().position().map_or(0, |offset| offset as usize);
    let mut data = vec![0; area * channels.count()];
    decoder.decode_into(&mut data).map_err(Fault::damaged)?;
    let orientation = decoder.exif().and_then(|exif| Orientation::from_exif_chunk(exif));
    drop(decoder);
    let picture = Picture::new(width, height, channels, data).map_err(Fault::damaged)?;
    // Coded pixels never hold the end marker. It is nearly always last, so look from there.
    let ends =
        bytes[scan_start.min(bytes.len())..].windows(2).rev().any(|pair| pair == [0xff, 0xd9]);
    Ok(Decoded { pages: vec![upright(picture, orientation)], cut_short: !ends })
}
