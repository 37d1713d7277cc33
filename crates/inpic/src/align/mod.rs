//! Lays a pattern on a target as well as it will go, and says how well that is. The index, the
//! scan, duplicate search and video all judge their candidates here.

mod agreement;
mod census;
mod color;
mod drift;
mod fit;
mod patch;
mod pattern;
mod snap;
mod step;
mod warp;

pub(crate) use agreement::Agreement;
pub(crate) use census::Census;
pub(crate) use color::color_difference;
pub(crate) use drift::{drift, settle};
pub(crate) use fit::{Fit, PLAUSIBLE};
pub(crate) use pattern::{Pattern, Target};
pub(crate) use snap::{Difference, snap};
pub(crate) use warp::{Area, Point, Warp};

use agreement::agreement;
use patch::Patch;
use step::{Freedom, step};

/// Cells in the first look at a guess, while its window grows, in the last look, and when sharpened.
const GLANCE: f64 = 500.0;
const GROWTH: f64 = 1600.0;
const VERDICT: f64 = 6000.0;
const CLOSEST: f64 = 12000.0;
/// A guess is dropped when a look gives lower log odds than this.
const PROMISING: f64 = -7.0;
/// A fit with higher log odds than this is tried in perspective, if a step moves it by `BENT` cells.
const MAY_BE_SLANTED: f64 = -2.0;
const BENT: f64 = 0.15;
/// Two sides share all that they overlap in, a caption included, while less than this share of it
/// says otherwise.
const CONTRADICTED: f64 = 0.3;
/// No copy is stretched by more than this.
const MOST_STRETCH: f64 = 2.8;

/// A rough idea of where a pattern lies in a target.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Guess {
    /// From the pattern's pixels to the target's.
    pub warp: Warp,
    /// Where in the target `warp` is right to about a twentieth of this area's side.
    pub focus: Area,
    /// Whether the pattern is the target's negative.
    pub negative: bool,
}

/// Aligns near the guess's focus, then over as much as agrees. `None` if nothing does; a fit may
/// still be chance, which its evidence tells.
pub(crate) fn align(pattern: &Pattern, target: &Target, guess: &Guess) -> Option<Fit> {
    align_given(pattern, target, guess, 0.0)
}

/// The same for a guess with log odds of its own. A likelier one is given up later.
pub(crate) fn align_given(
    pattern: &Pattern,
    target: &Target,
    guess: &Guess,
    prior: f64,
) -> Option<Fit> {
    let least_odds = PROMISING - prior;
    let grown =
        |freedom| Alignment::new(pattern, target, guess, freedom).grow(guess.focus, least_odds);
    let affine = unless_astray(grown(Freedom::Affine), prior, || grown(Freedom::Unstretched))?;
    let slanted = Alignment::new(pattern, target, &affine.guess(), Freedom::Perspective);
    if affine.odds() + prior < MAY_BE_SLANTED || !slanted.bends(&affine.agreement.area) {
        return Some(affine);
    }
    let slanted = slanted.grow(affine.agreement.area, least_odds);
    Some(slanted.filter(|slanted| slanted.odds() > affine.odds() + 1.0).unwrap_or(affine))
}

/// Rows of text and straight edges can pull a fit out of shape. One that is stretched and doubtful,
/// or that failed though it was likely, gives way to an `unstretched` one that is better.
fn unless_astray(
    fit: Option<Fit>,
    prior: f64,
    unstretched: impl FnOnce() -> Option<Fit>,
) -> Option<Fit> {
    let is_astray = fit.map_or(prior > 0.5, |fit| {
        let stretch = fit.warp.shape_at(fit.pattern_area().centre()).stretch;
        prior > -0.5 && stretch > 1.08 && fit.odds() < 2.0
    });
    let other = is_astray.then(unstretched).flatten();
    other.into_iter().chain(fit).max_by(|a, b| a.odds().total_cmp(&b.odds()))
}

/// As [`align_given`], with no second try in perspective or without stretch.
pub(crate) fn align_flat(
    pattern: &Pattern,
    target: &Target,
    guess: &Guess,
    prior: f64,
) -> Option<Fit> {
    Alignment::new(pattern, target, guess, Freedom::Affine).grow(guess.focus, PROMISING - prior)
}

/// Aligns a fit again on finer pixels of the same target.
pub(crate) fn sharpen(pattern: &Pattern, target: &Target, fit: &Fit) -> Option<Fit> {
    let is_affine = fit.warp.0[2][..2] == [0.0; 2];
    let freedom = if is_affine { Freedom::Affine } else { Freedom::Perspective };
    let sharpened = |freedom| {
        let mut alignment = Alignment::new(pattern, target, &fit.guess(), freedom);
        alignment.look(&fit.area(), GROWTH, 4)?;
        alignment.conclude(&fit.agreement.area, CLOSEST)
    };
    unless_astray(sharpened(freedom), 0.0, || sharpened(Freedom::Unstretched))
}

