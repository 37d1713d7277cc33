//! What an index holds, and what it has left out.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use super::update::count;
use super::{Collection, ColumnInfo, Problem, Scope, Summary};
use crate::Result;
use crate::json::path_field;
use crate::media::Kind;
use crate::store::{FORMAT_VERSION, Root, Roots};

/// A description of an index as it stands. The counts and lists of files are of one scope.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Info {
    /// The version of its layout.
    pub format: u32,
    /// The size of its files.
    pub bytes: u64,
    /// The working size of pictures, in megapixels.
    pub detail: f64,
    /// The paths that were indexed.
    pub roots: Vec<RootInfo>,
    /// Media files that are indexed and could be reached at the last update.
    pub indexed: u64,
    /// Media files that are kept although their disk or folder is away.
    pub offline: u64,
    /// All media files by kind, those that are offline or could not be decoded included.
    pub kinds: BTreeMap<Kind, u64>,
    /// The kinds of description.
    pub columns: Vec<ColumnInfo>,
    /// The files that are left out, wholly or in part, by cause and then by path.
    pub left_out: Vec<LeftOut>,
}

/// A path that was indexed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RootInfo {
    /// The path, absolute.
    #[serde(flatten, serialize_with = "path_field")]
    pub path: PathBuf,
    /// The globs that are excluded under it.
    pub exclude: Vec<String>,
}

/// A file that is not, or not wholly, in the index.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LeftOut {
    /// The file.
    #[serde(flatten, serialize_with = "path_field")]
    pub path: PathBuf,
    /// Why.
    #[serde(flatten)]
    pub problem: Problem,
}

impl Collection {
    /// Describes the index, without looking at the media. The paths of `scope` need not exist.
    pub fn info(&self, scope: &Scope) -> Result<Info> {
        let roots = &match scope {
            Scope::Everything => Roots::EVERYTHING,
            Scope::Paths(paths) => Roots::new(
                paths.iter().map(|path| Root::perhaps_gone(path)).collect::<Result<_>>()?,
            ),
        };
        self.store.read(|catalogue| {
            let (settings, columns) = (catalogue.settings()?, catalogue.columns()?);
            // A file that only some measure of `similar` has no use for is not left out.
            let any_standard = columns.iter().any(|column| column.1);
            let counted = columns.iter().filter(|column| column.1 == any_standard);
            let ids: Vec<_> = counted.map(|column| column.0).collect();
            let mut summary = Summary::default();
            count(catalogue, roots, &ids, &mut summary)?;
            let troubled = catalogue.troubled_media(roots, &ids)?;
            let mut left_out: Vec<_> = (catalogue.unopened(roots)?.into_iter().chain(troubled))
                .filter_map(|(path, problem)| Some(LeftOut { path: roots.shown(&path)?, problem }))
                .collect();
            left_out.sort_by(|a, b| (a.problem.cause, &a.path).cmp(&(b.problem.cause, &b.path)));
            let indexed_paths = settings.roots.into_iter();
            Ok(Info {
                format: FORMAT_VERSION,
                bytes: self.store.byte_len(),
                detail: settings.detail,
                roots: indexed_paths.map(|(path, exclude)| RootInfo { path, exclude }).collect(),
                indexed: summary.indexed,
                offline: summary.offline,
                kinds: catalogue.kinds(roots)?,
                columns: columns.into_iter().map(|column| column.2).collect(),
                left_out,
            })
        })
    }
}
