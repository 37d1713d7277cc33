//! One channel of a picture.

use crate::Rect;

/// A grid of samples, row after row with no padding.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plane<T = u8> {
    width: usize,
    height: usize,
    data: Vec<T>,
}

impl<T: Copy + Default> Plane<T> {
    /// A plane of default values.
    pub fn new(width: usize, height: usize) -> Self {
        Self { width, height, data: vec![T::default(); width * height] }
    }

    /// Wraps samples.
    ///
    /// # Panics
    /// If there are not `width * height` of them.
    pub fn from_vec(width: usize, height: usize, data: Vec<T>) -> Self {
        assert_eq!(data.len(), width * height, "a plane's samples must fill it");
        Self { width, height, data }
    }

    /// A plane whose sample at each `(x, y)` is `sample(x, y)`.
    pub fn from_fn(width: usize, height: usize, mut sample: impl FnMut(usize, usize) -> T) -> Self {
        let mut data = Vec::with_capacity(width * height);
        for y in 0..height {
            data.extend((0..width).map(|x| sample(x, y)));
        }
        Self { width, height, data }
    }

    /// The number of columns.
    #[inline]
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of rows.
    #[inline]
    pub fn height(&self) -> usize {
        self.height
    }

    /// All samples.
    #[inline]
    pub fn data(&self) -> &[T] {
        &self.data
    }

    /// All samples, to change.
    #[inline]
    pub fn data_mut(&mut self) -> &mut [T] {
        &mut self.data
    }

    /// Gives up the samples.
    pub fn into_vec(self) -> Vec<T> {
        self.data
    }

    /// The sample in column `x` of row `y`.
    #[inline]
    pub fn at(&self, x: usize, y: usize) -> T {
        self.data[y * self.width + x]
    }

    /// Row `y`.
    #[inline]
    pub fn row(&self, y: usize) -> &[T] {
        &self.data[y * self.width..][..self.width]
    }

    /// Row `y`, to change.
    #[inline]
    pub fn row_mut(&mut self, y: usize) -> &mut [T] {
        &mut self.data[y * self.width..][..self.width]
    }

    /// A plane of `change(sample)`.
    #[inline]
    pub fn map<U>(&self, change: impl FnMut(T) -> U) -> Plane<U> {
        Plane {
            width: self.width,
            height: self.height,
            data: self.data.iter().copied().map(change).collect(),
        }
    }

    /// A copy of the part inside `region`.
    ///
    /// # Panics
    /// If `region` reaches outside the plane.
    pub fn crop(&self, region: Rect) -> Self {
        let data = crop_rows(&self.data, self.width, 1, region);
        Self::from_vec(region.width as usize, region.height as usize, data)
    }
}

/// The values inside `region`, from rows of `width` pixels with `channels` values each.
pub(super) fn crop_rows<T: Copy>(
    data: &[T],
    width: usize,
    channels: usize,
    region: Rect,
) -> Vec<T> {
    let columns = region.x as usize * channels..region.right() as usize * channels;
    let mut cropped = Vec::with_capacity(region.area() as usize * channels);
    for y in region.y as usize..region.bottom() as usize {
        cropped
            .extend_from_slice(&data[y * width * channels..][..width * channels][columns.clone()]);
    }
    cropped
}
