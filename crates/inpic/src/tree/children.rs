//! Where the children of a node lie, in any number of dimensions.
//!
//! A child has half its parent's side on every axis, and starts 0, 1 or 2 quarters of that side
//! into it. The 2^K children with even offsets tile the parent; the others are virtual and straddle
//! them. In two dimensions the real ones form a quadtree, and all of them a nona-tree.

/// The offsets of all 3^K children, in quarters of the parent's side: the 2^K real ones in Z order
/// (axis 0 changes fastest), then the virtual ones in the same order.
pub(crate) fn child_offsets<const K: usize>() -> Vec<[usize; K]> {
    let mut offsets: Vec<[usize; K]> = (0..3_usize.pow(K as u32))
        .map(|number| std::array::from_fn(|axis| number / 3_usize.pow(axis as u32) % 3))
        .collect();
    offsets.sort_by_key(|offset| offset.contains(&1));
    offsets
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn real_children_come_first() {
        assert_eq!(child_offsets::<1>(), [[0], [2], [1]]);
        assert_eq!(child_offsets::<2>()[..5], [[0, 0], [2, 0], [0, 2], [2, 2], [1, 0]]);
        assert_eq!(child_offsets::<3>().iter().skip(8).filter(|o| o.contains(&1)).count(), 19);
    }
}
