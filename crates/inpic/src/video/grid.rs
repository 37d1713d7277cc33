//! A frame as the mean luma of a square grid of cells, and how much two frames differ.

use fearless_simd::dispatch;

use crate::{Plane, simd};

/// Cells on a side of the finest grid.
pub(super) const SIDE: usize = 48;
/// Cells on a side of the tiles in which change is measured.
const TILE: usize = 6;
/// The variance, in grey levels squared, below which a tile is as good as flat.
const FLAT: f32 = 6.0;
/// A tile that differs by less than this is unchanged.
const UNCHANGED: f32 = 0.04;

/// The mean of each of [`SIDE`] × [`SIDE`] cells.
pub(super) fn means(luma: &Plane) -> Plane<f32> {
    if luma.width().min(luma.height()) < 4 * SIDE {
        // Cells of unequal size would be too unlike those of a larger copy.
        return dispatch!(simd::level(), _ => cell_means(&luma.resized(2 * SIDE, 2 * SIDE)));
    }
    dispatch!(simd::level(), _ => cell_means(luma))
}

#[inline(always)]
fn cell_means(luma: &Plane) -> Plane<f32> {
    let edges = |length: usize| -> [usize; SIDE + 1] {
        std::array::from_fn(|n| (n * length + SIDE / 2) / SIDE)
    };
    let (columns, rows) = (edges(luma.width()), edges(luma.height()));
    let mut means = Plane::new(SIDE, SIDE);
    let mut sums = vec![0u32; luma.width()];
    for y in 0..SIDE {
        sums.fill(0);
        for row in rows[y]..rows[y + 1] {
            sums.iter_mut().zip(luma.row(row)).for_each(|(sum, &tone)| *sum += u32::from(tone));
        }
        for (x, mean) in means.row_mut(y).iter_mut().enumerate() {
            let cell = &sums[columns[x]..columns[x + 1]];
            *mean = cell.iter().sum::<u32>() as f32 / (cell.len() * (rows[y + 1] - rows[y])) as f32;
        }
    }
    means
}

/// The grid with `side` cells a side, which divides its own.
pub(super) fn coarsened(grid: &Plane<f32>, side: usize) -> Plane<f32> {
    let factor = grid.width() / side;
    Plane::from_fn(side, side, |x, y| {
        let rows = (0..factor).map(|dy| &grid.row(y * factor + dy)[x * factor..][..factor]);
        rows.flatten().sum::<f32>() / (factor * factor) as f32
    })
}

/// From 0 to about 1: how much of the detail of one frame the other lacks. A change in a small part
/// counts for more than its area, since a query may show just that part.
pub(super) fn change(a: &Plane<f32>, b: &Plane<f32>) -> f32 {
    let tiles = SIDE / TILE;
    let mut total = 0.0;
    for y in 0..tiles {
        let mut columns = [[0.0f32; SIDE]; 5];
        for row in y * TILE..(y + 1) * TILE {
            let (a, b) = (&a.row(row)[..SIDE], &b.row(row)[..SIDE]);
            for x in 0..SIDE {
                let terms = [a[x], b[x], a[x] * a[x], b[x] * b[x], a[x] * b[x]];
                columns.iter_mut().zip(terms).for_each(|(sums, term)| sums[x] += term);
            }
        }
        for x in 0..tiles {
            let [a, b, aa, bb, ab] = columns
                .each_ref()
                .map(|sums| sums[x * TILE..][..TILE].iter().sum::<f32>() / (TILE * TILE) as f32);
            let spread = aa - a * a + bb - b * b;
            let unlike = (spread - 2.0 * (ab - a * b)) / (spread + FLAT);
            total += (unlike.min(1.0) - UNCHANGED).max(0.0);
        }
    }
    (total / (tiles * tiles) as f32).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cell_means_equal_plain_means() {
        let mut rng = fastrand::Rng::with_seed(7);
        let luma = Plane::from_fn(5 * SIDE, 4 * SIDE, |_, _| rng.u8(..));
        let plain = Plane::from_fn(SIDE, SIDE, |x, y| {
            (0..20).map(|n| f32::from(luma.at(5 * x + n % 5, 4 * y + n / 5))).sum::<f32>() / 20.0
        });
        for level in simd::levels() {
            assert_eq!(dispatch!(level, _ => cell_means(&luma)), plain);
        }
    }

    #[test]
    fn noise_and_light_are_no_change_and_a_cut_is_all_of_it() {
        let mut rng = fastrand::Rng::with_seed(8);
        let mut shot = || Plane::from_fn(SIDE, SIDE, |_, _| rng.f32() * 200.0);
        let (first, second) = (shot(), shot());
        assert_eq!(change(&first, &first.map(|tone| tone + 20.0 + rng.f32())), 0.0);
        assert!(change(&first, &second) > 0.9);
    }
}
