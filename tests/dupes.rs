//! `inpic dupes`, through the binary.

mod common;

use std::collections::BTreeSet;

use common::{Run, Scratch, box_of, crop, photo};
use fastrand::Rng;
use image::codecs::jpeg::JpegEncoder;
use image::imageops::{self, FilterType, replace};
use image::{GenericImageView, Rgb, RgbImage, Rgba, RgbaImage};
use serde_json::Value;

const WHITE: Rgb<u8> = Rgb([255; 3]);

fn jpeg(picture: &RgbImage, quality: u8) -> Vec<u8> {
    let mut bytes = Vec::new();
    JpegEncoder::new_with_quality(&mut bytes, quality).encode_image(picture).unwrap();
    bytes
}

fn resized(picture: &RgbImage, width: u32, height: u32) -> RgbImage {
    imageops::resize(picture, width, height, FilterType::CatmullRom)
}

fn name(line: &Value, field: &str) -> String {
    line[field].as_str().unwrap().rsplit(['/', '\\']).next().unwrap().into()
}

/// "query relation path" for each line, without folders.
fn pairs(run: &Run) -> BTreeSet<String> {
    let told =
        |line: &Value| ["query", "relation", "path"].map(|field| name(line, field)).join(" ");
    let told: BTreeSet<_> = run.json().iter().map(told).collect();
    assert_eq!(told.len(), run.lines().len(), "a pair is there twice in {run:#?}");
    told
}

#[track_caller]
fn assert_pairs(run: &Run, expected: &[&str]) {
    assert_eq!(Vec::from_iter(pairs(run)), expected);
}

#[track_caller]
fn line_of(run: &Run, query: &str, path: &str) -> Value {
    let is_it = |line: &Value| name(line, "query") == query && name(line, "path") == path;
    run.json().into_iter().find(is_it).unwrap_or_else(|| panic!("no {query} in {path}: {run:#?}"))
}

#[track_caller]
fn assert_near<const N: usize>(found: [i64; N], expected: [i64; N], slack: i64) {
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= slack), "{found:?}");
}

fn query_box(line: &Value) -> [i64; 4] {
    ["x", "y", "width", "height"].map(|field| line["query_box"][field].as_i64().unwrap())
}

/// Justified lines of random words, in one made-up font.
fn text(seed: u64, width: u32, height: u32) -> RgbImage {
    let mut font = Rng::with_seed(1);
    let glyphs: [u32; 20] = std::array::from_fn(|_| font.u32(..) & font.u32(..) | 0x10_8421);
    let (mut random, mut page) = (Rng::with_seed(seed), RgbImage::from_pixel(width, height, WHITE));
    for top in (10..height - 20).step_by(16) {
        for left in (10..width - 20).step_by(12) {
            let glyph = glyphs.get(random.usize(..24)).copied().unwrap_or(0);
            for (x, y) in (0..100).map(|i| (i % 10, i / 10)) {
                if glyph >> (y / 2 * 5 + x / 2) & 1 == 1 {
                    page.put_pixel(left + x, top + y, Rgb([20; 3]));
                }
            }
        }
    }
    page
}

