//! The folder of an index. Only files with the index's own names are ever written or removed.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use memmap2::Mmap;

use super::manifest::{Manifest, Settings};
use super::seam::{self, Step, Watched};
use super::{FORMAT_VERSION, Segment};
use crate::media::walk::Stamp;
use crate::{Error, Notice, Progress, Result};

const MANIFEST: &str = "inpic-index";
const NEW_MANIFEST: &str = "inpic-index.new";
const CATALOGUE: &str = "inpic-catalogue";
const LOCK: &str = "inpic-lock";
/// Left by whoever meets damage, so that the next update looks for it.
const DAMAGE_NOTE: &str = "inpic-damaged";

/// The error for a damaged file of an index. It also leaves a note for the next update.
pub(super) fn damage(path: &Path, reason: impl Into<String>) -> Error {
    if let Some(dir) = path.parent().filter(|dir| dir.is_absolute() && dir.join(LOCK).exists()) {
        Disk { dir: dir.into(), writable: true }.note_damage();
    }
    Error::Corrupt { path: path.into(), reason: reason.into() }
}

/// The right to write. The system takes it back when the file is closed, or its process dies.
pub(super) struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        let _holder_is_only_a_courtesy = self.0.set_len(0);
    }
}

fn segment_id(name: &str) -> Option<i64> {
    let id = i64::from_str_radix(name.strip_suffix(".seg")?, 16).ok()?;
    (name == segment_name(id)).then_some(id)
}

fn segment_name(id: i64) -> String {
    format!("{id:016x}.seg")
}

#[derive(Clone)]
pub(super) struct Disk {
    dir: PathBuf,
    writable: bool,
}

impl Disk {
    /// Makes the folder, for its owner alone, or makes sure that it is an index of this format.
    pub fn claim(given: &Path) -> Result<Self> {
        let refuse = |reason| Err(Error::Incompatible { path: given.into(), reason });
        if given.is_file() {
            return refuse("an index is a folder, and this is a file".into());
        }
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(given).map_err(Error::io(given))?;
        let dir = given.canonicalize().map_err(Error::io(given))?;
        let mut disk = Self { dir, writable: false };
        match disk.manifest()? {
            Some(Manifest::OtherVersion(version)) => {
                let age = if version > FORMAT_VERSION { "a newer" } else { "an older" };
                return refuse(format!(
                    "this index is from {age} release of inpic (format {version}, not {FORMAT_VERSION}); use that release or another folder"
                ));
            }
            Some(_) => {}
            None => {
                let names = disk.names()?;
                let is_own = |name: &String| {
                    [MANIFEST, NEW_MANIFEST, CATALOGUE, LOCK].contains(&name.as_str())
                };
                let is_foreign =
                    |name: &&String| !["lost+found", ".DS_Store"].contains(&name.as_str());
                if let Some(other) =
                    names.iter().find(is_foreign).filter(|_| !names.iter().any(is_own))
                {
                    return refuse(format!(
                        "not an index: it holds other files, such as {other}; name a new or empty folder"
                    ));
                }
            }
        }
        disk.writable = disk.lock_file().is_ok();
        Ok(disk)
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn is_writable(&self) -> bool {
        self.writable
    }

    pub fn catalogue(&self) -> PathBuf {
        self.dir.join(CATALOGUE)
    }

    fn names(&self) -> Result<Vec<String>> {
        let name =
            |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into_owned());
        self.dir
            .read_dir()
            .and_then(|entries| entries.map(name).collect())
            .map_err(Error::io(&self.dir))
    }

    fn lock_file(&self) -> io::Result<File> {
        private().write(true).create(true).truncate(false).open(self.dir.join(LOCK))
    }

