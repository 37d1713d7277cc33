//! The QUERY of a search: a file, standard input, or a folder of files that run on all cores.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::bail;
use inpic::media::{Source, files_under};
use inpic::{Error, Progress};
use rayon::prelude::*;

use super::{Lines, Output, Session, Status};

/// What QUERY names.
pub enum Queries {
    /// A file or a pipe.
    One(Box<Source>),
    /// The media files under a folder, sorted.
    Batch(Vec<PathBuf>),
}

/// Prints the answers of a batch in the order of its queries, each as soon as it can.
struct InOrder {
    next: usize,
    early: BTreeMap<usize, anyhow::Result<(Status, Lines)>>,
    status: Status,
}

impl Queries {
    /// Call it before the index is opened, so that a mistyped query fails before any indexing.
    pub fn open(query: &Path) -> anyhow::Result<Self> {
        if query.as_os_str() != "-" && query.is_dir() {
            let files = files_under(query)?;
            if files.is_empty() {
                bail!(
                    "{}: there is no picture, sound or video to search for in this folder",
                    query.display()
                );
            }
            return Ok(Self::Batch(files));
        }
        Ok(Self::One(Box::new(Self::source(query)?)))
    }

    /// One file, pipe or `-`.
    pub fn source(path: &Path) -> anyhow::Result<Source> {
        Ok(if path.as_os_str() == "-" {
            if io::stdin().is_terminal() {
                bail!("`-` reads from standard input, and nothing is piped to it");
            }
            Source::from_reader(path, io::stdin().lock())?
        } else if path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()) {
            Source::from_reader(path, File::open(path).map_err(Error::io(path))?)?
        } else {
            Source::open(path)?
        })
    }

    /// Whether QUERY is a folder.
    pub fn is_batch(&self) -> bool {
        matches!(self, Self::Batch(_))
    }

    /// Has `search` answer each query, and prints the answers in order. A bad query in a batch is
    /// named, the rest run, and the status is [`Status::Failure`].
    pub fn run(
        &self,
        session: &Session,
        output: Output,
        search: &(dyn Fn(&Source, &mut Lines) -> anyhow::Result<Status> + Sync),
    ) -> anyhow::Result<Status> {
        let answer = |source: &Source| {
            let mut lines = Lines::of_query(output, source.name(), self.is_batch());
            let status =
                search(source, &mut lines).map_err(|error| naming(source.name(), error))?;
            if let Some(warning) = source.warning() {
                session.warn(format!("{}: {warning}", source.name().display()));
            }
            Ok((status, lines))
        };
        let paths = match self {
            Self::Batch(paths) => paths,
            Self::One(source) => {
                session.stage("searching", None);
                let (status, mut lines) = answer(source)?;
                session.end_stage();
                return lines.print().map(|()| status);
            }
        };
        session.stage("searching", Some(paths.len() as u64));
        let order = Mutex::new(InOrder { next: 0, early: BTreeMap::new(), status: Status::None });
        paths.iter().enumerate().par_bridge().try_for_each(|(place, path)| {
            let answered =
                Source::open(path).map_err(anyhow::Error::from).and_then(|source| answer(&source));
            session.advance(1);
            order.lock().unwrap().add(place, answered, session)
        })?;
        session.end_stage();
        Ok(order.into_inner().unwrap().status)
    }
}

impl InOrder {
    fn add(
        &mut self,
        place: usize,
        answered: anyhow::Result<(Status, Lines)>,
        session: &Session,
    ) -> anyhow::Result<()> {
        self.early.insert(place, answered);
        while let Some(answered) = self.early.remove(&self.next) {
            let status = match answered {
                Ok((status, mut lines)) => {
                    session.without_bar(|| lines.print()).map(|()| status)?
                }
                Err(error)
                    if matches!(
                        error.downcast_ref(),
                        Some(Error::Corrupt { .. } | Error::Cancelled)
                    ) =>
                {
                    return Err(error);
                }
                Err(error) => {
                    session.warn(format!("{error:#}"));
                    Status::Failure
                }
            };
            (self.next, self.status) = (self.next + 1, self.status.and(status));
        }
        Ok(())
    }
}

/// The error with the query's name in front, unless it names a file already.
fn naming(query: &Path, error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref() {
        None | Some(Error::Invalid(_) | Error::TooLittleDetail) => {
            error.context(query.display().to_string())
        }
        Some(_) => error,
    }
}
