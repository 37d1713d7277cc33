//! Kills, full disks, damage, rivals, and folders that must be left alone. The library's own tests
//! fail each single write and sync.

use std::os::unix::fs::PermissionsExt;
use std::time::Instant;

use super::*;

#[test]
fn an_indexer_killed_at_any_moment_resumes_to_the_same_hits() {
    let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(1));
    scratch.fill("photos", 0..3);
    scratch.index(&["photos", "--db", "start"]);
    scratch.fill("photos/new", 3..8);
    fs::remove_file(scratch.path("photos/2.jpg")).unwrap();
    scratch.shell("cp -rp start unbroken").exits(0);
    let started = Instant::now();
    scratch.index(&["--db", "unbroken"]);
    let (duration, mut kills) = (started.elapsed(), 0);
    let hits = scratch.all_hits(&["--db", "unbroken"]);
    for _ in 0..3 {
        scratch.shell("rm -rf db; cp -rp start db").exits(0);
        for _ in 0..5 {
            let mut indexer = scratch.start(&["index"]);
            std::thread::sleep(duration.mul_f64(random.f64().powi(2)));
            indexer.0.kill().unwrap();
            kills += u32::from(indexer.code().is_none());
            scratch.run(&["check"]).exits(0);
        }
        assert_eq!(scratch.holders(0), ["photos/0.jpg"]);
        scratch.index(&[]);
        assert_eq!(scratch.all_hits(&[]), hits);
    }
    assert!(kills > 0);
}

#[test]
fn ctrl_c_keeps_the_work_done() {
    let scratch = Scratch::new();
    scratch.fill("photos", 0..3);
    scratch.write("photos/marker.jpg", "");
    (0..30).for_each(|n| drop(scratch.write(format!("photos/slow/{n}.jpg"), huge_jpeg(n))));
    let mut indexer = scratch.start(&["index", "photos", "-j", "1"]);
    indexer.read_until("marker.jpg");
    indexer.interrupt();
    indexer.read_until("the work done so far is kept");
    assert_eq!(indexer.code(), Some(130));
    fs::remove_dir_all(scratch.path("photos/slow")).unwrap();
    let summary = scratch.index(&[]);
    assert_eq!([&summary["indexed"], &summary["decoded"]], [3, 0]);
}

#[test]
fn a_full_disk_is_an_error_and_the_last_commit_stands() {
    let scratch = Scratch::new();
    scratch.fill("old", 0..1);
    scratch.fill("new", 1..2);
    let script = "set -e; mkdir db; mount -t tmpfs -o size=8m none db; inpic index old
        head -c 200000 /dev/zero >db/spare; cat /dev/zero >db/filler || rm db/spare
        inpic index new || echo $?; inpic check; inpic find pieces/0.png -l
        rm db/filler; inpic index; inpic find pieces/1.png -l";
    let Some(run) = scratch.shell_with_mounts(script) else { return };
    let run = run.exits(0).says(".seg: No space left on device");
    let [old, new] = ["old/0.jpg", "new/1.jpg"].map(|name| scratch.path(name));
    assert_eq!(run.lines(), ["2", old.to_str().unwrap(), new.to_str().unwrap()]);
}

#[test]
fn check_names_damage_and_index_repairs_it() {
    let scratch = Scratch::new();
    scratch.fill("photos", 0..2);
    scratch.index(&["photos"]);
    let hits = scratch.all_hits(&[]);
    scratch.run(&["check"]).exits(0).says("sound");
    let harms: [fn(&Path); 3] = [
        |path| fs::remove_file(path).unwrap(),
        |path| fs::write(path, &fs::read(path).unwrap()[..60]).unwrap(),
        |path| {
            let bytes = fs::read(path).unwrap().into_iter().enumerate();
            let changed = bytes.map(|(place, byte)| byte ^ u8::from(place % 2048 == 70));
            fs::write(path, changed.collect::<Vec<_>>()).unwrap();
        },
    ];
    for (file, harm) in (0..3).flat_map(|file| harms.map(|harm| (file, harm))) {
        // The segment, the catalogue and the manifest, in the order of their names.
        let name = contents(&scratch.path("db")).into_keys().nth(file).unwrap();
        let path = scratch.path("db").join(name);
        harm(&path);
        let named = scratch.run(&["check", "-l"]).exits(2).says("run `inpic index`");
        assert_eq!(named.lines(), [path.to_str().unwrap()]);
        scratch.run(&["index"]).exits(0).says("rebuilding");
        scratch.run(&["check"]).exits(0);
        assert_eq!(scratch.all_hits(&[]), hits);
    }
    // Unchecked, damage is an error for the search that meets it, and the next one mends it.
    harms[2](&scratch.path("db").join(contents(&scratch.path("db")).pop_first().unwrap().0));
    scratch.run(&["find", "pieces/0.png"]).exits(2).says("the index is damaged");
    assert_eq!(scratch.all_hits(&[]), hits);
}