#[test]
fn every_kind_of_copy_is_grouped_under_its_original() {
    let (scratch, original) = (Scratch::new(), photo(1, 480, 360));
    scratch.save("d/original.png", &original);
    scratch.save("d/same-pixels.bmp", &original);
    scratch.write("d/again.jpg", jpeg(&original, 50));
    scratch.write("d/small.jpg", jpeg(&resized(&original, 160, 120), 75));
    scratch.write("d/squashed.jpg", jpeg(&resized(&original, 224, 224), 75));
    scratch.write("d/mirrored.jpg", jpeg(&imageops::flip_horizontal(&original), 75));
    scratch.write("d/turned.jpg", jpeg(&imageops::rotate90(&original), 75));
    scratch.save("d/piece.png", &crop(&original, 200, 100, 180, 150));
    scratch.save("d/other.png", &photo(2, 480, 360));

    let run = scratch.run(&["dupes", "d", "--json"]).exits(0);
    assert_eq!(pairs(&run).len(), 8 * 7 / 2);
    assert!(run.json().iter().all(|line| line["group"] == 1 && line["original"] == "path"));
    let line = |query| line_of(&run, query, "original.png");
    assert_eq!(line("same-pixels.bmp")["relation"], "identical");
    for copy in ["again.jpg", "small.jpg", "squashed.jpg", "mirrored.jpg", "turned.jpg"] {
        assert_eq!(line(copy)["relation"], "copy", "{copy}");
        assert_eq!(box_of(&line(copy)), [0, 0, 480, 360]);
        assert_eq!(line(copy)["mirrored"], copy == "mirrored.jpg");
    }
    assert!((line("turned.jpg")["angle"].as_f64().unwrap() - 270.0).abs() < 0.5);
    let piece = line("piece.png");
    assert_eq!((&piece["relation"], box_of(&piece)), (&"crop".into(), [200, 100, 180, 150]));
    assert_eq!((&piece["query_shared"], &piece["shared"]), (&1.0.into(), &0.1563.into()));

    let listed = scratch.run(&["dupes", "d", "-l"]).exits(0);
    assert_eq!(listed.lines()[..2], ["d/original.png", "d/same-pixels.bmp"]);
    assert_eq!(listed.lines().len(), 8);
    let told = scratch.run(&["dupes", "d"]).exits(0).says("8 files in 1 group");
    assert_eq!(
        told.lines()[..2],
        ["d/original.png", "  d/same-pixels.bmp  identical to d/original.png"]
    );
    assert_eq!(told.lines().len(), 8);
}

#[test]
fn an_overlap_counts_from_a_quarter_unless_told_otherwise() {
    let (scratch, scene) = (Scratch::new(), photo(3, 900, 300));
    for (name, left) in [("d/a.png", 0), ("d/b.png", 180), ("d/c.png", 470)] {
        scratch.save(name, &crop(&scene, left, 0, 360 + left / 20, 300));
    }
    let run = scratch.run(&["dupes", "d", "--json"]).exits(0);
    assert_pairs(&run, &["a.png overlap b.png"]);
    let line = &run.json()[0];
    assert_eq!((query_box(line), box_of(line)), ([180, 0, 180, 300], [0, 0, 180, 300]));
    assert_eq!(line["query_shared"], 0.5);

    let run = scratch.run(&["dupes", "d", "--json", "--min-shared", "0.15"]).exits(0);
    assert_pairs(&run, &["a.png overlap b.png", "b.png overlap c.png"]);
    scratch.run(&["dupes", "d", "--min-shared", "0.6"]).exits(1).says("no duplicates");
    scratch.run(&["dupes", "d", "--min-shared", "25"]).exits(2).says("a quarter is 0.25");
}

#[test]
fn pages_of_different_text_in_one_font_are_no_duplicates() {
    let scratch = Scratch::new();
    for page in 0..50 {
        scratch.save(format!("d/{page}.bmp"), &text(page, 300, 400));
    }
    scratch.run(&["dupes", "d"]).exits(1);
    scratch.write("d/scan.jpg", jpeg(&resized(&text(7, 300, 400), 240, 320), 70));
    assert_pairs(&scratch.run(&["dupes", "d", "--json"]), &["scan.jpg copy 7.bmp"]);
}

