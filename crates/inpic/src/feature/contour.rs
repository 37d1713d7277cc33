//! The outline of a silhouette, described so that moving, turning, scaling or mirroring it changes
//! nothing.
//!
//! Arcs of several lengths slide around the outline. How far each bulges from its chord, how long
//! the chord is, and how far the outline lies from its centre are periodic signals, and the
//! magnitudes of their first harmonics do not depend on where the outline starts.

use std::f32::consts::TAU;
use std::sync::LazyLock;

use super::{Block, Canvas, Definition, Metric};
use crate::tree::{Regions, Span};

const POINTS: usize = 128;
const HARMONICS: usize = 8;
/// Half of each arc's length, in points.
const ARCS: [usize; 7] = [2, 4, 8, 16, 24, 32, 48];
const VALUES: usize = (2 * ARCS.len() + 1) * HARMONICS;

pub(super) const CONTOUR: Definition = Definition {
    name: "contour",
    summary: "harmonics of how a silhouette's outline bends, at seven scales",
    blocks: &[Block::cube(VALUES)],
    metric: Metric::L1,
    extract,
};

type Point = [f32; 2];

/// At each point, the cosines and then the sines of the harmonics.
static WAVES: LazyLock<[[f32; 2 * HARMONICS]; POINTS]> = LazyLock::new(|| {
    std::array::from_fn(|point| {
        std::array::from_fn(|wave| {
            let phase = TAU * (point * (wave % HARMONICS)) as f32 / POINTS as f32;
            if wave < HARMONICS { phase.cos() } else { phase.sin() }
        })
    })
});

fn extract(canvas: &Canvas, regions: &Regions) -> Vec<f32> {
    let mut values = Vec::new();
    for node in 0..regions.tree.nodes().len() {
        if let Some(points) = resample(&outline(&canvas.silhouette(regions, node))) {
            describe(&points, &mut values);
        }
        values.resize((node + 1) * VALUES, 0.0);
    }
    values
}

fn length(a: Point, b: Point) -> f32 {
    ((a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2)).sqrt()
}

/// The boundary pixels, in order, of the piece of `region` whose outline encloses the most.
fn outline(region: &[Span]) -> Vec<Point> {
    const INSIDE: u8 = 1;
    const TRACED: u8 = 2;
    let top = region.iter().map(|span| span.y).min().unwrap_or(0);
    let rows = region.iter().map(|span| span.y - top).max().unwrap_or(0) + 3;
    let stride = region.iter().map(|span| span.end).max().unwrap_or(0) + 2;
    let first = |span: &Span| (span.y - top + 1) * stride + span.start + 1;
    let mut map = vec![0; rows * stride];
    for span in region {
        map[first(span)..][..span.len()].fill(INSIDE);
    }
    let down = stride as isize;
    let steps = [1, down + 1, down, down - 1, -1, -down - 1, -down, 1 - down];
    let (mut best, mut best_area) = (Vec::new(), 0.0);
    for start in region.iter().map(first) {
        if map[start] != INSIDE || map[start - 1] != 0 {
            continue;
        }
        // Moore's tracing: turn clockwise from a neighbour that is known to be outside.
        let mut points: Vec<Point> = Vec::new();
        let (mut at, mut outside, mut first_step) = (start, 4, None);
        while let Some(step) = (1..8)
            .map(|turn| (outside + turn) % 8)
            .find(|&step| map[at.wrapping_add_signed(steps[step])] != 0)
        {
            if at == start && first_step == Some(step) {
                break;
            }
            first_step.get_or_insert(step);
            map[at] = TRACED;
            points.push([(at % stride) as f32, (at / stride) as f32]);
            at = at.wrapping_add_signed(steps[step]);
            outside = (step + 6 - step % 2) % 8;
        }
        let next = points.iter().cycle().skip(1);
        let area: f64 =
            points.iter().zip(next).map(|(a, b)| f64::from(a[0] * b[1] - a[1] * b[0])).sum();
        // The length decides between strokes one pixel wide, which enclose nothing.
        let area = area + points.len() as f64;
        if area > best_area {
            (best, best_area) = (points, area);
        }
    }
    best
}

/// Points at equal steps along a closed `outline`, scaled so that a step is 1.
fn resample(outline: &[Point]) -> Option<[Point; POINTS]> {
    let edge = |i: usize| (outline[i], outline[(i + 1) % outline.len()]);
    let mut ends = vec![0.0];
    for i in 0..outline.len() {
        ends.push(ends[i] + length(edge(i).0, edge(i).1));
    }
    let step = ends[outline.len()] / POINTS as f32;
    (step > 0.0).then(|| {
        std::array::from_fn(|point| {
            let along = point as f32 * step;
            let i = ends.partition_point(|&end| end <= along) - 1;
            let ((from, to), share) = (edge(i), (along - ends[i]) / (ends[i + 1] - ends[i]));
            [0, 1].map(|axis| (from[axis] + share * (to[axis] - from[axis])) / step)
        })
    })
}

fn describe(points: &[Point; POINTS], values: &mut Vec<f32>) {
    for half in ARCS {
        let chords: [_; POINTS] = std::array::from_fn(|i| {
            (points[(i + POINTS - half) % POINTS], points[(i + half) % POINTS])
        });
        let bulges = std::array::from_fn(|i| {
            let (([ax, ay], [bx, by]), [x, y]) = (chords[i], points[i]);
            let height = ((y - ay) * (bx - ax) - (x - ax) * (by - ay))
                / length([ax, ay], [bx, by]).max(1e-3);
            height / half as f32
        });
        values.extend(harmonics(bulges));
        values.extend(harmonics(chords.map(|(a, b)| length(a, b) / (2 * half) as f32)));
    }
    let centre =
        [0, 1].map(|axis| points.iter().map(|point| point[axis]).sum::<f32>() / POINTS as f32);
    let radii = points.map(|point| length(point, centre));
    let largest = radii.into_iter().fold(f32::MIN_POSITIVE, f32::max);
    values.extend(harmonics(radii.map(|radius| radius / largest)));
}

/// The square roots of the magnitudes, which gives the faint higher harmonics a say.
fn harmonics(signal: [f32; POINTS]) -> [f32; HARMONICS] {
    let mut sums = [0.0; 2 * HARMONICS];
    for (sample, waves) in signal.iter().zip(&*WAVES) {
        sums = std::array::from_fn(|wave| sums[wave] + sample * waves[wave]);
    }
    std::array::from_fn(|k| (sums[k].hypot(sums[HARMONICS + k]) / POINTS as f32).sqrt().min(1.0))
}
