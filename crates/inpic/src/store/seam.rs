//! The one place that hears of each write and sync of an index, SQLite's included, just before it
//! happens. Tests make them fail here, or work out what a power cut would leave.

use std::io::{self, Write};
use std::path::Path;

/// Something done to a file or folder of an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    /// Bytes are written, or a file is renamed or removed.
    Write,
    /// A file's bytes, or a folder's names, are made to last.
    Sync,
}

#[cfg(test)]
type Hook = Box<dyn FnMut(Step, &Path) -> io::Result<()>>;

#[cfg(test)]
thread_local! {
    /// An index is written only by the thread that asked for the update.
    pub(crate) static HOOK: std::cell::RefCell<Option<Hook>> = const { std::cell::RefCell::new(None) };
}

#[cfg(test)]
pub(super) fn before(step: Step, path: &Path) -> io::Result<()> {
    HOOK.with_borrow_mut(|hook| hook.as_mut().map_or(Ok(()), |hook| hook(step, path)))
}

#[cfg(not(test))]
pub(super) fn before(_: Step, _: &Path) -> io::Result<()> {
    Ok(())
}

/// A file whose writes cross the seam. Flushing syncs it.
pub(super) struct Watched<'a>(pub &'a std::fs::File, pub &'a Path);

impl Write for Watched<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        before(Step::Write, self.1)?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        before(Step::Sync, self.1)?;
        self.0.sync_all()
    }
}
