//! Searches stored descriptions, through whichever index suits the query.

use std::str::FromStr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;

use super::index::{Candidates, Index};
use super::packing::Packing;
use super::run::{Found, Run};
use super::{Probe, Ruler, Unbalanced};
use crate::simd::set_bits;
use crate::store::Segment;
use crate::tree::choose;
use crate::{Error, Result};

/// Which pictures a search may drop before it knows their distance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Filter {
    /// Only those that are proved too far. The results are those of a full scan.
    #[default]
    Exact,
    /// Those whose Δ~^(l) exceeds the threshold at any level, as in the paper. This can lose true
    /// results. Without a threshold, the distance of the last exact result serves as one.
    Paper,
    /// None.
    None,
}

impl FromStr for Filter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let all = [("exact", Self::Exact), ("paper", Self::Paper), ("none", Self::None)];
        Ok(choose("filter", text, &all, |choice| choice.0)?.1)
    }
}

/// How many results a search returns, and by what route.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Goal {
    /// The most results.
    pub k: usize,
    /// α, the greatest distance of a result.
    pub threshold: Option<f64>,
    /// Which pictures may be dropped early.
    pub filter: Filter,
    /// The index to use, if not the fastest. Only the exact filter can use one.
    pub index: Option<Index>,
}

impl Default for Goal {
    fn default() -> Self {
        Self { k: 20, threshold: None, filter: Filter::Exact, index: None }
    }
}

impl Goal {
    pub(crate) fn check(&self) -> Result<()> {
        if let Some(threshold) = self.threshold.filter(|threshold| !(0.0..=1.0).contains(threshold))
        {
            return Err(Error::Invalid(format!(
                "the threshold is {threshold}: a distance is from 0 to 1"
            )));
        }
        if self.filter != Filter::Exact && self.index.is_some_and(|index| index != Index::Scan) {
            return Err(Error::Invalid("an index needs the exact filter".into()));
        }
        Ok(())
    }
}

/// What a search by Δ did. With several threads and no threshold, the counts vary a little from
/// run to run; the results never do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Work {
    /// The index that it used.
    pub index: Index,
    /// The pictures in scope.
    pub pictures: u64,
    /// How many were left after each level, from the root down.
    pub survivors: Vec<u64>,
    /// How many had their exact vectors read.
    pub settled: u64,
}

/// A segment of descriptions, and which of them are searched.
pub(crate) struct Shelf {
    pub segment: Arc<Segment>,
    /// A bit for each view.
    pub(super) scope: Vec<u64>,
}

impl Shelf {
    pub fn new(segment: Arc<Segment>, contains: impl Fn(usize) -> bool) -> Self {
        let mut scope = vec![0; segment.len().div_ceil(64)];
        for view in (0..segment.len()).filter(|&view| contains(view)) {
            scope[view / 64] |= 1 << (view % 64);
        }
        Self { segment, scope }
    }

    /// The views in scope.
    pub(super) fn views(&self) -> impl Iterator<Item = usize> {
        self.scope
            .iter()
            .enumerate()
            .flat_map(|(word, &bits)| set_bits(bits, 64).map(move |bit| 64 * word + bit))
    }

    /// A view's description, which may be put in `buffer`.
    pub(super) fn values<'a>(
        &'a self,
        view: usize,
        packing: &Packing,
        buffer: &'a mut Vec<f32>,
    ) -> Result<&'a [f32]> {
        let record = self.segment.record(view)?;
        packing.unpack(record, buffer).ok_or_else(|| self.segment.corrupt("a tree is malformed"))
    }
}

/// Sorting the columns costs about as much as it saves this many searches.
const SEARCHES_TO_SORT: usize = 200;
/// The sizes of the columns that are worth a sorted copy, and for which there is room.
const SORTED_BYTES: std::ops::Range<u64> = 4 << 20..1 << 30;

pub(crate) struct Engine {
    pub shelves: Vec<Shelf>,
    pictures: u64,
    /// How many searches have left the choice of an index to the engine.
    searches: AtomicUsize,
    /// The indexes that have been needed so far.
    built: Mutex<Vec<(Index, Arc<dyn Candidates>)>>,
}

impl Engine {
    pub fn new(shelves: Vec<Shelf>) -> Self {
        let pictures = shelves
            .iter()
            .flat_map(|shelf| &shelf.scope)
            .map(|word| u64::from(word.count_ones()))
            .sum();
        Self { shelves, pictures, searches: 0.into(), built: Mutex::default() }
    }

    /// The nearest contents, nearest first.
    pub fn search(&self, probe: &Probe, goal: &Goal) -> Result<(Vec<Found>, Work)> {
        goal.check()?;
        let mut threshold = goal.threshold;
        if goal.filter == Filter::Paper && threshold.is_none() {
            let (exact, _) = self.search(probe, &Goal { filter: Filter::Exact, ..*goal })?;
            threshold =
                exact.last().filter(|_| exact.len() == goal.k).map(|last| last.score.distance);
        }
        let index = self.choose(probe, goal)?;
        let run = Run::new(probe, &self.shelves, goal.filter, goal.k, threshold.unwrap_or(1.0));
        self.index(index, &probe.ruler)?.offer(&run)?;
        let (found, tally) = run.finish();
        Ok((
            found,
            Work {
                index,
                pictures: self.pictures,
                survivors: tally.survivors,
                settled: tally.settled,
            },
        ))
    }

    /// Makes later searches faster, if the pictures are many enough for that.
    pub fn prepare(&self, ruler: &Ruler) -> Result<()> {
        if SORTED_BYTES.contains(&(self.pictures * ruler.packing.row_len() as u64)) {
            self.index(Index::Sorted, ruler)?;
        }
        Ok(())
    }

    fn choose(&self, probe: &Probe, goal: &Goal) -> Result<Index> {
        if goal.filter != Filter::Exact || probe.ruler.unbalanced != Unbalanced::Visual {
            return Ok(Index::Scan);
        }
        let wants_all = goal.threshold.is_none() && goal.k as u64 >= self.pictures / 2;
        if let Some(index) = goal.index.or(wants_all.then_some(Index::Scan)) {
            return Ok(index);
        }
        if self.searches.fetch_add(1, Relaxed) == SEARCHES_TO_SORT {
            self.prepare(&probe.ruler)?;
        }
        Ok(self.ready(Index::Sorted, &probe.ruler).map_or(Index::Columns, |_| Index::Sorted))
    }

    fn ready(&self, index: Index, ruler: &Ruler) -> Option<Arc<dyn Candidates>> {
        let built = self.built.lock().unwrap_or_else(PoisonError::into_inner);
        let found = built.iter().find(|(kind, ready)| *kind == index && ready.serves(ruler));
        found.map(|(_, ready)| ready.clone())
    }

    fn index(&self, index: Index, ruler: &Ruler) -> Result<Arc<dyn Candidates>> {
        if let Some(ready) = self.ready(index, ruler) {
            return Ok(ready);
        }
        // Not under the lock: a thread that waits inside rayon may start another search.
        let ready = index.build(&self.shelves, ruler)?;
        let mut built = self.built.lock().unwrap_or_else(PoisonError::into_inner);
        built.retain(|(kind, _)| *kind != index);
        built.push((index, ready.clone()));
        Ok(ready)
    }
}
