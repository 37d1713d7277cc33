//! A picture at its working size, with the views of it that several features share.

use std::borrow::Cow;
use std::cell::OnceCell;

use super::{BACKGROUND, color_map};
use crate::simd::set_bits;
use crate::tree::{Partition, Regions, Span, Tree};
use crate::{Picture, Plane};

/// Features are defined on the picture shrunk to this long side.
pub(crate) const WORKING_SIDE: u32 = 512;
/// The long side of the finest of [`Canvas::scales`].
const TEXTURE_SIDE: usize = 256;

pub(crate) struct Canvas<'a> {
    picture: Cow<'a, Picture>,
    level: usize,
    rgb: OnceCell<Option<Picture>>,
    luma: OnceCell<Plane>,
    colors: OnceCell<Plane>,
    scales: OnceCell<[Plane; 3]>,
    mask: OnceCell<Vec<Span>>,
}

impl<'a> Canvas<'a> {
    /// Prepares `picture` for a tree of `depth`, to be compared with nodes at `level` of others:
    /// 0 for whole pictures.
    pub fn new(picture: &'a Picture, depth: usize, level: usize) -> Self {
        let mut picture = picture.fitted(WORKING_SIDE);
        if picture.width().min(picture.height()) < 1 << depth {
            picture = Cow::Owned(repeat_pixels(&picture, 1 << depth));
        }
        let (rgb, luma, colors, scales, mask) = Default::default();
        Self { picture, level, rgb, luma, colors, scales, mask }
    }

    pub fn width(&self) -> usize {
        self.picture.width() as usize
    }

    pub fn height(&self) -> usize {
        self.picture.height() as usize
    }

    /// Lays `tree` over the picture.
    pub fn regions<'t>(&self, tree: &'t Tree) -> Regions<'t> {
        match tree.partition() {
            Partition::Shape => Regions::along_axes(tree, self.width(), self.height(), self.mask()),
            _ => Regions::grid(tree, self.width(), self.height()),
        }
    }

    fn rgb(&self) -> &Picture {
        let converted = self.rgb.get_or_init(|| match self.picture.to_rgb(BACKGROUND) {
            Cow::Owned(converted) => Some(converted),
            Cow::Borrowed(_) => None,
        });
        converted.as_ref().unwrap_or(&self.picture)
    }

    /// Red, green and blue, row after row.
    pub fn pixels(&self) -> &[[u8; 3]] {
        self.rgb().data().as_chunks().0
    }

    pub fn luma(&self) -> &Plane {
        self.luma.get_or_init(|| match self.picture.channels() {
            crate::Channels::Gray => self.picture.luma(),
            _ => self.rgb().luma(),
        })
    }

    /// The [`color_map`].
    pub fn colors(&self) -> &Plane {
        self.colors.get_or_init(|| color_map(self.rgb()))
    }

    /// Luma at three fixed sizes an octave apart, so that a thumbnail has the texture of its
    /// original, and a quadrant cut out of a picture has the texture that it had inside it.
    pub fn scales(&self) -> &[Plane; 3] {
        self.scales.get_or_init(|| {
            let (side, long) = (TEXTURE_SIDE >> self.level, self.width().max(self.height()));
            let fine = self.luma().resized(self.width() * side / long, self.height() * side / long);
            let halved = |plane: &Plane| plane.resized(plane.width() / 2, plane.height() / 2);
            let middle = halved(&fine);
            let coarse = halved(&middle);
            [fine, middle, coarse]
        })
    }

    /// The silhouette, from the top down: what is opaque, or else what differs from the border's
    /// tone by more than half of the greatest difference.
    pub fn mask(&self) -> &[Span] {
        self.mask.get_or_init(|| {
            if let Some(alpha) = self.picture.alpha() {
                return runs(&alpha.map(|alpha| u8::from(alpha >= 128)));
            }
            let luma = self.luma();
            let mut border = [luma.row(0), luma.row(luma.height() - 1)].concat();
            border.extend(
                (0..luma.height()).flat_map(|y| [luma.at(0, y), luma.at(luma.width() - 1, y)]),
            );
            let middle = border.len() / 2;
            let tone = *border.select_nth_unstable(middle).1;
            let half = luma.data().iter().fold(0, |most, value| value.abs_diff(tone).max(most)) / 2;
            runs(&luma.map(|value| u8::from(value.abs_diff(tone) > half)))
        })
    }

    /// The part of the silhouette that lies in `node`.
    pub fn silhouette(&self, regions: &Regions, node: usize) -> Vec<Span> {
        let mask = self.mask();
        if node == 0 {
            return mask.to_vec();
        }
        if regions.tree.partition() == Partition::Shape {
            return regions.spans(node).collect();
        }
        let shared = regions.spans(node).flat_map(|span| {
            let row = mask[mask.partition_point(|run| run.y < span.y)..].iter();
            row.take_while(move |run| run.y == span.y).map(move |run| Span {
                start: run.start.max(span.start),
                end: run.end.min(span.end),
                ..span
            })
        });
        shared.filter(|span| span.start < span.end).collect()
    }
}

/// The runs of ones in a plane of zeros and ones.
fn runs(mask: &Plane) -> Vec<Span> {
    let mut spans = Vec::new();
    for y in 0..mask.height() {
        let (mut start, mut before) = (None, 0);
        for (samples, first) in mask.row(y).chunks(64).zip((0..).step_by(64)) {
            let mut bytes = [0; 64];
            bytes[..samples.len()].copy_from_slice(samples);
            // The product gathers the low bits of eight bytes in its top byte.
            let gather =
                |eight| u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
            let bits =
                bytes.as_chunks().0.iter().rfold(0, |bits, &eight| bits << 8 | gather(eight));
            for x in set_bits(bits ^ (bits << 1 | before), 64).map(|bit| first + bit) {
                match start.take() {
                    Some(start) => spans.push(Span { y, start, end: x }),
                    None => start = Some(x),
                }
            }
            before = bits >> 63;
        }
        spans.extend(start.map(|start| Span { y, start, end: mask.width() }));
    }
    spans
}

/// Repeats rows and columns until each side is at least `side`, so that no node is empty.
fn repeat_pixels(picture: &Picture, side: u32) -> Picture {
    let (width, height, channels) = (picture.width(), picture.height(), picture.channels());
    let (across, down) = (side.div_ceil(width), side.div_ceil(height));
    let rows = picture.data().chunks(width as usize * channels.count()).map(|row| {
        let row: Vec<u8> =
            row.chunks(channels.count()).flat_map(|pixel| pixel.repeat(across as usize)).collect();
        row.repeat(down as usize)
    });
    Picture::new(width * across, height * down, channels, rows.flatten().collect())
        .expect("every pixel was repeated equally")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_are_the_longest_stretches_of_ones() {
        let mut random = fastrand::Rng::with_seed(1);
        for width in [1, 63, 64, 65, 128, 200] {
            let mask = Plane::from_fn(width, 9, |_, y| u8::from(random.usize(..8) < y));
            let mut plain = Vec::new();
            for y in 0..mask.height() {
                let mut start = 0;
                for run in mask.row(y).chunk_by(|a, b| a == b) {
                    plain.extend((run[0] == 1).then_some(Span {
                        y,
                        start,
                        end: start + run.len(),
                    }));
                    start += run.len();
                }
            }
            assert_eq!(runs(&mask), plain);
        }
    }
}
