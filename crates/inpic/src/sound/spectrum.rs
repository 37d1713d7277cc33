//! From samples to a [`Print`]: a coarse spectrogram to verify on, and the peaks of a fine one.

use std::sync::{Arc, LazyLock};

use fearless_simd::dispatch;
use realfft::num_complex::Complex;
use realfft::{RealFftPlanner, RealToComplex};

use super::RATE;
use crate::simd;

/// Samples from one frame to the next: 32 ms.
pub(super) const HOP: usize = 256;
/// Samples in a frame: 128 ms, enough to tell apart the partials of low notes.
const WINDOW: usize = 1024;
/// Bins of the fine spectrum, 7.8 Hz each.
pub(super) const BINS: usize = WINDOW / 2;
/// The bins that are used: 78 to 3,750 Hz.
const USED: std::ops::Range<usize> = 10..480;
/// Bands of the coarse spectrum.
pub(super) const BANDS: usize = 64;
/// Levels to a doubling of power: steps of half a decibel. A full-scale tone is near level 255.
pub(super) const LEVELS_AN_OCTAVE: f32 = 6.0;
/// The power at level 0, as a power of two.
const QUIETEST: f32 = -25.5;

/// A peak is the strongest point this many frames before and after it...
const PEAK_FRAMES: usize = 5;
/// ... and this many bins below and above.
const PEAK_BINS: usize = 10;
/// A peak is at least this share of the strongest point near its time: 50 dB below.
const PEAK_SHARE: f32 = 0.056;
/// Weaker peaks are the dither of 16-bit silence.
const PEAK_FLOOR: f32 = 0.04;
const KEPT_ROWS: usize = 2 * PEAK_FRAMES + 1;

/// The level of each band in one frame.
pub(super) type Frame = [u8; BANDS];

/// A point of the fine spectrogram that stands out from all around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Peak {
    pub frame: u32,
    pub bin: u16,
    pub level: u8,
}

/// All that is kept of a sound. Frame `t` is centred on sample `t * HOP`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Print {
    pub samples: u64,
    pub frames: Vec<Frame>,
    /// In the order of frame, then bin.
    pub peaks: Vec<Peak>,
}

/// The length of so many samples.
pub(super) const fn seconds(samples: u64) -> f64 {
    samples as f64 / RATE as f64
}

struct Tables {
    fft: Arc<dyn RealToComplex<f32>>,
    window: [f32; WINDOW],
    /// Offsets the fall of natural sound, 3 dB an octave, so that the bass does not own all peaks.
    tilt: [f32; BINS],
    /// The first bin of each band: evenly spaced in the bass, by ratio above 300 Hz.
    edges: [usize; BANDS + 1],
}

static TABLES: LazyLock<Tables> = LazyLock::new(|| {
    let (low, high) = (USED.start as f32 + 40.0, USED.end as f32 + 40.0);
    let edge = |band: usize| low * (high / low).powf(band as f32 / BANDS as f32) - 40.0;
    let tilt = |bin: usize| if USED.contains(&bin) { (bin as f32 / 128.0).powf(0.25) } else { 0.0 };
    Tables {
        fft: RealFftPlanner::new().plan_fft_forward(WINDOW),
        window: std::array::from_fn(|n| {
            (std::f32::consts::PI * n as f32 / WINDOW as f32).sin().powi(2)
        }),
        tilt: std::array::from_fn(tilt),
        edges: std::array::from_fn(|band| edge(band).round() as usize),
    }
});

/// Makes the [`Print`] of a stream of samples at [`RATE`], holding only a few frames of it.
pub(super) struct Analyser {
    print: Print,
    pending: Vec<f32>,
    spectrum: Vec<Complex<f32>>,
    scratch: Vec<Complex<f32>>,
    /// The last frames' compressed magnitudes, by frame number modulo 3.
    loudness: Box<[[f32; BINS]; 3]>,
    /// The last frames' loudness less an echo of the past, so that a held note peaks as it begins.
    onsets: Box<[[f32; BINS]; KEPT_ROWS]>,
}

impl Analyser {
    /// An analyser whose frames are centred `shift` samples late; `shift` is below [`HOP`].
    pub fn new(shift: usize) -> Self {
        Self {
            print: Print::default(),
            pending: vec![0.0; WINDOW / 2 - shift],
            spectrum: TABLES.fft.make_output_vec(),
            scratch: TABLES.fft.make_scratch_vec(),
            loudness: Box::new([[0.0; BINS]; 3]),
            onsets: Box::new([[0.0; BINS]; KEPT_ROWS]),
        }
    }

    /// Takes the next samples.
    pub fn push(&mut self, samples: &[f32]) {
        self.print.samples += samples.len() as u64;
        self.pending.extend_from_slice(samples);
        self.analyse_pending();
    }

