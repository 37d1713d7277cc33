//! What a stream of HEVC says of its own colours, for the many files whose container is silent.
//!
//! That is at the far end of the sequence parameter set (H.265, 7.3.2.2 and E.2.1), so all that
//! comes before must be stepped over.

use heic_rs::props::hvcc::{HevcConfig, NAL_SPS};
use heic_rs::{MatrixCoefficients, Nclx, Range};

const UNSPECIFIED: u16 = 2;

pub(super) fn of(config: &HevcConfig) -> Option<Nclx> {
    let unit = config.arrays.iter().find(|array| array.nal_type == NAL_SPS)?.nals.first()?;
    let mut bits = Bits::of(unit);
    bits.up_to_usability()?;
    if bits.flag()? && bits.number(8)? == 255 {
        bits.skip(32);
    }
    if bits.flag()? {
        bits.skip(1);
    }
    bits.flag()?.then(|| bits.skip(3))?;
    let range = if bits.flag()? { Range::Full } else { Range::Limited };
    let is_described = bits.flag()?;
    let mut code =
        || if is_described { bits.number(8).map(|n| n as u16) } else { Some(UNSPECIFIED) };
    Some(described([code()?, code()?, code()?], range))
}

/// The colours of a stream that says nothing of them.
pub(super) fn unstated() -> Nclx {
    described([UNSPECIFIED; 3], Range::Limited)
}

fn described([primaries, transfer, matrix_code]: [u16; 3], range: Range) -> Nclx {
    let matrix = match MatrixCoefficients::from_code(matrix_code) {
        MatrixCoefficients::Unspecified => MatrixCoefficients::Bt601,
        stated => stated,
    };
    Nclx { primaries, transfer, matrix, matrix_code, range }
}

struct Bits {
    bytes: Vec<u8>,
    position: usize,
}

impl Bits {
    /// Leaves out the 3 that the encoder puts after each two zeros.
    fn of(unit: &[u8]) -> Self {
        let kept = (0..unit.len()).filter(|&place| !unit[..=place].ends_with(&[0, 0, 3]));
        Self { bytes: kept.map(|place| unit[place]).collect(), position: 0 }
    }

    fn flag(&mut self) -> Option<bool> {
        let bit = self.bytes.get(self.position / 8)? >> (7 - self.position % 8) & 1;
        self.position += 1;
        Some(bit == 1)
    }

    fn number(&mut self, bits: usize) -> Option<usize> {
        (0..bits).try_fold(0, |number, _| Some(number << 1 | usize::from(self.flag()?)))
    }

    /// An exponential Golomb code.
    fn code(&mut self) -> Option<usize> {
        let zeros = (0..24).find(|_| self.flag() == Some(true))?;
        Some((1 << zeros) - 1 + self.number(zeros)?)
    }

    fn skip(&mut self, bits: usize) {
        self.position = self.position.saturating_add(bits);
    }

    fn skip_codes(&mut self, count: usize) -> Option<()> {
        (0..count).try_for_each(|_| self.code().map(drop))
    }

    /// Goes to the video usability information, if there is any.
    fn up_to_usability(&mut self) -> Option<()> {
        self.skip(20);
        let sub_layers = self.number(3)?;
        self.skip(1);
        self.skip_profiles(sub_layers)?;
        let (_id, chroma) = (self.code()?, self.code()?);
        self.skip(usize::from(chroma == 3));
        self.skip_codes(2)?;
        let window = if self.flag()? { 4 } else { 0 };
        self.skip_codes(window + 2)?;
        let order_bits = self.code()? + 4;
        let orderings = if self.flag()? { sub_layers + 1 } else { 1 };
        self.skip_codes(3 * orderings + 6)?;
        if self.flag()? && self.flag()? {
            self.skip_scaling_lists()?;
        }
        self.skip(2);
        let has_pcm = self.flag()?;
        if has_pcm {
            self.skip(8);
            self.skip_codes(2)?;
            self.skip(1);
        }
        self.skip_reference_sets()?;
        let long_terms = if self.flag()? { self.code()? } else { 0 };
        self.skip(long_terms.saturating_mul(order_bits + 1));
        self.skip(2);
        self.flag()?.then_some(())
    }

    fn skip_profiles(&mut self, sub_layers: usize) -> Option<()> {
        self.skip(96);
        let mut stated = if sub_layers > 0 { 2 * (8 - sub_layers) } else { 0 };
        for _ in 0..sub_layers {
            stated += 88 * self.number(1)? + 8 * self.number(1)?;
        }
        self.skip(stated);
        Some(())
    }

    fn skip_scaling_lists(&mut self) -> Option<()> {
        for (lists, codes) in [(6, 16), (6, 64), (6, 65), (2, 65)] {
            for _ in 0..lists {
                let count = if self.flag()? { codes } else { 1 };
                self.skip_codes(count)?;
            }
        }
        Some(())
    }

    fn skip_reference_sets(&mut self) -> Option<()> {
        let mut pictures = 0;
        for set in 0..self.code()? {
            if set > 0 && self.flag()? {
                self.skip(1);
                self.code()?;
                pictures = (0..=pictures).try_fold(0, |kept, _| {
                    Some(kept + usize::from(self.flag()? || self.flag()?))
                })?;
            } else {
                pictures = self.code()? + self.code()?;
                (0..pictures).try_for_each(|_| self.code().map(|_| self.skip(1)))?;
            }
        }
        Some(())
    }
}
