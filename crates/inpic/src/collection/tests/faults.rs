//! Writes and syncs that fail or are lost, and bytes that change on the disk.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::rc::Rc;

use super::*;
use crate::store::seam::{HOOK, Step};

/// The files of an index, by name.
type Image = BTreeMap<OsString, Vec<u8>>;

fn image_of(dir: &Path) -> Image {
    let files = dir.read_dir().into_iter().flatten().map(|entry| entry.unwrap());
    files.map(|file| (file.file_name(), fs::read(file.path()).unwrap())).collect()
}

fn restore(dir: &Path, image: &Image) {
    drop(fs::remove_dir_all(dir));
    fs::create_dir(dir).unwrap();
    image.iter().for_each(|(name, bytes)| fs::write(dir.join(name), bytes).unwrap());
}

fn search_anew(library: &Library, scope: &Scope, column: &Pixels) -> Result<Seen> {
    search(&Collection::open(&library.db())?, scope, column)
}

/// An update that is due, and the states of the folder before and after it.
struct Update {
    library: Library,
    column: Pixels,
    index: Image,
    before: Seen,
    after: Seen,
}

impl Update {
    /// The one that makes the index.
    fn first() -> Self {
        let library = Library::new();
        (0..6).for_each(|n| library.put(&format!("{}/{n}", n % 2), n));
        let (column, after) = (Pixels::postings(), library.truth(""));
        Self { library, column, index: Image::new(), before: Seen::new(), after }
    }

    /// One that adds, renames, edits, deletes and merges.
    fn later() -> Self {
        let Self { library, column, after: before, .. } = Self::first();
        search_anew(&library, &library.scope(""), &column).unwrap();
        (10..14).for_each(|n| library.put(&format!("2/{n}"), n));
        library.put("0/0", 0x1234_5678);
        fs::rename(library.path("0/2"), library.path("0/renamed")).unwrap();
        fs::remove_file(library.path("1/3")).unwrap();
        let (index, after) = (image_of(&library.db()), library.truth(""));
        Self { library, column, index, before, after }
    }

    fn run(&self, hook: impl FnMut(Step, &Path) -> io::Result<()> + 'static) -> Result<Seen> {
        HOOK.set(Some(Box::new(hook)));
        let outcome = search_anew(&self.library, &self.library.scope(""), &self.column);
        HOOK.set(None);
        outcome
    }

    /// Makes sure that the index on the disk is sound, and that the update can be finished.
    fn resume(&self, context: &str) -> Seen {
        let collection = Collection::open(&self.library.db()).expect(context);
        assert_eq!(collection.check(&()).expect(context), [], "{context}");
        let seen = match search(&collection, &Scope::Everything, &self.column) {
            Err(Error::EmptyIndex) => Seen::new(),
            outcome => outcome.expect(context),
        };
        for path in self.before.keys().chain(self.after.keys()).chain(seen.keys()) {
            let states = [self.before.get(path), self.after.get(path)];
            assert!(states.contains(&seen.get(path)), "{context}: {path:?} in {seen:?}");
        }
        let resumed = search(&collection, &self.library.scope(""), &self.column).expect(context);
        assert_eq!(resumed, self.after, "{context}");
        seen
    }
}

#[test]
fn the_last_commit_stands_whichever_write_or_sync_fails() {
    for update in [Update::first(), Update::later()] {
        let mut failures = 0;
        'steps: for first in 0.. {
            // A passing fault, and a disk that stays full.
            for failing in [first..first + 1, first..usize::MAX] {
                restore(&update.library.db(), &update.index);
                let (context, steps) = (format!("steps {failing:?}"), Rc::new(RefCell::new(0..)));
                let counted = steps.clone();
                let outcome = update.run(move |_, _| match counted.borrow_mut().next() {
                    Some(step) if failing.contains(&step) => Err(io::ErrorKind::StorageFull.into()),
                    _ => Ok(()),
                });
                let has_failed = outcome.is_err();
                match outcome {
                    Ok(seen) => assert_eq!(seen, update.after, "{context}"),
                    Err(error) => assert!(matches!(error, Error::Io { .. }), "{context}: {error}"),
                }
                let seen = update.resume(&context);
                assert!(has_failed || seen == update.after, "{context}: a commit is lost");
                failures += usize::from(has_failed);
                if steps.borrow().start <= first {
                    break 'steps;
                }
            }
        }
        assert!(failures > 50, "only {failures} runs failed");
    }
}

