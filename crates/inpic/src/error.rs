//! The one error type of the library.

use std::io;
use std::path::{Path, PathBuf};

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
    /// A file is not a picture, sound or video.
    #[error("{}: {reason}", path.display())]
    NotMedia {
        /// The file.
        path: PathBuf,
        /// What it is instead.
        reason: String,
    },
    /// A file is media of a format, or a variant of one, that has no decoder here.
    #[error("{}: {reason}", path.display())]
    Unsupported {
        /// The file.
        path: PathBuf,
        /// What it uses.
        reason: String,
    },
    /// A file is past one of the stated limits.
    #[error("{}: {reason}", path.display())]
    TooLarge {
        /// The file.
        path: PathBuf,
        /// Its size and the limit.
        reason: String,
    },
    /// Only the `ffmpeg` program can decode this file, and it is not on the `PATH`.
    #[error("{}: install the ffmpeg program to read this file", path.display())]
    NeedsFfmpeg {
        /// The file.
        path: PathBuf,
    },
    /// A media file is damaged.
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
    /// A folder is not an index that this release can use. It was left untouched.
    #[error("{}: {reason}", path.display())]
    Incompatible {
        /// The folder.
        path: PathBuf,
        /// What it holds instead.
        reason: String,
    },
    /// A search of everything was asked of an index that holds nothing.
    #[error("the index is empty; name a folder to search, or run `inpic index FOLDER` first")]
    EmptyIndex,
    /// The caller asked to stop. The work done until then is kept.
    #[error("interrupted")]
    Cancelled,
    /// An option, measure or query makes no sense. The text says what is allowed.
    #[error("{0}")]
    Invalid(String),
    /// The query is blank, silent or fully transparent.
    #[error("the query has too little detail to search for")]
    TooLittleDetail,
}

impl Error {
    /// For `map_err`: names the file that an I/O error is about.
    pub fn io(path: &Path) -> impl Fn(io::Error) -> Self + '_ {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }
}

/// The result of anything that can fail with an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;
