//! The library's errors as the exceptions of `inpic.errors`.

use std::io::ErrorKind;

use inpic::Error;
use pyo3::prelude::*;

/// For the `?` operator.
pub trait Raise<T> {
    fn raise(self) -> PyResult<T>;
}

impl<T> Raise<T> for inpic::Result<T> {
    fn raise(self) -> PyResult<T> {
        self.map_err(|error| exception(&error))
    }
}

pub fn invalid(message: String) -> PyErr {
    exception(&Error::Invalid(message))
}

pub fn exception(error: &Error) -> PyErr {
    let (class, path) = match error {
        Error::Io { path, cause } if cause.kind() == ErrorKind::NotFound => {
            ("MissingFileError", Some(path))
        }
        Error::Io { path, .. } => ("FileError", Some(path)),
        Error::NotMedia { path, .. } => ("NotMediaError", Some(path)),
        Error::Unsupported { path, .. } => ("UnsupportedError", Some(path)),
        Error::TooLarge { path, .. } => ("TooLargeError", Some(path)),
        Error::NeedsFfmpeg { path } => ("NeedsFfmpegError", Some(path)),
        Error::Undecodable { path, .. } => ("UndecodableError", Some(path)),
        Error::Corrupt { path, .. } => ("CorruptIndexError", Some(path)),
        Error::Incompatible { path, .. } => ("IncompatibleIndexError", Some(path)),
        Error::EmptyIndex => ("EmptyIndexError", None),
        Error::Invalid(_) => ("InvalidError", None),
        Error::TooLittleDetail => ("TooLittleDetailError", None),
        // Only an exception cancels work, and it is raised in the place of this.
        Error::Cancelled => ("Error", None),
    };
    let arguments = (error.to_string(), path.map(|path| path.as_os_str()));
    Python::attach(|py| {
        let made =
            py.import("inpic.errors").and_then(|errors| errors.call_method1(class, arguments));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}
