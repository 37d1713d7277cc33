//! Multi-level filtering on columns of bytes, 64 pictures at a time.
//!
//! A byte stands for a range of values, and only the gap between two ranges is counted, so every
//! bound is below the true distance. The head of a row bounds all levels at once. Each level's
//! nodes then replace its share of that bound, until so few pictures are left that reading their
//! records is cheaper than reading more columns.

use std::ops::Range;
use std::sync::OnceLock;

use fearless_simd::{Level, dispatch, f32x16, i32x16, prelude::*, u8x64, u16x32};
use rayon::prelude::*;

use super::Candidates;
use crate::delta::Probe;
use crate::delta::gauge::Gauge;
use crate::delta::packing::{set_bits, to_byte};
use crate::delta::probe::Placement;
use crate::delta::run::{Run, Tally};
use crate::feature::Metric;
use crate::{Result, simd};

const LANES: usize = 64;
/// Blocks in a chunk: enough for long sequential reads, few enough that its bounds stay in cache.
const CHUNK: usize = 128;

pub(super) struct Columns;

/// One vector of a row, and what it adds to a placement's bound.
struct Stage {
    /// Where the vector starts in a row.
    column: usize,
    level: usize,
    /// Whether it bounds its whole level, and not one node.
    head: bool,
    norms: Vec<ByteNorm>,
}

struct ByteNorm {
    values: Range<usize>,
    kind: Kind,
    /// For each value: the bytes that may be no distance from the query's, and its gain in 256ths.
    targets: Vec<(u8, u8, u16)>,
    scale: f32,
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
                .map(|(&value, gain)| {
                    (
                        to_byte(value).saturating_sub(1),
                        to_byte(value).saturating_add(1),
                        (256.0 * gain) as u16,
                    )
                })
                .collect(),
            scale: (weight * norm.scale / 255.0) as f32,
        });
        Self { column, level, head, norms: norms.collect() }
    }

    fn all(probe: &Probe, placement: &Placement) -> Vec<Self> {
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

    fn len(&self) -> usize {
        self.norms.last().map_or(0, |norm| norm.values.end)
    }
}

/// What is known of the 64 pictures of a block.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([f32; LANES]);

/// The state of one placement on one chunk.
#[derive(Default)]
struct Sieve {
    live: Vec<u64>,
    bounds: Vec<Lanes>,
    /// By level and block: how much of the bound that level's nodes have yet to make good.
    credits: Vec<Vec<Lanes>>,
}

struct Pass<'a> {
    run: &'a Run<'a>,
    stages: &'a [Vec<Stage>],
    shelf: usize,
    /// By the first column of a vector. Fetching a column checks it, so that is left until needed.
    planes: Vec<OnceLock<Vec<&'a [u8]>>>,
}

impl Candidates for Columns {
    fn offer(&self, run: &Run) -> Result<()> {
        let stages: Vec<_> =
            run.probe.placements.iter().map(|placement| Stage::all(run.probe, placement)).collect();
        let pass = |shelf| {
            let planes = (0..run.probe.ruler.packing.row_len()).map(|_| OnceLock::new()).collect();
            Pass { run, stages: &stages, shelf, planes }
        };
        let passes: Vec<_> = (0..run.shelves.len()).map(pass).collect();
        // The limit starts loose, so chunks start small, and run one by one until they are full.
        let (mut chunks, mut size, mut sieve) = (Vec::new(), 1, Sieve::default());
        for pass in &passes {
            let (mut start, blocks) = (0, run.shelves[pass.shelf].scope.len());
            while start < blocks {
                let chunk = start..blocks.min(start + size);
                start = chunk.end;
                if size < CHUNK {
                    run.tallied(|tally| pass.search(chunk, &mut sieve, tally))?;
                    size *= 2;
                } else {
                    chunks.push((pass, chunk));
                }
            }
        }
        chunks.into_par_iter().try_for_each_init(Sieve::default, |sieve, (pass, chunk)| {
            run.tallied(|tally| pass.search(chunk, sieve, tally))
        })
    }
}

impl<'a> Pass<'a> {
    fn planes(&self, stage: &Stage) -> Result<&[&'a [u8]]> {
        if let Some(planes) = self.planes[stage.column].get() {
            return Ok(planes);
        }
        let segment = &self.run.shelves[self.shelf].segment;
        let planes = (stage.column..stage.column + stage.len())
            .map(|j| segment.plane(j))
            .collect::<Result<_>>()?;
        Ok(self.planes[stage.column].get_or_init(|| planes))
    }

    fn search(&self, chunk: Range<usize>, sieve: &mut Sieve, tally: &mut Tally) -> Result<()> {
        let levels = tally.survivors.len();
        // By level and block: the pictures that some placement brought through that level.
        let mut passed = vec![vec![0; chunk.len()]; levels];
        let mut candidates = vec![0; chunk.len()];
        for stages in self.stages {
            self.sift(stages, chunk.clone(), sieve, &mut passed)?;
            merge(&mut candidates, &sieve.live);
        }
        for (block, &word) in candidates.iter().enumerate() {
            for lane in set_bits(word) {
                let survived =
                    self.run.settle(self.shelf, LANES * (chunk.start + block) + lane, tally)?;
                passed[..survived].iter_mut().for_each(|passed| passed[block] |= 1 << lane);
            }
        }
        for (survivors, passed) in tally.survivors.iter_mut().zip(&passed) {
            *survivors += count(passed) as u64;
        }
        Ok(())
    }

