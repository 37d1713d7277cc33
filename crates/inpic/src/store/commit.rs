//! The changes that can be made to an index. They take effect together or not at all.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use super::bitmap::Bitmap;
use super::disk::Fill;
use super::lookup::SEARCHED;
use super::paths::{bytes_of, file_key, folder_key, folder_range, mount_point};
use super::{
    Catalogue, Column, ColumnId, Content, ContentHash, Described, FileRow, Presence, Problem,
    Segment, Settings, Store, segment,
};
use crate::media::Kind;
use crate::media::walk::Stamp;
use crate::{Error, Result};

/// The kind of a content that a rebuilt catalogue knows only from a segment.
pub(super) const UNKNOWN_KIND: u32 = 15;

/// An open transaction. It reads as the catalogue that it changes.
pub(crate) struct Commit<'a> {
    pub(super) store: &'a Store,
    catalogue: &'a Catalogue,
    folders: RefCell<HashMap<Vec<u8>, i64>>,
}

impl Deref for Commit<'_> {
    type Target = Catalogue;

    fn deref(&self) -> &Catalogue {
        self.catalogue
    }
}

impl Drop for Commit<'_> {
    fn drop(&mut self) {
        if self.in_transaction() {
            // If this fails too, the log's unfinished end is ignored all the same.
            let _ = self.script("ROLLBACK");
        }
    }
}

impl Catalogue {
    pub(super) fn list_segment(
        &self,
        id: i64,
        column: ColumnId,
        segment: &Segment,
        modified: i64,
    ) -> Result<()> {
        let (bytes, views) = (segment.byte_len() as i64, segment.len() as u32);
        let sql = "INSERT INTO segments (id, col, seal, bytes, views, modified) VALUES (?, ?, ?, ?, ?, ?)";
        self.run(sql, &[&id, &column, &segment.seal(), &bytes, &views, &modified]).map(drop)
    }
}

impl<'a> Commit<'a> {
    pub(super) fn begin(store: &'a Store, catalogue: &'a Catalogue) -> Result<Self> {
        catalogue.run("BEGIN IMMEDIATE", &[])?;
        Ok(Self { store, catalogue, folders: RefCell::default() })
    }

    /// The commit point.
    pub(super) fn finish(self) -> Result<()> {
        self.settle()?;
        let (listed, settings) = (self.segments()?, self.settings()?);
        self.run("COMMIT", &[])?;
        self.store.release_all_but(&listed);
        if let Some(disk) = &self.store.disk {
            disk.remove_segments(|id| listed.binary_search_by_key(&id, |row| row.id).is_ok())?;
            disk.write_manifest(&settings)?;
        }
        Ok(())
    }

