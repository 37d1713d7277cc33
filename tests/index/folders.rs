//! Folders that change, and the commands that follow them.

use serde_json::json;

use super::*;

/// How many files an update decoded, recognised and removed.
fn changes(summary: Value) -> [u64; 3] {
    ["decoded", "recognised", "removed"].map(|field| summary[field].as_u64().unwrap())
}

#[test]
fn a_second_run_opens_no_file_and_writes_nothing() {
    let scratch = Scratch::new();
    scratch.fill("photos", 0..2);
    scratch.write("photos/broken.jpg", b"\xff\xd8\xff");
    let index = || scratch.run(&["index", "photos", "--stats"]).exits(0);
    // Files are opened in this stage alone.
    index().says("inpic forget").says("2 files indexed").says("indexing: ");
    let before = contents(&scratch.path("db"));
    assert!(!index().says("nothing changed").stderr.contains("indexing"));
    assert!(contents(&scratch.path("db")) == before);
}

#[test]
fn renames_are_not_decoded_and_leave_no_stale_hit() {
    let scratch = Scratch::new();
    scratch.fill("photos/old", 0..4);
    assert_eq!(changes(scratch.index(&["photos"])), [4, 0, 0]);
    scratch.rename("photos/old", "photos/new");
    scratch.rename("photos/new/1.jpg", "photos/one.jpg");
    assert_eq!(changes(scratch.index(&[])), [0, 4, 4]);
    scratch.save("photos/new/2.jpg", &picture(0));
    fs::remove_file(scratch.path("photos/new/3.jpg")).unwrap();
    assert_eq!(changes(scratch.index(&[])), [0, 1, 1]);
    scratch.rename("photos", "moved");
    assert_eq!(changes(scratch.index(&["moved"])), [0, 3, 3]);
    assert_eq!(scratch.holders(0), ["moved/new/0.jpg", "moved/new/2.jpg"]);
    assert_eq!(scratch.holders(1), ["moved/one.jpg"]);
    assert!(scratch.holders(2).is_empty() && scratch.holders(3).is_empty());
}

#[test]
fn an_edit_that_keeps_size_and_time_is_noticed() {
    let scratch = Scratch::new();
    scratch.fill("unused", 0..2);
    let path = scratch.save("photos/a.bmp", &picture(0));
    let time = path.metadata().unwrap().modified().unwrap();
    scratch.index(&["photos"]);
    scratch.save("photos/a.bmp", &picture(1));
    fs::File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
    scratch.run(&["find", "pieces/0.png", "photos"]).exits(1);
    assert_eq!(scratch.holders(1), ["photos/a.bmp"]);
}

#[test]
fn a_folder_that_is_empty_or_away_keeps_its_entries() {
    let scratch = Scratch::new();
    scratch.fill("disk/photos", 0..2);
    scratch.index(&["disk"]);
    scratch.rename("disk", "away");
    assert_eq!(scratch.index(&[])["offline"], 2);
    scratch.run(&["index", "disk"]).exits(2).says("disk: No such file");
    fs::create_dir(scratch.path("disk")).unwrap();
    assert_eq!(scratch.index(&["disk"])["offline"], 2);
    scratch.rename("away", "disk");
    let summary = scratch.index(&[]);
    assert_eq!([&summary["indexed"], &summary["offline"], &summary["decoded"]], [2, 0, 0]);
    assert_eq!(scratch.holders(1), ["disk/photos/1.jpg"]);
}

#[test]
fn an_unplugged_disk_is_still_searched_and_not_decoded_again() {
    let scratch = Scratch::new();
    scratch.fill("photos", 0..2);
    let script = "set -e; mkdir -p drive media/disk; mount -t tmpfs none drive; cp -r photos drive
        mount --bind drive media/disk; inpic index media --json
        umount media/disk; inpic index --json; inpic find pieces/1.png media --json
        mount --bind drive media/disk; inpic index --json; inpic find pieces/1.png media --json";
    let Some(run) = scratch.shell_with_mounts(script) else { return };
    let lines = run.exits(0).says("2 files offline").json();
    let state = |n: usize| ["indexed", "offline", "decoded"].map(|field| &lines[n][field]);
    assert_eq!([state(0), state(1), state(3)], [[2, 0, 2], [0, 2, 0], [2, 0, 0]]);
    for (hit, confirmed) in [(&lines[2], false), (&lines[4], true)] {
        assert!(hit["path"] == "media/disk/photos/1.jpg" && hit["confirmed"] == confirmed, "{hit}");
    }
}

#[test]
fn random_changes_and_merges_give_the_hits_of_a_fresh_index() {
    let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(1));
    scratch.fill("stock", 0..8);
    scratch.fill("a", 0..1);
    for round in 0..8 {
        let folder = ["a", "b"][round % 2];
        for deletes in [false, false, true] {
            let name = format!("{folder}/{}.jpg", random.u8(1..6));
            if deletes {
                drop(fs::remove_file(scratch.path(name)));
            } else {
                scratch.write(name, scratch.read(format!("stock/{}.jpg", random.u8(..8))));
            }
        }
        scratch.index(&[folder, "--db", ["db", "other"][round % 2]]);
    }
    let other = contents(&scratch.path("other"));
    scratch.run(&["merge", "other"]).exits(0);
    assert!(contents(&scratch.path("other")) == other);
    assert_eq!(changes(scratch.index(&[])), [0, 0, 0]);
    scratch.index(&["a", "b", "--db", "fresh"]);
    assert_eq!(scratch.all_hits(&[]), scratch.all_hits(&["--db", "fresh"]));
    assert_eq!(scratch.all_hits(&["a"]), scratch.all_hits(&["a", "--db", "alone"]));
    scratch.run(&["merge", "db"]).exits(2).says("into itself");
    scratch.run(&["merge", "missing"]).exits(2).says("no index here");
}

