//! Two files that share content.

use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

use crate::align::{Area, Warp};
use crate::{Hit, JsonPath, Placement, Relation};

/// What `query` shares with the file of `hit`. It serialises as a line of `find` does, and more.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Pair {
    /// The file that the hit is told from: the lesser of the two, or the one from the first set.
    #[serde(flatten, serialize_with = "query_field")]
    pub query: PathBuf,
    /// Its page, counted from 1, if it has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query_page: Option<u32>,
    /// The other file, how the query relates to it, and where.
    #[serde(flatten)]
    pub hit: Hit,
    /// The share of the query's area, or of its length, that the two have in common.
    pub query_shared: f64,
    /// The same share of the other file.
    pub shared: f64,
    /// Which of the two is the better original.
    pub original: Side,
    /// The number of its group, counted from 1.
    pub group: usize,
}

/// One file of a [`Pair`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    /// The query.
    Query,
    /// The file of the hit.
    Path,
}

impl Side {
    pub(super) fn other(self) -> Self {
        if self == Self::Path { Self::Query } else { Self::Path }
    }

    /// The side whose figure, of the query's and the other's, is clearly the greater.
    pub(super) fn greater([query, other]: [f64; 2]) -> Option<Self> {
        let is_clear = query.max(other) > 1.02 * query.min(other);
        is_clear.then_some(if query > other { Self::Query } else { Self::Path })
    }
}

fn query_field<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    JsonPath { key: "query", path }.serialize(serializer)
}

impl Pair {
    /// A pair that has yet to be given its files and its group.
    pub(super) fn new(hit: Hit, query_page: Option<u32>, shares: [f64; 2]) -> Self {
        let [query_shared, shared] = shares.map(|share| tidy(share.min(1.0), 1e4));
        let (query, original) = (PathBuf::new(), Side::Path);
        Self { query, query_page, hit, query_shared, shared, original, group: 0 }
    }

    /// The better original, then the other file.
    pub fn ranked(&self) -> [&Path; 2] {
        match self.original {
            Side::Query => [&self.query, &self.hit.path],
            Side::Path => [&self.hit.path, &self.query],
        }
    }

    /// The same pair, told from the other file.
    pub fn reversed(&self) -> Self {
        let hit = Hit {
            path: self.query.clone(),
            relation: match self.hit.relation {
                Relation::Crop => Relation::Inset,
                Relation::Inset => Relation::Crop,
                mutual => mutual,
            },
            placement: self.hit.placement.as_ref().map(reversed),
            page: self.query_page,
            time: self.hit.query_time,
            query_time: self.hit.time,
            ..self.hit.clone()
        };
        Self {
            query: self.hit.path.clone(),
            query_page: self.hit.page,
            hit,
            query_shared: self.shared,
            shared: self.query_shared,
            original: self.original.other(),
            group: self.group,
        }
    }
}

fn reversed(placement: &Placement) -> Placement {
    let &Placement { bounds, query_bounds, corners, scale, angle, mirrored } = placement;
    let back = Warp::from_unit_square(corners)
        .inverse()
        .then(&Warp::from_unit_square(Area::from(query_bounds).corners()));
    Placement {
        bounds: query_bounds,
        query_bounds: bounds,
        corners: Area::from(bounds)
            .corners()
            .map(|corner| back.apply(corner).map(|t| tidy(t, 10.0))),
        scale: tidy(scale.recip(), 1e4),
        // A flip and then a turn is its own inverse.
        angle: if mirrored { angle } else { tidy((360.0 - angle) % 360.0, 10.0) },
        mirrored,
    }
}

/// Adding zero turns -0 into 0.
fn tidy(value: f64, steps: f64) -> f64 {
    (value * steps).round() / steps + 0.0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Rect;

    #[test]
    fn a_reversed_placement_is_that_of_the_inverse_map() {
        // Doubled and turned a quarter clockwise.
        let turned = Placement {
            bounds: Rect::new(100, 50, 40, 60),
            query_bounds: Rect::new(0, 0, 30, 20),
            corners: [[140.0, 50.0], [140.0, 110.0], [100.0, 110.0], [100.0, 50.0]],
            scale: 2.0,
            angle: 90.0,
            mirrored: false,
        };
        let back = reversed(&turned);
        assert_eq!(back.corners, [[0.0, 20.0], [0.0, 0.0], [30.0, 0.0], [30.0, 20.0]]);
        assert_eq!((back.bounds, back.scale, back.angle), (turned.query_bounds, 0.5, 270.0));
        assert_eq!(reversed(&back), turned);
    }
}
