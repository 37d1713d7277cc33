//! What all commands share: flags, messages, progress, output and exit codes.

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

/// Reports a command's error, if any, and gives its exit code.
pub fn finish(outcome: anyhow::Result<Status>) -> u8 {
    outcome.unwrap_or_else(|error| {
        eprintln!("inpic: {error:#}");
        Status::Failure
    }) as u8
}
