//! What one search sees: a column's segments as of one commit, and which views are in its scope.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::bitmap::Bitmap;
use super::lookup::SEARCHED;
use super::paths::folder_range;
use super::{Catalogue, ColumnId, ContentHash, Roots, Segment, SegmentRow, Store};
use crate::media::walk::Stamp;
use crate::media::{Kind, Source};
use crate::{Error, Result};

/// Later commits do not change its parts. No content is in scope in more than one of them.
pub(crate) struct Snapshot {
    /// Only segments with something in scope.
    pub parts: Vec<Part>,
    /// Files in scope that the column has yet to describe: offline, unreadable, or needing ffmpeg.
    pub undescribed: u64,
    store: Arc<Store>,
    roots: Arc<Roots>,
}

/// A segment, and which of its views a search may return.
pub(crate) struct Part {
    pub segment: Arc<Segment>,
    hidden: Bitmap,
    in_scope: usize,
}

/// One path to a content.
#[derive(Clone, Debug)]
pub(crate) struct StoredFile {
    /// As the user gave it; absolute if they gave none.
    pub shown: PathBuf,
    /// Where to read it.
    pub path: PathBuf,
    pub content: ContentHash,
    pub kind: Kind,
    pub stamp: Stamp,
}

impl StoredFile {
    /// Fails if the file cannot be reached, or is no longer what was indexed.
    pub fn open(&self) -> Result<Source> {
        let now = Stamp::at(&self.path).map_err(Error::io(&self.shown))?;
        if (now.size, now.modified) != (self.stamp.size, self.stamp.modified) {
            return Err(Error::io(&self.shown)(std::io::Error::other(
                "changed since it was indexed",
            )));
        }
        Source::open(&self.path)
    }

    /// Whether both paths lead to one file, through hard or symbolic links.
    pub fn is_same_file(&self, other: &Self) -> bool {
        self.path == other.path
            || self.content == other.content && self.stamp.is_same_file(&other.stamp)
    }
}

impl Part {
    fn new(segment: Arc<Segment>, hidden: Bitmap) -> Self {
        Self { in_scope: segment.len() - hidden.count(segment.len()), segment, hidden }
    }

    /// A segment with every view in scope.
    pub fn whole(segment: Segment) -> Self {
        Self::new(segment.into(), Bitmap::default())
    }

    /// Whether a view exists and is in scope.
    #[inline]
    pub fn contains(&self, view: usize) -> bool {
        view < self.segment.len() && !self.hidden.get(view)
    }

    /// The number of views in scope.
    pub fn in_scope(&self) -> usize {
        self.in_scope
    }

    /// The views in scope, in order.
    pub fn views(&self) -> impl Iterator<Item = usize> {
        (0..self.segment.len()).filter(|&view| !self.hidden.get(view))
    }
}

impl Snapshot {
    /// The number of views in scope.
    pub fn in_scope(&self) -> usize {
        self.parts.iter().map(Part::in_scope).sum()
    }

    /// The paths in scope that hold a content, sorted. They are those of the latest commit, so a
    /// search that runs for long follows renames, and finds none for what has been deleted since.
    pub fn files(&self, content: ContentHash) -> Result<Vec<StoredFile>> {
        self.store.read(|catalogue| catalogue.stored_files(&self.roots, Some(content)))
    }

    /// Every media file in scope, of any kind, described or not, sorted.
    pub fn all_files(&self) -> Result<Vec<StoredFile>> {
        self.store.read(|catalogue| catalogue.stored_files(&self.roots, None))
    }
}

impl Store {
    /// One snapshot a column, all of the same commit.
    pub fn snapshots(
        self: &Arc<Self>,
        roots: Roots,
        columns: &[ColumnId],
    ) -> Result<Vec<Snapshot>> {
        let roots = Arc::new(roots);
        self.read_segments(|catalogue, listed| {
            let snapshot = |&column| {
                let mut undescribed = 0;
                catalogue.each_owed(&roots, column, |_, _| {
                    undescribed += 1;
                    Ok(())
                })?;
                let parts = self.parts(catalogue, listed, &roots, column)?;
                Ok(Snapshot { parts, undescribed, store: self.clone(), roots: roots.clone() })
            };
            columns.iter().map(snapshot).collect()
        })
    }

    /// Reads from one commit and maps its segments. A merge may remove one between the two, in
    /// which case there is a newer commit to read.
    pub(super) fn read_segments<T>(
        &self,
        work: impl Fn(&Catalogue, &[SegmentRow]) -> Result<T>,
    ) -> Result<T> {
        loop {
            let mut listed = Vec::new();
            let outcome = self.read(|catalogue| {
                listed = catalogue.segments()?;
                work(catalogue, &listed)
            });
            if self.disk.is_some() {
                self.release_all_but(&listed);
            }
            if !matches!(outcome, Err(Error::Corrupt { .. }))
                || self.read(Catalogue::segments)? == listed
            {
                return outcome;
            }
        }
    }

    fn parts(
        &self,
        catalogue: &Catalogue,
        listed: &[SegmentRow],
        roots: &Roots,
        column: ColumnId,
    ) -> Result<Vec<Part>> {
        let mut scoped = if catalogue.lies_within(roots)? {
            None
        } else {
            Some(catalogue.hidden_outside(roots, listed, column)?)
        };
        let mut parts = Vec::new();
        for row in listed.iter().filter(|row| row.column == column) {
            let hidden = match &mut scoped {
                Some(bitmaps) => bitmaps.remove(&row.id),
                None => Some(catalogue.hidden(row.id)?),
            };
            if let Some(hidden) =
                hidden.filter(|hidden| hidden.count(row.views as usize) < row.views as usize)
            {
                parts.push(Part::new(self.segment(row)?, hidden));
            }
        }
        Ok(parts)
    }
}

impl Catalogue {
    /// The views of a segment that no searched file holds.
    pub(super) fn hidden(&self, segment: i64) -> Result<Bitmap> {
        self.value("SELECT hidden FROM segments WHERE id = ?", &[&segment]).map(Bitmap)
    }

    /// Whether one root holds the whole index, which spares looking at each file.
    fn lies_within(&self, roots: &Roots) -> Result<bool> {
        for root in roots.iter().filter(|root| root.is_folder) {
            let [first, end] = folder_range(&root.path);
            let sql = "SELECT (SELECT min(path) FROM folders) >= ? AND (SELECT max(path) FROM folders) < ?";
            if self.value::<Option<bool>>(sql, &[&first, &end])? == Some(true) {
                return Ok(true);
            }
        }
        Ok(roots.is_everything())
    }

    /// For each of a column's segments, the views that no file under `roots` holds.
    fn hidden_outside(
        &self,
        roots: &Roots,
        listed: &[SegmentRow],
        column: ColumnId,
    ) -> Result<HashMap<i64, Bitmap>> {
        let own = listed.iter().filter(|row| row.column == column);
        let mut bitmaps: HashMap<_, _> =
            own.map(|row| (row.id, Bitmap::all_set(row.views as usize))).collect();
        let sql = format!(
            "SELECT segment, first, count FROM folders CROSS JOIN files CROSS JOIN described
             WHERE folder = folders.id AND described.content = files.content AND col = ?3 AND {SEARCHED}"
        );
        self.each_in(roots, &sql, Some(&column), |(segment, first, count): (i64, u32, u32)| {
            let bitmap =
                bitmaps.get_mut(&segment).ok_or_else(|| self.damage("a segment is not listed"))?;
            bitmap.set(first as usize..first as usize + count as usize, false);
            Ok(())
        })?;
        Ok(bitmaps)
    }
}