/// A sharpened fit as it looks on cells twice as wide, which hide the noise of heavy compression.
pub(crate) fn soften(pattern: &Pattern, target: &Target, fit: &Fit) -> Option<Fit> {
    let [across, down] = Patch::new(target, &fit.area(), &fit.warp, CLOSEST)?.cells;
    let mut alignment = Alignment::new(pattern, target, &fit.guess(), Freedom::Affine);
    let agreement = alignment.look(&fit.area(), (across * down) as f64 / 3.0, 0)?;
    Some(Fit { agreement, ..*fit })
}

/// The part of `limit` that a pattern of this size covers under `warp`.
fn overlap(warp: &Warp, pattern_size: [u32; 2], limit: &Area) -> Vec<Point> {
    let whole = Area::of_size(pattern_size);
    // Under perspective, far parts of a large pattern may lie beyond the horizon.
    let depth = |[x, y]: Point| warp.0[2][0] * x + warp.0[2][1] * y + warp.0[2][2];
    let seen = if whole.corners().into_iter().all(|corner| depth(corner) > 0.0) {
        whole
    } else {
        let back = warp.inverse();
        whole.intersection(&Area::around(limit.corners().map(|corner| back.apply(corner))))
    };
    limit.clip(&seen.corners().map(|corner| warp.apply(corner)))
}

/// A warp on its way to a fit.
struct Alignment<'a> {
    pattern: &'a Pattern,
    target: &'a Target,
    warp: Warp,
    negative: bool,
    freedom: Freedom,
}

impl<'a> Alignment<'a> {
    fn new(pattern: &'a Pattern, target: &'a Target, guess: &Guess, freedom: Freedom) -> Self {
        Self { pattern, target, warp: guess.warp, negative: guess.negative, freedom }
    }

    fn overlap(&self) -> Area {
        Area::around(overlap(&self.warp, self.pattern.size(), &self.target.area()))
    }

    /// Takes up to `steps` steps on a grid of about `cells` cells over `window`.
    fn look(&mut self, window: &Area, cells: f64, steps: usize) -> Option<Agreement> {
        let window = window.intersection(&self.overlap());
        let mut patch = Patch::new(self.target, &window, &self.warp, cells)?;
        patch.lay(self.pattern, &self.warp, self.negative);
        let before = self.warp.inverse().shape_at(window.centre());
        for _ in 0..steps {
            let (warp, moved) = step(&patch, &self.warp, self.freedom)?;
            let after = warp.inverse().shape_at(window.centre());
            let is_sane =
                after.stretch < MOST_STRETCH && (0.6..1.6).contains(&(after.scale / before.scale));
            self.warp = (is_sane && after.mirrored == before.mirrored).then_some(warp)?;
            if moved < 0.06 {
                break;
            }
            patch.lay(self.pattern, &self.warp, self.negative);
        }
        agreement(&patch)
    }

    /// Whether a step would move `window` noticeably.
    fn bends(&self, window: &Area) -> bool {
        Patch::new(self.target, window, &self.warp, GROWTH).is_some_and(|mut patch| {
            patch.lay(self.pattern, &self.warp, self.negative);
            step(&patch, &self.warp, self.freedom).is_some_and(|(_, moved)| moved > BENT)
        })
    }

    fn grow(mut self, focus: Area, least_odds: f64) -> Option<Fit> {
        // However small the focus, a look needs some cells.
        let least = self.target.scale.map(|scale| 9.0 / scale);
        let mut window = focus.union(&Area::around([focus.centre()]).grown(least));
        let mut seen = self.look(&window, GLANCE, 5).filter(|seen| seen.odds() >= least_odds)?;
        for _ in 0..6 {
            let wider = window.union(&seen.area.grown(seen.area.sides().map(|side| side * 0.45)));
            let overlap = self.overlap();
            let is_last =
                wider.intersection(&overlap).size() < 1.15 * window.intersection(&overlap).size();
            window = wider;
            seen = self.look(&window, GROWTH, 4).filter(|seen| seen.odds() >= least_odds + 1.0)?;
            if is_last {
                break;
            }
        }
        self.conclude(&seen.area, VERDICT)
    }

    /// Decides whether all of the overlap is shared, or only the part near `agreeing`.
    fn conclude(mut self, agreeing: &Area, cells: f64) -> Option<Fit> {
        let (start, overlap) = (self.warp, self.overlap());
        let steps = if agreeing.size() > 0.3 * overlap.size() { 3 } else { 0 };
        let whole = self.look(&overlap, cells, steps);
        let is_whole = whole.is_some_and(|seen| seen.contradicted < CONTRADICTED);
        let agreement = match whole {
            Some(seen) if is_whole && steps > 0 => seen,
            _ => {
                self.warp = start;
                let near =
                    self.look(&agreeing.grown(agreeing.sides().map(|side| side * 0.15)), cells, 3)?;

                Agreement { contradicted: whole.map_or(1.0, |seen| seen.contradicted), ..near }
            }
        };
        Some(Fit {
            warp: self.warp,
            negative: self.negative,
            agreement,
            is_partial: !is_whole,
            pattern_size: self.pattern.size(),
            target_size: self.target.size,
        })
    }
}