/// What a disk is bound to keep of a folder: the names and the bytes that were last synced.
#[derive(Default)]
struct Platter {
    names: BTreeMap<OsString, u64>,
    bytes: HashMap<u64, Vec<u8>>,
    /// Every file so far, so that no inode is used twice.
    open: HashMap<u64, File>,
}

impl Platter {
    fn listing(&mut self, dir: &Path) -> BTreeMap<OsString, u64> {
        let entry = |entry: io::Result<fs::DirEntry>| {
            let (entry, inode) = entry.and_then(|e| Ok((e.path(), e.metadata()?.ino()))).unwrap();
            self.open.entry(inode).or_insert_with(|| File::open(&entry).unwrap());
            (entry.file_name().unwrap().into(), inode)
        };
        dir.read_dir().unwrap().map(entry).collect()
    }

    fn sync(&mut self, dir: &Path, path: &Path) {
        let listing = self.listing(dir);
        if let Some(inode) = listing.get(path.file_name().unwrap()).filter(|_| path != dir) {
            let mut bytes = vec![0; self.open[inode].metadata().unwrap().len() as usize];
            self.open[inode].read_exact_at(&mut bytes, 0).unwrap();
            self.bytes.insert(*inode, bytes);
        }
        // SQLite syncs the folder too when it first syncs a log, below the seam.
        let name = path.file_name().unwrap();
        let is_log = ["-wal", "-journal"].iter().any(|end| name.to_string_lossy().ends_with(end));
        if path == dir || is_log && self.names.get(name) != listing.get(name) {
            self.names = listing;
        }
    }

    /// After a kill; after a power cut that keeps every name; and after one that keeps the least.
    fn remains(&mut self, dir: &Path) -> [Image; 3] {
        let listing = self.listing(dir);
        let kept = |names: &BTreeMap<OsString, u64>| {
            let bytes = |inode| self.bytes.get(inode).cloned().unwrap_or_default();
            names.iter().map(|(name, inode)| (name.clone(), bytes(inode))).collect()
        };
        [image_of(dir), kept(&listing), kept(&self.names)]
    }
}

#[test]
fn the_last_commit_stands_after_a_kill_or_a_power_cut_at_any_step() {
    for update in [Update::first(), Update::later()] {
        let dir = update.library.db();
        restore(&dir, &update.index);
        let mut platter = Platter::default();
        update.index.keys().for_each(|name| platter.sync(&dir, &dir.join(name)));
        platter.sync(&dir, &dir);
        let record = Rc::new(RefCell::new((platter, BTreeSet::new())));
        let (shared, watched) = (record.clone(), dir.clone());
        let finished = update.run(move |step, path| {
            let (platter, images) = &mut *shared.borrow_mut();
            images.extend(platter.remains(&watched));
            if step == Step::Sync {
                platter.sync(&watched, path);
            }
            Ok(())
        });
        assert_eq!(finished.unwrap(), update.after);
        let (mut platter, images) = record.take();
        assert!(images.len() > 30);
        for image in platter.remains(&dir) {
            restore(&dir, &image);
            assert_eq!(update.resume("at the end"), update.after);
        }
        for image in images {
            let sizes: Vec<_> = image.iter().map(|(name, bytes)| (name, bytes.len())).collect();
            restore(&dir, &image);
            update.resume(&format!("{sizes:?}"));
        }
    }
}

