//! Where a piece may lie in a frame, by its broad tones alone.
//!
//! Anchors need corners, and alignment needs a close start. A blurred piece of a frame in fast
//! motion gives neither, so a thumbnail of it is laid on every place of the frame at every scale, and
//! the best places are fitted more finely.

use fearless_simd::{dispatch, f32x16, prelude::*};

use crate::align::{Area, Guess, Pattern, Point, Target, Warp};
use crate::{Plane, simd};

/// Cells in the thumbnail that is laid everywhere, and in the one that is fitted.
const COARSE_CELLS: f64 = 90.0;
const FINE_CELLS: f64 = 500.0;
/// The ratio from one scale to the next.
const SCALE_STEP: f64 = 1.14;
/// The smallest piece, as the side of a square of its area over the frame's short side.
const SMALLEST: f64 = 0.19;
/// The most places of a frame that are fitted, and the steps of a fit.
const FITTED: usize = 5;
const STEPS: usize = 5;

/// A place that looks like the piece.
#[derive(Clone, Copy, Debug)]
pub(super) struct Spot {
    /// One less the correlation of tones, and a little for other contrast and brightness.
    pub cost: f32,
    pub guess: Guess,
}

/// A piece in one orientation.
pub(super) struct Glance {
    /// From the pattern's pixels, about its centre, to those of the turned piece.
    turn: [[f64; 2]; 2],
    centre: Point,
    /// The sides of the turned piece.
    sides: [f64; 2],
    coarse: Thumbnail,
    fine: Thumbnail,
    /// Orthonormal changes of `fine`: what a shift across, a shift down and a zoom each add to those
    /// before them.
    changes: [Vec<f32>; 3],
    /// `mix[i][j]` is how much of change `i` a unit of motion `j` makes.
    mix: [[f32; 3]; 3],
}

struct Thumbnail {
    /// The tones less their mean, scaled to a length of 1.
    shape: Plane<f32>,
    mean: f32,
    /// The length that they had.
    spread: f32,
}

impl Thumbnail {
    fn new(tones: Plane<f32>) -> Self {
        let mean = tones.data().iter().sum::<f32>() / tones.data().len() as f32;
        let shape = tones.map(|tone| tone - mean);
        let spread = dot(shape.data(), shape.data()).sqrt().max(1e-3);
        Self { shape: shape.map(|tone| tone / spread), mean, spread }
    }

    fn size(&self) -> [usize; 2] {
        [self.shape.width(), self.shape.height()]
    }

    /// The cost of a place whose tones have this product with `shape`, this sum and sum of squares.
    #[inline(always)]
    fn cost(&self, product: f32, sum: f32, squares: f32) -> f32 {
        let mean = sum / self.shape.data().len() as f32;
        let spread = (squares - sum * mean).max(1.0).sqrt();
        let (ratio, lighter) = (spread / self.spread, (mean - self.mean) / 255.0);
        // Video's narrower range of tones, and light edits, cost next to nothing.
        1.0 - product / spread + 0.03 * (ratio + 1.0 / ratio - 2.0) + 0.3 * lighter * lighter
    }
}

impl Glance {
    /// `turn` has one 1 or -1 in each row and each column.
    pub fn new(pattern: &Pattern, turn: [[f64; 2]; 2]) -> Self {
        let own = pattern.area().sides();
        let sides = turn.map(|[a, b]| (a * own[0] + b * own[1]).abs());
        let thumbnail = |cells: f64| {
            let cell = (own[0] * own[1] / cells).sqrt();
            let size = |sides: [f64; 2]| sides.map(|side| (side / cell).round().max(3.0) as usize);
            let ([width, height], [across, down]) = (size(own), size(sides));
            let small = pattern.luma.level(0).resized(width, height);
            let middle =
                |width: usize, height: usize| [width, height].map(|n| (n - 1) as f64 / 2.0);
            let back = Warp::through(turn, middle(width, height), middle(across, down)).inverse();
            Thumbnail::new(Plane::from_fn(across, down, |x, y| {
                let [x, y] = back.apply([x as f64, y as f64]).map(|t| t.round() as usize);
                small.at(x, y).into()
            }))
        };
        let (coarse, fine) = (thumbnail(COARSE_CELLS), thumbnail(FINE_CELLS));
        let (changes, mix) = changes(&fine.shape);
        Self { turn, centre: pattern.area().centre(), sides, coarse, fine, changes, mix }
    }

