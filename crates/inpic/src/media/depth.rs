//! Samples of any depth as 8 bits.

use bytemuck::Pod;
use tiff::tags::SampleFormat;

use super::decode::Fault;

/// One sample in this many may be a hot or dead pixel, at either end of the range.
const OUTLIERS: usize = 10_000;

/// Samples of 16 bits as 8. Of each pixel's `bands`, the first `tones` share one scale.
///
/// Cameras and microscopes put 12 or 14 bits in 16, or use a sliver of the range, and would come
/// out blank. Their scale is that of the bits in use, or else of the values in use.
pub(super) fn narrowed(samples: &[u16], bands: usize, tones: usize) -> Vec<u8> {
    let (low, high) = range_in_use(samples.chunks_exact(bands).flat_map(|pixel| &pixel[..tones]));
    let scaled = |value: u16, low: u32, high: u32| {
        (((u32::from(value).clamp(low, high) - low) * 510 + (high - low)) / (2 * (high - low)))
            as u8
    };
    let table: Vec<_> = (0..=u16::MAX).map(|value| scaled(value, low, high)).collect();
    let mut narrow = vec![0; samples.len()];
    for (out, pixel) in narrow.chunks_exact_mut(bands).zip(samples.chunks_exact(bands)) {
        for (band, (out, &value)) in out.iter_mut().zip(pixel).enumerate() {
            *out = if band < tones { table[usize::from(value)] } else { scaled(value, 0, 0xffff) };
        }
    }
    narrow
}

/// The values that become black and white.
fn range_in_use<'a>(samples: impl Iterator<Item = &'a u16>) -> (u32, u32) {
    let mut counts = vec![0usize; 1 << 16];
    samples.for_each(|&value| counts[usize::from(value)] += 1);
    let outliers = counts.iter().sum::<usize>() / OUTLIERS;
    let past_outliers = || {
        let (mut seen, counts) = (0, &counts);
        move |&value: &u32| {
            seen += counts[value as usize];
            seen > outliers
        }
    };
    let low = (0..=0xffff).find(past_outliers()).unwrap_or(0);
    let high = (0..=0xffff).rfind(past_outliers()).unwrap_or(0);
    let was_8_bits =
        counts.iter().enumerate().all(|(value, &count)| count == 0 || value % 257 == 0);
    let top = if high < 1 << 14 { (high + 1).next_power_of_two() - 1 } else { 0xffff };
    match high - low {
        spread if spread == 0 || was_8_bits => (0, 0xffff),
        spread if spread < top / 8 => (low, high),
        _ => (0, top),
    }
}

/// Floats and wide or signed integers as 16 bits. Floats run from 0 to 1 unless they are far from
/// it; the rest from their least to their greatest.
pub(super) fn from_numbers(
    bytes: &[u8],
    bits: usize,
    format: SampleFormat,
) -> Result<Vec<u16>, Fault> {
    fn spread<T: Pod + Into<f64>>(bytes: &[u8]) -> Vec<u16> {
        let values = bytes
            .chunks_exact(size_of::<T>())
            .map(|value| bytemuck::pod_read_unaligned::<T>(value).into());
        let finite = values.clone().filter(|value: &f64| value.is_finite());
        let (low, high) = finite
            .fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        let (low, high) = if low > -1.0 && high < 4.0 { (0.0, 1.0) } else { (low, high) };
        values.map(|value| ((value - low) / (high - low) * 65535.0 + 0.5) as u16).collect()
    }
    Ok(match (format, bits) {
        (SampleFormat::Int, 16) => spread::<i16>(bytes),
        (SampleFormat::Int, 32) => spread::<i32>(bytes),
        (SampleFormat::Uint, 32) => spread::<u32>(bytes),
        (SampleFormat::IEEEFP, 32) => spread::<f32>(bytes),
        (SampleFormat::IEEEFP, 64) => spread::<f64>(bytes),
        _ => {
            return Err(Fault::Unsupported(format!("TIFF with {format:?} samples of {bits} bits")));
        }
    })
}

/// A row of packed samples of fewer than 16 bits, the first in the highest bits.
pub(super) fn unpacked(row: &[u8], bits: usize) -> impl Iterator<Item = u8> {
    let top = (1 << bits) - 1;
    (0..row.len() * 8 / bits).map(move |sample| {
        let byte = |next| row.get(sample * bits / 8 + next).copied().unwrap_or(0);
        let window = u32::from_be_bytes([0, byte(0), byte(1), byte(2)]);
        ((window >> (24 - sample * bits % 8 - bits) & top) * 255 / top) as u8
    })
}
