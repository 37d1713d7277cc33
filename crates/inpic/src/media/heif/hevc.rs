//! Tiles of HEVC, through the `heic-rs` crate.

use heic_rs::props::hvcc::HevcConfig;
use heic_rs::{PixelLayout, color, hevc};

use super::{Mosaic, Paste, signal};
use crate::media::MAX_PIXELS;
use crate::media::decode::{Fault, checked_area};

/// Grey or 4:2:0, as phones write. The crate loses its way in the 4:2:2 and 4:4:4 of cameras.
pub(super) fn can_decode(config: &HevcConfig) -> bool {
    config.chroma_format <= 1 && config.bit_depth_luma <= 10
}

pub(super) fn decode(mosaic: &Mosaic, paste: Paste) -> Result<(), Fault> {
    let nclx = mosaic.nclx.unwrap_or_else(signal::unstated);
    for (number, &tile) in mosaic.tiles.iter().enumerate() {
        let config = mosaic.file.props(tile)?.hvcc.ok_or(Fault::damaged("a tile is not HEVC"))?;
        let (sets, data) = (config.parameter_sets(), mosaic.file.item_data(tile)?);
        let coded = hevc::probe(&sets)?;
        checked_area(coded.width, coded.height)?;
        let frame = hevc::decode_still(&sets, &config.split_nals(&data)?)?;
        let (samples, row_len) = if mosaic.bands == 1 {
            let top = (1u32 << frame.bit_depth) - 1;
            let narrowed = frame.y.iter().map(|&alpha| (u32::from(alpha) * 255 / top) as u8);
            (narrowed.collect(), frame.y_stride as usize)
        } else {
            let rgb = color::convert(&frame, None, nclx, PixelLayout::Rgb8, MAX_PIXELS, Some(1))?;
            (rgb.data, 3 * rgb.width as usize)
        };
        let rows = samples.chunks(row_len).take(mosaic.tile_size.1 as usize);
        let wanted = mosaic.tile_size.0 as usize * mosaic.bands;
        rows.enumerate().for_each(|(y, row)| paste(number, y, &row[..wanted.min(row.len())]));
    }
    Ok(())
}
