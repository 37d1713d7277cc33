//! The search of many items, best first.
//!
//! Each item waits in one queue under a key that none of its windows comes before. Threads take the
//! first item and tighten its key, from coarse nodes and then from leaves; only an item that is
//! still first after that has its samples read. The search ends when the first key is after the
//! last result wanted, so the answer does not depend on the number of threads.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::panic::resume_unwind;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::descent::{self, Descent, Seed};
use super::exact::Windows;
use super::items::Items;
use super::options::{Match, Method, Outcome, SearchOptions, Work};
use super::query::Query;
use super::ranking::{Key, Ranking};
use super::region::{Region, volume};
use super::sweep::{self, Bounds};
use super::tree::Tree;
use crate::{Error, Result};

impl Query {
    /// The windows of `items` that are nearest to the query. An item that is shorter than the query
    /// on any axis has none.
    pub fn search(&self, items: &dyn Items, options: &SearchOptions) -> Result<Outcome> {
        options.validate()?;
        let limit = options.limit.unwrap_or(usize::MAX);
        if limit == 0 || options.per_item == 0 {
            return Ok(Outcome::default());
        }
        let waiting = |item| Waiting { key: Key::new(0.0, item, [0; 3]), passes: 0, origins: None };
        let shared = Mutex::new(Shared {
            queue: (0..items.count()).map(|item| Reverse(waiting(item))).collect(),
            ranking: Ranking::new(limit, Key::last_at(options.threshold.unwrap_or(f64::INFINITY))),
            work: Work::default(),
        });
        let search = Search { query: self, items, options, shared };
        match rayon::current_num_threads().min(items.count()) {
            0 | 1 => search.drain()?,
            // Threads of their own, as `items` may wait for disks and for memory, which rayon's must not.
            threads => std::thread::scope(|scope| {
                let workers: Vec<_> =
                    (0..threads).map(|_| scope.spawn(|| search.drain())).collect();
                workers.into_iter().try_for_each(|w| w.join().unwrap_or_else(|p| resume_unwind(p)))
            })?,
        }
        let shared = search.lock();
        let matches = shared.ranking.keys.iter().map(|key| Match {
            item: key.item,
            origin: key.origin[3 - self.k..].to_vec(),
            distance: key.distance(),
        });
        Ok(Outcome { matches: matches.collect(), work: shared.work })
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Waiting {
    key: Key,
    /// How many levels of its tree have been used for bounds.
    passes: usize,
    /// The origins that those left open.
    origins: Option<Region>,
}

struct Shared {
    queue: BinaryHeap<Reverse<Waiting>>,
    ranking: Ranking,
    work: Work,
}

struct Search<'a> {
    query: &'a Query,
    items: &'a dyn Items,
    options: &'a SearchOptions,
    shared: Mutex<Shared>,
}

impl Search<'_> {
    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn ceiling(&self) -> Key {
        self.lock().ranking.ceiling
    }

    fn drain(&self) -> Result<()> {
        let mut work = Work::default();
        loop {
            let mut shared = self.lock();
            let ceiling = shared.ranking.ceiling;
            let Some(Reverse(next)) = shared.queue.pop().filter(|next| next.0.key <= ceiling)
            else {
                shared.work += work;
                return Ok(());
            };
            drop(shared);
            self.advance(next, &mut work).inspect_err(|_| self.lock().queue.clear())?;
        }
    }

