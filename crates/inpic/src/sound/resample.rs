//! A stream of samples at any rate, brought to [`RATE`] with no delay.

use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler as _};

use super::RATE;

/// Rates outside these are taken for a damaged header.
const RATES: std::ops::RangeInclusive<u32> = 1000..=768_000;

/// Converts one channel. Output sample `n` is the sound at `n / RATE` seconds.
pub(super) struct Resampler {
    rate: u32,
    fft: Fft<f32>,
    pending: Vec<f32>,
    block: Vec<f32>,
    /// Samples of the filter's delay that are still to be dropped.
    delay: usize,
    taken: u64,
    given: u64,
}

impl Resampler {
    /// A converter from `rate`, unless no recording has such a rate.
    pub fn new(rate: u32) -> Option<Self> {
        if !RATES.contains(&rate) {
            return None;
        }
        // Blocks of 40 ms are a whole, even number of samples at all the usual rates.
        let fft = Fft::new(rate as usize, RATE as usize, rate as usize / 25, 1, FixedSync::Both);
        let fft = fft.ok()?;
        let (block, delay) = (vec![0.0; fft.output_frames_max()], fft.output_delay());
        Some(Self { rate, fft, pending: Vec::new(), block, delay, taken: 0, given: 0 })
    }

    /// The rate of the input.
    pub fn rate(&self) -> u32 {
        self.rate
    }

    /// Takes more input, and gives `sink` what is ready.
    pub fn push(&mut self, samples: &[f32], sink: &mut dyn FnMut(&[f32])) {
        self.taken += samples.len() as u64;
        self.pending.extend_from_slice(samples);
        self.convert(sink);
    }

    /// Gives `sink` the rest.
    pub fn finish(mut self, sink: &mut dyn FnMut(&[f32])) {
        self.pending.resize(2 * self.fft.input_frames_next(), 0.0);
        self.convert(sink);
    }

    fn convert(&mut self, sink: &mut dyn FnMut(&[f32])) {
        let (size, out_size) = (self.fft.input_frames_next(), self.block.len());
        let due = self.taken * u64::from(RATE) / u64::from(self.rate);
        for input in self.pending.chunks_exact(size) {
            let input = InterleavedSlice::new(input, 1, size).expect("one block");
            let mut output =
                InterleavedSlice::new_mut(&mut self.block[..], 1, out_size).expect("one block");
            self.fft
                .process_into_buffer(&input, &mut output, None)
                .expect("the sizes it asked for");
            let ready = &self.block[std::mem::take(&mut self.delay)..];
            let ready = &ready[..ready.len().min((due - self.given) as usize)];
            self.given += ready.len() as u64;
            sink(ready);
        }
        self.pending.drain(..self.pending.len() / size * size);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tone_keeps_its_length_and_its_phase_at_every_rate() {
        let tone =
            |n: usize, rate: u32| (n as f32 / rate as f32 * 300.0 * std::f32::consts::TAU).sin();
        for rate in [8000, 11025, 16000, 22050, 44100, 48000, 96000] {
            let input: Vec<f32> = (0..rate as usize).map(|n| tone(n, rate)).collect();
            let mut output = Vec::new();
            let mut sink = |samples: &[f32]| output.extend_from_slice(samples);
            let mut resampler = Resampler::new(rate).unwrap();
            input.chunks(777).for_each(|part| resampler.push(part, &mut sink));
            resampler.finish(&mut sink);
            assert_eq!(output.len(), RATE as usize);
            let worst = (400..7600).map(|n| (output[n] - tone(n, RATE)).abs()).fold(0.0, f32::max);
            // A sample of delay would be an error of 0.24.
            assert!(worst < 0.25, "{rate} Hz: off by {worst}");
        }
    }
}
