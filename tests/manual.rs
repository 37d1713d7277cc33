//! The commands that the README and the recipes tell users to type.

#![cfg(unix)]

mod common;

use std::path::Path;
use std::process::Command;

use common::{Run, Scratch, crop, photo};
use image::codecs::gif::GifEncoder;
use image::{Delay, DynamicImage, Frame, Rgba, RgbaImage, imageops};

/// Runs the block under a heading of the recipes in a shell. Every line must succeed.
fn follow(scratch: &Scratch, heading: &str) -> Run {
    let (_, section) = include_str!("../docs/recipes.md").split_once(heading).unwrap();
    let block = section.split("```").nth(1).unwrap().strip_prefix("sh\n").unwrap();
    let script: String = block.lines().map(|line| format!("{{ {line}; }} || exit\n")).collect();
    let programs = Path::new(env!("CARGO_BIN_EXE_inpic")).parent().unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-c", &script]).current_dir(scratch.path("")).env("INPIC_DB", scratch.path("db"));
    shell.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
    Run::from(shell.output().unwrap()).exits(0)
}

#[test]
fn the_first_search_of_the_readme_finds_the_coffee() {
    let readme = include_str!("../README.md");
    let line = readme.lines().find_map(|line| line.strip_prefix("cargo run --release -- "));
    let scratch = Scratch::new();
    let mut command = scratch.command(&line.unwrap().split(' ').collect::<Vec<_>>());
    let run = Run::from(command.current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap()).exits(0);
    assert!(matches!(run.lines()[..], [hit] if hit.starts_with("samples/photos/coffee.jpg  crop")));
}

#[test]
fn originals_of_crops() {
    let scratch = Scratch::new();
    for seed in 0..3 {
        let original = photo(seed, 400, 300);
        scratch.save(format!("photos/{seed}.jpg"), &original);
        scratch.save(format!("crops/{seed}.jpg"), &crop(&original, 60, 50, 150, 120));
    }
    assert_eq!(follow(&scratch, "## Find the originals").lines().len(), 3);
    let lines = String::from_utf8(scratch.read("originals.jsonl")).unwrap();
    assert!(lines.contains(r#""query":"crops/2.jpg","path":"photos/2.jpg""#), "{lines}");
    assert!(scratch.path("originals.png").exists());
}

#[test]
fn a_logo_sweep() {
    let (scratch, face) = (Scratch::new(), photo(9, 40, 40));
    let logo = RgbaImage::from_fn(40, 40, |x, y| {
        let [red, green, blue] = face[(x, y)].0;
        Rgba([red, green, blue, if x.abs_diff(20) + y.abs_diff(20) < 20 { 255 } else { 0 }])
    });
    let mut branded = DynamicImage::from(photo(1, 400, 300)).into_rgba8();
    imageops::overlay(&mut branded, &logo, 310, 220);
    scratch.save("logo.png", &logo);
    scratch.save("ads/branded.png", &branded);
    scratch.save("ads/plain.png", &photo(2, 400, 300));
    let run = follow(&scratch, "## Sweep for a logo");
    assert!(run.lines()[0].starts_with("ads/branded.png  crop  40×40 at 310,220"), "{run:?}");
    assert_eq!(run.lines()[1..], ["ads/plain.png"]);
}

#[test]
fn a_leaking_split() {
    let scratch = Scratch::new();
    for (seed, name) in (0..).zip(["train/a.jpg", "train/b.jpg", "test/c.jpg"]) {
        scratch.save(name, &photo(seed, 400, 300));
    }
    scratch.save("test/leak.jpg", &crop(&photo(1, 400, 300), 40, 20, 300, 240));
    let said = follow(&scratch, "## Check a train/test split").stdout;
    assert!(["leak.jpg", "b.jpg", "not clean"].iter().all(|text| said.contains(text)), "{said}");
    assert!(!said.contains("c.jpg"), "{said}");
}

#[test]
fn the_video_of_a_screenshot() {
    let (scratch, mut film) = (Scratch::new(), Vec::new());
    let frames = (0..3).map(|seed| {
        let pixels = DynamicImage::from(photo(seed, 320, 180)).into_rgba8();
        Frame::from_parts(pixels, 0, 0, Delay::from_numer_denom_ms(1000, 1))
    });
    GifEncoder::new_with_speed(&mut film, 30).encode_frames(frames).unwrap();
    scratch.write("films/film.gif", film);
    scratch.save("screenshot.png", &crop(&photo(1, 320, 180), 40, 20, 200, 140));
    let said = follow(&scratch, "## Find which video").stdout;
    assert!(said.starts_with("films/film.gif  crop  0:01"), "{said}");
    assert!(scratch.path("frame.png").exists());
}

#[test]
fn choosing_a_measure() {
    let scratch = Scratch::new();
    for (class, name) in (0..).zip(["a", "b", "c"]) {
        let scene = photo(class, 200, 200);
        for number in 0..9 {
            let view = crop(&scene, 20 * (number % 3), 20 * (number / 3), 128, 128);
            scratch.save(format!("labelled/{name}/{number}.png"), &view);
        }
    }
    scratch.save("query.png", &crop(&photo(1, 200, 200), 10, 30, 128, 128));
    let run = follow(&scratch, "## Choose a measure");
    assert!(run.lines().iter().rev().take(5).all(|line| line.contains("labelled/b/")), "{run:?}");
    assert!(scratch.path("report.html").exists());
}

#[test]
fn completions_and_the_man_page_name_the_flags() {
    for what in ["bash", "zsh", "fish", "powershell", "man"] {
        let text = Scratch::new().run(&["generate", what]).exits(0).stdout.replace('\\', "");
        assert!(text.contains("files-without-match") && text.contains("against"), "{what}");
    }
}
