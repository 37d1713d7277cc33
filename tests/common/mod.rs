//! What the tests of the binary share: a scratch folder to run it in, and pictures to give it.

#![allow(dead_code, reason = "each test file uses its own part of this")]

mod photo;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use image::{DynamicImage, RgbImage};
#[allow(unused_imports)]
pub use photo::photo;
use serde_json::Value;
use tempfile::TempDir;

/// A folder that is removed when dropped. Commands run in it, with `db` in it as their index.
pub struct Scratch(TempDir);

/// A finished run of the binary.
#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// The absolute path of a name in it, without links.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }

    pub fn read(&self, name: impl AsRef<Path>) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// Saves a picture in the format of the name's extension.
    pub fn save(
        &self,
        name: impl AsRef<Path>,
        picture: &(impl Clone + Into<DynamicImage>),
    ) -> PathBuf {
        let path = self.write(name, []);
        picture.clone().into().save(&path).unwrap();
        path
    }

    /// The binary, ready to run here.
    pub fn command(&self, arguments: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_inpic"));
        command.args(arguments).current_dir(self.path("")).env("INPIC_DB", self.path("db"));
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs the binary with bytes on its standard input.
    pub fn pipe(&self, input: Vec<u8>, arguments: &[&str]) -> Run {
        assert_cmd::Command::from_std(self.command(arguments))
            .write_stdin(input)
            .output()
            .unwrap()
            .into()
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Run {
    /// Asserts the exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:#?}");
        self
    }

    /// Asserts that stderr holds some text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in {self:#?}");
        self
    }

    pub fn lines(&self) -> Vec<&str> {
        self.stdout.lines().collect()
    }

    /// Each line of stdout, parsed.
    #[track_caller]
    pub fn json(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// A copy of a part of a picture.
pub fn crop(picture: &RgbImage, x: u32, y: u32, width: u32, height: u32) -> RgbImage {
    image::imageops::crop_imm(picture, x, y, width, height).to_image()
}

/// The `box` of a line of JSON as x, y, width and height.
pub fn box_of(hit: &Value) -> [i64; 4] {
    ["x", "y", "width", "height"].map(|field| hit["box"][field].as_i64().unwrap())
}

/// Whether the `ffmpeg` program can be run. Tests that need it pass without it.
pub fn has_ffmpeg() -> bool {
    Command::new("ffmpeg").arg("-version").output().is_ok()
}
