//! Run-time choice of the instruction set.
//!
//! A kernel is an `#[inline(always)]` function that is generic over [`fearless_simd::Simd`], run
//! through `dispatch!(simd::level(), simd => kernel(simd, ..))`. Its test runs it at each of
//! [`levels`] beside a plain version.

use std::sync::LazyLock;

use fearless_simd::{Level, f32x16, prelude::*};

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
