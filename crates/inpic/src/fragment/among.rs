//! Looks a whole picture up among others, or in itself. Duplicates share much, so a few coarse
//! anchors find them.

use super::levels::Levels;
use super::nearest::{Pair, Reach, pairs_into};
use super::probe::Scales;
use super::vote::{Proposal, proposals};
use crate::Result;
use crate::align::Pattern;
use crate::fragment::knob;
use crate::store::Part;

/// An octave: fewer scales could miss every level of the index.
const SCALES: usize = 5;
/// The anchors of a picture that is looked up in itself, which reach down to its small parts.
const OWN_ANCHORS: usize = 4000;
const OWN_REACH: Reach = Reach { branches: 2, leaves: 4, neighbours: 6 };
/// A stored anchor within this many samples of a probe is the probe's own spot.
const SAME_SPOT: f64 = 8.0;

/// Where other views may share much of `pattern`, best first. `is_own` is true for the part and
/// view of the picture itself.
pub(crate) fn proposals_among(
    parts: &[Part],
    detail_megapixels: f64,
    pattern: &Pattern,
    is_own: &dyn Fn(usize, usize) -> bool,
) -> Result<Vec<Proposal>> {
    let reach = Reach {
        branches: knob("DB", 2.0) as usize,
        leaves: knob("DL", 3.0) as usize,
        neighbours: knob("DN", 4.0) as usize,
    };
    let mut probes =
        Scales::new(pattern, 1.0).advance(knob("DA", 160.0) as usize, SCALES, &|_| true);
    // Of two whole copies the longer one gets to the other's shape by shrinking its long side.
    let [width, height] = pattern.size();
    for stretch in [1.0 / 1.35, 1.0 / 1.85, 1.35].into_iter().take(knob("DS", 3.0) as usize) {
        let stretch = if width >= height { stretch } else { 1.0 / stretch };
        probes.extend(Scales::new(pattern, stretch).advance(
            knob("DSA", 40.0) as usize,
            SCALES,
            &|_| true,
        ));
    }
    let mut pairs = Vec::new();
    pairs_into(parts, &probes, 0, reach, &mut pairs)?;
    pairs.retain(|pair| !is_own(pair.part as usize, pair.view as usize));
    Ok(proposals(parts, detail_megapixels, &probes, &mut pairs, (reach.neighbours, 16))?.collect())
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
    Ok(proposals(&parts, detail_megapixels, &probes, &mut pairs, (2 * OWN_REACH.neighbours, 64))?.collect())
}
