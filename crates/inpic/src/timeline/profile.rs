//! A recording as a whole: the histograms of its symbols at the top levels of its k-tree.

use std::ops::Range;

use crate::ktree::Array;

/// Symbols are below this.
pub(crate) const BINS: usize = 65;
/// A share of 1.
const ALL: f64 = u16::MAX as f64;

/// The last level that counts: quarters of a sound, and eighths of a video's volume.
fn depth(dimensions: usize) -> usize {
    if dimensions == 1 { 2 } else { 1 }
}

/// The share of each bin of each feature in each node, times the node's share of its level.
pub(super) fn profile(array: &Array) -> Vec<u16> {
    let (shape, mut shares) = (array.shape(), Vec::new());
    for level in 0..=depth(shape.len()) {
        let nodes = 1 << (level * shape.len());
        for node in 0..nodes {
            // An axis that is too short to cut gives each part the same sample.
            let part = |axis: usize| -> Range<usize> {
                let number = (node >> (level * axis)) % (1 << level);
                let start = (number * shape[axis]) >> level;
                start..(((number + 1) * shape[axis]) >> level).max(start + 1)
            };
            let (origin, sides): (Vec<_>, Vec<_>) =
                (0..shape.len()).map(part).map(|part| (part.start, part.len())).unzip();
            for symbols in array.crop(&origin, &sides).expect("a node lies in its array").features()
            {
                let mut counts = [0u32; BINS];
                symbols.iter().for_each(|&symbol| counts[usize::from(symbol)] += 1);
                let unit = ALL / (symbols.len() * nodes) as f64;
                shares.extend(counts.map(|count| (f64::from(count) * unit).round() as u16));
            }
        }
    }
    shares
}

/// Δ with area weights and half the L1 distance between histograms: from 0 to 1.
pub(super) fn distance(a: &[u16], b: &[u16]) -> f64 {
    let apart: u32 = a.iter().zip(b).map(|(a, &b)| u32::from(a.abs_diff(b))).sum();
    let both: u32 = a.iter().chain(b).map(|&share| u32::from(share)).sum();
    f64::from(apart) / f64::from(both.max(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_level_counts_a_third_in_a_sound() {
        let of = |symbols: &[u8]| {
            profile(&Array::new(&[symbols.len()], vec![symbols.to_vec()]).unwrap())
        };
        let apart = |a, b| distance(&of(a), &of(b));
        assert_eq!(apart(&[1, 2, 3, 4], &[1, 1, 2, 2, 3, 3, 4, 4]), 0.0);
        assert!((apart(&[1, 2, 3, 4], &[2, 1, 4, 3]) - 1.0 / 3.0).abs() < 1e-4);
        assert!((apart(&[1, 2, 3, 4], &[3, 4, 1, 2]) - 2.0 / 3.0).abs() < 1e-4);
        assert_eq!(apart(&[1], &[2, 3]), 1.0);
    }
}
