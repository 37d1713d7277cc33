//! The places that are taken by copies. A tiled picture has thousands, so they are kept by tile.

use std::collections::HashMap;

use crate::align::Area;

/// In pixels.
const TILE: f64 = 64.0;

#[derive(Default)]
pub(super) struct Taken(HashMap<[i32; 2], Vec<Area>>);

impl Taken {
    pub fn insert(&mut self, area: Area) {
        for tile in tiles(&area) {
            self.0.entry(tile).or_default().push(area);
        }
    }

    /// Every place that overlaps `area`, some more than once, and others near it.
    pub fn near(&self, area: &Area) -> impl Iterator<Item = &Area> {
        tiles(area).filter_map(|tile| self.0.get(&tile)).flatten()
    }
}

fn tiles(area: &Area) -> impl Iterator<Item = [i32; 2]> + use<> {
    let [[left, top], [right, bottom]] =
        [area.low, area.high].map(|corner| corner.map(|t| (t / TILE).floor() as i32));
    (top..=bottom).flat_map(move |y| (left..=right).map(move |x| [x, y]))
}
