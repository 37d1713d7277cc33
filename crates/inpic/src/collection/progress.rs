//! How long work tells its caller what it is doing, and learns that it should stop.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use crate::{Cause, Damage, Error, Problem, Result};

/// Hears of the course of long work, from any thread. `()` ignores it all.
pub trait Progress: Sync {
    /// A stage begins, such as `"indexing"`, of `total` steps if that is known.
    fn stage(&self, _name: &'static str, _total: Option<u64>) {}

    /// More steps of the current stage are done.
    fn advance(&self, _steps: u64) {}

    /// Something that the user should be told.
    fn notice(&self, _notice: &Notice) {}

    /// The index has been brought up to date for a search or an update.
    fn updated(&self, _summary: &Summary) {}

    /// Asked several times a second. Once true, work ends in [`Error::Cancelled`].
    fn is_cancelled(&self) -> bool {
        false
    }

    /// [`Self::is_cancelled`], for the `?` operator.
    fn check_cancelled(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }
}

impl Progress for () {}

/// Something worth a line to the user that does not stop the work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// A file is left out, wholly or in part. It is told of once, when that is found.
    LeftOut {
        /// The file.
        path: PathBuf,
        /// Why.
        problem: Problem,
    },
    /// A path is stored for the first time.
    NewRoot {
        /// The path, as given.
        path: PathBuf,
        /// The index's folder.
        index: PathBuf,
    },
    /// Another process is writing to the index.
    Waiting {
        /// Its id.
        process: Option<u32>,
    },
    /// A damaged file of the index was dropped, and what it held will be made again.
    Repaired(Damage),
    /// The system will not report changes to a folder, for this reason.
    Unwatched(String),
}

impl fmt::Display for Notice {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::LeftOut { path, problem } => {
                write!(out, "{}: {}", path.display(), problem.reason)
            }
            Self::NewRoot { path, index } => write!(
                out,
                "indexing {} into {}, which keeps small copies of the pictures; `inpic forget PATH` removes them",
                path.display(),
                index.display()
            ),
            Self::Waiting { process: Some(id) } => {
                write!(out, "waiting for process {id}, which is writing to the index")
            }
            Self::Waiting { process: None } => {
                write!(out, "waiting for another process that is writing to the index")
            }
            Self::Unwatched(reason) => {
                write!(out, "{reason}; looking for changes every two minutes instead")
            }
            Self::Repaired(Damage { path, reason }) => {
                write!(out, "{}: rebuilding, as it is damaged ({reason})", path.display())
            }
        }
    }
}

/// What an update did, and how its paths stand after it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Summary {
    /// Media files that are indexed and can be reached.
    pub indexed: u64,
    /// Media files that are kept although their disk or folder is away.
    pub offline: u64,
    /// Files that were decoded in this update.
    pub decoded: u64,
    /// New or touched paths whose content was known, and so was not decoded.
    pub recognised: u64,
    /// Media paths that are gone.
    pub removed: u64,
    /// Files that are left out, by cause. Those under [`Cause::Partial`] also count as indexed.
    pub left_out: BTreeMap<Cause, u64>,
}
