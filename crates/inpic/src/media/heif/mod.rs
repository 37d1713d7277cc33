//! HEIC and AVIF: one container, around HEVC or AV1. Its turns and crops take the place of EXIF's.

mod hevc;
mod piped;
mod signal;

use heic_rs::context::Context;
use heic_rs::props::ItemProps;
use heic_rs::{Image, Mirror, Nclx, PixelLayout, Transform, transform};

use super::decode::{Decoded, Fault, checked_area, zeroed};
use super::raster::from_samples;
use super::{Format, color};
use crate::Plane;

impl From<heic_rs::Error> for Fault {
    fn from(error: heic_rs::Error) -> Self {
        match error {
            heic_rs::Error::Unsupported(what) => Self::Unsupported(what.into()),
            heic_rs::Error::PixelLimit { .. } => Self::TooLarge(error.to_string()),
            other => Self::damaged(other),
        }
    }
}

/// A picture or its alpha, as a grid of coded tiles. A plain one is a grid of one.
struct Mosaic<'a> {
    file: &'a Context<'a>,
    width: u32,
    height: u32,
    /// Three for colour, one for alpha.
    bands: usize,
    tiles: Vec<u32>,
    columns: usize,
    tile_size: (u32, u32),
    first_tile: ItemProps<'a>,
    nclx: Option<Nclx>,
    profile: Option<&'a [u8]>,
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

pub(super) fn decode(bytes: &[u8], format: Format) -> Result<Decoded, Fault> {
    let file = open(bytes)?;
    let item = file.meta.primary;
    let colors = Mosaic::of(&file, item, 3)?;
    let picture = from_samples(colors.width, colors.height, colors.samples(format)?)?;
    let alpha = file.alpha_item(item)?.map(|alpha| {
        let alpha = Mosaic::of(&file, alpha, 1)?;
        let plane =
            Plane::from_vec(alpha.width as usize, alpha.height as usize, alpha.samples(format)?);
        Ok::<_, Fault>(plane.resized(colors.width as usize, colors.height as usize).into_vec())
    });
    let layout = if alpha.is_some() { PixelLayout::Rgba8 } else { PixelLayout::Rgb8 };
    let data = color::with_alpha(picture, alpha.transpose()?).into_vec();
    let stored = Image { data, width: colors.width, height: colors.height, layout };
    let moves: Vec<_> = file.props(item)?.transforms.into_iter().map(as_amended).collect();
    let Image { data, width, height, .. } = transform::apply_all(stored, &moves)?;
    let named = colors.nclx.and_then(|nclx| color::profile_of_primaries(nclx.primaries));
    let profile = colors.profile.or(named.as_deref());
    let picture = color::in_srgb(from_samples(width, height, data)?, profile);
    Ok(Decoded { pages: vec![picture], cut_short: false })
}

/// The crate takes a mirror's axis the other way round from libheif and libavif, and from the
/// files that they write.
fn as_amended(transform: Transform) -> Transform {
    match transform {
        Transform::Mirror(Mirror::LeftRight) => Transform::Mirror(Mirror::TopBottom),
        Transform::Mirror(Mirror::TopBottom) => Transform::Mirror(Mirror::LeftRight),
        other => other,
    }
}

impl<'a> Mosaic<'a> {
    fn of(file: &'a Context<'a>, item: u32, bands: usize) -> Result<Self, Fault> {
        let (width, height) = size(file, item)?;
        let (columns, tiles) = match file.grid(item)? {
            Some((grid, tiles)) => (grid.columns.max(1) as usize, tiles),
            None => (1, vec![item]),
        };
        let first = *tiles.first().ok_or(Fault::damaged("a grid has no tiles"))?;
        let (own, first_tile, tile_size) =
            (file.props(item)?, file.props(first)?, size(file, first)?);
        let rows = tiles.len().div_ceil(columns);
        if (columns as u64 - 1) * u64::from(tile_size.0) >= width.into()
            || (rows as u64 - 1) * u64::from(tile_size.1) >= height.into()
        {
            return Err(Fault::damaged("some of its tiles lie outside it"));
        }
        // A grid may leave it to its tiles to say what their colours mean, and they to their coding.
        let coded = || signal::of(first_tile.hvcc.as_ref()?);
        let (nclx, profile) =
            (own.nclx.or(first_tile.nclx).or_else(coded), own.icc.or(first_tile.icc));
        Ok(Self {
            file,
            width,
            height,
            bands,
            tiles,
            columns,
            tile_size,
            first_tile,
            nclx,
            profile,
        })
    }

    fn samples(&self, format: Format) -> Result<Vec<u8>, Fault> {
        let (tile_width, tile_height) = (self.tile_size.0 as usize, self.tile_size.1 as usize);
        let row_len = self.width as usize * self.bands;
        let mut samples = zeroed(row_len * self.height as usize)?;
        let mut paste = |tile: usize, y: usize, row: &[u8]| {
            let left = tile % self.columns * tile_width * self.bands;
            let y = tile / self.columns * tile_height + y;
            if y < self.height as usize && left < row_len {
                let len = row.len().min(row_len - left);
                samples[y * row_len + left..][..len].copy_from_slice(&row[..len]);
            }
        };
        match &self.first_tile.hvcc {
            Some(config) if hevc::can_decode(config) => hevc::decode(self, &mut paste),
            Some(_) => piped::decode(self, Format::Hevc, &mut paste),
            None if format == Format::Avif => piped::decode(self, Format::Av1, &mut paste),
            None => Err(Fault::Unsupported("HEIF in a coding other than HEVC or AV1".into())),
        }?;
        Ok(samples)
    }
}

/// Takes a tile's number, the number of a row in it, and that row's samples.
type Paste<'a> = &'a mut dyn FnMut(usize, usize, &[u8]);
