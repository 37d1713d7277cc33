//! JPEG XL. Of an animation, the first frame.

use image::ImageDecoder;
use jxl_oxide::integration::JxlDecoder;
use jxl_oxide::{EnumColourEncoding, JxlImage, JxlThreadPool, RenderingIntent};

use super::MAX_JPEG_XL_PIXELS;
use super::decode::{Decoded, Fault, area_within, checked_area, zeroed};
use super::raster::from_samples;

/// The decoder keeps several planes of floats.
const BYTES_A_PIXEL: u64 = 48;

pub(super) fn memory_needed(bytes: &[u8]) -> Result<u64, Fault> {
    let (width, height) = JxlDecoder::with_thread_pool(bytes, JxlThreadPool::none())?.dimensions();
    Ok(area_within(width, height, MAX_JPEG_XL_PIXELS)? as u64 * BYTES_A_PIXEL)
}

pub(super) fn decode(bytes: &[u8]) -> Result<Decoded, Fault> {
    memory_needed(bytes)?;
    let builder = JxlImage::builder().pool(JxlThreadPool::none());
    let mut image = builder.read(bytes).map_err(Fault::damaged)?;
    let is_gray = image.pixel_format().is_grayscale();
    let srgb = if is_gray { EnumColourEncoding::gray_srgb } else { EnumColourEncoding::srgb };
    image.request_color_encoding(srgb(RenderingIntent::Relative));
    let cut_short = image.num_loaded_keyframes() == 0;
    let render = if cut_short { image.render_loading_frame() } else { image.render_frame(0) };
    let render = render.map_err(Fault::damaged)?;
    let mut stream = render.stream();
    let (width, height) = (stream.width(), stream.height());
    let mut samples = zeroed(checked_area(width, height)? * stream.channels() as usize)?;
    stream.write_to_buffer(&mut samples);
    Ok(Decoded { pages: vec![from_samples(width, height, samples)?], cut_short })
}
