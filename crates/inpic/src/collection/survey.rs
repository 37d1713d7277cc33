//! Compares folders with the catalogue, without opening a file or writing anything.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use super::exclude::Excludes;
use super::queue::Queue;
use crate::media::walk::{Listing, Stamp};
use crate::store::{Catalogue, Cause, Folder, Presence, Root, is_unplugged, path_from_bytes};
use crate::{Progress, Result};

/// How the disk differs from the catalogue.
#[derive(Default)]
pub(super) struct Differences {
    /// Paths that are new, have changed, or could not be read last time.
    pub to_read: Queue,
    /// Paths of the catalogue that are gone or excluded.
    pub gone: Queue,
    /// Folders whose presence has changed.
    pub presence: Vec<(i64, Presence)>,
}

pub(super) struct Survey<'a> {
    pub catalogue: &'a Catalogue,
    pub excludes: &'a Excludes,
    pub progress: &'a dyn Progress,
    pub found: Differences,
}

/// The catalogue's folders that the walk has not come to.
type Unvisited = BTreeMap<PathBuf, Folder>;

impl Survey<'_> {
    pub fn root(&mut self, root: &Root) -> Result<()> {
        let known = self.catalogue.folders_under(&root.path)?;
        let mut unvisited: Unvisited =
            known.into_iter().map(|folder| (folder.path.clone(), folder)).collect();
        let row = self.catalogue.file(&root.path)?;
        if root.is_folder {
            // It was a file once, or a folder that could not be listed.
            if row.is_some()
                && root
                    .path
                    .read_dir()
                    .err()
                    .is_none_or(|error| error.kind() == io::ErrorKind::NotFound)
            {
                self.found.gone.push(&root.path)?;
            }
            self.walk(&root.path, &mut unvisited)?;
        } else {
            let stamp = Stamp::at(&root.path).unwrap_or_default();
            if !row.is_some_and(|row| {
                is_settled(&stamp, &row.stamp, row.holds.err().map(|problem| problem.cause))
            }) {
                self.found.to_read.push(&root.path)?;
            }
        }
        for folder in unvisited.values() {
            if is_unplugged(&folder.mount) {
                self.set(folder, Presence::Offline);
            } else {
                self.compare(&folder.path, Some(folder), &Listing::default())?;
            }
        }
        Ok(())
    }

    fn walk(&mut self, root: &Path, unvisited: &mut Unvisited) -> Result<()> {
        let mut pending = vec![(root.to_owned(), 0, false)];
        while let Some((path, depth, was_file)) = pending.pop() {
            self.progress.check_cancelled()?;
            let mut listing = match Listing::of(&path, depth) {
                Ok(listing) => listing,
                Err(error) if error.kind() == io::ErrorKind::NotFound => Listing::default(),
                Err(_) => {
                    self.found.to_read.push(&path)?;
                    take_under(unvisited, &path)
                        .iter()
                        .for_each(|folder| self.set(folder, Presence::Offline));
                    continue;
                }
            };
            if was_file {
                self.found.gone.push(&path)?;
            }
            if listing.files.is_empty() && listing.folders.is_empty() {
                for folder in take_under(unvisited, &path) {
                    self.set(
                        &folder,
                        if is_unplugged(&folder.mount) {
                            Presence::Offline
                        } else {
                            Presence::Emptied
                        },
                    );
                }
                continue;
            }
            self.progress.advance(listing.files.len() as u64);
            listing.folders.retain(|name| !self.excludes.matches(&path.join(name)));
            if self.excludes.has_globs() {
                listing.files.retain(|(name, _)| !self.excludes.matches(&path.join(name)));
            }
            let were_files = self.compare(&path, unvisited.remove(&path).as_ref(), &listing)?;
            let below = listing.folders.iter().enumerate().rev();
            pending.extend(below.map(|(place, name)| {
                (path.join(name), depth + 1, were_files.binary_search(&place).is_ok())
            }));
        }
        Ok(())
    }

    /// Joins a folder's listing with its rows. Returns which of its subfolders have a row.
    fn compare(
        &mut self,
        path: &Path,
        known: Option<&Folder>,
        listing: &Listing,
    ) -> Result<Vec<usize>> {
        let mut on_disk = listing.files.iter().peekable();
        let (mut missing, mut were_files, mut any_stays) = (Vec::new(), Vec::new(), false);
        let to_read = &mut self.found.to_read;
        if let Some(folder) = known {
            self.catalogue.each_file_of(folder.id, |name, before, cause| {
                while let Some((new, _)) =
                    on_disk.next_if(|(other, _)| other.as_encoded_bytes() < &name[..])
                {
                    to_read.push(&path.join(new))?;
                }
                if let Some((name, stamp)) =
                    on_disk.next_if(|(other, _)| other.as_encoded_bytes() == name)
                {
                    any_stays = true;
                    return if is_settled(stamp, &before, cause) {
                        Ok(())
                    } else {
                        to_read.push(&path.join(name))
                    };
                }
                match listing.folders.binary_search_by(|other| other.as_encoded_bytes().cmp(&name))
                {
                    Ok(place) => were_files.push(place),
                    Err(_) => missing.push(name),
                }
                Ok(())
            })?;
        }
        on_disk.try_for_each(|(new, _)| to_read.push(&path.join(new)))?;
        if let Some(folder) = known {
            if !any_stays && !missing.is_empty() && is_unplugged(&folder.mount) {
                self.set(folder, Presence::Offline);
            } else {
                self.set(folder, Presence::Online);
                missing
                    .into_iter()
                    .try_for_each(|name| self.found.gone.push(&path.join(path_from_bytes(name))))?;
            }
        }
        Ok(were_files)
    }

    fn set(&mut self, folder: &Folder, presence: Presence) {
        if folder.presence != presence {
            self.found.presence.push((folder.id, presence));
        }
    }
}

/// Whether reading a file again would tell nothing new.
fn is_settled(now: &Stamp, before: &Stamp, cause: Option<Cause>) -> bool {
    now.is_unchanged(before) && !cause.is_some_and(Cause::is_passing)
}

fn take_under(unvisited: &mut Unvisited, path: &Path) -> Vec<Folder> {
    let under = unvisited
        .range(path.to_owned()..)
        .map(|(key, _)| key)
        .take_while(|key| key.starts_with(path));
    let keys: Vec<_> = under.cloned().collect();
    keys.iter().filter_map(|key| unvisited.remove(key)).collect()
}
