//! What a front end needs to show a collection: its files, and a picture of each.

use std::path::Path;

use crate::find::Finder;
use crate::media::{Kind, Source, Tones};
use crate::store::StoredFile;
use crate::{Error, Picture, Result, video};

/// A media file of an index.
#[derive(Clone, Debug)]
pub struct IndexedFile(StoredFile);

impl IndexedFile {
    /// Its path, as results give it.
    #[expect(clippy::misnamed_getters, reason = "`Hit::path` is the same spelling")]
    pub fn path(&self) -> &Path {
        &self.0.shown
    }

    /// Its medium.
    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    /// 24 hexadecimal digits that stay the same for as long as its path and its bytes do.
    pub fn id(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        hasher.update(&self.0.content.0).update(self.0.shown.as_os_str().as_encoded_bytes());
        hasher.finalize().to_hex()[..24].into()
    }

    /// Fails if the file cannot be reached, or is no longer what was indexed.
    pub fn open(&self) -> Result<Source> {
        self.0.open()
    }
}

impl Finder {
    /// The media files in scope as of the latest commit, sorted by path.
    pub fn files(&self) -> Result<Vec<IndexedFile>> {
        Ok(self.pictures().all_files()?.into_iter().map(IndexedFile).collect())
    }
}

/// Which of a file's pictures is meant. The default is the first.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Still {
    /// The page, counted from 1.
    pub page: Option<u32>,
    /// The time of a video's frame, in seconds.
    pub time: Option<f64>,
}

impl Still {
    /// Runs `work` on this picture of `source`. Threads share one memory budget, so huge pictures
    /// take turns, and `work` must not ask for another.
    pub fn of<T>(self, source: Source, work: impl FnOnce(&Picture) -> Result<T>) -> Result<T> {
        if self.time.is_some_and(|time| !(time.is_finite() && time >= 0.0)) {
            return Err(Error::Invalid("a time is a number of seconds from 0 up".into()));
        }
        if source.kind() == Kind::Video {
            return work(&video::frame_at(&source, self.time.unwrap_or(0.0))?);
        }
        let (_room, page) = (source.reserve_memory(Tones::Color), self.page.unwrap_or(1));
        let missing = || Error::Invalid(format!("{} has no page {page}", source.name().display()));
        let pages = source.pictures(Tones::Color)?;
        work(page.checked_sub(1).and_then(|page| pages.get(page as usize)).ok_or_else(missing)?)
    }
}
