//! `inpic find` on what the index cannot hold: icons, logos, strips and tiny pieces.

mod common;

use common::{Run, Scratch, box_of, crop, photo};
use image::imageops::{self, FilterType};
use image::{DynamicImage, GrayImage, Luma, Rgb, RgbImage, Rgba, RgbaImage};
use serde_json::Value;

const WHITE: [u8; 3] = [255; 3];

fn find(scratch: &Scratch, query: &str, more: &[&str]) -> Run {
    scratch.run(&[&["find", query, "in", "--json"], more].concat())
}

/// A shape in one colour, with smooth edges. `is_inside` takes coordinates from -1 to 1.
fn glyph(side: u32, color: [u8; 3], is_inside: impl Fn(f32, f32) -> bool) -> RgbaImage {
    let at = |t: u32, part: u32| (4 * t + part) as f32 / (2 * side) as f32 - 1.0;
    RgbaImage::from_fn(side, side, |x, y| {
        let covered = (0..16).filter(|i| is_inside(at(x, i % 4), at(y, i / 4))).count();
        Rgba([color[0], color[1], color[2], (covered * 255 / 16) as u8])
    })
}

fn star(side: u32, color: [u8; 3]) -> RgbaImage {
    let fifth = std::f32::consts::TAU / 5.0;
    let is_within = |x: f32, y: f32, edge: u8| {
        let (sin, cos) = (f32::from(edge) * fifth).sin_cos();
        x * sin + y * cos < 0.3
    };
    glyph(side, color, |x, y| (0..5).filter(|&edge| is_within(x, y, edge)).count() >= 4)
}

/// A round icon with detail inside.
fn icon(seed: u64, side: u32) -> RgbaImage {
    let face = imageops::resize(&photo(seed, 24, 24), side, side, FilterType::CatmullRom);
    let mut icon = glyph(side, WHITE, |x, y| x.hypot(y) < 0.98);
    icon.pixels_mut().zip(face.pixels()).for_each(|(to, from)| to.0[..3].copy_from_slice(&from.0));
    icon
}

/// A button or a dialog that shows digits of seven strokes, each given by its bits.
fn panel(color: [u8; 3], digits: &[u8]) -> RgbImage {
    const STROKES: [[u32; 4]; 7] = [
        [0, 0, 8, 2],
        [6, 0, 2, 8],
        [6, 6, 2, 8],
        [0, 12, 8, 2],
        [0, 6, 2, 8],
        [0, 0, 2, 8],
        [0, 6, 8, 2],
    ];
    let mut panel = RgbImage::from_pixel(13 + 11 * digits.len() as u32, 28, Rgb([30; 3]));
    imageops::replace(
        &mut panel,
        &RgbImage::from_pixel(9 + 11 * digits.len() as u32, 24, Rgb(color)),
        2,
        2,
    );
    for (place, digit) in (0..).zip(digits) {
        for (_, &[x, y, width, height]) in
            STROKES.iter().enumerate().filter(|(bit, _)| digit >> bit & 1 == 1)
        {
            let stroke = RgbImage::from_pixel(width, height, Rgb(WHITE));
            imageops::replace(&mut panel, &stroke, (8 + 11 * place + x).into(), (7 + y).into());
        }
    }
    panel
}

fn page(width: u32, height: u32) -> RgbImage {
    RgbImage::from_pixel(width, height, Rgb([236; 3]))
}

fn pasted(on: RgbImage, mark: &(impl Clone + Into<DynamicImage>), places: &[[i64; 2]]) -> RgbImage {
    let (mut on, mark) = (DynamicImage::from(on).into_rgba8(), mark.clone().into().into_rgba8());
    for &[x, y] in places {
        imageops::overlay(&mut on, &mark, x, y);
    }
    DynamicImage::from(on).into_rgb8()
}

