//! Makes a fit exact where the pattern's pixels are the target's own.

use super::{Area, Fit, Pattern, Target, Warp};
use crate::Plane;

/// An untouched crop differs from its source by less than this on average, in grey levels: two
/// JPEG decoders do not round alike.
const UNTOUCHED: f64 = 1.5;
/// A match is sharp when its difference, with this much added, is below this share of the next best.
const ROUNDING: f64 = 0.1;
const SHARP: f64 = 0.7;
/// The pixels that are compared while looking for the best shift.
const SAMPLE: u64 = 2048;

/// How two sides differ, pixel by pixel, in grey levels.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Difference {
    pub mean: f64,
    pub most: u8,
    /// Whether every shift by one pixel is much worse, which rules out a likeness by chance.
    pub is_sharp: bool,
}

/// If `fit` is close to a move by whole pixels (with quarter turns and flips) under which the
/// pixels are the same, makes it that move. `target` must be at its full size.
pub(crate) fn snap(fit: &mut Fit, pattern: &Pattern, target: &Target) -> Option<Difference> {
    let mask = pattern.mask.as_ref().map(|mask| mask.level(0));
    let (pattern, target) = (pattern.luma.level(0), target.luma.level(0));
    let shared = fit.pattern_area();
    let centre = shared.centre();
    let linear = fit.warp.linear_at(centre);
    let whole = linear.map(|row| row.map(f64::round));
    let slack = 0.02 + 2.0 / shared.sides()[0].min(shared.sides()[1]);
    let is_close = linear.as_flattened().iter().all(|value| (value - value.round()).abs() < slack);
    let [[a, b], [c, d]] = whole;
    if fit.negative
        || !is_close
        || a * a + b * b != 1.0
        || c * c + d * d != 1.0
        || a * c + b * d != 0.0
    {
        return None;
    }
    let near = Warp::through(whole, centre, fit.warp.apply(centre));
    let moved = |shift: [f64; 2]| Warp::through(whole, [0.0; 2], shift);
    let differ = |shift: [f64; 2], most: u64| {
        let shared = Fit { warp: moved(shift), ..*fit }.pattern_area();
        difference(&moved(shift), &shared, pattern, mask, target, most)
    };
    let mut shift = [near.0[0][2].round(), near.0[1][2].round()];
    let (mut least, mut is_sharp) = (differ(shift, SAMPLE)?.mean, false);
    for _ in 0..4 {
        let around = (0..9)
            .filter(|&i| i != 4)
            .map(|i| [shift[0] + f64::from(i % 3 - 1), shift[1] + f64::from(i / 3 - 1)]);
        let tried = around.filter_map(|shift| Some((differ(shift, SAMPLE)?.mean, shift)));
        match tried.min_by(|a, b| a.0.total_cmp(&b.0)) {
            Some(better) if better.0 < least => (least, shift) = better,
            next => {
                is_sharp = next.is_some_and(|next| least + ROUNDING < SHARP * next.0);
                break;
            }
        }
    }
    let found = (least <= UNTOUCHED).then(|| differ(shift, u64::MAX))??;
    fit.warp = moved(shift);
    Some(Difference { is_sharp, ..found })
}

/// Compares about `most` pixels of the pattern's `area`, which `warp` must take into the target.
fn difference(
    warp: &Warp,
    area: &Area,
    pattern: &Plane,
    mask: Option<&Plane>,
    target: &Plane,
    most: u64,
) -> Option<Difference> {
    if area.size() < 1.0 {
        return None;
    }
    let rect = area.rounded();
    let index = |x: u32, y: u32| {
        let [u, v] = warp.apply([f64::from(x) + 0.5, f64::from(y) + 0.5]);
        v.floor() as isize * target.width() as isize + u.floor() as isize
    };
    let (step, columns) =
        (index(rect.x + 1, rect.y) - index(rect.x, rect.y), rect.x as usize..rect.right() as usize);
    let (mut sum, mut count, mut most_apart) = (0, 0, 0);
    let mut row = vec![0; columns.len()];
    for y in (rect.y..rect.bottom()).step_by(rect.area().div_ceil(most) as usize) {
        let (start, own) = (index(rect.x, y), pattern.row(y as usize).get(columns.clone())?);
        if step == 1 {
            row.copy_from_slice(
                target.data().get(usize::try_from(start).ok()?..)?.get(..own.len())?,
            );
        } else {
            for (i, tone) in row.iter_mut().enumerate() {
                *tone = *target.data().get(usize::try_from(start + i as isize * step).ok()?)?;
            }
        }
        row.iter_mut().zip(own).for_each(|(tone, &own)| *tone = tone.abs_diff(own));
        count += row.len();
        for (apart, _) in row
            .iter_mut()
            .zip(mask.map_or(&[][..], |mask| &mask.row(y as usize)[columns.clone()]))
            .filter(|(_, alpha)| **alpha < 255)
        {
            (*apart, count) = (0, count - 1);
        }
        sum += u64::from(row.iter().map(|&apart| u32::from(apart)).sum::<u32>());
        most_apart = row.iter().copied().fold(most_apart, u8::max);
    }
    let mean = sum as f64 / count as f64;
    (count > 0).then_some(Difference { mean, most: most_apart, is_sharp: false })
}
