//! How well, and where, the two sides of a patch agree.
//!
//! Plain correlation accepts any two smooth patches, so this correlates fine detail: Laplacians,
//! their amplitudes compressed by a square root so that one strong edge cannot decide.

use std::ops::Range;

use fearless_simd::{dispatch, f32x16, prelude::*};

use super::patch::{BLOCK, Patch, block_sums};
use super::warp::Area;
use crate::{Plane, simd};

/// A block agrees when its detail correlates above this.
const AGREES: f32 = 0.35;
/// The size of a Laplacian at which a block's opinion has half its weight.
const FAINT: f32 = 1.5;
/// The size of a Laplacian above which detail is no artefact of compression.
const STRONG: f32 = 14.0;
/// Grey levels by which a block's tone may differ from what the agreeing part predicts.
const TONE_SLACK: f32 = 24.0;

/// The rectangle of a patch that agrees best, and what the rest says.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Agreement {
    /// The rectangle, in the target's pixels.
    pub area: Area,
    /// The correlation of detail inside it.
    pub correlation: f64,
    /// The same where detail runs in all directions. Straight edges match too easily.
    pub round: f64,

    /// The correlation of tones inside the rectangle.
    pub tone: f64,
    /// The cells in it.
    pub count: f64,
    /// How many cells' worth of detail it holds.
    pub cells: f64,
    /// The share of the cells that both sides have that lie outside it and show something else.
    pub contradicted: f64,
}

impl Agreement {
    /// Standard deviations by which the correlation beats chance, if cells were independent.
    pub fn evidence(&self) -> f64 {
        self.round.min(0.99).atanh() * self.cells.sqrt()
    }

    /// The log odds that the rectangle shows a copy. A smooth copy has little evidence but tones
    /// that agree closely, and a retouched one the reverse. The weights come from a logistic
    /// regression, as `docs/fragments.md` describes.
    pub fn odds(&self) -> f64 {
        // A few cells agree closely by chance.
        let tone = self.tone.clamp(0.0, 1.0 - 1.0 / (self.count + 1.0).min(5000.0));
        3.0 * self.evidence().max(1.0).ln() + 2.5 * tone.atanh() + 1.1 * self.count.ln() - 21.3
    }
}

/// Sums over cells, of tones (`t`, `p`) and of compressed detail (`a` in the target, `b` in the
/// pattern).
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Sums {
    n: f32,
    aa: f32,
    bb: f32,
    ab: f32,
    /// Of the square of the mean of `aa` and `bb`.
    peaks: f32,
    t: f32,
    p: f32,
    tt: f32,
    pp: f32,
    /// Of the target's slopes and their products.
    x: f32,
    y: f32,
    xx: f32,
    xy: f32,
    yy: f32,
    tp: f32,
    unused: f32,
}

impl Sums {
    fn correlation(&self) -> f32 {
        self.ab / (self.aa * self.bb).sqrt().max(1e-6)
    }

    /// Positive for agreement and negative against it. Flat blocks cost a trifle, which keeps them
    /// off the rectangle's rim.
    fn vote(&self) -> f32 {
        let detail = (self.aa * self.bb).sqrt();
        self.n * ((self.correlation() - AGREES) * detail / (detail + FAINT * self.n + 1e-6) - 0.002)
    }

    /// From 0 for a straight edge or stripes to 1 where the tone varies alike in all directions.
    fn roundness(&self) -> f32 {
        let share = 1.0 / self.n.max(1.0);
        let (xx, xy, yy) = (
            self.xx - self.x * self.x * share,
            self.xy - self.x * self.y * share,
            self.yy - self.y * self.y * share,
        );
        (4.0 * (xx * yy - xy * xy) / ((xx + yy) * (xx + yy) + 1.0)).max(0.0)
    }

    fn plus(self, other: &Self, weight: f32) -> Self {
        let (a, b): ([f32; 16], [f32; 16]) = (bytemuck::cast(self), bytemuck::cast(*other));
        bytemuck::cast(std::array::from_fn::<f32, 16, _>(|i| a[i] + weight * b[i]))
    }
}

