//! The globs that keep files and folders out of an index.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::store::Settings;
use crate::{Error, Result};

/// Each root's globs, and the index's own folder.
pub(super) struct Excludes {
    sets: Vec<(PathBuf, GlobSet)>,
    index: Option<PathBuf>,
}

/// A glob without a slash matches a name at any depth. One with a slash matches the path from the
/// root, or the absolute path.
pub(super) fn compile(globs: &[String]) -> Result<GlobSet> {
    let invalid = |error: globset::Error| Error::Invalid(error.to_string());
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        let glob = glob.trim_end_matches('/');
        let anchored = if glob.contains('/') {
            glob.trim_start_matches("./").into()
        } else {
            format!("**/{glob}")
        };
        GlobBuilder::new(glob).build().map_err(invalid)?;
        set.add(
            GlobBuilder::new(&anchored)
                .literal_separator(true)
                .case_insensitive(true)
                .build()
                .map_err(invalid)?,
        );
    }
    set.build().map_err(invalid)
}

impl Excludes {
    pub fn new(settings: &Settings, index: Option<&Path>) -> Result<Self> {
        let with_globs = settings.roots.iter().filter(|(_, globs)| !globs.is_empty());
        let sets = with_globs.map(|(root, globs)| Ok((root.clone(), compile(globs)?)));
        Ok(Self { sets: sets.collect::<Result<_>>()?, index: index.map(Path::to_owned) })
    }

    pub fn has_globs(&self) -> bool {
        !self.sets.is_empty()
    }

    pub fn matches(&self, path: &Path) -> bool {
        let by_glob = |(root, set): &(PathBuf, GlobSet)| {
            path.strip_prefix(root).is_ok_and(|below| set.is_match(below) || set.is_match(path))
        };
        self.index.as_deref() == Some(path) || self.sets.iter().any(by_glob)
    }
}
