//! The collection against a plain model: whatever happened, a search sees what is on the disk.

#[cfg(unix)]
mod faults;

use std::collections::BTreeMap;
use std::fs;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fastrand::Rng;
use tempfile::TempDir;

use super::*;
use crate::media::{Kind, Source, Tones, encode_png, files_under};
use crate::store::{Catalogue, Column, Described, Layout, Snapshot, View};
use crate::{Channels, Picture};

/// Stores a picture's eight pixels as its record and its rows, and counts its calls.
pub(super) struct Pixels {
    layout: Layout,
    pub calls: AtomicU64,
}

impl Pixels {
    pub fn postings() -> Self {
        Self { layout: Layout::Postings { keys: 256, planes: 3, tail: 5 }, calls: 0.into() }
    }

    pub fn planes() -> Self {
        Self { layout: Layout::Planes { width: 8 }, calls: 0.into() }
    }
}

impl Column for Pixels {
    fn id(&self) -> String {
        format!("{:?}", self.layout)
    }

    fn layout(&self) -> Layout {
        self.layout
    }

    fn accepts(&self, kind: Kind) -> bool {
        kind == Kind::Picture
    }

    fn tones(&self) -> Tones {
        Tones::Luma
    }

    fn describe(&self, source: &Source) -> Result<Vec<Described>> {
        self.calls.fetch_add(1, Relaxed);
        let record = source.picture(Tones::Luma)?.data().to_vec();
        assert_ne!(record, u64::MAX.to_le_bytes(), "this picture is meant to crash its decoder");
        let key: &[u8] =
            if matches!(self.layout, Layout::Planes { .. }) { &[] } else { &[record[0], 0, 0, 0] };
        Ok(vec![Described { view: View::default(), rows: [key, &record].concat(), record }])
    }
}

/// A folder of pictures, each of which spells a number, and a place for an index.
pub(super) struct Library {
    top: TempDir,
}

pub(super) type Seen = BTreeMap<PathBuf, u64>;

fn number(pixels: &[u8]) -> u64 {
    u64::from_le_bytes(pixels.try_into().unwrap())
}

impl Library {
    pub fn new() -> Self {
        let library = Self { top: TempDir::new().unwrap() };
        fs::create_dir(library.path("")).unwrap();
        library
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.top.path().canonicalize().unwrap().join("media").join(name)
    }

    pub fn db(&self) -> PathBuf {
        self.top.path().canonicalize().unwrap().join("db")
    }

    pub fn scope(&self, name: &str) -> Scope {
        Scope::Paths(vec![self.path(name)])
    }

    pub fn put(&self, name: &str, number: u64) {
        let picture = Picture::new(8, 1, Channels::Gray, number.to_le_bytes().into()).unwrap();
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), encode_png(&picture).unwrap()).unwrap();
    }

    /// What is on the disk.
    pub fn truth(&self, name: &str) -> Seen {
        let read = |path: PathBuf| {
            (
                path.clone(),
                number(Source::open(&path).unwrap().picture(Tones::Luma).unwrap().data()),
            )
        };
        files_under(&self.path(name)).unwrap().into_iter().map(read).collect()
    }
}

/// What a search would see, read from the rows and checked against the records.
pub(super) fn seen_in(snapshot: &Snapshot, layout: Layout) -> Result<Seen> {
    let mut seen = Seen::new();
    for part in &snapshot.parts {
        let mut rows = vec![Vec::new(); part.segment.len()];
        if let Layout::Planes { width } = layout {
            for j in 0..width {
                rows.iter_mut().zip(part.segment.plane(j)?).for_each(|(row, &byte)| row.push(byte));
            }
        } else {
            for list in (0..256).map(|key| part.segment.postings(key)) {
                let list = list?;
                for entry in 0..list.len {
                    rows[list.view(entry)].extend(
                        (0..3)
                            .map(|j| list.planes[j * list.len + entry])
                            .chain(list.tail(entry).iter().copied()),
                    );
                }
            }
        }
        for view in part.views() {
            assert_eq!(rows[view], part.segment.record(view)?);
            let files = snapshot.files(part.segment.content(view)?)?;
            assert!(!files.is_empty(), "a view in scope has no file");
            for file in files {
                assert!(
                    seen.insert(file.shown, number(&rows[view])).is_none(),
                    "a file is in scope twice"
                );
            }
        }
    }
    Ok(seen)
}

pub(super) fn search(collection: &Collection, scope: &Scope, column: &Pixels) -> Result<Seen> {
    seen_in(&collection.prepare(scope, &[column], &())?[0], column.layout)
}

