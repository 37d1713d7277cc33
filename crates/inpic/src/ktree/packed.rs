//! A list of counts, bit-packed so that any stretch of it can be read alone.
//!
//! Counts go in runs of [`RUN`]. First comes one byte a run, its width in bits; then the runs, low
//! bits first. A bin that is absent from a stretch of the data so costs half a bit a node.

pub(super) const RUN: usize = 16;

/// Appends `counts` to `out`.
pub(super) fn pack(counts: &[u32], out: &mut Vec<u8>) {
    let first = out.len();
    let width = |run: &[u32]| (32 - run.iter().fold(0, |all, c| all | c).leading_zeros()) as u8;
    out.extend(counts.chunks(RUN).map(width));
    for (number, run) in counts.chunks(RUN).enumerate() {
        let width = u32::from(out[first + number]);
        if width == 0 {
            continue;
        }
        let (mut bits, mut held) = (0_u64, 0);
        for &count in run {
            bits |= u64::from(count) << held;
            held += width;
            if held >= 32 {
                out.extend((bits as u32).to_le_bytes());
                (bits, held) = (bits >> 32, held - 32);
            }
        }
        out.extend(&bits.to_le_bytes()[..held.div_ceil(8) as usize]);
    }
}

/// Reads stretches of a packed list from front to back. Damaged bytes give wrong counts, no panic.
pub(super) struct Unpacker<'a> {
    widths: &'a [u8],
    runs: &'a [u8],
    /// A run, and where it starts in `runs`.
    cursor: (usize, usize),
}

impl<'a> Unpacker<'a> {
    /// Opens the list of `length` counts at the start of `bytes`.
    pub fn new(bytes: &'a [u8], length: usize) -> Option<Self> {
        let (widths, runs) = bytes.split_at_checked(length.div_ceil(RUN))?;
        Some(Self { widths, runs, cursor: (0, 0) })
    }

    /// The `length` counts from `first` on. No call may start before the one before it.
    #[inline(always)]
    pub fn read<'b>(&mut self, first: usize, length: usize, buffer: &'b mut Vec<u32>) -> &'b [u32] {
        let (run, skipped) = (first / RUN, first % RUN);
        self.seek(run);
        let widths = &self.widths[run..(first + length).div_ceil(RUN)];
        if buffer.len() < widths.len() * RUN {
            buffer.resize(widths.len() * RUN, 0);
        }
        let mut at = self.cursor.1;
        for (counts, &width) in buffer.as_chunks_mut::<RUN>().0.iter_mut().zip(widths) {
            let width = usize::from(width.min(32));
            let mask = (1_u64 << width) - 1;
            if width <= 8 {
                let words = [self.word(at), self.word(at + width)];
                *counts = std::array::from_fn(|i| (words[i / 8] >> (i % 8 * width) & mask) as u32);
            } else {
                for (i, count) in counts.iter_mut().enumerate() {
                    *count = (self.word(at + i * width / 8) >> (i * width % 8) & mask) as u32;
                }
            }
            at += width * RUN / 8;
        }
        &buffer[skipped..][..length]
    }

    /// The count at `index`, which may not lie before that of the last call.
    #[inline(always)]
    pub fn get(&mut self, index: usize) -> u32 {
        self.seek(index / RUN);
        let width = usize::from(self.widths[index / RUN].min(32));
        let bit = index % RUN * width;
        (self.word(self.cursor.1 + bit / 8) >> (bit % 8) & ((1 << width) - 1)) as u32
    }

    #[inline(always)]
    fn seek(&mut self, run: usize) {
        if run > self.cursor.0 {
            let passed: usize =
                self.widths[self.cursor.0..run].iter().map(|&w| usize::from(w)).sum();
            self.cursor = (run, self.cursor.1 + passed * RUN / 8);
        }
    }

    /// Eight bytes from `at`. Whoever packs must leave [`PADDING`] after the last list.
    #[inline(always)]
    fn word(&self, at: usize) -> u64 {
        self.runs.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |b| u64::from_le_bytes(*b))
    }
}

/// What must follow the last packed list, since counts are read a word at a time.
pub(super) const PADDING: [u8; 7] = [0; 7];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_stretch_of_any_width_reads_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..660 {
            let top = ((1_u64 << (round % 33)) - 1) as u32;
            let counts: Vec<u32> = (0..random.usize(1..90))
                .map(|i| if i / RUN == 2 { 0 } else { random.u32(..=top) })
                .collect();
            let mut bytes = Vec::new();
            pack(&counts, &mut bytes);
            bytes.extend(PADDING);
            let mut unpacker = Unpacker::new(&bytes, counts.len()).unwrap();
            let mut first = 0;
            while first < counts.len() {
                let length = random.usize(1..=counts.len() - first);
                assert_eq!(
                    unpacker.read(first, length, &mut Vec::new()),
                    &counts[first..][..length]
                );
                assert_eq!(unpacker.get(first), counts[first]);
                first += random.usize(1..30);
            }
        }
    }
}
