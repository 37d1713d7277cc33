//! A plane at every power-of-two scale below its own.

use std::sync::OnceLock;

use super::Plane;

/// A plane, its half, the half of that and so on, each made when first asked for.
pub(crate) struct Pyramid {
    levels: Vec<OnceLock<Plane>>,
}

impl Pyramid {
    /// The pyramid whose level 0 is `base`, which must not be empty.
    pub fn new(base: Plane) -> Self {
        let depth = base.width().min(base.height()).ilog2() as usize;
        let mut levels = vec![OnceLock::from(base)];
        levels.resize_with(depth + 1, OnceLock::new);
        Self { levels }
    }

    /// The number of the last level, whose short side is one sample.
    pub fn depth(&self) -> usize {
        self.levels.len() - 1
    }

    /// The plane at a scale of `2^-level`.
    pub fn level(&self, level: usize) -> &Plane {
        self.levels[level].get_or_init(|| self.level(level - 1).halved())
    }

    /// The plane at about `scale` on each axis, and the exact scale that whole samples allowed.
    pub fn rescaled(&self, scale: [f64; 2]) -> (Plane, [f64; 2]) {
        let level = self.level_for(scale[0].max(scale[1]));
        let source = self.level(level);
        let covered = [source.width(), source.height()].map(|side| (side << level) as f64);
        let size = [0, 1].map(|axis| (covered[axis] * scale[axis]).round().max(1.0));
        (
            self.resample(level, size.map(|side| side as usize)),
            [0, 1].map(|axis| size[axis] / covered[axis]),
        )
    }

    /// The plane at this size. It may lack a fraction of a sample at the right and the bottom.
    pub fn resized(&self, size: [usize; 2]) -> Plane {
        let full = self.level(0);
        let scale =
            (size[0] as f64 / full.width() as f64).max(size[1] as f64 / full.height() as f64);
        self.resample(self.level_for(scale), size)
    }

    /// Leaving the last step at least √2 to do keeps the blur the same at every scale.
    fn level_for(&self, scale: f64) -> usize {
        ((-scale.log2() - 0.5) as usize).min(self.depth())
    }

    fn resample(&self, level: usize, size: [usize; 2]) -> Plane {
        let source = self.level(level);
        match [source.width(), source.height()] {
            sides if sides == size => source.clone(),
            sides if sides == size.map(|side| 2 * side) => self.level(level + 1).clone(),
            _ => source.resized(size[0], size[1]),
        }
    }
}
