//! `inpic eval` and `inpic tune`.

mod common;

use common::{Scratch, photo};
use image::{Rgb, RgbImage};
use serde_json::Value;

/// Three classes of four in `set`, told apart by their strongest channel.
fn coloured() -> Scratch {
    let scratch = Scratch::new();
    for (class, name) in ["red", "green", "bl\u{e9}u"].into_iter().enumerate() {
        for number in 0..4 {
            let mut picture = photo(4 * class as u64 + number, 48, 32);
            for Rgb(pixel) in picture.pixels_mut() {
                *pixel = std::array::from_fn(|c| pixel[c] / 8 + if c == class { 200 } else { 0 });
            }
            scratch.save(format!("set/{name}/{number}.png"), &picture);
        }
    }
    scratch
}

/// Two classes in `folder`, of 4×4 cells of random colours. Only the first cell tells them apart.
fn chequered(scratch: &Scratch, folder: &str, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    for number in 0..16 {
        let mut cells: [[u8; 3]; 16] = [(); 16].map(|()| [(); 3].map(|()| random.u8(..)));
        cells[0] = [[200, 90, 90], [90, 90, 200]][number % 2];
        let picture = RgbImage::from_fn(32, 8, |x, y| Rgb(cells[(y / 2 * 4 + x / 8) as usize]));
        scratch.save(format!("{folder}/{}/{number}.png", number % 2), &picture);
    }
}

fn eval(scratch: &Scratch, arguments: &[&str]) -> Vec<Value> {
    scratch.run(&[&["eval", "--json"], arguments].concat()).exits(0).json()
}

fn figure(line: &Value, name: &str) -> f64 {
    line[name].as_f64().unwrap()
}

/// The figures of one preset that do not vary from run to run.
fn figures(scratch: &Scratch, arguments: &[&str]) -> [f64; 5] {
    let line = &eval(scratch, &[&["--preset=jomier"], arguments].concat())[0];
    ["map", "precision_at_10", "bullseye", "pictures", "queries"].map(|name| figure(line, name))
}

#[test]
fn presets_and_own_measures_are_ranked_and_nothing_is_stored() {
    let scratch = coloured();
    scratch.write("blind.toml", "depth = 0\nfeatures = [{ name = 'lbp' }]");
    let lines = eval(&scratch, &["set", "--measure", "blind.toml"]);
    let named = |name: &str| lines.iter().find(|line| line["measure"] == name).unwrap();
    assert!(lines.is_sorted_by(|a, b| figure(a, "map") >= figure(b, "map")) && lines.len() > 8);
    assert_eq!(figures(&scratch, &["set"]).map(|f| f as f32), [1.0, 0.3, 1.0, 12.0, 12.0]);
    assert_eq!((figure(named("lu"), "precision"), figure(named("lu"), "recall")), (1.0, 1.0));
    let (map, interval) =
        (figure(named("blind.toml"), "map"), &named("blind.toml")["map_interval"]);
    assert!(
        interval[0].as_f64().unwrap() < map && map < interval[1].as_f64().unwrap() && map < 0.8
    );
    assert!(
        figure(named("malki"), "bytes_per_picture") > figure(named("luo"), "bytes_per_picture")
    );
    assert!(!scratch.path("db").exists());
}

