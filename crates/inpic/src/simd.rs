//! Run-time choice of the instruction set.
//!
//! A kernel is an `#[inline(always)]` function that is generic over [`fearless_simd::Simd`], run
//! through `dispatch!(simd::level(), simd => kernel(simd, ..))`. Its test runs it at each of
//! [`levels`] beside a plain version.

use std::sync::LazyLock;

use fearless_simd::Level;

/// The best instruction set of this processor.
pub(crate) fn level() -> Level {
    static LEVEL: LazyLock<Level> = LazyLock::new(Level::new);
    *LEVEL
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
