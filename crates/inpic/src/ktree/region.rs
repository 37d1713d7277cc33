//! Boxes on a grid. Every k is handled as 3, with leading axes of length 1.

use std::array::from_fn;

/// A place or a shape, slowest axis first.
pub(super) type Point = [usize; 3];

/// `values` behind as many copies of `fill` as make three.
pub(super) fn pad(values: &[usize], fill: usize) -> Point {
    from_fn(|axis| (axis + values.len()).checked_sub(3).map_or(fill, |given| values[given]))
}

/// A cube in `k` dimensions.
pub(super) fn cube(k: usize, side: usize) -> Point {
    pad(&[side; 3][..k], 1)
}

pub(super) fn add(a: Point, b: Point) -> Point {
    from_fn(|axis| a[axis] + b[axis])
}

pub(super) fn subtract(a: Point, b: Point) -> Point {
    from_fn(|axis| a[axis] - b[axis])
}

pub(super) fn volume(shape: Point) -> usize {
    shape.iter().product()
}

/// The index of `point` in a dense array of `shape`.
#[inline]
pub(super) fn flat(point: Point, shape: Point) -> usize {
    (point[0] * shape[1] + point[1]) * shape[2] + point[2]
}

/// The point at `index` in a dense array of `shape`.
#[inline]
pub(super) fn unflat(index: usize, shape: Point) -> Point {
    [index / shape[2] / shape[1], index / shape[2] % shape[1], index % shape[2]]
}

/// An upright box of samples, of cells or of window origins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Region {
    pub start: Point,
    pub shape: Point,
}

impl Region {
    pub fn whole(shape: Point) -> Self {
        Self { start: [0; 3], shape }
    }

    pub fn single(start: Point) -> Self {
        Self { start, shape: [1; 3] }
    }

    fn between(start: Point, end: Point) -> Self {
        Self { start, shape: from_fn(|axis| end[axis].saturating_sub(start[axis])) }
    }

    /// The origins at which a window of `window` lies wholly in an array of `shape`.
    pub fn origins(shape: Point, window: Point) -> Self {
        Self::whole(from_fn(|axis| (shape[axis] + 1).saturating_sub(window[axis])))
    }

    /// The least box around all of `points`.
    pub fn around(points: impl IntoIterator<Item = Point>) -> Option<Self> {
        let mut points = points.into_iter();
        let first = points.next()?;
        let (low, high) = points.fold((first, first), |(low, high): (Point, Point), point| {
            (from_fn(|a| low[a].min(point[a])), from_fn(|a| high[a].max(point[a])))
        });
        Some(Self::between(low, add(high, [1; 3])))
    }

    pub fn end(&self) -> Point {
        add(self.start, self.shape)
    }

    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    pub fn intersection(&self, other: &Self) -> Self {
        Self::between(
            from_fn(|axis| self.start[axis].max(other.start[axis])),
            from_fn(|axis| self.end()[axis].min(other.end()[axis])),
        )
    }

    /// The point of the box that is nearest to `point - back`.
    pub fn nearest(&self, point: Point, back: Point) -> Point {
        from_fn(|a| point[a].saturating_sub(back[a]).clamp(self.start[a], self.end()[a] - 1))
    }

    /// The box with a margin on every side, cut off at zero.
    pub fn grown(&self, margin: Point) -> Self {
        let start = from_fn(|axis| self.start[axis].saturating_sub(margin[axis]));
        Self::between(start, add(self.end(), margin))
    }

    /// What a window of `window` covers as its origin ranges over the box.
    pub fn swept_by(&self, window: Point) -> Self {
        Self { start: self.start, shape: subtract(add(self.shape, window), [1; 3]) }
    }

    /// The cells of this side that the box touches.
    pub fn cells(&self, side: usize) -> Self {
        Self::between(self.start.map(|at| at / side), self.end().map(|at| at.div_ceil(side)))
    }

    /// What a box of cells of this side covers.
    pub fn scaled(&self, side: usize) -> Self {
        Self { start: self.start.map(|at| at * side), shape: self.shape.map(|at| at * side) }
    }

    /// The first point of each run along the last axis, in order.
    pub fn rows(self) -> impl Iterator<Item = Point> {
        let (start, end) = (self.start, self.end());
        (start[0]..end[0]).flat_map(move |z| (start[1]..end[1]).map(move |y| [z, y, start[2]]))
    }

    /// Every point, in order.
    pub fn points(self) -> impl Iterator<Item = Point> {
        self.rows().flat_map(move |[z, y, x]| (x..x + self.shape[2]).map(move |x| [z, y, x]))
    }

    /// The box cut into pieces of at most `tile`, in order.
    pub fn tiles(self, tile: Point) -> impl Iterator<Item = Self> {
        Self::whole(from_fn(|axis| self.shape[axis].div_ceil(tile[axis]))).points().map(move |at| {
            let start = from_fn(|axis| self.start[axis] + at[axis] * tile[axis]);
            self.intersection(&Self { start, shape: tile })
        })
    }
}
