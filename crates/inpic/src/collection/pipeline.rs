//! Examines a list of paths on all cores, while the calling thread commits what they find.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::examine::{Examiner, Finding, News, Target};
use super::queue::Queue;
use crate::media::{Budget, Share};
use crate::store::{Cause, Commit, Folder, Roots, Store, Tidiness};
use crate::{Notice, Progress, Result, Summary};

/// A commit is made when this much is waiting for one, or this much time has gone by.
const BATCH_BYTES: u64 = 64 << 20;
const BATCH_TIME: Duration = Duration::from_secs(4);

/// How far the workers may run ahead while a commit or a merge is written.
const BACKLOG_BYTES: u64 = 128 << 20;

type Message<'a> = (Result<(PathBuf, Finding)>, Share<'a>);

pub(super) struct Pipeline<'a> {
    pub store: &'a Store,
    pub roots: &'a Roots,
    pub targets: &'a [Target<'a>],
    pub progress: &'a dyn Progress,
    pub summary: Summary,
    /// Folders out of scope that hold what has turned up in scope, and so may have been moved.
    pub perhaps_moved: BTreeMap<i64, Folder>,
}

impl Pipeline<'_> {
    /// Pictures go first, so that they can be searched while long recordings are still being read.
    pub fn run(&mut self, paths: Queue) -> Result<()> {
        let recordings = self.pass("indexing", paths, true)?;
        if recordings.len() > 0 {
            self.store.tidy(Tidiness::Loose, self.progress)?;
        }
        self.pass("indexing sound and video", recordings, false).map(drop)
    }

    /// Returns the paths that were put off.
    fn pass(&mut self, stage: &'static str, paths: Queue, pictures_only: bool) -> Result<Queue> {
        if paths.len() == 0 {
            return Ok(paths);
        }
        self.progress.stage(stage, Some(paths.len()));
        let threads = rayon::current_num_threads().min(paths.len() as usize);
        let paths = &Mutex::new(paths.drain()?);
        let (store, targets) = (self.store, self.targets);
        let examiner = &Examiner {
            store,
            targets,
            pictures_only,
            claimed: Mutex::default(),
            stop: Arc::default(),
        };
        let backlog = &Budget::new(BACKLOG_BYTES);
        // Threads of their own, as they wait for memory and for disks, which rayon's must not.
        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            for _ in 0..threads {
                let sender = sender.clone();
                scope.spawn(move || {
                    let next =
                        || paths.lock().unwrap().next().filter(|_| !examiner.stop.load(Relaxed));
                    while let Some(path) = next() {
                        let found = path.and_then(|path| {
                            examiner.examine(&path).map(|finding| (path, finding))
                        });
                        let bytes = if let Ok((_, Finding::News(news))) = &found {
                            news.bytes()
                        } else {
                            256
                        };
                        if sender.send((found, backlog.take(bytes))).is_err() {
                            break;
                        }
                    }
                });
            }
            drop(sender);
            let later = self.receive(receiver, examiner);
            examiner.stop.store(true, Relaxed);
            later
        })
    }

    fn receive(&mut self, receiver: Receiver<Message>, examiner: &Examiner) -> Result<Queue> {
        let mut later = Queue::default();
        let (mut batch, mut bytes, mut since) = (Vec::new(), 0, Instant::now());
        loop {
            let cancelled = self.progress.is_cancelled();
            examiner.stop.store(cancelled, Relaxed);
            let mut ended = false;
            match receiver.recv_timeout(if cancelled {
                Duration::ZERO
            } else {
                Duration::from_millis(50)
            }) {
                Ok((found, _share)) => {
                    match found? {
                        (_, Finding::Nothing) => {}
                        (path, Finding::Later) => later.push(&path)?,
                        (path, Finding::News(news)) => {
                            self.tell(&path, &news);
                            bytes += news.bytes();
                            batch.push((path, news));
                        }
                    }
                    self.progress.advance(1);
                }
                Err(RecvTimeoutError::Timeout) => ended = cancelled,
                Err(RecvTimeoutError::Disconnected) => ended = true,
            }
            if !batch.is_empty() && (ended || bytes >= BATCH_BYTES || since.elapsed() >= BATCH_TIME)
            {
                self.commit(std::mem::take(&mut batch), examiner)?;
                if !ended && !cancelled {
                    self.store.tidy(Tidiness::Loose, self.progress)?;
                }
                (bytes, since) = (0, Instant::now());
            }
            if ended {
                return self.progress.check_cancelled().map(|()| later);
            }
        }
    }

    fn tell(&mut self, path: &std::path::Path, news: &News) {
        self.summary.recognised += u64::from(news.recognised);
        self.summary.decoded +=
            u64::from(news.outcomes.iter().any(|outcome| !outcome.views.is_empty()));
        let of_columns = news.outcomes.iter().filter_map(|outcome| outcome.problem.as_ref());
        let problem =
            news.row.holds.as_ref().err().or(of_columns.min_by_key(|problem| problem.cause));
        if let Some(problem) = problem.filter(|problem| problem.cause != Cause::NotMedia) {
            let path = self.roots.shown(path).unwrap_or_else(|| path.into());
            self.progress.notice(&Notice::LeftOut { path, problem: problem.clone() });
        }
    }

    fn commit(&mut self, batch: Vec<(PathBuf, News)>, examiner: &Examiner) -> Result<()> {
        let with_outcomes = batch.iter().filter(|(_, news)| !news.outcomes.is_empty());
        let claims: Vec<_> = with_outcomes
            .filter_map(|(_, news)| Some(news.row.holds.as_ref().ok()?.hash))
            .collect();
        self.store.write(self.progress, |commit| self.record(commit, batch))?;
        let mut claimed = examiner.claimed.lock().unwrap();
        for hash in &claims {
            claimed.remove(hash);
        }
        Ok(())
    }

    fn record(&mut self, commit: &Commit, batch: Vec<(PathBuf, News)>) -> Result<()> {
        let mut described = vec![Vec::new(); self.targets.len()];
        let mut recognised = HashSet::new();
        for (path, news) in batch {
            commit.put_file(&path, &news.row)?;
            let Ok(content) = news.row.holds else { continue };
            recognised.extend(news.recognised.then_some(content.hash));
            for outcome in news.outcomes {
                let column = self.targets[outcome.target].0;
                if commit.put_outcome(column, content.hash, outcome.problem.as_ref())?
                    && !outcome.views.is_empty()
                {
                    described[outcome.target].push((content.hash, outcome.views));
                }
            }
        }
        for hash in recognised {
            let outside = commit
                .folders_with(hash)?
                .into_iter()
                .filter(|folder| self.roots.shown(&folder.path).is_none());
            self.perhaps_moved.extend(outside.map(|folder| (folder.id, folder)));
        }
        let mut columns = self.targets.iter().zip(described);
        columns.try_for_each(|(&(id, column), contents)| {
            commit.put_descriptions(id, column, &contents)
        })
    }
}
