//! `inpic similar` by Δ: global, pattern and sub-image search, and feedback.

mod common;

use common::{Scratch, box_of, crop, photo};
use image::imageops::{replace, rotate90};
use image::{Rgb, RgbImage};
use serde_json::Value;

const RED: [u8; 3] = [220, 20, 20];
const GREEN: [u8; 3] = [20, 220, 20];
const BLUE: [u8; 3] = [20, 20, 220];
const GREY: [u8; 3] = [128; 3];

/// Eight pictures in `photos`, and `query.jpg`, a copy of the fourth.
fn album() -> Scratch {
    let scratch = Scratch::new();
    for seed in 0..8 {
        scratch.save(format!("photos/{seed}.png"), &photo(seed, 96, 64));
    }
    scratch.save("query.jpg", &photo(3, 96, 64));
    scratch
}

/// Four plain quadrants, in Z order.
fn quadrants(colors: [[u8; 3]; 4]) -> RgbImage {
    RgbImage::from_fn(80, 40, |x, y| Rgb(colors[(x / 40 + 2 * (y / 20)) as usize]))
}

/// The results of the words of `command` in `photos`.
#[track_caller]
fn search(scratch: &Scratch, command: &str) -> Vec<Value> {
    let words: Vec<_> =
        ["similar"].into_iter().chain(command.split(' ')).chain(["photos", "--json"]).collect();
    scratch.run(&words).exits(0).json()
}

fn names(found: &[Value]) -> Vec<&str> {
    let name = |path| std::path::Path::new(path).file_stem().unwrap().to_str().unwrap();
    found.iter().map(|line| name(line["path"].as_str().unwrap())).collect()
}

fn distance(line: &Value) -> f64 {
    line["distance"].as_f64().unwrap()
}

#[test]
fn a_search_ranks_by_what_distance_prints() {
    let scratch = album();
    scratch.save("photos/dot.png", &RgbImage::new(1, 1));
    for preset in ["default", "jomier", "kim", "lin", "lu", "luo", "malki", "silhouette"] {
        let found = search(&scratch, &format!("photos/3.png --preset {preset}"));
        assert_eq!((found.len(), names(&found)[0], distance(&found[0])), (9, "3", 0.0), "{preset}");
        assert!(
            found.iter().map(distance).is_sorted() && found[0].get("box").is_none(),
            "{preset}"
        );
        let other = found[4]["path"].as_str().unwrap();
        let compared =
            scratch.run(&["distance", "photos/3.png", other, "--preset", preset, "--json"]);
        assert_eq!(compared.json()[0]["distance"], found[4]["distance"], "{preset}");
    }
}

#[test]
fn limits_thresholds_filters_and_indexes_cut_one_ranking() {
    let scratch = album();
    let all = search(&scratch, "query.jpg --filter none");
    assert_eq!(names(&all)[0], "3");
    for index in ["columns", "sorted", "scan", "rtree", "kdtree", "hash", "nodes"] {
        assert_eq!(search(&scratch, &format!("query.jpg -k 3 --index {index}")), all[..3]);
    }
    let threshold = distance(&all[4]).midpoint(distance(&all[5]));
    assert_eq!(search(&scratch, &format!("query.jpg --threshold {threshold}")), all[..5]);
    let none = scratch.run(&["similar", "query.jpg", "--threshold", "0", "--stats"]);
    assert!(none.exits(1).says("8 pictures, survivors by level").stdout.is_empty());
}

#[test]
fn only_the_papers_filter_loses_a_true_result() {
    let scratch = Scratch::new();
    scratch.save("photos/corner.png", &quadrants([[255; 3], [0; 3], [0; 3], [0; 3]]));
    scratch.save("black.png", &quadrants([[0; 3]; 4]));
    let command = ["similar", "black.png", "photos", "--preset=jomier", "--threshold=0.3"];
    assert_eq!(scratch.run(&command).exits(0).lines().len(), 1);
    scratch.run(&[&command[..], &["--filter=paper"]].concat()).exits(1);
}

#[test]
fn descriptions_are_kept_and_shared_between_metrics_and_weights() {
    let scratch = album();
    let run =
        |flags: &[&str]| scratch.run(&[&["similar", "query.jpg", "--preset=lu"], flags].concat());
    run(&["photos"]).exits(0);
    std::fs::rename(scratch.path("photos"), scratch.path("away")).unwrap();
    assert_eq!(run(&["--metric=l1", "--weights=leaves"]).exits(0).lines().len(), 8);
    run(&["--depth=1"]).exits(3);
}

