//! Run-time choice of the instruction set.
//!
//! A kernel is an `#[inline(always)]` function that is generic over [`fearless_simd::Simd`], run
//! through `dispatch!(simd::level(), simd => kernel(simd, ..))`. Its test runs it at each of
//! [`levels`] beside a plain version.

use std::sync::LazyLock;

use fearless_simd::{Level, f32x16, i8x32, i16x16, prelude::*, u8x32, u16x16};

/// The best instruction set of this processor.
pub(crate) fn level() -> Level {
    static LEVEL: LazyLock<Level> = LazyLock::new(Level::new);
    *LEVEL
}

/// The sixteen values from `at` on.
#[inline(always)]
pub(crate) fn load<S: Simd>(simd: S, values: &[f32], at: usize) -> f32x16<S> {
    f32x16::from_slice(simd, &values[at..at + 16])
}

/// The sum of each two neighbouring products, which must fit in an `i16`, as its bits.
#[inline(always)]
pub(crate) fn multiply_pairs<S: Simd>(a: u8x32<S>, b: i8x32<S>) -> u16x16<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = a.simd.level().as_avx2() {
        use std::arch::x86_64::{__m256i, _mm256_maddubs_epi16};
        fearless_simd::kernel!(
            #[inline(always)]
            fn one_instruction(avx2: Avx2, a: __m256i, b: __m256i) -> __m256i {
                _mm256_maddubs_epi16(a, b)
            }
        );
        let sums = one_instruction(
            avx2,
            u8x32::load_array(avx2, a.to_array()).into(),
            i8x32::load_array(avx2, b.to_array()).into(),
        );
        let sums: u16x16<_> = sums.simd_into(avx2);
        return u16x16::load_array(a.simd, sums.to_array());
    }
    let (a, b): (u16x16<S>, i16x16<S>) = (a.bitcast(), b.bitcast());
    (a & 255) * ((b << 8) >> 8).bitcast::<u16x16<S>>() + (a >> 8) * (b >> 8).bitcast::<u16x16<S>>()
}

/// Starts to load the first 4 KB of `bytes`.
#[inline(always)]
pub(crate) fn prefetch(bytes: &[u8]) {
    #[cfg(target_arch = "x86_64")]
    for line in bytes.chunks(64).take(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 processor has this instruction, and it reads nothing.
        unsafe { _mm_prefetch(line.as_ptr().cast(), _MM_HINT_T0) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    std::hint::black_box(bytes.first().copied());
}

/// The numbers of the set bits among the first `lanes` of a mask.
#[inline(always)]
pub(crate) fn set_bits(mask: u64, lanes: usize) -> impl Iterator<Item = usize> {
    let mut left = if lanes < 64 { mask & ((1 << lanes) - 1) } else { mask };
    std::iter::from_fn(move || {
        let lane = (left != 0).then(|| left.trailing_zeros() as usize)?;
        left &= left - 1;
        Some(lane)
    })
}

/// Every instruction set that this processor can run.
#[cfg(test)]
pub(crate) fn levels() -> Vec<Level> {
    let best = level();
    let mut all = vec![Level::baseline(), best];
    #[cfg(target_arch = "x86_64")]
    all.extend(
        best.as_sse4_2().map(Level::Sse4_2).into_iter().chain(best.as_avx2().map(Level::Avx2)),
    );
    all
}