/// Asserts that the hits are these, in any order, each within `slack` pixels.
#[track_caller]
fn assert_hits(run: Run, expected: &[(&str, [i64; 4])], slack: i64) -> Vec<Value> {
    let hits = run.exits(0).json();
    let is_found = |(path, place): &(&str, [i64; 4])| {
        let is_near = |hit| box_of(hit).iter().zip(place).all(|(a, b)| (a - b).abs() <= slack);
        hits.iter().any(|hit| hit["path"] == *path && is_near(hit))
    };
    let shown: Vec<_> = hits.iter().map(|hit| (&hit["path"], box_of(hit))).collect();
    assert!(hits.len() == expected.len() && expected.iter().all(is_found), "{shown:?}");
    hits
}

#[test]
fn an_icon_pasted_seven_times_gives_seven_hits_though_two_touch() {
    let (scratch, icon) = (Scratch::new(), icon(1, 24));
    let places = [[0, 0], [100, 20], [124, 20], [201, 77], [33, 150], [150, 161], [296, 216]];
    scratch.save("icon.png", &icon);
    scratch.save("in/a.png", &pasted(photo(2, 320, 240), &icon, &places));
    scratch.save("in/b.png", &photo(3, 320, 240));
    let expected = places.map(|[x, y]| ("in/a.png", [x, y, 24, 24]));
    assert_hits(find(&scratch, "icon.png", &[]), &expected, 0);
}

#[test]
fn a_picture_tiled_with_an_icon_gives_one_hit_a_tile() {
    let (scratch, icon) = (Scratch::new(), icon(1, 16));
    let places: Vec<_> = (0..300).map(|i| [i % 20 * 16, i / 20 * 16]).collect();
    scratch.save("icon.png", &icon);
    scratch.save("in/a.png", &pasted(page(320, 240), &icon, &places));
    let expected: Vec<_> = places.iter().map(|&[x, y]| ("in/a.png", [x, y, 16, 16])).collect();
    assert_hits(find(&scratch, "icon.png", &[]), &expected, 0);
}

#[test]
fn a_flat_piece_with_a_word_at_its_rim_is_found_among_many_pages() {
    let scratch = Scratch::new();
    for number in 0..40 {
        let word = panel([90; 3], &[0x49 + number, 0x7f - 3 * number, 0x16 + 2 * number]);
        scratch.save(format!("in/{number}.png"), &pasted(page(160, 120), &word, &[[30, 20]]));
    }
    let source = image::open(scratch.path("in/17.png")).unwrap().into_rgb8();
    scratch.save("piece.png", &crop(&source, 25, 31, 64, 64));
    let hits = find(&scratch, "piece.png", &[]).exits(0).json();
    assert!(hits[0]["path"] == "in/17.png" && box_of(&hits[0]) == [25, 31, 64, 64], "{}", hits[0]);
}

#[test]
fn a_white_star_is_found_by_its_outline_also_as_a_watermark() {
    let scratch = Scratch::new();
    let mut faint = star(72, WHITE);
    faint.pixels_mut().for_each(|pixel| pixel[3] = (f32::from(pixel[3]) * 0.4) as u8);
    scratch.save("in/solid.jpg", &pasted(photo(1, 240, 180), &star(40, WHITE), &[[150, 31]]));
    scratch.save("in/faint.jpg", &pasted(photo(2, 240, 180), &faint, &[[61, 80]]));
    scratch.save("in/none.jpg", &photo(3, 240, 180));
    let expected = [("in/solid.jpg", [150, 31, 40, 40]), ("in/faint.jpg", [61, 80, 72, 72])];

    scratch.save("white.png", &star(48, WHITE));
    let hits = assert_hits(find(&scratch, "white.png", &[]), &expected, 2);
    let mut littered = star(48, WHITE);
    for (pixel, litter) in littered.pixels_mut().zip(photo(4, 48, 48).pixels()) {
        if pixel[3] == 0 {
            pixel.0[..3].copy_from_slice(&litter.0);
        }
    }
    scratch.save("white.png", &littered);
    assert_eq!(find(&scratch, "white.png", &[]).json(), hits);

    scratch.save("black.png", &star(48, [0; 3]));
    assert_eq!(find(&scratch, "black.png", &[]).json()[0]["path"], "in/solid.jpg");
    find(&scratch, "black.png", &["--color=strict"]).exits(1);
}

