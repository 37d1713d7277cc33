//! Results on stdout, as text, JSON lines or paths.

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use inpic::JsonPath;
use serde::Serialize;

use super::text::is_active;
use super::{Output, safe, safe_path};

/// The reader of stdout has all that it wants, as `head` does. The program ends quietly.
#[derive(Debug)]
pub(super) struct ReaderLeft;

impl Display for ReaderLeft {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("stdout is closed")
    }
}

impl std::error::Error for ReaderLeft {}

/// Writes to stdout as it is. Pass the error up: a closed pipe then ends the program quietly.
pub fn print(bytes: impl AsRef<[u8]>) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ReaderLeft.into()),
        written => written.context("cannot write the results"),
    }
}

/// The lines of one query or command, gathered so that they are printed together.
pub struct Lines {
    output: Output,
    query: Option<PathBuf>,
    in_batch: bool,
    listed: HashSet<PathBuf>,
    bytes: Vec<u8>,
}

#[derive(Serialize)]
struct WithQuery<'a, T> {
    #[serde(flatten)]
    query: Option<JsonPath<'a>>,
    #[serde(flatten)]
    result: &'a T,
}

impl Lines {
    /// Lines that answer no one query.
    pub fn new(output: Output) -> Self {
        Self { output, query: None, in_batch: false, listed: HashSet::new(), bytes: Vec::new() }
    }

    pub(super) fn of_query(output: Output, query: &Path, in_batch: bool) -> Self {
        Self { query: Some(query.into()), in_batch, ..Self::new(output) }
    }

    /// Adds a result in the form that was asked for: `result` as JSON with the query's name, or
    /// `path` once, or `path` followed by `details`.
    pub fn result(
        &mut self,
        path: &Path,
        result: &impl Serialize,
        details: impl FnOnce() -> String,
    ) {
        if self.output.json {
            self.json(result);
        } else if !self.output.is_text() {
            self.path(path);
        } else {
            let query = self
                .query
                .as_deref()
                .filter(|_| self.in_batch)
                .map(|query| safe_path(query) + ": ");
            self.text(
                format!("{}{}  {}", query.unwrap_or_default(), safe_path(path), details())
                    .trim_end(),
            );
        }
    }

    /// Adds a line of JSON, whatever form was asked for.
    pub fn json(&mut self, result: &impl Serialize) {
        let query = self.query.as_deref().map(|path| JsonPath { key: "query", path });
        let line = serde_json::to_string(&WithQuery { query, result })
            .expect("a result is an object with text keys");
        // JSON allows some control characters as they are, and only in strings.
        for character in line.chars() {
            if is_active(character) {
                self.bytes.extend(format!("\\u{:04x}", u32::from(character)).bytes());
            } else {
                self.bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
            }
        }
        self.bytes.push(b'\n');
    }

    /// Adds a path, unless it is there. A program gets its exact bytes, a terminal an inert form.
    pub fn path(&mut self, path: &Path) {
        if !self.listed.insert(path.into()) {
            return;
        }
        if io::stdout().is_terminal() {
            self.bytes.extend(safe_path(path).bytes());
        } else {
            self.bytes.extend(path.as_os_str().as_encoded_bytes());
        }
        self.bytes.push(if self.output.null { 0 } else { b'\n' });
    }

    /// Adds one line of text, whatever form was asked for.
    pub fn text(&mut self, line: impl Display) {
        self.bytes.extend(safe(line).bytes().chain([b'\n']));
    }

    /// Prints the lines added since the last call.
    pub fn print(&mut self) -> anyhow::Result<()> {
        if self.bytes.is_empty() { Ok(()) } else { print(std::mem::take(&mut self.bytes)) }
    }
}
