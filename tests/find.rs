//! `inpic find` on still pictures, with the index alone.

mod common;

use common::{Run, Scratch, box_of, crop, photo};
use image::imageops::{self, FilterType};
use image::{GrayImage, Luma, Rgb, RgbImage, Rgba, RgbaImage};
use serde_json::Value;

/// A scratch folder whose `photos/N.png` are `photo(N, 480, 360)`.
fn library(count: u64) -> (Scratch, Vec<RgbImage>) {
    let scratch = Scratch::new();
    let photos: Vec<RgbImage> = (0..count).map(|seed| photo(seed, 480, 360)).collect();
    for (number, photo) in photos.iter().enumerate() {
        scratch.save(format!("photos/{number}.png"), photo);
    }
    (scratch, photos)
}

fn find(scratch: &Scratch, query: &str, more: &[&str]) -> Run {
    scratch.run(&[&["find", query, "photos", "--json", "--scan=never"], more].concat())
}

fn resized(picture: &RgbImage, width: u32, height: u32) -> RgbImage {
    imageops::resize(picture, width, height, FilterType::CatmullRom)
}

#[track_caller]
fn assert_at(hit: &Value, path: &str, expected: [i64; 4], slack: i64) {
    let is_near = box_of(hit).iter().zip(expected).all(|(a, b)| (a - b).abs() <= slack);
    assert!(hit["path"] == path && is_near, "{hit} is not in {path} at {expected:?}");
}

#[track_caller]
fn only_hit(run: Run) -> Value {
    let [hit] = run.exits(0).json().try_into().unwrap();
    hit
}

#[test]
fn an_untouched_crop_is_placed_to_the_pixel() {
    let (scratch, photos) = library(3);
    for (x, y, width, height) in [(131, 77, 64, 64), (0, 0, 201, 99), (383, 41, 97, 319)] {
        scratch.save("piece.png", &crop(&photos[1], x, y, width, height));
        let hit = only_hit(find(&scratch, "piece.png", &[]));
        assert_at(&hit, "photos/1.png", [x, y, width, height].map(i64::from), 0);
        assert_eq!((&hit["relation"], &hit["confirmed"]), (&"crop".into(), &true.into()));
        assert_eq!((&hit["scale"], &hit["angle"]), (&1.0.into(), &0.0.into()));
    }
}

#[test]
fn edited_pieces_are_found_with_their_geometry() {
    let (scratch, photos) = library(3);
    let piece = crop(&photos[2], 100, 90, 200, 150);
    let mut negative = piece.clone();
    imageops::invert(&mut negative);
    let mut captioned = imageops::contrast(&imageops::brighten(&piece, 25), -20.0);
    imageops::replace(&mut captioned, &photo(99, 170, 24), 12, 118);
    let edits = [
        ("shrunk", resized(&piece, 110, 83), 0.0, false),
        ("enlarged", resized(&piece, 380, 285), 0.0, false),
        ("stretched", resized(&piece, 260, 150), 0.0, false),
        ("squashed", resized(&piece, 120, 160), 0.0, false),
        ("mirrored", imageops::flip_horizontal(&piece), 0.0, true),
        ("turned", imageops::rotate270(&piece), 90.0, false),
        ("negative", negative, 0.0, false),
        ("captioned", captioned, 0.0, false),
    ];
    for (name, edited, angle, mirrored) in edits {
        let query = format!("{name}.jpg");
        scratch.save(&query, &edited);
        let hit = only_hit(find(&scratch, &query, &[]));
        assert_at(&hit, "photos/2.png", [100, 90, 200, 150], 2);
        assert!((hit["angle"].as_f64().unwrap() - angle).to_radians().cos() > 0.999, "{hit}");
        assert_eq!(hit["mirrored"], mirrored, "{hit}");
    }
}

#[test]
fn a_piece_photographed_at_a_slant_is_found() {
    let (scratch, photos) = library(2);
    let source = |x: f32, y: f32| {
        let depth = 1.0 + 0.0009 * x;
        (120.0 + 1.2 * x / depth, 170.0 + (y - 100.0) / depth)
    };
    let slanted = RgbImage::from_fn(240, 200, |x, y| {
        let (u, v) = source(x as f32 + 0.5, y as f32 + 0.5);
        imageops::interpolate_bilinear(&photos[0], u - 0.5, v - 0.5).unwrap()
    });
    scratch.save("slanted.jpg", &slanted);
    assert_at(
        &only_hit(find(&scratch, "slanted.jpg", &[])),
        "photos/0.png",
        [120, 70, 237, 200],
        3,
    );
}