#[test]
fn black_glyphs_that_differ_only_in_alpha_are_told_apart() {
    let scratch = Scratch::new();
    let is_f = |x: f32, y: f32| {
        x.abs() < 0.6 && y.abs() < 0.85 && (x < -0.3 || y < -0.55 || (y.abs() < 0.15 && x < 0.4))
    };
    let is_e = |x: f32, y: f32| is_f(x, y) || is_f(x, -y);
    let glyphs = [
        ("e", glyph(32, [0; 3], is_e)),
        ("f", glyph(32, [0; 3], is_f)),
        ("ring", glyph(32, [0; 3], |x, y| (0.6..0.9).contains(&x.hypot(y)))),
        ("disc", glyph(32, [0; 3], |x, y| x.hypot(y) < 0.9)),
    ];
    for (name, glyph) in &glyphs {
        scratch.save(format!("glyphs/{name}.png"), glyph);
        scratch.save(format!("in/{name}.png"), &pasted(page(120, 90), glyph, &[[50, 30]]));
    }
    let hits = find(&scratch, "glyphs", &[]).exits(0).json();
    let pairs: Vec<_> =
        hits.iter().map(|hit| format!("{} {}", hit["query"], hit["path"])).collect();
    let own = |name| format!(r#""glyphs/{name}.png" "in/{name}.png""#);
    assert_eq!(pairs, ["disc", "e", "f", "ring"].map(own));
}

#[test]
fn an_icon_cut_from_a_page_is_found_at_other_display_scales() {
    let scratch = Scratch::new();
    let drawn = |percent: u32| {
        let at = |length: u32| length * percent / 100;
        let first =
            pasted(page(at(160), at(100)), &icon(1, at(24)), &[[at(40).into(), at(20).into()]]);
        pasted(first, &icon(2, at(24)), &[[at(80).into(), at(20).into()]])
    };
    scratch.save("icon.png", &crop(&drawn(100), 40, 20, 24, 24));
    for percent in [125, 150, 200] {
        scratch.save(format!("in/{percent}.png"), &drawn(percent));
    }
    let expected = [
        ("in/125.png", [50, 25, 30, 30]),
        ("in/150.png", [60, 30, 36, 36]),
        ("in/200.png", [80, 40, 48, 48]),
    ];
    for hit in assert_hits(find(&scratch, "icon.png", &[]), &expected, 1) {
        let percent: f64 = hit["path"].as_str().unwrap()[3..6].parse().unwrap();
        assert!((hit["scale"].as_f64().unwrap() - percent / 100.0).abs() < 0.03, "{hit}");
    }
}

#[test]
fn scales_run_from_a_quarter_to_four() {
    let scratch = Scratch::new();
    scratch.save("icon.png", &icon(1, 64));
    scratch.save("in/small.png", &pasted(photo(2, 160, 120), &icon(1, 16), &[[71, 50]]));
    scratch.save("in/large.png", &pasted(photo(3, 320, 300), &icon(1, 256), &[[30, 21]]));
    let expected = [("in/small.png", [71, 50, 16, 16]), ("in/large.png", [30, 21, 256, 256])];
    assert_hits(find(&scratch, "icon.png", &[]), &expected, 2);
}

#[test]
fn the_true_button_ranks_first_and_strict_colour_drops_the_others() {
    let (scratch, label) = (Scratch::new(), [0x5b, 0x66, 0x6d]);
    let colors = [("green", [40, 160, 70]), ("red", [215, 65, 60]), ("ash", [114; 3])];
    for (name, color) in colors {
        let screen = pasted(page(200, 120), &panel(color, &label), &[[70, 50]]);
        scratch.save(format!("in/{name}.png"), &screen);
    }
    scratch.save("button.png", &panel(colors[0].1, &label));
    let all = ["in/green.png", "in/red.png", "in/ash.png"].map(|path| (path, [70, 50, 46, 28]));
    let hits = assert_hits(find(&scratch, "button.png", &[]), &all, 0);
    assert!(hits[0]["path"] == all[0].0 && hits[0]["score"].as_f64() > hits[1]["score"].as_f64());
    assert_hits(find(&scratch, "button.png", &["--color=strict"]), &all[..1], 0);
}

#[test]
fn only_the_dialog_with_every_digit_the_same_is_identical() {
    let scratch = Scratch::new();
    let dialog = |last| panel([60, 90, 160], &[0x5b, 0x4f, 0x66, 0x07, 0x6d, 0x06, 0x3f, last]);
    scratch.save("dialog.png", &dialog(0x7f));
    scratch.save("in/other.png", &dialog(0x6f));
    scratch.save("in/same.bmp", &dialog(0x7f));
    let hits = find(&scratch, "dialog.png", &[]).exits(0).json();
    let named: Vec<_> = hits.iter().map(|hit| [&hit["path"], &hit["relation"]]).collect();
    assert_eq!(named, [["in/same.bmp", "identical"], ["in/other.png", "copy"]]);
    assert!(hits[0]["score"] == 1.0 && hits[1]["score"].as_f64() < Some(0.995));
}

#[test]
fn twelve_pixels_and_a_thin_strip_are_placed_exactly() {
    let (scratch, source) = (Scratch::new(), photo(1, 320, 240));
    scratch.save("in/source.png", &source);
    scratch.save("in/other.png", &photo(2, 320, 240));
    for [x, y, width, height] in [[131, 87, 12, 12], [60, 201, 180, 8], [313, 20, 7, 150]] {
        scratch.save("piece.png", &crop(&source, x, y, width, height));
        let place = [x, y, width, height].map(i64::from);
        assert_hits(find(&scratch, "piece.png", &[]), &[("in/source.png", place)], 0);
    }
}

#[test]
fn pieces_that_are_nearly_all_black_or_white_are_found() {
    for tone in [0, 255] {
        let scratch = Scratch::new();
        let blank = RgbImage::from_pixel(120, 90, Rgb([tone; 3]));
        let source = pasted(blank, &photo(1, 9, 9), &[[50, 40]]);
        scratch.save("in/source.png", &source);
        scratch.save("piece.png", &crop(&source, 46, 31, 24, 24));
        assert_hits(find(&scratch, "piece.png", &[]), &[("in/source.png", [46, 31, 24, 24])], 0);
    }
}

#[test]
fn a_piece_that_escapes_the_index_of_a_large_picture_is_scanned_for() {
    let (scratch, detail) = (Scratch::new(), imageops::grayscale(&photo(1, 400, 300)));
    for (name, width, height, [x, y]) in
        [("wide", 6000, 4000, [5011, 3203]), ("strip", 800, 20000, [211, 15007])]
    {
        let mut large =
            GrayImage::from_raw(width, height, vec![120; (width * height) as usize]).unwrap();
        imageops::replace(&mut large, &detail, x, y);
        scratch.save(format!("in/{name}.png"), &large);
    }
    scratch.save("piece.png", &imageops::crop_imm(&detail, 150, 100, 64, 64).to_image());
    let expected = [("in/wide.png", [5161, 3303, 64, 64]), ("in/strip.png", [361, 15107, 64, 64])];
    assert_hits(find(&scratch, "piece.png", &[]), &expected, 0);
}

#[test]
fn two_files_need_no_index_and_may_be_swapped() {
    let (scratch, icon) = (Scratch::new(), icon(1, 20));
    scratch.save("icon.png", &icon);
    scratch.save("screen.png", &pasted(photo(2, 320, 240), &icon, &[[201, 77]]));
    let run = scratch.run(&["find", "icon.png", "screen.png", "--json"]);
    assert_eq!(assert_hits(run, &[("screen.png", [201, 77, 20, 20])], 0)[0]["relation"], "crop");
    let run = scratch.run(&["find", "screen.png", "icon.png", "--json"]);
    let hits = assert_hits(run, &[("icon.png", [0, 0, 20, 20])], 0);
    let shown = &hits[0]["query_box"];
    assert!(hits[0]["relation"] == "inset" && shown["x"] == 201 && shown["y"] == 77, "{shown}");
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 2);
}

