//! Two pictures that fit, and the rules by which a fit shows shared content.

use super::luma::Luma;
use crate::Relation;
use crate::align::{Area, Census, Fit};
use crate::find::Occurrence;
use crate::fragment::knob;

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
    pub census: Census,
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
        let is_final = check != Check::Previews;
        let judge = |fit: Fit| {
            let [a, b] = fit.shares();
            if a.max(b) < min_shared.min(0.96) * if is_final { 1.0 } else { 0.8 } {
                return None;
            }
            let census =
                first.census(second, &fit, if is_final { knob("DC", 3.0) } else { 1.0 })?;
            let link = Self { items, fit, census, check };
            let holds = if is_final { link.holds() } else { link.may_hold() };
            holds.then_some(link)
        };
        if !(if is_final { fit.is_convincing() } else { fit.is_plausible() }) {
            return None;
        }
        judge(fit).or_else(|| (!fit.is_partial).then(|| judge(Fit { is_partial: true, ..fit }))?)
    }

    fn may_hold(&self) -> bool {
        self.census.above(0.6) >= knob("DP", 0.45)
            && self.fit.agreement.evidence() >= knob("DPE", 12.0)
    }

    fn holds(&self) -> bool {
        self.census.above(0.7) >= knob("DH", 0.5)
    }

    /// Whether it counts although the files cannot be read.
    pub fn stands_alone(&self) -> bool {
        self.fit.stands_alone() && self.census.above(0.8) >= 0.6
    }

    /// Whether the two also show different things where they overlap, as pictures under one banner
    /// or in one window do, and crops of one picture do not.
    pub fn is_contested(&self) -> bool {
        self.fit.is_partial || self.census.above(0.5) < knob("DK", 0.75)
    }

    /// The shared area in each picture.
    pub fn areas(&self) -> [Area; 2] {
        [self.fit.pattern_area(), self.fit.area()]
    }

    /// The share of each picture that is shared.
    pub fn shares(&self) -> [f64; 2] {
        let [first, second] = self.fit.shares();
        match self.fit.relation() {
            Relation::Identical | Relation::Copy => [1.0; 2],
            Relation::Crop => [1.0, second],
            Relation::Inset => [first, 1.0],
            Relation::Overlap => [first, second],
        }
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
        if knob("DLOG", 0.0) > 0.0 {
            let a = self.fit.agreement;
            eprintln!(
                "LINK {:.4} {} {:.3} {:.1} {:.2} {:?}",
                (score * 1e4).floor() / 1e4,
                self.fit.is_partial as u8,
                a.correlation,
                a.evidence(),
                self.census.detailed,
                [0.3, 0.5, 0.6, 0.7, 0.8, 0.9].map(|r| (self.census.above(r) * 100.0) as u32)
            );
        }
        Occurrence { score, relation, confirmed: self.check != Check::Previews, ..plain }
    }
}
