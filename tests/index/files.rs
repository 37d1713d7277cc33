//! The odd files that a real library holds.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageEncoder, metadata::Orientation};
use serde_json::json;

use super::*;
use crate::common::{box_of, has_ffmpeg};

#[test]
fn each_exif_orientation_gives_one_upright_box() {
    let scratch = Scratch::new();
    scratch.save("piece.png", &piece(1));
    for (orientation, undone) in (1..).zip([1, 2, 3, 4, 5, 8, 7, 6]) {
        let (mut stored, mut file) = (DynamicImage::from(picture(1)), Vec::new());
        stored.apply_orientation(Orientation::from_exif(undone).unwrap());
        let opening = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0";
        let mut encoder = JpegEncoder::new_with_quality(&mut file, 90);
        encoder.set_exif_metadata([&opening[..], &[orientation], &[0; 7]].concat()).unwrap();
        stored.write_with_encoder(encoder).unwrap();
        scratch.write(format!("photos/{orientation}.jpg"), file);
    }
    let hits = scratch.run(&["find", "piece.png", "photos", "--json"]).exits(0).json();
    assert_eq!(hits.len(), 8);
    for hit in &hits {
        let pose = (box_of(hit), hit["angle"].as_f64(), hit["mirrored"].as_bool());
        assert_eq!(pose, (PLACE, Some(0.0), Some(false)), "{hit}");
    }
}

#[test]
fn files_are_known_by_their_content() {
    let scratch = Scratch::new();
    scratch.save("pieces/1.png", &piece(1));
    let names = ["webp.jpg", "jpg.JPG", "png", "bmp.txt", "tiff.mp3", "gif.png"];
    for name in names {
        let true_name = format!("a.{}", name.split('.').next().unwrap());
        scratch.write(
            format!("photos/{name}"),
            fs::read(scratch.save(true_name, &picture(1))).unwrap(),
        );
    }
    let icon = image::GrayImage::from_fn(16, 16, |x, y| [(x / 4 * 60 + y / 8 * 40) as u8].into());
    assert!(scratch.save("photos/icon.png", &icon).metadata().unwrap().len() <= 300);
    let summary = scratch.index(&["photos"]);
    assert_eq!((&summary["indexed"], &summary["left_out"]), (&json!(7), &json!({})));
    assert_eq!(scratch.holders(1).len(), names.len());
}

#[test]
fn a_file_that_is_cut_short_is_searchable_with_a_warning() {
    let scratch = Scratch::new();
    scratch.save("top.png", &crop(&picture(1), 60, 0, 120, 80));
    let whole = fs::read(scratch.save("a.jpg", &picture(1))).unwrap();
    scratch.write("photos/a.jpg", &whole[..whole.len() * 6 / 10]);
    let run = scratch.run(&["find", "top.png", "photos", "--json"]).exits(0);
    assert_eq!(
        box_of(&run.says("photos/a.jpg: the file is cut short").json()[0]),
        [60, 0, 120, 80]
    );
}

#[test]
fn what_is_left_out_is_counted_and_listed_by_cause() {
    let scratch = Scratch::new();
    scratch.fill("photos", 0..1);
    scratch.write("photos/empty.jpg", "");
    scratch.write("photos/misnamed.jpg", "<!DOCTYPE html><title>404</title>");
    scratch.write("photos/not_media.txt", "notes");
    scratch.write("photos/damaged.png", b"\x89PNG\r\n\x1a\n and no more");
    scratch.write("photos/unsupported.psd", b"8BPS\0\x01");
    scratch.save("photos/too_little_detail.png", &RgbImage::new(1, 1));
    scratch.write("photos/too_large.jpg", flat_jpeg(65_000, 0, 100));
    symlink("nowhere", scratch.path("photos/link.jpg")).unwrap();
    scratch.shell("mkfifo photos/special.jpg").exits(0);
    scratch.run(&["index", "photos"]).exits(0).says("misnamed.jpg: a web page").says("1 empty");
    let counts = scratch.index(&["photos"]);
    let listed = scratch.run(&["info", "--json"]).exits(0).json().remove(0)["left_out"].take();
    assert_eq!((&counts["indexed"], listed.as_array().unwrap().len()), (&json!(1), 9));
    for file in listed.as_array().unwrap() {
        let cause = file["cause"].as_str().unwrap();
        assert_eq!(Path::new(file["path"].as_str().unwrap()).file_stem().unwrap(), cause);
        assert_eq!(counts["left_out"][cause], 1);
    }
    assert!(scratch.run(&["info"]).stdout.contains("1 file too large:"));
    scratch.run(&["find", "pieces/0.png", "photos"]).exits(0).says("left out: ");
}

