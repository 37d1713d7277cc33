//! One set of files, as the index describes it.

use std::collections::BTreeMap;

use crate::find::Haystack;
use crate::fragment::Fragments;
use crate::store::{Column, ContentHash, Snapshot, StoredFile};
use crate::{Collection, Progress, Result, Scope};

pub(super) struct Stock {
    pub pictures: Snapshot,
    /// Those of [`super::timed::columns`].
    pub recordings: Vec<Snapshot>,
    pub detail_megapixels: f64,
    /// The files of each content, the likeliest original first. Links to one file are listed once.
    pub files: BTreeMap<ContentHash, Vec<StoredFile>>,
}

impl Stock {
    pub fn new(
        collection: &Collection,
        scope: &Scope,
        with_recordings: bool,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let detail_megapixels = collection.detail();
        let fragments = Fragments { detail_megapixels };
        let mut columns: Vec<&dyn Column> = vec![&fragments];
        columns.extend(super::timed::columns().filter(|_| with_recordings));
        let mut recordings = collection.prepare(scope, &columns, progress)?;
        let pictures = recordings.remove(0);

        let mut files = BTreeMap::<_, Vec<_>>::new();
        for file in pictures.all_files()? {
            files.entry(file.content).or_default().push(file);
        }
        for copies in files.values_mut().filter(|copies| copies.len() > 1) {
            copies.sort_by_cached_key(|file| {
                (file.stamp.inode, file.path.is_symlink(), seniority(file))
            });
            copies.dedup_by(|later, first| later.is_same_file(first));
            copies.sort_by_cached_key(seniority);
        }
        Ok(Self { pictures, recordings, detail_megapixels, files })
    }

    pub fn haystack(&self) -> Haystack<'_> {
        Haystack::stored(&self.pictures, self.detail_megapixels)
    }

    /// Files in scope that the index has no description of.
    pub fn undescribed(&self) -> u64 {
        let recordings = self.recordings.iter().map(|snapshot| snapshot.undescribed);
        self.pictures.undescribed + recordings.max().unwrap_or(0)
    }

    /// None if they were deleted during the search.
    pub fn files_of(&self, content: ContentHash) -> &[StoredFile] {
        self.files.get(&content).map_or(&[], Vec::as_slice)
    }
}

/// Orders files that show the same: the oldest first, then the shortest path, as a copy's name
/// mostly has something added.
pub(super) fn seniority(file: &StoredFile) -> impl Ord + use<> {
    (file.stamp.modified, file.path.as_os_str().len(), file.path.clone())
}
