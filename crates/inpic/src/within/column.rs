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
        let describe = |(picture, number): (&Picture, u32)| {
            let page = (pages.len() > 1).then_some(number);
            let view = View { width: picture.width(), height: picture.height(), page, time: None };
            let record = stored_tree(&symbols(picture, picture.bounds())?)?;
            Ok(Described { view, record, rows: Vec::new() })
        };
        pages.iter().zip(1..).map(describe).collect()
    }
}
