//! Puts measures to a test. Each file is decoded once to be described by all of them, and once more
//! if it is a query, so no pixels are kept.

use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::score::{Evaluation, Tally};
use super::set::{Query, TestSet};
use super::task::{Asker, Options};
use crate::delta::{Engine, Goal, Measure, Probe, Shelf};
use crate::store::{Column, ContentHash, Described, Segment, View};
use crate::{Error, Progress, Result};

/// The files in a segment.
const SHELF: usize = 512;
/// The queries that share one reading of the descriptions.
const BATCH: usize = 16;
/// The queries that a search is timed on.
const TIMED: usize = 9;

/// A measure, and its descriptions of the items in their order.
struct Entrant {
    asker: Asker,
    shelves: Vec<Shelf>,
    describing: Duration,
}

impl TestSet {
    /// Scores each of the named `measures`. A file that cannot be read is left out, and `progress`
    /// is told. Everything but the times is the same on every run.
    pub fn evaluate(
        &self,
        measures: &[(String, Measure)],
        options: &Options,
        progress: &dyn Progress,
    ) -> Result<Evaluation> {
        options.check()?;
        let entrant = |(name, measure): &(String, Measure)| {
            let asker = Asker::new(measure, options)
                .map_err(|cause| Error::Invalid(format!("{name}: {cause}")))?;
            Ok(Entrant { asker, shelves: Vec::new(), describing: Duration::ZERO })
        };
        let mut entrants: Vec<Entrant> = measures.iter().map(entrant).collect::<Result<_>>()?;
        let set = self.describe(&mut entrants, progress)?.usable()?;

        let queries = set.some_queries(options.most_queries(), options.seed);
        progress.stage("ranking", Some((queries.len() * entrants.len()) as u64));
        let mut tallies = vec![Tally::new(); entrants.len()];
        for round in queries.chunks(8 * BATCH * rayon::current_num_threads()) {
            let batches =
                round.par_chunks(BATCH).map(|batch| set.rank(batch, &entrants, options, progress));
            for batch in batches.collect::<Result<Vec<_>>>()? {
                tallies.iter_mut().zip(batch).for_each(|(tally, more)| tally.join(more));
            }
        }

        progress.stage("timing", Some(entrants.len() as u64));
        let read = |&query: &Query| {
            Some((set.files[query.file].read(&())?, options.part_of(query, set.truth)))
        };
        let timed: Vec<_> = queries.iter().filter_map(read).take(TIMED).collect();
        let mut scores = Vec::new();
        for ((entrant, tally), (name, measure)) in entrants.into_iter().zip(tallies).zip(measures) {
            if timed.is_empty() || tally.answers.is_empty() {
                return Err(Error::Invalid(format!(
                    "{}: no query can be read",
                    set.path.display()
                )));
            }
            let mut score = tally.into_score(name.clone(), &set, options.task);
            let bytes: usize = entrant.shelves.iter().map(|shelf| shelf.segment.byte_len()).sum();
            let probes = timed.iter().map(|(picture, part)| entrant.asker.probe(picture, *part));
            score.search_ms = milliseconds(median_time(&Engine::new(entrant.shelves), probes)?);
            score.describe_ms = milliseconds(entrant.describing / set.items() as u32);
            score.bytes_per_picture = (bytes / set.items()) as u64;
            score.definition = measure.to_string();
            scores.push(score);
            progress.advance(1);
        }
        Ok(Evaluation { path: self.path.clone(), scores })
    }

