//! A collection: the files that can be searched, and the index that describes them.
//!
//! Each kind of search adds its own methods to [`Collection`], in its own module.

mod columns;
mod examine;
mod exclude;
mod info;
mod pipeline;
mod progress;
mod queue;
mod survey;
#[cfg(test)]
mod tests;
mod update;
mod upkeep;
mod watch;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub use crate::store::{Cause, ColumnInfo, Damage, Problem};
use crate::store::{Root, Roots, Store};
use crate::{Error, Result};
pub(crate) use columns::standard_columns;
pub use info::{Info, LeftOut, RootInfo};
pub use progress::{Notice, Progress, Summary};
pub use update::UpdateOptions;
pub use upkeep::Forgotten;

/// Up to this many named files are searched without storing anything.
const FEW_FILES: usize = 32;

/// Which files a search or an update is about.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Scope {
    /// The whole index. A search takes it as it stands, and gives absolute paths.
    #[default]
    Everything,
    /// These files and folders, which must exist. A search brings the index up to date for them
    /// first, and gives paths that begin as these do.
    Paths(Vec<PathBuf>),
}

impl Scope {
    /// The scope of a command line: these paths, or everything if there are none.
    pub fn of(paths: &[PathBuf]) -> Self {
        if paths.is_empty() { Self::Everything } else { Self::Paths(paths.into()) }
    }

    /// Whether it names a few files, and no folder.
    pub(crate) fn is_few_files(&self) -> Result<bool> {
        let Self::Paths(paths) = self else { return Ok(false) };
        if paths.iter().any(|path| path.is_dir()) {
            return Ok(false);
        }
        Ok(self.roots()?.iter().count() <= FEW_FILES)
    }

    fn roots(&self) -> Result<Roots> {
        match self {
            Self::Everything => Ok(Roots::EVERYTHING),
            Self::Paths(paths) => Ok(Roots::new(
                paths.iter().map(|path| Root::existing(path)).collect::<Result<_>>()?,
            )),
        }
    }
}

/// An index of media files. Any number of threads and processes can search and update it at once.
pub struct Collection {
    store: Arc<Store>,
    /// As it was last read.
    detail: Mutex<f64>,
}

impl Collection {
    /// Opens the index in a folder. If the folder is missing or empty, a new one is made there.
    pub fn open(dir: &Path) -> Result<Self> {
        Self::new(Store::open(dir)?)
    }

    /// Opens the index in a folder, and makes nothing: without one it gives [`Error::EmptyIndex`].
    pub fn open_existing(dir: &Path) -> Result<Self> {
        if Store::exists(dir) { Self::open(dir) } else { Err(Error::EmptyIndex) }
    }

    /// An index that is in no file.
    pub fn in_memory() -> Result<Self> {
        Self::new(Store::in_memory()?)
    }

    /// The collection to search `scope` in: one in memory if it names only a few files, and else
    /// the index in `dir`.
    pub fn for_scope(dir: &Path, scope: &Scope) -> Result<Self> {
        if scope.roots()?.is_everything() {
            Self::open_existing(dir)
        } else if scope.is_few_files()? {
            Self::in_memory()
        } else {
            Self::open(dir)
        }
    }

    /// The folder of the user's own index, in the platform's place for data.
    pub fn default_dir() -> Result<PathBuf> {
        let missing = || {
            Error::Invalid(
                "there is no home folder to keep the index in; name one with --db".into(),
            )
        };
        Ok(dirs::data_local_dir().ok_or_else(missing)?.join("inpic"))
    }

    fn new(store: Store) -> Result<Self> {
        let detail = Mutex::new(store.settings()?.detail);
        Ok(Self { store: Arc::new(store), detail })
    }

    /// The index's folder, unless it is in memory.
    pub fn dir(&self) -> Option<&Path> {
        self.store.dir()
    }

    /// Closes the catalogue until it is next needed. Call it before `fork`: a child must not
    /// inherit SQLite's connections.
    pub fn disconnect(&self) {
        self.store.disconnect();
    }

    /// The working size of pictures for `find`, in megapixels.
    pub fn detail(&self) -> f64 {
        // Another process may have changed it. If the index cannot say, its next use fails too.
        let mut detail = self.detail.lock().unwrap();
        *detail = self.store.settings().map_or(*detail, |settings| settings.detail);
        *detail
    }
}
