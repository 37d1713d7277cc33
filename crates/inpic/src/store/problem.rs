//! Why a file is not, or not wholly, in the index.

use serde::Serialize;

use crate::Error;

/// The kinds of reason for which a file is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// It is not media, and its name does not say that it is.
    NotMedia,
    /// It is named like media but holds something else.
    Misnamed,
    /// It is named like media but has no bytes.
    Empty,
    /// It is a FIFO, socket or device.
    Special,
    /// It is a link to a folder, or to nothing.
    Link,
    /// The system would not give its bytes, or list the folder. It is tried again at each update.
    Unreadable,
    /// Its decoder rejects it.
    Damaged,
    /// Its format, or its variant of the format, has no decoder.
    Unsupported,
    /// It is past a limit.
    TooLarge,
    /// It is too small or too plain to be found.
    TooLittleDetail,
    /// It needs the `ffmpeg` program. It is tried again at each update.
    NeedsFfmpeg,
    /// It is damaged or cut short, and what could be read of it is indexed.
    Partial,
}

impl Cause {
    /// Every cause, in the order of their numbers in an index.
    pub const ALL: [Self; 12] = [
        Self::NotMedia,
        Self::Misnamed,
        Self::Empty,
        Self::Special,
        Self::Link,
        Self::Unreadable,
        Self::Damaged,
        Self::Unsupported,
        Self::TooLarge,
        Self::TooLittleDetail,
        Self::NeedsFfmpeg,
        Self::Partial,
    ];

    /// A few words that can follow a count.
    pub const fn label(self) -> &'static str {
        match self {
            Self::NotMedia => "not media",
            Self::Misnamed => "not what the name says",
            Self::Empty => "empty",
            Self::Special => "not a regular file",
            Self::Link => "linking to no file",
            Self::Unreadable => "unreadable",
            Self::Damaged => "damaged",
            Self::Unsupported => "of an unsupported format",
            Self::TooLarge => "too large",
            Self::TooLittleDetail => "with too little detail",
            Self::NeedsFfmpeg => "needing ffmpeg (install it)",
            Self::Partial => "read only in part",
        }
    }

    /// Whether it can go away while the file stays as it is.
    pub(crate) fn is_passing(self) -> bool {
        matches!(self, Self::Unreadable | Self::NeedsFfmpeg)
    }
}

/// What is wrong with one file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// Its kind.
    pub cause: Cause,
    /// The particulars, without the file's name.
    pub reason: String,
}

impl Problem {
    pub(crate) fn new(cause: Cause, reason: impl Into<String>) -> Self {
        Self { cause, reason: reason.into() }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Io { cause, .. } => Self::new(Cause::Unreadable, cause.to_string()),
            Error::NotMedia { reason, .. } => Self::new(Cause::NotMedia, reason),
            Error::Undecodable { reason, .. } => Self::new(Cause::Damaged, reason),
            Error::Unsupported { reason, .. } | Error::Invalid(reason) => {
                Self::new(Cause::Unsupported, reason)
            }
            Error::TooLarge { reason, .. } => Self::new(Cause::TooLarge, reason),
            Error::NeedsFfmpeg { .. } => {
                Self::new(Cause::NeedsFfmpeg, "install the ffmpeg program to read this file")
            }
            Error::TooLittleDetail => {
                Self::new(Cause::TooLittleDetail, "too small or too plain to be found")
            }
            other => Self::new(Cause::Unreadable, other.to_string()),
        }
    }
}