#[test]
fn a_folder_of_icons_says_which_of_them_a_screenshot_shows() {
    let scratch = Scratch::new();
    for seed in 0..4 {
        scratch.save(format!("in/{seed}.png"), &icon(seed, 24));
    }
    scratch.save("in/blank.png", &page(24, 24));
    scratch.save("in/clear.png", &RgbaImage::new(24, 24));
    let first = pasted(page(200, 120), &icon(1, 24), &[[20, 30]]);
    scratch.save("screen.png", &pasted(first, &icon(3, 36), &[[120, 60]]));
    let expected = ["in/1.png", "in/3.png"].map(|path| (path, [0, 0, 24, 24]));
    assert_hits(find(&scratch, "screen.png", &[]), &expected, 0);
}

#[test]
fn files_without_the_logo_are_listed_and_unsearched_ones_are_not() {
    let (scratch, logo) = (Scratch::new(), icon(1, 24));
    scratch.save("logo.png", &logo);
    let with = scratch.save("in/with.png", &pasted(photo(2, 160, 120), &logo, &[[90, 40]]));
    let without = scratch.save("in/without.png", &photo(3, 160, 120));
    let lacking = scratch.run(&["find", "logo.png", "in", "--files-without-match"]).exits(0);
    assert_eq!(lacking.lines(), [std::path::Path::new("in").join("without.png").to_str().unwrap()]);

    std::fs::remove_file(with).unwrap();
    let run = scratch.run(&["find", "logo.png"]).exits(3).says("1 file not scanned");
    assert!(!run.says("--scan always").stderr.contains("no match"));
    let lacking = scratch.run(&["find", "logo.png", "--files-without-match"]).exits(0);
    assert_eq!(lacking.lines(), [without.to_str().unwrap()]);
}

