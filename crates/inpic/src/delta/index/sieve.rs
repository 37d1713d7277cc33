//! Lower bounds on Δ from columns of bytes, 64 pictures at a time.
//!
//! A byte stands for a range of values, and only the gap between two ranges is counted, so every
//! bound is below the true distance. The head of a row bounds all levels at once. Each level's
//! nodes then replace its share of that bound.

use std::ops::Range;

use fearless_simd::{Level, dispatch, f32x16, i32x16, prelude::*, u8x64, u16x32};

use crate::delta::Probe;
use crate::delta::gauge::Gauge;
use crate::delta::packing::to_byte;
use crate::delta::probe::Placement;
use crate::feature::Metric;
use crate::simd;

/// The pictures in a block.
pub(super) const LANES: usize = 64;
/// How many blocks are being loaded while one is summed.
const AHEAD: usize = 4;

/// The bytes of one vector in every row: a plane for each value.
pub(super) struct Planes<'a> {
    pub planes: Vec<&'a [u8]>,
    /// How far apart the blocks of a plane start.
    pub stride: usize,
}

impl Planes<'_> {
    /// Starts to load the vector that lies `skipped` vectors after this one in a block, if the
    /// block's columns follow each other.
    #[inline(always)]
    fn prefetch(&self, block: usize, skipped: usize) {
        let (len, first) = (LANES * self.planes.len(), self.planes[0]);
        if self.stride > LANES {
            let start = self.stride * block + skipped * len;
            simd::prefetch(first.get(start..start + len).unwrap_or_default());
        }
    }

    /// A block filled up with zeros, if it is short, as the last may be.
    #[inline(always)]
    fn padded(&self, block: usize) -> Option<Vec<[u8; LANES]>> {
        let start = self.stride * block;
        let pad = |plane: &&[u8]| std::array::from_fn(|i| plane.get(start + i).map_or(0, |&b| b));
        (self.planes[0].len() < start + LANES).then(|| self.planes.iter().map(pad).collect())
    }
}

/// One vector of a row, and what it adds to a placement's bound.
pub(super) struct Stage {
    /// Where the vector starts in a row.
    pub column: usize,
    pub level: usize,
    /// Whether it bounds its whole level, and not one node.
    pub head: bool,
    norms: Vec<ByteNorm>,
}

struct ByteNorm {
    values: Range<usize>,
    kind: Kind,
    targets: Vec<Target>,
    /// Whether any gain is below 1.
    weighted: bool,
    scale: f32,
}

/// The bytes that may be no distance from one value of the query, and its gain in 256ths.
struct Target {
    low: u8,
    high: u8,
    gain: u16,
}

#[derive(Clone, Copy)]
enum Kind {
    Sum,
    Squares,
    Largest,
}

impl Stage {
    fn new(
        gauge: &Gauge,
        query: &[f32],
        weight: f64,
        column: usize,
        level: usize,
        head: bool,
    ) -> Self {
        let norms = gauge.norms.iter().map(|norm| ByteNorm {
            values: norm.values.clone(),
            // A norm never grows with p, so the next of these three bounds any other.
            kind: match norm.metric {
                Metric::L1 => Kind::Sum,
                metric if metric.exponent() <= 2.0 => Kind::Squares,
                _ => Kind::Largest,
            },
            targets: (query[norm.values.clone()].iter().zip(&norm.gains))
                .map(|(&value, gain)| Target {
                    low: to_byte(value).saturating_sub(1),
                    high: to_byte(value).saturating_add(1),
                    gain: (256.0 * gain) as u16,
                })
                .collect(),
            weighted: norm.gains.iter().any(|&gain| gain < 1.0),
            scale: (weight * norm.scale / 255.0) as f32,
        });
        Self { column, level, head, norms: norms.collect() }
    }

    /// The stages of a placement: those of the head, and then its nodes from the root down.
    pub fn all(probe: &Probe, placement: &Placement) -> Vec<Self> {
        let ruler = &probe.ruler;
        let head = probe.head_terms(placement).into_iter();
        let head = head.map(|term| {
            Self::new(
                ruler.gauge(term.root),
                &term.query,
                term.weight,
                term.column,
                term.level,
                true,
            )
        });
        let nodes = placement.pairs.iter().filter(|pair| pair.node > 0).filter_map(|pair| {
            let (column, weight) =
                (ruler.packing.node_column(pair.node)?, pair.weight / placement.total);
            Some(Self::new(
                &ruler.node,
                &probe.vectors[pair.query..],
                weight,
                column,
                pair.level,
                false,
            ))
        });
        head.chain(nodes).collect()
    }

