//! Whether a map is one that an editor makes. A camera that has moved leaves a map that is a
//! little turned, skewed and slanted all at once.

use crate::align::{Area, Warp};

/// How far a map is from the nearest of each kind, at the worst corner of an area.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bend {
    /// From one that scales each axis, flips, and turns by right angles.
    pub from_upright: f64,
    /// From one that scales both axes alike, flips, and turns by any angle.
    pub from_turned: f64,
}

impl Bend {
    /// `area` is in what `warp` maps from, and the distances are in what it maps to.
    pub fn of(warp: &Warp, area: &Area) -> Self {
        let centre = area.centre();
        let [[a, b], [c, d]] = warp.linear_at(centre);
        let from = |linear| {
            let near = Warp::through(linear, centre, warp.apply(centre));
            let apart = area.corners().map(|corner| {
                let ([x, y], [u, v]) = (warp.apply(corner), near.apply(corner));
                (x - u).hypot(y - v)
            });
            apart.into_iter().fold(0.0, f64::max)
        };
        let hand = (a * d - b * c).signum();
        let (cos, sin) = ((a + hand * d) / 2.0, (c - hand * b) / 2.0);
        Self {
            from_upright: from([[a, 0.0], [0.0, d]]).min(from([[0.0, b], [c, 0.0]])),
            from_turned: from([[cos, -hand * sin], [sin, hand * cos]]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_editors_maps_have_no_bend() {
        let is_straight = |linear| {
            let warp = Warp::through(linear, [3.0, 4.0], [50.0, 9.0]);
            let bend = Bend::of(&warp, &Area::of_size([200, 100]));
            [bend.from_upright, bend.from_turned].map(|apart| apart < 1e-9)
        };
        assert_eq!(is_straight([[-2.0, 0.0], [0.0, 2.0]]), [true, true]);
        assert_eq!(is_straight([[0.0, 0.5], [3.0, 0.0]]), [true, false]);
        assert_eq!(is_straight([[0.6, -0.8], [0.8, 0.6]]), [false, true]);
        assert_eq!(is_straight([[-0.6, -0.8], [-0.8, 0.6]]), [false, true]);
        assert_eq!(is_straight([[1.0, 0.01], [0.0, 1.0]]), [false, false]);
    }
}