#[test]
fn random_changes_end_as_a_fresh_index_would() {
    for seed in 0..4 {
        let (library, mut random) = (Library::new(), Rng::with_seed(seed));
        let collection =
            if seed == 0 { Collection::open(&library.db()) } else { Collection::in_memory() }
                .unwrap();
        let columns = [Pixels::postings(), Pixels::planes()];
        for _ in 0..60 {
            for _ in 0..random.usize(1..6) {
                let mut folder = || random.choice(["a", "a/b", "a b", "c", "c/d/e"]).unwrap();
                let (from, to) = (folder(), folder());
                let (name, other) =
                    (format!("{from}/{}", random.u8(..5)), format!("{to}/{}", random.u8(..5)));
                // Many of these fail for want of a file, which changes nothing.
                match random.u8(..12) {
                    0..6 => library.put(&name, random.u64(..40) * 0x0101_0301),
                    6 | 7 => drop(fs::remove_file(library.path(&name))),
                    8 | 9 => drop(fs::rename(library.path(&name), library.path(&other))),
                    10 => drop(fs::rename(library.path(from), library.path(to))),
                    _ => drop(fs::remove_dir_all(library.path(from))),
                }
            }
            let part = random
                .choice(["", "", "a", "c/d"])
                .filter(|part| library.path(part).exists())
                .unwrap_or("");
            let column = &columns[random.usize(..2)];
            assert_eq!(
                search(&collection, &library.scope(part), column).unwrap(),
                library.truth(part)
            );
            if part.is_empty() && !library.truth("").is_empty() {
                for column in &columns {
                    assert_eq!(
                        search(&collection, &Scope::Everything, column).unwrap(),
                        library.truth("")
                    );
                }
            }
            // File times tick in milliseconds, and every picture here has the same size.
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        assert!(collection.store.read(Catalogue::segments).unwrap().len() <= 8);
    }
}

#[test]
fn copies_renames_and_moves_are_not_decoded_again() {
    let (library, column) = (Library::new(), Pixels::postings());
    (0..20).for_each(|n| library.put(&format!("old/sub/{n}"), n % 10));
    let collection = Collection::open(&library.db()).unwrap();
    search(&collection, &library.scope("old"), &column).unwrap();
    fs::rename(library.path("old/sub"), library.path("old/renamed")).unwrap();
    assert_eq!(search(&collection, &library.scope("old"), &column).unwrap(), library.truth("old"));
    fs::rename(library.path("old"), library.path("new")).unwrap();
    search(&collection, &library.scope("new"), &column).unwrap();
    assert_eq!(search(&collection, &Scope::Everything, &column).unwrap(), library.truth("new"));
    assert_eq!(column.calls.load(Relaxed), 10);
    let roots = collection.store.read(Catalogue::settings).unwrap().roots;
    assert_eq!(roots.into_keys().collect::<Vec<_>>(), [library.path("new")]);
}

#[test]
fn a_snapshot_outlives_the_merges_and_deletions_after_it() {
    let (library, column) = (Library::new(), Pixels::planes());
    (0..5).for_each(|n| library.put(&format!("{n}"), n));
    let collection = Collection::open(&library.db()).unwrap();
    let (before, snapshot) =
        (library.truth(""), collection.prepare(&library.scope(""), &[&column], &()).unwrap());
    (5..15).for_each(|n| library.put(&format!("{n}"), n));
    assert_eq!(search(&collection, &library.scope(""), &column).unwrap().len(), 15);
    assert_eq!(collection.store.read(Catalogue::segments).unwrap().len(), 1);
    assert_eq!(seen_in(&snapshot[0], column.layout).unwrap(), before);
}

#[test]
fn a_column_of_an_older_release_makes_way_for_its_successor() {
    let (library, old) = (Library::new(), Pixels::planes());
    library.put("a", 1);
    let collection = Collection::in_memory().unwrap();
    collection.store.write(&(), |commit| commit.add_column(&old, true)).unwrap();
    search(&collection, &library.scope(""), &old).unwrap();
    collection.finder(&Scope::Everything, &()).unwrap();
    let columns = collection.info(&Scope::Everything).unwrap().columns;
    assert!(!columns.is_empty() && columns.iter().all(|column| column.name != old.id()));
    assert_eq!(collection.store.read(Catalogue::segments).unwrap(), []);
}

#[test]
fn a_panic_costs_one_file() {
    let (library, column) = (Library::new(), Pixels::planes());
    library.put("good", 1);
    library.put("bad", u64::MAX);
    let collection = Collection::in_memory().unwrap();
    for _ in 0..2 {
        assert_eq!(
            search(&collection, &library.scope(""), &column).unwrap(),
            Seen::from([(library.path("good"), 1)])
        );
    }
    assert_eq!(column.calls.load(Relaxed), 2);
}
