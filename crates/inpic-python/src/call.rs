//! Runs a call of the library on other threads, while its caller waits without the GIL, hears of
//! signals and passes on progress.
//!
//! Rayon's global pool is never used, as its threads do not exist in a forked child. Calls that
//! run at once do not share a pool either: a thread that stole a whole call while it held an
//! index's lock could wait for itself.

use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use inpic::{Notice, Progress};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::Raise;

/// A function of a stage's name, its steps done and their total.
pub type Watcher<'py> = Option<Bound<'py, PyAny>>;

const TICK: Duration = Duration::from_millis(50);
/// How long an interrupted call may take to commit its work. After that it ends in the background.
const GRACE: Duration = Duration::from_secs(2);
/// As much as a program's main thread has.
const STACK_BYTES: usize = 8 << 20;

/// Locked only under the GIL, and so never at a fork.
static POOLS: Mutex<Pools> = Mutex::new(Pools { process: 0, threads: 0, pools: Vec::new() });

struct Pools {
    process: u32,
    /// Of the first pool; 0 leaves it to rayon.
    threads: usize,
    /// Pool n has 1/n of the threads. One is idle while this is its only reference.
    pools: Vec<Arc<ThreadPool>>,
}

impl Pools {
    fn of_this_process(&mut self) -> &mut Vec<Arc<ThreadPool>> {
        if std::mem::replace(&mut self.process, std::process::id()) != self.process {
            // Dropping a parent's pool would take locks that its threads may have held.
            std::mem::forget(std::mem::take(&mut self.pools));
        }
        &mut self.pools
    }

    fn idle(&mut self) -> PyResult<Arc<ThreadPool>> {
        let wanted = self.threads;
        let pools = self.of_this_process();
        if let Some(pool) = pools.iter().find(|pool| Arc::strong_count(pool) == 1) {
            return Ok(pool.clone());
        }
        let share = |first: &Arc<ThreadPool>| first.current_num_threads().div_ceil(pools.len() + 1);
        let builder = ThreadPoolBuilder::new()
            .num_threads(pools.first().map_or(wanted, share))
            .stack_size(STACK_BYTES)
            .thread_name(|_| "inpic".into());
        let pool = builder.build().map_err(|cause| PyRuntimeError::new_err(cause.to_string()))?;
        Ok(pools.push_mut(Arc::new(pool)).clone())
    }
}

#[pyfunction]
pub fn set_threads(count: Option<NonZeroUsize>) {
    let (mut pools, count) = (POOLS.lock().unwrap(), count.map_or(0, NonZeroUsize::get));
    if std::mem::replace(&mut pools.threads, count) != count {
        pools.of_this_process().clear();
    }
}

/// Keeps what the work has to say until the caller's thread can tell it to Python.
#[derive(Default)]
struct Relay {
    cancelled: AtomicBool,
    news: Mutex<News>,
}

#[derive(Default)]
struct News {
    /// The name, steps done and total of each stage that has not been told to its end.
    stages: Vec<(&'static str, u64, Option<u64>)>,
    notices: Vec<String>,
}

impl Progress for Relay {
    fn stage(&self, name: &'static str, total: Option<u64>) {
        self.news.lock().unwrap().stages.push((name, 0, total));
    }

    fn advance(&self, steps: u64) {
        if let Some((_, done, _)) = self.news.lock().unwrap().stages.last_mut() {
            *done += steps;
        }
    }

    fn notice(&self, notice: &Notice) {
        // A caller in Python has chosen the index's folder.
        if !matches!(notice, Notice::NewRoot { .. }) {
            self.news.lock().unwrap().notices.push(notice.to_string());
        }
    }

    fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }
}

impl Relay {
    fn tell(&self, py: Python<'_>, watcher: &Watcher) -> PyResult<()> {
        let News { stages, notices } = {
            let mut news = self.news.lock().unwrap();
            let current = news.stages.last().copied().into_iter().collect();
            std::mem::replace(&mut *news, News { stages: current, notices: Vec::new() })
        };
        for notice in notices {
            py.import("inpic.errors")?.call_method1("_log", (notice,))?;
        }
        let Some(watcher) = watcher else { return Ok(()) };
        stages.into_iter().try_for_each(|stage| watcher.call1(stage).map(drop))
    }
}

/// The result of `work`, or the exception that a signal's handler raised meanwhile.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(&dyn Progress) -> inpic::Result<T> + Send + 'static,
) -> PyResult<T> {
    run_watched(py, None, work)
}

/// [`run`], calling `watcher` now and then. If that raises, the work stops.
pub fn run_watched<T: Send + 'static>(
    py: Python<'_>,
    watcher: Watcher,
    work: impl FnOnce(&dyn Progress) -> inpic::Result<T> + Send + 'static,
) -> PyResult<T> {
    let (pool, relay) = (POOLS.lock().unwrap().idle()?, Arc::new(Relay::default()));
    let (sender, mut receiver) = mpsc::channel();
    let (lease, progress) = (pool.clone(), relay.clone());
    pool.spawn(move || {
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&*progress)));
        drop(lease);
        let _ = sender.send(outcome);
    });
    let mut wait = |time| {
        let receiver = &mut receiver;
        py.detach(move || receiver.recv_timeout(time).ok())
    };
    loop {
        let outcome = wait(TICK);
        if let Err(raised) = py.check_signals().and_then(|()| relay.tell(py, &watcher)) {
            relay.cancelled.store(true, Relaxed);
            drop(outcome.or_else(|| wait(GRACE)));
            return Err(raised);
        }
        if let Some(outcome) = outcome {
            return outcome.unwrap_or_else(|panic| resume_unwind(panic)).raise();
        }
    }
}
