//! One bit a view.

use std::ops::Range;

/// Bit i is bit `i % 8` of byte `i / 8`. Bits past the last byte are clear.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Bitmap(pub Vec<u8>);

impl Bitmap {
    pub fn all_set(len: usize) -> Self {
        Self(vec![u8::MAX; len.div_ceil(8)])
    }

    #[inline]
    pub fn get(&self, bit: usize) -> bool {
        self.0.get(bit / 8).is_some_and(|byte| byte >> (bit % 8) & 1 == 1)
    }

    pub fn set(&mut self, bits: Range<usize>, value: bool) {
        if value && self.0.len() * 8 < bits.end {
            self.0.resize(bits.end.div_ceil(8), 0);
        }
        for bit in bits.start..bits.end.min(self.0.len() * 8) {
            let byte = &mut self.0[bit / 8];
            *byte = *byte & !(1 << (bit % 8)) | u8::from(value) << (bit % 8);
        }
    }

    /// How many of the first `len` bits are set.
    pub fn count(&self, len: usize) -> usize {
        let whole: u32 = self.0.iter().take(len / 8).map(|byte| byte.count_ones()).sum();
        whole as usize + (len / 8 * 8..len).filter(|&bit| self.get(bit)).count()
    }
}