/// `None` if no block agrees.
pub(super) fn agreement(patch: &Patch) -> Option<Agreement> {
    let blocks = dispatch!(simd::level(), simd => sum_blocks(simd, patch));
    let (columns, rows) = best_rectangle(&blocks.map(|sums| sums.vote()))?;
    let within = rows.clone().flat_map(|y| &blocks.row(y)[columns.clone()]);
    let (inside, round) = within
        .fold((Sums::default(), Sums::default()), |(inside, round), block| {
            (inside.plus(block, 1.0), round.plus(block, block.roundness()))
        });

    // Rounding to whole grey levels adds a little variance of its own.
    let spread = |product: f32, a: f32, b: f32| product / inside.n - a * b / inside.n.powi(2) + 1.0;
    let of_pattern = spread(inside.pp, inside.p, inside.p).max(1.0);
    let of_target = spread(inside.tt, inside.t, inside.t).max(1.0);
    let gain = (of_pattern / of_target).sqrt();
    let (mut all, mut against) = (0.0, 0.0);
    for y in 0..blocks.height() {
        for (x, block) in blocks.row(y).iter().enumerate().filter(|(_, block)| block.n > 0.0) {
            all += block.n;
            let expected = (block.t / block.n - inside.t / inside.n) * gain + inside.p / inside.n;
            let off_tone = (block.p / block.n - expected.clamp(0.0, 255.0)).abs() > TONE_SLACK;
            let unlike =
                block.correlation() < AGREES + 0.15 && (off_tone || block.bb > STRONG * block.n);
            if unlike && !(columns.contains(&x) && rows.contains(&y)) {
                against += block.n;
            }
        }
    }
    // Laplacians start one cell in, but a rectangle that reaches the last of them has no rim.
    let corner = |block: [usize; 2]| {
        let edge = |axis: usize| {
            if block[axis] == 0 { 0 } else { (block[axis] * BLOCK + 1).min(patch.cells[axis] - 1) }
        };
        patch.to_target.apply(
            [0, 1]
                .map(|axis| (edge(axis) + usize::from(edge(axis) + 1 == patch.cells[axis])) as f64),
        )
    };
    let detail = (round.aa + round.bb) / 2.0;
    Some(Agreement {
        area: Area {
            low: corner([columns.start, rows.start]),
            high: corner([columns.end, rows.end]),
        },
        correlation: inside.correlation().into(),
        round: round.correlation().into(),

        // Detail that is bunched in a few cells counts for few; Gaussian detail counts in full.
        cells: (detail * detail / (round.peaks + 1e-6) * std::f32::consts::FRAC_PI_2)
            .min(round.n)
            .into(),

        contradicted: (against / all).into(),
        tone: (spread(inside.tp, inside.t, inside.p) / (of_pattern * of_target).sqrt()).into(),
        count: inside.n.into(),
    })
}

/// For each block: its cells, the mean detail of its busier side, and its correlation.
pub(super) fn block_details(patch: &Patch) -> Plane<[f32; 3]> {
    let blocks = dispatch!(simd::level(), simd => sum_blocks(simd, patch));
    blocks.map(|block| [block.n, block.aa.max(block.bb) / block.n.max(1.0), block.correlation()])
}

#[inline(always)]
fn sum_blocks<S: Simd>(simd: S, patch: &Patch) -> Plane<Sums> {
    let [across, down] = patch.blocks(2);
    let mut blocks = Plane::new(across, down);
    let zero = f32x16::splat(simd, 0.0);
    for y in 0..down {
        for (group, out) in blocks.row_mut(y).chunks_mut(4).enumerate() {
            let mut sums = [zero; 16];
            for row in y * BLOCK..(y + 1) * BLOCK {
                let [t, a, x, y] = detail(simd, &patch.target, 16 * group, row);
                let [p, b, ..] = detail(simd, &patch.pattern, 16 * group, row);
                let absent = b.is_nan();
                let (one, p, b) = (
                    absent.select(zero, zero + 1.0),
                    absent.select(zero, p),
                    absent.select(zero, b),
                );
                let (t, a, x, y) = (t * one, a * one, x * one, y * one);
                let (aa, bb, both) = (a.abs(), b.abs(), a * b);
                let mean = (aa + bb) * 0.5;
                let terms = [
                    one,
                    aa,
                    bb,
                    both.abs().sqrt().copysign(both),
                    mean * mean,
                    t,
                    p,
                    t * t,
                    p * p,
                    x,
                    y,
                    x * x,
                    x * y,
                    y * y,
                    t * p,
                ];
                for (sum, term) in sums.iter_mut().zip(terms) {
                    *sum += term;
                }
            }
            let mut totals = [[0.0; 16]; 4];
            for (total, &four) in totals.iter_mut().zip(sums.as_chunks::<4>().0) {
                *total = block_sums(four);
            }
            for (block, out) in out.iter_mut().enumerate() {
                *out = bytemuck::cast(std::array::from_fn::<f32, 16, _>(|i| {
                    totals[i / 4][4 * (i % 4) + block]
                }));
            }
        }
    }
    blocks
}

