//! Whether one map suits all parts of a fit. In a second shot, things have moved by their depth.

use super::agreement::agreement;
use super::patch::{BLOCK, Patch};
use super::step::{Freedom, step};
use super::{Agreement, Alignment, Area, Fit, Pattern, Target};

/// Tiles have at least this many cells a side, and there are at most this many to a side.
const TILE: f64 = 12.0;
const MOST_TILES: f64 = 6.0;

/// The fit aligned on its shared area alone, on at most about `cells` cells.
pub(crate) fn settle(pattern: &Pattern, target: &Target, fit: &Fit, cells: f64) -> Option<Fit> {
    let mut alignment = Alignment::new(pattern, target, &fit.guess(), Freedom::Affine);
    let seen = alignment.look(&inner(target, fit), cells, 3)?;
    let agreement = match fit.is_partial {
        true => Agreement { area: fit.agreement.area, ..seen },
        false => fit.agreement,
    };
    let warp = if fit.is_whole_pixels() { fit.warp } else { alignment.warp };
    Some(Fit { warp, agreement, ..*fit })
}

/// How far tiles of the shared area would move if each were aligned alone: a mean in cells, of
/// which there are at most about `cells`. A tile counts by how much of its detail agrees.
pub(crate) fn drift(pattern: &Pattern, target: &Target, fit: &Fit, cells: f64) -> Option<f64> {
    let area = inner(target, fit);
    let tiles = [0, 1].map(|axis| {
        (area.sides()[axis] * target.scale[axis] / TILE).floor().clamp(1.0, MOST_TILES)
    });
    let corner = |tile: [usize; 2]| {
        [0, 1].map(|axis| area.low[axis] + area.sides()[axis] * tile[axis] as f64 / tiles[axis])
    };
    let measure = |(x, y): (usize, usize)| {
        let tile = Area { low: corner([x, y]), high: corner([x + 1, y + 1]) };
        let mut patch = Patch::new(target, &tile, &fit.warp, cells / (tiles[0] * tiles[1]))?;
        patch.lay(pattern, &fit.warp, fit.negative);
        let seen = agreement(&patch)?;
        let (moved, _) = step(&patch, &fit.warp, Freedom::Affine)?;
        let (centre, to_cells) = (seen.area.centre(), patch.to_target.inverse());
        let [[x, y], [u, v]] =
            [centre, fit.warp.inverse().then(&moved).apply(centre)].map(|at| to_cells.apply(at));
        let weight = seen.cells * seen.round.max(0.0).powi(2);
        Some([weight, weight * (x - u).hypot(y - v)])
    };
    let grid = (0..tiles[0] as usize).flat_map(|x| (0..tiles[1] as usize).map(move |y| (x, y)));
    let [weight, sum] = grid.filter_map(measure).fold([0.0; 2], |[a, b], [c, d]| [a + c, b + d]);
    (weight > 0.0).then(|| sum / weight)
}

/// The shared area without its rim, where whatever lies around it would pull.
fn inner(target: &Target, fit: &Fit) -> Area {
    let area = fit.area();
    area.grown([0, 1].map(|i| -(BLOCK as f64 / target.scale[i]).min(0.07 * area.sides()[i])))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Plane;
    use crate::align::Warp;

    #[test]
    fn drift_is_the_shift_that_no_affine_map_takes_away() {
        let waves = |shift: f64| {
            Plane::from_fn(128, 128, |x, y| {
                let is_near = (x / 64 + y / 64) % 2 == 0;
                let (x, y) = (x as f64 + if is_near { shift } else { -shift }, y as f64);
                let wave = |along: f64, down: f64| (along * x + down * y).sin();
                (128.0 + 35.0 * (wave(0.9, 0.2) + wave(-0.3, 0.8) + wave(0.5, 0.6))) as u8
            })
        };
        let (pattern, size) = (Pattern::new(waves(0.0), None), [128; 2]);
        let off = Warp::scaled([1.0; 2], [0.3, -0.2]);
        let fit = Fit::upright(off, Area::of_size(size), 1.0, 1e4, [size; 2]);
        for shift in [0.0, 0.2] {
            let target = Target::full(waves(shift));
            let fit = settle(&pattern, &target, &fit, 4e4).unwrap();
            let found = drift(&pattern, &target, &fit, 4e4).unwrap();
            assert!((found - shift).abs() < 0.02 + 0.3 * shift, "{found} for {shift}");
        }
    }
}
