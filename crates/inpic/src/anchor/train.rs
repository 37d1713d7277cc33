//! Trains the quantiser by k-means. Users never need this; `examples/train_codebook.rs` runs it.

use fearless_simd::dispatch;
use rayon::prelude::*;

use super::codebook::{WORDS, Words, residual};
use super::disc::{DIMENSIONS, Descriptor};
use super::node::{FAN, Node, PAIRS, Seeker};
use crate::{Plane, simd};

const ROUNDS: usize = 14;
/// Enough points to place the root's centres and the words; leaves use all there are.
const SAMPLE: usize = 400_000;

/// The bytes of a codebook fitted to the anchors of `planes`, which should have millions of them.
pub fn train_codebook(planes: impl ParallelIterator<Item = Plane>) -> Vec<u8> {
    let anchors = planes.flat_map_iter(|plane| super::anchors(&plane, 8));
    let mut points: Vec<Descriptor> = anchors.map(|anchor| anchor.right_handed().0).collect();
    fastrand::Rng::with_seed(0).shuffle(&mut points);
    let sample = &points[..points.len().min(SAMPLE)];

    let root = k_means(sample, FAN);
    let mut branches = vec![Vec::new(); FAN];
    for point in &points {
        branches[nearest(&root, point)].push(*point);
    }
    let branches: Vec<Node> = branches.par_iter().map(|points| k_means(points, FAN)).collect();

    let left_over = |point: &Descriptor| -> Descriptor {
        let branch = &branches[nearest(&root, point)];
        residual(point, &branch.centre(nearest(branch, point)))
    };
    let residuals: Vec<Descriptor> = sample.iter().step_by(8).map(left_over).collect();
    let words: Words = std::array::from_fn::<_, PAIRS, _>(|pair| {
        let alone =
            |point: &Descriptor| std::array::from_fn(|i| if i / 2 == pair { point[i] } else { 0 });
        let node = k_means(&residuals.iter().map(alone).collect::<Vec<_>>(), WORDS);
        std::array::from_fn(|word| node.centre(word).as_chunks().0[pair])
    });
    [bytemuck::bytes_of(&words), bytemuck::bytes_of(&root), bytemuck::cast_slice(&branches)]
        .concat()
}

fn nearest(node: &Node, point: &Descriptor) -> usize {
    dispatch!(simd::level(), simd => Seeker::new(simd, point).nearest(node))
}

/// A node whose first `k` children are fitted to `points`; any others repeat them.
fn k_means(points: &[Descriptor], k: usize) -> Node {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut any = || rng.choice(points).copied().unwrap_or_default();
    let mut centres: Vec<Descriptor> = (0..k).map(|_| any()).collect();
    let node_of = |centres: &[Descriptor]| Node::new(|child| centres[child % k]);
    for _ in 0..ROUNDS {
        let node = node_of(&centres);
        let mut sums = vec![(0.0, [0.0f64; DIMENSIONS]); k];
        for point in points {
            let (count, sum) = &mut sums[nearest(&node, point) % k];
            *count += 1.0;
            sum.iter_mut().zip(point).for_each(|(sum, &value)| *sum += f64::from(value));
        }
        for (centre, (count, sum)) in centres.iter_mut().zip(sums) {
            *centre = if count > 0.0 { sum.map(|sum| (sum / count).round() as i8) } else { any() };
        }
    }
    node_of(&centres)
}
