//! Pictures to search, and which of them answer which query.
//!
//! A *file* gives one *item* to search among, or in a test of edited copies one for each edit too.
//! Items are numbered file after file. The files that are only queries come last and give none.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::edits::EDITS;
use super::judgements;
use crate::feature::WORKING_SIDE;
use crate::media::{Kind, Source, Tones, files_under};
use crate::{Error, Notice, Picture, Progress, Result};

/// The most pictures that edited copies are made of.
const MAX_ORIGINALS: usize = 150;

/// Where to learn which pictures belong together.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Labels {
    /// From the path itself if it is a CSV file, from its subfolders if they make two classes or
    /// more, or else from edited copies.
    #[default]
    Auto,
    /// From edited copies, whatever subfolders there are.
    Edits,
    /// From this CSV file, which names pictures by their paths from the folder.
    Judgements(PathBuf),
}

/// What makes a picture a right answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Truth {
    /// It is in the query's class.
    Classes,
    /// It was judged relevant to the query.
    Judgements,
    /// It is an edited copy of the query.
    Edits,
}

impl Truth {
    /// The same as a phrase.
    pub const fn summary(self) -> &'static str {
        match self {
            Self::Classes => "a right answer is a picture of the query's class",
            Self::Judgements => "a right answer is a picture judged relevant to the query",
            Self::Edits => "a right answer is an edited copy of the query",
        }
    }
}

/// Pictures, queries and right answers. Opening one decodes nothing.
#[derive(Clone, Debug)]
pub struct TestSet {
    pub(super) path: PathBuf,
    pub(super) truth: Truth,
    pub(super) files: Vec<File>,
    /// How many of the files are searched.
    pub(super) searched: usize,
    pub(super) groups: Vec<Group>,
    /// Each has a right answer other than itself.
    pub(super) queries: Vec<Query>,
}

#[derive(Clone, Debug)]
pub(super) struct File {
    pub path: PathBuf,
    /// Kept by those who go over the pictures many times.
    pub pixels: Option<Arc<Picture>>,
}

/// The searched files that answer some queries, in order.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Group {
    pub name: String,
    pub files: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Query {
    pub file: usize,
    pub group: usize,
}

impl TestSet {
    /// The test that a folder of pictures, or a CSV file that names some, makes.
    pub fn open(path: &Path, labels: &Labels) -> Result<Self> {
        let is_folder = path.metadata().map_err(Error::io(path))?.is_dir();
        let set = match labels {
            Labels::Auto if !is_folder => {
                judgements::read(path, path.parent().unwrap_or(path), Vec::new())?
            }
            Labels::Judgements(table) => judgements::read(table, path, pictures_under(path)?)?,
            Labels::Edits => Self::of_edits(path, pictures_under(path)?),
            Labels::Auto => {
                let paths = pictures_under(path)?;
                let classes = subfolders(path, &paths);
                if classes.len() > 1 && classes.iter().any(|class| class.files.len() > 1) {
                    Self::of_groups(path, Truth::Classes, paths, classes)
                } else {
                    Self::of_edits(path, paths)
                }
            }
        };
        set.keeping(|_| true).usable()
    }

    /// What makes a picture a right answer.
    pub fn truth(&self) -> Truth {
        self.truth
    }

    /// A set in which every file is searched, and each member of a group is a query for the rest.
    pub(super) fn of_groups(
        path: &Path,
        truth: Truth,
        paths: Vec<PathBuf>,
        groups: Vec<Group>,
    ) -> Self {
        let queries = groups.iter().enumerate().flat_map(|(group, members)| {
            members.files.iter().map(move |&file| Query { file, group })
        });
        Self {
            path: path.into(),
            truth,
            searched: paths.len(),
            files: paths.into_iter().map(|path| File { path, pixels: None }).collect(),
            queries: queries.collect(),
            groups,
        }
    }

    fn of_edits(path: &Path, mut paths: Vec<PathBuf>) -> Self {
        fastrand::Rng::with_seed(0).shuffle(&mut paths);
        paths.truncate(MAX_ORIGINALS);
        let groups = (0..paths.len()).map(|file| Group { name: String::new(), files: vec![file] });
        Self::of_groups(path, Truth::Edits, paths, groups.collect())
    }

    /// The set, unless it cannot tell a good ranking from a bad one.
    pub(super) fn usable(self) -> Result<Self> {
        let fault = if self.searched < 2 {
            "a test needs two pictures or more that can be read"
        } else if self.queries.is_empty() {
            "no query has a relevant picture other than itself"
        } else if self.queries.iter().all(|q| self.groups[q.group].files.len() == self.searched) {
            "every picture is relevant to every query, so all measures would be perfect"
        } else {
            return Ok(self);
        };
        Err(Error::Invalid(format!("{}: {fault}", self.path.display())))
    }

    /// The items that a file gives.
    pub(super) fn copies(&self) -> usize {
        if self.truth == Truth::Edits { 1 + EDITS.len() } else { 1 }
    }

    pub(super) fn items(&self) -> usize {
        self.searched * self.copies()
    }

    /// The item that is the query's own picture, if that is searched.
    pub(super) fn own_item(&self, query: Query) -> Option<usize> {
        (query.file < self.searched).then(|| query.file * self.copies())
    }

    /// The items that answer a query, in order, without its own.
    pub(super) fn relevant(&self, query: Query) -> impl Iterator<Item = usize> {
        let (copies, own) = (self.copies(), self.own_item(query));
        let files = self.groups[query.group].files.iter();
        files
            .flat_map(move |file| file * copies..(file + 1) * copies)
            .filter(move |&item| Some(item) != own)
    }

    /// The items of a file whose pixels are `picture`.
    pub(super) fn items_of<'a>(
        &self,
        picture: &'a Picture,
    ) -> impl Iterator<Item = Cow<'a, Picture>> {
        let edited = EDITS.iter().map(|edit| Cow::Owned((edit.apply)(picture)));
        std::iter::once(Cow::Borrowed(picture)).chain(edited).take(self.copies())
    }
}

impl File {
    /// Its first page at the working size. If there is none, `progress` is told why.
    pub fn read(&self, progress: &dyn Progress) -> Option<Arc<Picture>> {
        let decode = || -> Result<_> {
            let source = Source::open(&self.path)?;
            Ok(Arc::new(source.picture(Tones::Color)?.fitted(WORKING_SIDE).into_owned()))
        };
        let left_out = |cause: Error| {
            progress.notice(&Notice::LeftOut { path: self.path.clone(), problem: cause.into() });
        };
        self.pixels.clone().or_else(|| decode().map_err(left_out).ok())
    }
}

/// The pictures under `folder`, but for hidden ones, such as a file manager's thumbnails.
fn pictures_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = files_under(folder)?;
    paths.retain(|path| {
        let mut names = path.strip_prefix(folder).unwrap_or(path).iter();
        !names.any(|name| name.as_encoded_bytes().starts_with(b"."))
            && !Source::open(path).is_ok_and(|source| source.kind() != Kind::Picture)
    });
    Ok(paths)
}

fn subfolders(folder: &Path, paths: &[PathBuf]) -> Vec<Group> {
    let mut classes = BTreeMap::<_, Vec<usize>>::new();
    for (file, path) in paths.iter().enumerate() {
        let above = path.strip_prefix(folder).ok().and_then(Path::parent);
        if let Some(name) = above.and_then(|above| above.iter().next()) {
            classes.entry(name).or_default().push(file);
        }
    }
    classes
        .into_iter()
        .map(|(name, files)| Group { name: name.display().to_string(), files })
        .collect()
}
