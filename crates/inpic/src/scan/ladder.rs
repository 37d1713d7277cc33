//! The search over scales. Sieves are made for one octave of sizes only: a larger copy has one of
//! those sizes on some level of the picture's pyramid.

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use super::RUNGS_PER_OCTAVE;
use super::ink::Ink;
use super::rung::{Grid, Rung};
use super::settle::{Sighting, settle};
use super::sieve::{BORDER, Field, Pass, STAGE};
use super::taken::Taken;
use super::verdict::Nature;
use crate::align::{Area, Target};

const OCTAVE: i32 = RUNGS_PER_OCTAVE as i32;
/// The area and the short side of the smallest copy, in pixels, unless the template is smaller.
const SMALLEST_COPY: [f64; 2] = [130.0, 5.0];
/// The same in cells, for a plain rectangle on a preview.
const SMALLEST_HINT: [f64; 2] = [70.0, 5.0];
/// The same in cells, for a copy on a halved picture.
const COARSEST: [f64; 2] = [190.0, 6.0];
/// The same for an outline, which has fewer cells that tell.
const COARSEST_OUTLINE: [f64; 2] = [500.0, 6.0];
/// A template of up to this many pixels is also looked for pixel by pixel.
const LARGEST_EXACT: f64 = 250.0 * 250.0;
/// A sieve whose claims rest on this many grey levels needs no finer grid.
const STRONG: f32 = 14.0;
/// A rung is given up after this many places in a row were no match. Past this many cells, a
/// picture gets more in proportion to its side.
const PATIENCE: f64 = 24.0;
const PATIENCE_CELLS: f64 = 500_000.0;

/// The sieves of one template. Rung `i` is for `2^(i / 8)` cells per pixel.
pub(super) struct Ladder {
    pub ink: Ink,
    /// The tone of the outline, if that is what the sieves look for.
    tone: Option<u8>,
    nature: Nature,
    /// The number of the first of `rungs`.
    lowest: i32,
    /// The lowest rung that is used on halved pictures.
    base: i32,
    /// For a picture's own pixels, and for halved ones.
    rungs: Vec<[OnceLock<Option<Rung>>; 2]>,
    exact: OnceLock<Option<Rung>>,
}

impl Ladder {
    pub fn new(ink: Ink, tone: Option<u8>, nature: Nature) -> Self {
        let coarsest = rung_for(&ink, if tone.is_some() { COARSEST_OUTLINE } else { COARSEST });
        let lowest = rung_for(&ink, SMALLEST_HINT).min(0);
        let rungs = (lowest..coarsest + 3 * OCTAVE).map(|_| Default::default()).collect();
        let mut ladder =
            Self { ink, tone, nature, lowest, base: coarsest, rungs, exact: OnceLock::new() };
        // Thin lines and fine texture fade on a coarse grid.
        let mut strongest = 0.0;
        for number in (coarsest..=coarsest + 2 * OCTAVE).step_by(OCTAVE as usize / 2) {
            let strength = ladder.rung(number, true).map_or(0.0, |rung| rung.strength);
            if strength > 1.3 * strongest {
                (strongest, ladder.base) = (strength, number);
            }
            if strongest >= STRONG || number >= 0 {
                break;
            }
        }
        ladder
    }

    pub fn is_outline(&self) -> bool {
        self.tone.is_some()
    }

    /// The fewest cells per pixel at which a preview would show a copy.
    pub fn least_visible(&self) -> f64 {
        let plain =
            (rung_for(&self.ink, SMALLEST_HINT)..self.base).take_while(|_| !self.ink.is_masked);
        scale_of(
            plain
                .into_iter()
                .find(|&number| self.rung(number, true).is_some())
                .unwrap_or(self.base),
        )
    }

