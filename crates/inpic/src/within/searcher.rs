//! The search of a collection.

use std::fmt;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use super::column::Trees;
use super::pictures::{Entry, Pictures, Reading};
use super::{Options, query_symbols};
use crate::ktree::{Match, Query, SearchOptions, Work};
use crate::media::{Source, Tones};
use crate::store::Snapshot;
use crate::{Collection, Error, Neighbour, Progress, Rect, Result, Scope};

impl Collection {
    /// A searcher for regions of the pictures in `scope`. Trees that the index lacks are built first.
    pub fn within(
        &self,
        scope: &Scope,
        options: &Options,
        progress: &dyn Progress,
    ) -> Result<Searcher> {
        options.search.validate()?;
        let snapshot = self.prepare(scope, &[&Trees], progress)?.remove(0);
        let mut entries = Vec::with_capacity(snapshot.in_scope());
        for (number, part) in snapshot.parts.iter().enumerate() {
            for view in part.views() {
                let (content, page) = (part.segment.content(view)?, part.segment.view(view)?.page);
                entries.push(Entry { content, page, part: number, view });
            }
        }
        entries.sort_unstable();
        let (pages, singles) = entries.into_iter().partition(|entry| entry.page.is_some());
        Ok(Searcher { snapshot, options: *options, singles, pages })
    }
}

/// Searches inside the pictures of one state of an index, from any number of threads.
pub struct Searcher {
    snapshot: Snapshot,
    options: Options,
    singles: Vec<Entry>,
    /// The pages of the files that have several.
    pages: Vec<Entry>,
}

/// The answer to one query.
#[derive(Debug)]
pub struct Found {
    /// The best region of each file, nearest first.
    pub neighbours: Vec<Neighbour>,
    /// Why files that might have been among them could not be read, in the order of the messages.
    pub unread: Vec<Error>,
    /// How many pictures in scope have no tree, and so were not searched.
    pub undescribed: u64,
    /// What it took.
    pub stats: Stats,
}

/// The work and time of one query. It prints as two lines.
#[derive(Clone, Copy, Debug)]
pub struct Stats {
    /// The pictures and pages in scope.
    pub pictures: usize,
    /// The level that the query was compared at.
    pub level: u32,
    /// The comparisons made, and the pictures read.
    pub work: Work,
    /// From the query's pixels to the answer.
    pub elapsed: Duration,
    /// Spent reading and decoding files, over all threads.
    pub reading: Duration,
}

impl fmt::Display for Stats {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { pictures, level, work, elapsed, reading } = self;
        let Work { nodes, bounds, windows, loaded } = work;
        writeln!(
            out,
            "searched {pictures} pictures at level {level} in {elapsed:.1?} with {} comparisons: \
             {nodes} nodes, {bounds} bounds, {windows} windows",
            work.comparisons()
        )?;
        write!(out, "read {loaded} of them, in {reading:.1?} over all threads")
    }
}

impl Searcher {
    /// The regions that look most like the picture in `source`, of its size. `progress` hears of
    /// each file that is read, and can stop the search.
    pub fn search(&self, source: &Source, progress: &dyn Progress) -> Result<Found> {
        let picture = source.picture(Tones::Color)?;
        let started = Instant::now();
        let query = Query::new(&query_symbols(picture)?, &self.options.for_query())?;
        let (reading, mut work) = (Mutex::new(Reading::default()), Work::default());
        progress.stage("searching", None);
        let mut search =
            |entries: &[Entry], options: &SearchOptions| -> Result<Vec<(Entry, Match)>> {
                let (snapshot, reading, document) = (&self.snapshot, &reading, OnceLock::new());
                let pictures = Pictures { snapshot, entries, progress, reading, document };
                let outcome = query.search(&pictures, options)?;
                work += outcome.work;
                Ok(outcome.matches.into_iter().map(|found| (entries[found.item], found)).collect())
            };

        let wanted = self.options.search;
        let limit = wanted.limit.unwrap_or(usize::MAX);
        let mut best = search(&self.singles, &wanted)?;
        for pages in self.pages.chunk_by(|a, b| a.content == b.content) {
            let worst = best.last().filter(|_| best.len() == limit).map(|(_, last)| last.distance);
            let (threshold, per_file) = (worst.or(wanted.threshold), Some(wanted.per_item));
            best.extend(search(pages, &SearchOptions { threshold, limit: per_file, ..wanted })?);
            best.sort_by(|a, b| a.1.distance.total_cmp(&b.1.distance).then(a.0.cmp(&b.0)));
            best.truncate(limit);
        }

        let mut neighbours = Vec::new();
        for (entry, Match { origin, distance, .. }) in best {
            let bounds = Rect { x: origin[1] as u32, y: origin[0] as u32, ..picture.bounds() };
            let (bounds, page) = (Some(bounds), entry.page);
            let neighbour = Neighbour { distance, bounds, page, ..Neighbour::default() };
            let files = self.snapshot.files(entry.content)?.into_iter();
            neighbours.extend(files.map(|file| neighbour.clone().in_file(file)));
        }
        neighbours.truncate(limit);
        let Reading { time, failures: mut unread } = reading.into_inner().unwrap();
        unread.sort_by_cached_key(Error::to_string);
        unread.dedup_by_key(|cause| cause.to_string());
        let (pictures, level) = (self.snapshot.in_scope(), query.level());
        let stats = Stats { pictures, level, work, elapsed: started.elapsed(), reading: time };
        Ok(Found { neighbours, unread, undescribed: self.snapshot.undescribed, stats })
    }
}

#[cfg(test)]
mod tests {
    use tiff::encoder::{TiffEncoder, colortype::RGB8};

    use super::*;
    use crate::{Channels, Picture};

    #[test]
    fn copies_each_get_a_line_and_a_document_gets_its_best_page() {
        let noise = |seed| {
            let mut data = vec![0; 90 * 70 * 3];
            fastrand::Rng::with_seed(seed).fill(&mut data);
            Picture::new(90, 70, Channels::Rgb, data).unwrap()
        };
        let folder = tempfile::tempdir().unwrap();
        let files = [("a", &[1][..]), ("b", &[1]), ("c", &[2]), ("d", &[3, 1, 1]), ("e", &[4, 5])];
        for (name, seeds) in files {
            let file = std::fs::File::create(folder.path().join(name)).unwrap();
            let mut encoder = TiffEncoder::new(file).unwrap();
            for &seed in seeds {
                encoder.write_image::<RGB8>(90, 70, noise(seed).data()).unwrap();
            }
        }
        let region = Rect::new(31, 17, 40, 40);
        let query = Source::from_picture("query", noise(1).crop(region).unwrap());
        let search = |limit| {
            let search = SearchOptions { limit, ..SearchOptions::default() };
            let (scope, options) =
                (Scope::of(&[folder.path().into()]), Options { search, ..Options::default() });
            let searcher = Collection::in_memory().unwrap().within(&scope, &options, &()).unwrap();
            searcher.search(&query, &()).unwrap().neighbours
        };
        let all = search(None);
        assert_eq!(all.len(), 5);
        let copies = all.iter().filter(|n| n.distance == 0.0 && n.bounds == Some(region));
        let mut copies: Vec<_> = copies.map(|n| (n.path.clone(), n.page)).collect();
        copies.sort();
        let expected = [("a", None), ("b", None), ("d", Some(2))];
        assert_eq!(copies, expected.map(|(name, page)| (folder.path().join(name), page)));
        (1..5).for_each(|limit| assert_eq!(search(Some(limit)), all[..limit]));
    }
}
