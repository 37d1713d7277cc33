//! One run of a command: its threads, its progress bar, its statistics, and Ctrl-C.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use inpic::{Cause, Collection, Notice, Progress, Scope, Summary};

use super::{Common, INTERRUPTED, counted, left_out, warn};

/// A stage that is over sooner shows no bar.
const QUIET_TIME: Duration = Duration::from_millis(200);

static INTERRUPT: AtomicBool = AtomicBool::new(false);

/// Whether there is work that Ctrl-C should wait to have committed.
static INDEXING: AtomicBool = AtomicBool::new(false);

/// Hand it to the library as the [`Progress`]. It prints the statistics when dropped.
pub struct Session {
    db: Option<PathBuf>,
    stats: bool,
    reports_updates: bool,
    started: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    stage: Option<Stage>,
    /// Name, steps and time of each stage that is over.
    stages: Vec<(&'static str, u64, Duration)>,
    figures: Vec<String>,
}

struct Stage {
    name: &'static str,
    started: Instant,
    bar: ProgressBar,
    shown: bool,
}

impl Session {
    /// Sets up the threads and Ctrl-C. Call it once, before any work.
    pub fn start(common: &Common) -> Self {
        // Both fail only where a host program has already made its own choice.
        if let Some(threads) = common.threads {
            let _ = rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global();
        }
        let _ = ctrlc::set_handler(|| {
            if INTERRUPT.swap(true, Relaxed) || !INDEXING.load(Relaxed) {
                std::process::exit(INTERRUPTED.into());
            }
        });
        Self {
            db: common.db.clone(),
            stats: common.stats,
            reports_updates: true,
            started: Instant::now(),
            state: Mutex::default(),
        }
    }

    /// For a command that prints the summary of an update itself.
    pub fn without_summaries(mut self) -> Self {
        self.reports_updates = false;
        self
    }

    /// The folder of the index.
    pub fn db(&self) -> inpic::Result<PathBuf> {
        self.db.clone().map_or_else(Collection::default_dir, Ok)
    }

    /// The collection to search `scope` in.
    pub fn collection(&self, scope: &Scope) -> inpic::Result<Collection> {
        Collection::for_scope(&self.db()?, scope)
    }

    /// Whether `--stats` was given.
    pub fn wants_stats(&self) -> bool {
        self.stats
    }

    /// Adds a line to what `--stats` prints at the end.
    pub fn stat(&self, name: &str, value: impl Display) {
        if self.stats {
            self.state.lock().unwrap().figures.push(format!("{name}: {value}"));
        }
    }

    /// Prints a line on stderr, above the bar.
    pub fn warn(&self, message: impl Display) {
        self.without_bar(|| warn(message));
    }

    /// Takes the bar off the terminal while `work` prints.
    pub fn without_bar<T>(&self, work: impl FnOnce() -> T) -> T {
        let bar = self.state.lock().unwrap().stage.as_ref().map(|stage| stage.bar.clone());
        match bar {
            Some(bar) => bar.suspend(work),
            None => work(),
        }
    }

    /// Ends the current stage and removes its bar. Call it before printing results.
    pub fn end_stage(&self) {
        INDEXING.store(false, Relaxed);
        let mut state = self.state.lock().unwrap();
        let Some(Stage { name, started, bar, .. }) = state.stage.take() else { return };
        let steps = bar.position();
        bar.finish_and_clear();
        match state.stages.iter_mut().find(|stage| stage.0 == name) {
            Some(stage) => *stage = (name, stage.1 + steps, stage.2 + started.elapsed()),
            None => state.stages.push((name, steps, started.elapsed())),
        }
    }
}

impl Stage {
    fn show_if_slow(&mut self) {
        if self.shown || self.started.elapsed() < QUIET_TIME {
            return;
        }
        self.shown = true;
        let template = match (self.bar.length(), self.bar.position()) {
            (Some(_), _) => "{msg} {wide_bar} {human_pos}/{human_len}, {eta} left",
            (None, 0) => "{msg} {spinner}",
            (None, _) => "{msg} {spinner} {human_pos}",
        };
        self.bar
            .set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
        self.bar.set_message(self.name);
        self.bar.set_draw_target(ProgressDrawTarget::stderr());
        if !self.bar.is_hidden() {
            self.bar.enable_steady_tick(Duration::from_millis(120));
        }
    }
}

impl Progress for Session {
    fn stage(&self, name: &'static str, total: Option<u64>) {
        self.end_stage();
        INDEXING.store(name.starts_with("indexing"), Relaxed);
        let bar = ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden());
        self.state.lock().unwrap().stage =
            Some(Stage { name, started: Instant::now(), bar, shown: false });
    }

    fn advance(&self, steps: u64) {
        if let Some(stage) = &mut self.state.lock().unwrap().stage {
            stage.bar.inc(steps);
            stage.show_if_slow();
        }
    }

    fn notice(&self, notice: &Notice) {
        self.warn(notice);
    }

    fn updated(&self, summary: &Summary) {
        self.end_stage();
        if !self.reports_updates {
            return;
        }
        // What is not media at all deserves a count once, not at every search.
        if summary.decoded > 0 || summary.left_out.keys().any(|&cause| cause != Cause::NotMedia) {
            left_out(&summary.left_out).into_iter().for_each(warn);
        }
        if summary.offline > 0 {
            warn(format!("{} offline", counted(summary.offline, "file")));
        }
    }

    fn is_cancelled(&self) -> bool {
        self.advance(0);
        INTERRUPT.load(Relaxed)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.end_stage();
        if !self.stats {
            return;
        }
        let state = self.state.lock().unwrap();
        let milliseconds = |time: Duration| format!("{:.1} ms", time.as_secs_f64() * 1e3);
        for &(name, steps, time) in &state.stages {
            warn(format!("{name}: {}, {}", milliseconds(time), counted(steps, "step")));
        }
        state.figures.iter().for_each(warn);
        warn(format!("total: {}", milliseconds(self.started.elapsed())));
    }
}
