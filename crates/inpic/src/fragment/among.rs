//! Looks a whole picture up among others, or in itself. Duplicates share much, so a few coarse
//! anchors find them.

use super::levels::Levels;
use super::nearest::{Pair, Reach, pairs_into};
use super::probe::Scales;
use super::vote::{Proposal, proposals};
use crate::Result;
use crate::align::Pattern;
use crate::store::Part;

/// An octave: fewer scales could miss every level of the index.
const SCALES: usize = 5;
/// The anchors that find a shared quarter. Many anchors in one leaf each find more overlaps than
/// few in several, at the same cost.
const ANCHORS: f64 = 260.0;
const REACH: Reach = Reach { branches: 1, leaves: 1, neighbours: 3 };
/// What the long side is scaled by to find squashed copies. Of two whole copies the longer one
/// gets to the other's shape by shrinking it, and the coarsest anchors are enough.
const STRETCHES: [f64; 3] = [1.0 / 1.35, 1.0 / 1.85, 1.35];
const STRETCHED_ANCHORS: usize = 16;
/// The anchors of a picture that is looked up in itself, which reach down to its small parts.
const OWN_ANCHORS: usize = 4000;
const OWN_REACH: Reach = Reach { branches: 2, leaves: 4, neighbours: 6 };
/// A stored anchor within this many samples of a probe is the probe's own spot.
const SAME_SPOT: f64 = 8.0;

/// Where other views may share `min_shared` of `pattern`, best first. `own` is the parts and views
/// of the picture itself, in order.
pub(crate) fn proposals_among(
    parts: &[Part],
    detail_megapixels: f64,
    pattern: &Pattern,
    min_shared: f64,
    own: &[[usize; 2]],
) -> Result<impl Iterator<Item = Proposal> + use<>> {
    let anchors = ANCHORS * (0.25 / min_shared).powi(2).clamp(1.0, 12.0);
    let mut probes = Scales::new(pattern, 1.0).advance(anchors as usize, SCALES, &|_| true);
    let [width, height] = pattern.size();
    for stretch in STRETCHES {
        let stretch = if width >= height { stretch } else { 1.0 / stretch };
        probes.extend(Scales::new(pattern, stretch).advance(STRETCHED_ANCHORS, SCALES, &|_| true));
    }
    let mut pairs = Vec::new();
    pairs_into(parts, &probes, 0, REACH, &mut pairs)?;
    pairs.retain(|pair| own.binary_search(&[pair.part as usize, pair.view as usize]).is_err());
    proposals(parts, detail_megapixels, &probes, &mut pairs, (REACH.neighbours, 16))
}

/// Where one part of `pattern` may be another part of it, best first. The one view of `own`
/// describes the pattern.
pub(crate) fn proposals_within(
    own: Part,
    detail_megapixels: f64,
    pattern: &Pattern,
) -> Result<Vec<Proposal>> {
    let (parts, levels) = ([own], Levels::new(pattern.size(), detail_megapixels));
    let probes = Scales::new(pattern, 1.0).advance(OWN_ANCHORS, SCALES, &|_| true);
    let mut pairs = Vec::new();
    pairs_into(&parts, &probes, 0, OWN_REACH, &mut pairs)?;
    pairs.retain(|&Pair { place, probe, .. }| {
        let at = probes[probe as usize].at;
        levels.unpack(place).is_some_and(|place| {
            (place.at[0] - at[0]).hypot(place.at[1] - at[1]) > SAME_SPOT * place.step[0]
        })
    });
    Ok(proposals(&parts, detail_megapixels, &probes, &mut pairs, (2 * OWN_REACH.neighbours, 64))?
        .collect())
}
