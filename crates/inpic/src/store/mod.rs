//! The index: a catalogue of files, and segments of what columns say of their contents.
//!
//! A path has a content, known by its hash, and a column describes each content once. Segments
//! never change. The catalogue's transaction is the one commit point: a segment is synced before
//! the commit that names it, and removed after the commit that drops it.

mod bitmap;
mod catalogue;
mod census;
mod column;
mod commit;
mod compact;
mod disk;
mod import;
mod lookup;
mod manifest;
mod pages;
mod paths;
mod problem;
mod repair;
pub(crate) mod seam;
mod segment;
mod snapshot;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::{Error, Progress, Result};
pub(crate) use catalogue::Catalogue;
pub use census::ColumnInfo;
pub(crate) use column::{Column, ContentHash, Described, Layout, View};
pub(crate) use commit::Commit;
pub(crate) use compact::Tidiness;
use disk::Disk;
pub(crate) use lookup::{ColumnId, Content, FileRow, Folder, Presence, SegmentRow};
pub(crate) use manifest::Settings;
pub(crate) use paths::{Root, Roots, is_unplugged, path_from_bytes};
pub use problem::{Cause, Problem};
pub use repair::Damage;
#[cfg(feature = "fuzzing")]
pub use segment::fuzz::read_changed_segment;
pub(crate) use segment::{List, Segment, validate};
pub(crate) use snapshot::{Part, Snapshot, StoredFile};

/// The version of the layout of an index, segments included.
pub(crate) const FORMAT_VERSION: u32 = 1;

/// An open index. Any number of threads and processes may read and write it at once.
pub(crate) struct Store {
    /// `None` for an index in memory.
    disk: Option<Disk>,
    /// What SQLite knows the catalogue by.
    address: PathBuf,
    /// Idle connections. An index in memory lasts as long as one of them does.
    readers: Mutex<Vec<Catalogue>>,
    writer: Mutex<Option<Catalogue>>,
    /// What is mapped. For an index in memory, this is where its segments live.
    segments: Mutex<HashMap<i64, Arc<Segment>>>,
}

impl Store {
    /// Opens the index in `dir`, making it first if the folder is missing or empty.
    pub fn open(dir: &Path) -> Result<Self> {
        let disk = Disk::claim(dir)?;
        let store = Self::new(disk.catalogue(), Some(disk.clone()));
        if !disk.has_manifest() {
            let _lock = disk.is_writable().then(|| disk.lock(&())).transpose()?;
            // The manifest is written last, so without it or any segment nothing was ever stored.
            if !disk.has_manifest() && disk.segment_ids()?.is_empty() {
                let catalogue = Catalogue::create(&store.address, false, |_| Ok(()))?;
                disk.write_manifest(&catalogue.settings()?)?;
                store.readers.lock().unwrap().push(catalogue);
            }
        }
        Ok(store)
    }

    /// Whether `dir` holds anything at all.
    pub fn exists(dir: &Path) -> bool {
        dir.read_dir().map_or_else(|_| dir.exists(), |mut entries| entries.next().is_some())
    }

    pub fn in_memory() -> Result<Self> {
        static MADE: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
        let number = MADE.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        let store = Self::new(format!("/inpic-{number}").into(), None);
        *store.writer.lock().unwrap() =
            Some(Catalogue::create(&store.address, true, |_| Ok(()))?.tracking()?);
        Ok(store)
    }

    fn new(address: PathBuf, disk: Option<Disk>) -> Self {
        Self {
            disk,
            address,
            readers: Mutex::default(),
            writer: Mutex::default(),
            segments: Mutex::default(),
        }
    }

    /// The index's folder, absolute.
    pub fn dir(&self) -> Option<&Path> {
        self.disk.as_ref().map(Disk::dir)
    }

    pub fn is_writable(&self) -> bool {
        self.disk.as_ref().is_none_or(Disk::is_writable)
    }

    fn connect(&self) -> Result<Catalogue> {
        match &self.disk {
            None => Catalogue::in_memory(&self.address),
            Some(disk) if disk.is_writable() => Catalogue::open(&self.address),
            Some(_) => Catalogue::read_only(&self.address),
        }
    }

    /// Reads from one commit. It never waits for a writer on disk. `work` must not write.
    pub fn read<T>(&self, work: impl FnOnce(&Catalogue) -> Result<T>) -> Result<T> {
        let idle = self.readers.lock().unwrap().pop().filter(Catalogue::is_current);
        let catalogue = idle.map_or_else(|| self.connect(), Ok)?;
        catalogue.run("BEGIN", &[])?;
        let answer = work(&catalogue)?;
        catalogue.run("COMMIT", &[])?;
        self.readers.lock().unwrap().push(catalogue);
        Ok(answer)
    }

    /// Makes all of `work`'s changes, or none. Writers take turns, one commit each.
    pub fn write<T>(
        &self,
        progress: &dyn Progress,
        work: impl FnOnce(&Commit) -> Result<T>,
    ) -> Result<T> {
        let mut writer = self.writer.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let _lock = self.disk.as_ref().map(|disk| disk.lock(progress)).transpose()?;
        if !writer.as_ref().is_some_and(Catalogue::is_current) {
            *writer = Some(self.connect()?.tracking()?);
        }
        let commit = Commit::begin(self, writer.as_ref().expect("it was just connected"))?;
        let answer = work(&commit)?;
        commit.finish()?;
        Ok(answer)
    }

    /// Rewrites the catalogue and empties its log, so that no trace of a removed row stays.
    pub fn scrub(&self, progress: &dyn Progress) -> Result<()> {
        let Some(disk) = &self.disk else { return Ok(()) };
        let (_lock, catalogue) = (disk.lock(progress)?, self.connect()?);
        catalogue.script("PRAGMA secure_delete = ON; VACUUM")?;
        while catalogue.value("PRAGMA wal_checkpoint(TRUNCATE)", &[])? {
            progress.check_cancelled()?;
        }
        Ok(())
    }

    /// Closes the idle connections of an index on disk.
    pub fn disconnect(&self) {
        if self.disk.is_some() {
            self.readers.lock().unwrap().clear();
            drop(self.writer.try_lock().map(|mut writer| writer.take()));
        }
    }

    /// The size of the index's files.
    pub fn byte_len(&self) -> u64 {
        self.disk.as_ref().map_or(0, Disk::byte_len)
    }

    /// Maps a segment that the catalogue names.
    pub fn segment(&self, row: &SegmentRow) -> Result<Arc<Segment>> {
        if let Some(segment) = self.segments.lock().unwrap().get(&row.id) {
            return Ok(segment.clone());
        }
        let segment =
            Arc::new(self.disk.as_ref().ok_or_else(|| lost(row.id))?.open_segment(row.id)?);
        segment.has_seal(row.seal)?;
        self.segments.lock().unwrap().insert(row.id, segment.clone());
        Ok(segment)
    }

    /// Unmaps, once no search holds them, the segments that are not in `listed`.
    fn release_all_but(&self, listed: &[SegmentRow]) {
        let listed: std::collections::HashSet<_> = listed.iter().map(|row| row.id).collect();
        self.segments.lock().unwrap().retain(|id, _| listed.contains(id));
    }
}

fn lost(segment: i64) -> Error {
    Error::Corrupt { path: "memory".into(), reason: format!("segment {segment:x} is gone") }
}
