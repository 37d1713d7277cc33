//! Takes a place that passed the sieve to the pose that fits best, from coarse to fine.

use super::ink::{Ink, Pose};
use super::likeness::Likeness;
use super::look::Look;
use super::step::Step;
use super::verdict::{Nature, is_part_of_more};
use crate::align::Area;
use crate::pixels::Pyramid;

/// The last look has no more cells than this, unless the template is thin.
const MOST_CELLS: f64 = 12_000.0;
/// Nor are its cells smaller than this many pixels of the template, which has no finer detail.
const FINEST: f64 = 0.6;
const STEPS: usize = 5;
/// A pose is settled when a step moves it by less than this many cells.
const STILL: f64 = 0.06;
/// A pose that grows or shrinks by more than this factor has slid off to something else.
const MOST_DRIFT: f64 = 1.3;

/// A copy of the template, on the first level of a pyramid.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sighting {
    pub pose: Pose,
    /// What its ink covers.
    pub area: Area,
    pub likeness: Likeness,
    /// From 0 to 1.
    pub score: f32,
}

/// `pose` is right to about a cell of `level`, within `focus`. `None` if the place shows no copy,
/// or on a preview, no hint of one.
pub(super) fn settle(
    ink: &Ink,
    nature: Nature,
    picture: &Pyramid,
    is_preview: bool,
    mut level: usize,
    mut pose: Pose,
    mut focus: Area,
) -> Option<Sighting> {
    let (whole, sizes) = (ink.area(), pose.scale / MOST_DRIFT..pose.scale * MOST_DRIFT);
    loop {
        let (plane, cell) = (picture.level(level), f64::from(1 << level));
        let mut on_level = pose.then(cell.recip(), [0.0; 2]);
        let mut look = Look::new(ink, &on_level, &focus, plane, is_preview || level > 0);
        for step in 0..STEPS {
            let Step { pose: better, moved, correlation } = look.step(&on_level);
            if correlation < nature.floors()[step.min(1)] || !sizes.contains(&(better.scale * cell))
            {
                return None;
            }
            if moved < STILL {
                break;
            }
            on_level = better;
            look = Look::new(ink, &on_level, &focus, plane, is_preview || level > 0);
        }
        pose = on_level.then(cell, [0.0; 2]);

        let finer = 2.0 * on_level.scale;
        let is_thin = whole.sides().iter().any(|side| side * on_level.scale < 8.0);
        let is_affordable = is_thin || whole.size() * finer * finer <= MOST_CELLS;
        if focus != whole {
            focus = focus.grown(focus.sides()).intersection(&whole);
        } else if level > 0 && finer * FINEST <= 1.0 && is_affordable {
            level -= 1;
        } else {
            let likeness = Likeness::of(&look);
            let score = if is_preview { nature.hint(&likeness) } else { nature.score(&likeness) }?;
            let is_other = !is_preview && is_part_of_more(ink, nature, &on_level, plane);
            return (!is_other).then_some(Sighting {
                pose,
                area: pose.place(&whole),
                likeness,
                score,
            });
        }
    }
}
