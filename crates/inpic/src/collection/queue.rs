//! A list of paths that moves to a temporary file when it grows, so that memory does not grow with
//! the number of files.

use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::SpooledTempFile;

use crate::store::path_from_bytes;
use crate::{Error, Result};

pub(super) struct Queue {
    bytes: BufWriter<SpooledTempFile>,
    len: u64,
}

fn failed(cause: io::Error) -> Error {
    Error::Io { path: std::env::temp_dir(), cause }
}

impl Default for Queue {
    fn default() -> Self {
        Self { bytes: BufWriter::new(SpooledTempFile::new(4 << 20)), len: 0 }
    }
}

impl Queue {
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn push(&mut self, path: &Path) -> Result<()> {
        self.len += 1;
        self.bytes.write_all(path.as_os_str().as_encoded_bytes()).map_err(failed)?;
        self.bytes.write_all(&[0]).map_err(failed)
    }

    pub fn drain(self) -> Result<impl Iterator<Item = Result<PathBuf>> + Send> {
        let mut bytes = self.bytes.into_inner().map_err(|error| failed(error.into_error()))?;
        bytes.rewind().map_err(failed)?;
        Ok(BufReader::new(bytes).split(0).map(|path| path.map(path_from_bytes).map_err(failed)))
    }
}