#[test]
fn a_banner_over_many_photos_does_not_count() {
    let (scratch, banner) = (Scratch::new(), photo(99, 320, 96));
    let under_banner = |seed| {
        let mut picture = photo(seed, 320, 240);
        replace(&mut picture, &banner, 0, 0);
        picture
    };
    for seed in 0..20 {
        scratch.save(format!("d/{seed}.bmp"), &under_banner(seed));
    }
    scratch.save("d/banner.bmp", &banner);
    scratch.run(&["dupes", "d"]).exits(1);
    scratch.run(&["dupes", "d/3.bmp", "--against", "d"]).exits(1);
    assert_pairs(
        &scratch.run(&["dupes", "d/3.bmp", "d/4.bmp", "--json"]),
        &["4.bmp overlap 3.bmp"],
    );
    scratch.write("d/copy.jpg", jpeg(&resized(&under_banner(5), 240, 180), 70));
    assert_pairs(&scratch.run(&["dupes", "d", "--json"]), &["copy.jpg copy 5.bmp"]);
}

#[test]
fn a_window_around_different_contents_does_not_count() {
    let scratch = Scratch::new();
    for seed in 0..8 {
        let mut window = photo(98, 400, 300);
        replace(&mut window, &text(seed, 300, 180), 70, 80);
        scratch.save(format!("d/{seed}.bmp"), &window);
    }
    scratch.run(&["dupes", "d"]).exits(1);
}

#[test]
fn two_shots_of_one_scene_are_no_duplicates() {
    let (scratch, scene) = (Scratch::new(), photo(4, 520, 400));
    // From a step aside, things shift by their depth.
    let depth = resized(&photo(5, 16, 12), 480, 360);
    let aside = RgbImage::from_fn(480, 360, |x, y| {
        let near = f32::from(depth.get_pixel(x, y)[1]) / 255.0;
        imageops::interpolate_bilinear(&scene, x as f32 + 36.0 * near, y as f32 + 9.0 * near)
            .unwrap()
    });
    scratch.write("d/first.jpg", jpeg(&crop(&scene, 0, 0, 480, 360), 90));
    scratch.write("d/second.jpg", jpeg(&aside, 90));
    scratch.run(&["dupes", "d"]).exits(1);
}

#[test]
fn a_flat_scene_from_another_angle_is_no_copy_but_a_straightened_picture_is() {
    let (scratch, scene) = (Scratch::new(), photo(17, 480, 400));
    let seen = |[a, b, c, d]: [f32; 4]| {
        let pixel = |x: f32, y: f32| {
            imageops::interpolate_bilinear(&scene, 240.0 + a * x + b * y, 200.0 + c * x + d * y)
        };
        RgbImage::from_fn(360, 280, |x, y| pixel(x as f32 - 180.0, y as f32 - 140.0).unwrap())
    };
    scratch.save("d/scene.png", &scene);
    scratch.write("d/aside.jpg", jpeg(&seen([1.03, 0.04, 0.01, 0.99]), 90));
    scratch.write("d/straightened.jpg", jpeg(&seen([1.0, -0.07, 0.07, 1.0]), 90));
    assert_pairs(&scratch.run(&["dupes", "d", "--json"]), &["straightened.jpg crop scene.png"]);
}

#[test]
fn copies_under_different_captions_stay_copies() {
    let (scratch, picture) = (Scratch::new(), photo(18, 320, 240));
    for seed in 0..6 {
        let mut captioned = picture.clone();
        replace(&mut captioned, &text(seed, 300, 40), 10, 195);
        scratch.write(format!("d/{seed}.jpg"), jpeg(&captioned, 80));
    }
    let found = pairs(&scratch.run(&["dupes", "d", "--json"]));
    assert!(found.len() == 15 && found.iter().all(|pair| pair.contains(" copy ")), "{found:?}");
}

