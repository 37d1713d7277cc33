//! Two pictures that fit, and the rules by which a fit shows shared content.

use super::bend::Bend;
use super::luma::{Comparison, Luma};
use crate::Relation;
use crate::align::{Agreement, Area, Census, Fit};
use crate::query::Occurrence;

/// The bends and the drift, in cells, that each add 1 to a link's flaw. A moving camera seldom
/// stays upright by chance, but often only turns, so a turned copy has less room.
const UPRIGHT_BEND: f64 = 0.2;
const TURNED_BEND: f64 = 0.1;
const DRIFT: f64 = 0.05;
/// The greatest flaw of a link over a whole overlap, and of one over a part. A part may be the
/// still background of two shots, so it must be cleaner.
const MOST_FLAW: f64 = 1.5;
const MOST_FLAW_OF_PART: f64 = 0.7;
/// On previews a flaw may be this many times as large, and the share this much of the least.
const PREVIEW_FLAW: f64 = 1.8;
const PREVIEW_SHARE: f64 = 0.8;
/// At least this share of a link's detail agrees closely.
const AGREEING: f64 = 0.45;
/// An overlap is cut down to its core if this much more of the detail agrees there.
const CLEANER: f64 = 0.08;
/// A rectangle of this share that differs is no caption, so only what agrees is shared.
const DIFFERING: f64 = 0.25;
/// The most pixels of a tiny picture, and how its tones must correlate.
const TINY: f64 = 48.0 * 48.0;
const TINY_TONES: f64 = 0.99;
/// The samples of the coarser picture in one cell. Single pixels would mostly compare compression.
const SAMPLES_PER_CELL: f64 = 3.0;

/// How closely a fit has been looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Check {
    Previews,
    Pixels,
    /// On pixels, which are all the same.
    SamePixels,
}

/// Where the first of two pictures lies in the second.
#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    pub items: [usize; 2],
    pub fit: Fit,
    census: Census,
    /// How much it looks like the work of a camera that moved: about 0.4 for a copy.
    flaw: f64,
    pub check: Check,
}

impl Link {
    /// The link that a fit makes if it holds: over all that the two overlap in, or else over the
    /// rectangle that agrees. Previews only have to leave that open.
    pub fn judge(
        items: [usize; 2],
        [first, second]: [&Luma; 2],
        fit: Fit,
        check: Check,
        min_shared: f64,
    ) -> Option<Self> {
        let (least, samples) = match check {
            Check::Previews => (PREVIEW_SHARE * min_shared, 1.0),
            _ => (min_shared, SAMPLES_PER_CELL),
        };
        let is_large = |fit: &Fit| shares(fit).into_iter().any(|share| share >= least);
        if !is_large(&fit) {
            return None;
        }
        let comparison = first.compare(second, &fit, samples);
        let census = comparison.census(&fit)?;
        let whole = || {
            let is_whole = !fit.is_partial && census.differing < DIFFERING;
            is_whole.then(|| Self::measure(items, &comparison, fit, census, check))?
        };
        let core = || {
            let agreement = Agreement { area: census.core, ..fit.agreement };
            let part = Some(Fit { is_partial: true, agreement, ..fit }).filter(is_large)?;
            Self::measure(items, &comparison, part, comparison.census(&part)?, check)
        };
        // A copy or a crop keeps its caption, but two pages around one photo share only the photo.
        let is_cleaner = |core: &Self| core.census.above(0.6) > census.above(0.6) + CLEANER;
        let may_be_pages = fit.relation() == Relation::Overlap && census.above(0.6) < 1.0 - CLEANER;
        may_be_pages.then(core).flatten().filter(is_cleaner).or_else(whole).or_else(core)
    }

    /// The link of one reading of a fit, unless it fails. The cheap tests come first.
    fn measure(
        items: [usize; 2],
        comparison: &Comparison,
        fit: Fit,
        census: Census,
        check: Check,
    ) -> Option<Self> {
        let is_final = check != Check::Previews;
        let (closely, slack) = if is_final { (0.7, 1.0) } else { (0.6, PREVIEW_FLAW) };
        if census.above(closely) < AGREEING {
            return None;
        }
        let fit = if is_final || fit.is_partial { comparison.settle(&fit)? } else { fit };
        let Bend { from_upright, from_turned } = Bend::of(&fit.warp, &fit.pattern_area());
        let bend = (from_upright / UPRIGHT_BEND).min(from_turned / TURNED_BEND) / comparison.cell;
        let limit = slack * most_flaw(&fit);
        if bend > limit || !(if is_final { fit.is_convincing() } else { fit.is_plausible() }) {
            return None;
        }
        let flaw = bend + comparison.drift(&fit)? / DRIFT;
        (flaw < limit).then_some(Self { items, fit, census, flaw, check })
    }

    /// Whether it counts although the files cannot be read.
    pub fn stands_alone(&self) -> bool {
        self.fit.stands_alone() && self.flaw < most_flaw(&self.fit) && self.census.above(0.8) >= 0.6
    }

    /// Whether it counts although its pixels say no. The preview of a tiny picture lacks nothing but
    /// some noise of compression, which can drown the detail of so few pixels.
    pub fn is_of_tiny_copy(&self) -> bool {
        let Fit { pattern_size, target_size, agreement, is_partial, .. } = self.fit;
        [pattern_size, target_size].into_iter().any(|size| Area::of_size(size).size() <= TINY)
            && !is_partial
            && agreement.tone > TINY_TONES
            && self.fit.stands_alone()
            && self.flaw < MOST_FLAW
    }

    /// Whether the two also show different things where they overlap, as pictures under one banner
    /// or in one window do, and crops of one picture do not.
    pub fn is_contested(&self) -> bool {
        self.fit.is_partial
    }

    /// The shared area in each picture.
    pub fn areas(&self) -> [Area; 2] {
        [self.fit.pattern_area(), self.fit.area()]
    }

    /// The share of each picture that is shared.
    pub fn shares(&self) -> [f64; 2] {
        shares(&self.fit)
    }

    /// Higher for the better of two links between the same pictures.
    pub fn worth(&self) -> f64 {
        self.fit.shares().iter().sum::<f64>() * self.census.above(0.7)
    }

    pub fn occurrence(&self) -> Occurrence {
        let plain = Occurrence::unconfirmed(self.fit);
        let (score, relation) = match self.check {
            Check::SamePixels => (1.0, Relation::Identical),
            _ => (0.99 * plain.score, plain.relation),
        };
        Occurrence { score, relation, confirmed: self.check != Check::Previews, ..plain }
    }
}

fn most_flaw(fit: &Fit) -> f64 {
    if fit.is_partial { MOST_FLAW_OF_PART } else { MOST_FLAW }
}

/// A side that the relation calls whole is wholly shared.
fn shares(fit: &Fit) -> [f64; 2] {
    let [first, second] = fit.shares();
    match fit.relation() {
        Relation::Identical | Relation::Copy => [1.0; 2],
        Relation::Crop => [1.0, second],
        Relation::Inset => [first, 1.0],
        Relation::Overlap => [first, second],
    }
}
