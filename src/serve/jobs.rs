//! Work that runs off the server's thread: how much at once, how far it is, and its cancellation.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use inpic::{Notice, Progress, Summary};
use serde::Serialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{Failure, Outcome};

const MAX_NOTICES: usize = 200;

/// Searches and pictures queue apart, so that a long scan does not hold up the thumbnails.
#[derive(Clone, Copy)]
pub enum Lane {
    Search,
    Picture,
}

pub struct Jobs {
    lanes: [Arc<Semaphore>; 2],
    board: Mutex<Board>,
}

#[derive(Default)]
struct Board {
    running: Vec<Weak<Mutex<Stage>>>,
    notices: Vec<String>,
    summary: Option<Summary>,
}

/// What a job is doing.
#[derive(Clone, Serialize)]
pub struct Stage {
    stage: &'static str,
    done: u64,
    total: Option<u64>,
    #[serde(rename = "seconds", serialize_with = "elapsed")]
    started: Instant,
}

fn elapsed<S: serde::Serializer>(start: &Instant, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(start.elapsed().as_millis() as f64 / 1e3)
}

/// What the jobs have told so far.
#[derive(Serialize)]
pub struct News {
    activities: Vec<Stage>,
    notices: Vec<String>,
    summary: Option<Summary>,
}

/// The right to run one job.
pub struct Turn(OwnedSemaphorePermit);

/// Shows one job's progress in the [`News`], and passes it on.
pub struct Report<'a> {
    jobs: &'a Jobs,
    stage: Mutex<Option<Arc<Mutex<Stage>>>>,
    next: &'a dyn Progress,
}

/// Set once nobody waits for a job's answer.
#[derive(Default)]
struct Abandoned(AtomicBool);

impl Progress for Abandoned {
    fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// Lives in a request's future, which is dropped when its connection closes.
struct Waiter(Arc<Abandoned>);

impl Drop for Waiter {
    fn drop(&mut self) {
        self.0.0.store(true, Relaxed);
    }
}

impl Jobs {
    pub fn new() -> Self {
        let threads = rayon::current_num_threads();
        let lanes = [threads.max(4), threads.max(2)].map(|width| Arc::new(Semaphore::new(width)));
        Self { lanes, board: Mutex::default() }
    }

    pub async fn turn(&self, lane: Lane) -> Turn {
        let permit = self.lanes[lane as usize].clone().acquire_owned().await;
        Turn(permit.expect("the lanes are never closed"))
    }

    pub fn report<'a>(&'a self, next: &'a dyn Progress) -> Report<'a> {
        Report { jobs: self, stage: Mutex::default(), next }
    }

    pub fn news(&self) -> News {
        let board = self.board.lock().unwrap();
        let running = board.running.iter().filter_map(Weak::upgrade);
        News {
            activities: running.map(|stage| stage.lock().unwrap().clone()).collect(),
            notices: board.notices.clone(),
            summary: board.summary.clone(),
        }
    }
}

impl Turn {
    /// Runs `job` on another thread. What it is given says when the client has left.
    pub async fn run<T: Send + 'static>(
        self,
        job: impl FnOnce(&dyn Progress) -> Outcome<T> + Send + 'static,
    ) -> Outcome<T> {
        let waiter = Waiter(Arc::default());
        let abandoned = waiter.0.clone();
        let thread = tokio::task::spawn_blocking(move || {
            let _permit = self.0;
            job(&*abandoned)
        });
        thread.await.map_err(Failure::internal)?
    }
}

impl Progress for Report<'_> {
    fn stage(&self, name: &'static str, total: Option<u64>) {
        let stage =
            Arc::new(Mutex::new(Stage { stage: name, done: 0, total, started: Instant::now() }));
        let listed = Arc::downgrade(&stage);
        *self.stage.lock().unwrap() = Some(stage);
        let mut board = self.jobs.board.lock().unwrap();
        board.running.retain(|stage| stage.strong_count() > 0);
        board.running.push(listed);
        drop(board);
        self.next.stage(name, total);
    }

    fn advance(&self, steps: u64) {
        if let Some(stage) = &*self.stage.lock().unwrap() {
            stage.lock().unwrap().done += steps;
        }
        self.next.advance(steps);
    }

    fn notice(&self, notice: &Notice) {
        let notices = &mut self.jobs.board.lock().unwrap().notices;
        notices.drain(..(notices.len() + 1).saturating_sub(MAX_NOTICES));
        notices.push(notice.to_string());
        self.next.notice(notice);
    }

    fn updated(&self, summary: &Summary) {
        *self.stage.lock().unwrap() = None;
        self.jobs.board.lock().unwrap().summary = Some(summary.clone());
        self.next.updated(summary);
    }

    fn is_cancelled(&self) -> bool {
        self.next.is_cancelled()
    }
}