    /// Ends the stream.
    pub fn finish(mut self) -> Print {
        let frames = self.print.samples.div_ceil(HOP as u64) as usize;
        self.pending.resize(self.pending.len() + WINDOW + PEAK_FRAMES * HOP, 0.0);
        self.analyse_pending();
        self.print.frames.truncate(frames);
        self.print.peaks.retain(|peak| (peak.frame as usize) < frames);
        self.print
    }

    fn analyse_pending(&mut self) {
        let mut start = 0;
        while start + WINDOW <= self.pending.len() {
            dispatch!(simd::level(), _ => self.analyse(start));
            start += HOP;
        }
        self.pending.drain(..start);
    }

    #[inline(always)]
    fn analyse(&mut self, start: usize) {
        let tables = &*TABLES;
        let mut windowed = tables.window;
        for (out, sample) in windowed.iter_mut().zip(&self.pending[start..]) {
            *out *= sample;
        }
        (tables.fft.process_with_scratch(&mut windowed, &mut self.spectrum, &mut self.scratch))
            .expect("the buffers are the plan's own");
        let mut power = [0.0; BINS];
        for (out, bin) in power.iter_mut().zip(&self.spectrum) {
            *out = bin.norm_sqr();
        }

        let now = self.print.frames.len();
        self.print.frames.push(std::array::from_fn(|band| {
            level_of(power[tables.edges[band]..tables.edges[band + 1]].iter().sum())
        }));
        let (past, onsets) = (&mut self.loudness[now % 3], &mut self.onsets[now % KEPT_ROWS]);
        for bin in 0..BINS {
            let loudness = power[bin].sqrt().sqrt() * tables.tilt[bin];
            onsets[bin] = loudness - 0.5 * past[bin];
            past[bin] = loudness;
        }
        if let Some(frame) = now.checked_sub(PEAK_FRAMES) {
            self.pick_peaks(frame);
        }
    }

    /// Adds the peaks of `frame`, the middle one of the rows that are kept.
    #[inline(always)]
    fn pick_peaks(&mut self, frame: usize) {
        let mut highest = [0.0f32; BINS];
        for row in self.onsets.iter() {
            for (high, &value) in highest.iter_mut().zip(row) {
                *high = if value > *high { value } else { *high };
            }
        }
        // Floats that are not negative are ordered as their bits are, and integers vectorise.
        let top = |values: &[f32]| f32::from_bits(values.iter().fold(0, |a, b| b.to_bits().max(a)));
        let floor = (top(&highest) * PEAK_SHARE).max(PEAK_FLOOR);
        let row = &self.onsets[frame % KEPT_ROWS];
        for bin in USED {
            let value = row[bin];
            if value >= highest[bin].max(highest[bin - 1]).max(highest[bin + 1]).max(floor)
                && value >= top(&highest[bin - PEAK_BINS..=bin + PEAK_BINS])
            {
                let level = level_of(value.powi(4));
                self.print.peaks.push(Peak { frame: frame as u32, bin: bin as u16, level });
            }
        }
    }
}

#[inline(always)]
fn level_of(power: f32) -> u8 {
    ((power.log2() - QUIETEST) * LEVELS_AN_OCTAVE + 0.5) as u8
}

#[cfg(test)]
mod tests {
    use super::*;

    fn print_of(samples: &[f32], piece: usize) -> Print {
        let mut analyser = Analyser::new(0);
        samples.chunks(piece).for_each(|part| analyser.push(part));
        analyser.finish()
    }

    #[test]
    fn a_note_peaks_at_its_pitch_as_it_begins() {
        let note = |n: usize| (n as f32 * std::f32::consts::TAU / 8.0).sin() / 2.0;
        let samples: Vec<f32> =
            (0..40 * HOP).map(|n| if n >= 20 * HOP { note(n) } else { 0.0 }).collect();
        let print = print_of(&samples, 1000);
        assert_eq!(print.frames.len(), 40);
        assert_eq!(print.frames[10], [0; BANDS]);
        let strongest = print.peaks.iter().max_by_key(|peak| peak.level).unwrap();
        assert_eq!(usize::from(strongest.bin), WINDOW / 8);
        assert!((20..=21).contains(&strongest.frame), "{strongest:?}");
    }

    #[test]
    fn the_print_does_not_depend_on_how_the_stream_is_cut() {
        let mut rng = fastrand::Rng::with_seed(2);
        let samples: Vec<f32> = (0..9001).map(|_| rng.f32() - 0.5).collect();
        let print = print_of(&samples, samples.len());
        assert!(print.peaks.len() > 20);
        assert_eq!(print, print_of(&samples, 37));
    }
}
