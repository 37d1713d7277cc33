//! `inpic similar --within`, by the k-tree methods.

mod common;

use common::{Scratch, box_of, crop, photo};
use image::imageops::{flip_vertical, replace};
use image::{DynamicImage, Rgb, RgbImage, Rgba, RgbaImage};
use serde_json::Value;

/// Six pictures in `photos`, and `piece.png`, cut from the fourth.
fn album() -> Scratch {
    let scratch = Scratch::new();
    for seed in 0..6 {
        scratch.save(format!("photos/{seed}.png"), &photo(seed, 200 + 9 * seed as u32, 160));
    }
    scratch.save("piece.png", &crop(&photo(3, 227, 160), 101, 43, 64, 64));
    scratch
}

fn search(scratch: &Scratch, query: &str, flags: &[&str]) -> Vec<Value> {
    scratch.run(&[&["similar", query, "photos", "--json"], flags].concat()).exits(0).json()
}

fn distance(line: &Value) -> f64 {
    line["distance"].as_f64().unwrap()
}

#[test]
fn the_default_finds_a_crop_to_the_pixel_and_ranks_as_brute_force_does() {
    let scratch = album();
    let found = search(&scratch, "piece.png", &["--within"]);
    assert_eq!(found.len(), 6);
    assert_eq!((&found[0]["path"], distance(&found[0])), (&"photos/3.png".into(), 0.0));
    assert_eq!(box_of(&found[0]), [101, 43, 64, 64]);
    assert_eq!(search(&scratch, "piece.png", &["--within=brute"]), found);
    assert_eq!(search(&scratch, "piece.png", &["--within", "-k", "2", "-j", "1"]), found[..2]);
    let threshold = ((distance(&found[2]) + distance(&found[3])) / 2.0).to_string();
    assert_eq!(search(&scratch, "piece.png", &["--within", "--threshold", &threshold]), found[..3]);
}

#[test]
fn every_method_finds_a_clip_that_stands_out() {
    let scratch = album();
    let clip = RgbImage::from_fn(64, 64, |x, y| Rgb([255, (x * 2) as u8, (y * 4) as u8]));
    let mut planted = photo(9, 300, 240);
    replace(&mut planted, &clip, 149, 75);
    scratch.save("photos/planted.png", &planted);
    scratch.save("clip.png", &clip);
    for method in ["--within=gvn", "--within=vn", "--within=pm"] {
        let best = &search(&scratch, "clip.png", &[method, "-k", "1"])[0];
        assert_eq!((box_of(best), distance(best)), ([149, 75, 64, 64], 0.0), "{method}");
        let rough = &search(&scratch, "clip.png", &[method, "-k", "1", "--no-refine"])[0];
        assert_eq!(box_of(rough), [160, 64, 64, 64], "{method}");
    }
    for flag in ["--query-threshold", "--representative-threshold"] {
        assert_eq!(search(&scratch, "clip.png", &["--within=gvn", flag, "0.3"]).len(), 1, "{flag}");
    }
}

#[test]
fn layout_counts_unless_the_level_is_zero() {
    let scratch = Scratch::new();
    let scene = |width, height: u32| {
        let tone = |y| if y < height / 2 { [90, 150, 250] } else { [10, 70, 20] };
        RgbImage::from_fn(width, height, |_, y| Rgb(tone(y)))
    };
    scratch.save("photos/upright.png", &scene(300, 100));
    scratch.save("photos/inverted.png", &flip_vertical(&scene(300, 100)));
    scratch.save("wide.png", &scene(200, 40));
    let found = search(&scratch, "wide.png", &["--within", "--feature", "histogram"]);
    assert_eq!((&found[0]["path"], distance(&found[0])), (&"photos/upright.png".into(), 0.0));
    assert!(distance(&found[1]) > 0.4);
    let found = search(&scratch, "wide.png", &["--within", "--feature=histogram", "--depth=0"]);
    assert_eq!(found.iter().map(distance).collect::<Vec<_>>(), [0.0, 0.0]);
}

#[test]
fn transparent_pixels_of_a_query_do_not_count() {
    let scratch = album();
    let mut piece = DynamicImage::from(crop(&photo(3, 227, 160), 101, 43, 64, 64)).into_rgba8();
    replace(&mut piece, &RgbaImage::from_pixel(30, 30, Rgba([255, 0, 255, 0])), 0, 0);
    scratch.save("masked.png", &piece);
    let best = &search(&scratch, "masked.png", &["--within"])[0];
    assert_eq!((box_of(best), distance(best)), ([101, 43, 64, 64], 0.0));
    scratch.save("clear.png", &RgbaImage::new(40, 40));
    scratch.run(&["similar", "clear.png", "photos", "--within"]).exits(2).says("too little detail");
}

#[test]
fn a_file_smaller_than_the_query_is_no_match() {
    let scratch = album();
    scratch.save("wide.png", &photo(7, 240, 20));
    let found = search(&scratch, "wide.png", &["--within"]);
    assert_eq!(found.iter().map(|line| &line["path"]).collect::<Vec<_>>(), ["photos/5.png"]);
    scratch.save("tall.png", &photo(7, 20, 161));
    assert!(scratch.run(&["similar", "tall.png", "photos", "--within"]).exits(1).stdout.is_empty());
}

#[test]
fn only_promising_files_are_read_and_a_missing_one_is_named() {
    let scratch = album();
    search(&scratch, "piece.png", &["--within"]);
    let stored = ["similar", "piece.png", "--within", "--threshold", "0", "--stats"];
    assert_eq!(scratch.run(&stored).exits(0).says("read 1 of them").lines().len(), 1);
    std::fs::remove_file(scratch.path("photos/3.png")).unwrap();
    scratch.run(&stored).exits(3).says("3.png");
}

#[test]
fn show_draws_the_query_and_each_result_with_its_box() {
    let scratch = album();
    search(&scratch, "piece.png", &["--within", "-k", "2", "--show", "sheet.png"]);
    let sheet = image::open(scratch.path("sheet.png")).unwrap().into_rgb8();
    let marked = |cell: u32| {
        let cell = crop(&sheet, cell * sheet.width() / 3, 0, sheet.width() / 3, sheet.height());
        cell.pixels().filter(|pixel| pixel.0 == [255, 220, 0]).count() > 400
    };
    assert_eq!([0, 1, 2].map(marked), [false, true, true]);
}

#[test]
fn options_that_make_no_sense_are_refused() {
    let scratch = album();
    for (flag, message) in [("--feature=moments", "color-texture"), ("--threshold=-1", "threshold")]
    {
        scratch.run(&["similar", "piece.png", "photos", "--within", flag]).exits(2).says(message);
    }
}
