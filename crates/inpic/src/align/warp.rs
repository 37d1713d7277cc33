//! Maps between two pictures, and areas with fractional edges. A pixel's top left corner is at
//! its whole coordinates, so its centre is half a pixel further on.

use crate::Rect;

/// A point, as x and y.
pub(crate) type Point = [f64; 2];

/// A projective map of the plane; affine when the last row is `[0, 0, 1]`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Warp(pub [[f64; 3]; 3]);

impl Warp {
    /// Scales each axis, then shifts.
    pub fn scaled(scale: [f64; 2], shift: Point) -> Self {
        Self([[scale[0], 0.0, shift[0]], [0.0, scale[1], shift[1]], [0.0, 0.0, 1.0]])
    }

    /// The affine map with this linear part that takes `from` to `to`.
    pub fn through([[a, b], [c, d]]: [[f64; 2]; 2], from: Point, to: Point) -> Self {
        let shift = [to[0] - a * from[0] - b * from[1], to[1] - c * from[0] - d * from[1]];
        Self([[a, b, shift[0]], [c, d, shift[1]], [0.0, 0.0, 1.0]])
    }

    /// The map that takes the corners of the unit square, clockwise from the origin, to these.
    pub fn from_unit_square([a, b, c, d]: [Point; 4]) -> Self {
        let minus = |p: Point, q: Point| [p[0] - q[0], p[1] - q[1]];
        let cross = |p: Point, q: Point| p[0] * q[1] - p[1] * q[0];
        let (right, below, skew) = (minus(b, c), minus(d, c), minus(minus(a, b), minus(d, c)));
        let [g, h] = [cross(skew, below), cross(right, skew)].map(|t| t / cross(right, below));
        let row = |i: usize| [b[i] - a[i] + g * b[i], d[i] - a[i] + h * d[i], a[i]];
        Self([row(0), row(1), [g, h, 1.0]])
    }

    pub fn apply(&self, [x, y]: Point) -> Point {
        let [u, v, w] = self.0.map(|row| row[0] * x + row[1] * y + row[2]);
        [u / w, v / w]
    }

    /// This map followed by `next`.
    pub fn then(&self, next: &Self) -> Self {
        Self(next.0.map(|row| std::array::from_fn(|j| (0..3).map(|k| row[k] * self.0[k][j]).sum())))
    }

    pub fn inverse(&self) -> Self {
        let m = &self.0;
        let cofactor = |i: usize, j: usize| {
            m[(i + 1) % 3][(j + 1) % 3] * m[(i + 2) % 3][(j + 2) % 3]
                - m[(i + 1) % 3][(j + 2) % 3] * m[(i + 2) % 3][(j + 1) % 3]
        };
        let determinant: f64 = (0..3).map(|j| m[0][j] * cofactor(0, j)).sum();
        Self(std::array::from_fn(|i| std::array::from_fn(|j| cofactor(j, i) / determinant)))
    }

    /// The derivative at a point.
    pub fn linear_at(&self, point: Point) -> [[f64; 2]; 2] {
        let (m, image) = (&self.0, self.apply(point));
        let depth = m[2][0] * point[0] + m[2][1] * point[1] + m[2][2];
        [0, 1].map(|i| [0, 1].map(|j| (m[i][j] - image[i] * m[2][j]) / depth))
    }

    /// What the map does near a point.
    pub fn shape_at(&self, point: Point) -> Shape {
        let [[a, b], [c, d]] = self.linear_at(point);
        let determinant = a * d - b * c;
        let (a, c) = if determinant < 0.0 { (-a, -c) } else { (a, c) };
        let (turning, stretching) = ((a + d).hypot(c - b), (a - d).hypot(c + b));
        Shape {
            scale: determinant.abs().sqrt(),
            angle: (c - b).atan2(a + d),
            mirrored: determinant < 0.0,
            stretch: (turning + stretching) / (turning - stretching),
        }
    }
}

/// A linear map as a left-right flip, if any, then a turn and a scaling.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub scale: f64,
    /// In radians, clockwise.
    pub angle: f64,
    pub mirrored: bool,
    /// The greatest scale in any direction over the least.
    pub stretch: f64,
}

/// An upright rectangle with fractional edges.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Area {
    pub low: Point,
    pub high: Point,
}

impl Area {
    /// The whole of a picture of this size.
    pub fn of_size(size: [u32; 2]) -> Self {
        Self { low: [0.0; 2], high: size.map(f64::from) }
    }

    /// The bounds of some points.
    pub fn around(points: impl IntoIterator<Item = Point>) -> Self {
        let nothing = Self { low: [f64::INFINITY; 2], high: [f64::NEG_INFINITY; 2] };
        points
            .into_iter()
            .fold(nothing, |area, point| area.union(&Self { low: point, high: point }))
    }

    pub fn sides(&self) -> [f64; 2] {
        [0, 1].map(|axis| (self.high[axis] - self.low[axis]).max(0.0))
    }

