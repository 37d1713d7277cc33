//! An R-tree (Guttman, 1984), loaded from the top down by sorting and tiling. Unlike those of
//! libraries, it takes roots of any length.

use rayon::prelude::*;

use super::boxes::{BUCKET, Group};
use super::keys::Keys;

/// A node is tiled into this many slabs along one axis, and each slab as often along another.
const SLABS: usize = 4;

pub(super) fn group(keys: &Keys, pictures: Vec<u32>) -> Group {
    let mut height = 0;
    while BUCKET * (SLABS * SLABS).pow(height) < pictures.len() {
        height += 1;
    }
    node(keys, pictures, height)
}

/// All buckets end up `height` levels below, and all but the last are full.
fn node(keys: &Keys, pictures: Vec<u32>, height: u32) -> Group {
    let Some(below) = height.checked_sub(1) else { return Group::Bucket(pictures) };
    let child = BUCKET * (SLABS * SLABS).pow(below);
    let tiles = slabs(keys, pictures, child * SLABS)
        .into_par_iter()
        .flat_map_iter(|slab| slabs(keys, slab, child));
    Group::Branch(tiles.map(|tile| node(keys, tile, below)).collect())
}

fn slabs(keys: &Keys, mut pictures: Vec<u32>, size: usize) -> Vec<Vec<u32>> {
    let axis = keys.widest_axes(&pictures)[0];
    pictures.sort_by_cached_key(|&picture| keys.at(picture, axis));
    pictures.chunks(size).map(<[u32]>::to_vec).collect()
}
