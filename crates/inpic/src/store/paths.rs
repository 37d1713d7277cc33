//! Paths as the catalogue keeps them, and the part of it that a search or an update is about.
//!
//! The catalogue holds absolute paths without links, as bytes. A folder's ends in a separator,
//! so that everything under it is one range of keys.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use crate::{Error, Result};

pub(super) fn bytes_of(path: &(impl AsRef<OsStr> + ?Sized)) -> &[u8] {
    path.as_ref().as_encoded_bytes()
}

pub(crate) fn path_from_bytes(bytes: Vec<u8>) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(&bytes).into_owned().into();
}

pub(super) fn folder_key(folder: &Path) -> Vec<u8> {
    folder.join("").into_os_string().into_encoded_bytes()
}

/// The key of a file's folder, and its name.
pub(super) fn file_key(file: &Path) -> (Vec<u8>, &[u8]) {
    (folder_key(file.parent().unwrap_or(file)), bytes_of(file.file_name().unwrap_or_default()))
}

/// The first key of the folders at and under `folder`, and the first key after them.
pub(super) fn folder_range(folder: &Path) -> [Vec<u8>; 2] {
    let first = folder_key(folder);
    let end = [&first[..first.len() - 1], &[MAIN_SEPARATOR as u8 + 1]].concat();
    [first, end]
}

/// Where the file system that holds `path` is mounted.
pub(super) fn mount_point(path: &Path) -> &Path {
    #[cfg(unix)]
    let volume =
        |path: &Path| path.metadata().ok().map(|found| std::os::unix::fs::MetadataExt::dev(&found));
    #[cfg(not(unix))]
    let volume = |path: &Path| path.exists();
    let own = volume(path);
    path.ancestors().take_while(|above| volume(above) == own).last().unwrap_or(path)
}

/// Whether nothing is mounted at what once was a mount point.
pub(crate) fn is_unplugged(mount: &Path) -> bool {
    !mount.exists() || mount_point(mount) != mount
}

/// A file or folder that the user named.
#[derive(Clone, Debug)]
pub(crate) struct Root {
    /// As it was typed.
    pub given: PathBuf,
    /// As the catalogue has it.
    pub path: PathBuf,
    pub is_folder: bool,
}

impl Root {
    /// A path that must exist. A link to a file keeps its own name.
    pub fn existing(given: &Path) -> Result<Self> {
        let is_folder = given.metadata().map_err(Error::io(given))?.is_dir();
        let path = std::path::absolute(given).and_then(|absolute| {
            match (absolute.parent(), absolute.file_name()) {
                (Some(folder), Some(name)) if !is_folder => Ok(folder.canonicalize()?.join(name)),
                _ => absolute.canonicalize(),
            }
        });
        Ok(Self { given: given.into(), path: path.map_err(Error::io(given))?, is_folder })
    }

    /// A path that may be gone, in which case it counts as a folder.
    pub fn perhaps_gone(given: &Path) -> Result<Self> {
        Self::existing(given).or_else(|error| {
            let absolute: PathBuf =
                std::path::absolute(given).map_err(Error::io(given))?.components().collect();
            let resolved = absolute.ancestors().find_map(|above| {
                Some(above.canonicalize().ok()?.join(absolute.strip_prefix(above).ok()?))
            });
            Ok(Self { given: given.into(), path: resolved.ok_or(error)?, is_folder: true })
        })
    }

    /// An SQL condition on `folders` and `files`, with the values of its `?1` and `?2`.
    pub(super) fn condition(&self) -> (&'static str, [Vec<u8>; 2]) {
        if self.is_folder {
            return ("folders.path >= ?1 AND folders.path < ?2", folder_range(&self.path));
        }
        let (folder, name) = file_key(&self.path);
        ("folders.path = ?1 AND files.name = ?2", [folder, name.into()])
    }
}

/// Roots of which none lies in another, or else the whole index.
#[derive(Clone, Debug)]
pub(crate) struct Roots(Option<BTreeMap<PathBuf, Root>>);

impl Roots {
    pub const EVERYTHING: Self = Self(None);

    pub fn new(mut roots: Vec<Root>) -> Self {
        roots.sort_by(|a, b| a.path.cmp(&b.path));
        roots.dedup_by(|inner, outer| inner.path.starts_with(&outer.path));
        Self(Some(roots.into_iter().map(|root| (root.path.clone(), root)).collect()))
    }

    pub fn is_everything(&self) -> bool {
        self.0.is_none()
    }

    /// None, if it is everything.
    pub fn iter(&self) -> impl Iterator<Item = &Root> {
        self.0.iter().flat_map(BTreeMap::values)
    }

    /// A path of the catalogue as the user would have typed it, if it is in scope.
    pub fn shown(&self, path: &Path) -> Option<PathBuf> {
        let Some(roots) = &self.0 else { return Some(path.into()) };
        let root = path.ancestors().find_map(|above| roots.get(above))?;
        let below = path.strip_prefix(&root.path).ok()?;
        Some(if below.as_os_str().is_empty() { root.given.clone() } else { root.given.join(below) })
    }
}