/// The tones, Laplacians and two slopes of the sixteen cells from `(x + 1, y + 1)` rightwards.
#[inline(always)]
fn detail<S: Simd>(simd: S, plane: &Plane<f32>, x: usize, y: usize) -> [f32x16<S>; 4] {
    let middle = &plane.row(y + 1)[x..x + 18];
    let (left, centre, right) =
        (simd::load(simd, middle, 0), simd::load(simd, middle, 1), simd::load(simd, middle, 2));
    let (above, below) =
        (simd::load(simd, plane.row(y), x + 1), simd::load(simd, plane.row(y + 2), x + 1));
    [centre, centre * 4.0 - left - right - above - below, right - left, below - above]
}

/// The columns and rows of the rectangle with the greatest sum, if that is positive.
pub(super) fn best_rectangle(votes: &Plane<f32>) -> Option<(Range<usize>, Range<usize>)> {
    if votes.height() > votes.width() {
        let turned = Plane::from_fn(votes.height(), votes.width(), |x, y| votes.at(y, x));
        return best_rectangle(&turned).map(|(columns, rows)| (rows, columns));
    }
    let (mut best, mut most) = (None, 0.0);
    let mut columns = vec![0.0; votes.width()];
    for top in 0..votes.height() {
        columns.fill(0.0);
        for bottom in top..votes.height() {
            let (mut left, mut run) = (0, 0.0);
            for (x, (column, vote)) in columns.iter_mut().zip(votes.row(bottom)).enumerate() {
                *column += vote;
                (left, run) = if run > 0.0 { (left, run + *column) } else { (x, *column) };
                if run > most {
                    (best, most) = (Some((left..x + 1, top..bottom + 1)), run);
                }
            }
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::align::patch::tests::random_patch;

    #[test]
    fn block_sums_equal_plain_sums() {
        let mut rng = fastrand::Rng::with_seed(8);
        for (level, _) in
            simd::levels().into_iter().flat_map(|level| (0..10).map(move |i| (level, i)))
        {
            let patch = random_patch(&mut rng);
            let blocks = dispatch!(level, simd => sum_blocks(simd, &patch));
            let mut plain = Plane::<[f32; 4]>::new(blocks.width(), blocks.height());
            for (x, y) in
                (1..patch.cells[0] - 1).flat_map(|x| (1..patch.cells[1] - 1).map(move |y| (x, y)))
            {
                let [a, b] = [&patch.target, &patch.pattern].map(|p| {
                    let laplacian = 4.0 * p.at(x, y)
                        - p.at(x - 1, y)
                        - p.at(x + 1, y)
                        - p.at(x, y - 1)
                        - p.at(x, y + 1);
                    laplacian.abs().sqrt().copysign(laplacian)
                });
                let sums = plain.row_mut((y - 1) / BLOCK)[(x - 1) / BLOCK].iter_mut();
                sums.zip([1.0, a * a, b * b, a * b])
                    .filter(|_| !b.is_nan())
                    .for_each(|(sum, term)| *sum += term);
            }
            for (found, plain) in blocks.data().iter().zip(plain.data()) {
                assert!(
                    [found.n, found.aa, found.bb, found.ab]
                        .iter()
                        .zip(plain)
                        .all(|(a, b)| (a - b).abs() < 0.1)
                );
            }
        }
    }

    #[test]
    fn the_best_rectangle_beats_every_other() {
        let mut rng = fastrand::Rng::with_seed(9);
        for _ in 0..100 {
            let votes =
                Plane::from_fn(rng.usize(1..7), rng.usize(1..7), |_, _| f32::from(rng.i8(-9..9)));
            let spans = |side: usize| {
                (0..side).flat_map(move |low| (low + 1..=side).map(move |high| low..high))
            };
            let sum = |(columns, rows): (Range<usize>, Range<usize>)| -> f32 {
                rows.flat_map(|y| &votes.row(y)[columns.clone()]).sum()
            };
            let all = spans(votes.width())
                .flat_map(|x| spans(votes.height()).map(move |y| (x.clone(), y)));
            assert_eq!(best_rectangle(&votes).map_or(0.0, sum), all.map(sum).fold(0.0, f32::max));
        }
    }
}
