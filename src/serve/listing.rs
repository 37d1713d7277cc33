//! The files that are served. A request can name a file only by an id from here, never by a path.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use inpic::media::{Kind, Source};
use inpic::{IndexedFile, JsonPath};
use serde::Serialize;

use super::reply::Line;

#[derive(Default)]
pub struct Listing {
    /// Goes up whenever the files differ from those of the listing before.
    pub revision: u64,
    pub counts: Counts,
    /// Sorted by path.
    entries: Vec<Entry>,
    by_id: HashMap<String, usize>,
    by_path: HashMap<PathBuf, usize>,
}

pub struct Entry {
    pub id: String,
    pub file: IndexedFile,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Counts {
    picture: usize,
    sound: usize,
    video: usize,
}

impl Listing {
    /// The listing of `files` that follows this one.
    pub fn next(&self, files: Vec<IndexedFile>) -> Self {
        let entries: Vec<_> = files.into_iter().map(|file| Entry { id: file.id(), file }).collect();
        let same = entries.iter().map(|new| &new.id).eq(self.entries.iter().map(|old| &old.id));
        let [picture, sound, video] = [Kind::Picture, Kind::Sound, Kind::Video]
            .map(|kind| entries.iter().filter(|entry| entry.file.kind() == kind).count());
        Self {
            revision: self.revision + u64::from(!same),
            counts: Counts { picture, sound, video },
            by_id: entries.iter().map(|entry| entry.id.clone()).zip(0..).collect(),
            by_path: entries.iter().map(|entry| entry.file.path().into()).zip(0..).collect(),
            entries,
        }
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn with_id(&self, id: &str) -> Option<&Entry> {
        self.by_id.get(id).map(|&number| &self.entries[number])
    }

    pub fn at(&self, path: &Path) -> Option<&Entry> {
        self.by_path.get(path).map(|&number| &self.entries[number])
    }

    /// What results call the `source` that was opened by `id`.
    pub fn name_of<'a>(&'a self, id: &str, source: &'a Source) -> &'a Path {
        self.with_id(id).map_or(source.name(), |entry| entry.file.path())
    }
}

impl Entry {
    /// A result about this file.
    pub fn line<'a, T>(&'a self, query: &'a Path, result: &'a T) -> Line<'a, T> {
        Line {
            query: JsonPath { key: "query", path: query },
            result,
            id: &self.id,
            kind: self.file.kind(),
        }
    }
}
