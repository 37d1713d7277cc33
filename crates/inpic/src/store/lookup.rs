//! The questions that are put to the catalogue.

use std::path::{Path, PathBuf};

use rusqlite::ToSql;

use super::catalogue::{FromRow, Values};
use super::paths::{file_key, folder_range, path_from_bytes};
use super::{Catalogue, Cause, ContentHash, Problem, Roots, Settings, StoredFile};
use crate::Result;
use crate::media::Kind;
use crate::media::walk::Stamp;

pub(crate) type ColumnId = i64;

/// Whether a folder's files could be reached at the last update.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Presence {
    Online,
    /// Its disk is unplugged, or it cannot be listed. Its files are still searched.
    Offline,
    /// It lies in a folder that is now empty, as a mount point would be, but nothing shows that
    /// it was one. Its files are kept in case they come back, and not searched in case they do not.
    Emptied,
}

impl Presence {
    pub(super) const ALL: [Self; 3] = [Self::Online, Self::Offline, Self::Emptied];
}

/// The SQL condition that a folder's files are searched.
pub(super) const SEARCHED: &str = "folders.presence != 2";

pub(crate) struct Folder {
    pub id: i64,
    pub path: PathBuf,
    /// Where its file system was mounted when it was indexed.
    pub mount: PathBuf,
    pub presence: Presence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Content {
    pub hash: ContentHash,
    pub kind: Kind,
}

/// What a path held when it was last read.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FileRow {
    pub stamp: Stamp,
    pub holds: Result<Content, Problem>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SegmentRow {
    pub id: i64,
    pub column: ColumnId,
    pub seal: u32,
    pub bytes: i64,
    pub views: u32,
    /// Views of contents that the catalogue has dropped.
    pub garbage: u32,
    /// The file's time when it was last known to be sound.
    pub modified: i64,
}

const STAMP: &str = "size, modified, changed, inode";
const FOLDERS: &str = "SELECT id, path, mount, presence FROM folders";

pub(super) fn joined(folder: Vec<u8>, name: Vec<u8>) -> PathBuf {
    path_from_bytes([folder, name].concat())
}

impl Catalogue {
    pub fn settings(&self) -> Result<Settings> {
        let json: String = self.value("SELECT json FROM settings", &[])?;
        Settings::from_json(&json).ok_or_else(|| self.damage("its settings make no sense"))
    }

    pub fn is_empty(&self) -> Result<bool> {
        self.value("SELECT NOT EXISTS (SELECT 1 FROM contents)", &[])
    }

    /// A column that a rebuilt catalogue knows only from its segments does not count.
    pub fn column(&self, name: &str) -> Result<Option<ColumnId>> {
        Ok(self
            .row("SELECT id FROM columns WHERE name = ? AND kinds != 0", &[&name])?
            .map(|(id,)| id))
    }

    /// The names of the columns that `index` fills.
    pub fn standard_columns(&self) -> Result<Vec<(ColumnId, String)>> {
        self.all("SELECT id, name FROM columns WHERE standard", &[])
    }

    pub fn segments(&self) -> Result<Vec<SegmentRow>> {
        let rows = self.all(
            "SELECT id, col, seal, bytes, views, garbage, modified FROM segments ORDER BY id",
            &[],
        )?;
        let row = |(id, column, seal, bytes, views, garbage, modified)| SegmentRow {
            id,
            column,
            seal,
            bytes,
            views,
            garbage,
            modified,
        };
        Ok(rows.into_iter().map(row).collect())
    }

    /// The folder at `path` and those under it, if they have files.
    pub fn folders_under(&self, path: &Path) -> Result<Vec<Folder>> {
        let [first, end] = folder_range(path);
        self.folders(&format!("{FOLDERS} WHERE path >= ? AND path < ?"), &[&first, &end])
    }

    pub(super) fn all_folders(&self) -> Result<Vec<Folder>> {
        self.folders(FOLDERS, &[])
    }

    /// The folders that hold a content.
    pub fn folders_with(&self, hash: ContentHash) -> Result<Vec<Folder>> {
        let holding =
            "SELECT folder FROM contents JOIN files ON content = contents.id WHERE hash = ?";
        self.folders(&format!("{FOLDERS} WHERE id IN ({holding})"), &[&hash])
    }

    fn folders(&self, sql: &str, values: Values) -> Result<Vec<Folder>> {
        let folder = |(id, path, mount, presence)| Folder {
            id,
            path: path_from_bytes(path),
            mount: path_from_bytes(mount),
            presence,
        };
        Ok(self.all(sql, values)?.into_iter().map(folder).collect())
    }

    /// Visits the files of a folder in the order of their names' bytes.
    pub fn each_file_of(
        &self,
        folder: i64,
        mut visit: impl FnMut(Vec<u8>, Stamp, Option<Cause>) -> Result<()>,
    ) -> Result<()> {
        let sql =
            "SELECT name, size, modified, changed, cause FROM files WHERE folder = ? ORDER BY name";
        self.each(sql, &[&folder], |(name, size, modified, changed, cause)| {
            visit(name, Stamp { size, modified, changed, inode: 0 }, cause)
        })
    }

    pub fn file(&self, path: &Path) -> Result<Option<FileRow>> {
        let (folder, name) = file_key(path);
        let sql = format!(
            "SELECT {STAMP}, hash, kind, cause, reason FROM folders JOIN files ON folder = folders.id
             LEFT JOIN contents ON contents.id = content WHERE path = ? AND name = ?"
        );
        let Some((size, modified, changed, inode, hash, kind, cause, reason)) =
            self.row(&sql, &[&folder, &name])?
        else {
            return Ok(None);
        };
        let holds = match (hash, kind, cause, reason) {
            (Some(hash), Some(kind), ..) => Ok(Content { hash, kind }),
            (.., Some(cause), Some(reason)) => Err(Problem { cause, reason }),
            _ => return Err(self.damage("a file has no content")),
        };
        Ok(Some(FileRow { stamp: Stamp { size, modified, changed, inode }, holds }))
    }

