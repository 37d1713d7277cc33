//! Whether what a place looks like shows a copy. The less there is to see, the closer the match
//! must be, tones included.
//!
//! The limits lie between the measures of true copies and those of chance and of look-alikes, on
//! the sets of `bench/scan.py` and on two icon themes.

use super::ink::{Ink, Pose};
use super::likeness::Likeness;
use crate::Plane;
use crate::align::Area;

/// What a template is, which decides what a copy has to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Nature {
    /// An opaque piece, whose edge is only where it was cut.
    Piece,
    /// Has an outline, and detail inside it.
    Icon,
    /// Has one colour, so its outline is all there is.
    Glyph,
    /// A glyph in a tone other than its own.
    Repainted,
}

impl Nature {
    /// The correlation below which a place is given up: at first sight, and once it has moved.
    pub fn floors(self) -> [f64; 2] {
        match self {
            Self::Piece => [0.6, 0.75],
            Self::Icon => [0.5, 0.65],
            Self::Glyph | Self::Repainted => [0.4, 0.5],
        }
    }

    /// From 0 to 1, or `None` for no copy.
    pub fn score(self, likeness: &Likeness) -> Option<f32> {
        let Likeness { correlation, direction, gain, off_tone, worst, relief, harm, .. } =
            *likeness;
        let [by_slopes, by_edges] = [correlation, direction].map(|r| likeness.evidence(r));
        let keeps_tones = |slack: f32| off_tone[0] <= slack && (0.75..1.35).contains(&gain);
        let is_solid_copy = |slack: f32| {
            correlation >= 0.8
                && worst[0] >= 0.62
                && by_slopes >= if keeps_tones(slack) { 14.0 } else { 20.0 }
        };
        let shows_edges = |least: f32, worst_part: f32, evidence: f32| {
            direction >= least && worst[1] >= worst_part && by_edges >= evidence
        };
        // A small icon that was resampled or compressed, whose tones vouch for it.
        let is_worn_copy = keeps_tones(8.0)
            && correlation > 0.7
            && worst[1] >= 0.6
            && relief >= 130.0
            && harm < 0.25;
        let is_see_through = gain > 0.2 && off_tone[1] < 20.0;
        let is_clean_outline =
            |evidence: f32| shows_edges(0.8, 0.7, evidence) && off_tone[1] < 30.0 && harm < 0.25;
        // The background excuses a poor part only as far as it shows through, and not when all the
        // other parts are clear.
        let poorest = (0.4 + 0.75 * (gain - 0.45)).max(direction - 0.3).max(0.4);
        let is_watermark = |least: f32| {
            is_see_through && direction > 0.45 && worst[1] >= poorest && relief >= least
        };
        let is_copy = match self {
            Self::Piece => is_solid_copy(4.0) || (correlation > 0.997 && keeps_tones(0.5)),
            Self::Icon => {
                is_solid_copy(12.0)
                    || is_worn_copy
                    || shows_edges(0.85, 0.7, 22.0)
                    || (is_see_through && gain < 0.7 && shows_edges(0.7, 0.55, 24.0))
            }
            Self::Glyph => is_solid_copy(12.0) || is_clean_outline(18.0) || is_watermark(220.0),
            Self::Repainted => is_clean_outline(22.0) || is_watermark(320.0),
        };
        is_copy.then_some(correlation * if self == Self::Repainted { 0.9 } else { 1.0 })
    }

    /// The same for a place on a preview, where it only decides whether to read the picture.
    pub fn hint(self, likeness: &Likeness) -> Option<f32> {
        let Likeness { correlation, direction, gain, off_tone, worst, .. } = *likeness;
        let is_plausible = match self {
            Self::Piece => {
                let keeps_tones = off_tone[0] <= 5.0 && (0.75..1.35).contains(&gain);
                correlation >= 0.85
                    && worst[0] >= 0.65
                    && (keeps_tones || likeness.evidence(correlation) >= 12.0)
            }
            _ => direction >= 0.7 && likeness.evidence(direction) >= 9.0,
        };
        is_plausible.then_some(correlation)
    }
}

/// Whether a glyph that fits is only a part of a larger one, as F is of E and a ring of a disc: its
/// own tone fills gaps within its bounds, and not the space around it. A repainted one may also be a
/// hole, as the inside of a ring is: the page further out has its tone.
pub(super) fn is_part_of_more(ink: &Ink, nature: Nature, pose: &Pose, plane: &Plane) -> bool {
    const RIM: f64 = 3.0;
    if !matches!(nature, Nature::Glyph | Nature::Repainted) {
        return false;
    }
    let room = Area::of_size([plane.width() as u32, plane.height() as u32]);
    let bounds = pose.place(&ink.area());
    if bounds.intersection(&room).size() < 1.0 {
        return false;
    }
    let window = bounds.grown([RIM; 2]).intersection(&room).rounded();
    let seen = plane.crop(window);
    let corner = [window.x, window.y].map(f64::from);
    let alpha =
        ink.draw(&pose.then(1.0, corner.map(|t| -t)), [seen.width(), seen.height()], true).alpha;
    let most = alpha.data().iter().copied().fold(0.0, f32::max);
    let (mut covered, mut gaps, mut around, mut mass) = (Vec::new(), Vec::new(), Vec::new(), 0.0);
    for (x, y) in (0..seen.height()).flat_map(|y| (0..seen.width()).map(move |x| (x, y))) {
        let is_within = bounds.contains([corner[0] + x as f64 + 0.5, corner[1] + y as f64 + 0.5]);
        mass += alpha.at(x, y);
        match alpha.at(x, y) / most {
            0.8.. => covered.push(seen.at(x, y)),
            0.1.. => {}
            _ if is_within => gaps.push(seen.at(x, y)),
            _ => around.push(seen.at(x, y)),
        }
    }
    let median = |tones: &mut Vec<u8>| {
        let middle = tones.len() / 2;
        (!tones.is_empty()).then(|| *tones.select_nth_unstable(middle).1)
    };
    let (Some(own), Some(background)) = (median(&mut covered), median(&mut around)) else {
        return false;
    };
    let share_near = |tones: &[u8], tone: u8, part: u8| {
        let near =
            tones.iter().filter(|other| other.abs_diff(tone) <= own.abs_diff(background) / part);
        near.count() as f32 / tones.len().max(1) as f32
    };
    if nature == Nature::Repainted {
        let outer = bounds.grown(bounds.sides().map(|side| 0.5 * side)).intersection(&room);
        let outer = plane.crop(outer.rounded());
        let (right, bottom) = (outer.width() - 1, outer.height() - 1);
        let sides = (0..=bottom).flat_map(|y| [outer.at(0, y), outer.at(right, y)]);
        let edge: Vec<u8> = sides.chain([outer.row(0), outer.row(bottom)].concat()).collect();
        if share_near(&edge, own, 8) > 0.75 {
            return true;
        }
    }
    let excess = share_near(&gaps, own, 4) - 3.0 * share_near(&around, own, 4);
    let is_plain = share_near(&around, background, 8) > 0.9;
    excess > 0.35 || (is_plain && excess * gaps.len() as f32 > 0.04 * mass)
}
