//! A tree laid over one picture.
//!
//! The pixels are dealt out once into disjoint cells, and every node is a set of cells. A feature
//! therefore reads each pixel once however many nodes overlap on it.

use super::{Axes, Tree};
use crate::Plane;

/// The pixels of row `y` from column `start` up to `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub y: usize,
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn len(self) -> usize {
        self.end - self.start
    }

    /// Its samples, among rows of `stride`.
    #[inline(always)]
    pub fn of<T>(self, samples: &[T], stride: usize) -> &[T] {
        &samples[self.y * stride..][self.start..self.end]
    }
}

/// Which pixels of a picture belong to which node.
pub(crate) struct Regions<'a> {
    pub tree: &'a Tree,
    width: usize,
    height: usize,
    /// The spans of each cell, from the top down.
    cells: Vec<Vec<Span>>,
    /// The cells of each node.
    members: Vec<Vec<usize>>,
}

impl<'a> Regions<'a> {
    /// Cuts a picture along the edges of the tree's squares.
    pub fn grid(tree: &'a Tree, width: usize, height: usize) -> Self {
        let step = 1
            << tree
                .nodes()
                .iter()
                .fold(tree.units(), |all, node| all | node.square.x)
                .trailing_zeros();
        let side = tree.units() as usize / step;
        let cells = (0..side * side).map(|cell| {
            let (column, row) = (cell % side, cell / side);
            let (start, end) = (column * width / side, (column + 1) * width / side);
            (row * height / side..(row + 1) * height / side)
                .map(|y| Span { y, start, end })
                .collect()
        });
        let members = tree.nodes().iter().map(|node| {
            let [x, y, length] =
                [node.square.x, node.square.y, node.square.width].map(|n| n as usize / step);
            (y..y + length).flat_map(|row| row * side + x..row * side + x + length).collect()
        });
        Self { tree, width, height, cells: cells.collect(), members: members.collect() }
    }

    /// Cuts a silhouette along its principal axes, and each part along its own.
    pub fn along_axes(tree: &'a Tree, width: usize, height: usize, mask: &[Span]) -> Self {
        let mut cells = vec![mask.to_vec()];
        for _ in 0..tree.depth() {
            let quarter = |part: &Vec<Span>| Axes::of(part).map(|axes| axes.quarter(part));
            cells = cells.iter().flat_map(|part| quarter(part).unwrap_or_default()).collect();
        }
        let members = (0..=tree.depth()).flat_map(|level| {
            let leaves = cells.len() / tree.level(level).len();
            (0..tree.level(level).len()).map(move |n| (n * leaves..(n + 1) * leaves).collect())
        });
        Self { tree, width, height, members: members.collect(), cells }
    }

    /// The pixels of `node`.
    pub fn spans(&self, node: usize) -> impl Iterator<Item = Span> {
        self.members[node].iter().flat_map(|&cell| self.cells[cell].iter().copied())
    }

    /// `N` totals for each node, from the totals that `of_cell` gives for a cell's spans.
    /// Whole numbers below 2^53 stay exact.
    #[inline(always)]
    pub fn sums<const N: usize>(
        &self,
        mut of_cell: impl FnMut(&[Span]) -> [f64; N],
    ) -> Vec<[f64; N]> {
        let mut cells = Vec::with_capacity(self.cells.len());
        for spans in &self.cells {
            cells.push(of_cell(spans));
        }
        let add = |sum: [f64; N], &cell: &usize| std::array::from_fn(|i| sum[i] + cells[cell][i]);
        self.members.iter().map(|members| members.iter().fold([0.0; N], add)).collect()
    }

    /// The share of each of `N` bins in each node; all 0 in a node without pixels. The `map` may
    /// have another size than the picture, and is then stretched over it.
    pub fn shares<const N: usize>(&self, map: &Plane) -> Vec<[f32; N]> {
        let rows: Vec<usize> = (0..=self.height).map(|y| y * map.height() / self.height).collect();
        let columns: Vec<usize> = (0..=self.width).map(|x| x * map.width() / self.width).collect();
        let counts = self.sums::<N>(|spans| {
            // Neighbours mostly share a bin; four tallies keep their increments from queueing.
            let mut tallies = [[0_u32; N]; 4];
            for span in spans {
                for y in rows[span.y]..rows[span.y + 1] {
                    let (fours, rest) =
                        map.row(y)[columns[span.start]..columns[span.end]].as_chunks::<4>();
                    for four in fours {
                        for (tally, &bin) in tallies.iter_mut().zip(four) {
                            tally[usize::from(bin)] += 1;
                        }
                    }
                    for &bin in rest {
                        tallies[0][usize::from(bin)] += 1;
                    }
                }
            }
            std::array::from_fn(|bin| {
                f64::from(tallies.iter().map(|tally| tally[bin]).sum::<u32>())
            })
        });
        let normalise = |counts: &[f64; N]| {
            let total = counts.iter().sum::<f64>().max(1.0);
            counts.map(|count| (count / total) as f32)
        };
        counts.iter().map(normalise).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::Partition;

    #[test]
    fn shared_sums_equal_counting_each_node_afresh() {
        let mut random = fastrand::Rng::with_seed(2);
        for partition in [Partition::Quad, Partition::Quin, Partition::Nona, Partition::Mixed] {
            for depth in 0..=3 {
                let (width, height) = (random.usize(8..50), random.usize(8..50));
                let map = Plane::from_fn(width, height, |_, _| random.u8(..3));
                let tree = Tree::new(partition, depth).unwrap();
                let shares = Regions::grid(&tree, width, height).shares::<3>(&map);
                for (node, shares) in tree.nodes().iter().zip(shares) {
                    let part = map.crop(tree.pixels(node.square, width as u32, height as u32));
                    let count = |bin| part.data().iter().filter(|&&found| found == bin).count();
                    let plain =
                        [0, 1, 2].map(|bin| (count(bin) as f64 / part.data().len() as f64) as f32);
                    assert_eq!(shares, plain, "{partition} {}", node.id);
                }
            }
        }
    }
}
