//! Brings the index up to date for some paths and columns.
//!
//! Nothing is written, and no lock is taken, unless something has changed. What is gone is removed
//! last, so that a renamed file is recognised first.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use super::examine::Target;
use super::exclude::{self, Excludes};
use super::pipeline::Pipeline;
use super::queue::Queue;
use super::standard_columns;
use super::survey::{Differences, Survey};
use super::{Collection, Scope};
use crate::fragment::MOST_MEGAPIXELS;
use crate::store::{
    Catalogue, Cause, Column, ColumnId, Commit, Folder, Presence, Root, Roots, Settings, Snapshot,
    Tidiness, is_unplugged, path_from_bytes,
};
use crate::{Error, Notice, Progress, Result, Summary};

/// The settings that an update may change. The index remembers them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct UpdateOptions {
    /// The working size of pictures for `find`, in megapixels, from 0.01 to 24. A change describes
    /// them all again.
    pub detail: Option<f64>,
    /// Globs of files and folders to leave out under these paths, in place of those given before.
    pub exclude: Option<Vec<String>>,
}

impl UpdateOptions {
    fn validate(&self) -> Result<()> {
        if self.detail.is_some_and(|detail| !(0.01..=MOST_MEGAPIXELS).contains(&detail)) {
            let allowed = format!("the detail must be from 0.01 to {MOST_MEGAPIXELS} megapixels");
            return Err(Error::Invalid(allowed));
        }
        self.exclude.as_deref().map_or(Ok(()), |globs| exclude::compile(globs).map(drop))
    }

    fn apply(&self, roots: &Roots, settings: &mut Settings) {
        settings.detail = self.detail.unwrap_or(settings.detail);
        for root in roots.iter() {
            if let Some(globs) = &self.exclude {
                settings.roots.insert(root.path.clone(), globs.clone());
            } else if !is_covered(settings, &root.path) {
                settings.roots.insert(root.path.clone(), Vec::new());
            }
        }
    }
}

fn is_covered(settings: &Settings, path: &Path) -> bool {
    path.ancestors().any(|above| settings.roots.contains_key(above))
}

impl Collection {
    /// Indexes what is new or changed under the paths of `scope`, and drops what is gone.
    /// [`Scope::Everything`] means every path that was indexed before.
    pub fn update(
        &self,
        scope: &Scope,
        options: &UpdateOptions,
        progress: &dyn Progress,
    ) -> Result<Summary> {
        options.validate()?;
        if self.store.looks_damaged().unwrap_or(true) && self.store.is_writable() {
            self.repair(progress)?;
        }
        self.mending(progress, || {
            let roots = self.roots_to_update(scope)?;
            self.configure(&roots, options, progress)?;
            self.fill(&roots, progress)
        })
    }

    pub(super) fn roots_to_update(&self, scope: &Scope) -> Result<Roots> {
        match scope {
            Scope::Everything => self.remembered_roots(),
            Scope::Paths(_) => scope.roots(),
        }
    }

    /// Brings the columns of `find` up to date.
    pub(super) fn fill(&self, roots: &Roots, progress: &dyn Progress) -> Result<Summary> {
        let columns = standard_columns(self.detail());
        let columns: Vec<_> = columns.iter().map(|column| column.as_ref() as &dyn Column).collect();
        self.refresh(roots, &self.targets(&columns, progress)?, progress)
    }

    /// One snapshot a column. The paths of `scope` are brought up to date first, and whatever the
    /// columns have yet to describe in scope is described, with one decoding of each file.
    pub(crate) fn prepare(
        &self,
        scope: &Scope,
        columns: &[&dyn Column],
        progress: &dyn Progress,
    ) -> Result<Vec<Snapshot>> {
        let roots = scope.roots()?;
        self.mending(progress, || {
            if roots.is_everything() && self.store.read(Catalogue::is_empty)? {
                return Err(Error::EmptyIndex);
            }
            if self.store.is_writable() {
                self.configure(&roots, &UpdateOptions::default(), progress)?;
            }
            let targets = self.targets(columns, progress)?;
            self.refresh(&roots, &targets, progress)?;
            self.store.snapshots(roots.clone(), &ids(&targets))
        })
    }

    pub(super) fn remembered_roots(&self) -> Result<Roots> {
        let paths = self.store.settings()?.roots.into_keys();
        let roots: Vec<_> = paths
            .map(|path| Root { given: path.clone(), is_folder: !path.is_file(), path })
            .collect();
        if roots.is_empty() { Err(Error::EmptyIndex) } else { Ok(Roots::new(roots)) }
    }

    fn configure(
        &self,
        roots: &Roots,
        options: &UpdateOptions,
        progress: &dyn Progress,
    ) -> Result<()> {
        if roots.is_everything() {
            return Ok(());
        }
        let before = self.store.read(Catalogue::settings)?;
        let mut after = before.clone();
        options.apply(roots, &mut after);
        if after != before {
            self.store.write(progress, |commit| {
                commit.change_settings(|settings| options.apply(roots, settings))
            })?;
        }
        if let (Some(root), Some(index)) =
            (roots.iter().find(|root| !is_covered(&before, &root.path)), self.dir())
        {
            progress.notice(&Notice::NewRoot { path: root.given.clone(), index: index.into() });
        }
        Ok(())
    }