#[test]
fn average_precision_is_that_of_the_ranking_that_similar_prints() {
    let scratch = Scratch::new();
    let names: Vec<String> = (0..8).map(|number| format!("{number}.png")).collect();
    for (seed, name) in (0..).zip(&names) {
        scratch.save(format!("set/{name}"), &photo(seed, 64, 64));
    }
    scratch.save("query.png", &photo(9, 64, 64));
    scratch.write("marks.csv", "query,picture\n../query.png,2.png\n../query.png,5.png\n");
    let pattern = ["--region=16,16,32,32", "--moves=translate"];
    for (task, flags) in
        [("global", &[][..]), ("pattern", &pattern), ("sub-image", &["--within=nodes"])]
    {
        let ranked = scratch
            .run(&[&["similar", "query.png", "set", "-l", "--preset=jomier"], flags].concat());
        let ranks =
            ranked.lines().into_iter().zip(1..).filter(|(path, _)| path.contains(['2', '5']));
        let sum: f64 =
            ranks.zip(1..).map(|((_, rank), found)| f64::from(found) / f64::from(rank)).sum();
        let found = figures(&scratch, &["set", "--judgements=marks.csv", "--task", task]);
        assert!((found[0] - sum / 2.0).abs() < 1e-12 && found[3..] == [8.0, 1.0], "{task}");
    }
}

#[test]
fn a_table_gives_the_same_result_however_it_was_saved() {
    let scratch = coloured();
    let clean = "query,picture,relevant\nred/0.png,red/1.png,1\nred/0.png,red/2.png,0\nred/0.png,bl\u{e9}u/0.png,1\n";
    scratch.write("set/marks.csv", clean);
    let expected = figures(&scratch, &["set/marks.csv"]);
    assert_eq!(expected[3..], [3.0, 1.0]);
    let utf16 = "\u{feff}"
        .encode_utf16()
        .chain(clean.replace(',', "\t").encode_utf16())
        .flat_map(u16::to_le_bytes)
        .collect();
    let reordered = "Note,Relevance, Image ,QUERY\n\"a, b\",TRUE,bl\u{e9}u/0.png,red/0.png\n,,red/2.png,red/0.png\n,2.0,./red/1.png,red/0.png";
    for saved in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n").replace('/', "\\")).into_bytes(),
        format!("sep=;\nMy marks;;\n;;\n{};;\n", clean.replace(',', ";")).into(),
        clean.replace('\n', "\r").replace('\u{e9}', "e\u{301}").into(),
        reordered.into(),
        utf16,
    ] {
        scratch.write("set/marks.csv", &saved);
        assert_eq!(figures(&scratch, &["set/marks.csv"]), expected, "{}", saved.escape_ascii());
    }
    scratch.write("set/classes.csv", "file,label\nred/0.png,Red\nred/1.png,red\ngreen/0.png,\n");
    assert_eq!(figures(&scratch, &["set/classes.csv"]), [1.0, 0.1, 1.0, 3.0, 2.0]);
}

#[test]
fn a_table_that_is_unclear_is_refused_with_its_line() {
    let scratch = coloured();
    let start = "query,picture,relevant\r\n\r\nred/0.png,red/1.png,1\r\n";
    for (table, message) in [
        (
            format!("{start}red/0.png,red/9.png,1").into_bytes(),
            "line 4: the picture \"set/red/9.png\"",
        ),
        (format!("{start}red/0.png,red/2.png,maybe").into(), "line 4: \"maybe\""),
        (format!("{start}red/0.png,red/1.png,0").into(), "line 4: line 3 says the opposite"),
        (start.replace("relevant", "score").into(), "\"relevant\""),
        (start.replace(",relevant", "").into(), "line 3: a third column"),
        (start.replace(",1", ",0").into(), "no query has a relevant picture"),
        (b"red/0.png,red/1.png,1".into(), "no header"),
        (b"picture,class\nbl\xe9u/0.png,a".into(), "CSV UTF-8"),
    ] {
        scratch.write("marks.csv", table);
        scratch
            .run(&["eval", "set", "--judgements=marks.csv"])
            .exits(2)
            .says("marks.csv")
            .says(message);
    }
}

#[test]
fn without_labels_edited_copies_make_the_test() {
    let scratch = coloured();
    let lines = eval(&scratch, &["set/red", "--preset=default"]);
    assert_eq!((&lines[0]["truth"], figure(&lines[0], "pictures")), (&"edits".into(), 44.0));
    assert_eq!(lines[0]["breakdown"].as_array().unwrap().len(), 10);
    assert_eq!(figures(&scratch, &["set", "--edits", "--queries=5"])[3..], [132.0, 5.0]);
}