    /// The copies in `target`, some perhaps twice. On a preview, the places that may be copies.
    pub fn search(
        &self,
        target: &Target,
        scales: &RangeInclusive<f64>,
        is_preview: bool,
    ) -> Vec<Sighting> {
        let mut passes = self.sift(target, scales, is_preview);
        passes.sort_by_key(|(_, rung, _, pass)| {
            1000 - 1000 * usize::from(pass.held) / (STAGE * rung.stages.len())
        });
        let room = Area::of_size([
            target.luma.level(0).width() as u32,
            target.luma.level(0).height() as u32,
        ]);
        let (mut found, mut failed) = (Vec::<Sighting>::new(), Vec::<Vec<[u32; 2]>>::new());
        let mut taken = Taken::default();
        let patience = (PATIENCE * (room.size() / PATIENCE_CELLS).sqrt().max(1.0)) as usize;
        for &(sifting, rung, level, Pass { at, .. }) in &passes {
            failed.resize(failed.len().max(sifting + 1), Vec::new());
            let failed = &mut failed[sifting];
            let is_beside =
                |other: &[u32; 2]| at[0].abs_diff(other[0]).max(at[1].abs_diff(other[1])) <= 1;
            if failed.len() >= patience || failed.iter().any(is_beside) {
                continue;
            }
            let pose = rung
                .pose
                .then(1.0, at.map(|t| f64::from(t) - BORDER as f64))
                .then(f64::from(1 << level), [0.0; 2]);
            let guess = pose.place(&self.ink.area());
            let is_known =
                |known: &Area| known.intersection(&guess).size() > 0.7 * known.union(&guess).size();
            let fits = |area: &Area, slack: f64| room.grown([slack; 2]).intersection(area) == *area;
            if !fits(&guess, 0.1 * guess.sides()[0].max(guess.sides()[1]) + 2.0)
                || taken.near(&guess).any(is_known)
            {
                continue;
            }
            let sighting =
                settle(&self.ink, self.nature, &target.luma, is_preview, level, pose, rung.focus);
            match sighting
                .filter(|sighting| fits(&sighting.area, 1.5 + 0.05 * sighting.area.size().sqrt()))
            {
                Some(sighting) => {
                    taken.insert(sighting.area);
                    found.push(sighting);
                    failed.clear();
                }
                None => failed.push(at),
            }
        }
        found
    }

    /// The places that pass, each with a number for its rung and level, and those two.
    fn sift(
        &self,
        target: &Target,
        scales: &RangeInclusive<f64>,
        is_preview: bool,
    ) -> Vec<(usize, &Rung, usize, Pass)> {
        let samples = (target.scale[0] * target.scale[1]).sqrt();
        let number = |scale: f64| ((scale * samples).log2() * RUNGS_PER_OCTAVE).round() as i32;
        let smallest = rung_for(&self.ink, if is_preview { SMALLEST_HINT } else { SMALLEST_COPY });
        let mut plan = Vec::new();
        // An untouched copy needs no allowance for resampling, so the faintest detail can find it.
        if !is_preview && scales.contains(&1.0) && self.ink.area().size() <= LARGEST_EXACT {
            plan.push((
                0,
                self.exact
                    .get_or_init(|| Rung::new(&self.ink, self.tone, 1.0, Grid::Exact))
                    .as_ref(),
            ));
        }
        for number in
            number(*scales.start()).max(smallest.min(number(1.0).max(0)))..=number(*scales.end())
        {
            let level = ((number - self.base) / OCTAVE).max(0);
            if level as usize <= target.luma.depth() {
                plan.push((
                    level as usize,
                    self.rung(number - level * OCTAVE, is_preview || level > 0),
                ));
            }
        }
        let mut passes = Vec::new();
        let mut sifting = 0;
        for rungs in plan.chunk_by(|a, b| a.0 == b.0) {
            let field = Field::new(target.luma.level(rungs[0].0), self.tone);
            for (level, rung) in rungs.iter().filter_map(|&(level, rung)| Some((level, rung?))) {
                passes.extend(
                    field
                        .sift(&rung.stages, rung.size)
                        .into_iter()
                        .map(|pass| (sifting, rung, level, pass)),
                );
                sifting += 1;
            }
        }
        passes
    }

    fn rung(&self, number: i32, is_halved: bool) -> Option<&Rung> {
        let grid = if is_halved { Grid::Halved } else { Grid::Own };
        let rung =
            &self.rungs.get(usize::try_from(number - self.lowest).ok()?)?[usize::from(is_halved)];
        rung.get_or_init(|| Rung::new(&self.ink, self.tone, scale_of(number), grid)).as_ref()
    }
}

fn scale_of(number: i32) -> f64 {
    (f64::from(number) / RUNGS_PER_OCTAVE).exp2()
}

/// The rung nearest to where the ink has this area and at least this short side.
fn rung_for(ink: &Ink, [area, short]: [f64; 2]) -> i32 {
    let [width, height] = ink.area().sides();
    let scale = (area / (width * height)).sqrt().max(short / width.min(height));
    (scale.log2() * RUNGS_PER_OCTAVE).round() as i32
}
