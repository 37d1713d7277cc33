//! Indexes as each format's first release wrote them. Never make one anew: if this test fails, a
//! column's recipe has changed under its old name, or the layout has under its old number.
//!
//! `frozen/N` is what `inpic index /media/photos` made of `frozen/photos`, which are generated.

use super::*;
use crate::common::box_of;

/// The format of an index, and the names of its columns that hold something.
fn recipes(scratch: &Scratch, db: &str) -> (u64, Vec<Value>) {
    let info = scratch.run(&["info", "--json", "--db", db]).exits(0).json().remove(0);
    let filled = info["columns"].as_array().unwrap().iter().filter(|column| column["views"] != 0);
    (info["format"].as_u64().unwrap(), filled.map(|column| column["name"].clone()).collect())
}

#[test]
fn an_index_of_each_format_is_searched_or_rebuilt_and_never_misread() {
    let scratch = Scratch::new();
    let thaw = |name: &str, folder: &str| {
        let frozen = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/index/frozen").join(name);
        for (name, bytes) in contents(&frozen) {
            scratch.write(Path::new(folder).join(name), bytes);
        }
    };
    thaw("photos", "photos");
    let photo = image::open(scratch.path("photos/1.jpg")).unwrap().into_rgb8();
    let [x, y, width, height] = PLACE.map(|number| number as u32);
    scratch.save("piece.png", &crop(&photo, x, y, width, height));
    scratch.index(&["photos", "--db", "fresh"]);
    let (latest, current) = recipes(&scratch, "fresh");
    for format in 1..=latest {
        let db = &format!("format-{format}");
        thaw(&format.to_string(), db);
        scratch.run(&["check", "--db", db]).exits(0);
        let is_current = recipes(&scratch, db).1 == current;
        let find = ["find", "piece.png", "--json", "--scan", "never", "--db", db];
        if is_current {
            let [hit] = &scratch.run(&find).exits(0).json()[..] else { panic!("not one hit") };
            assert_eq!(hit["path"], "/media/photos/1.jpg");
            assert!(box_of(hit).iter().zip(PLACE).all(|(a, b)| a.abs_diff(b) <= 2), "{hit}");
        } else {
            scratch.run(&find).exits(3).says("2 files not searched");
        }
        let decoded = scratch.index(&["photos", "--db", db])["decoded"].take();
        assert_eq!(decoded, if is_current { 0 } else { 2 });
        let hits = scratch.run(&[&find[..], &["photos"]].concat()).exits(0).json();
        assert_eq!(hits.iter().map(box_of).collect::<Vec<_>>(), [PLACE]);
    }
}
