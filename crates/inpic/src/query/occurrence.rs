//! Settles a fit on a picture's own pixels.

use std::path::PathBuf;

use super::Query;
use crate::align::{Difference, Fit, Target, color_difference, sharpen, snap, soften};
use crate::fragment::Candidate;
use crate::{Hit, Picture, Relation};

/// Under `--color strict`, colours may differ by this much on average, out of 255.
const SAME_COLOR: f64 = 14.0;
/// Two decoders may differ on a pixel of one JPEG by this many grey levels.
const DECODERS_DIFFER: u8 = 12;

/// How much a check makes of colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ColorCheck {
    /// The picture may have been decoded without it.
    None,
    /// Other colours lower the score.
    Rank,
    /// Other colours are no match.
    Strict,
}

/// A fit that counts as an occurrence.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Occurrence {
    pub fit: Fit,
    pub score: f64,
    pub relation: Relation,
    /// Whether it was checked on the picture's own pixels.
    pub confirmed: bool,
}

impl Occurrence {
    /// A fit taken as it is.
    pub fn unconfirmed(fit: Fit) -> Self {
        Self { fit, score: fit.score(), relation: fit.relation(), confirmed: false }
    }

    pub fn hit(&self, path: PathBuf, page: Option<u32>) -> Hit {
        let Self { fit, relation, confirmed, .. } = *self;
        let score = (self.score.clamp(0.0, 1.0) * 1e4).floor() / 1e4;
        Hit {
            path,
            score,
            relation,
            confirmed,
            placement: Some(fit.placement()),
            page,
            time: None,
            query_time: None,
            matched: None,
        }
    }

    /// A fit that is known to hold on `picture`, whose luma is `target`: made exact where the pixels
    /// are the same, and scored. `None` if its colours rule it out.
    pub fn confirmed(
        query: &Query,
        picture: &Picture,
        target: &Target,
        mut fit: Fit,
        color: ColorCheck,
    ) -> Option<Self> {
        let difference = snap(&mut fit, &query.pattern, target);
        Self::scored(query, picture, fit, difference, color)
    }

    fn scored(
        query: &Query,
        picture: &Picture,
        fit: Fit,
        difference: Option<Difference>,
        color: ColorCheck,
    ) -> Option<Self> {
        let (mut score, mut relation) = (fit.score(), fit.relation());
        // Correlation hardly notices one changed digit, and takes a fit with no error for luck.
        score = match difference {
            Some(difference) => {
                let flaw = f64::from(difference.most.saturating_sub(DECODERS_DIFFER)) / 255.0;
                fit.coverage() * (1.0 - 0.001 * difference.mean - 0.03 * flaw)
            }
            None => 0.99 * score,
        };
        if let Some(own) = (color != ColorCheck::None).then(|| query.color()).flatten() {
            let apart = color_difference(&fit, own, picture);
            if color == ColorCheck::Strict && apart.any > SAME_COLOR {
                return None;
            }
            score *= 1.0 - 0.002 * (apart.hue - 2.0).clamp(0.0, 50.0);
            if relation == Relation::Copy && fit.is_whole_pixels() && same_pixels(own, picture) {
                (score, relation) = (1.0, Relation::Identical);
            }
        }
        Some(Self { fit, score, relation, confirmed: true })
    }
}

/// Aligns a candidate again on `target`, the luma of `picture`. `None` if it does not hold.
pub(crate) fn confirm(
    query: &Query,
    picture: &Picture,
    target: &Target,
    &Candidate { mut fit, prior, .. }: &Candidate,
    color: ColorCheck,
) -> Option<Occurrence> {
    let pattern = &query.pattern;
    let is_exact = |difference: Option<Difference>| difference.is_some_and(|it| it.is_sharp);
    let mut difference = if fit.is_partial { None } else { snap(&mut fit, pattern, target) };
    if !is_exact(difference) {
        fit = sharpen(pattern, target, &fit)?;
        let holds = fit.convinces(prior)
            || soften(pattern, target, &fit).is_some_and(|softer| softer.convinces(prior));
        difference = snap(&mut fit, pattern, target);
        if !holds && (fit.is_partial || !is_exact(difference)) {
            return None;
        }
    }
    Occurrence::scored(query, picture, fit, difference, color)
}

/// Whether two pictures show the same on every background.
fn same_pixels(a: &Picture, b: &Picture) -> bool {
    a == b
        || (a.bounds() == b.bounds()
            && a.alpha() == b.alpha()
            && a.to_rgb([255; 3]) == b.to_rgb([255; 3]))
}
