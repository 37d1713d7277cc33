//! The sieve for one scale of a template, learnt from drawings of it.
//!
//! The template is drawn as a copy might look: between cells, a little larger or smaller, and on
//! several backgrounds. Claims that hold in all the drawings are chosen, spread over places and
//! directions so that they seldom hold together by chance.

use fearless_simd::{dispatch, f32x16, prelude::*};

use super::RUNGS_PER_OCTAVE;
use super::ink::{Ink, Pose};
use super::sieve::{Claim, STAGE, Stage, nearness};
use crate::align::Area;
use crate::{Plane, simd};

/// A sieve looks at no more than this many cells on either axis, or an error in scale would add up.
const WINDOW: usize = 28;
/// Cells around the window, where an outline's other side lies.
const RIM: usize = 2;
const POSES: usize = 16;
const BACKGROUNDS: usize = 4;
/// A claim must hold by this share of the difference that the drawings show.
const MARGIN: f32 = 0.25;
/// That difference is their mean less this many standard deviations.
const DOUBT: f32 = 1.3;
/// A rung's strength is judged by this many claims.
const MIDDLING: usize = 64;
/// What a chosen claim adds to the cost of another one in its direction, and at its cells.
const SAME_DIRECTION: f32 = 0.4;
const SAME_CELL: f32 = 1.5;
/// An outline of fewer cells than this cannot be told from chance if it is also faint.
const SMALL_OUTLINE: f64 = 350.0;
/// The cells of a claim lie this far apart, in one of [`DIRECTIONS`].
const DISTANCES: [isize; 4] = [1, 2, 3, 5];
const DIRECTIONS: [[isize; 2]; 4] = [[1, 0], [1, 1], [0, 1], [-1, 1]];

/// One cell's tone in every drawing.
type Tones = [f32; POSES * BACKGROUNDS];

/// How much a sieve asks.
struct Rigour {
    claims: usize,
    /// In grey levels.
    most_margin: f32,
    /// The share of claims that may fail, beyond those that fail in the worst drawing.
    slack: f32,
}

impl Rigour {
    const SOLID: Self = Self { claims: 64, most_margin: 255.0, slack: 0.12 };
    const SMALL_OUTLINE: Self = Self { claims: 128, most_margin: 12.0, slack: 0.12 };
    /// An outline may be faint, and lies on whatever the picture shows there.
    const OUTLINE: Self = Self { claims: 128, most_margin: 2.0, slack: 0.25 };
}

/// How closely a copy follows the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Grid {
    /// The template's pixels are the picture's.
    Exact,
    /// Resampled, on a picture's own pixels.
    Own,
    /// On a halved picture.
    Halved,
}

/// A sieve, and how its window relates to the template.
pub(super) struct Rung {
    pub stages: Vec<Stage>,
    /// The window's columns and rows.
    pub size: [usize; 2],
    /// From the ink to the window's cells.
    pub pose: Pose,
    /// The part of the ink that the window shows.
    pub focus: Area,
    /// The difference in grey levels that a middling claim rests on.
    pub strength: f32,
}

/// A possible claim.
#[derive(Clone, Copy, Default)]
struct Pair {
    light: [usize; 2],
    dark: [usize; 2],
    direction: usize,
    /// A difference that nearly all drawings reach.
    gap: f32,
    merit: f32,
}