    pub fn size(&self) -> f64 {
        self.sides().iter().product()
    }

    pub fn centre(&self) -> Point {
        [0, 1].map(|axis| (self.low[axis] + self.high[axis]) / 2.0)
    }

    /// Clockwise from the top left.
    pub fn corners(&self) -> [Point; 4] {
        [self.low, [self.high[0], self.low[1]], self.high, [self.low[0], self.high[1]]]
    }

    pub fn contains(&self, point: Point) -> bool {
        (0..2).all(|axis| self.low[axis] <= point[axis] && point[axis] <= self.high[axis])
    }

    pub fn union(&self, other: &Self) -> Self {
        Self {
            low: [0, 1].map(|axis| self.low[axis].min(other.low[axis])),
            high: [0, 1].map(|axis| self.high[axis].max(other.high[axis])),
        }
    }

    pub fn intersection(&self, other: &Self) -> Self {
        Self {
            low: [0, 1].map(|axis| self.low[axis].max(other.low[axis])),
            high: [0, 1].map(|axis| self.high[axis].min(other.high[axis])),
        }
    }

    /// With each edge moved outwards by its axis's margin.
    pub fn grown(&self, margin: [f64; 2]) -> Self {
        Self {
            low: [0, 1].map(|axis| self.low[axis] - margin[axis]),
            high: [0, 1].map(|axis| self.high[axis] + margin[axis]),
        }
    }

    /// The nearest rectangle of whole pixels.
    pub fn rounded(&self) -> Rect {
        let ([x, y], [right, bottom]) =
            (self.low.map(|t| t.round() as u32), self.high.map(|t| t.round() as u32));
        Rect::new(x, y, right.saturating_sub(x).max(1), bottom.saturating_sub(y).max(1))
    }

    /// The part of a convex polygon that lies inside.
    pub fn clip(&self, polygon: &[Point]) -> Vec<Point> {
        let mut kept = polygon.to_vec();
        for (axis, edge, side) in
            (0..2).flat_map(|axis| [(axis, self.low[axis], 1.0), (axis, self.high[axis], -1.0)])
        {
            let before = std::mem::take(&mut kept);
            for (&a, &b) in before.iter().zip(before.iter().cycle().skip(1)) {
                let (depth_a, depth_b) = (side * (a[axis] - edge), side * (b[axis] - edge));
                if depth_a >= 0.0 {
                    kept.push(a);
                }
                if depth_a * depth_b < 0.0 {
                    kept.push([0, 1].map(|i| a[i] + (b[i] - a[i]) * depth_a / (depth_a - depth_b)));
                }
            }
        }
        kept
    }
}

impl From<Rect> for Area {
    fn from(rect: Rect) -> Self {
        Self {
            low: [rect.x, rect.y].map(f64::from),
            high: [rect.right(), rect.bottom()].map(f64::from),
        }
    }
}

/// The area inside a polygon.
pub(crate) fn polygon_size(polygon: &[Point]) -> f64 {
    let edges = polygon.iter().zip(polygon.iter().cycle().skip(1));
    edges.map(|(a, b)| a[0] * b[1] - a[1] * b[0]).sum::<f64>().abs() / 2.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_inverse_undoes_a_warp() {
        let warp = Warp([[1.2, 0.3, 5.0], [-0.4, 0.9, -2.0], [0.001, -0.002, 1.0]]);
        let [x, y] = warp.then(&warp.inverse()).apply([17.0, 23.0]);
        assert!((x - 17.0).hypot(y - 23.0) < 1e-9);
    }

    #[test]
    fn the_unit_square_lands_on_any_corners() {
        let corners = [[3.0, 1.0], [20.0, 4.0], [17.0, 30.0], [-2.0, 12.0]];
        let landed = Area::of_size([1, 1])
            .corners()
            .map(|corner| Warp::from_unit_square(corners).apply(corner));
        assert!(
            landed
                .as_flattened()
                .iter()
                .zip(corners.as_flattened())
                .all(|(a, b)| (a - b).abs() < 1e-9)
        );
    }

    #[test]
    fn a_transpose_is_a_flip_and_three_quarter_turns() {
        let shape =
            Warp::through([[0.0, 2.0], [2.0, 0.0]], [0.0; 2], [0.0; 2]).shape_at([3.0, 4.0]);
        assert_eq!(
            (shape.scale, shape.angle.to_degrees(), shape.mirrored, shape.stretch),
            (2.0, -90.0, true, 1.0)
        );
    }

    #[test]
    fn clipping_cuts_the_tips_off_a_diamond() {
        let diamond = [[2.0, -1.0], [5.0, 2.0], [2.0, 5.0], [-1.0, 2.0]];
        assert_eq!(polygon_size(&Area::of_size([4, 4]).clip(&diamond)), 14.0);
    }
}
