//! HEIC and AVIF: one container, around HEVC or AV1. Its turns and crops take the place of EXIF's.
//!
//! AV1 is decoded by the `ffmpeg` program. It is given the bare tiles, as its releases differ in
//! how much of the container they understand.

use std::io::Read;

use heic_rs::context::Context;
use heic_rs::props::ItemProps;
use heic_rs::{DecodeOptions, Image, PixelLayout, Range, transform};

use super::decode::{Decoded, Fault, checked_area, zeroed};
use super::raster::from_samples;
use super::{Ffmpeg, MAX_PIXELS, Source, color};

/// What opens each picture in a stream of AV1.
const TEMPORAL_DELIMITER: [u8; 2] = [0x12, 0];

impl From<heic_rs::Error> for Fault {
    fn from(error: heic_rs::Error) -> Self {
        match error {
            heic_rs::Error::Unsupported(what) => Self::Unsupported(what.into()),
            heic_rs::Error::PixelLimit { .. } => Self::TooLarge(error.to_string()),
            other => Self::damaged(other),
        }
    }
}

/// The crate reads AVIF's boxes too, but refuses its brand.
fn open(file: &[u8]) -> Result<Context<'_>, Fault> {
    let ftyp = heic_rs::ftyp::parse(b"\0\0\0\x10ftypheic\0\0\0\0")?;
    Ok(Context { file, ftyp, meta: heic_rs::meta::parse(file)? })
}

fn size(file: &Context, item: u32) -> Result<(u32, u32), Fault> {
    let (width, height) = file.coded_size(item, &file.props(item)?)?;
    checked_area(width, height).map(|_| (width, height))
}

pub(super) fn memory_needed(bytes: &[u8]) -> Result<u64, Fault> {
    let file = open(bytes)?;
    size(&file, file.meta.primary).map(|(width, height)| 12 * u64::from(width) * u64::from(height))
}

pub(super) fn decode_heic(bytes: &[u8]) -> Result<Decoded, Fault> {
    let file = open(bytes)?;
    let has_alpha = file.alpha_item(file.meta.primary)?.is_some();
    let layout = if has_alpha { PixelLayout::Rgba8 } else { PixelLayout::Rgb8 };
    let options = DecodeOptions {
        layout,
        max_pixels: Some(MAX_PIXELS),
        threads: Some(1),
        ..Default::default()
    };
    finish(&file, heic_rs::decode(bytes, &options)?)
}

pub(super) fn decode_avif(bytes: &[u8]) -> Result<Decoded, Fault> {
    let file = open(bytes)?;
    let (item, (width, height)) = (file.meta.primary, size(&file, file.meta.primary)?);
    let picture = from_samples(width, height, av1_item(&file, item, (width, height), 3)?)?;
    let alpha = file.alpha_item(item)?.map(|alpha| av1_item(&file, alpha, (width, height), 1));
    let layout = if alpha.is_some() { PixelLayout::Rgba8 } else { PixelLayout::Rgb8 };
    let data = color::with_alpha(picture, alpha.transpose()?).into_vec();
    let image = Image { data, width, height, layout };
    finish(&file, transform::apply_all(image, &file.props(item)?.transforms)?)
}

fn finish(file: &Context, image: Image) -> Result<Decoded, Fault> {
    let ItemProps { icc, nclx, .. } = colors_of(file, file.meta.primary)?;
    let named = nclx.and_then(|nclx| color::profile_of_primaries(nclx.primaries));
    let picture = from_samples(image.width, image.height, image.data)?;
    Ok(Decoded { pages: vec![color::in_srgb(picture, icc.or(named.as_deref()))], cut_short: false })
}

/// A grid may leave it to its tiles to say what their colours mean.
fn colors_of<'a>(file: &Context<'a>, item: u32) -> Result<ItemProps<'a>, Fault> {
    let own = file.props(item)?;
    match file.grid(item)?.and_then(|(_, tiles)| tiles.first().copied()) {
        Some(tile) if own.icc.is_none() && own.nclx.is_none() => Ok(file.props(tile)?),
        _ => Ok(own),
    }
}

/// The samples of a picture or a grid of them, in one band or three.
fn av1_item(
    file: &Context,
    item: u32,
    (width, height): (u32, u32),
    bands: usize,
) -> Result<Vec<u8>, Fault> {
    let (columns, tiles, (tile_width, tile_height)) = match file.grid(item)? {
        Some((grid, tiles)) => {
            let tile = size(file, *tiles.first().ok_or(Fault::damaged("a grid has no tiles"))?)?;
            (grid.columns.max(1) as usize, tiles, tile)
        }
        None => (1, vec![item], (width, height)),
    };
    let mut stream = Vec::new();
    for &tile in &tiles {
        stream.extend(TEMPORAL_DELIMITER);
        stream.extend_from_slice(&file.item_data(tile)?);
    }
    let mut filter =
        format!("scale={tile_width}:{tile_height}:flags=bilinear+accurate_rnd+full_chroma_int");
    if let Some(nclx) = colors_of(file, item)?.nclx.filter(|_| bands == 3) {
        let range = if nclx.range == Range::Limited { "tv" } else { "pc" };
        let matrix = match nclx.matrix_code {
            1 => "bt709",
            9 => "bt2020",
            _ => "bt601",
        };
        filter += &format!(":in_range={range}:in_color_matrix={matrix}");
    }
    let (source, pixels) = (Source::av1(stream), if bands == 1 { "gray" } else { "rgb24" });
    let output = ["-vf", &filter, "-pix_fmt", pixels, "-f", "rawvideo", "pipe:1"];
    let mut ffmpeg = Ffmpeg::start(&source, &["-threads", "1"], &output, |_| {})?;
    let (row_len, tile_len) = (width as usize * bands, tile_width as usize * bands);
    let (mut samples, mut row) = (zeroed(row_len * height as usize)?, zeroed(tile_len)?);
    for (tile, y) in
        (0..tiles.len()).flat_map(|tile| (0..tile_height as usize).map(move |y| (tile, y)))
    {
        if ffmpeg.read_exact(&mut row).is_err() {
            ffmpeg.finish()?;
            return Err(Fault::damaged("ffmpeg finds no whole picture in it"));
        }
        let (left, y) = (tile % columns * tile_len, tile / columns * tile_height as usize + y);
        if y < height as usize && left < row_len {
            let len = tile_len.min(row_len - left);
            samples[y * row_len + left..][..len].copy_from_slice(&row[..len]);
        }
    }
    Ok(samples)
}
