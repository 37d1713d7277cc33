//! Lists folders. Links to files are followed; links to folders are not, so no walk can loop or
//! leave the folder that it was given.

use std::ffi::OsString;
use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};

use super::{MAX_DEPTH, Source, has_media_name};
use crate::{Error, Result};

/// What the file system says of a file without opening it. While it stays, so does the content.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Stamp {
    pub size: i64,
    /// Nanoseconds since 1970. Programs can set this one.
    pub modified: i64,
    /// The last change of status, which betrays an edit that kept size and time, and a reused inode.
    pub changed: i64,
    pub inode: i64,
}

impl Stamp {
    #[cfg(unix)]
    pub fn of(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        let nanoseconds =
            |seconds: i64, rest| seconds.wrapping_mul(1_000_000_000).wrapping_add(rest);
        Self {
            size: metadata.len() as i64,
            modified: nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
            changed: nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
            inode: metadata.ino() as i64,
        }
    }

    #[cfg(not(unix))]
    pub fn of(metadata: &Metadata) -> Self {
        let nanoseconds = |time: io::Result<std::time::SystemTime>| {
            let age = time.ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
            age.unwrap_or_default().as_nanos() as i64
        };
        let (modified, changed) =
            (nanoseconds(metadata.modified()), nanoseconds(metadata.created()));
        Self { size: metadata.len() as i64, modified, changed, inode: 0 }
    }

    /// The stamp of the file at `path`, or of the link there if it leads to no file.
    pub fn at(path: &Path) -> io::Result<Self> {
        let target = path.metadata().ok().filter(Metadata::is_file);
        Ok(Self::of(&target.map_or_else(|| path.symlink_metadata(), Ok)?))
    }

    /// Whether a path still holds what it did. FAT makes up new inodes at every mount, so they do
    /// not count.
    pub fn is_unchanged(&self, before: &Self) -> bool {
        Self { inode: before.inode, ..*self } == *before
    }

    /// Whether no other file can have had it. On FAT, whose clock ticks in hundredths of a second at
    /// best, a file may get the inode of its neighbour of the same size and time.
    pub fn is_distinctive(&self) -> bool {
        self.inode != 0 && self.changed % 10_000_000 != 0
    }

    /// Whether two paths are links to one file.
    pub fn is_same_file(&self, other: &Self) -> bool {
        self.inode != 0 && self == other
    }
}

/// What a folder holds, each part sorted by name.
#[derive(Default)]
pub(crate) struct Listing {
    /// Everything but folders. What could not be asked has the default stamp.
    pub files: Vec<(OsString, Stamp)>,
    pub folders: Vec<OsString>,
}

impl Listing {
    /// Lists a folder that lies `depth` below where the walk began.
    pub fn of(folder: &Path, depth: usize) -> io::Result<Self> {
        if depth > MAX_DEPTH {
            return Err(io::Error::other(format!("more than {MAX_DEPTH} folders deep")));
        }
        let mut listing = Self::default();
        for entry in folder.read_dir()? {
            let entry = entry?;
            let stamp = match entry.file_type() {
                Ok(kind) if kind.is_dir() => {
                    listing.folders.push(entry.file_name());
                    continue;
                }
                Ok(kind) if kind.is_symlink() => Stamp::at(&entry.path()),
                _ => entry.metadata().map(|metadata| Stamp::of(&metadata)),
            };
            listing.files.push((entry.file_name(), stamp.unwrap_or_default()));
        }
        listing.files.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        listing.folders.sort_unstable();
        Ok(listing)
    }
}

/// The media files in a folder and below it, sorted. A file that is named like media but holds
/// none is listed too, so that opening it reports why.
pub fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let (mut found, mut folders) = (Vec::new(), vec![(folder.to_owned(), 0)]);
    while let Some((folder, depth)) = folders.pop() {
        let listing = Listing::of(&folder, depth).map_err(Error::io(&folder))?;
        folders.extend(listing.folders.iter().map(|name| (folder.join(name), depth + 1)));
        let paths = listing.files.iter().map(|(name, _)| folder.join(name));
        found.extend(paths.filter(|path| {
            has_media_name(path) || !matches!(Source::open(path), Err(Error::NotMedia { .. }))
        }));
    }
    found.sort_unstable();
    Ok(found)
}