    /// Fills the entrants' shelves, and returns the set without the files that cannot be read.
    fn describe(&self, entrants: &mut [Entrant], progress: &dyn Progress) -> Result<Self> {
        progress.stage("describing", Some(self.searched as u64));
        let mut readable = Vec::new();
        for files in self.files[..self.searched].chunks(SHELF) {
            let described = files.par_iter().map(|file| {
                progress.check_cancelled()?;
                let described = file.read(progress).map(|picture| {
                    let items: Vec<_> = self.items_of(&picture).collect();
                    let by = |Entrant { asker: Asker { recipe, .. }, .. }: &Entrant| {
                        let started = Instant::now();
                        let views = items.iter().map(|item| {
                            recipe.packing.pack(&recipe.values(item, 0), View::default())
                        });
                        (views.collect::<Vec<_>>(), started.elapsed())
                    };
                    entrants.iter().map(by).collect::<Vec<_>>().into_iter()
                });
                progress.advance(1);
                Ok(described)
            });
            let mut described: Vec<_> = described.collect::<Result<_>>()?;
            let first = readable.len() * self.copies();
            readable.extend(described.iter().map(Option::is_some));
            for entrant in &mut *entrants {
                let mut views = Vec::new();
                for (more, time) in described.iter_mut().flatten().filter_map(Iterator::next) {
                    views.extend(more);
                    entrant.describing += time;
                }
                entrant.shelve(views, first)?;
            }
        }
        Ok(self.keeping(|file| readable.get(file) != Some(&false)))
    }

    /// Each entrant's tally of some queries.
    fn rank(
        &self,
        queries: &[Query],
        entrants: &[Entrant],
        options: &Options,
        progress: &dyn Progress,
    ) -> Result<Vec<Tally>> {
        let read = |&query: &Query| Some((query, self.files[query.file].read(progress)?));
        let pictures: Vec<_> = queries.iter().filter_map(read).collect();
        let tally = |entrant: &Entrant| {
            let probes = pictures.iter().map(|(query, picture)| {
                entrant.asker.probe(picture, options.part_of(*query, self.truth))
            });
            let distances = entrant.distances(&probes.collect::<Result<Vec<_>>>()?, progress)?;
            let mut tally = Tally::new();
            pictures
                .iter()
                .zip(distances)
                .for_each(|((query, _), row)| tally.add(self, *query, &row));
            progress.advance(queries.len() as u64);
            Ok(tally)
        };
        entrants.iter().map(tally).collect()
    }
}

impl Entrant {
    /// A segment keeps its views in order of name, so they are numbered from `first`.
    fn shelve(&mut self, views: Vec<Described>, first: usize) -> Result<()> {
        let named = views.into_iter().zip(first as u64..).map(|(view, number)| {
            let mut name = ContentHash::default();
            name.0[..8].copy_from_slice(&number.to_be_bytes());
            (name, vec![view])
        });
        let contents: Vec<_> = named.collect();
        if !contents.is_empty() {
            let segment = Segment::in_memory(self.asker.recipe.layout(), &contents)?;
            self.shelves.push(Shelf::new(segment.into(), |_| true));
        }
        Ok(())
    }

    /// The distance from each probe to every item.
    fn distances(&self, probes: &[Probe], progress: &dyn Progress) -> Result<Vec<Vec<f32>>> {
        let (mut rows, mut buffer) = (vec![Vec::new(); probes.len()], Vec::new());
        for Shelf { segment, .. } in &self.shelves {
            progress.check_cancelled()?;
            for view in 0..segment.len() {
                let values = self.asker.recipe.packing.unpack(segment.record(view)?, &mut buffer);
                let values = values.expect("the record was just packed");
                for (row, probe) in rows.iter_mut().zip(probes) {
                    row.push(probe.score(values).map_or(1.0, |score| score.distance as f32));
                }
            }
        }
        Ok(rows)
    }
}

fn median_time(engine: &Engine, probes: impl Iterator<Item = Result<Probe>>) -> Result<Duration> {
    let time = |probe: Result<Probe>| {
        let (probe, started) = (probe?, Instant::now());
        engine.search(&probe, &Goal::default()).map(|_| started.elapsed())
    };
    let mut times: Vec<Duration> = probes.map(time).collect::<Result<_>>()?;
    times.sort_unstable();
    Ok(times[(times.len() - 1) / 2])
}

fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e3
}