    /// Works on an item until it is ruled out, overtaken or settled.
    fn advance(&self, mut waiting: Waiting, work: &mut Work) -> Result<()> {
        let (query, options, item) = (self.query, self.options, waiting.key.item);
        let tree = self.tree(item)?;
        let all = Region::origins(tree.shape, query.shape);
        if all.is_empty() {
            return Ok(());
        }
        let approximate = !matches!(options.method, Method::Exact | Method::Brute);
        let mut origins = waiting.origins.unwrap_or(all);
        let mut seeds = None;
        if approximate && descent::suffices(&tree, query, options.method) {
            let found = Descent { query, options, tree: &tree, samples: None, work }.seeds();
            let Some(reach) = descent::reach(query, options, &found) else { return Ok(()) };
            (origins, seeds) = (reach.intersection(&all), Some(found));
        }

        let sides = self.passes(&tree);
        let mut bounds = None;
        // The cells' own bounds are not kept in the queue, so the last pass is repeated for them.
        let repeat = usize::from(!approximate && waiting.passes == sides.len());
        for (pass, &side) in sides.iter().enumerate().skip(waiting.passes.saturating_sub(repeat)) {
            let cutoff = self.ceiling().distance();
            work.bounds += volume(origins.cells(side).shape) as u64;
            let Some(found) = sweep::bounds(query, &tree, side, origins, cutoff) else {
                return Ok(());
            };
            let Some(open) = found.within(found.cells, cutoff) else { return Ok(()) };
            if !approximate {
                origins = open.intersection(&origins);
            }
            let least = found.values.iter().copied().fold(f64::INFINITY, f64::min);
            let key = Key::new(least.max(waiting.key.distance()), item, [0; 3]);
            let fresh = pass >= waiting.passes;
            waiting = Waiting { key, passes: pass + 1, origins: Some(origins) };
            if fresh && options.limit.is_some() {
                let mut shared = self.lock();
                if shared.queue.peek().is_some_and(|first| first.0.key < key) {
                    shared.queue.push(Reverse(waiting));
                    return Ok(());
                }
            }
            bounds = Some(found);
        }
        if waiting.key > self.ceiling() {
            return Ok(());
        }
        self.settle(item, &tree, origins, bounds, seeds, work)
    }

    /// Reads an item's samples, and offers its best windows.
    fn settle(
        &self,
        item: usize,
        tree: &Tree,
        origins: Region,
        bounds: Option<Bounds>,
        seeds: Option<Vec<Seed>>,
        work: &mut Work,
    ) -> Result<()> {
        let (query, options) = (self.query, self.options);
        work.loaded += 1;
        let needed = origins.swept_by(query.shape);
        let (start, shape) = (&needed.start[3 - query.k..], &needed.shape[3 - query.k..]);
        let Some(samples) = self.items.samples(item, start, shape)? else { return Ok(()) };
        if samples.shape() != shape || samples.features.len() != query.feature_count {
            return Err(Error::Invalid(format!("the samples of item {item} do not fit its tree")));
        }
        let windows = Windows { query, item, origins, samples };
        let capacity = options.per_item.min(options.limit.unwrap_or(usize::MAX));
        let mut ranking = Ranking::new(capacity, self.ceiling());
        match (options.method, bounds) {
            (Method::Exact, Some(bounds)) => windows.best_first(bounds, &mut ranking, work),
            (Method::Exact | Method::Brute, _) => windows.brute_force(&mut ranking, work),
            _ => {
                let samples = Some(&windows.samples);
                let seeds = seeds
                    .unwrap_or_else(|| Descent { query, options, tree, samples, work }.seeds());
                ranking.keys.extend(descent::settle(&windows, options, &seeds, work));
            }
        }
        let mut shared = self.lock();
        ranking.keys.into_iter().for_each(|key| shared.ranking.offer(key));
        Ok(())
    }

    /// The sides of the nodes to bound an item's distance by, in turn. Approximate methods use a
    /// bound only to spare reading samples that could not be among the results.
    fn passes(&self, tree: &Tree) -> Vec<usize> {
        let Some(leaf) = tree.sides().next() else { return Vec::new() };
        let selective = self.options.limit.is_some() || self.options.threshold.is_some();
        match self.options.method {
            Method::Exact => {
                tree.sides().find(|&side| side >= 4 * leaf).into_iter().chain([leaf]).collect()
            }
            Method::Gvn | Method::Vn | Method::Pm if selective => vec![leaf],
            _ => Vec::new(),
        }
    }

    fn tree(&self, item: usize) -> Result<Tree<'_>> {
        let tree = Tree::parse(self.items.tree(item)?)?;
        if (tree.k, tree.features) != (self.query.k, self.query.feature_count) {
            return Err(Error::Invalid(format!(
                "item {item} has {} dimensions and {} features, but the query has {} and {}",
                tree.k, tree.features, self.query.k, self.query.feature_count
            )));
        }
        Ok(tree)
    }
}