#[test]
fn ties_come_in_one_order_whatever_the_limit_and_the_index() {
    let scratch = Scratch::new();
    for side in 4..10 {
        scratch.save(format!("photos/{side}.png"), &RgbImage::from_pixel(side, side, Rgb(RED)));
    }
    scratch.write("photos/copy.png", scratch.read("photos/5.png"));
    let found = search(&scratch, "photos/4.png --preset lu");
    assert_eq!(found.iter().map(distance).collect::<Vec<_>>(), [0.0; 7]);
    assert!(names(&found).windows(2).any(|pair| pair == ["5", "copy"]));
    for flags in ["", " --index rtree", " --db other"] {
        assert_eq!(search(&scratch, &format!("photos/4.png --preset lu -k 3{flags}")), found[..3]);
    }
}

#[test]
fn patterns_choose_cells_and_move_them() {
    let scratch = Scratch::new();
    let query = quadrants([RED, GREEN, GREY, GREY]);
    scratch.save("query.png", &query);
    scratch.save("photos/top.png", &quadrants([RED, GREEN, BLUE, BLUE]));
    scratch.save("photos/bottom.png", &quadrants([BLUE, BLUE, RED, GREEN]));
    scratch.save("photos/turned.png", &rotate90(&query));
    scratch.save("photos/half.png", &quadrants([RED, GREY, GREY, GREY]));
    let exact = |flags: &str| {
        let mut found =
            search(&scratch, &format!("query.png --feature mean --threshold 0 {flags}"));
        found.sort_by_key(|line| line["path"].to_string());
        let place = |line: &Value| format!("{} {:?}", line["node"].as_str().unwrap(), box_of(line));
        names(&found)
            .iter()
            .zip(&found)
            .map(|(name, line)| format!("{name} {}", place(line)))
            .collect::<Vec<_>>()
    };
    let top = "top 00 [0, 0, 80, 20]";
    assert_eq!(exact("--weights 00=0.9,01=0.1"), [top]);
    assert_eq!(exact("--region 0,0,80,20 --depth 1"), [top]);
    assert_eq!(exact("--weights 00,01 --moves translate"), ["bottom 02 [0, 20, 80, 20]", top]);
    assert_eq!(exact("--weights 00,01 --moves rotate"), [top, "turned 01 [20, 0, 20, 80]"]);
    assert_eq!(exact("--weights 00"), ["half 00 [0, 0, 40, 20]", "top 00 [0, 0, 40, 20]"]);
    assert_eq!(exact("--weights 00 --cell-thresholds 01=0.1"), ["top 00 [0, 0, 40, 20]"]);
    assert_eq!(exact("--weights 00 --borrow 02=01 photos/bottom.png"), ["top 00 [0, 0, 40, 40]"]);
    let mixed = search(&scratch, "query.png --feature mean --borrow 01 photos/half.png");
    assert_eq!((names(&mixed)[0], distance(&mixed[0])), ("half", 0.0));
}

#[test]
fn a_sub_image_is_found_at_its_node() {
    let scratch = album();
    let mut piece = photo(20, 64, 48);
    piece.pixels_mut().step_by(2).for_each(|pixel| *pixel = Rgb([0; 3]));
    let mut composed = photo(21, 256, 192);
    replace(&mut composed, &piece, 128, 48);
    scratch.save("photos/composed.png", &composed);
    scratch.save("piece.png", &piece);
    for flags in ["--within=nodes", "--within=nodes --preset lin", "--preset remias"] {
        let best = &search(&scratch, &format!("piece.png {flags}"))[0];
        assert_eq!(
            (best["node"].as_str(), box_of(best)),
            (Some("012"), [128, 48, 64, 48]),
            "{flags}"
        );
    }
    let cut =
        search(&scratch, "photos/composed.png --within=nodes --preset lu --region 128,48,64,48");
    assert_eq!((cut[0]["node"].as_str(), distance(&cut[0])), (Some("012"), 0.0));
    let shallow = search(&scratch, "piece.png --within=nodes --min-depth 1");
    assert!(shallow.iter().all(|line| line["node"].as_str().unwrap().len() <= 2));
}

