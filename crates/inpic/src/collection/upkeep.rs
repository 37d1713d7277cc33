//! Verifies, repairs, shrinks and joins indexes.

use std::path::{Path, PathBuf};

use super::{Collection, Damage};
use crate::store::{Root, Store, Tidiness};
use crate::{Error, Progress, Result};

/// What [`Collection::forget`] did about one path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Forgotten {
    /// How many media files were at or under it. `None` if the index knew nothing of it.
    pub files: Option<u64>,
    /// An indexed folder that still holds it on the disk, and whose next update brings it back.
    pub within: Option<PathBuf>,
}

impl Collection {
    /// Reads every byte of the index, and lists the files that are not as they were written.
    /// The next update or search rebuilds them.
    pub fn check(&self, progress: &dyn Progress) -> Result<Vec<Damage>> {
        self.store.check(progress)
    }

    /// Removes files and folders from the index, whether or not they still exist. Afterwards no
    /// file of the index holds their names, nor their pixels unless another path holds the same.
    pub fn forget(&self, paths: &[PathBuf], progress: &dyn Progress) -> Result<Vec<Forgotten>> {
        let roots: Vec<_> =
            paths.iter().map(|path| Root::perhaps_gone(path)).collect::<Result<_>>()?;
        let mut forgotten = None;
        self.mending(progress, || {
            let outcomes = self.store.write(progress, |commit| {
                let mut outcomes = Vec::new();
                for Root { path, .. } in &roots {
                    let is_known = commit.holds_anything_at(path)?
                        || commit.settings()?.roots.keys().any(|root| root.starts_with(path));
                    let files = commit.remove_file(path)? + commit.remove_tree(path)?;
                    outcomes.push(is_known.then_some(files));
                    commit.change_settings(|settings| {
                        settings.roots.retain(|root, _| !root.starts_with(path));
                    })?;
                }
                commit.sweep().map(|()| outcomes)
            })?;
            forgotten.get_or_insert(outcomes);
            self.store.tidy(Tidiness::Spotless, progress)?;
            self.store.scrub(progress)
        })?;
        let kept = self.store.settings()?.roots;
        let outcome = |(Root { path, .. }, files): (&Root, _)| {
            let within = path.ancestors().find(|above| kept.contains_key(*above) && path.exists());
            Forgotten { files, within: within.map(Path::to_owned) }
        };
        Ok(roots.iter().zip(forgotten.unwrap_or_default()).map(outcome).collect())
    }

    /// Adds all that the indexes in other folders hold. They are left as they are, and no media
    /// file is read.
    pub fn merge(&self, others: &[PathBuf], progress: &dyn Progress) -> Result<()> {
        let others: Vec<_> = others.iter().map(|dir| self.other(dir)).collect::<Result<_>>()?;
        self.mending(progress, || {
            others.iter().try_for_each(|other| self.store.import(other, progress))?;
            self.store.tidy(Tidiness::Tight, progress)
        })
    }

    fn other(&self, dir: &Path) -> Result<Store> {
        let refuse =
            |reason: &str| Err(Error::Incompatible { path: dir.into(), reason: reason.into() });
        if !Store::exists(dir) {
            return refuse("there is no index here");
        }
        match Store::open(dir)? {
            other if other.dir() == self.dir() => refuse("an index cannot be merged into itself"),
            other if other.needs_repair() => refuse("it is damaged; run `inpic index` on it first"),
            other => Ok(other),
        }
    }

    /// Does `work`, after a repair if damage is known, and again after one if it meets damage.
    pub(super) fn mending<T>(
        &self,
        progress: &dyn Progress,
        mut work: impl FnMut() -> Result<T>,
    ) -> Result<T> {
        if self.store.needs_repair() {
            self.repair(progress)?;
        }
        match work() {
            Err(Error::Corrupt { path, .. })
                if self.store.is_writable() && path.parent() == self.dir() =>
            {
                self.repair(progress)?;
                work()
            }
            outcome => outcome,
        }
    }

    /// A damaged part may have held anything, so every root is brought up to date.
    pub(super) fn repair(&self, progress: &dyn Progress) -> Result<()> {
        if !self.store.repair(progress)? {
            return Ok(());
        }
        match self.remembered_roots() {
            Err(Error::EmptyIndex) => {}
            roots => drop(self.fill(&roots?, progress)?),
        }
        self.store.end_repair()
    }
}
