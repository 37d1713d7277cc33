//! The part of a search that looks in sound and video.

use super::{Found, Options, Query};
use crate::media::{Kind, Source};
use crate::store::{Column, Snapshot};
use crate::{Progress, Result, sound};

/// What is kept of recordings, in the order that [`Recordings::new`] takes their snapshots.
pub(super) fn columns() -> Vec<Box<dyn Column>> {
    vec![Box::new(sound::Sounds)]
}

/// The sound and video in scope.
pub(super) struct Recordings {
    sounds: Snapshot,
}

impl Recordings {
    pub fn new(mut snapshots: Vec<Snapshot>) -> Self {
        Self { sounds: snapshots.remove(0) }
    }

    /// What a query of this kind is sought in.
    pub fn searched_for(&self, kind: Kind) -> Vec<&Snapshot> {
        if kind == Kind::Picture { Vec::new() } else { vec![&self.sounds] }
    }

    /// Where videos show a picture. Places are in the pixels of `query`'s pattern.
    pub fn find_picture(
        &self,
        _query: &Query,
        _options: &Options,
        _progress: &dyn Progress,
    ) -> Result<Found> {
        Ok(Found::default())
    }

    /// Where recordings hold a sound or a video.
    pub fn find_clip(
        &self,
        query: &Source,
        _options: &Options,
        _progress: &dyn Progress,
    ) -> Result<Found> {
        Ok(Found {
            hits: sound::find(&self.sounds, query)?,
            undescribed: self.sounds.undescribed,
            ..Found::default()
        })
    }
}
