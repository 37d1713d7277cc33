//! The vector loops of the engine.

use fearless_simd::{Level, Simd, SimdBase, SimdInt, SimdIntElement, SimdMask, dispatch, u8x64};

use super::array::Bin;

/// How many symbols [`missing`] compares at once.
pub(super) const BLOCK: usize = 64;
/// How far past the end of a grid [`sum`] may read and write.
pub(super) const OVERRUN: usize = 128;

/// A count. Sums stop at the type's maximum, which loses nothing if the query is no larger.
pub(super) trait Count: SimdIntElement + Ord + Default + From<bool> + Into<u32> {
    type Vector<S: Simd>: SimdInt<S, Element = Self>;

    fn saturated(count: u32) -> Self;
}

impl Count for u16 {
    type Vector<S: Simd> = S::u16s;

    #[inline(always)]
    fn saturated(count: u32) -> Self {
        count.min(Self::MAX.into()) as Self
    }
}

impl Count for u32 {
    type Vector<S: Simd> = S::u32s;

    #[inline(always)]
    fn saturated(count: u32) -> Self {
        count
    }
}

/// Where the values of a sum come from and go to in an arena.
pub(super) struct Sum<'a, T> {
    pub target: usize,
    pub length: usize,
    /// The start and the cap of each term. None may start a little before `target`.
    pub terms: &'a [(usize, T)],
    /// The start of the values that the sum is held to.
    pub limit: Option<usize>,
}

pub(super) fn sum<T: Count>(level: Level, arena: &mut [T], job: &Sum<T>) {
    dispatch!(level, simd => sum_with(simd, arena, job));
}

#[inline(always)]
fn sum_with<S: Simd, T: Count>(simd: S, arena: &mut [T], job: &Sum<T>) {
    let width = T::Vector::<S>::LEN;
    for done in (0..job.length).step_by(4 * width) {
        let mut sums = [T::Vector::<S>::splat(simd, T::default()); 4];
        for &(start, cap) in job.terms {
            let values = &arena[start + done..][..4 * width];
            let cap = T::Vector::<S>::splat(simd, cap);
            for i in 0..4 {
                let term = T::Vector::<S>::from_slice(simd, &values[i * width..][..width]);
                sums[i] = sums[i].saturating_add(term.min(cap));
            }
        }
        if let Some(start) = job.limit {
            let values = &arena[start + done..][..4 * width];
            for i in 0..4 {
                sums[i] =
                    sums[i].min(T::Vector::<S>::from_slice(simd, &values[i * width..][..width]));
            }
        }
        let target = &mut arena[job.target + done..][..4 * width];
        for i in 0..4 {
            sums[i].store_slice(&mut target[i * width..][..width]);
        }
    }
}

/// Sets each count to whether its symbol is `bin`.
pub(super) fn mark<T: Count>(level: Level, symbols: &[u8], bin: u8, counts: &mut [T]) {
    dispatch!(level, _ => for (count, &symbol) in counts.iter_mut().zip(symbols) {
        *count = T::from(symbol == bin);
    });
}

pub(super) fn narrow<T: Count>(level: Level, wide: &[u32], counts: &mut [T]) {
    dispatch!(level, _ => for (count, &wide) in counts.iter_mut().zip(wide) {
        *count = T::saturated(wide);
    });
}

pub(super) fn peak<T: Count>(level: Level, counts: &[T]) -> u32 {
    dispatch!(level, _ => {
        let mut peak = T::default();
        for &count in counts {
            peak = peak.max(count);
        }
        peak.into()
    })
}

/// How many of the `wanted` samples of each of `bins` are not among `symbols`.
pub(super) fn missing(level: Level, symbols: &[[u8; BLOCK]], bins: &[Bin], wanted: &[u32]) -> u32 {
    dispatch!(level, simd => {
        let mut missing = 0;
        for (&(_, bin), &wanted) in bins.iter().zip(wanted).filter(|(_, wanted)| **wanted > 0) {
            let mut found = 0;
            for block in symbols {
                found += u8x64::from_slice(simd, block).simd_eq(bin).to_bitmask().count_ones();
            }
            missing += wanted.saturating_sub(found);
        }
        missing
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<T: Count + std::fmt::Debug>(top: u32) {
        let mut random = fastrand::Rng::with_seed(1);
        for length in [1, 31, 128, 300] {
            let arena: Vec<T> = (0..2000).map(|_| T::saturated(random.u32(..top))).collect();
            let terms = [(1000, top), (1003, top / 2), (7, top)].map(|(s, c)| (s, T::saturated(c)));
            for limit in [None, Some(501)] {
                let plain = |i: usize| {
                    let capped = terms.map(|(start, cap)| arena[start + i].min(cap).into());
                    let sum = T::saturated(capped.into_iter().fold(0, u32::saturating_add));
                    limit.map_or(sum, |start| sum.min(arena[start + i]))
                };
                let expected: Vec<T> = (0..length).map(plain).collect();
                for level in crate::simd::levels() {
                    let mut arena = arena.clone();
                    sum(level, &mut arena, &Sum { target: 1000, length, terms: &terms, limit });
                    assert_eq!(arena[1000..][..length], expected);
                    assert_eq!(peak(level, &expected), (*expected.iter().max().unwrap()).into());
                }
            }
        }
    }

    #[test]
    fn missing_samples_are_counted_at_every_level() {
        let symbols = [std::array::from_fn(|i| (i % 3) as u8), [1; BLOCK]];
        for level in crate::simd::levels() {
            assert_eq!(missing(level, &symbols, &[(0, 0), (0, 1), (0, 7)], &[20, 90, 4]), 5 + 4);
        }
    }

    #[test]
    fn sums_match_plain_ones_at_every_level() {
        check::<u16>(u16::MAX.into());
        check::<u32>(u32::MAX);
    }
}