    /// The number of values in the vector.
    pub fn len(&self) -> usize {
        self.norms.last().map_or(0, |norm| norm.values.end)
    }

    /// For each value, a byte that is no distance from the query's.
    pub fn bytes(&self) -> impl Iterator<Item = u8> {
        self.norms
            .iter()
            .flat_map(|norm| &norm.targets)
            .map(|target| target.low.midpoint(target.high))
    }
}

/// What is known of the 64 pictures of a block.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([[f32; 16]; 4]);

/// The state of one placement on some blocks.
#[derive(Default)]
pub(super) struct Sieve {
    /// For each block, a bit for each picture that may still be within the limit.
    pub live: Vec<u64>,
    /// The places in `live` of the blocks that have any.
    places: Vec<usize>,
    bounds: Vec<Lanes>,
    /// By level and block: how much of the bound that level's nodes have yet to make good.
    credits: Vec<Vec<Lanes>>,
}

impl Sieve {
    /// Starts afresh on blocks whose pictures are `live`, for a tree of so many `levels`.
    pub fn reset(&mut self, live: impl Iterator<Item = u64>, levels: usize) {
        self.live.clear();
        self.live.extend(live);
        self.places.clear();
        self.places.extend((0..self.live.len()).filter(|&place| self.live[place] != 0));
        self.credits.resize(levels, Vec::new());
        for lanes in self.credits.iter_mut().chain([&mut self.bounds]) {
            lanes.clear();
            lanes.resize(self.live.len(), Lanes([[0.0; 16]; 4]));
        }
    }

    /// The bound of each picture so far.
    pub fn bounds(&self) -> impl Iterator<Item = f32> {
        self.bounds.iter().flat_map(|lanes| lanes.0.as_flattened()).copied()
    }

    /// Adds a stage to the bounds, and drops the pictures past `limit`. `blocks` says where each of
    /// the sieve's lies in `planes`.
    pub fn apply(
        &mut self,
        level: Level,
        stage: &Stage,
        planes: &Planes,
        blocks: &[usize],
        limit: f32,
    ) {
        dispatch!(level, simd => apply(simd, stage, planes, blocks, self, limit));
        self.places.retain(|&place| self.live[place] != 0);
    }

    /// Whether no picture is left.
    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }
}

#[inline(always)]
fn apply<S: Simd>(
    simd: S,
    stage: &Stage,
    planes: &Planes,
    blocks: &[usize],
    sieve: &mut Sieve,
    limit: f32,
) {
    let zero = f32x16::splat(simd, 0.0);
    // Reads run ahead of the sums, since the live blocks lie too far apart for the processor to guess.
    let places = &sieve.places;
    places.iter().take(AHEAD).for_each(|&place| planes.prefetch(blocks[place], 0));
    for (number, &place) in places.iter().enumerate() {
        if let Some(&later) = places.get(number + AHEAD) {
            planes.prefetch(blocks[later], 0);
        }
        let (start, short, whole);
        let block = match planes.padded(blocks[place]) {
            None => {
                start = planes.stride * blocks[place];
                &planes.planes
            }
            Some(padded) => {
                (start, short) = (0, padded);
                whole = Vec::from_iter(short.iter().map(|plane| &plane[..]));
                &whole
            }
        };
        let mut terms = [zero; 4];
        for norm in &stage.norms {
            let (planes, targets) = (&block[norm.values.clone()], &norm.targets);
            // With the choices constant in each arm, the loop has no branch.
            let [low, high] = match (norm.kind, norm.weighted) {
                (Kind::Sum, false) => fold(simd, planes, targets, start, Kind::Sum, false),
                (Kind::Sum, true) => fold(simd, planes, targets, start, Kind::Sum, true),
                (Kind::Squares, false) => fold(simd, planes, targets, start, Kind::Squares, false),
                (Kind::Squares, true) => fold(simd, planes, targets, start, Kind::Squares, true),
                (Kind::Largest, _) => fold(simd, planes, targets, start, Kind::Largest, true),
            };
            let ((a, b), (c, d)) = (low.widen(), high.widen());
            for quarter in 0..4 {
                let sum: f32x16<S> = [a, b, c, d][quarter].bitcast::<i32x16<S>>().to_float();
                let length = if matches!(norm.kind, Kind::Squares) { sum.sqrt() } else { sum };
                terms[quarter] += length * norm.scale;
            }
        }
        let (bounds, credits) = (&mut sieve.bounds[place], &mut sieve.credits[stage.level][place]);
        let mut within = 0;
        for (quarter, &term) in terms.iter().enumerate() {
            let (bounds, credits) = (&mut bounds.0[quarter], &mut credits.0[quarter]);
            let beyond = term - f32x16::from_slice(simd, credits);
            let bound = f32x16::from_slice(simd, bounds) + beyond.max(zero);
            bound.store_slice(bounds);
            (if stage.head { term } else { (-beyond).max(zero) }).store_slice(credits);
            within |= bound.simd_le(limit).to_bitmask() << (16 * quarter);
        }
        sieve.live[place] &= within;
        if sieve.live[place] != 0 {
            planes.prefetch(blocks[place], 1);
        }
    }
}