#[test]
fn a_query_that_the_index_answers_is_not_scanned_for_unless_asked() {
    let (scratch, source) = (Scratch::new(), photo(1, 320, 240));
    scratch.save("in/source.png", &source);
    scratch.save("in/other.png", &photo(2, 320, 240));
    scratch.save("piece.png", &crop(&source, 100, 60, 120, 100));
    scratch.save("tiny.png", &crop(&source, 100, 60, 14, 14));
    let expected = [("in/source.png", [100, 60, 120, 100])];
    for (mode, count) in [("auto", 0), ("always", 2)] {
        let run = find(&scratch, "piece.png", &["--stats", "--scan", mode]);
        assert_hits(run.says(&format!("pictures scanned: {count},")), &expected, 0);
    }
    find(&scratch, "tiny.png", &["--stats", "--scan=never"]).says("pictures scanned: 0,");
}

#[test]
fn queries_of_any_shape_get_an_answer_or_a_reason() {
    let scratch = Scratch::new();
    for (width, height) in [(1, 1), (2, 90), (90, 3), (64, 48)] {
        scratch.save(format!("in/{width}.png"), &photo(1, width, height));
    }
    for (width, height) in [(1, 2), (2, 2), (1, 300), (300, 2), (5, 5), (3000, 9)] {
        let noise = |x: u32, y: u32| (x * 97 + y * 59 + x * x * y) as u8;
        let gray = GrayImage::from_fn(width, height, |x, y| Luma([noise(x, y)]));
        scratch.save(format!("odd/gray{width}x{height}.png"), &gray);
        let mask = RgbaImage::from_fn(width, height, |x, y| Rgba([0, 0, 0, noise(x, y)]));
        scratch.save(format!("odd/mask{width}x{height}.png"), &mask);
    }
    scratch.save("odd/dot.png", &glyph(40, WHITE, |x, y| x.hypot(y) < 0.03));
    find(&scratch, "odd", &[]).exits(1);
    scratch.save("clear.png", &RgbaImage::new(24, 24));
    find(&scratch, "clear.png", &[]).exits(2).says("too little detail");
}