#[test]
fn each_relation_is_named() {
    let (scratch, photos) = library(2);
    let mut page = RgbImage::from_pixel(700, 640, Rgb([255; 3]));
    imageops::replace(&mut page, &photo(50, 700, 150), 0, 480);
    imageops::replace(&mut page, &resized(&photos[0], 360, 270), 200, 100);
    let mut beside = photo(51, 480, 360);
    imageops::replace(&mut beside, &crop(&photos[0], 240, 0, 240, 360), 0, 0);
    let mut touched = photos[0].clone();
    touched[(200, 200)][2] ^= 1;
    let cases = [
        ("same.bmp", photos[0].clone(), "identical"),
        ("touched.png", touched, "copy"),
        ("squashed.jpg", resized(&photos[0], 224, 224), "copy"),
        ("page.jpg", page, "inset"),
        ("beside.png", beside, "overlap"),
    ];
    for (query, picture, relation) in cases {
        scratch.save(query, &picture);
        let hit = only_hit(find(&scratch, query, &[]));
        assert_eq!((&hit["path"], &hit["relation"]), (&"photos/0.png".into(), &relation.into()));
    }
}

#[test]
fn a_picture_of_tiles_finds_itself() {
    let scratch = Scratch::new();
    let board = GrayImage::from_fn(800, 600, |x, y| Luma([(150 + (x / 8 + y / 8) % 2 * 60) as u8]));
    scratch.save("photos/board.png", &board);
    scratch.save("query.png", &board);
    assert_eq!(find(&scratch, "query.png", &[]).exits(0).json()[0]["relation"], "identical");
}

#[test]
fn a_collage_gives_each_source_with_its_own_box() {
    let (scratch, photos) = library(9);
    let mut collage = RgbImage::new(600, 450);
    for (cell, photo) in (0..).zip(&photos) {
        let piece = crop(photo, 20 * cell, 100, 200, 150);
        imageops::replace(&mut collage, &piece, (cell % 3 * 200).into(), (cell / 3 * 150).into());
    }
    scratch.save("collage.jpg", &collage);
    let mut hits = find(&scratch, "collage.jpg", &[]).exits(0).json();
    hits.sort_by_key(|hit| hit["path"].to_string());
    assert_eq!(hits.len(), 9, "{}", Value::from(hits.clone()));
    for (cell, hit) in (0..).zip(&hits) {
        assert_at(hit, &format!("photos/{cell}.png"), [20 * cell, 100, 200, 150], 12);
    }
}

#[test]
fn a_piece_pasted_seven_times_gives_seven_hits() {
    let (scratch, piece) = (Scratch::new(), photo(1, 72, 72));
    let places = [[10, 12], [82, 12], [301, 33], [150, 141], [420, 190], [37, 280], [263, 311]];
    let mut page = photo(2, 520, 400);
    places.iter().for_each(|&[x, y]| imageops::replace(&mut page, &piece, x, y));
    scratch.save("photos/page.png", &page);
    scratch.save("piece.png", &piece);
    let hits = find(&scratch, "piece.png", &[]).exits(0).json();
    let boxes: Vec<[i64; 4]> = hits.iter().map(box_of).collect();
    assert_eq!(boxes, places.map(|[x, y]| [x, y, 72, 72]));
}

#[test]
fn a_piece_in_two_thousand_pictures_gives_two_thousand_hits() {
    let (scratch, piece, ground) = (Scratch::new(), photo(1, 72, 72), photo(2, 900, 900));
    let mut random = fastrand::Rng::with_seed(3);
    for number in 0..2000 {
        let mut picture = crop(&ground, random.u32(..700), random.u32(..700), 184, 180);
        imageops::replace(&mut picture, &piece, random.i64(0..110), random.i64(0..100));
        scratch.save(format!("photos/{number}.bmp"), &imageops::grayscale(&picture));
    }
    scratch.save("piece.png", &piece);
    let mut paths: Vec<String> =
        find(&scratch, "piece.png", &[]).json().iter().map(|hit| hit["path"].to_string()).collect();
    assert_eq!(paths.len(), 2000);
    paths.sort();
    paths.dedup();
    assert_eq!(paths.len(), 2000);
}