impl Rung {
    /// `scale` is in cells per pixel. With `tone`, the sieve is for the outline of a shape in that
    /// tone. `None` if too little shows at this scale.
    pub fn new(ink: &Ink, tone: Option<u8>, scale: f64, grid: Grid) -> Option<Self> {
        let (corner, cells) = window(ink, scale);
        let size = cells.map(|side| side + 2 * RIM);
        let pose = Pose { scale, shift: corner.map(|start| RIM as f64 - start as f64) };
        let drawings = drawings(ink, tone, &pose, size, grid);
        let Rigour { claims, most_margin, slack } = match tone {
            None => Rigour::SOLID,
            Some(_) if ink.area().size() * scale * scale < SMALL_OUTLINE => Rigour::SMALL_OUTLINE,
            Some(_) => Rigour::OUTLINE,
        };
        let pairs = choose(dispatch!(simd::level(), simd => pairs(simd, &drawings)), size, claims);
        if pairs.len() < 2 * STAGE {
            return None;
        }
        let (mut stages, mut held) = (Vec::new(), [0u8; POSES * BACKGROUNDS]);
        for (done, pairs) in (STAGE..).step_by(STAGE).zip(pairs.as_chunks::<STAGE>().0) {
            let claims = pairs.map(|Pair { light, dark, gap, .. }| {
                let margin = (MARGIN * gap).min(most_margin) as u8;
                let [lights, darks] = [light, dark].map(|[x, y]| &drawings.row(y)[x].0);
                for (held, (light, dark)) in held.iter_mut().zip(lights.iter().zip(darks)) {
                    *held += u8::from(light - dark > f32::from(margin));
                }
                Claim { light, dark, margin }
            });
            let slack = if grid == Grid::Exact { slack / 2.0 } else { slack };
            let spare = (slack * (done + STAGE) as f32).round() as u8;
            let needed = held.iter().min()?.saturating_sub(spare).max((done * 2 / 5) as u8);
            stages.push(Stage { claims, needed });
        }
        let edge = |more: [usize; 2]| [0, 1].map(|axis| (corner[axis] + more[axis]) as f64 / scale);
        let focus = Area { low: edge([0; 2]), high: edge(cells) }.intersection(&ink.area());
        let gaps = pairs.iter().take(MIDDLING).skip(STAGE).map(|pair| pair.gap);
        let strength = gaps.sum::<f32>() / (MIDDLING - STAGE) as f32;
        Some(Self { stages, size, pose, focus, strength })
    }
}

/// The first cell and the size of the window that holds the most detail on both axes.
fn window(ink: &Ink, scale: f64) -> ([usize; 2], [usize; 2]) {
    let whole = ink.area().sides().map(|side| (side * scale).ceil() as usize);
    // A thin window may be longer, to have enough cells.
    let longest = (WINDOW * WINDOW / 2 / whole[0].min(whole[1])).clamp(WINDOW, 3 * WINDOW / 2);
    let cells = whole.map(|side| side.min(longest));
    if cells == whole {
        return ([0; 2], cells);
    }
    let drawn = ink.draw(&Pose { scale, shift: [0.0; 2] }, whole, false);
    let over_grey =
        |x: usize, y: usize| drawn.paint.at(x, y) + 128.0 * (1.0 - drawn.alpha.at(x, y));
    // Running sums, over the cells above and to the left, of the slopes across and down.
    let mut sums = Plane::<[f64; 2]>::new(whole[0] + 1, whole[1] + 1);
    for y in 0..whole[1] {
        let mut row = [0.0; 2];
        for x in 0..whole[0] {
            let before = [over_grey(x.saturating_sub(1), y), over_grey(x, y.saturating_sub(1))];
            let above = sums.at(x + 1, y);
            for axis in 0..2 {
                row[axis] += f64::from((over_grey(x, y) - before[axis]).abs().sqrt());
                sums.row_mut(y + 1)[x + 1][axis] = above[axis] + row[axis];
            }
        }
    }
    let detail = |&[x, y]: &[usize; 2]| {
        let row = |y: usize, axis: usize| sums.at(x + cells[0], y)[axis] - sums.at(x, y)[axis];
        (0..2).map(|axis| row(y + cells[1], axis) - row(y, axis) + 1.0).product::<f64>()
    };
    let corners =
        (0..=whole[1] - cells[1]).flat_map(|y| (0..=whole[0] - cells[0]).map(move |x| [x, y]));
    (corners.max_by(|a, b| detail(a).total_cmp(&detail(b))).unwrap_or_default(), cells)
}

#[derive(Clone, Copy)]
struct Cell(Tones);

impl Default for Cell {
    fn default() -> Self {
        Self([0.0; _])
    }
}

