//! Which pictures need a scan, given a query and what the index made of it.

use std::ops::RangeInclusive;

use super::indexed::Indexed;
use super::{Haystack, Scan};
use crate::Result;
use crate::align::Pattern;
use crate::scan::SCALES;
use crate::store::View;

/// The index holds a piece with this many pixels a side at the working size.
const HELD_SIDE: f64 = 64.0;
/// A query with a shorter side than this is narrow.
pub(super) const NARROW_SIDE: u32 = 48;
/// A query is tiny with a shorter side or a smaller area than these.
const TINY_SIDE: u32 = 32;
const TINY_AREA: u64 = 42 * 42;
const FEWEST_ANCHORS: usize = 8;
/// A query whose mask hides less than this share of it, as round corners do, counts as opaque.
const STRAY_MASK: f64 = 0.01;
/// Up to this many megapixels are all read for a narrow query, which takes a second or two.
const MODEST_MEGAPIXELS: f64 = 200.0;
/// Up to this many pictures are read for any query with no hit, if they are also little.
const HANDFUL: usize = 32;
/// A collection is little with up to this many megapixels.
const LITTLE_MEGAPIXELS: f64 = 32.0;

/// A step between neighbours of this many grey levels is steep.
const STEEP: u8 = 24;
/// A drawing with fewer uneven pixels than this may have them all where the index has no anchor.
const SPARSE_PIXELS: usize = 20_000;

const OWN_SCALE: RangeInclusive<f64> = 1.0..=1.0;
/// How screens show a drawing: at about 100% to 200%.
const DISPLAY_SCALES: RangeInclusive<f64> = 0.9..=2.0;

/// How far a scan goes.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Reach {
    pub scales: RangeInclusive<f64>,
    /// A picture is left out if its preview would show a copy at these scales, and shows none.
    pub screen: Option<RangeInclusive<f64>>,
    /// Whether to take only the pictures in which the query [`escapes`] the index.
    pub is_for_large: bool,
}

impl Reach {
    const ALL: Self = Self { scales: SCALES, screen: None, is_for_large: false };
    const DISPLAYED: Self = Self { screen: Some(DISPLAY_SCALES), ..Self::ALL };
    const UNSCALED: Self = Self { scales: OWN_SCALE, ..Self::ALL };
    const UNSCALED_SCREENED: Self = Self { screen: Some(OWN_SCALE), ..Self::UNSCALED };
    const LARGE: Self = Self { is_for_large: true, ..Self::UNSCALED_SCREENED };

    /// `None` if the index's answer stands.
    pub fn of(
        haystack: &Haystack,
        pattern: &Pattern,
        scan: Scan,
        indexed: &Indexed,
    ) -> Result<Option<Self>> {
        if scan != Scan::Auto {
            return Ok((scan == Scan::Always).then_some(Self::ALL));
        }
        let [width, height] = pattern.size();
        let is_tiny =
            width.min(height) < TINY_SIDE || u64::from(width) * u64::from(height) < TINY_AREA;
        let is_answered = indexed.found.iter().next().is_some();
        let is_featureless = !is_answered && indexed.anchors < FEWEST_ANCHORS;
        if haystack.is_named || is_tiny || is_featureless || is_masked(pattern) {
            return Ok(Some(Self::ALL));
        }
        if width.min(height) < NARROW_SIDE {
            if is_within(haystack, MODEST_MEGAPIXELS)? {
                return Ok(Some(Self::ALL));
            }
            // Such a query is a shrunken piece of something larger, which the index holds well.
            let is_held = indexed
                .found
                .iter()
                .all(|it| it.occurrence.fit.area().sides().iter().all(|&side| side >= HELD_SIDE));
            let is_drawing = || Drawing::of(pattern).is_some();
            let screened = || if is_drawing() { Self::DISPLAYED } else { Self::UNSCALED_SCREENED };
            return Ok((!is_answered || !is_held).then(screened));
        }
        if is_answered {
            return Ok(None);
        }
        let pictures: usize = haystack.parts().iter().map(|part| part.in_scope()).sum();
        Ok(Some(if pictures <= HANDFUL && is_little(haystack)? {
            Self::ALL
        } else if Drawing::of(pattern).is_none_or(|drawing| drawing.uneven >= SPARSE_PIXELS) {
            let is_held = pattern.area().size() >= HELD_SIDE * HELD_SIDE;
            if is_held { Self::LARGE } else { Self::UNSCALED_SCREENED }
        } else if is_within(haystack, MODEST_MEGAPIXELS)? {
            Self::UNSCALED
        } else {
            Self::UNSCALED_SCREENED
        }))
    }
}

/// A query that is mostly flat, with steep edges: text, an icon or a part of a window. Flat parts of
/// photos end in gentle slopes.
struct Drawing {
    /// The pixels that differ from the one to their right or the one below.
    uneven: usize,
}

impl Drawing {
    fn of(pattern: &Pattern) -> Option<Self> {
        let luma = pattern.luma.level(0);
        let (mut uneven, mut steep) = (0, 0);
        for y in 1..luma.height() {
            let (above, row) = (luma.row(y - 1), luma.row(y));
            for ((tone, right), below) in above.iter().zip(&above[1..]).zip(row) {
                let step = tone.abs_diff(*right).max(tone.abs_diff(*below));
                uneven += usize::from(step > 0);
                steep += usize::from(step >= STEEP);
            }
        }
        (2 * uneven < luma.data().len() && 5 * steep >= uneven).then_some(Self { uneven })
    }
}

/// Whether a piece of this size is too small for the index once `view` is at its working size.
pub(super) fn escapes(size: [u32; 2], view: &View, detail_megapixels: f64) -> bool {
    let shrunk = (detail_megapixels / megapixels(view)).sqrt();
    shrunk < 1.0 && f64::from(size[0].min(size[1])) * shrunk < HELD_SIDE
}

pub(super) fn megapixels(view: &View) -> f64 {
    f64::from(view.width) * f64::from(view.height) / 1e6
}

fn is_masked(pattern: &Pattern) -> bool {
    pattern.mask.as_ref().map(|mask| mask.level(0).data()).is_some_and(|mask| {
        mask.iter().filter(|&&alpha| alpha < 250).count() as f64 >= STRAY_MASK * mask.len() as f64
    })
}

pub(super) fn is_little(haystack: &Haystack) -> Result<bool> {
    is_within(haystack, LITTLE_MEGAPIXELS)
}

/// Whether all the pictures add up to no more than `left` megapixels.
fn is_within(haystack: &Haystack, mut left: f64) -> Result<bool> {
    for part in haystack.parts() {
        for view in part.views() {
            left -= megapixels(&part.segment.view(view)?);
            if left < 0.0 {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
