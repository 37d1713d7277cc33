//! What all commands share: flags, messages, progress, output and exit codes.
//!
//! Results go to stdout and everything else to stderr. No file's name reaches a terminal as it is.

mod flags;
mod output;
mod queries;
mod session;
mod text;

pub use flags::{Common, Limit, Output};
pub use output::{Lines, print};
pub use queries::Queries;
pub use session::Session;
pub use text::{bytes, counted, left_out, safe, safe_path, warn};

/// The exit code of a program that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// A hit or pair, or a command that succeeded.
    Success = 0,
    /// Nothing was found.
    None = 1,
    /// An error, already reported.
    Failure = 2,
    /// Nothing was found, but some files could not be searched.
    Incomplete = 3,
}

impl Status {
    /// The status of a search.
    pub fn of_search(found: bool, complete: bool) -> Self {
        match (found, complete) {
            (true, _) => Self::Success,
            (false, true) => Self::None,
            (false, false) => Self::Incomplete,
        }
    }

    /// The status of two searches together.
    fn and(self, other: Self) -> Self {
        let first = [Self::Failure, Self::Success, Self::Incomplete]
            .into_iter()
            .find(|&s| s == self || s == other);
        first.unwrap_or(Self::None)
    }
}

/// Reports a command's error, if any, and gives its exit code.
pub fn finish(outcome: anyhow::Result<Status>) -> u8 {
    let error = match outcome {
        Ok(status) => return status as u8,
        Err(error) => error,
    };
    if error.is::<output::ReaderLeft>() {
        return Status::Success as u8;
    }
    if let Some(inpic::Error::Cancelled) = error.downcast_ref() {
        warn("interrupted; the work done so far is kept");
        return INTERRUPTED;
    }
    warn(format!("{error:#}"));
    Status::Failure as u8
}
