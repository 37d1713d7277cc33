//! Keeps an index up to date while its folders change.
//!
//! The system's events only say when to look. What has changed is found by an ordinary update, so
//! an event that is lost or never sent, as on a network disk, only delays it.

use std::convert::Infallible;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

use notify::{Config, Event, RecommendedWatcher, RecursiveMode, Watcher};

use super::{Collection, Scope, Summary, UpdateOptions};
use crate::store::Roots;
use crate::{Notice, Progress, Result};

/// An update waits until the folders have been still this long, but not longer than `PATIENCE`.
const CALM: Duration = Duration::from_millis(300);
const PATIENCE: Duration = Duration::from_secs(10);

/// How often the folders are looked at without an event.
const ROUNDS: Duration = Duration::from_secs(120);

impl Collection {
    /// Updates, and does so again after each change, until `progress` cancels it or the index
    /// fails. `on_update` hears of the first update, and of each one that changed something.
    pub fn watch(
        &self,
        scope: &Scope,
        options: &UpdateOptions,
        progress: &dyn Progress,
        mut on_update: impl FnMut(&Summary),
    ) -> Result<Infallible> {
        let roots = self.roots_to_update(scope)?;
        let (sender, changes) = mpsc::sync_channel(1);
        let start = |progress| self.watcher(&roots, sender.clone(), progress);
        let mut _watcher = start(progress);
        let mut last = self.update(scope, options, progress)?;
        on_update(&last);
        loop {
            let was_told = wait(&changes, progress)?;
            let summary = self.mending(progress, || self.fill(&roots, progress))?;
            if !was_told || summary.offline != last.offline {
                // A disk that has come back is not watched yet.
                _watcher = start(&());
            }
            if summary != (Summary { decoded: 0, recognised: 0, removed: 0, ..last }) {
                on_update(&summary);
            }
            last = summary;
        }
    }

    fn watcher(
        &self,
        roots: &Roots,
        changes: SyncSender<()>,
        progress: &dyn Progress,
    ) -> Option<RecommendedWatcher> {
        let index = self.dir().map(Path::to_owned);
        let on_event = move |event: notify::Result<Event>| {
            let is_own = |path: &Path| index.as_ref().is_some_and(|index| path.starts_with(index));
            let is_idle = |event: Event| {
                event.kind.is_access() || event.paths.first().is_some_and(|path| is_own(path))
            };
            if !event.is_ok_and(is_idle) {
                // If the channel is full, an update is due already.
                let _ = changes.try_send(());
            }
        };
        let tell = |error: notify::Error| progress.notice(&Notice::Unwatched(error.to_string()));
        let config = Config::default().with_follow_symlinks(false);
        let mut watcher = RecommendedWatcher::new(on_event, config).map_err(tell).ok()?;
        for root in roots.iter() {
            // Programs save a file by putting a new one in its place.
            let (path, mode) = match root.path.parent() {
                Some(folder) if !root.is_folder => (folder, RecursiveMode::NonRecursive),
                _ => (&*root.path, RecursiveMode::Recursive),
            };
            watcher.watch(path, mode).unwrap_or_else(tell);
        }
        Some(watcher)
    }
}

/// Waits until an update is due, and returns whether an event made it so.
fn wait(changes: &Receiver<()>, progress: &dyn Progress) -> Result<bool> {
    let (start, mut first_event) = (Instant::now(), None);
    loop {
        progress.check_cancelled()?;
        let is_calm = changes.recv_timeout(CALM).is_err();
        match first_event {
            None if !is_calm => first_event = Some(Instant::now()),
            None if start.elapsed() > ROUNDS => return Ok(false),
            Some(first) if is_calm || first.elapsed() > PATIENCE => return Ok(true),
            _ => {}
        }
    }
}
