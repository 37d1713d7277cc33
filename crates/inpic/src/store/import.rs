//! Copies another index into this one, without decoding anything.

use std::path::Path;

use super::paths::path_from_bytes;
use super::segment::{Selection, merge};
use super::{Catalogue, ColumnId, Commit, FileRow, Problem, SegmentRow, Store};
use crate::{Error, Progress, Result};

impl Store {
    /// Adds all that `other` holds, in one commit. Where both know a path, the later state stands.
    pub fn import(&self, other: &Store, progress: &dyn Progress) -> Result<()> {
        other.read_segments(|theirs, listed| {
            progress.stage("copying", Some(listed.len() as u64));
            self.write(progress, |commit| {
                commit.import_settings(theirs, other.dir().unwrap_or(Path::new("memory")))?;
                commit.import_files(theirs)?;
                let columns = theirs.all("SELECT id, name, kinds, standard FROM columns", &[])?;
                columns.into_iter().try_for_each(
                    |(id, name, kinds, standard): (_, String, _, _)| {
                        let ours = commit.add_named_column(&name, kinds, standard)?;
                        let settled = commit.import_outcomes(theirs, id, ours)?;
                        listed.iter().filter(|row| row.column == id).try_for_each(|row| {
                            progress.check_cancelled()?;
                            commit.import_segment(other, row, ours, &settled)?;
                            progress.advance(1);
                            Ok(())
                        })
                    },
                )
            })
        })
    }
}

/// The segment and first view of each description to copy.
type Places = std::collections::BTreeSet<(i64, u32)>;

impl Commit<'_> {
    fn import_settings(&self, theirs: &Catalogue, dir: &Path) -> Result<()> {
        let (ours, theirs) = (self.settings()?, theirs.settings()?);
        if ours.detail != theirs.detail && !self.is_empty()? {
            let reason = format!(
                "its detail is {} megapixels, not {}; run `inpic index --detail` on one of the two",
                theirs.detail, ours.detail
            );
            return Err(Error::Incompatible { path: dir.into(), reason });
        }
        self.change_settings(|settings| {
            settings.detail = theirs.detail;
            settings.roots = theirs.roots.into_iter().chain(ours.roots).collect();
        })
    }

    fn import_files(&self, theirs: &Catalogue) -> Result<()> {
        theirs.all_folders()?.into_iter().try_for_each(|folder| {
            let mut ours = None;
            theirs.each_file_of(folder.id, |name, stamp, _| {
                let path = folder.path.join(path_from_bytes(name.clone()));
                let is_later = |row: FileRow| row.stamp.changed >= stamp.changed;
                let Some(row) = theirs.file(&path)? else { return Ok(()) };
                if self.file(&path)?.is_some_and(is_later) {
                    return Ok(());
                }
                let put = || self.put_folder(&folder.path, &folder.mount, folder.presence);
                let id = *ours.insert(ours.map_or_else(put, Ok)?);
                self.put_file_in(id, &name, &row)
            })
        })
    }

    /// Settles what one of our columns is owed and theirs is not.
    fn import_outcomes(&self, theirs: &Catalogue, from: ColumnId, to: ColumnId) -> Result<Places> {
        let sql = "SELECT hash, segment, first, cause, reason FROM contents
                   LEFT JOIN described ON described.content = id AND described.col = ?1
                   LEFT JOIN problems ON problems.content = id AND problems.col = ?1
                   WHERE NOT EXISTS (SELECT 1 FROM owed WHERE col = ?1 AND owed.content = id)";
        let mut places = Places::new();
        theirs.each(sql, &[&from], |(hash, segment, first, cause, reason)| {
            let problem =
                Option::zip(cause, reason).map(|(cause, reason)| Problem { cause, reason });
            if self.put_outcome(to, hash, problem.as_ref())? {
                places.extend(Option::zip(segment, first));
            }
            Ok(())
        })?;
        Ok(places)
    }

    fn import_segment(
        &self,
        other: &Store,
        row: &SegmentRow,
        column: ColumnId,
        places: &Places,
    ) -> Result<()> {
        let segment = &other.segment(row)?;
        let wanted = places.range((row.id, 0)..=(row.id, u32::MAX));
        let contents: Vec<_> =
            wanted.map(|&(_, first)| segment.siblings(first as usize)).collect::<Result<_>>()?;
        if contents.is_empty() {
            return Ok(());
        }
        let inputs = [Selection { segment, contents }];
        self.add_segment(column, &|out, path| merge(out, path, &inputs))
    }
}