fn drawings(ink: &Ink, tone: Option<u8>, pose: &Pose, size: [usize; 2], grid: Grid) -> Plane<Cell> {
    let backgrounds: [f32; BACKGROUNDS] = match tone {
        None if ink.is_masked => [0.0, 85.0, 170.0, 255.0],
        // Beyond black and white, or a black piece would claim that what lies around it is lighter.
        None => [-30.0, 75.0, 180.0, 285.0],
        Some(..128) => [255.0, 230.0, 205.0, 180.0],
        Some(128..) => [0.0, 25.0, 50.0, 75.0],
    };
    let mut cells = Plane::<Cell>::new(size[0], size[1]);
    for i in 0..POSES {
        // Each of the three errors takes sixteen even steps, in an order of its own.
        let error = |stride: usize| match grid {
            Grid::Exact => 0.0,
            _ => ((i * stride + stride / 2) % POSES) as f64 / (POSES - 1) as f64 - 0.5,
        };
        let centre = size.map(|side| side as f64 / 2.0);
        let pose = pose.nudged((error(11) / RUNGS_PER_OCTAVE).exp2(), centre, [error(1), error(7)]);
        let drawn = ink.draw(&pose, size, grid == Grid::Halved);
        for y in 0..size[1] {
            let row = drawn.paint.row(y).iter().zip(drawn.alpha.row(y));
            for (cell, (paint, alpha)) in cells.row_mut(y).iter_mut().zip(row) {
                let shown = backgrounds.map(|background| paint + (1.0 - alpha) * background);
                cell.0.as_chunks_mut().0[i] = match tone {
                    Some(tone) => shown.map(|shown| f32::from(nearness(shown as u8, tone))),
                    None => shown,
                };
            }
        }
    }
    cells
}

/// For each cell, the best pair in which it is the lighter and the best in which it is the darker.
#[inline(always)]
fn pairs<S: Simd>(simd: S, cells: &Plane<Cell>) -> Vec<Pair> {
    let mut best = Plane::<[Pair; 2]>::new(cells.width(), cells.height());
    let share = 1.0 / (POSES * BACKGROUNDS) as f32;
    for (distance, direction) in (0..16).map(|i| (DISTANCES[i / 4], i % 4)) {
        let [dx, dy] = DIRECTIONS[direction].map(|step| step * distance);
        // The further apart two cells are, the more often they differ by chance.
        let worth = (dx as f32).hypot(dy as f32).sqrt().recip();
        for y in 0..cells.height().saturating_sub(dy as usize) {
            for x in (-dx).max(0) as usize..cells.width().saturating_sub(dx.max(0) as usize) {
                let [u, v] = [x.wrapping_add_signed(dx), y + dy as usize];
                let (one, other) = (&cells.row(y)[x].0, &cells.row(v)[u].0);
                let [mut sum, mut squares] = [f32x16::splat(simd, 0.0); 2];
                for at in (0..one.len()).step_by(16) {
                    let apart = simd::load(simd, one, at) - simd::load(simd, other, at);
                    (sum, squares) = (sum + apart, apart.mul_add(apart, squares));
                }
                let mean = sum.reduce_sum() * share;
                let gap =
                    mean.abs() - DOUBT * (squares.reduce_sum() * share - mean * mean).abs().sqrt();
                let (light, dark) = if mean > 0.0 { ([x, y], [u, v]) } else { ([u, v], [x, y]) };
                let direction = 2 * direction + usize::from(mean > 0.0);
                for (side, [x, y]) in [light, dark].into_iter().enumerate() {
                    let best = &mut best.row_mut(y)[x][side];
                    if gap > 0.9 && gap * worth > best.merit {
                        *best = Pair { light, dark, direction, gap, merit: gap * worth };
                    }
                }
            }
        }
    }
    let mut pairs = best.into_vec().into_flattened();
    pairs.retain(|pair| pair.merit > 0.0);
    pairs
}

/// Picks pairs one by one, each the best of those unlike the ones before.
fn choose(mut pairs: Vec<Pair>, size: [usize; 2], most: usize) -> Vec<Pair> {
    let (mut crowd, mut directions) = (Plane::<f32>::new(size[0], size[1]), [1.0; 8]);
    let mut chosen = Vec::<Pair>::new();
    while chosen.len() < most {
        let merit = |pair: &Pair| {
            let near =
                crowd.at(pair.light[0], pair.light[1]) + crowd.at(pair.dark[0], pair.dark[1]);
            // Bits order as the numbers do, for none is negative.
            (pair.merit / ((1.0 + near) * directions[pair.direction])).to_bits()
        };
        let Some(&best) = pairs.iter().max_by_key(|pair| merit(pair)) else { break };
        pairs.retain(|pair| (pair.light, pair.dark) != (best.light, best.dark));
        directions[best.direction] += SAME_DIRECTION;
        for [x, y] in [best.light, best.dark] {
            for v in y.saturating_sub(3)..(y + 4).min(size[1]) {
                for u in x.saturating_sub(3)..(x + 4).min(size[0]) {
                    let apart = u.abs_diff(x).pow(2) + v.abs_diff(y).pow(2);
                    crowd.row_mut(v)[u] += SAME_CELL / (1 + apart) as f32;
                }
            }
        }
        chosen.push(best);
    }
    chosen
}
