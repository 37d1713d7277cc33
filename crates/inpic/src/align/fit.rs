//! A settled alignment, and how it is reported.

use super::Guess;
use super::agreement::Agreement;
use super::warp::{Area, Point, Warp, polygon_size};

use crate::{Placement, Relation};

/// A side is wholly shared when this much of it is.
const ALL: f64 = 0.96;
/// The log odds at which a fit deserves a closer look, and at which it is believed.
pub(crate) const PLAUSIBLE: f64 = -4.0;
const CONVINCING: f64 = 0.0;

/// Where a pattern lies in a target, and how well it fits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fit {
    /// From the pattern's pixels to the target's.
    pub warp: Warp,
    /// Whether the pattern is the target's negative.
    pub negative: bool,
    pub agreement: Agreement,
    /// Whether only the agreeing rectangle is shared, and not all that the two overlap in.
    pub is_partial: bool,
    pub pattern_size: [u32; 2],
    pub target_size: [u32; 2],
}

impl Fit {
    /// An upright fit of all of a pattern, whose detail agrees in `cells` cells of `area`.
    pub fn upright(
        warp: Warp,
        area: Area,
        correlation: f64,
        cells: f64,
        [pattern_size, target_size]: [[u32; 2]; 2],
    ) -> Self {
        let agreement = Agreement {
            area,
            correlation,
            round: correlation,

            cells,

            contradicted: 0.0,
            tone: correlation,
            count: cells,
        };
        Self { warp, negative: false, agreement, is_partial: false, pattern_size, target_size }
    }

    /// The corners of the shared area in the target.
    pub fn outline(&self) -> Vec<Point> {
        let limit =
            if self.is_partial { self.agreement.area } else { Area::of_size(self.target_size) };
        super::overlap(&self.warp, self.pattern_size, &limit)
    }

    /// The bounds of the shared area in the target.
    pub fn area(&self) -> Area {
        Area::around(self.outline())
    }

    /// The bounds of the shared area in the pattern.
    pub fn pattern_area(&self) -> Area {
        let back = self.warp.inverse();
        Area::around(self.outline().into_iter().map(|corner| back.apply(corner)))
    }

    /// The shares of the pattern and of the target that are shared.
    pub fn shares(&self) -> [f64; 2] {
        let (outline, back) = (self.outline(), self.warp.inverse());
        let in_pattern: Vec<Point> = outline.iter().map(|&corner| back.apply(corner)).collect();
        [(in_pattern, self.pattern_size), (outline, self.target_size)]
            .map(|(polygon, size)| (polygon_size(&polygon) / Area::of_size(size).size()).min(1.0))
    }

    /// From 0 to 1: the correlation, less for what one side shows and the other does not.
    pub fn score(&self) -> f64 {
        self.agreement.correlation.clamp(0.0, 1.0) * self.coverage()
    }

    /// From ½ to 1, which it is when all of one side agrees.
    pub fn coverage(&self) -> f64 {
        let [of_pattern, of_target] = self.shares();
        let agreeing = if self.is_partial { 1.0 } else { 1.0 - self.agreement.contradicted };
        0.5 + 0.5 * of_pattern.max(of_target) * agreeing
    }

    /// Never [`Relation::Identical`], which takes a look at every pixel.
    pub fn relation(&self) -> Relation {
        // At the same scale, a crop can be told by one missing row.
        let all = if self.is_whole_pixels() { 1.0 - 1e-9 } else { ALL };
        match self.shares().map(|share| share >= all) {
            [true, true] => Relation::Copy,
            [true, false] => Relation::Crop,
            [false, true] => Relation::Inset,
            [false, false] => Relation::Overlap,
        }
    }

    /// Whether the warp takes pixels to pixels, as [`super::snap`] leaves it.
    pub fn is_whole_pixels(&self) -> bool {
        self.warp.0.as_flattened().iter().all(|value| value.fract() == 0.0)
    }

    pub fn placement(&self) -> Placement {
        let relation = self.relation();
        let whole_if = |whole: bool, size: [u32; 2], part: Area| {
            if whole { Area::of_size(size) } else { part }.rounded()
        };
        let query_bounds = whole_if(
            matches!(relation, Relation::Copy | Relation::Crop),
            self.pattern_size,
            self.pattern_area(),
        );
        let shape = self.warp.shape_at(Area::from(query_bounds).centre());
        // Adding zero turns -0 into 0.
        let tidy = |value: f64, steps: f64| (value * steps).round() / steps + 0.0;
        Placement {
            bounds: whole_if(
                matches!(relation, Relation::Copy | Relation::Inset),
                self.target_size,
                self.area(),
            ),
            query_bounds,
            corners: Area::from(query_bounds)
                .corners()
                .map(|corner| self.warp.apply(corner).map(|t| tidy(t, 10.0))),
            scale: tidy(shape.scale, 1e4),
            angle: tidy(tidy(shape.angle.to_degrees(), 10.0).rem_euclid(360.0), 10.0),
            mirrored: shape.mirrored,
        }
    }

    /// Whether two fits in one target are the same occurrence, or one is a poorer reading of the
    /// other's pixels.
    pub fn collides(&self, other: &Self) -> bool {
        let (a, b) = (self.area(), other.area());
        let overlap = |a: Area, b: Area| a.intersection(&b).size() / a.size().min(b.size());
        overlap(a, b) > 0.5 && overlap(self.pattern_area(), other.pattern_area()) > 0.3
    }

    /// Whether aligning `guess` would only lead here again.
    pub fn accounts_for(&self, guess: &Guess) -> bool {
        let (area, centre) = (self.area(), guess.focus.centre());
        let [x, y] = self.warp.apply(guess.warp.inverse().apply(centre));
        area.contains(centre)
            && (x - centre[0]).hypot(y - centre[1]) < 0.3 * area.sides()[0].min(area.sides()[1])
    }

    /// The log odds of a copy. A rectangle that was picked out of many needs more to count.
    pub fn odds(&self) -> f64 {
        self.agreement.odds() - if self.is_partial { 2.0 } else { 0.0 }
    }

    /// Whether a fit on a preview is worth a look at the picture's own pixels.
    pub fn is_plausible(&self) -> bool {
        self.odds() >= PLAUSIBLE
    }

    /// Whether a fit on a preview needs no such look.
    pub fn is_sure(&self) -> bool {
        self.agreement.correlation >= 0.8 && self.agreement.evidence() >= 30.0 && self.odds() >= 2.0
    }

    /// Whether a fit on a preview counts when no such look can be had.
    pub fn stands_alone(&self) -> bool {
        self.agreement.correlation >= 0.65 && self.odds() >= 1.0
    }

    /// Whether a fit on a picture's own pixels shows a copy.
    pub fn is_convincing(&self) -> bool {
        self.convinces(0.0)
    }

    /// The same, given log odds from elsewhere.
    pub fn convinces(&self, prior: f64) -> bool {
        self.agreement.correlation >= 0.45 && self.odds() + prior >= CONVINCING
    }

    /// The start for aligning the same pair again, on other pixels.
    pub fn guess(&self) -> Guess {
        Guess { warp: self.warp, focus: self.agreement.area, negative: self.negative }
    }
}
