//! A picture's luma at any size, which can be either side of an alignment. Guesses and fits are in
//! the pictures' own pixels, whatever that size is.

use std::cell::OnceCell;

use crate::Plane;
use crate::align::{self, Census, Fit, Guess, Pattern, Target, Warp};
use crate::pixels::Pyramid;

/// A picture's own pixels are halved until there are at most this many.
const MOST_SAMPLES: usize = 2_200_000;
/// The cells of a census are no more than this, and no fewer than the other unless the area has
/// fewer samples.
const MOST_CELLS: f64 = 50_000.0;
const FEWEST_CELLS: f64 = 1000.0;

pub(super) struct Luma {
    pub target: Target,
    pattern: OnceCell<Pattern>,
}

impl Luma {
    pub fn new(target: Target) -> Self {
        Self { target, pattern: OnceCell::new() }
    }

    /// From all of a picture's pixels, of which it keeps a bounded number.
    pub fn of_pixels(luma: Plane) -> Self {
        let full = Target::full(luma);
        let pixels = full.luma.level(0).data().len();
        let fits = |level: &usize| pixels >> (2 * level) <= MOST_SAMPLES;
        Self::new(match (0..=full.luma.depth()).find(fits).unwrap_or(full.luma.depth()) {
            0 => full,
            level => Target {
                luma: Pyramid::new(full.luma.level(level).clone()),
                scale: [0.5f64.powi(level as i32); 2],
                size: full.size,
            },
        })
    }

    pub fn samples(&self) -> &Plane {
        self.target.luma.level(0)
    }

    /// Its units are samples, not pixels.
    pub fn pattern(&self) -> &Pattern {
        self.pattern.get_or_init(|| Pattern::new(self.samples().clone(), None))
    }

    /// From the picture's pixels to those of [`Self::pattern`].
    pub fn to_samples(&self) -> Warp {
        Warp::scaled(self.target.scale, [0.0; 2])
    }

    pub fn align(&self, other: &Self, guess: &Guess, prior: f64) -> Option<Fit> {
        let guess = Guess { warp: self.to_samples().inverse().then(&guess.warp), ..*guess };
        align::align_flat(self.pattern(), &other.target, &guess, prior)
            .map(|fit| self.in_pixels(fit))
    }

    /// Aligns a fit again, and makes it exact if the pixels are the same.
    pub fn sharpen(&self, other: &Self, fit: &Fit) -> Option<Fit> {
        let fit = align::sharpen(self.pattern(), &other.target, &self.in_samples(fit))?;
        let mut fit = self.in_pixels(fit);
        if self.target.scale == [1.0; 2] && other.target.scale == [1.0; 2] {
            align::snap(&mut fit, self.pattern(), &other.target);
        }
        Some(fit)
    }

    /// Prepares to compare a fit on cells of `samples` samples of the coarser side.
    pub fn compare<'a>(&'a self, other: &'a Self, fit: &Fit, samples: f64) -> Comparison<'a> {
        let fit = self.in_samples(fit);
        let (area, [across, down]) = (fit.area().size(), other.target.scale);
        let coarser =
            fit.warp.shape_at(fit.pattern_area().centre()).scale.powi(-2).min(across * down) * area;
        let cells = (coarser / samples).clamp(FEWEST_CELLS, MOST_CELLS).min(coarser);
        let shrink = (cells / (area * across * down)).sqrt();
        let shrunk = (shrink < 0.99).then(|| {
            let (plane, exact) = other.target.luma.rescaled([shrink; 2]);
            let scale = [across * exact[0], down * exact[1]];
            Target { luma: Pyramid::new(plane), scale, size: other.target.size }
        });
        Comparison { sides: [self, other], shrunk, cells, cell: (area / cells).sqrt() }
    }

    fn in_pixels(&self, fit: Fit) -> Fit {
        Fit { warp: self.to_samples().then(&fit.warp), pattern_size: self.target.size, ..fit }
    }

    fn in_samples(&self, fit: &Fit) -> Fit {
        let warp = self.to_samples().inverse().then(&fit.warp);
        Fit { warp, pattern_size: self.pattern().size(), ..*fit }
    }
}

/// Two pictures at the size of cell that suits one fit, or a part of it.
pub(super) struct Comparison<'a> {
    sides: [&'a Luma; 2],
    /// The second with a sample for each cell, unless it is like that already.
    shrunk: Option<Target>,
    cells: f64,
    /// A cell's side, in pixels of the second.
    pub cell: f64,
}

impl Comparison<'_> {
    pub fn census(&self, fit: &Fit) -> Option<Census> {
        self.measure(fit, Census::take)
    }

    /// See [`align::settle`].
    pub fn settle(&self, fit: &Fit) -> Option<Fit> {
        self.measure(fit, align::settle).map(|fit| self.sides[0].in_pixels(fit))
    }

    /// See [`align::drift`].
    pub fn drift(&self, fit: &Fit) -> Option<f64> {
        self.measure(fit, align::drift)
    }

    fn measure<T>(&self, fit: &Fit, measure: fn(&Pattern, &Target, &Fit, f64) -> T) -> T {
        let [first, second] = self.sides;
        let target = self.shrunk.as_ref().unwrap_or(&second.target);
        // With room to spare, so that the grid is the target's own.
        measure(first.pattern(), target, &first.in_samples(fit), 2.0 * self.cells)
    }
}