#[test]
fn excluded_files_stay_out_until_the_list_changes() {
    let scratch = Scratch::new();
    for (seed, folder) in (0..).zip(["p", "p/x/cache", "p/old/deep", "p/x/old"]) {
        scratch.fill(folder, seed..seed + 1);
    }
    assert_eq!(scratch.index(&["p", "--exclude", "Cache", "--exclude", "old/**"])["indexed"], 2);
    scratch.run(&["find", "pieces/1.png", "p"]).exits(1);
    assert_eq!(scratch.holders(3), ["p/x/old/3.jpg"]);
    assert_eq!(changes(scratch.index(&["p", "--exclude", "[03].jpg"])), [2, 0, 2]);
    assert_eq!(scratch.index(&["p", "--exclude", ""])["indexed"], 4);
    scratch.run(&["index", "p", "--exclude", "[a"]).exits(2).says("[a");
}

#[test]
fn the_detail_is_remembered_and_limited() {
    let scratch = Scratch::new();
    scratch.fill("photos", 0..1);
    scratch.run(&["index"]).exits(2).says("name a folder");
    assert!(!scratch.path("db").exists());
    scratch.index(&["photos"]);
    for detail in ["24.5", "0", "NaN"] {
        scratch.run(&["index", "--detail", detail]).exits(2).says("to 24 megapixels");
    }
    assert_eq!(changes(scratch.index(&["--detail", "24"])), [1, 0, 0]);
    assert_eq!(changes(scratch.index(&[])), [0, 0, 0]);
    let info = scratch.run(&["info", "--json"]).json().remove(0);
    let filled = info["columns"].as_array().unwrap().iter().filter(|column| column["views"] != 0);
    assert_eq!((&info["detail"], filled.count()), (&json!(24.0), 1));
    assert_eq!(scratch.holders(0), ["photos/0.jpg"]);
}

#[test]
fn watching_follows_changes_until_it_is_interrupted() {
    let scratch = Scratch::new();
    scratch.fill("photos", 0..1);
    scratch.fill("new", 1..2);
    let mut watcher = scratch.start(&["index", "photos", "--watch"]);
    watcher.read_until("1 file indexed");
    scratch.rename("new", "photos/new");
    watcher.read_until("2 files indexed (1 decoded)");
    assert_eq!(scratch.holders(1), ["photos/new/1.jpg"]);
    fs::remove_file(scratch.path("photos/0.jpg")).unwrap();
    watcher.read_until("1 file indexed (1 removed)");
    watcher.interrupt();
    assert_eq!(watcher.code(), Some(130));
}

/// The bytes of all segments.
fn described(scratch: &Scratch) -> Vec<u8> {
    let files = contents(&scratch.path("db")).into_iter();
    files.filter(|(name, _)| name.extension().is_some()).flat_map(|(_, bytes)| bytes).collect()
}

#[test]
fn deleted_files_give_their_space_back() {
    let scratch = Scratch::new();
    scratch.fill("photos", 0..2);
    scratch.index(&["photos"]);
    let before = described(&scratch).len();
    scratch.fill("photos/more", 2..8);
    scratch.index(&[]);
    assert!(described(&scratch).len() > before);
    fs::remove_dir_all(scratch.path("photos/more")).unwrap();
    scratch.index(&[]);
    assert_eq!(described(&scratch).len(), before);
}

#[test]
fn forget_leaves_no_trace_of_names_or_pixels() {
    let scratch = Scratch::new();
    scratch.fill("photos", 0..8);
    scratch.index(&["photos"]);
    let before = described(&scratch);
    scratch.fill("secret-folder", 8..9);
    scratch.rename("secret-folder/8.jpg", "secret-folder/secret-name.jpg");
    scratch.index(&["secret-folder", "--db", "alone"]);
    scratch.index(&["secret-folder"]);
    // A segment opens with the small copy of its first picture.
    let alone = contents(&scratch.path("alone")).pop_first().unwrap().1;
    let holds = |trace: &[u8]| {
        let files = contents(&scratch.path("db")).into_values();
        files.into_iter().any(|bytes| bytes.windows(trace.len()).any(|window| window == trace))
    };
    let traces = [&b"secret-folder"[..], b"secret-name", &alone[200..232]];
    assert_eq!(traces.map(holds), [true; 3]);
    scratch.run(&["forget", "secret-folder"]).exits(0).says("1 file forgotten");
    assert_eq!(traces.map(holds), [false; 3]);
    assert_eq!(described(&scratch).len(), before.len());
    assert!(scratch.path("secret-folder/secret-name.jpg").exists());
    assert_eq!(scratch.index(&[])["indexed"], 8);
    scratch.run(&["forget", "photos/0.jpg"]).exits(0).says("brings it back");
    assert!(scratch.holders(0).is_empty() && scratch.holders(1) == ["photos/1.jpg"]);
    scratch.run(&["forget", "typo"]).exits(2).says("neither in the index nor on the disk");
    scratch.run(&["check"]).exits(0);
}
