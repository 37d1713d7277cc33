//! Places in a file: rectangles of pixels and spans of time.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// An upright rectangle of whole pixels, with the origin at the top left.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct Rect {
    /// The first column.
    pub x: u32,
    /// The first row.
    pub y: u32,
    /// The number of columns.
    pub width: u32,
    /// The number of rows.
    pub height: u32,
}

impl Rect {
    /// The rectangle with this corner and size.
    pub const fn new(x: u32, y: u32, width: u32, height: u32) -> Self {
        Self { x, y, width, height }
    }

    /// The column just past the last one.
    pub const fn right(&self) -> u32 {
        self.x.saturating_add(self.width)
    }

    /// The row just past the last one.
    pub const fn bottom(&self) -> u32 {
        self.y.saturating_add(self.height)
    }

    /// The number of pixels.
    pub const fn area(&self) -> u64 {
        self.width as u64 * self.height as u64
    }

    /// The pixels that lie in both rectangles; its area is 0 if there are none.
    pub fn intersection(&self, other: &Self) -> Self {
        let (x, y) = (self.x.max(other.x), self.y.max(other.y));
        let (right, bottom) = (self.right().min(other.right()), self.bottom().min(other.bottom()));
        Self::new(x, y, right.saturating_sub(x), bottom.saturating_sub(y))
    }

    /// The area of the intersection over that of the union.
    pub fn iou(&self, other: &Self) -> f64 {
        let shared = self.intersection(other).area();
        shared as f64 / (self.area() + other.area() - shared).max(1) as f64
    }
}

impl fmt::Display for Rect {
    /// `180×120 at 412,96`.
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}×{} at {},{}", self.width, self.height, self.x, self.y)
    }
}

impl FromStr for Rect {
    type Err = Error;

    /// Reads `X,Y,W,H`.
    fn from_str(text: &str) -> Result<Self, Error> {
        let numbers: Result<Vec<u32>, _> = text.split(',').map(|n| n.trim().parse()).collect();
        match numbers.as_deref() {
            Ok(&[x, y, width, height]) if width > 0 && height > 0 => {
                Ok(Self::new(x, y, width, height))
            }
            _ => Err(Error::Invalid(format!(
                "{text:?} is not a region: give X,Y,W,H in whole pixels, with W and H above 0"
            ))),
        }
    }
}

/// A span of a recording, in seconds from its start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TimeRange {
    /// When it begins.
    pub start: f64,
    /// When it ends.
    pub end: f64,
}

impl fmt::Display for TimeRange {
    /// `7:00.25 to 2:30:03.10`.
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [start, end] = [self.start, self.end].map(|seconds| {
            let hundredths = (seconds * 100.0).round() as u64;
            let (minutes, rest) = (hundredths / 6000, (hundredths % 6000) as f64 / 100.0);
            match minutes / 60 {
                0 => format!("{minutes}:{rest:05.2}"),
                hours => format!("{hours}:{:02}:{rest:05.2}", minutes % 60),
            }
        });
        write!(out, "{start} to {end}")
    }
}
