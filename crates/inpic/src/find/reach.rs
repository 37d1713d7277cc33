//! Which pictures need a scan, given a query and what the index made of it.

use super::indexed::Indexed;
use super::{Haystack, Scan};
use crate::Result;
use crate::align::Pattern;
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

/// How far a scan goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    /// Every picture, at every scale.
    All,
    /// The same, less the pictures whose previews show no copy of about its size or up to twice it.
    Screened,
    /// The pictures in which the query [`escapes`] the index, at its own scale.
    Large,
}

impl Reach {
    /// `None` if the index's answer stands.
    pub fn of(
        haystack: &Haystack,
        pattern: &Pattern,
        scan: Scan,
        indexed: &Indexed,
    ) -> Result<Option<Self>> {
        if scan != Scan::Auto {
            return Ok((scan == Scan::Always).then_some(Self::All));
        }
        let [width, height] = pattern.size();
        let is_tiny =
            width.min(height) < TINY_SIDE || u64::from(width) * u64::from(height) < TINY_AREA;
        let is_answered = indexed.found.iter().next().is_some();
        let is_featureless = !is_answered && indexed.anchors < FEWEST_ANCHORS;
        if haystack.is_named || is_tiny || is_featureless || is_masked(pattern) {
            return Ok(Some(Self::All));
        }
        if width.min(height) < NARROW_SIDE {
            if is_within(haystack, MODEST_MEGAPIXELS)? {
                return Ok(Some(Self::All));
            }
            // Such a query is a shrunken piece of something larger, which the index holds well.
            let is_held = indexed
                .found
                .iter()
                .all(|it| it.occurrence.fit.area().sides().iter().all(|&side| side >= HELD_SIDE));
            return Ok((!is_answered || !is_held).then_some(Self::Screened));
        }
        if is_answered {
            return Ok(None);
        }
        let pictures: usize = haystack.parts().iter().map(|part| part.in_scope()).sum();
        let is_handful = pictures <= HANDFUL && is_little(haystack)?;
        Ok(Some(if is_handful { Self::All } else { Self::Large }))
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