#[test]
fn indexers_and_searches_run_at_once() {
    let scratch = Scratch::new();
    scratch.fill("a", 0..3);
    scratch.fill("b", 2..5);
    let rivals = [&["index", "a"][..], &["index", "b"], &["index", "a", "b"]];
    let rivals = rivals.map(|arguments| scratch.start(arguments));
    scratch.run(&["find", "pieces/0.png", "a"]).exits(0);
    assert_eq!(rivals.map(Running::code), [Some(0); 3]);
    scratch.run(&["check"]).exits(0);
    assert_eq!(scratch.holders(2), ["a/2.jpg", "b/2.jpg"]);
    assert_eq!(scratch.index(&[])["decoded"], 0);

    let lock = fs::File::open(scratch.write("db/inpic-lock", "4321\n")).unwrap();
    lock.lock().unwrap();
    scratch.fill("a", 5..6);
    let mut second = scratch.start(&["index"]);
    second.read_until("waiting for process 4321");
    assert_eq!(scratch.holders(4), ["b/4.jpg"]);
    lock.unlock().unwrap();
    assert_eq!(second.code(), Some(0));
    assert_eq!(scratch.holders(5), ["a/5.jpg"]);
}

#[test]
fn a_newer_index_and_a_folder_of_other_files_are_refused_untouched() {
    let scratch = Scratch::new();
    scratch.fill("photos", 0..1);
    scratch.write("newer/inpic-index", "inpic index format 99\n{}\n2d165fb3\n");
    scratch.write("newer/0000000000000001.seg", "of a later release");
    scratch.write("foreign/0000000000000001.seg", "the user's own");
    let commands: [&[&str]; 6] = [
        &["index", "photos"],
        &["find", "pieces/0.png", "photos"],
        &["forget", "photos"],
        &["merge", "photos"],
        &["check"],
        &["info"],
    ];
    let refusals = [("newer", "a newer release"), ("foreign", "other files"), ("photos", "0.jpg")];
    for (db, reason) in refusals {
        let before = contents(&scratch.path(db));
        for command in commands {
            scratch.run(&[command, &["--db", db]].concat()).exits(2).says(db).says(reason);
        }
        assert!(contents(&scratch.path(db)) == before);
    }
}

#[test]
fn a_read_only_index_is_searchable() {
    let scratch = Scratch::new();
    scratch.fill("photos", 0..1);
    scratch.fill("more", 1..2);
    scratch.shell_as_user("inpic index photos && chmod -R a-w db").exits(0);
    let before = contents(&scratch.path("db"));
    for command in ["find pieces/0.png", "find pieces/0.png photos", "info", "check"] {
        scratch.shell_as_user(&format!("inpic {command}")).exits(0);
    }
    scratch.shell_as_user("inpic find pieces/1.png more").exits(2).says("cannot be written");
    assert!(contents(&scratch.path("db")) == before);
    scratch.shell("chmod u+w db").exits(0);
}

#[test]
fn the_index_is_for_its_owner_alone_and_never_among_the_media() {
    let scratch = Scratch::new();
    scratch.fill("photos", 0..1);
    let home = "umask 0; unset INPIC_DB XDG_DATA_HOME; export HOME=$PWD/home";
    scratch.shell(&format!("{home}; inpic find pieces/0.png photos/0.jpg")).exits(0);
    assert!(!scratch.path("home").exists());
    let run = scratch.shell(&format!("{home}; inpic index photos; inpic info --json")).exits(0);
    let db = PathBuf::from(run.json()[0]["index"].as_str().unwrap());
    assert!(db.starts_with(scratch.path("home")));
    for path in contents(&db).into_keys().map(|name| db.join(name)).chain([db.clone()]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
    assert_eq!(contents(&scratch.path("photos")).len(), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn a_closed_pipe_is_quiet_and_a_full_stdout_is_an_error() {
    let scratch = Scratch::new();
    scratch.fill("photos", 0..2);
    scratch.index(&["photos"]);
    for command in [&["find", "pieces/0.png"][..], &["find", "pieces", "--json"], &["info"]] {
        let (_, closed) = std::io::pipe().unwrap();
        let run = Run::from(scratch.command(command).stdout(closed).output().unwrap());
        assert_eq!(run.exits(0).stderr, "");
        let full = fs::File::options().write(true).open("/dev/full").unwrap();
        let run = Run::from(scratch.command(command).stdout(full).output().unwrap());
        run.exits(2).says("cannot write the results");
    }
}
