//! Finds a template on a picture's own pixels: icons, logos, strips and pieces too small for the
//! index. It must be upright and wholly in view, and may have any scale and any background.
//!
//! A sieve of comparisons between pairs of cells rules out nearly every place, each of the rest is
//! aligned from coarse to fine, and the slopes of both sides decide. `docs/scan.md` has the method.
//!
//! ```
//! use inpic::{Picture, Plane, Rect, scan::Template};
//!
//! let tone = |x: usize, y: usize| ((x * x * 7 + y * y * y + x * y * 3) % 251) as u8;
//! let screen = Picture::try_from(Plane::from_fn(200, 100, tone))?;
//! let template = Template::new(&screen.crop(Rect::new(150, 40, 16, 16))?);
//! let found = template.find(screen.luma(), 1.0..=1.0);
//! assert_eq!(found[0].bounds, Rect::new(150, 40, 16, 16));
//! # Ok::<(), inpic::Error>(())
//! ```

mod ink;
mod ladder;
mod likeness;
mod look;
mod rung;
mod settle;
mod sieve;
mod step;
mod taken;
mod verdict;

use std::ops::RangeInclusive;

use ink::Ink;
use ladder::Ladder;
use settle::Sighting;
use taken::Taken;
use verdict::Nature;

use crate::align::{Area, Fit, Pattern, Target, Warp};
use crate::{Picture, Placement, Plane};

/// The scales that a scan covers when none is known, in pixels of the picture per pixel of the
/// template.
pub const SCALES: RangeInclusive<f64> = 0.25..=4.0;

const RUNGS_PER_OCTAVE: f64 = 8.0;
/// Tones this many grey levels apart are one colour.
const ONE_TONE: usize = 24;
/// A logo with this share of its ink in one colour is a glyph.
const ALL_ONE_TONE: f32 = 0.98;
/// With this share it is looked for by its outline too, as it may serve as a watermark.
const MOSTLY_ONE_TONE: f32 = 0.7;
/// What each search for an outline adds to [`Template::effort`]. Its sieve must let more through.
const OUTLINE_EFFORT: f64 = 1.5;

/// A picture made ready to be looked for, in any number of others and from any thread.
pub struct Template {
    /// One for each way that a copy may look.
    ladders: Vec<Ladder>,
    size: [u32; 2],
}

impl Template {
    /// The picture's alpha is its mask.
    pub fn new(picture: &Picture) -> Self {
        Self::of(&Pattern::of(picture), true)
    }

    /// Every occurrence in `luma` at about these scales, best first.
    pub fn find(&self, luma: Plane, scales: RangeInclusive<f64>) -> Vec<Placement> {
        if luma.data().is_empty() {
            return Vec::new();
        }
        self.fits(&Target::full(luma), &scales).iter().map(Fit::placement).collect()
    }

    /// With `may_be_repainted`, a logo of one colour is also looked for in black and in white.
    pub(crate) fn of(pattern: &Pattern, may_be_repainted: bool) -> Self {
        let ink = Ink::new(pattern, None);
        let tones = ink.tones();
        let share_near = |tone: usize| -> f32 {
            tones[tone.saturating_sub(ONE_TONE)..=(tone + ONE_TONE).min(255)].iter().sum()
        };
        let mut below = 0.0;
        let median = tones
            .iter()
            .take_while(|&share| {
                below += share;
                below < 0.5
            })
            .count()
            .min(255);
        let share = if ink.is_masked { share_near(median) } else { 0.0 };
        let nature = match share {
            _ if !ink.is_masked => Nature::Piece,
            ALL_ONE_TONE.. => Nature::Glyph,
            _ => Nature::Icon,
        };
        let mut ladders = Vec::new();
        if share > MOSTLY_ONE_TONE {
            ladders.push(Ladder::new(Ink::new(pattern, None), Some(median as u8), nature));
        }
        if nature != Nature::Glyph {
            ladders.push(Ladder::new(ink, None, nature));
        } else if may_be_repainted {
            let others = [0, u8::MAX]
                .into_iter()
                .filter(|&tone| usize::from(tone).abs_diff(median) > ONE_TONE);
            ladders.extend(others.map(|tone| {
                Ladder::new(Ink::new(pattern, Some(tone)), Some(tone), Nature::Repainted)
            }));
        }
        Self { ladders, size: pattern.size() }
    }

    /// Every occurrence on a picture's own pixels, best first.
    pub(crate) fn fits(&self, target: &Target, scales: &RangeInclusive<f64>) -> Vec<Fit> {
        let mut found: Vec<Sighting> =
            self.ladders.iter().flat_map(|ladder| ladder.search(target, scales, false)).collect();
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        let mut taken = Taken::default();
        found.retain(|&Sighting { area, .. }| {
            let is_apart = |other: &Area| {
                other.intersection(&area).size() < 0.5 * other.size().min(area.size())
            };
            let is_new = taken.near(&area).all(is_apart);
            if is_new {
                taken.insert(area);
            }
            is_new
        });
        found.iter().map(|sighting| self.fit(sighting, target)).collect()
    }

    /// How strongly a preview suggests a copy; `None` if it shows none.
    pub(crate) fn hint(&self, preview: &Target, scales: &RangeInclusive<f64>) -> Option<f32> {
        let found = self.ladders.iter().flat_map(|ladder| ladder.search(preview, scales, true));
        found.map(|sighting| sighting.score).max_by(f32::total_cmp)
    }

    /// The fewest samples per pixel of the template at which a preview would show a copy.
    pub(crate) fn least_visible(&self) -> f64 {
        self.ladders.iter().map(Ladder::least_visible).fold(0.0, f64::max)
    }

    /// The time that reading and scanning a picture takes, against that for a plain piece.
    pub(crate) fn effort(&self) -> f64 {
        1.0 + OUTLINE_EFFORT * self.ladders.iter().filter(|it| it.is_outline()).count() as f64
    }

    fn fit(&self, sighting: &Sighting, target: &Target) -> Fit {
        let Sighting { area, score, pose, likeness } = *sighting;
        let (cells, bounds) = (likeness.cells, self.ladders[0].ink.bounds);
        let origin = pose.apply([bounds.x, bounds.y].map(|t| -f64::from(t)));
        let warp = Warp::scaled([pose.scale; 2], origin);
        Fit::upright(warp, area, score.into(), cells.into(), [self.size, target.size])
    }
}