    /// Waits to be the only writer.
    pub fn lock(&self, progress: &dyn Progress) -> Result<Lock> {
        let path = self.dir.join(LOCK);
        let mut file = self.lock_file().map_err(|cause| {
            let cause = io::Error::new(
                cause.kind(),
                format!("the index must be updated but cannot be written: {cause}"),
            );
            Error::io(&self.dir)(cause)
        })?;
        let (start, mut told) = (Instant::now(), false);
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(cause)) => return Err(Error::io(&path)(cause)),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(5)),
            }
            if start.elapsed() > Duration::from_secs(2) {
                if !std::mem::replace(&mut told, true) {
                    let process =
                        fs::read_to_string(&path).ok().and_then(|text| text.trim().parse().ok());
                    progress.notice(&Notice::Waiting { process });
                }
                progress.check_cancelled()?;
            }
        }
        // Only a courtesy to those who wait, and a full disk must not stop `forget`.
        let _ = file.write_all(format!("{:<10}\n", std::process::id()).as_bytes());
        Ok(Lock(file))
    }

    pub fn note_damage(&self) {
        // An index that cannot take the note cannot be repaired either.
        if !self.has_damage_note()
            && private().write(true).create_new(true).open(self.dir.join(DAMAGE_NOTE)).is_ok()
        {
            let _ = self.sync();
        }
    }

    pub fn has_damage_note(&self) -> bool {
        self.dir.join(DAMAGE_NOTE).exists()
    }

    pub fn clear_damage_note(&self) -> Result<()> {
        remove(&self.dir.join(DAMAGE_NOTE))
    }

    pub fn remove_catalogue(&self) -> Result<()> {
        ["", "-wal", "-shm", "-journal"]
            .iter()
            .try_for_each(|end| remove(&self.dir.join(format!("{CATALOGUE}{end}"))))
    }

    pub fn byte_len(&self) -> u64 {
        let files = self.dir.read_dir().into_iter().flatten();
        files.filter_map(|file| Some(file.ok()?.metadata().ok()?.len())).sum()
    }

    /// The manifest's copy of the settings.
    pub fn settings(&self) -> Result<Settings> {
        let reason = match self.manifest()? {
            Some(Manifest::Current(settings)) => return Ok(settings),
            Some(_) => "the file fails its checksum",
            None => "the file is missing",
        };
        Err(damage(&self.dir.join(MANIFEST), reason))
    }

    pub fn has_manifest(&self) -> bool {
        self.dir.join(MANIFEST).exists()
    }

    pub fn manifest(&self) -> Result<Option<Manifest>> {
        let path = self.dir.join(MANIFEST);
        match fs::read(&path) {
            Ok(bytes) => Ok(Some(Manifest::parse(&bytes))),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(Error::io(&path)(cause)),
        }
    }

    /// Replaces the manifest, unless it already says this.
    pub fn write_manifest(&self, settings: &Settings) -> Result<()> {
        if matches!(self.manifest()?, Some(Manifest::Current(written)) if written == *settings) {
            return Ok(());
        }
        let (new, text) = (self.dir.join(NEW_MANIFEST), Manifest::text(settings));
        self.write_file(&new, &|out, path| {
            out.write_all(text.as_bytes()).map_err(Error::io(path))
        })?;
        let rename = |()| fs::rename(&new, self.dir.join(MANIFEST));
        seam::before(Step::Write, &new).and_then(rename).map_err(Error::io(&new))?;
        self.sync()
    }

    /// In order of age.
    pub fn segment_ids(&self) -> Result<Vec<i64>> {
        let mut ids: Vec<_> = self.names()?.iter().filter_map(|name| segment_id(name)).collect();
        ids.sort_unstable();
        Ok(ids)
    }

    pub fn segment_path(&self, id: i64) -> PathBuf {
        self.dir.join(segment_name(id))
    }

    /// When a segment's file was last written; 0 if it is gone.
    pub fn segment_time(&self, id: i64) -> i64 {
        Stamp::at(&self.segment_path(id)).unwrap_or_default().modified
    }

    pub fn write_segment(&self, id: i64, fill: Fill) -> Result<Segment> {
        self.write_file(&self.segment_path(id), fill)?;
        self.sync()?;
        self.open_segment(id)
    }

    pub fn open_segment(&self, id: i64) -> Result<Segment> {
        let path = self.segment_path(id);
        let file = File::open(&path).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => {
                Error::Corrupt { path: path.clone(), reason: "the file is missing".into() }
            }
            _ => Error::io(&path)(cause),
        })?;
        // SAFETY: the file is the index's own, and is never written again once it has been synced.
        let bytes = unsafe { Mmap::map(&file) }.map_err(Error::io(&path))?;
        Segment::new(path, bytes)
    }

    /// Removes what a merge replaced, and what a writer that died left behind.
    pub fn remove_segments(&self, is_listed: impl Fn(i64) -> bool) -> Result<()> {
        let mut unlisted = self.segment_ids()?.into_iter().filter(|&id| !is_listed(id));
        unlisted.try_for_each(|id| remove(&self.segment_path(id)))
    }

    /// Writes and syncs a file, or leaves none.
    fn write_file(&self, path: &Path, fill: Fill) -> Result<()> {
        let file = private()
            .write(true)
            .create(true)
            .truncate(true)
            .open(path)
            .map_err(Error::io(path))?;
        let mut file = Watched(&file, path);
        let written = fill(&mut file, path).and_then(|()| file.flush().map_err(Error::io(path)));
        written.inspect_err(|_| drop(remove(path)))
    }

    /// Makes the folder's names last, which must happen before a commit relies on them.
    fn sync(&self) -> Result<()> {
        if cfg!(unix) {
            File::open(&self.dir)
                .and_then(|dir| Watched(&dir, &self.dir).flush())
                .map_err(Error::io(&self.dir))?;
        }
        Ok(())
    }
}

/// Writes the bytes of a file, whose path it is told for its messages.
pub(super) type Fill<'a> = &'a dyn Fn(&mut dyn Write, &Path) -> Result<()>;

/// An index holds small copies of private pictures, so its files are for their owner alone.
pub(super) fn private() -> fs::OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

fn remove(path: &Path) -> Result<()> {
    match seam::before(Step::Write, path).and_then(|()| fs::remove_file(path)) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(Error::io(path)(cause)),
        _ => Ok(()),
    }
}