/// The file removed, cut short, and with a bit changed: in each of its first and last bytes, where
/// it is told how to read the rest, and here and there between.
fn damaged_versions(sound: &[u8], random: &mut Rng) -> Vec<Option<Vec<u8>>> {
    let len = sound.len();
    let cuts = [0, 1, len / 8192 * 4096, len / 2, len - 1].map(|end| Some(sound[..end].to_vec()));
    let between: Vec<_> =
        (0..len).step_by(4096).map(|at| random.usize(at..len.min(at + 4096))).collect();
    let header = if sound.starts_with(b"SQLite") { 0..100 } else { len - 8..len };
    let changed = header.chain(between).map(|place| {
        let mut bytes = sound.to_vec();
        bytes[place] ^= 1 << random.u8(..8);
        Some(bytes)
    });
    changed.chain(cuts).chain([None]).collect()
}

#[test]
fn damage_is_named_never_misread_and_costs_only_its_part() {
    let (library, column, mut random) = (Library::new(), Pixels::postings(), Rng::with_seed(1));
    // Too unequal to be merged: the second segment holds one picture.
    for numbers in [0..120, 120..121] {
        numbers.for_each(|n| library.put(&format!("{n}"), n));
        search_anew(&library, &library.scope(""), &column).unwrap();
    }
    let (sound, truth) = (image_of(&library.db()), library.truth(""));
    let segments: Vec<_> = sound.keys().filter(|name| name.len() == 20).collect();
    assert_eq!(segments.len(), 2);
    for (name, bytes) in sound.iter().filter(|(_, bytes)| !bytes.is_empty()) {
        let held = segments.iter().position(|&other| other == name).map_or(0, |n| [120, 1][n]);
        let versions = damaged_versions(bytes, &mut random);
        for (number, version) in versions.into_iter().enumerate() {
            let (context, mut image) = (format!("{name:?}, version {number}"), sound.clone());
            match version {
                Some(bytes) => image.insert(name.clone(), bytes),
                None => image.remove(name),
            };
            restore(&library.db(), &image);
            let collection = Collection::open(&library.db()).expect(&context);
            let found = collection.check(&()).expect(&context);
            let named: Vec<_> = found.into_iter().map(|damage| damage.path).collect();
            assert_eq!(named, [library.db().join(name)], "{context}");
            drop(collection);
            // Most changes to the catalogue's header end alike, and a rebuild reads every picture.
            if held == 0 && number % 8 > 0 && number < 100 {
                continue;
            }
            restore(&library.db(), &image);
            let calls = column.calls.load(Relaxed);
            match search_anew(&library, &Scope::Everything, &column) {
                Ok(seen) => assert_eq!(seen, truth, "{context}"),
                Err(error) => assert!(matches!(error, Error::Corrupt { .. }), "{context}: {error}"),
            }
            let collection = Collection::open(&library.db()).unwrap();
            collection.check(&()).unwrap();
            collection.update(&Scope::Everything, &UpdateOptions::default(), &()).expect(&context);
            assert_eq!(search(&collection, &Scope::Everything, &column).unwrap(), truth);
            assert_eq!(column.calls.load(Relaxed) - calls, held, "{context}");
            assert_eq!(collection.check(&()).unwrap(), [], "{context}");
        }
    }
}

#[test]
fn searches_lose_nothing_while_two_others_write_and_merge() {
    let library = Library::new();
    let add = |folder: String, first: u64| {
        (0..5).for_each(|n| library.put(&format!("{folder}/{n}"), first + n));
        search_anew(&library, &library.scope(&folder), &Pixels::planes()).unwrap();
    };
    add("first".into(), 0);
    std::thread::scope(|scope| {
        let writers = [1000, 2000].map(|base| {
            scope.spawn(move || (0..12).for_each(|n| add(format!("{base}-{n}"), base + 5 * n)))
        });
        let (collection, mut most) = (Collection::open(&library.db()).unwrap(), 0);
        while writers.iter().any(|writer| !writer.is_finished()) {
            let seen = search(&collection, &Scope::Everything, &Pixels::planes()).unwrap();
            assert!(seen.len() >= most, "files were lost");
            assert!(seen.iter().all(|(path, n)| path.ends_with((n % 5).to_string())));
            most = seen.len();
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
    });
    let seen = search_anew(&library, &Scope::Everything, &Pixels::planes()).unwrap();
    assert_eq!(seen, library.truth(""));
}
