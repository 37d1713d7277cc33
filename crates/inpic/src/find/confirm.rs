//! Settles a fit on a picture's own pixels.

use std::path::PathBuf;

use super::Query;
use crate::align::{Fit, Target, color_difference, sharpen, snap};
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
        let pattern = &query.pattern;
        let mask = pattern.mask.as_ref().map(|mask| mask.level(0));
        let difference = snap(&mut fit, pattern.luma.level(0), mask, target.luma.level(0));
        let (mut score, mut relation) = (fit.score(), fit.relation());
        // Correlation hardly notices one changed digit, and takes a fit with no error for luck.
        score = match difference {
            Some(difference) => {
                let flaw = f64::from(difference.most.saturating_sub(DECODERS_DIFFER)) / 255.0;
                score / fit.agreement.correlation * (1.0 - 0.001 * difference.mean - 0.03 * flaw)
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

/// Aligns a fit from a preview again on `target`, the luma of `picture`. `None` if it does not hold.
pub(crate) fn confirm(
    query: &Query,
    picture: &Picture,
    target: &Target,
    fit: &Fit,
    color: ColorCheck,
) -> Option<Occurrence> {
    let fine = sharpen(&query.pattern, target, fit);
    if crate::fragment::knob("LOG", 0.0) > 0.0 {
        let show = |f: &Fit| {
            let a = f.agreement;
            format!(
                "r {:.2} ev {:.1} n {:.0} sh {:.2} con {:.2} sharp {:.2} {} {:?} st {:.2} rw {:.2} all {:.2}",
                a.correlation,
                a.evidence(),
                a.cells,
                a.share,
                a.contradicted,
                a.sharpness,
                f.is_partial,
                f.area().rounded(),
                f.warp.shape_at([0.0; 2]).stretch,
                a.round,
                a.overall
            )
        };
        eprintln!("   {}\n     -> {}", show(fit), fine.as_ref().map_or(String::new(), show));
    }
    Occurrence::confirmed(query, picture, target, fine.filter(Fit::is_convincing)?, color)
}

/// Whether two pictures show the same on every background.
fn same_pixels(a: &Picture, b: &Picture) -> bool {
    a == b
        || (a.bounds() == b.bounds()
            && a.alpha() == b.alpha()
            && a.to_rgb([255; 3]) == b.to_rgb([255; 3]))
}