    /// Hides the views of contents that lost their last file, and shows those that gained one.
    pub(super) fn settle(&self) -> Result<()> {
        self.run(
            "UPDATE contents SET orphan = NOT orphan
             WHERE id IN touched AND orphan = EXISTS (SELECT 1 FROM files WHERE content = contents.id)",
            &[],
        )?;
        let sql = format!(
            "SELECT segment, first, count, NOT EXISTS (
                SELECT 1 FROM files CROSS JOIN folders WHERE files.content = described.content AND folders.id = folder AND {SEARCHED}
             ) FROM described WHERE content IN touched"
        );
        let mut bitmaps = HashMap::new();
        self.each(&sql, &[], |(segment, first, count, hidden): (i64, u32, u32, bool)| {
            let bitmap = match bitmaps.entry(segment) {
                Entry::Occupied(loaded) => loaded.into_mut(),
                Entry::Vacant(place) => place.insert(self.hidden(segment)?),
            };
            bitmap.set(first as usize..first as usize + count as usize, hidden);
            Ok(())
        })?;
        for (segment, Bitmap(bytes)) in bitmaps {
            self.run(
                "UPDATE segments SET hidden = ?1 WHERE id = ?2 AND hidden != ?1",
                &[&bytes, &segment],
            )?;
        }
        self.run("DELETE FROM touched", &[]).map(drop)
    }

    pub fn change_settings(&self, change: impl FnOnce(&mut Settings)) -> Result<()> {
        let mut settings = self.settings()?;
        change(&mut settings);
        self.run("UPDATE settings SET json = ?", &[&settings.to_json()]).map(drop)
    }

    /// Makes a column known, if it is not, with every content that it accepts owed to it.
    pub fn add_column(&self, column: &dyn Column, standard: bool) -> Result<ColumnId> {
        let kinds =
            Kind::ALL.iter().map(|&kind| u32::from(column.accepts(kind)) << kind as u32).sum();
        self.add_named_column(&column.id(), kinds, standard)
    }

    pub(super) fn add_named_column(
        &self,
        name: &str,
        kinds: u32,
        standard: bool,
    ) -> Result<ColumnId> {
        if let Some(id) = self.column(name)? {
            return Ok(id);
        }
        let sql = "INSERT INTO columns (name, kinds, standard) VALUES (?1, ?2, ?3)
                   ON CONFLICT DO UPDATE SET kinds = ?2, standard = ?3 RETURNING id";
        let id = self.value(sql, &[&name, &kinds, &standard])?;
        self.run(
            "INSERT OR IGNORE INTO owed SELECT ?1, id FROM contents WHERE ?2 >> kind & 1
             AND NOT EXISTS (SELECT 1 FROM described WHERE content = id AND col = ?1)",
            &[&id, &kinds],
        )?;
        Ok(id)
    }

    pub fn drop_column(&self, column: ColumnId) -> Result<()> {
        for table in ["described", "owed", "problems", "segments"] {
            self.run(&format!("DELETE FROM {table} WHERE col = ?"), &[&column])?;
        }
        self.run("DELETE FROM columns WHERE id = ?", &[&column]).map(drop)
    }

    /// Has the next update look again at each file that was not known as media.
    pub fn retry_unopened(&self) -> Result<()> {
        self.run("UPDATE files SET size = -1 WHERE content IS NULL", &[]).map(drop)
    }

    /// Records what a path holds. A new content is owed to every column that accepts it.
    pub fn put_file(&self, path: &Path, row: &FileRow) -> Result<()> {
        let (key, name) = file_key(path);
        let known = self.folders.borrow().get(&key).copied();
        let parent = path.parent().unwrap_or(path);
        let folder = known
            .map_or_else(|| self.put_folder(parent, mount_point(parent), Presence::Online), Ok)?;
        self.put_file_in(folder, name, row)
    }

    pub(super) fn put_folder(&self, path: &Path, mount: &Path, presence: Presence) -> Result<i64> {
        let key = folder_key(path);
        let sql = "INSERT INTO folders (path, mount, presence) VALUES (?1, ?2, ?3)
                   ON CONFLICT (path) DO UPDATE SET mount = ?2, presence = ?3 RETURNING id";
        let id = self.value(sql, &[&key, &bytes_of(mount), &presence])?;
        self.folders.borrow_mut().insert(key, id);
        Ok(id)
    }

    pub(super) fn put_file_in(&self, folder: i64, name: &[u8], row: &FileRow) -> Result<()> {
        let content =
            row.holds.as_ref().ok().map(|&content| self.put_content(content)).transpose()?;
        let (cause, reason) =
            row.holds.as_ref().err().map(|problem| (problem.cause, &problem.reason)).unzip();
        let Stamp { size, modified, changed, inode } = &row.stamp;
        let sql = "INSERT INTO files VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT DO UPDATE
                   SET size = ?3, modified = ?4, changed = ?5, inode = ?6, content = ?7, cause = ?8, reason = ?9";
        self.run(sql, &[&folder, &name, size, modified, changed, inode, &content, &cause, &reason])
            .map(drop)
    }

    fn put_content(&self, Content { hash, kind }: Content) -> Result<i64> {
        let id = match self.row("SELECT id, kind FROM contents WHERE hash = ?", &[&hash])? {
            Some((id, UNKNOWN_KIND)) => {
                self.run("UPDATE contents SET kind = ? WHERE id = ?", &[&kind, &id])?;
                id
            }
            Some((id, _)) => return Ok(id),
            None => {
                self.run("INSERT INTO contents (hash, kind) VALUES (?, ?)", &[&hash, &kind])?;
                self.value("SELECT last_insert_rowid()", &[])?
            }
        };
        let sql = "INSERT OR IGNORE INTO owed SELECT id, ?1 FROM columns WHERE kinds >> ?2 & 1
                   AND NOT EXISTS (SELECT 1 FROM described WHERE content = ?1 AND col = id)";
        self.run(sql, &[&id, &kind]).map(|_| id)
    }

    /// Records how a column fared with a content. Returns false, and changes nothing, if the
    /// content is not owed to it, as when another writer was first.
    pub fn put_outcome(
        &self,
        column: ColumnId,
        hash: ContentHash,
        problem: Option<&Problem>,
    ) -> Result<bool> {
        let Some(content) = self.content_id(hash)? else { return Ok(false) };
        if !self.is_owed(column, content)? {
            return Ok(false);
        }
        if !problem.is_some_and(|problem| problem.cause.is_passing()) {
            self.run("DELETE FROM owed WHERE col = ? AND content = ?", &[&column, &content])?;
        }
        match problem {
            Some(Problem { cause, reason }) => self.run(
                "REPLACE INTO problems VALUES (?, ?, ?, ?)",
                &[&content, &column, cause, reason],
            ),
            None => {
                self.run("DELETE FROM problems WHERE content = ? AND col = ?", &[&content, &column])
            }
        }?;
        Ok(true)
    }

    /// Stores the views of contents for which [`Self::put_outcome`] returned true.
    pub fn put_descriptions(
        &self,
        id: ColumnId,
        column: &dyn Column,
        contents: &[(ContentHash, Vec<Described>)],
    ) -> Result<()> {
        if contents.is_empty() {
            return Ok(());
        }
        self.add_segment(id, &|out, path| {
            segment::build(out, &column.id(), column.layout(), contents).map_err(Error::io(path))
        })
    }

    /// Writes a segment and makes it the place of each content in it.
    pub(super) fn add_segment(&self, column: ColumnId, fill: Fill) -> Result<()> {
        // The clock gives names that are not used again after their segment has been dropped.
        let now =
            SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as i64;
        let id = now.max(self.value("SELECT coalesce(max(id), 0) + 1 FROM segments", &[])?);
        let segment = match &self.store.disk {
            Some(disk) => Arc::new(disk.write_segment(id, fill)?),
            None => {
                let mut bytes = Vec::new();
                fill(&mut bytes, Path::new("memory"))?;
                let segment = Arc::new(Segment::from_bytes(&bytes)?);
                self.store.segments.lock().unwrap().insert(id, segment.clone());
                segment
            }
        };
        let modified = self.store.disk.as_ref().map_or(0, |disk| disk.segment_time(id));
        self.list_segment(id, column, &segment, modified)?;
        for content in segment.contents() {
            let (hash, views) = content?;
            let sql = "REPLACE INTO described SELECT id, ?, ?, ?, ? FROM contents WHERE hash = ?";
            self.run(sql, &[&column, &id, &(views.start as u32), &(views.len() as u32), &hash])?;
        }
        Ok(())
    }

    pub fn set_presence(&self, folder: i64, presence: Presence) -> Result<()> {
        self.run("UPDATE folders SET presence = ? WHERE id = ?", &[&presence, &folder]).map(drop)
    }

    /// Returns how many media files that was: 0 or 1.
    pub fn remove_file(&self, path: &Path) -> Result<u64> {
        let (folder, name) = file_key(path);
        self.remove_files(
            "name = ?2 AND folder = (SELECT id FROM folders WHERE path = ?1)",
            [&folder, name],
        )
    }

    /// Removes everything under a folder, and returns how many media files that was.
    pub fn remove_tree(&self, path: &Path) -> Result<u64> {
        let [first, end] = folder_range(path);
        self.remove_files(
            "folder IN (SELECT id FROM folders WHERE path >= ?1 AND path < ?2)",
            [&first, &end],
        )
    }

    fn remove_files(&self, condition: &str, [first, second]: [&[u8]; 2]) -> Result<u64> {
        let media = self.run(
            &format!("DELETE FROM files WHERE content NOT NULL AND {condition}"),
            &[&first, &second],
        )?;
        self.run(&format!("DELETE FROM files WHERE {condition}"), &[&first, &second])?;
        Ok(media as u64)
    }

    /// From emptied folders, removes what is not media, and removes and counts what has moved.
    pub fn remove_moved(&self) -> Result<u64> {
        let emptied =
            "DELETE FROM files WHERE folder IN (SELECT id FROM folders WHERE presence = 2)";
        self.run(&format!("{emptied} AND content IS NULL"), &[])?;
        let elsewhere = "SELECT 1 FROM files AS other CROSS JOIN folders
                         WHERE other.content = files.content AND folders.id = other.folder AND presence = 0";
        Ok(self.run(&format!("{emptied} AND EXISTS ({elsewhere})"), &[])? as u64)
    }

    /// Drops the contents that no file holds. Their views become garbage, for a merge to leave out.
    pub fn sweep(&self) -> Result<()> {
        self.settle()?;
        self.script(
            "UPDATE segments SET garbage = garbage + lost.views FROM (
                SELECT segment, sum(count) AS views FROM described
                WHERE content IN (SELECT id FROM contents WHERE orphan) GROUP BY segment
             ) AS lost WHERE lost.segment = segments.id;
             DELETE FROM described WHERE content IN (SELECT id FROM contents WHERE orphan);
             DELETE FROM problems WHERE content IN (SELECT id FROM contents WHERE orphan);
             DELETE FROM owed WHERE col IN (SELECT id FROM columns) AND content IN (SELECT id FROM contents WHERE orphan);
             DELETE FROM contents WHERE orphan;
             DELETE FROM segments WHERE garbage >= views;
             DELETE FROM folders WHERE NOT EXISTS (SELECT 1 FROM files WHERE folder = folders.id);",
        )
    }
}
