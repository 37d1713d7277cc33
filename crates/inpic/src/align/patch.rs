//! A window of the target with the pattern laid over it, cell for cell.

use fearless_simd::{dispatch, f32x16, i32x16, prelude::*};

use super::pattern::{Pattern, Target};
use super::warp::{Area, Warp};
use crate::{Plane, simd};

/// Cells are summed in square blocks of this side.
pub(super) const BLOCK: usize = 4;
/// A cell counts when at least this much of it, out of 255, is inside the pattern's mask.
const SOLID: f32 = 215.0;
/// A grid is not made coarser once its short side is down to this many cells.
const NARROWEST: f64 = 10.0;
/// A grid's cells are at least this many pixels of the pattern wide.
const FINEST: f64 = 0.85;

/// Tones of both sides on one grid. Rows are padded so that kernels can read whole vectors and
/// whole blocks, plus two cells.
pub(super) struct Patch {
    /// The grid's columns and rows.
    pub cells: [usize; 2],
    /// From the grid to the target's pixels.
    pub to_target: Warp,

    pub target: Plane<f32>,
    /// NaN where there is no pattern.
    pub pattern: Plane<f32>,
    /// A cell's side in pixels of the pattern.
    cell: f64,
}

impl Patch {
    /// The finest grid over `window` with about `budget` cells at most. The pattern's side is blank
    /// until [`Self::lay`].
    pub fn new(target: &Target, window: &Area, warp: &Warp, budget: f64) -> Option<Self> {
        let pattern_pixel = 1.0 / warp.inverse().shape_at(window.centre()).scale;
        let base_cell = 1.0 / (target.scale[0] * target.scale[1]).sqrt() / pattern_pixel;
        let sides = [0, 1].map(|axis| window.sides()[axis] * target.scale[axis]);
        let finest = (FINEST / base_cell).log2().ceil();
        let affordable = ((sides[0] * sides[1] / budget).log2() / 2.0).ceil();
        let narrowest = (sides[0].min(sides[1]) / NARROWEST).log2().floor();
        let level = (affordable.min(narrowest).max(finest) as usize).min(target.luma.depth());

        let (plane, step) = (target.luma.level(level), f64::from(1 << level));
        let scale = target.scale.map(|scale| scale / step);
        let limit = [plane.width(), plane.height()];
        let edge = |point: [f64; 2]| {
            [0, 1].map(|axis| ((point[axis] * scale[axis]).round() as usize).min(limit[axis]))
        };
        let (low, high) = (edge(window.low), edge(window.high));
        let cells = [0, 1].map(|axis| high[axis].saturating_sub(low[axis]));
        if cells[0].min(cells[1]) <= BLOCK {
            return None;
        }
        let (stride, rows) =
            (cells[0].next_multiple_of(16) + 2, cells[1].next_multiple_of(BLOCK) + 2);
        let mut tones = Plane::new(stride, rows);
        dispatch!(simd::level(), _ => for y in 0..cells[1] {
            let row = &plane.row(low[1] + y)[low[0]..high[0]];
            tones.row_mut(y).iter_mut().zip(row).for_each(|(out, &tone)| *out = f32::from(tone));
        });
        Some(Self {
            cells,
            to_target: Warp::scaled(
                scale.map(f64::recip),
                [0, 1].map(|axis| low[axis] as f64 / scale[axis]),
            ),

            target: tones,
            pattern: Plane::from_vec(stride, rows, vec![f32::NAN; stride * rows]),
            cell: base_cell * step,
        })
    }

    /// Samples the pattern where `warp` puts it, as its negative if asked.
    pub fn lay(&mut self, pattern: &Pattern, warp: &Warp, negative: bool) {
        let layer = pattern.layer(self.cell);
        let centres = Warp::scaled([1.0; 2], [0.5; 2]).then(&self.to_target);
        let map = centres.then(&warp.inverse()).then(&Warp::scaled(layer.scale, [-0.5; 2]));
        let map = map.0.map(|row| row.map(|value| value as f32));
        let sample = |plane, out: &mut Plane<f32>| {
            dispatch!(simd::level(), simd => sample_into(simd, plane, &map, self.cells, out));
        };
        sample(&layer.luma, &mut self.pattern);
        if let Some(mask) = &layer.mask {
            let mut cover = self.pattern.clone();
            sample(mask, &mut cover);
            let cells = self.pattern.data_mut().iter_mut().zip(cover.data());
            cells.for_each(|(tone, &cover)| *tone = if cover >= SOLID { *tone } else { f32::NAN });
        }
        if negative {
            self.pattern.data_mut().iter_mut().for_each(|tone| *tone = 255.0 - *tone);
        }
    }

    /// The number of blocks across and down that hold `cells` less `rim`.
    pub fn blocks(&self, rim: usize) -> [usize; 2] {
        self.cells.map(|side| (side - rim).div_ceil(BLOCK))
    }
}