#[test]
fn small_and_transparent_pictures_are_searched() {
    let scratch = Scratch::new();
    let (large, tiny, face) = (photo(1, 400, 300), photo(2, 128, 128), photo(3, 96, 96));
    scratch.save("photos/thumbnail.jpg", &resized(&large, 100, 75));
    scratch.save("photos/tiny.png", &resized(&tiny, 32, 32));
    let is_solid = |x: u32, y: u32| (x as f32 - 48.0).hypot(y as f32 - 48.0) < 40.0;
    let icon = RgbaImage::from_fn(96, 96, |x, y| {
        let Rgb([red, green, blue]) = face[(x, y)];
        Rgba([red, green, blue, if is_solid(x, y) { 255 } else { 0 }])
    });
    scratch.save("photos/icon.png", &icon);
    let over = |tone: u8| {
        RgbImage::from_fn(96, 96, |x, y| if is_solid(x, y) { face[(x, y)] } else { Rgb([tone; 3]) })
    };
    let cases = [
        (crop(&large, 80, 40, 240, 200), "thumbnail.jpg", [20, 10, 60, 50]),
        (tiny, "tiny.png", [0, 0, 32, 32]),
        (over(0), "icon.png", [0, 0, 96, 96]),
        (over(255), "icon.png", [0, 0, 96, 96]),
    ];
    for (query, name, place) in cases {
        scratch.save("query.png", &query);
        assert_at(&only_hit(find(&scratch, "query.png", &[])), &format!("photos/{name}"), place, 1);
    }
}

#[test]
fn an_absent_piece_gives_no_hit_and_a_blank_one_an_error() {
    let (scratch, _) = library(4);
    for seed in 10..20 {
        scratch.save(format!("absent/{seed}.jpg"), &photo(seed, 70 + 10 * seed as u32, 120));
    }
    assert_eq!(find(&scratch, "absent", &[]).exits(1).stdout, "");
    scratch.save("black.png", &GrayImage::from_pixel(90, 90, Luma([0])));
    scratch.save("blue.jpg", &RgbImage::from_pixel(90, 90, Rgb([0, 0, 255])));
    scratch.save("clear.png", &RgbaImage::from_fn(90, 90, |x, y| Rgba([x as u8, y as u8, 0, 0])));
    for blank in ["black.png", "blue.jpg", "clear.png"] {
        find(&scratch, blank, &[]).exits(2).says(blank).says("too little detail");
    }
}

#[test]
fn a_folder_of_a_larger_index_answers_as_it_does_alone() {
    let (scratch, photos) = library(4);
    for (number, original) in (0..).zip(&photos) {
        let piece = crop(original, 50 * number, 60, 150, 110);
        scratch.save(format!("pieces/{number}.jpg"), &resized(&piece, 120, 88));
        scratch.save(format!("others/{number}.jpg"), original);
    }
    let alone = find(&scratch, "pieces", &["--db", "alone"]).exits(0);
    for path in ["photos/2.png", "others", "photos/0.png"] {
        scratch.run(&["index", path]).exits(0);
    }
    assert_eq!(alone.lines().len(), 4);
    assert_eq!(find(&scratch, "pieces", &[]).stdout, alone.stdout);
}

#[test]
fn a_query_may_be_piped_or_a_region_and_its_hits_drawn() {
    let (scratch, photos) = library(2);
    let mut page = photo(7, 400, 300);
    imageops::replace(&mut page, &crop(&photos[1], 30, 40, 120, 100), 250, 150);
    scratch.save("page.png", &page);
    let flags = ["find", "-", "photos", "--json", "--region=260,160,100,80", "--show=hits.png"];
    let hit = only_hit(scratch.pipe(scratch.read("page.png"), &flags));
    assert_at(&hit, "photos/1.png", [40, 50, 100, 80], 0);
    assert_eq!((&hit["query_box"]["x"], &hit["query_box"]["y"]), (&260.into(), &160.into()));
    assert!(image::open(scratch.path("hits.png")).unwrap().width() > 1000);
    find(&scratch, "page.png", &["--region=390,0,100,80"]).exits(2).says("page.png");
}

#[test]
fn a_bad_query_in_a_batch_is_named_and_the_rest_run() {
    let (scratch, photos) = library(1);
    scratch.save("pieces/good.png", &crop(&photos[0], 9, 9, 100, 100));
    scratch.write("pieces/bad.png", &scratch.read("pieces/good.png")[..40]);
    let run = find(&scratch, "pieces", &[]).exits(2).says("bad.png");
    assert_eq!(run.json()[0]["query"], "pieces/good.png");
}