#[test]
fn two_screens_share_a_photo_and_the_photo_is_their_original() {
    let (scratch, shared) = (Scratch::new(), photo(6, 400, 300));
    for (name, seed, left, top) in [("d/a.png", 1, 20, 30), ("d/b.png", 2, 150, 160)] {
        let mut screen = text(seed, 480, 400);
        replace(&mut screen, &resized(&shared, 300, 225), left, top);
        scratch.save(name, &screen);
    }
    let run = scratch.run(&["dupes", "d/a.png", "--against", "d/b.png", "--json"]).exits(0);
    assert_pairs(&run, &["a.png overlap b.png"]);
    assert_near(query_box(&run.json()[0]), [20, 30, 300, 225], 16);
    assert_near(box_of(&run.json()[0]), [150, 160, 300, 225], 16);

    scratch.write("d/photo.jpg", jpeg(&shared, 85));
    let run = scratch.run(&["dupes", "d", "--json"]).exits(0);
    assert_eq!(line_of(&run, "a.png", "photo.jpg")["relation"], "inset");
    assert_eq!(scratch.run(&["dupes", "d", "-l"]).lines()[0], "d/photo.jpg");
}

#[test]
fn an_enlarged_crop_is_no_original() {
    let (scratch, picture) = (Scratch::new(), photo(19, 320, 240));
    scratch.save("d/whole.png", &picture);
    scratch.save("d/big.png", &resized(&crop(&picture, 60, 50, 160, 120), 480, 360));
    assert_pairs(&scratch.run(&["dupes", "d", "--json"]), &["big.png crop whole.png"]);
}

#[test]
fn pictures_of_32_pixels_work() {
    let scratch = Scratch::new();
    let tiny = |seed| resized(&photo(seed, 96, 96), 32, 32);
    let mut expected = Vec::new();
    for seed in 10..90 {
        scratch.save(format!("train/{seed}.png"), &tiny(seed));
    }
    for seed in 80..100 {
        let copy = if seed % 2 == 0 { tiny(seed) } else { imageops::flip_horizontal(&tiny(seed)) };
        scratch.write(format!("test/{seed}.jpg"), jpeg(&copy, 60));
        expected.extend((seed < 90).then(|| format!("{seed}.jpg copy {seed}.png")));
    }
    let run = scratch.run(&["dupes", "test", "--against", "train", "--json"]).exits(0);
    assert_eq!(Vec::from_iter(pairs(&run)), expected);
}

#[test]
fn against_reports_only_pairs_across_and_exits_like_grep() {
    let (scratch, [a, b, c]) = (Scratch::new(), [7, 8, 9].map(|seed| photo(seed, 320, 240)));
    scratch.save("train/a.png", &a);
    scratch.write("train/a.jpg", jpeg(&a, 80));
    scratch.save("test/b.png", &b);
    scratch.write("test/b.jpg", jpeg(&b, 80));
    let against = ["dupes", "test", "--against", "train", "--json"];
    assert!(scratch.run(&against).exits(1).stdout.is_empty());

    scratch.save("test/c.png", &c);
    scratch.save("train/part.png", &crop(&c, 40, 30, 160, 140));
    scratch.write("test/leak.png", scratch.read("train/a.png"));
    let run = scratch.run(&against).exits(0);
    assert_pairs(
        &run,
        &["c.png inset part.png", "leak.png copy a.jpg", "leak.png identical a.png"],
    );
    let line = line_of(&run, "c.png", "part.png");
    assert_eq!((query_box(&line), &line["original"]), ([40, 30, 160, 140], &"query".into()));
    let listed = scratch.run(&["dupes", "test", "--against", "train", "-l"]);
    assert_eq!(listed.lines(), ["test/leak.png", "test/c.png"]);
    scratch.run(&["dupes", "test", "--against", "missing"]).exits(2).says("missing");
    assert_eq!(scratch.run(&["dupes", "train", "--against", "train", "--json"]).lines().len(), 1);
}

