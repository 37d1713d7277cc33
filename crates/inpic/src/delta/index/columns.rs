//! Multi-level filtering: blocks of rows go through a [`Sieve`] stage by stage, and the pictures
//! that are left are settled from their records.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::Candidates;
use super::sieve::{LANES, Planes, Sieve, Stage};
use crate::delta::Shelf;
use crate::delta::run::{Run, Tally};
use crate::simd::set_bits;
use crate::{Result, simd};

/// Blocks in a chunk: enough for long sequential reads, few enough that its bounds stay in cache.
pub(super) const CHUNK: usize = 64;

/// Rows in blocks of [`LANES`].
pub(super) trait Table: Sync {
    /// The vector of `len` values that starts at `column` of the rows.
    fn planes(&self, column: usize, len: usize) -> Result<Planes<'_>>;

    /// A bit for each row of a block that is searched.
    fn scope(&self, block: usize) -> u64;

    /// The shelf and the view of a row.
    fn picture(&self, row: usize) -> (usize, usize);
}

/// A shelf, with its number.
impl Table for (usize, &Shelf) {
    fn planes(&self, column: usize, len: usize) -> Result<Planes<'_>> {
        let planes = (column..column + len).map(|j| self.1.segment.plane(j));
        Ok(Planes { planes: planes.collect::<Result<_>>()?, stride: LANES })
    }

    fn scope(&self, block: usize) -> u64 {
        self.1.scope[block]
    }

    fn picture(&self, row: usize) -> (usize, usize) {
        (self.0, row)
    }
}

/// Filters the segments as they are stored.
pub(super) struct Columns;

impl Candidates for Columns {
    fn offer(&self, run: &Run) -> Result<()> {
        let (stages, shelves) = (stages(run), Vec::from_iter(run.shelves.iter().enumerate()));
        shelves.par_iter().try_for_each(|shelf| {
            let (pass, blocks) = (Pass::new(run, &stages, shelf), 0..shelf.1.scope.len());
            let blocks = Vec::from_iter(blocks);
            let (first, rest) = blocks.split_at(blocks.len().min(CHUNK));
            pass.warm_up(first)?;
            pass.search(rest)
        })
    }
}

/// The stages of each placement.
pub(super) fn stages(run: &Run) -> Vec<Vec<Stage>> {
    run.probe.placements.iter().map(|placement| Stage::all(run.probe, placement)).collect()
}

/// One search of one table.
pub(super) struct Pass<'a> {
    run: &'a Run<'a>,
    stages: &'a [Vec<Stage>],
    table: &'a dyn Table,
    /// By the first column of a vector. Fetching a column checks it, so that is left until needed.
    planes: Vec<OnceLock<Planes<'a>>>,
}

impl<'a> Pass<'a> {
    pub fn new(run: &'a Run, stages: &'a [Vec<Stage>], table: &'a dyn Table) -> Self {
        let planes = (0..run.probe.ruler.packing.row_len()).map(|_| OnceLock::new()).collect();
        Self { run, stages, table, planes }
    }

    /// Searches `blocks` in order, in chunks that start small because the limit starts loose.
    pub fn warm_up(&self, mut blocks: &[usize]) -> Result<()> {
        let (mut size, mut sieve) = (1, Sieve::default());
        self.run.tallied(|tally| {
            while !blocks.is_empty() {
                let (chunk, rest) = blocks.split_at(size.min(blocks.len()));
                self.search_chunk(chunk, &mut sieve, tally)?;
                (blocks, size) = (rest, 2 * size);
            }
            Ok(())
        })
    }

    /// Searches `blocks` on all threads.
    pub fn search(&self, blocks: &[usize]) -> Result<()> {
        blocks.par_chunks(CHUNK).try_for_each_init(Sieve::default, |sieve, chunk| {
            self.run.tallied(|tally| self.search_chunk(chunk, sieve, tally))
        })
    }

    fn planes(&self, stage: &Stage) -> Result<&Planes<'a>> {
        if let Some(planes) = self.planes[stage.column].get() {
            return Ok(planes);
        }
        let planes = self.table.planes(stage.column, stage.len())?;
        Ok(self.planes[stage.column].get_or_init(|| planes))
    }

    fn search_chunk(&self, chunk: &[usize], sieve: &mut Sieve, tally: &mut Tally) -> Result<()> {
        // By level and block: the pictures that some placement brought through that level.
        let mut passed = vec![vec![0; chunk.len()]; tally.survivors.len()];
        let mut candidates = vec![0; chunk.len()];
        for stages in self.stages {
            self.sift(stages, chunk, sieve, &mut passed)?;
            merge(&mut candidates, &sieve.live);
        }
        for (place, (&word, block)) in candidates.iter().zip(chunk).enumerate() {
            for lane in set_bits(word, 64) {
                let (shelf, view) = self.table.picture(LANES * block + lane);
                let survived = self.run.settle(shelf, view, tally)?;
                passed[..survived].iter_mut().for_each(|passed| passed[place] |= 1 << lane);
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
        chunk: &[usize],
        sieve: &mut Sieve,
        passed: &mut [Vec<u64>],
    ) -> Result<()> {
        sieve.reset(chunk.iter().map(|&block| self.table.scope(block)), passed.len());
        let (limit, mut done) = (self.run.limit() as f32, 0);
        for stage in if limit.is_finite() { stages } else { &[] } {
            while !stage.head && done < stage.level {
                merge(&mut passed[done], &sieve.live);
                done += 1;
            }
            if sieve.is_empty() {
                break;
            }
            sieve.apply(simd::level(), stage, self.planes(stage)?, chunk, limit);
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
