//! A picture's luma at any size, which can be either side of an alignment. Guesses and fits are in
//! the pictures' own pixels, whatever that size is.

use std::cell::OnceCell;

use crate::Plane;
use crate::align::{self, Census, Fit, Guess, Pattern, Target, Warp};
use crate::fragment::knob;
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

    pub fn align(&self, other: &Self, guess: &Guess) -> Option<Fit> {
        let guess = Guess { warp: self.to_samples().inverse().then(&guess.warp), ..*guess };
        align::align(self.pattern(), &other.target, &guess).map(|fit| self.in_pixels(fit))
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

    /// A census on cells of `samples` samples of the coarser side.
    pub fn census(&self, other: &Self, fit: &Fit, samples: f64) -> Option<Census> {
        let fit = self.in_samples(fit);
        let (area, [across, down]) = (fit.area().size(), other.target.scale);
        let coarser =
            fit.warp.shape_at(fit.pattern_area().centre()).scale.powi(-2).min(across * down) * area;
        let cells = (coarser / samples).clamp(FEWEST_CELLS, knob("DM", MOST_CELLS)).min(coarser);
        let shrink = (cells / (area * across * down)).sqrt();
        if shrink > 0.99 {
            return Census::take(self.pattern(), &other.target, &fit, 2.0 * cells);
        }
        let (plane, exact) = other.target.luma.rescaled([shrink; 2]);
        let scale = [across * exact[0], down * exact[1]];
        let target = Target { luma: Pyramid::new(plane), scale, size: other.target.size };
        Census::take(self.pattern(), &target, &fit, 2.0 * cells)
    }

    fn in_pixels(&self, fit: Fit) -> Fit {
        Fit { warp: self.to_samples().then(&fit.warp), pattern_size: self.target.size, ..fit }
    }

    fn in_samples(&self, fit: &Fit) -> Fit {
        let warp = self.to_samples().inverse().then(&fit.warp);
        Fit { warp, pattern_size: self.pattern().size(), ..*fit }
    }
}