    /// The least costly place, given as a centre and the frame's pixels to one of the piece.
    fn fitted(&self, frame: &Target, mut centre: Point, mut scale: f64) -> Spot {
        let size = self.fine.size();
        let mut best = (f32::INFINITY, centre, scale);
        for _ in 0..STEPS {
            let cell = [0, 1].map(|axis| scale * self.sides[axis] / size[axis] as f64);
            let tones = sampled(frame, centre, cell, size);
            let product = dot(&tones, self.fine.shape.data());
            let sum = tones.iter().sum::<f32>();
            let cost = self.fine.cost(product, sum, dot(&tones, &tones));
            if cost >= best.0 || product <= 0.0 {
                break;
            }
            best = (cost, centre, scale);
            let mut motion = [0.0; 3];
            for i in (0..3).rev() {
                let made: f32 = (i + 1..3).map(|j| self.mix[i][j] * motion[j]).sum();
                motion[i] = (dot(&tones, &self.changes[i]) / product - made) / self.mix[i][i];
            }
            let shift = |axis: usize| f64::from(motion[axis].clamp(-1.5, 1.5)) * cell[axis];
            scale *= 1.0 - f64::from(motion[2].clamp(-0.1, 0.1));
            // A piece lies inside its frame, which settles a place that one long edge leaves open.
            scale = (0..2).fold(scale, |most, axis| {
                most.min(1.01 * f64::from(frame.size[axis]) / self.sides[axis])
            });
            centre = [0, 1].map(|axis| {
                let half = 0.49 * scale * self.sides[axis];
                (centre[axis] - shift(axis)).max(half).min(f64::from(frame.size[axis]) - half)
            });
        }
        let (cost, centre, scale) = best;
        let warp = Warp::through(self.turn.map(|row| row.map(|t| t * scale)), self.centre, centre);
        let focus = Area::around([centre]).grown(self.sides.map(|side| side * scale / 2.0));
        Spot { cost, guess: Guess { warp, focus, negative: false } }
    }
}

/// The place of a frame that looks most like one of the orientations of a piece.
pub(super) fn best_spot(glances: &[Glance], frame: &Target) -> Option<Spot> {
    let whole = frame.area().sides();
    let mut places = Vec::new();
    // Orientations with the same sides share their work.
    for alike in glances.chunk_by(|a, b| a.sides == b.sides) {
        let (sides, cells) = (alike[0].sides, alike[0].coarse.size());
        let smallest = SMALLEST * whole[0].min(whole[1]) / (sides[0] * sides[1]).sqrt();
        let mut scale = (whole[0] / sides[0]).min(whole[1] / sides[1]);
        while scale >= smallest {
            let cell = [0, 1].map(|axis| scale * sides[axis] / cells[axis] as f64);
            let size =
                [0, 1].map(|axis| ((whole[axis] / cell[axis]).round() as usize).max(cells[axis]));
            let tones = frame.luma.resized(size);
            for glance in alike {
                let (cost, corner) =
                    dispatch!(simd::level(), simd => cheapest(simd, &tones, &glance.coarse));
                let centre = [0, 1].map(|axis| {
                    (corner[axis] as f64 + cells[axis] as f64 / 2.0) * whole[axis]
                        / size[axis] as f64
                });
                places.push((cost, glance, centre, scale));
            }
            scale /= SCALE_STEP;
        }
    }
    places.sort_by(|a, b| a.0.total_cmp(&b.0));
    let spots = places.iter().take(FITTED);
    spots
        .map(|&(_, glance, centre, scale)| glance.fitted(frame, centre, scale))
        .min_by(|a, b| a.cost.total_cmp(&b.cost))
}

