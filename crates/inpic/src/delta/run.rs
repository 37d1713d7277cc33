//! One search in progress: it settles the pictures that an index offers, and keeps the nearest.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use super::probe::{Cutoff, loosened};
use super::{Filter, Probe, Score, Shelf};
use crate::Result;
use crate::store::ContentHash;

/// The best view of one content.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Found {
    pub content: ContentHash,
    pub shelf: usize,
    pub view: usize,
    pub score: Score,
}

/// The nearest contents so far. Ties go by hash, so the order of offers does not matter.
#[derive(Default)]
struct Nearest {
    /// Distances are not negative, so their bits sort as they do.
    order: BTreeSet<(u64, ContentHash)>,
    found: HashMap<ContentHash, Found>,
}

/// Shared by the threads of a search.
pub(super) struct Run<'a> {
    pub probe: &'a Probe,
    pub shelves: &'a [Shelf],
    filter: Filter,
    k: usize,
    threshold: f64,
    /// The bits of the distance past which nothing can be among the results any more.
    limit: AtomicU64,
    nearest: Mutex<Nearest>,
    total: Mutex<Tally>,
}

/// One thread's counts, and its room to unpack records in.
#[derive(Default)]
pub(super) struct Tally {
    /// By level.
    pub survivors: Vec<u64>,
    pub settled: u64,
    buffer: Vec<f32>,
}

impl Tally {
    /// Counts `pictures` that survived the first `levels` levels.
    pub fn count(&mut self, levels: usize, pictures: u64) {
        self.survivors.iter_mut().take(levels).for_each(|survivors| *survivors += pictures);
    }
}

impl<'a> Run<'a> {
    pub fn new(
        probe: &'a Probe,
        shelves: &'a [Shelf],
        filter: Filter,
        k: usize,
        threshold: f64,
    ) -> Self {
        let survivors = vec![0; probe.ruler.packing.tree.depth() + 1];
        let (limit, total) =
            (threshold.to_bits().into(), Tally { survivors, ..Tally::default() }.into());
        Self { probe, shelves, filter, k, threshold, limit, nearest: Mutex::default(), total }
    }

    /// A picture whose lower bound exceeds this need not be settled.
    pub fn limit(&self) -> f64 {
        loosened(f64::from_bits(self.limit.load(Relaxed)))
    }

    /// Does `work` with a tally of its own, and adds that to the total.
    pub fn tallied(&self, work: impl FnOnce(&mut Tally) -> Result<()>) -> Result<()> {
        let survivors = vec![0; self.probe.ruler.packing.tree.depth() + 1];
        let mut tally = Tally { survivors, ..Tally::default() };
        work(&mut tally)?;
        let mut total = self.total.lock().unwrap_or_else(PoisonError::into_inner);
        total.settled += tally.settled;
        total.survivors.iter_mut().zip(tally.survivors).for_each(|(total, own)| *total += own);
        Ok(())
    }

    /// Computes a view's distance and keeps it if it is near enough. Returns how many levels it
    /// survived.
    pub fn settle(&self, shelf: usize, view: usize, tally: &mut Tally) -> Result<usize> {
        tally.settled += 1;
        let limit = f64::from_bits(self.limit.load(Relaxed));
        let cutoff = match self.filter {
            Filter::Exact => Cutoff::Cumulative(limit),
            Filter::Paper => Cutoff::ByLevel(self.threshold),
            Filter::None => Cutoff::Cumulative(f64::INFINITY),
        };
        let values =
            self.shelves[shelf].values(view, &self.probe.ruler.packing, &mut tally.buffer)?;
        match self.probe.score_within(values, cutoff) {
            Ok(score) if score.distance <= limit => {
                self.keep(Found {
                    content: self.shelves[shelf].segment.content(view)?,
                    shelf,
                    view,
                    score,
                });
            }
            Ok(_) => {}
            Err(level) => return Ok(level),
        }
        Ok(tally.survivors.len())
    }

    fn keep(&self, found: Found) {
        let Nearest { order, found: kept } =
            &mut *self.nearest.lock().unwrap_or_else(PoisonError::into_inner);
        let key = |found: &Found| (found.score.distance.to_bits(), found.content);
        if let Some(other) = kept.get(&found.content) {
            if (key(other), other.view) <= (key(&found), found.view) {
                return;
            }
            order.remove(&key(other));
        }
        order.insert(key(&found));
        kept.insert(found.content, found);
        if order.len() > self.k
            && let Some((_, farthest)) = order.pop_last()
        {
            kept.remove(&farthest);
        }
        if order.len() == self.k
            && let Some(&(distance, _)) = order.last()
        {
            self.limit.store(distance, Relaxed);
        }
    }

    /// The results, nearest first, and the counts.
    pub fn finish(self) -> (Vec<Found>, Tally) {
        let Nearest { order, found } =
            self.nearest.into_inner().unwrap_or_else(PoisonError::into_inner);
        let total = self.total.into_inner().unwrap_or_else(PoisonError::into_inner);
        (order.iter().map(|(_, content)| found[content]).collect(), total)
    }
}
