//! What the store keeps of a file, without knowing what it means.

use crate::media::{Kind, Source, Tones};
use crate::{Picture, Result, TimeRange};

/// One kind of description, such as the anchors of pictures or one measure's trees.
///
/// `describe` is called from many threads at once, each with its own source.
pub(crate) trait Column: Sync {
    /// Names the recipe, with its version and settings. What one id has stored is never made again.
    fn id(&self) -> String;

    fn layout(&self) -> Layout;

    /// Whether files of this kind are to be described.
    fn accepts(&self, kind: Kind) -> bool;

    /// What `describe` asks of [`Source::pictures`].
    fn tones(&self) -> Tones;

    /// The views of a file. A picture that yields none is reported as having too little detail.
    fn describe(&self, source: &Source) -> Result<Vec<Described>>;
}

/// How the [`Described::rows`] of a column are arranged in a segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    /// There are no rows.
    Records,
    /// Each view has `width` bytes. They are stored transposed: byte j of all views together.
    Planes { width: usize },
    /// Each view has any number of entries: a key below `keys` (`u32`, little-endian), `planes`
    /// bytes and `tail` bytes. They are stored by key.
    Postings { keys: usize, planes: usize, tail: usize },
}

/// A picture, a page, a frame or a span of sound.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct View {
    pub width: u32,
    pub height: u32,
    pub page: Option<u32>,
    pub time: Option<TimeRange>,
}

impl View {
    /// The page with this number, counted from 0.
    pub fn of_page(pages: &[Picture], number: usize) -> Self {
        let page = (pages.len() > 1).then_some(number as u32 + 1);
        Self { width: pages[number].width(), height: pages[number].height(), page, time: None }
    }
}

/// What a column makes of one view.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Described {
    pub view: View,
    /// Any bytes, read back by view at an address that is a multiple of 8.
    pub record: Vec<u8>,
    /// What a search scans, as the column's [`Layout`] says.
    pub rows: Vec<u8>,
}

/// BLAKE3 of a file's bytes: one name for all its copies, on every machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ContentHash(pub [u8; 32]);