/// The least cost of a thumbnail in `tones`, and its top left corner there.
#[inline(always)]
fn cheapest<S: Simd>(simd: S, tones: &Plane, thumbnail: &Thumbnail) -> (f32, [usize; 2]) {
    let ([across, down], width) = (thumbnail.size(), tones.width());
    let mut values = vec![0.0; tones.data().len() + 16];
    values.iter_mut().zip(tones.data()).for_each(|(value, &tone)| *value = tone.into());
    let (zero, mut best) = (f32x16::splat(simd, 0.0), (f32::INFINITY, [0; 2]));
    // The sums down each column of the rows under the thumbnail. They are whole numbers, so exact.
    let (mut sums, mut squared) = (vec![0.0; width + 16], vec![0.0; width + 16]);
    for bottom in 0..tones.height() {
        let mut add = |row: usize, sign: f32| {
            let (row, sums, squared) =
                (&values[row * width..][..width], &mut sums[..width], &mut squared[..width]);
            for x in 0..width {
                sums[x] += sign * row[x];
                squared[x] += sign * row[x] * row[x];
            }
        };
        add(bottom, 1.0);
        let Some(y) = (bottom + 1).checked_sub(down) else { continue };
        if y > 0 {
            add(y - 1, -1.0);
        }
        for x in (0..=width - across).step_by(16) {
            let (mut product, mut sum, mut squares) = (zero, zero, zero);
            for column in 0..across {
                sum += simd::load(simd, &sums, x + column);
                squares += simd::load(simd, &squared, x + column);
            }
            for row in 0..down {
                let (line, mut of_row) = (&values[(y + row) * width + x..][..across + 15], zero);
                for (column, &weight) in thumbnail.shape.row(row).iter().enumerate() {
                    of_row += simd::load(simd, line, column) * weight;
                }
                product += of_row;
            }
            let (product, sum, squares): ([f32; 16], [f32; 16], [f32; 16]) =
                (product.into(), sum.into(), squares.into());
            let mut costs = [0.0; 16];
            for lane in 0..16 {
                costs[lane] = thumbnail.cost(product[lane], sum[lane], squares[lane]);
            }
            for (lane, &cost) in costs.iter().enumerate().take(width - across + 1 - x) {
                if cost < best.0 {
                    best = (cost, [x + lane, y]);
                }
            }
        }
    }
    best
}

/// The tones of a frame on a grid of `size` cells about `centre`, blurred as a thumbnail's are.
fn sampled(frame: &Target, centre: Point, cell: [f64; 2], size: [usize; 2]) -> Vec<f32> {
    let level = (((cell[0] * frame.scale[0]).log2() + 0.4) as usize).min(frame.luma.depth());
    let plane = frame.luma.level(level);
    let [columns, rows] = [(0, plane.width()), (1, plane.height())].map(|(axis, length)| {
        let tap = |n: usize| {
            let at = centre[axis] + (n as f64 + 0.5 - size[axis] as f64 / 2.0) * cell[axis];
            let at = (at * frame.scale[axis] / f64::from(1 << level) - 0.5)
                .clamp(0.0, (length - 1) as f64);
            (at as usize, (at as usize + 1).min(length - 1), at.fract() as f32)
        };
        (0..size[axis]).map(tap).collect::<Vec<_>>()
    });
    let mut tones = Vec::with_capacity(size[0] * size[1]);
    for (above, below, down) in rows {
        let (above, below) = (plane.row(above), plane.row(below));
        let between = |a: f32, b: f32, share: f32| a + (b - a) * share;
        tones.extend(columns.iter().map(|&(left, right, across)| {
            let along = |row: &[u8]| between(row[left].into(), row[right].into(), across);
            between(along(above), along(below), down)
        }));
    }
    tones
}

