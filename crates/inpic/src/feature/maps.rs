//! Maps that give every pixel a bin. Histogram features count them, and so does the k-tree.

use fearless_simd::{Level, dispatch};

use crate::{Picture, Plane, simd};

/// The number of bins in a [`color_map`].
pub(crate) const COLOR_BINS: usize = 64;
/// The number of bins in an [`lbp_map`].
pub(crate) const LBP_BINS: usize = 10;
/// What transparent pictures are laid over.
pub(crate) const BACKGROUND: [u8; 3] = [255; 3];

/// Each pixel's bin `16r + 4g + b`, from the top two bits of its channels.
pub(crate) fn color_map(picture: &Picture) -> Plane {
    color_map_at(simd::level(), picture)
}

fn color_map_at(level: Level, picture: &Picture) -> Plane {
    let rgb = picture.to_rgb(BACKGROUND);
    let mut map = Plane::new(rgb.width() as usize, rgb.height() as usize);
    dispatch!(level, _ => bin_colors(rgb.data().as_chunks().0, map.data_mut()));
    map
}

#[inline(always)]
fn bin_colors(pixels: &[[u8; 3]], bins: &mut [u8]) {
    for (bin, [r, g, b]) in bins.iter_mut().zip(pixels) {
        *bin = (r >> 6) << 4 | (g >> 6) << 2 | b >> 6;
    }
}

/// Each pixel's rotation-invariant uniform local binary pattern (Ojala, Pietikäinen and Mäenpää).
///
/// The bin is how many of the eight neighbours are at least as bright as the pixel, if those form
/// one arc, and 9 otherwise. Edges are clamped, so the outermost pixels of a crop can get other
/// bins than they had in the whole picture.
pub(crate) fn lbp_map(luma: &Plane) -> Plane {
    lbp_map_at(simd::level(), luma)
}

fn lbp_map_at(level: Level, luma: &Plane) -> Plane {
    map_neighbourhoods(luma, |around, bins| dispatch!(level, _ => bin_patterns(around, bins)))
}

/// A plane with its edges repeated, read as nine runs that are each shifted by up to a pixel.
pub(super) struct Neighbourhoods {
    padded: Vec<u8>,
    stride: usize,
}

impl Neighbourhoods {
    /// `length` samples at place `(x, y)` of each 3×3 neighbourhood; `(1, 1)` is the centre.
    #[inline(always)]
    pub fn at(&self, x: usize, y: usize, length: usize) -> &[u8] {
        &self.padded[y * self.stride + x..][..length]
    }
}

/// The plane that `kernel` makes from the 3×3 neighbourhoods of `plane`, with edges clamped.
pub(super) fn map_neighbourhoods(
    plane: &Plane,
    kernel: impl FnOnce(&Neighbourhoods, &mut [u8]),
) -> Plane {
    let (width, height) = (plane.width(), plane.height());
    let stride = width + 2;
    let mut padded = Vec::with_capacity(stride * (height + 2) + 2);
    for y in 0..height + 2 {
        let row = plane.row(y.saturating_sub(1).min(height - 1));
        padded.push(row[0]);
        padded.extend_from_slice(row);
        padded.push(row[width - 1]);
    }
    padded.extend([0; 2]);
    // One run over the padding too keeps narrow pictures out of the kernel's scalar tail.
    let mut bins = vec![0; stride * height];
    kernel(&Neighbourhoods { padded, stride }, &mut bins);
    for y in 1..height {
        bins.copy_within(y * stride..y * stride + width, y * width);
    }
    bins.truncate(width * height);
    Plane::from_vec(width, height, bins)
}

#[inline(always)]
fn bin_patterns(around: &Neighbourhoods, bins: &mut [u8]) {
    let length = bins.len();
    let at = |x, y| around.at(x, y, length);
    let centre = at(1, 1);
    let ring = [at(0, 0), at(1, 0), at(2, 0), at(2, 1), at(2, 2), at(1, 2), at(0, 2), at(0, 1)];
    for i in 0..length {
        let (mut bright, mut changes) = (0_u8, 0_u8);
        let mut previous = u8::from(ring[7][i] >= centre[i]);
        for neighbour in ring {
            let bit = u8::from(neighbour[i] >= centre[i]);
            bright = bright.wrapping_add(bit);
            changes = changes.wrapping_add(bit ^ previous);
            previous = bit;
        }
        bins[i] = if changes <= 2 { bright } else { 9 };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Channels;

    fn plain_lbp(luma: &Plane, x: usize, y: usize) -> u8 {
        let ring = [(-1, -1), (0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0)];
        let code = ring.iter().fold(0_u8, |code, &(dx, dy)| {
            let nx = x.saturating_add_signed(dx).min(luma.width() - 1);
            let ny = y.saturating_add_signed(dy).min(luma.height() - 1);
            code << 1 | u8::from(luma.at(nx, ny) >= luma.at(x, y))
        });
        if (code ^ code.rotate_left(1)).count_ones() <= 2 { code.count_ones() as u8 } else { 9 }
    }

    #[test]
    fn maps_match_their_definitions_at_every_level() {
        let mut random = fastrand::Rng::with_seed(1);
        for (width, height) in [(1, 1), (1, 5), (7, 1), (63, 3), (64, 4), (131, 9)] {
            let data = (0..width * height * 3).map(|_| random.u8(..) & 0xC1).collect();
            let picture = Picture::new(width as u32, height as u32, Channels::Rgb, data).unwrap();
            let luma = picture.luma();
            let colors = Plane::from_fn(width, height, |x, y| {
                picture.data()[(y * width + x) * 3..][..3].iter().fold(0, |bin, c| bin * 4 + c / 64)
            });
            let patterns = Plane::from_fn(width, height, |x, y| plain_lbp(&luma, x, y));
            for level in simd::levels() {
                assert_eq!(color_map_at(level, &picture), colors);
                assert_eq!(lbp_map_at(level, &luma), patterns);
            }
        }
    }
}