    fn targets<'a>(
        &self,
        columns: &[&'a dyn Column],
        progress: &dyn Progress,
    ) -> Result<Vec<Target<'a>>> {
        let known = |catalogue: &Catalogue| {
            columns.iter().map(|column| catalogue.column(&column.id())).collect()
        };
        let ids: Vec<ColumnId> = match self.store.read(known)? {
            Some(ids) => ids,
            None => self.store.write(progress, |commit| add_columns(commit, columns))?,
        };
        Ok(ids.into_iter().zip(columns.iter().copied()).collect())
    }

    fn refresh(
        &self,
        roots: &Roots,
        targets: &[Target],
        progress: &dyn Progress,
    ) -> Result<Summary> {
        let Differences { mut to_read, gone, presence } = self.survey(roots, progress)?;
        if !presence.is_empty() {
            self.store.write(progress, |commit| {
                presence.iter().try_for_each(|&(folder, to)| commit.set_presence(folder, to))
            })?;
        }
        self.store.read(|catalogue| {
            let mut queue = |path: std::path::PathBuf, presence| {
                if presence == Presence::Online { to_read.push(&path) } else { Ok(()) }
            };
            targets
                .iter()
                .try_for_each(|&(column, _)| catalogue.each_owed(roots, column, &mut queue))
        })?;
        if roots.is_everything() && to_read.len() == 0 {
            return Ok(Summary::default());
        }
        let (store, summary) = (&*self.store, Summary::default());
        let mut pipeline =
            Pipeline { store, roots, targets, progress, summary, perhaps_moved: BTreeMap::new() };
        pipeline.run(to_read)?;
        let Pipeline { mut summary, perhaps_moved, .. } = pipeline;
        if gone.len() > 0 || summary.recognised > 0 || !presence.is_empty() {
            summary.removed = self.remove(gone, perhaps_moved, progress)?;
        }
        if store.is_writable() {
            store.tidy(Tidiness::Tight, progress)?;
        }
        store.read(|catalogue| count(catalogue, roots, &ids(targets), &mut summary))?;
        progress.updated(&summary);
        Ok(summary)
    }

    fn survey(&self, roots: &Roots, progress: &dyn Progress) -> Result<Differences> {
        if roots.is_everything() {
            return Ok(Differences::default());
        }
        progress.stage("looking for changes", None);
        self.store.read(|catalogue| {
            let excludes = &Excludes::new(&catalogue.settings()?, self.dir())?;
            let mut survey =
                Survey { catalogue, excludes, progress, found: Differences::default() };
            roots.iter().try_for_each(|root| survey.root(root))?;
            Ok(survey.found)
        })
    }

    /// Removes what is gone, and what has moved into scope from folders outside it.
    fn remove(
        &self,
        mut gone: Queue,
        perhaps_moved: BTreeMap<i64, Folder>,
        progress: &dyn Progress,
    ) -> Result<u64> {
        let is_gone = |path: &Path| {
            path.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound)
        };
        self.store.read(|catalogue| {
            let reachable = |folder: &&Folder| {
                folder.presence == Presence::Online && !is_unplugged(&folder.mount)
            };
            perhaps_moved.values().filter(reachable).try_for_each(|folder| {
                catalogue.each_file_of(folder.id, |name, _, _| {
                    let path = folder.path.join(path_from_bytes(name));
                    if is_gone(&path) && catalogue.has_copy_elsewhere(&path)? {
                        gone.push(&path)
                    } else {
                        Ok(())
                    }
                })
            })
        })?;
        self.store.write(progress, |commit| {
            let removed =
                gone.drain()?.map(|path| commit.remove_file(&path?)).sum::<Result<u64>>()?
                    + commit.remove_moved()?;
            commit.sweep()?;
            let mut lapsed = Vec::new();
            for root in commit.settings()?.roots.into_keys() {
                if !commit.holds_anything_at(&root)? && is_gone(&root) {
                    lapsed.push(root);
                }
            }
            commit.change_settings(|settings| {
                settings.roots.retain(|root, _| lapsed.binary_search(root).is_err())
            })?;
            Ok(removed)
        })
    }
}

/// A column of `find` that this release and detail have no use for makes way for its successor.
fn add_columns(commit: &Commit, columns: &[&dyn Column]) -> Result<Vec<ColumnId>> {
    let standard: Vec<_> =
        standard_columns(commit.settings()?.detail).iter().map(|column| column.id()).collect();
    if columns.iter().any(|column| standard.contains(&column.id())) {
        for (id, _) in commit.standard_columns()?.iter().filter(|old| !standard.contains(&old.1)) {
            commit.drop_column(*id)?;
            // A new recipe may come with new decoders.
            commit.retry_unopened()?;
        }
    }
    let add = |&column: &&dyn Column| commit.add_column(column, standard.contains(&column.id()));
    columns.iter().map(add).collect()
}

fn ids(targets: &[Target]) -> Vec<ColumnId> {
    targets.iter().map(|&(id, _)| id).collect()
}

/// Adds how the files in scope stand with these columns.
pub(super) fn count(
    catalogue: &Catalogue,
    roots: &Roots,
    columns: &[ColumnId],
    summary: &mut Summary,
) -> Result<()> {
    for (presence, cause, files) in catalogue.states(roots)? {
        match (presence, cause) {
            (Presence::Online, None) => summary.indexed += files,
            (Presence::Online, Some(cause)) => *summary.left_out.entry(cause).or_default() += files,
            (_, None) => summary.offline += files,
            (_, Some(_)) => {}
        }
    }
    for (_, problem) in catalogue.troubled_media(roots, columns)? {
        *summary.left_out.entry(problem.cause).or_default() += 1;
        summary.indexed -= u64::from(problem.cause != Cause::Partial);
    }
    Ok(())
}
