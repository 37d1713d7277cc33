//! The first test of every place in a picture: a few dozen claims of the form "this cell is lighter
//! than that one", each checked for 64 places at once. Nearly all places fail within the first ten.

use fearless_simd::{dispatch, prelude::*, u8x64};

use crate::{Plane, simd};

/// A picture's edge is repeated this many times, for templates that touch it.
pub(super) const BORDER: usize = 4;
/// Places are given up after each this many claims.
pub(super) const STAGE: usize = 8;
const LANES: usize = 64;

/// That one cell of a window is lighter than another by more than `margin`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Claim {
    pub light: [usize; 2],
    pub dark: [usize; 2],
    pub margin: u8,
}

/// Some claims, and how many of these and of all before them must hold.
#[derive(Clone, Debug)]
pub(super) struct Stage {
    pub claims: [Claim; STAGE],
    pub needed: u8,
}

/// A place that passed every stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Pass {
    /// The window's top left cell, counted from the corner of the picture's border.
    pub at: [u32; 2],
    /// The number of claims that hold.
    pub held: u8,
}

/// A picture with a border, and after that a vector's worth of zeros on each row.
pub(super) struct Field(Plane);

impl Field {
    /// With `tone`, a cell is the lighter the nearer it is to that tone.
    pub fn new(plane: &Plane, tone: Option<u8>) -> Self {
        let (width, height) = (plane.width(), plane.height());
        let stride = width + 2 * BORDER + LANES;
        let mut cells = Vec::with_capacity(stride * (height + 2 * BORDER));
        for y in 0..height + 2 * BORDER {
            let row = plane.row(y.saturating_sub(BORDER).min(height - 1));
            cells.extend([row[0]; BORDER]);
            cells.extend_from_slice(row);
            cells.extend([row[width - 1]; BORDER]);
            cells.extend([0; LANES]);
        }
        if let Some(tone) = tone {
            dispatch!(simd::level(), _ => for cell in &mut cells {
                *cell = nearness(*cell, tone);
            });
        }
        Self(Plane::from_vec(stride, height + 2 * BORDER, cells))
    }

    /// The places where a window of `size` cells passes, less those beside a better one in its row.
    pub fn sift(&self, stages: &[Stage], size: [usize; 2]) -> Vec<Pass> {
        dispatch!(simd::level(), simd => sift(simd, &self.0, stages, size))
    }
}

#[inline(always)]
pub(super) fn nearness(cell: u8, tone: u8) -> u8 {
    u8::MAX - cell.abs_diff(tone)
}

#[inline(always)]
fn sift<S: Simd>(simd: S, field: &Plane, stages: &[Stage], size: [usize; 2]) -> Vec<Pass> {
    let stride = field.width();
    let across = (stride - LANES + 1).saturating_sub(size[0]);
    let (mut passes, zero) = (Vec::<Pass>::new(), u8x64::splat(simd, 0));
    // The vectors of a row that still have a place in the running, with the counts of their places.
    // Taking a whole row through each stage leaves no branch to mispredict.
    let mut running = vec![(0, [0; LANES]); across.div_ceil(LANES)];
    for y in 0..(field.height() + 1).saturating_sub(size[1]) {
        let mut count = running.len();
        for (i, vector) in running.iter_mut().enumerate() {
            *vector = (i * LANES, [0; LANES]);
        }
        for stage in stages {
            let mut rows = [[&[][..]; 2]; STAGE];
            for (rows, claim) in rows.iter_mut().zip(&stage.claims) {
                for (row, [u, v]) in rows.iter_mut().zip([claim.light, claim.dark]) {
                    *row = &field.data()[(y + v) * stride + u..][..running.len() * LANES];
                }
            }
            for i in 0..std::mem::take(&mut count) {
                let (x, mut held) = (running[i].0, u8x64::load_array(simd, running[i].1));
                for ([light, dark], claim) in rows.iter().zip(&stage.claims) {
                    let light = u8x64::from_slice(simd, &light[x..x + LANES]);
                    let dark = u8x64::from_slice(simd, &dark[x..x + LANES]);
                    held += light.saturating_sub(dark).saturating_sub(claim.margin).min(zero + 1);
                }
                running[count] = (x, held.to_array());
                count += usize::from(held.simd_ge(stage.needed).any_true());
            }
            if count == 0 {
                break;
            }
        }
        let needed = stages.last().map_or(u8::MAX, |stage| stage.needed);
        for (x, held) in &running[..count] {
            let passed = u8x64::load_array_ref(simd, held).simd_ge(needed).to_bitmask();
            for lane in simd::set_bits(passed, across - x) {
                let before = lane.checked_sub(1).map_or(0, |lane| held[lane]);
                let after = held.get(lane + 1).filter(|_| x + lane + 1 < across).map_or(0, |&n| n);
                if held[lane] > before && held[lane] >= after {
                    passes.push(Pass { at: [(x + lane) as u32, y as u32], held: held[lane] });
                }
            }
        }
    }
    passes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sifting_equals_checking_each_place() {
        let mut rng = fastrand::Rng::with_seed(2);
        let mut total = 0;
        for width in 1..150 {
            let field =
                Field::new(&Plane::from_fn(width, 3, |_, _| rng.u8(..)), Some(rng.u8(..))).0;
            let size = [rng.usize(1..12), rng.usize(1..12)];
            let stages = [3, 6].map(|needed| {
                let claims = std::array::from_fn(|_| {
                    let [light, dark] = [(); 2].map(|()| size.map(|side| rng.usize(..side)));
                    Claim { light, dark, margin: rng.u8(..30) }
                });
                Stage { claims, needed }
            });
            let across = (width + 2 * BORDER + 1).saturating_sub(size[0]);
            let held = |x: usize, y: usize, stages: &[Stage]| {
                let at = |[u, v]: [usize; 2]| i32::from(field.at(x + u, y + v));
                let claims = stages.iter().flat_map(|stage| stage.claims);
                claims
                    .filter(|claim| at(claim.light) - at(claim.dark) > claim.margin.into())
                    .count()
            };
            for level in simd::levels() {
                let passes = dispatch!(level, simd => sift(simd, &field, &stages, size));
                total += passes.len();
                for Pass { at: [x, y], held: count } in passes.iter().copied() {
                    assert!((x as usize) < across && count >= 6);
                    assert_eq!(held(x as usize, y as usize, &stages), usize::from(count));
                }
                for (x, y) in (0..across * (12 - size[1])).map(|i| (i % across, i / across)) {
                    let count = held(x, y, &stages);
                    let beside = [x.wrapping_sub(1), x + 1].into_iter().filter(|&x| x < across);
                    let is_peak = beside.into_iter().all(|x| held(x, y, &stages) < count);
                    if is_peak && count >= 6 && held(x, y, &stages[..1]) >= 3 {
                        assert!(passes.iter().any(|pass| pass.at == [x as u32, y as u32]));
                    }
                }
            }
        }
        assert!(total > 1000);
    }
}