    /// Whether dropping a path would lose nothing: it is not media, or another folder holds the same.
    pub fn has_copy_elsewhere(&self, path: &Path) -> Result<bool> {
        let (folder, name) = file_key(path);
        let sql = "SELECT content IS NULL OR EXISTS (
                       SELECT 1 FROM files AS other WHERE other.content = files.content AND other.folder != files.folder
                   ) FROM folders JOIN files ON folder = folders.id WHERE path = ? AND name = ?";
        self.value(sql, &[&folder, &name])
    }

    /// Whether there is a file at `path`, or a folder at or under it.
    pub fn holds_anything_at(&self, path: &Path) -> Result<bool> {
        let [first, end] = folder_range(path);
        let sql = "SELECT EXISTS (SELECT 1 FROM folders WHERE path >= ? AND path < ?)";
        Ok(self.value(sql, &[&first, &end])? || self.file(path)?.is_some())
    }

    /// The content of a file that is known under another name.
    pub fn content_with(&self, stamp: &Stamp) -> Result<Option<Content>> {
        if !stamp.is_distinctive() {
            return Ok(None);
        }
        let sql = "SELECT hash, kind FROM files JOIN contents ON contents.id = content
                   WHERE content NOT NULL AND inode = ?1 AND changed = ?2 AND size = ?3 AND modified = ?4 LIMIT 1";
        let row = self.row(sql, &[&stamp.inode, &stamp.changed, &stamp.size, &stamp.modified])?;
        Ok(row.map(|(hash, kind)| Content { hash, kind }))
    }

    pub fn content_id(&self, hash: ContentHash) -> Result<Option<i64>> {
        Ok(self.row("SELECT id FROM contents WHERE hash = ?", &[&hash])?.map(|(id,)| id))
    }

    /// Whether a column has yet to describe a content.
    pub fn is_owed(&self, column: ColumnId, content: i64) -> Result<bool> {
        self.value(
            "SELECT EXISTS (SELECT 1 FROM owed WHERE col = ? AND content = ?)",
            &[&column, &content],
        )
    }

    /// What went wrong when a column last tried a content.
    pub fn problem(&self, column: ColumnId, content: i64) -> Result<Option<Problem>> {
        let row = self.row(
            "SELECT cause, reason FROM problems WHERE content = ? AND col = ?",
            &[&content, &column],
        )?;
        Ok(row.map(|(cause, reason)| Problem { cause, reason }))
    }

    /// Visits each searched file in scope that a column has yet to describe.
    pub fn each_owed(
        &self,
        roots: &Roots,
        column: ColumnId,
        mut visit: impl FnMut(PathBuf, Presence) -> Result<()>,
    ) -> Result<()> {
        if !self.value::<bool>("SELECT EXISTS (SELECT 1 FROM owed WHERE col = ?)", &[&column])? {
            return Ok(());
        }
        let tables = if roots.is_everything() {
            "owed CROSS JOIN files CROSS JOIN folders"
        } else {
            "folders CROSS JOIN files CROSS JOIN owed"
        };
        let sql = format!(
            "SELECT path, name, presence FROM {tables}
             WHERE folder = folders.id AND owed.content = files.content AND col = ?3 AND {SEARCHED}"
        );
        self.each_in(roots, &sql, Some(&column), |(folder, name, presence)| {
            visit(joined(folder, name), presence)
        })
    }

    /// The searched media files in scope: all, or those that hold one content.
    pub(super) fn stored_files(
        &self,
        roots: &Roots,
        only: Option<ContentHash>,
    ) -> Result<Vec<StoredFile>> {
        let select = |tables| {
            format!(
                "SELECT path, name, {STAMP}, hash, kind FROM {tables} WHERE folder = folders.id AND content = contents.id AND {SEARCHED}"
            )
        };
        let mut found = Vec::new();
        let visit = |(folder, name, size, modified, changed, inode, content, kind)| {
            let (path, stamp) = (joined(folder, name), Stamp { size, modified, changed, inode });
            found.extend(roots.shown(&path).map(|shown| StoredFile {
                shown,
                path,
                content,
                kind,
                stamp,
            }));
            Ok(())
        };
        match only {
            Some(hash) => self.each(
                &(select("contents CROSS JOIN files CROSS JOIN folders") + " AND hash = ?"),
                &[&hash],
                visit,
            ),
            None => self.each_in(
                roots,
                &select("folders CROSS JOIN files CROSS JOIN contents"),
                None,
                visit,
            ),
        }?;
        found.sort_unstable_by(|a, b| a.shown.cmp(&b.shown));
        Ok(found)
    }

    /// Runs a query over `folders` and `files`, which ends in a `WHERE` clause, for each root.
    pub(super) fn each_in<T: FromRow>(
        &self,
        roots: &Roots,
        sql: &str,
        third: Option<&dyn ToSql>,
        mut visit: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let everything = roots.is_everything().then(|| ("?1 = ?2", Default::default()));
        for (condition, [first, second]) in
            roots.iter().map(|root| root.condition()).chain(everything)
        {
            let values: Vec<&dyn ToSql> =
                [&first as &dyn ToSql, &second].into_iter().chain(third).collect();
            self.each(&format!("{sql} AND {condition}"), &values, &mut visit)?;
        }
        Ok(())
    }
}