/// The fuzzer made this file, which the `tiff` crate panics on.
#[test]
fn a_decoder_that_panics_costs_one_file() {
    let scratch = Scratch::new();
    scratch.write("photos/-first.tif", include_bytes!("fuzzed.tif"));
    scratch.fill("photos", 0..1);
    let summary = scratch.index(&["photos", "-j", "1"]);
    assert_eq!((&summary["indexed"], &summary["left_out"]), (&json!(1), &json!({"damaged": 1})));
}

#[test]
fn what_cannot_be_read_is_named_and_tried_again() {
    let scratch = Scratch::new();
    scratch.fill("photos", 0..2);
    scratch.fill("photos/shut", 2..3);
    let run = scratch.shell_as_user("chmod 0 photos/1.jpg photos/shut; inpic index photos");
    let run = run.exits(0).says("photos/1.jpg: Permission denied").says("photos/shut: the folder");
    run.says("1 file indexed").says("2 unreadable");
    let run = scratch.shell_as_user("chmod 700 photos/1.jpg photos/shut; inpic index --json");
    let summary = run.exits(0).json().remove(0);
    assert_eq!((&summary["indexed"], &summary["left_out"]), (&json!(3), &json!({})));
}

#[test]
fn a_file_that_needs_ffmpeg_is_picked_up_once_it_is_there() {
    let scratch = Scratch::new();
    scratch.fill("photos", 0..1);
    let avif = include_bytes!("../../crates/inpic/tests/formats/color-turned.avif");
    scratch.write("photos/a.avif", avif);
    let without = |command: &str| scratch.shell(&format!("export PATH=/nowhere; inpic {command}"));
    without("index photos").exits(0).says("a.avif: install the ffmpeg").says("1 needing ffmpeg");
    scratch.save("absent.png", &piece(9));
    without("find absent.png").exits(3).says("1 file not searched");
    if has_ffmpeg() {
        let summary = scratch.index(&[]);
        assert_eq!((&summary["decoded"], &summary["left_out"]), (&json!(1), &json!({})));
    }
}

#[test]
fn huge_pictures_take_turns_and_lying_headers_are_refused() {
    let scratch = Scratch::new();
    (0..4).for_each(|n| drop(scratch.write(format!("photos/{n}.jpg"), huge_jpeg(n))));
    let side = 100_000u32;
    let lie = |name: &str, change: &dyn Fn(&mut Vec<u8>)| {
        let mut bytes = fs::read(scratch.save(name, &RgbImage::new(7, 7))).unwrap();
        change(&mut bytes);
        scratch.write(format!("photos/{name}"), bytes);
    };
    lie("a.bmp", &|bytes| bytes[18..26].copy_from_slice(&side.to_le_bytes().repeat(2)));
    lie("a.gif", &|bytes| bytes[6..10].fill(0xff));
    lie("a.png", &|bytes| {
        bytes[16..24].copy_from_slice(&side.to_be_bytes().repeat(2));
        let step = |crc: u32, _| crc >> 1 ^ (0xedb8_8320 * (crc & 1));
        let crc = bytes[12..29].iter().fold(!0, |crc, &b| (0..8).fold(crc ^ u32::from(b), step));
        bytes[29..33].copy_from_slice(&(!crc).to_be_bytes());
    });
    let entry = |tag| [[tag, 1, 4, 0], [1, 0, 0, 0], side.to_le_bytes()].concat();
    scratch.write("photos/a.tif", [&b"II*\0\x08\0\0\0\x02\0"[..], &entry(0), &entry(1)].concat());
    scratch.write("photos/hollow.jpg", flat_jpeg(30_000, 0, 100));
    // Any two of the four would pass this cap.
    let run = scratch.shell("ulimit -d 550000; inpic index photos -j 8 --json").exits(0);
    let summary = run.says("past the limit of 1000 megapixels").json().remove(0);
    assert_eq!(summary["left_out"], json!({"too_large": 4, "damaged": 1}));
    assert_eq!(summary["decoded"], 4);
}