#[cfg(unix)]
#[test]
fn a_link_is_never_its_own_duplicate() {
    let scratch = Scratch::new();
    let file = scratch.save("d/sub/photo.png", &photo(10, 200, 150));
    std::fs::hard_link(&file, scratch.path("d/sub/photo-hard.png")).unwrap();
    std::os::unix::fs::symlink(&file, scratch.path("d/soft.png")).unwrap();
    std::os::unix::fs::symlink("..", scratch.path("d/sub/up")).unwrap();
    std::os::unix::fs::symlink("gone", scratch.path("d/dangling.png")).unwrap();
    scratch.run(&["dupes", "d", "d/sub"]).exits(1);
    scratch.run(&["dupes", "d/sub", "--against", "d"]).exits(1);
    scratch.run(&["dupes", "d/soft.png", "--against", "d/sub"]).exits(1).says("through a link");

    scratch.write("d/sub/photo (1).png", scratch.read(&file));
    let run = scratch.run(&["dupes", "d", "--json"]).exits(0);
    assert_pairs(&run, &["photo (1).png identical photo.png"]);
}

#[test]
fn identical_means_every_pixel_and_alpha_tells_glyphs_apart() {
    let (scratch, mut picture) = (Scratch::new(), photo(11, 200, 150));
    scratch.save("d/a.png", &picture);
    picture.get_pixel_mut(90, 70)[2] ^= 1;
    scratch.save("d/b.bmp", &picture);
    for (name, seed, hidden) in [("d/x.png", 12, 0), ("d/y.png", 13, 0), ("d/x2.png", 12, 200)] {
        let shape = photo(seed, 96, 96);
        let glyph = RgbaImage::from_fn(96, 96, |x, y| match shape.get_pixel(x, y)[1] {
            ..128 => Rgba([0, 0, 0, 255]),
            _ => Rgba([hidden, 0, 0, 0]),
        });
        scratch.save(name, &glyph);
    }
    let run = scratch.run(&["dupes", "d", "--json"]).exits(0);
    assert_pairs(&run, &["a.png copy b.bmp", "x2.png identical x.png"]);
}

#[test]
fn many_copies_make_one_group_of_few_pairs() {
    let (scratch, picture) = (Scratch::new(), photo(14, 96, 72));
    let bytes = jpeg(&picture, 95);
    for number in 0..200 {
        scratch.write(format!("d/{number}.jpg"), &bytes);
    }
    for quality in 55..95 {
        scratch.write(format!("e/{quality}.jpg"), jpeg(&picture, quality));
    }
    assert_eq!(scratch.run(&["dupes", "d", "--json"]).exits(0).lines().len(), 199);
    scratch.run(&["dupes", "e"]).exits(0).says("40 files in 1 group");
}

#[test]
fn a_reused_panel_is_found_inside_one_figure() {
    let scratch = Scratch::new();
    let figure = |last: &RgbImage| {
        let mut figure = RgbImage::from_pixel(660, 360, WHITE);
        for place in 0..6 {
            let panel = if place == 5 { last.clone() } else { photo(20 + place, 200, 160) };
            replace(
                &mut figure,
                &panel,
                15 + 215 * (place as i64 % 3),
                13 + 174 * (place as i64 / 3),
            );
        }
        figure
    };
    scratch.write("d/honest.jpg", jpeg(&figure(&photo(30, 200, 160)), 85));
    scratch.run(&["dupes", "d", "--repeats"]).exits(1).says("no repeats");

    scratch.write("d/reused.jpg", jpeg(&figure(&imageops::rotate180(&photo(20, 200, 160))), 85));
    let run = scratch.run(&["dupes", "d", "--repeats", "--json"]).exits(0);
    assert_pairs(&run, &["reused.jpg overlap reused.jpg"]);
    let mut boxes = [query_box(&run.json()[0]), box_of(&run.json()[0])];
    boxes.sort();
    // The gutters around the two panels are the same too.
    assert_near(boxes[0], [0, 0, 230, 187], 16);
    assert_near(boxes[1], [430, 173, 230, 187], 16);
}

#[test]
fn files_that_are_away_are_paired_by_their_previews() {
    let (scratch, picture) = (Scratch::new(), photo(15, 400, 300));
    scratch.save("d/a.png", &picture);
    scratch.write("d/b.jpg", jpeg(&crop(&picture, 40, 40, 300, 220), 80));
    scratch.run(&["index", "d"]).exits(0);
    std::fs::rename(scratch.path("d"), scratch.path("away")).unwrap();
    let run = scratch.run(&["dupes", "--json"]).exits(0);
    assert_pairs(&run, &["b.jpg crop a.png"]);
    assert_eq!(run.json()[0]["confirmed"], false);
}

