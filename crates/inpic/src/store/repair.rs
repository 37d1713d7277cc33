//! Finds damage, and drops only what is damaged so that an update makes it again.

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use rayon::prelude::*;
use serde::Serialize;

use super::bitmap::Bitmap;
use super::commit::UNKNOWN_KIND;
use super::disk::Disk;
use super::manifest::Manifest;
use super::{Catalogue, Commit, Segment, SegmentRow, Settings, Store};
use crate::json::path_field;
use crate::{Error, Notice, Progress, Result};

/// A file of an index that is not as it was written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Damage {
    /// The file.
    #[serde(flatten, serialize_with = "path_field")]
    pub path: PathBuf,
    /// What is wrong with it.
    pub reason: String,
}

/// Sets damage apart from other errors.
fn damage_in<T>(outcome: Result<T>) -> Result<Option<Damage>> {
    match outcome {
        Err(Error::Corrupt { path, reason }) => Ok(Some(Damage { path, reason })),
        other => other.map(|_| None),
    }
}

impl Store {
    /// Reads every byte of the index.
    pub fn check(&self, progress: &dyn Progress) -> Result<Vec<Damage>> {
        let Some(disk) = &self.disk else { return Ok(Vec::new()) };
        // A merge would remove segments from under the check.
        let _lock = disk.is_writable().then(|| disk.lock(progress)).transpose()?;
        let mut found = Vec::from_iter(damage_in(disk.settings())?);
        let of_catalogue = self.check_catalogue()?;
        let listed =
            if of_catalogue.is_some() { None } else { Some(self.read(Catalogue::segments)?) };
        found.extend(of_catalogue);
        let ids = match &listed {
            Some(listed) => listed.iter().map(|row| row.id).collect(),
            None => disk.segment_ids()?,
        };
        progress.stage("checking", Some(ids.len() as u64));
        let check = |(place, &id): (usize, &i64)| {
            progress.check_cancelled()?;
            let outcome = verified(disk, id).and_then(|segment| match &listed {
                Some(listed) => self.read(|catalogue| catalogue.agrees(&listed[place], &segment)),
                None => Ok(()),
            });
            progress.advance(1);
            damage_in(outcome)
        };
        let of_segments: Vec<_> = ids.par_iter().enumerate().map(check).collect::<Result<_>>()?;
        found.extend(of_segments.into_iter().flatten());
        if !found.is_empty() {
            disk.note_damage();
        }
        Ok(found)
    }

    /// A new connection has no page in its cache.
    fn check_catalogue(&self) -> Result<Option<Damage>> {
        damage_in(self.connect().and_then(|catalogue| {
            match catalogue.value::<String>("PRAGMA integrity_check(1)", &[])?.as_str() {
                "ok" => catalogue.settings(),
                _ => Err(catalogue.damage("a page fails its checksum, or is out of place")),
            }
        }))
    }

    /// Whether damage has been met, and the update that makes up for it has not ended.
    pub fn needs_repair(&self) -> bool {
        self.disk.as_ref().is_some_and(|disk| disk.is_writable() && disk.has_damage_note())
    }

    /// Whether the manifest is damaged, or a segment has been removed or written to.
    pub fn looks_damaged(&self) -> Result<bool> {
        let Some(disk) = self.disk.as_ref().filter(|disk| disk.is_writable()) else {
            return Ok(false);
        };
        let is_touched = |row: &SegmentRow| disk.segment_time(row.id) != row.modified;
        Ok(disk.settings().is_err() || self.read(Catalogue::segments)?.iter().any(is_touched))
    }

    /// Leaves a sound index, which lacks what was damaged. Returns whether there was anything to
    /// make up for, in which case [`Self::end_repair`] follows an update of every root.
    pub fn repair(&self, progress: &dyn Progress) -> Result<bool> {
        let Some(disk) = &self.disk else { return Ok(false) };
        let found = self.check(progress)?;
        let is_damaged = |path: PathBuf| found.iter().any(|damage| damage.path == path);
        found.iter().for_each(|damage| progress.notice(&Notice::Repaired(damage.clone())));
        self.segments.lock().unwrap().clear();
        if is_damaged(disk.catalogue()) {
            self.rebuild_catalogue(disk, progress)?;
        }
        self.write(progress, |commit| {
            commit.segments()?.iter().try_for_each(|row| {
                if is_damaged(disk.segment_path(row.id)) {
                    return commit.drop_segment(row.id);
                }
                let sql = "UPDATE segments SET modified = ? WHERE id = ?";
                commit.run(sql, &[&disk.segment_time(row.id), &row.id]).map(drop)
            })
        })?;
        Ok(disk.has_damage_note())
    }

