//! What the index keeps of a picture: a posting for each anchor, and a preview.

use super::levels::Levels;
use super::preview::Preview;
use crate::anchor::codebook::{self, CODE_BYTES, LEAVES};
use crate::media::{Kind, Source, Tones};
use crate::pixels::Pyramid;
use crate::store::{Column, Described, Layout, View};
use crate::{Picture, Plane, Result, anchor};

/// Keyed by leaf; the product code is scanned, and the tail is the anchor's packed place.
pub(crate) const LAYOUT: Layout = Layout::Postings { keys: LEAVES, planes: CODE_BYTES, tail: 4 };
/// One anchor is kept in each square of this many samples.
const SPACING: usize = 8;
/// The preview is the second level, unless that has fewer samples than this.
const SMALLEST_PREVIEW: usize = 4096;
/// A picture with more transparency than this is described on black as well as on white.
const TRANSPARENT: f64 = 0.05;

/// A smaller picture has nothing to be found by.
const FEWEST_PIXELS: u64 = 16;

/// The fragment index of still pictures.
pub(crate) struct Fragments {
    pub detail_megapixels: f64,
}

impl Column for Fragments {
    fn id(&self) -> String {
        format!("fragments-1@{}", self.detail_megapixels)
    }

    fn layout(&self) -> Layout {
        LAYOUT
    }

    fn accepts(&self, kind: Kind) -> bool {
        kind == Kind::Picture
    }

    fn tones(&self) -> Tones {
        Tones::Luma
    }

    fn describe(&self, source: &Source) -> Result<Vec<Described>> {
        let pages = source.pictures(Tones::Luma)?;
        let mut described = Vec::new();
        for (number, picture) in
            pages.iter().enumerate().filter(|it| it.1.bounds().area() >= FEWEST_PIXELS)
        {
            let view = View::of_page(pages, number);
            for &background in backgrounds(picture) {
                described.push(describe(
                    picture.luma_over(background),
                    view,
                    background,
                    self.detail_megapixels,
                ));
            }
        }
        Ok(described)
    }
}

/// The tones that a picture may have been shown on.
pub(crate) fn backgrounds(picture: &Picture) -> &'static [u8] {
    let clear = picture
        .alpha()
        .map_or(0, |alpha| alpha.data().iter().filter(|&&alpha| alpha < 200).count());
    if clear as f64 > TRANSPARENT * picture.bounds().area() as f64 { &[255, 0] } else { &[255] }
}

/// Describes `luma`, which shows the whole of `view` at any size, with transparency laid over
/// `background`.
pub(crate) fn describe(
    luma: Plane,
    view: View,
    background: u8,
    detail_megapixels: f64,
) -> Described {
    let levels = Levels::new([view.width, view.height], detail_megapixels);
    let pyramid = Pyramid::new(Pyramid::new(luma).resized(levels.first));
    let mut rows = Vec::new();
    for level in 0..levels.sizes().count() {
        for anchor in anchor::anchors(pyramid.level(level), SPACING) {
            let (descriptor, flipped) = anchor.right_handed();
            let (leaf, code) = codebook::encode(&descriptor);
            rows.extend(u32::from(leaf).to_le_bytes());
            rows.extend(code);
            rows.extend(levels.pack(level, &anchor, flipped).to_le_bytes());
        }
    }
    let is_small = levels.first[0] * levels.first[1] < 4 * SMALLEST_PREVIEW;
    let is_enlarged = levels.first[0] > view.width as usize + 1;
    let luma = pyramid.level(usize::from(is_enlarged || !is_small)).clone();
    Described { view, record: Preview { luma, background }.encode(), rows }
}

/// A view with `luma` as its preview and no anchors.
pub(crate) fn preview_only(luma: Plane, view: View) -> Described {
    Described { view, record: Preview { luma, background: u8::MAX }.encode(), rows: Vec::new() }
}
