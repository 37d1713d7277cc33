//! Counts and lists what the catalogue holds.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use super::lookup::joined;
use super::{Catalogue, Cause, ColumnId, Presence, Problem, Roots};
use crate::Result;
use crate::media::Kind;

/// One kind of description in an index, such as that of `find` or of one measure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ColumnInfo {
    /// Its recipe and settings.
    pub name: String,
    /// The pictures, pages, frames and spans of sound that it describes.
    pub views: u64,
    /// The number of files that it is stored in.
    pub segments: u64,
    /// Their size.
    pub bytes: u64,
}

impl Catalogue {
    /// How many files in scope there are of each presence, with why they are not media if not.
    pub fn states(&self, roots: &Roots) -> Result<Vec<(Presence, Option<Cause>, u64)>> {
        let select =
            "SELECT presence, cause FROM folders CROSS JOIN files WHERE folder = folders.id";
        let mut counts = BTreeMap::new();
        self.each_in(roots, select, None, |state| {
            *counts.entry(state).or_default() += 1;
            Ok(())
        })?;
        Ok(counts.into_iter().map(|((presence, cause), count)| (presence, cause, count)).collect())
    }

    /// How many media files in scope there are of each kind.
    pub fn kinds(&self, roots: &Roots) -> Result<BTreeMap<Kind, u64>> {
        let select = "SELECT kind FROM folders CROSS JOIN files CROSS JOIN contents
                      WHERE folder = folders.id AND content = contents.id";
        let mut counts = BTreeMap::new();
        self.each_in(roots, select, None, |(kind,)| {
            *counts.entry(kind).or_default() += 1;
            Ok(())
        })?;
        Ok(counts)
    }

    /// Each file in scope that could not be opened as media.
    pub fn unopened(&self, roots: &Roots) -> Result<Vec<(PathBuf, Problem)>> {
        let select = "SELECT path, name, cause, reason FROM folders CROSS JOIN files
                      WHERE folder = folders.id AND content IS NULL AND presence = 0";
        let mut found = Vec::new();
        self.each_in(roots, select, None, |(folder, name, cause, reason)| {
            found.push((joined(folder, name), Problem { cause, reason }));
            Ok(())
        })?;
        Ok(found)
    }

    /// Each media file in scope that one of `columns` has a problem with.
    pub fn troubled_media(
        &self,
        roots: &Roots,
        columns: &[ColumnId],
    ) -> Result<Vec<(PathBuf, Problem)>> {
        let sql = "SELECT path, name, col, problems.cause, problems.reason FROM problems CROSS JOIN files CROSS JOIN folders
                   WHERE files.content = problems.content AND folders.id = folder AND presence = 0 ORDER BY path, name, problems.cause";
        let mut found: Vec<(PathBuf, Problem)> = Vec::new();
        self.each(sql, &[], |(folder, name, column, cause, reason)| {
            let path = joined(folder, name);
            let is_new = found.last().is_none_or(|last| last.0 != path);
            if is_new && columns.contains(&column) && roots.shown(&path).is_some() {
                found.push((path, Problem { cause, reason }));
            }
            Ok(())
        })?;
        Ok(found)
    }

    /// Every column, and whether `index` fills it.
    pub fn columns(&self) -> Result<Vec<(ColumnId, bool, ColumnInfo)>> {
        let sql = "SELECT columns.id, standard, name, total(views - garbage), total(views > 0), total(bytes)
                   FROM columns LEFT JOIN segments ON col = columns.id GROUP BY columns.id";
        let column = |(id, standard, name, views, segments, bytes): (_, _, _, f64, f64, f64)| {
            let [views, segments, bytes] = [views, segments, bytes].map(|sum| sum as u64);
            (id, standard, ColumnInfo { name, views, segments, bytes })
        };
        Ok(self.all(sql, &[])?.into_iter().map(column).collect())
    }
}