/// [`Glance::changes`] and [`Glance::mix`], by Gram and Schmidt's method. What a change of light
/// would also do is left out.
fn changes(shape: &Plane<f32>) -> ([Vec<f32>; 3], [[f32; 3]; 3]) {
    let (width, height) = (shape.width(), shape.height());
    let slopes = |x: usize, y: usize| {
        let (left, right) = (x.saturating_sub(1), (x + 1).min(width - 1));
        let (top, bottom) = (y.saturating_sub(1), (y + 1).min(height - 1));
        let across = (shape.at(right, y) - shape.at(left, y)) / (right - left) as f32;
        let down = (shape.at(x, bottom) - shape.at(x, top)) / (bottom - top) as f32;
        let from_centre = |at: usize, length: usize| at as f32 - (length - 1) as f32 / 2.0;
        [across, down, across * from_centre(x, width) + down * from_centre(y, height)]
    };
    let flat = vec![((width * height) as f32).sqrt().recip(); width * height];
    let (mut basis, mut mix) = (vec![flat, shape.data().to_vec()], [[0.0; 3]; 3]);
    for motion in [0, 1, 2] {
        let mut change = Plane::from_fn(width, height, |x, y| slopes(x, y)[motion]).into_vec();
        for (number, known) in basis.iter().enumerate() {
            let share = dot(&change, known);
            change.iter_mut().zip(known).for_each(|(own, known)| *own -= share * known);
            if let Some(earlier) = number.checked_sub(2) {
                mix[earlier][motion] = share;
            }
        }
        // The floor damps a motion that the piece hardly shows.
        mix[motion][motion] = (dot(&change, &change) + 1e-4).sqrt();
        basis.push(change.iter().map(|own| own / mix[motion][motion]).collect());
    }
    ([2, 3, 4].map(|number| std::mem::take(&mut basis[number])), mix)
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        lanes = std::array::from_fn(|lane| lanes[lane] + a[lane] * b[lane]);
    }
    a_rest.iter().zip(b_rest).map(|(a, b)| a * b).chain(lanes).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Rect;

    #[test]
    fn the_cheapest_place_is_the_plain_one() {
        let mut rng = fastrand::Rng::with_seed(11);
        for width in 5..45 {
            let tones = Plane::from_fn(width, 7, |_, _| rng.u8(..));
            let thumbnail = Thumbnail::new(Plane::from_fn(5, 4, |_, _| rng.f32() * 255.0));
            let plain = |[x, y]: [usize; 2]| {
                let part =
                    Plane::from_fn(5, 4, |i, j| f32::from(tones.at(x + i, y + j))).into_vec();
                thumbnail.cost(
                    dot(&part, thumbnail.shape.data()),
                    part.iter().sum(),
                    dot(&part, &part),
                )
            };
            let least = (0..4 * (width - 4)).map(|n| plain([n / 4, n % 4])).fold(9.0, f32::min);
            for level in simd::levels() {
                let (cost, corner) = dispatch!(level, simd => cheapest(simd, &tones, &thumbnail));
                assert!((cost - least).abs() < 1e-4 && (plain(corner) - least).abs() < 1e-4);
            }
        }
    }

    #[test]
    fn a_blurred_piece_is_placed_at_any_size_and_turn() {
        let mut rng = fastrand::Rng::with_seed(12);
        let luma = Plane::from_fn(24, 14, |_, _| rng.u8(..)).resized(480, 280);
        let frame = Target::full(luma.clone());
        for place in [Rect::new(301, 37, 110, 85), Rect::new(20, 9, 170, 260)] {
            let piece = luma
                .crop(place)
                .resized(place.width as usize * 3 / 4, place.height as usize * 3 / 4);
            let turned = Plane::from_fn(piece.height(), piece.width(), |x, y| piece.at(y, x));
            let pattern = Pattern::new(turned, None);
            let turns = [[[1.0, 0.0], [0.0, 1.0]], [[0.0, 1.0], [1.0, 0.0]]];
            let spot = best_spot(&turns.map(|turn| Glance::new(&pattern, turn)), &frame).unwrap();
            assert!(spot.cost < 0.02 && spot.guess.focus.rounded().iou(&place) > 0.95, "{spot:?}");
        }
    }
}