#[test]
#[cfg(target_os = "linux")]
fn odd_names_are_lossless_for_programs_and_inert_for_people() {
    let scratch = Scratch::new();
    scratch.save("piece.png", &piece(1));
    let file = fs::read(scratch.save("a.jpg", &picture(1))).unwrap();
    let mut names: [&[u8]; 6] = [
        b"caf\xe9.jpg",
        b"two\nlines.jpg",
        b"-rf.jpg",
        b"<img src=x>'\"%?.jpg",
        b"\x1b]0;title\x07\x1b[2J.jpg",
        "\u{9b}2J\u{202e}gpj.exe".as_bytes(),
    ];
    names.sort();
    for name in names.map(OsStr::from_bytes) {
        scratch.write(Path::new("d").join(name), &file);
        scratch.write(Path::new("junk").join(name), b"8BPS");
    }
    let listed = scratch.command(&["find", "piece.png", "d", "-0"]).output().unwrap().stdout;
    let mut listed: Vec<_> = listed.split(|&b| b == 0).filter_map(|path| path.get(2..)).collect();
    listed.sort();
    assert_eq!(listed, names);
    let hits = scratch.run(&["find", "piece.png", "d", "--json"]).json();
    for name in names {
        let is_named = |hit: &Value| match str::from_utf8(name) {
            Ok(name) => hit["path"] == format!("d/{name}") && hit.get("path_base64").is_none(),
            Err(_) => hit["path_base64"] == "ZC9jYWbpLmpwZw==",
        };
        assert!(hits.iter().any(is_named), "{name:?} is not in {hits:?}");
    }
    let commands: [&[&str]; 4] =
        [&["index", "junk"], &["info"], &["find", "piece.png"], &["find", "piece.png", "--json"]];
    for run in commands.map(|arguments| scratch.run(arguments).exits(0)) {
        let text = run.stdout + &run.stderr;
        assert!(text.contains("two\\nlines") && text.contains("title"), "{text}");
        assert!(!text.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']), "{text:?}");
    }
}

#[test]
fn links_are_decoded_once_and_are_no_duplicates() {
    let scratch = Scratch::new();
    scratch.fill("d/sub", 0..1);
    fs::hard_link(scratch.path("d/sub/0.jpg"), scratch.path("d/hard.jpg")).unwrap();
    for (target, name) in [("sub/0.jpg", "soft.jpg"), ("..", "up"), (".", "here"), ("loop", "loop")]
    {
        symlink(target, scratch.path("d").join(name)).unwrap();
    }
    let summary = scratch.index(&["d/sub", "d", "./d/"]);
    assert_eq!([&summary["decoded"], &summary["indexed"]], [1, 3]);
    assert_eq!(summary["left_out"], json!({"link": 3}));
    assert_eq!(scratch.run(&["find", "pieces/0.png", "d", "d/sub"]).exits(0).lines().len(), 3);
    scratch.run(&["dupes", "d", "d/sub"]).exits(1);
}

#[test]
fn show_never_replaces_a_picture_of_the_user() {
    let scratch = Scratch::new();
    scratch.fill("photos", 0..1);
    let before = contents(&scratch.path("photos"));
    let show = |name| scratch.run(&["find", "pieces/0.png", "photos", "--show", name]);
    show("photos/0.jpg").exits(2).says("not replaced");
    show("pieces/0.png").exits(2).says("not replaced");
    assert!(contents(&scratch.path("photos")) == before);
    show("hits.png").exits(0);
    show("hits.png").exits(0);
}
