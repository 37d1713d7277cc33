//! The column of the index that holds each picture's k-tree.

use super::{stored_tree, symbols};
use crate::media::{Kind, Source, Tones};
use crate::store::{Column, Described, Layout, View};
use crate::{Picture, Result};

/// One tree serves every method, level and choice of features.
pub(super) struct Trees;

impl Column for Trees {
    fn id(&self) -> String {
        "within/1".into()
    }

    fn layout(&self) -> Layout {
        Layout::Records
    }

    fn accepts(&self, kind: Kind) -> bool {
        kind == Kind::Picture
    }

    fn tones(&self) -> Tones {
        Tones::Color
    }

    fn describe(&self, source: &Source) -> Result<Vec<Described>> {
        let pages = source.pictures(Tones::Color)?;
        let describe = |(number, picture): (usize, &Picture)| {
            let view = View::of_page(pages, number);
            let record = stored_tree(&symbols(picture, picture.bounds())?)?;
            Ok(Described { view, record, rows: Vec::new() })
        };
        pages.iter().enumerate().map(describe).collect()
    }
}
