//! Indexed pictures as the items of a search: trees from the index, samples from the files.

use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use super::symbols;
use crate::ktree::{Array, Items};
use crate::media::{Source, Tones};
use crate::store::{ContentHash, Snapshot};
use crate::{Error, Progress, Rect, Result};

/// A picture or a page in a snapshot. These order alike however the index is cut into segments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry {
    pub content: ContentHash,
    pub page: Option<u32>,
    pub part: usize,
    pub view: usize,
}

/// What reading files for one query came to.
#[derive(Default)]
pub(super) struct Reading {
    pub time: Duration,
    pub failures: Vec<Error>,
}

/// Either files of one page each, or the pages of one file.
pub(super) struct Pictures<'a> {
    pub snapshot: &'a Snapshot,
    pub entries: &'a [Entry],
    pub progress: &'a dyn Progress,
    pub reading: &'a Mutex<Reading>,
    /// The file that has the pages, so that it is decoded once.
    pub document: OnceLock<Option<Source>>,
}

impl Items for Pictures<'_> {
    fn count(&self) -> usize {
        self.entries.len()
    }

    fn tree(&self, item: usize) -> Result<&[u8]> {
        self.progress.check_cancelled()?;
        let Entry { part, view, .. } = self.entries[item];
        self.snapshot.parts[part].segment.record(view)
    }

    fn samples(&self, item: usize, origin: &[usize], shape: &[usize]) -> Result<Option<Array>> {
        let (started, entry) = (Instant::now(), self.entries[item]);
        let region =
            Rect::new(origin[1] as u32, origin[0] as u32, shape[1] as u32, shape[0] as u32);
        let files = self.snapshot.files(entry.content)?;
        let open = || {
            let mut opened = files.iter().map(|file| file.open());
            let first = opened.next()?;
            self.noted(first.or_else(|cause| opened.flatten().next().ok_or(cause)))
        };
        let single;
        let source = if entry.page.is_some() {
            self.document.get_or_init(open)
        } else {
            single = open();
            &single
        };
        let samples = source.as_ref().and_then(|source| {
            let _memory = source.reserve_memory(Tones::Color);
            let page = entry.page.map_or(0, |page| page.saturating_sub(1) as usize);
            let changed = || Error::Undecodable {
                path: source.name().into(),
                reason: "changed since it was indexed".into(),
            };
            self.noted(source.pictures(Tones::Color).and_then(|pages| {
                pages.get(page).and_then(|page| symbols(page, region).ok()).ok_or_else(changed)
            }))
        });
        self.reading.lock().unwrap().time += started.elapsed();
        self.progress.advance(1);
        Ok(samples)
    }
}

impl Pictures<'_> {
    /// A file that cannot be read is left out, and the search goes on.
    fn noted<T>(&self, outcome: Result<T>) -> Option<T> {
        outcome.map_err(|cause| self.reading.lock().unwrap().failures.push(cause)).ok()
    }
}