#[test]
fn feedback_learns_what_was_liked() {
    let scratch = Scratch::new();
    scratch.save("query.png", &quadrants([RED, RED, GREEN, GREEN]));
    scratch.save("photos/sky.png", &quadrants([RED, RED, BLUE, BLUE]));
    scratch.save("photos/ground.png", &quadrants([GREY, GREY, GREEN, GREEN]));
    scratch.save("photos/bad.png", &quadrants([BLUE, GREY, GREEN, GREEN]));
    scratch.save("good.png", &quadrants([RED, RED, GREY, GREY]));
    assert_eq!(names(&search(&scratch, "query.png --feature mean")), ["ground", "bad", "sky"]);
    let taught =
        search(&scratch, "query.png --feature mean --like good.png --unlike photos/bad.png");
    assert_eq!(names(&taught), ["sky", "ground"]);
    let inside = search(
        &scratch,
        "query.png --feature mean --within=nodes --like photos/sky.png --like good.png",
    );
    assert_eq!((inside.len(), names(&inside)[0]), (3, "sky"));
}

#[test]
fn a_folder_of_queries_gives_each_its_own_answer() {
    let scratch = album();
    scratch.save("queries/a.png", &photo(1, 96, 64));
    scratch.save("queries/b.png", &crop(&photo(6, 96, 64), 1, 1, 94, 62));
    assert_eq!(names(&search(&scratch, "queries -k 1")), ["1", "6"]);
}

#[test]
fn a_printed_measure_reads_back_however_it_was_saved() {
    let scratch = album();
    let flags = "--preset lin --tree quin --depth 1 --metric 3";
    let words: Vec<_> =
        ["similar", "--print-measure"].into_iter().chain(flags.split(' ')).collect();
    let text = scratch.run(&words).exits(0).stdout;
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let expected = search(&scratch, &format!("query.jpg {flags}"));
    for bytes in [text.into_bytes(), windows.into_bytes(), utf16] {
        scratch.write("measure.toml", bytes);
        assert_eq!(search(&scratch, "query.jpg --measure measure.toml"), expected);
    }
}

#[test]
fn what_makes_no_sense_is_refused_with_what_is_allowed() {
    let scratch = album();
    scratch.write("typo.toml", "features = [{ name = 'mean' }]\ndeep = 3\n");
    for (flags, message) in [
        ("--weights 04=1", "0 to 3"),
        ("--weights 00=-1", "must not be negative"),
        ("--weights 00=0", "at least one"),
        ("--depth 9", "0 to 6"),
        ("--preset best", "jomier"),
        ("--feature sift", "moments"),
        ("--metric 0.5", "at least 1"),
        ("--threshold 2", "from 0 to 1"),
        ("--measure typo.toml", "typo.toml: not a measure: line 2"),
        ("--within=nodes --moves translate", "no translations"),
        ("--within --preset lu", "--within=nodes"),
        ("--filter paper --index rtree", "exact filter"),
        ("--like query.jpg --unlike query.jpg", "both liked and unliked"),
        ("--like missing.png", "missing.png"),
    ] {
        let words: Vec<_> =
            ["similar", "query.jpg", "photos"].into_iter().chain(flags.split(' ')).collect();
        assert!(!scratch.run(&words).exits(2).says(message).stderr.contains("indexing"), "{flags}");
    }
    scratch.run(&["similar", "query.jpg", "photos", "--region=90,0,20,20"]).exits(2).says("96×64");
}

#[test]
fn distance_explains_itself_and_stores_nothing() {
    let scratch = Scratch::new();
    scratch.save("a.png", &quadrants([[255; 3], [0; 3], [0; 3], [0; 3]]));
    scratch.save("b.png", &quadrants([[0; 3]; 4]));
    let command = ["distance", "a.png", "b.png", "--feature=mean", "--depth=1"];
    let text = scratch.run(&[&command[..], &["--show=heat.png"]].concat()).exits(0).stdout;
    assert!(text.starts_with("Δ = 0.2500") && text.contains("00       0.2500    1.0000"), "{text}");
    let heat = image::open(scratch.path("heat.png")).unwrap().into_rgb8();
    let [hot, cold] = [5, heat.height() - 5].map(|y| heat.get_pixel(5, y).0);
    assert!(hot[0] > hot[2] && cold[0] < cold[2], "{hot:?} {cold:?}");
    let json = &scratch.run(&[&command[..], &["--json"]].concat()).json()[0];
    let rounded = |value: &Value| (value.as_f64().unwrap() * 1e4).round() / 1e4;
    let list =
        |field: &str| json[field].as_array().unwrap().iter().map(rounded).collect::<Vec<_>>();
    assert_eq!([list("cumulative"), list("by_level")], [[0.125, 0.25], [0.25, 0.25]]);
    assert_eq!(
        (json["nodes"][1]["id"].as_str(), rounded(&json["nodes"][1]["delta"])),
        (Some("00"), 1.0)
    );
    assert!(!scratch.path("db").exists());
}
