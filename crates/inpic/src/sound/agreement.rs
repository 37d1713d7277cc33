//! How well two spectrograms agree.
//!
//! They are compared on their ripple: how each band changes in time, less how its neighbours do.
//! That drops the gain, the tone of the equipment and the rhythm, which unrelated sounds share,
//! and keeps what belongs to one performance.

use std::iter::Sum;
use std::sync::LazyLock;

use super::spectrum::{BANDS, Frame, LEVELS_AN_OCTAVE};

/// One value a band.
pub(super) type Ripple = [f32; BANDS];

/// Cells of a query this far below its loudest are not compared: 50 dB.
const HEARD_LEVELS: u8 = 100;
/// What a hit needs, however long it is.
const MIN_CORRELATION: f32 = 0.25;
/// What a hit needs of [`Tally::evidence`]. Unrelated clips of 3 s reach about 13 in two hours.
const MIN_EVIDENCE: f32 = 18.0;
/// No two encodings agree better than this, so more is not taken as stronger evidence.
const MAX_CORRELATION: f32 = 0.98;

/// The fourth root of the power at each level.
static LOUDNESS: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|level| (level as f32 / LEVELS_AN_OCTAVE / 4.0).exp2()));

/// The ripple of the frame between these two, compressed so that no loud event decides alone.
#[inline(always)]
pub(super) fn ripple(before: &Frame, after: &Frame) -> Ripple {
    let loudness = &*LOUDNESS;
    let mut change = [0.0; BANDS];
    for band in 0..BANDS {
        change[band] = loudness[usize::from(after[band])] - loudness[usize::from(before[band])];
    }
    let mut ripple = [0.0; BANDS];
    for band in 1..BANDS - 1 {
        let own: f32 = change[band] - 0.5 * (change[band - 1] + change[band + 1]);
        ripple[band] = own.abs().sqrt().copysign(own);
    }
    ripple
}

/// The frames on either side of frame `at`, of `count`.
#[inline(always)]
pub(super) fn around(at: usize, count: usize) -> [usize; 2] {
    [at.saturating_sub(1), (at + 1).min(count - 1)]
}

/// The level that a cell must pass to be compared, in a passage of a query.
pub(super) fn hearing_floor(passage: &[Frame]) -> u8 {
    passage.as_flattened().iter().max().map_or(0, |loudest| loudest.saturating_sub(HEARD_LEVELS))
}

/// A frame of a query. Where the query is silent, the recording may hold anything.
#[derive(Clone)]
pub(super) struct Heard {
    pub ripple: Ripple,
    /// 1 for the bands that are compared, else 0.
    mask: Ripple,
}

impl Heard {
    /// Frame `at` of `frames`, without the cells at or below level `floor`.
    #[inline(always)]
    pub fn new(frames: &[Frame], at: usize, floor: u8) -> Self {
        let [before, after] = around(at, frames.len()).map(|frame| &frames[frame]);
        let mut heard = Self { ripple: ripple(before, after), mask: [0.0; BANDS] };
        for band in 0..BANDS {
            heard.mask[band] = if before[band].max(after[band]) > floor { 1.0 } else { 0.0 };
            heard.ripple[band] *= heard.mask[band];
        }
        heard
    }

    /// The product with a frame of a recording.
    #[inline(always)]
    pub fn dot(&self, other: &Ripple) -> f32 {
        total(|band| self.ripple[band] * other[band])
    }

    /// All sums with a frame of a recording.
    #[inline(always)]
    pub fn tally(&self, other: &Ripple) -> Tally {
        let product = |band: usize| self.ripple[band] * other[band];
        Tally {
            product: total(product).into(),
            query: total(|band| self.ripple[band].powi(2)).into(),
            file: total(|band| self.mask[band] * other[band].powi(2)).into(),
            weight: total(|band| product(band).abs()).into(),
            weight_squared: total(|band| product(band).powi(2)).into(),
        }
    }
}

/// A sum over the bands, in an order that vectorises and is the same on every processor.
#[inline(always)]
fn total(term: impl Fn(usize) -> f32) -> f32 {
    let mut lanes = [0.0; 16];
    for (lane, sum) in lanes.iter_mut().enumerate() {
        *sum = (term(lane) + term(lane + 16)) + (term(lane + 32) + term(lane + 48));
    }
    for width in [8, 4, 2, 1] {
        for lane in 0..width {
            lanes[lane] += lanes[lane + width];
        }
    }
    lanes[0]
}

/// Sums over the cells that were compared.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    product: f64,
    query: f64,
    file: f64,
    weight: f64,
    weight_squared: f64,
}

impl Tally {
    /// Whether the query had nothing to compare.
    pub fn is_silent(&self) -> bool {
        self.query == 0.0
    }

    /// The correlation of the ripples; 0 if either has none.
    pub fn correlation(&self) -> f32 {
        (self.product / (self.query * self.file).sqrt().max(f64::MIN_POSITIVE)) as f32
    }

    /// The correlation in units of its chance spread, over the cells that carry weight.
    pub fn evidence(&self) -> f32 {
        let cells = self.weight.powi(2) / self.weight_squared.max(f64::MIN_POSITIVE);
        self.correlation().clamp(0.0, MAX_CORRELATION).atanh() * cells.sqrt() as f32
    }

    /// Whether this is the same sound.
    pub fn convinces(&self) -> bool {
        self.correlation() >= MIN_CORRELATION && self.evidence() >= MIN_EVIDENCE
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |a, b| Self {
            product: a.product + b.product,
            query: a.query + b.query,
            file: a.file + b.file,
            weight: a.weight + b.weight,
            weight_squared: a.weight_squared + b.weight_squared,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compare(query: &[Frame], file: &[Frame]) -> Tally {
        let floor = hearing_floor(query);
        (1..query.len() - 1)
            .map(|at| Heard::new(query, at, floor).tally(&ripple(&file[at - 1], &file[at + 1])))
            .sum()
    }

    fn random_frames(rng: &mut fastrand::Rng) -> Vec<Frame> {
        (0..90).map(|_| std::array::from_fn(|_| rng.u8(150..190))).collect()
    }

    #[test]
    fn gain_does_not_count_and_other_sound_does_not_agree() {
        let mut rng = fastrand::Rng::with_seed(4);
        let sound = random_frames(&mut rng);
        let quieter: Vec<Frame> = sound.iter().map(|frame| frame.map(|level| level - 40)).collect();
        assert!(compare(&sound, &quieter).correlation() > 0.999);
        assert!(compare(&sound, &random_frames(&mut rng)).evidence() < 4.0);
    }

    #[test]
    fn what_the_recording_holds_in_a_pause_of_the_query_does_not_count() {
        let sound = random_frames(&mut fastrand::Rng::with_seed(5));
        let mut paused = sound.clone();
        paused[20..70].fill([0; BANDS]);
        assert!(compare(&paused, &sound).correlation() > 0.9);
        assert!(compare(&sound, &paused).correlation() < 0.7);
    }

    #[test]
    fn the_vector_sum_is_the_plain_one() {
        assert_eq!(total(|band| (band * band) as f32), (0..64).map(|n| n * n).sum::<i32>() as f32);
    }
}