#[test]
fn a_damaged_picture_is_named_and_left_out() {
    let scratch = coloured();
    let expected = figures(&scratch, &["set"]);
    scratch.write("set/green/00.png", &scratch.read("set/green/0.png")[..20]);
    scratch.write("set/.thumbnails/0.png", scratch.read("set/green/0.png"));
    scratch.run(&["eval", "set", "--preset=lu"]).exits(0).says("00.png");
    assert_eq!(figures(&scratch, &["set"]), expected);
}

#[test]
fn the_report_loads_nothing_and_keeps_names_as_text() {
    let scratch = coloured();
    scratch.write(
        "set/c.csv",
        "picture,class\nred/0.png,<img src=x>\nred/1.png,<img src=x>\ngreen/0.png,b",
    );
    eval(&scratch, &["set/c.csv", "--preset=lu,luo", "--report=report.html"]);
    let page = String::from_utf8(scratch.read("report.html")).unwrap();
    assert_eq!(page.matches("<polyline").count(), 2);
    assert!(page.contains("&lt;img src=x&gt;"));
    assert!(
        !["<img", "<script", "<link", "url(", "://"].iter().any(|markup| page.contains(markup))
    );
}

#[test]
fn what_cannot_work_is_refused_and_no_picture_is_overwritten() {
    let scratch = coloured();
    scratch.save("lone/0.png", &photo(1, 20, 20));
    scratch.write("few/a/0.png", scratch.read("set/red/0.png"));
    scratch.write("few/a/1.png", scratch.read("set/red/1.png"));
    scratch.write("few/b/0.png", scratch.read("set/green/0.png"));
    let before = scratch.read("lone/0.png");
    for (arguments, message) in [
        (&["eval", "absent"][..], "absent"),
        (&["eval", "lone"], "two pictures"),
        (&["eval", "set", "--task=pattern", "--preset=kim"], "kim: "),
        (&["eval", "set", "--task=sub-image", "--part=60,0,50,50"], "hundredths"),
        (&["eval", "set", "--report=lone/0.png"], "not a .html file"),
        (&["tune", "set", "-o", "lone/0.png"], "not a .toml file"),
        (&["tune", "few"], "too few pictures"),
        (&["tune", "set", "--test=set"], "too few pictures"),
    ] {
        scratch.run(arguments).exits(2).says(message);
    }
    assert_eq!(scratch.read("lone/0.png"), before);
}

#[test]
fn tuning_learns_what_tells_classes_apart_and_reports_what_eval_finds() {
    let scratch = Scratch::new();
    chequered(&scratch, "own", 1);
    chequered(&scratch, "others", 2);
    let tuned =
        &scratch.run(&["tune", "own", "--test=others", "-o", "m.toml", "--json"]).exits(0).json()
            [0];
    assert!(figure(tuned, "gain") > 0.1 && figure(tuned, "recall") > 0.5, "{tuned}");
    let lines = eval(&scratch, &["others", "--preset=default", "--measure=m.toml"]);
    assert_eq!(
        [&lines[0]["map"], &lines[1]["map"]],
        [&tuned["tuned"]["map"], &tuned["default"]["map"]]
    );
    assert_eq!(
        scratch.run(&["tune", "own", "--test=others", "-j1"]).stdout.as_bytes(),
        scratch.read("m.toml")
    );
}

#[test]
fn a_measure_tuned_for_sub_images_searches_inside_pictures() {
    let scratch = coloured();
    scratch
        .run(&["tune", "set", "--task=sub-image", "-o", "m.toml"])
        .exits(0)
        .says("on 6 other pictures");
    let found = scratch.run(&["similar", "set/red/0.png", "set/red", "--measure=m.toml", "--json"]);
    assert!(found.exits(0).json()[0]["node"].is_string());
}