/// Interpolates `plane` at the images of the grid's points under `map`; NaN outside.
#[inline(always)]
fn sample_into<S: Simd>(
    simd: S,
    plane: &Plane,
    map: &[[f32; 3]; 3],
    cells: [usize; 2],
    out: &mut Plane<f32>,
) {
    let (width, data) = (plane.width(), plane.data());
    if width.min(plane.height()) < 2 {
        return;
    }
    let last = [width as f32 - 1.0, plane.height() as f32 - 1.0];
    let lanes = f32x16::from_fn(simd, |lane| lane as f32);
    let nan = f32x16::splat(simd, f32::NAN);
    for y in 0..cells[1] {
        let row = out.row_mut(y);
        for x in (0..cells[0]).step_by(16) {
            let column = lanes + x as f32;
            let depth = column.mul_add(map[2][0], map[2][1] * y as f32 + map[2][2]);
            let mut inside = column.simd_lt(cells[0] as f32) & depth.simd_gt(0.0);
            let (mut whole, mut part) = ([i32x16::splat(simd, 0); 2], [nan; 2]);
            for axis in 0..2 {
                let at =
                    column.mul_add(map[axis][0], map[axis][1] * y as f32 + map[axis][2]) / depth;
                inside &= at.simd_ge(-0.3) & at.simd_le(last[axis] + 0.3);
                let at = inside.select(at, f32x16::splat(simd, 0.0)).max(0.0).min(last[axis]);
                let floor = at.floor().min(last[axis] - 1.0);
                (whole[axis], part[axis]) = (floor.to_int(), at - floor);
            }
            let starts = (whole[1] * width as i32 + whole[0]).to_array();
            let (mut upper, mut lower) = ([0; 16], [0; 16]);
            for lane in 0..16 {
                let square = &data[starts[lane] as usize..][..width + 2];
                upper[lane] = i32::from(u16::from_le_bytes([square[0], square[1]]));
                lower[lane] = i32::from(u16::from_le_bytes([square[width], square[width + 1]]));
            }
            let (upper, lower) = (between(simd, upper, part[0]), between(simd, lower, part[0]));
            inside
                .select((lower - upper).mul_add(part[1], upper), nan)
                .store_slice(&mut row[x..x + 16]);
        }
    }
}

/// Interpolates between the two bytes of each lane.
#[inline(always)]
fn between<S: Simd>(simd: S, pairs: [i32; 16], part: f32x16<S>) -> f32x16<S> {
    let pairs = i32x16::load_array(simd, pairs);
    let (left, right): (f32x16<S>, f32x16<S>) = ((pairs & 255).to_float(), (pairs >> 8).to_float());
    (right - left).mul_add(part, left)
}

/// Sums each run of four lanes: lane `4 * i + b` of the result is run `b` of vector `i`.
#[inline(always)]
pub(super) fn block_sums<S: Simd>([a, b, c, d]: [f32x16<S>; 4]) -> [f32; 16] {
    let (ab, cd) = (a.unzip_low(b) + a.unzip_high(b), c.unzip_low(d) + c.unzip_high(d));
    (ab.unzip_low(cd) + ab.unzip_high(cd)).to_array()
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// Noise on both sides, with holes in the pattern.
    pub fn random_patch(rng: &mut fastrand::Rng) -> Patch {
        let (width, height) = (rng.usize(5..40), rng.usize(5..20));
        let target = Target::full(Plane::from_fn(width, height, |_, _| rng.u8(..)));
        let mask = Plane::from_fn(width, height, |_, _| if rng.u8(..) < 20 { 0 } else { 255 });
        let pattern = Pattern::new(Plane::from_fn(width, height, |_, _| rng.u8(..)), Some(mask));
        let same = Warp::scaled([1.0; 2], [0.0; 2]);
        let mut patch = Patch::new(&target, &target.area(), &same, 1e4).unwrap();
        patch.lay(&pattern, &same, false);
        patch
    }

    #[test]
    fn sampling_equals_plain_interpolation() {
        let mut rng = fastrand::Rng::with_seed(6);
        let plane = Plane::from_fn(30, 20, |_, _| rng.u8(..));
        let warp = Warp([[0.83, 0.21, -3.1], [-0.17, 0.91, 2.3], [0.001, 0.002, 1.0]]);
        for level in simd::levels() {
            let mut out = Plane::new(48, 25);
            let map = warp.0.map(|row| row.map(|value| value as f32));
            dispatch!(level, simd => sample_into(simd, &plane, &map, [41, 25], &mut out));
            for (x, y) in (0..48).flat_map(|x| (0..25).map(move |y| (x, y))) {
                let [u, v] = warp.apply([x as f64, y as f64]);
                if x >= 41 || !(-0.3..=29.3).contains(&u) || !(-0.3..=19.3).contains(&v) {
                    assert!(out.at(x, y).is_nan());
                    continue;
                }
                let tent = |t: f64, i: usize| (1.0 - (t - i as f64).abs()).max(0.0);
                let weight =
                    |i: usize| tent(u.clamp(0.0, 29.0), i % 30) * tent(v.clamp(0.0, 19.0), i / 30);
                let plain: f64 = (0..600).map(|i| weight(i) * f64::from(plane.data()[i])).sum();
                assert!((f64::from(out.at(x, y)) - plain).abs() < 0.01);
            }
        }
    }
}
