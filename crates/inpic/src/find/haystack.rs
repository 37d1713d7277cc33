//! The pictures that a query is searched in: those of an index, or one that is in none.

use std::path::PathBuf;

use super::{Located, Occurrence, Query};
use crate::align::{Fit, Warp};
use crate::fragment::{Fragments, LAYOUT};
use crate::media::{Source, Tones};
use crate::store::{Column, ContentHash, Part, Segment, Snapshot, View};
use crate::{Picture, Relation, Result};

/// Described pictures, and the way to their own pixels.
pub(crate) struct Haystack<'a> {
    origin: Origin<'a>,
    /// What they were described with.
    pub detail_megapixels: f64,
    /// Whether they are a few files that the user named.
    pub is_named: bool,
}

enum Origin<'a> {
    Stored(&'a Snapshot),
    Lone(&'a Source, [Part; 1]),
}

impl<'a> Haystack<'a> {
    /// A snapshot of the column [`Fragments`].
    pub fn stored(snapshot: &'a Snapshot, detail_megapixels: f64) -> Self {
        Self { origin: Origin::Stored(snapshot), detail_megapixels, is_named: false }
    }

    pub fn named(self, is_named: bool) -> Self {
        Self { is_named, ..self }
    }

    /// Describes one picture, or the pages of one file.
    pub fn lone(source: &'a Source, detail_megapixels: f64) -> Result<Self> {
        let views = Fragments { detail_megapixels }.describe(source)?;
        let segment = Segment::in_memory(LAYOUT, &[(ContentHash::default(), views)])?;
        Ok(Self {
            origin: Origin::Lone(source, [Part::whole(segment)]),
            detail_megapixels,
            is_named: true,
        })
    }

    pub fn parts(&self) -> &[Part] {
        match &self.origin {
            Origin::Stored(snapshot) => &snapshot.parts,
            Origin::Lone(_, parts) => parts,
        }
    }

    /// The paths that hold a content, as results show them.
    pub fn paths(&self, content: ContentHash) -> Result<Vec<PathBuf>> {
        Ok(match &self.origin {
            Origin::Stored(snapshot) => {
                snapshot.files(content)?.into_iter().map(|file| file.shown).collect()
            }
            Origin::Lone(source, _) => vec![source.name().into()],
        })
    }

    /// The query's own bytes, if they are among the files. Anchors miss a picture that is all
    /// stripes or tiles, even whole.
    pub(super) fn own_copy(&self, query: &Query) -> Result<Option<Located>> {
        let (Origin::Stored(snapshot), Some(content)) = (&self.origin, query.content()) else {
            return Ok(None);
        };
        let files = snapshot.files(content)?;
        if files.is_empty() {
            return Ok(None);
        }
        let size @ [width, height] = query.pattern.size();
        let (same, area) = (Warp::scaled([1.0; 2], [0.0; 2]), query.pattern.area());
        let occurrence = Occurrence {
            fit: Fit::upright(same, area, 1.0, area.size(), [size; 2]),
            score: 1.0,
            relation: Relation::Identical,
            confirmed: files.iter().any(|file| file.open().is_ok()),
        };
        Ok(Some(Located { content, view: View { width, height, ..View::default() }, occurrence }))
    }

    /// Runs `work` on the pages of a content, which are none if no file with it can be read.
    /// They hold a share of the memory budget, so `work` must not hand work to other threads.
    pub fn with_pages<T>(
        &self,
        content: ContentHash,
        tones: Tones,
        work: impl FnOnce(&[Picture]) -> T,
    ) -> Result<T> {
        let snapshot = match &self.origin {
            Origin::Stored(snapshot) => snapshot,
            Origin::Lone(source, _) => return Ok(work(source.pictures(tones)?)),
        };
        for source in snapshot.files(content)?.iter().filter_map(|file| file.open().ok()) {
            let _room = source.reserve_memory(tones);
            if let Ok(pages) = source.pictures(tones) {
                return Ok(work(pages));
            }
        }
        Ok(work(&[]))
    }
}