/// Joins the gaps of the block at `start` over `planes`. A sum that saturates is still a lower bound.
#[inline(always)]
fn fold<S: Simd>(
    simd: S,
    planes: &[&[u8]],
    targets: &[Target],
    start: usize,
    kind: Kind,
    weighted: bool,
) -> [u16x32<S>; 2] {
    let [mut evens, mut odds] = [u16x32::splat(simd, 0); 2];
    for (plane, target) in planes.iter().enumerate().map(|(j, plane)| (plane, &targets[j])) {
        let bytes = u8x64::from_slice(simd, &plane[start..][..LANES]);
        let below = u8x64::splat(simd, target.low).saturating_sub(bytes);
        let gaps: u16x32<S> = (bytes.saturating_sub(target.high) | below).bitcast();
        let (mut even, mut odd) = (gaps & 255, gaps >> 8);
        if weighted {
            (even, odd) = ((even * target.gain) >> 8, (odd * target.gain) >> 8);
        }
        (evens, odds) = (kind.join(evens, even), kind.join(odds, odd));
    }
    [evens.zip_low(odds), evens.zip_high(odds)]
}

impl Kind {
    #[inline(always)]
    fn join<S: Simd>(self, sum: u16x32<S>, gap: u16x32<S>) -> u16x32<S> {
        match self {
            Self::Sum => sum.saturating_add(gap),
            Self::Squares => sum.saturating_add(gap * gap),
            Self::Largest => sum.max(gap),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::delta::Measure;

    #[test]
    fn bounds_lie_just_below_the_distance_at_every_level() {
        let mut random = fastrand::Rng::with_seed(5);
        for (metric, pictures) in [("l1", 1), ("l2", 64), ("linf", 150)] {
            let text = format!(
                "features = [{{ name = 'mean', metric = '{metric}', dimensions = [1, 0.5, 0.9] }}]"
            );
            let gauge = text.parse::<Measure>().unwrap().compile().unwrap().1.node;
            let vectors: Vec<[f32; 3]> =
                (0..=pictures).map(|_| [(); 3].map(|()| 0.5 * random.f32())).collect();
            let planes = [0, 1, 2]
                .map(|j| vectors[1..].iter().map(|vector| to_byte(vector[j])).collect::<Vec<_>>());
            let stage = Stage::new(&gauge, &vectors[0], 1.0, 0, 0, true);
            let planes =
                Planes { planes: planes.iter().map(Vec::as_slice).collect(), stride: LANES };
            let blocks: Vec<usize> = (0..usize::div_ceil(pictures, LANES)).collect();
            for level in simd::levels() {
                let mut sieve = Sieve::default();
                sieve.reset(blocks.iter().map(|_| u64::MAX), 1);
                sieve.apply(level, &stage, &planes, &blocks, 0.15);
                for (i, (vector, bound)) in vectors[1..].iter().zip(sieve.bounds()).enumerate() {
                    assert!(
                        (-1e-6..0.016)
                            .contains(&(gauge.delta(&vectors[0], vector) - f64::from(bound)))
                    );
                    assert_eq!(sieve.live[i / LANES] >> (i % LANES) & 1 == 1, bound <= 0.15);
                }
            }
        }
    }
}
