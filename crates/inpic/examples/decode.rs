//! Writes each page of some picture files as inpic sees it, for `bench/formats.py`.
//!
//! Usage: `decode OUT_FOLDER FILE...`. Page P of the Nth file, both from 0, becomes `N-P.png`.
//! Each file gets one line on stdout: `ok`, or why it is left out or read only in part.

use std::path::{Path, PathBuf};

use inpic::media::{Source, Tones, write_png};

fn decode(file: &Path, number: usize, out: &Path) -> inpic::Result<String> {
    let source = Source::open(file)?;
    for (page, picture) in source.pictures(Tones::Color)?.iter().enumerate() {
        write_png(picture, &out.join(format!("{number}-{page}.png")))?;
    }
    Ok(source.warning().unwrap_or("ok").into())
}

fn main() {
    let mut paths = std::env::args_os().skip(1).map(PathBuf::from);
    let out = paths.next().expect("usage: decode OUT_FOLDER FILE...");
    for (number, file) in paths.enumerate() {
        let outcome = decode(&file, number, &out).unwrap_or_else(|error| {
            let problem = inpic::Problem::from(error);
            format!("{}: {}", problem.cause.label(), problem.reason)
        });
        println!("{}", outcome.replace('\n', " "));
    }
}
