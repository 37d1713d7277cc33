//! Indexing, through the binary: odd files, living folders, faults, and indexes of earlier releases.

#![cfg(unix)]

#[path = "../common/mod.rs"]
mod common;
mod faults;
mod files;
mod folders;
mod frozen;

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use common::{Run, Scratch, crop, photo};
use image::RgbImage;
use serde_json::Value;

/// Where [`piece`] is cut from [`picture`].
const PLACE: [i64; 4] = [60, 20, 120, 90];

fn picture(seed: u64) -> RgbImage {
    photo(seed, 240, 180)
}

fn piece(seed: u64) -> RgbImage {
    let [x, y, width, height] = PLACE.map(|number| number as u32);
    crop(&picture(seed), x, y, width, height)
}

/// A plain grey JPEG of any size, in two bits a block, of which `len` bytes are there.
fn flat_jpeg(side: u16, mark: u8, len: usize) -> Vec<u8> {
    let one_code = |table| [&[0xff, 0xc4, 0, 20, table, 1][..], &[0; 16]].concat();
    let side = side.to_be_bytes();
    [
        &[0xff, 0xd8, 0xff, 0xfe, 0, 3, mark, 0xff, 0xdb, 0, 67, 0][..],
        &[1; 64],
        &[0xff, 0xc0, 0, 11, 8, side[0], side[1], side[0], side[1], 1, 1, 0x11, 0],
        &one_code(0),
        &one_code(0x10),
        &[0xff, 0xda, 0, 8, 1, 1, 0, 0, 63, 0],
        &vec![0; len],
        &[0xff, 0xd9],
    ]
    .concat()
}

/// 144 megapixels, of which the memory budget takes one at a time.
fn huge_jpeg(mark: u8) -> Vec<u8> {
    flat_jpeg(12_000, mark, 1500 * 1500 / 4)
}

/// The files of a folder, by name.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = folder.read_dir().unwrap().map(|entry| entry.unwrap());
    files.map(|file| (file.file_name().into(), fs::read(file.path()).unwrap())).collect()
}

/// A run of the binary that does not outlive its test.
struct Running(Child);

impl Running {
    fn read_until(&mut self, text: &str) {
        // Byte by byte, so that nothing after the line is lost to the next call.
        let mut lines = BufReader::with_capacity(1, self.0.stderr.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains(text)), "it never said {text:?}");
    }

    fn interrupt(&self) {
        let kill = format!("kill -INT {}", self.0.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    fn code(mut self) -> Option<i32> {
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}

impl Scratch {
    /// Saves a picture for each seed as `FOLDER/SEED.jpg`, and its piece as `pieces/SEED.png`.
    fn fill(&self, folder: &str, seeds: std::ops::Range<u64>) {
        for seed in seeds {
            self.save(format!("{folder}/{seed}.jpg"), &picture(seed));
            self.save(format!("pieces/{seed}.png"), &piece(seed));
        }
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    /// The summary of `inpic index`.
    #[track_caller]
    fn index(&self, arguments: &[&str]) -> Value {
        self.run(&[&["index", "--json"], arguments].concat()).exits(0).json().remove(0)
    }

    /// The files in the index that hold a seed's piece, sorted and relative.
    #[track_caller]
    fn holders(&self, seed: u64) -> Vec<String> {
        let run = self.run(&["find", &format!("pieces/{seed}.png"), "-l"]);
        assert_eq!(run.code, i32::from(run.stdout.is_empty()), "{run:#?}");
        let top = self.path("").display().to_string();
        let mut paths: Vec<_> = run.lines().iter().map(|path| path.replace(&top, "")).collect();
        paths.sort();
        paths
    }

    /// Every hit of every piece, as JSON.
    #[track_caller]
    fn all_hits(&self, arguments: &[&str]) -> String {
        self.run(&[&["find", "pieces", "--json"], arguments].concat()).exits(0).stdout
    }

    fn start(&self, arguments: &[&str]) -> Running {
        Running(self.command(arguments).stderr(Stdio::piped()).spawn().unwrap())
    }

    /// A shell script, ready to run here through `launcher`, in which `inpic` is the binary.
    fn script(&self, launcher: &[&str], script: &str) -> Command {
        let script = format!("inpic() {{ \"$0\" \"$@\"; }}; {script}");
        let words = [launcher, &["sh", "-c", &script, env!("CARGO_BIN_EXE_inpic")]].concat();
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(self.path("")).env("INPIC_DB", self.path("db"));
        command
    }

    fn shell(&self, script: &str) -> Run {
        self.script(&[], script).output().unwrap().into()
    }

    /// As [`Self::shell`], but bound by permissions even if the tests run as root.
    fn shell_as_user(&self, script: &str) -> Run {
        if self.path("").metadata().unwrap().uid() != 0 && !self.path("inpic").exists() {
            return self.shell(script);
        }
        self.shell("[ -e inpic ] || cp \"$0\" inpic; find . ! -user 65534 -exec chown 65534 {} +")
            .exits(0);
        let script = format!("inpic() {{ ./inpic \"$@\"; }}; {script}");
        self.script(&[], &script).uid(65534).gid(65534).output().unwrap().into()
    }

    /// As [`Self::shell`], with mounts of its own, unless the system forbids that.
    fn shell_with_mounts(&self, script: &str) -> Option<Run> {
        let run = |script| self.script(&["unshare", "--map-root-user", "--mount"], script).output();
        let is_allowed = run("mount -t tmpfs none .").is_ok_and(|probe| probe.status.success());
        is_allowed.then(|| run(script).unwrap().into())
    }
}
