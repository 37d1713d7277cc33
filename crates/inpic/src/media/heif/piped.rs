//! Tiles through the `ffmpeg` program. It is given them as one bare stream, as its releases differ
//! in how much of the container they understand.

use std::io::Read;

use heic_rs::Range;

use super::{Mosaic, Paste};
use crate::media::decode::{Fault, zeroed};
use crate::media::{Ffmpeg, Format, Source};

/// What opens each picture in a stream of AV1.
const TEMPORAL_DELIMITER: [u8; 2] = [0x12, 0];

/// What opens each unit in a stream of HEVC.
const START_CODE: [u8; 4] = [0, 0, 0, 1];

pub(super) fn decode(mosaic: &Mosaic, coding: Format, paste: Paste) -> Result<(), Fault> {
    let source = Source::bare(coding, stream(mosaic)?);
    let (filter, pixels) = (filter(mosaic), if mosaic.bands == 1 { "gray" } else { "rgb24" });
    let output = ["-vf", &filter, "-pix_fmt", pixels, "-f", "rawvideo", "pipe:1"];
    let mut ffmpeg = Ffmpeg::start(&source, &["-threads", "1"], &output, |_| {})?;
    let mut row = zeroed(mosaic.tile_size.0 as usize * mosaic.bands)?;
    for tile in 0..mosaic.tiles.len() {
        for y in 0..mosaic.tile_size.1 as usize {
            if ffmpeg.read_exact(&mut row).is_err() {
                ffmpeg.finish()?;
                return Err(Fault::damaged("ffmpeg finds no whole picture in it"));
            }
            paste(tile, y, &row);
        }
    }
    Ok(())
}

fn stream(mosaic: &Mosaic) -> Result<Vec<u8>, Fault> {
    let mut stream = Vec::new();
    for &tile in &mosaic.tiles {
        let data = mosaic.file.item_data(tile)?;
        // Tiles may name the same bytes over and over.
        if stream.len() > mosaic.file.file.len() + (64 << 20) {
            return Err(Fault::damaged("its tiles are far larger than the file"));
        }
        let Some(config) = mosaic.file.props(tile)?.hvcc else {
            stream.extend(TEMPORAL_DELIMITER.iter().chain(data.iter()));
            continue;
        };
        for unit in config.parameter_sets().into_iter().chain(config.split_nals(&data)?) {
            stream.extend(START_CODE.iter().chain(unit));
        }
    }
    Ok(stream)
}

/// Cuts a tile to its stated size, and converts its colours as the container says.
fn filter(mosaic: &Mosaic) -> String {
    let (width, height) = mosaic.tile_size;
    let sized = format!(
        "crop=min(iw\\,{width}):min(ih\\,{height}):0:0:exact=1,\
         scale={width}:{height}:flags=bilinear+accurate_rnd+full_chroma_int"
    );
    if mosaic.bands == 1 {
        return sized;
    }
    let colors = mosaic.nclx.map(|nclx| {
        let range = if nclx.range == Range::Limited { "tv" } else { "pc" };
        let matrix = match nclx.matrix_code {
            1 => "bt709",
            9 => "bt2020",
            _ => "bt601",
        };
        format!(":in_range={range}:in_color_matrix={matrix}")
    });
    // Straight from grey to packed RGB, ffmpeg leaves a limited range as it is.
    format!("{sized}{},format=gbrp", colors.unwrap_or_default())
}
