//! The one error type of the library.

use std::io;
use std::path::PathBuf;

/// What can go wrong. Every message names the file, where there is one, and the cause.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file's content is not media that can be decoded.
    #[error("{}: {reason}", path.display())]
    Undecodable {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// A file of the index is damaged.
    #[error("{}: the index is damaged ({reason}); run `inpic index` to repair it", path.display())]
    Corrupt {
        /// The damaged file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// An option, measure or query makes no sense. The text says what is allowed.
    #[error("{0}")]
    Invalid(String),
    /// The query is blank, silent or fully transparent.
    #[error("the query has too little detail to search for")]
    TooLittleDetail,
}

/// The result of anything that can fail with an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;
