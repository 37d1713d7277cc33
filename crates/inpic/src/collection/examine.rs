//! What becomes of one path in an update: it is recognised, described or left out.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use crate::media::walk::Stamp;
use crate::media::{Kind, Source, Tones, has_media_name};
use crate::store::{
    Cause, Column, ColumnId, Content, ContentHash, Described, FileRow, Problem, Store, validate,
};
use crate::{Error, Result};

/// A column, and the catalogue's number for it.
pub(super) type Target<'a> = (ColumnId, &'a dyn Column);

pub(super) enum Finding {
    /// The catalogue is right as it is, or the file will not hold still.
    Nothing,
    /// A recording, which must wait until all pictures are done.
    Later,
    News(News),
}

pub(super) struct News {
    pub row: FileRow,
    pub outcomes: Vec<Outcome>,
    /// Whether the path is new to a content that was known.
    pub recognised: bool,
}

/// What one column made of a content.
pub(super) struct Outcome {
    /// Its place among the targets.
    pub target: usize,
    pub views: Vec<Described>,
    pub problem: Option<Problem>,
}

impl News {
    fn bare(row: FileRow, recognised: bool) -> Finding {
        Finding::News(Self { row, outcomes: Vec::new(), recognised })
    }

    /// The memory that it holds, with something for the path and for each allocation.
    pub fn bytes(&self) -> u64 {
        let views = self.outcomes.iter().flat_map(|outcome| &outcome.views);
        1024 + views.map(|view| 128 + view.record.len() + view.rows.len()).sum::<usize>() as u64
    }
}

pub(super) struct Examiner<'a> {
    pub store: &'a Store,
    pub targets: &'a [Target<'a>],
    pub pictures_only: bool,
    /// Contents that are being described, or are described but not yet committed.
    pub claimed: Mutex<HashSet<ContentHash>>,
    pub stop: Arc<AtomicBool>,
}

impl Examiner<'_> {
    /// Fails only if the index does.
    pub fn examine(&self, path: &Path) -> Result<Finding> {
        let stamp = match Stamp::at(path) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(Finding::Nothing);
            }
            other => other.unwrap_or_default(),
        };
        let (before, known) = self.store.read(|catalogue| {
            let before = catalogue.file(path)?.filter(|row| stamp.is_unchanged(&row.stamp));
            let known = match &before {
                Some(row) => row.holds.clone().ok(),
                None => catalogue.content_with(&stamp)?,
            };
            Ok((before.map(|row| row.holds), known))
        })?;
        let unless_recorded = |holds: Result<Content, Problem>| {
            let recognised = holds.is_ok();
            if before.as_ref() == Some(&holds) {
                Finding::Nothing
            } else {
                News::bare(FileRow { stamp, holds }, recognised)
            }
        };
        if let Some(content) = known
            && self.lacking(content)?.is_empty()
        {
            return Ok(unless_recorded(Ok(content)));
        }
        // Declared before the source, so that it is given back only after the pixels are freed.
        let _memory;
        let source = match Source::open(path) {
            Ok(source) if self.pictures_only && source.kind() != Kind::Picture => {
                return Ok(Finding::Later);
            }
            Ok(source) => source.cancellable(self.stop.clone()),
            Err(error) => return Ok(unless_recorded(Err(diagnose(path, error)))),
        };
        let tones =
            self.targets.iter().map(|(_, column)| column.tones()).max().unwrap_or(Tones::Luma);
        _memory = source.reserve_memory(tones);
        let content = match known
            .filter(|content| content.kind != Kind::Picture)
            .map_or_else(|| content_of(&source), Ok)
        {
            Ok(content) => content,
            Err(Error::Cancelled) => return Ok(Finding::Nothing),
            Err(error) => return Ok(unless_recorded(Err(error.into()))),
        };
        // The claim comes before the look, and is given up only after the commit, so that no two
        // threads decode copies of one file.
        if !self.claimed.lock().unwrap().insert(content.hash) {
            return Ok(unless_recorded(Ok(content)));
        }
        let outcomes = self.describe(&source, content)?;
        let held_still = Stamp::at(path).is_ok_and(|after| after.is_unchanged(&stamp));
        if outcomes.is_empty() || !held_still || source.check_cancelled().is_err() {
            self.claimed.lock().unwrap().remove(&content.hash);
            return Ok(if outcomes.is_empty() && held_still {
                unless_recorded(Ok(content))
            } else {
                Finding::Nothing
            });
        }
        Ok(Finding::News(News {
            row: FileRow { stamp, holds: Ok(content) },
            outcomes,
            recognised: false,
        }))
    }

    /// The targets that have yet to describe a content, each with what stopped it last time.
    fn lacking(&self, content: Content) -> Result<Vec<(usize, Option<Problem>)>> {
        self.store.read(|catalogue| {
            let id = catalogue.content_id(content.hash)?;
            let mut lacking = Vec::new();
            for (target, &(column, _)) in self
                .targets
                .iter()
                .enumerate()
                .filter(|(_, (_, column))| column.accepts(content.kind))
            {
                match id {
                    None => lacking.push((target, None)),
                    Some(id) if catalogue.is_owed(column, id)? => {
                        lacking.push((target, catalogue.problem(column, id)?))
                    }
                    Some(_) => {}
                }
            }
            Ok(lacking)
        })
    }

    /// The outcomes that the catalogue does not have yet.
    fn describe(&self, source: &Source, content: Content) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        for (target, problem_before) in self.lacking(content)? {
            let column = self.targets[target].1;
            let described = catch_unwind(AssertUnwindSafe(|| {
                let views = column.describe(source)?;
                if views.is_empty() && content.kind == Kind::Picture {
                    return Err(Error::TooLittleDetail);
                }
                validate(column.layout(), &views).map(|()| views)
            }));
            let (views, problem) = match described {
                Ok(Ok(views)) => {
                    (views, source.warning().map(|reason| Problem::new(Cause::Partial, reason)))
                }
                Ok(Err(error)) => (Vec::new(), Some(error.into())),
                Err(_) => (Vec::new(), Some(Problem::new(Cause::Damaged, "its decoder crashed"))),
            };
            if !problem_before
                .is_some_and(|before| before.cause.is_passing() && problem == Some(before))
            {
                outcomes.push(Outcome { target, views, problem });
            }
        }
        Ok(outcomes)
    }
}

fn content_of(source: &Source) -> Result<Content> {
    Ok(Content { hash: ContentHash(source.hash()?), kind: source.kind() })
}

/// Why a path could not be opened as media, more exactly than the error says.
fn diagnose(path: &Path, error: Error) -> Problem {
    let problem = Problem::from(error);
    match path.metadata() {
        Err(cause) if path.is_symlink() && cause.kind() != ErrorKind::PermissionDenied => {
            Problem::new(Cause::Link, "a link to nothing")
        }
        Ok(target) if target.is_dir() && path.is_symlink() => {
            Problem::new(Cause::Link, "a link to a folder; name it to index it")
        }
        Ok(target) if target.is_dir() => {
            let cause = path.read_dir().err().map_or_else(
                || "it is too deep, or failed midway".into(),
                |cause| cause.to_string(),
            );
            Problem::new(Cause::Unreadable, format!("the folder cannot be listed: {cause}"))
        }
        Ok(target) if !target.is_file() => Problem::new(Cause::Special, "not a regular file"),
        Ok(file) if problem.cause == Cause::NotMedia && has_media_name(path) => Problem {
            cause: if file.len() == 0 { Cause::Empty } else { Cause::Misnamed },
            ..problem
        },
        _ => problem,
    }
}