    pub fn end_repair(&self) -> Result<()> {
        self.disk.as_ref().map_or(Ok(()), Disk::clear_damage_note)
    }

    /// The settings, from whichever of their two copies is sound.
    pub fn settings(&self) -> Result<Settings> {
        match (self.read(Catalogue::settings), &self.disk) {
            (Err(Error::Corrupt { .. }), Some(disk)) => Ok(disk.settings().unwrap_or_default()),
            (outcome, _) => outcome,
        }
    }

    /// Makes a catalogue of the manifest's settings and the sound segments. It knows no path, but
    /// a rescan finds each file's description by its hash, and decodes nothing.
    fn rebuild_catalogue(&self, disk: &Disk, progress: &dyn Progress) -> Result<()> {
        let mut writer = self.writer.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let _lock = disk.lock(progress)?;
        *writer = None;
        self.readers.lock().unwrap().clear();
        if self.check_catalogue()?.is_none() {
            return Ok(());
        }
        disk.remove_catalogue()?;
        let settings = match disk.manifest()? {
            Some(Manifest::Current(settings)) => settings,
            _ => Settings::default(),
        };
        let fill = |catalogue: &Catalogue| {
            // Other processes may still hold numbers from the old catalogue.
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
            let sql = "INSERT INTO sqlite_sequence VALUES ('columns', ?1), ('folders', ?1)";
            catalogue.run(sql, &[&(now as i64)])?;
            catalogue.run("UPDATE settings SET json = ?", &[&settings.to_json()])?;
            // A merge that was cut off leaves its inputs beside its output, which is newer.
            disk.segment_ids()?.into_iter().rev().try_for_each(|id| match verified(disk, id) {
                Err(Error::Corrupt { .. }) => Ok(()),
                segment => catalogue.adopt(id, &segment?),
            })
        };
        Catalogue::create(&self.address, false, fill).map(drop)
    }
}

fn verified(disk: &Disk, id: i64) -> Result<Segment> {
    let segment = disk.open_segment(id)?;
    segment.verify().map(|()| segment)
}

impl Catalogue {
    /// Whether a segment holds what the catalogue says that it does.
    fn agrees(&self, row: &SegmentRow, segment: &Segment) -> Result<()> {
        segment.has_seal(row.seal)?;
        let sql = "SELECT hash, first, count FROM described JOIN contents ON id = content WHERE segment = ?";
        self.each(sql, &[&row.id], |(hash, first, count): (_, u32, u32)| {
            let views = first as usize..first as usize + count as usize;
            if segment.content(views.start)? != hash || segment.siblings(views.start)? != views {
                return Err(segment.corrupt("it does not hold what the catalogue says"));
            }
            Ok(())
        })
    }

    /// Lists a segment, with all its views hidden until files turn up that hold them.
    fn adopt(&self, id: i64, segment: &Segment) -> Result<()> {
        let sql = "INSERT INTO columns (name, kinds, standard) VALUES (?, 0, 0)
                   ON CONFLICT DO UPDATE SET kinds = 0 RETURNING id";
        let column: i64 = self.value(sql, &[&segment.column()?])?;
        self.list_segment(id, column, segment, 0)?;
        let mut garbage = 0;
        for content in segment.contents() {
            let (hash, views) = content?;
            let (first, count) = (views.start as u32, views.len() as u32);
            let sql = "INSERT OR IGNORE INTO contents (hash, kind) VALUES (?, ?)";
            self.run(sql, &[&hash, &UNKNOWN_KIND])?;
            let sql = "INSERT OR IGNORE INTO described SELECT id, ?, ?, ?, ? FROM contents WHERE hash = ?";
            if self.run(sql, &[&column, &id, &first, &count, &hash])? == 0 {
                garbage += count;
            }
        }
        let Bitmap(hidden) = Bitmap::all_set(segment.len());
        let sql = "UPDATE segments SET garbage = ?, hidden = ? WHERE id = ?";
        self.run(sql, &[&garbage, &hidden, &id]).map(drop)
    }
}

impl Commit<'_> {
    /// Owes a segment's contents to its column again.
    fn drop_segment(&self, id: i64) -> Result<()> {
        [
            "INSERT OR IGNORE INTO owed SELECT col, content FROM described WHERE segment = ?",
            "DELETE FROM described WHERE segment = ?",
            "DELETE FROM segments WHERE id = ?",
        ]
        .iter()
        .try_for_each(|sql| self.run(sql, &[&id]).map(drop))
    }
}