#[test]
fn show_draws_a_row_a_pair_and_names_stay_inert() {
    let (scratch, picture) = (Scratch::new(), photo(16, 320, 240));
    scratch.save("d/a.png", &picture);
    let hostile = if cfg!(unix) { "d/b\x1b[2J\n.png" } else { "d/b.png" };
    scratch.save(hostile, &imageops::rotate90(&crop(&picture, 60, 40, 200, 150)));
    let run = scratch.run(&["dupes", "d", "--show", "pairs.png"]).exits(0);
    assert!(run.lines().len() == 2 && !run.stdout.contains('\x1b'), "{run:#?}");
    assert_eq!(scratch.run(&["dupes", "d", "-0"]).stdout, format!("d/a.png\0{hostile}\0"));

    let sheet = image::open(scratch.path("pairs.png")).unwrap().to_rgb8();
    let third = sheet.width() / 3;
    let middle = |cell: u32| {
        let part = sheet.view(cell * third + third / 2 - 60, 60, 120, 180).to_image();
        resized(&part, 4, 6).into_raw()
    };
    let apart = |a: u32, b: u32| {
        middle(a).iter().zip(middle(b)).map(|(a, b)| u32::from(a.abs_diff(b))).sum::<u32>()
    };
    assert!(3 * apart(0, 2) < apart(0, 1), "the aligned area does not look like the query");
}

/// Seconds `from` to `to` of a tune of random chords, as a WAV file.
fn tune(seed: u64, from: usize, to: usize) -> Vec<u8> {
    const RATE: usize = 16_000;
    let sample = |n: usize| {
        let mut random = Rng::with_seed(seed << 32 | (n / 2400) as u64);
        let fade = 1.0 - (n % 2400) as f64 / 2600.0;
        let phase = std::f64::consts::TAU * n as f64 / RATE as f64;
        let chord: f64 = (0..6).map(|_| (phase * (200.0 + 3000.0 * random.f64())).sin()).sum();
        ((4000.0 * fade * chord) as i16).to_le_bytes()
    };
    let data: Vec<u8> = (from * RATE..to * RATE).flat_map(sample).collect();
    let word = |value: usize| (value as u32).to_le_bytes();
    let format = [word(16), [1, 0, 1, 0], word(RATE), word(2 * RATE), [2, 0, 16, 0]].concat();
    [b"RIFF", &word(36 + data.len())[..], b"WAVEfmt ", &format, b"data", &word(data.len()), &data]
        .concat()
}

#[test]
fn recordings_pair_by_the_share_of_their_length() {
    let scratch = Scratch::new();
    scratch.write("d/whole.wav", tune(1, 0, 30));
    scratch.write("d/part.wav", tune(1, 5, 15));
    scratch.write("d/next.wav", tune(1, 25, 55));
    scratch.write("d/other.wav", tune(2, 0, 10));
    scratch.write("d/other copy.wav", tune(2, 0, 10));
    let run = scratch.run(&["dupes", "d", "--json"]).exits(0);
    assert_pairs(&run, &["other copy.wav identical other.wav", "part.wav crop whole.wav"]);
    let line = line_of(&run, "part.wav", "whole.wav");
    assert!((line["time"]["start"].as_f64().unwrap() - 5.0).abs() < 0.2, "{line}");
    assert!((line["shared"].as_f64().unwrap() - 0.333).abs() < 0.02, "{line}");

    let across = ["dupes", "d/whole.wav", "--against", "d", "--json", "--min-shared", "0.1"];
    assert_pairs(
        &scratch.run(&across),
        &["whole.wav inset part.wav", "whole.wav overlap next.wav"],
    );
}