    /// Leaves in `sieve.live` the pictures on which one placement may be within the limit.
    fn sift(
        &self,
        stages: &[Stage],
        chunk: Range<usize>,
        sieve: &mut Sieve,
        passed: &mut [Vec<u64>],
    ) -> Result<()> {
        sieve.live.clear();
        sieve.live.extend(&self.run.shelves[self.shelf].scope[chunk.clone()]);
        let limit = self.run.limit() as f32;
        if limit.is_infinite() {
            return Ok(());
        }
        sieve.credits.resize(passed.len(), Vec::new());
        for lanes in sieve.credits.iter_mut().chain([&mut sieve.bounds]) {
            lanes.clear();
            lanes.resize(chunk.len(), Lanes([0.0; LANES]));
        }
        let mut done = 0;
        for stage in stages {
            while !stage.head && done < stage.level {
                merge(&mut passed[done], &sieve.live);
                done += 1;
            }
            let (pictures, blocks) =
                (count(&sieve.live), sieve.live.iter().filter(|&&word| word != 0).count());
            if pictures == 0 || (stage.level > 1 && !stage.head && pictures < 2 * blocks) {
                break;
            }
            apply(simd::level(), stage, self.planes(stage)?, chunk.start, sieve, limit);
        }
        Ok(())
    }
}

fn merge(into: &mut [u64], words: &[u64]) {
    into.iter_mut().zip(words).for_each(|(into, word)| *into |= word);
}

fn count(words: &[u64]) -> usize {
    words.iter().map(|word| word.count_ones() as usize).sum()
}

/// Adds a stage to the bounds of the live blocks, which start at block `first` of the planes.
fn apply(
    level: Level,
    stage: &Stage,
    planes: &[&[u8]],
    first: usize,
    sieve: &mut Sieve,
    limit: f32,
) {
    dispatch!(level, simd => apply_with(simd, stage, planes, first, sieve, limit));
}

#[inline(always)]
fn apply_with<S: Simd>(
    simd: S,
    stage: &Stage,
    planes: &[&[u8]],
    first: usize,
    sieve: &mut Sieve,
    limit: f32,
) {
    let zero = f32x16::splat(simd, 0.0);
    let blocks = sieve.live.iter_mut().zip(&mut sieve.bounds).zip(&mut sieve.credits[stage.level]);
    for (((live, Lanes(bounds)), Lanes(credits)), block) in blocks.zip(first..) {
        if *live == 0 {
            continue;
        }
        let mut terms = [zero; 4];
        for norm in &stage.norms {
            let (planes, targets) = (&planes[norm.values.clone()], &norm.targets);
            // With the kind a constant in each arm, the loop has no branch.
            let [low, high] = match norm.kind {
                Kind::Sum => fold(simd, planes, targets, block, Kind::Sum),
                Kind::Squares => fold(simd, planes, targets, block, Kind::Squares),
                Kind::Largest => fold(simd, planes, targets, block, Kind::Largest),
            };
            let ((a, b), (c, d)) = (low.widen(), high.widen());
            for (term, sum) in terms.iter_mut().zip([a, b, c, d]) {
                let sum: f32x16<S> = sum.bitcast::<i32x16<S>>().to_float();
                *term +=
                    if matches!(norm.kind, Kind::Squares) { sum.sqrt() } else { sum } * norm.scale;
            }
        }
        let mut within = 0;
        for (quarter, term) in terms.into_iter().enumerate() {
            let lanes = 16 * quarter..16 * (quarter + 1);
            let (bounds, credits) = (&mut bounds[lanes.clone()], &mut credits[lanes.clone()]);
            let beyond = term - f32x16::from_slice(simd, credits);
            let bound = f32x16::from_slice(simd, bounds) + beyond.max(zero);
            bound.store_slice(bounds);
            (if stage.head { term } else { (-beyond).max(zero) }).store_slice(credits);
            within |= bound.simd_le(limit).to_bitmask() << lanes.start;
        }
        *live &= within;
    }
}

/// Joins the gaps of a block over `planes`. A sum that saturates is still a lower bound.
#[inline(always)]
fn fold<S: Simd>(
    simd: S,
    planes: &[&[u8]],
    targets: &[(u8, u8, u16)],
    block: usize,
    kind: Kind,
) -> [u16x32<S>; 2] {
    let mut sums = [u16x32::splat(simd, 0); 2];
    for (plane, &(low, high, gain)) in planes.iter().zip(targets) {
        let rest = &plane[LANES * block..];
        let bytes = match rest.first_chunk::<LANES>() {
            Some(bytes) => u8x64::from_slice(simd, bytes),
            None => u8x64::from_slice(simd, &padded(rest)),
        };
        let gaps = bytes.saturating_sub(high) | u8x64::splat(simd, low).saturating_sub(bytes);
        let (first, second) = gaps.widen();
        for (sum, gap) in sums.iter_mut().zip([first, second]) {
            let gap = (gap * gain) >> 8;
            *sum = match kind {
                Kind::Sum => sum.saturating_add(gap),
                Kind::Squares => sum.saturating_add(gap * gap),
                Kind::Largest => sum.max(gap),
            };
        }
    }
    sums
}

#[cold]
fn padded(rest: &[u8]) -> [u8; LANES] {
    let mut bytes = [0; LANES];
    bytes[..rest.len()].copy_from_slice(rest);
    bytes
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
            for level in simd::levels() {
                let zeros = vec![Lanes([0.0; LANES]); usize::div_ceil(pictures, LANES)];
                let mut sieve = Sieve {
                    live: vec![u64::MAX; zeros.len()],
                    bounds: zeros.clone(),
                    credits: vec![zeros],
                };
                apply(level, &stage, &planes.each_ref().map(Vec::as_slice), 0, &mut sieve, 0.15);
                for (i, vector) in vectors[1..].iter().enumerate() {
                    let bound = sieve.bounds[i / LANES].0[i % LANES];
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
