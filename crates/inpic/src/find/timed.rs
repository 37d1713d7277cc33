//! The part of a search that looks in sound and video.

use super::{Found, Options, Query};
use crate::media::{Kind, Source};
use crate::store::Snapshot;
use crate::{Error, Progress, Result, sound, video};

/// The sound and video in scope.
pub(super) struct Recordings {
    sounds: Snapshot,
    videos: Snapshot,
}

impl Recordings {
    pub fn new(mut snapshots: Vec<Snapshot>) -> Self {
        Self { sounds: snapshots.remove(0), videos: snapshots.remove(0) }
    }

    /// What a query of this kind is sought in.
    pub fn searched_for(&self, kind: Kind) -> Vec<&Snapshot> {
        match kind {
            Kind::Picture => vec![&self.videos],
            Kind::Sound => vec![&self.sounds],
            Kind::Video => vec![&self.sounds, &self.videos],
        }
    }

    /// Where videos show a picture. Places are in the pixels of `query`'s pattern.
    pub fn find_picture(
        &self,
        query: &Query,
        options: &Options,
        progress: &dyn Progress,
    ) -> Result<Found> {
        let found = video::find_picture(&self.videos, query, options, progress)?;
        Ok(Found { undescribed: self.videos.undescribed, ..found })
    }

    /// Where recordings hold a sound or a video. A video needs detail on one side only.
    pub fn find_clip(
        &self,
        query: &Source,
        options: &Options,
        progress: &dyn Progress,
    ) -> Result<Found> {
        if options.strict_color {
            return Err(Error::Invalid("colours are compared for picture queries only".into()));
        }
        let heard = sound::find(&self.sounds, query, progress);
        let hits = match heard {
            _ if query.kind() != Kind::Video => heard?,
            Err(Error::TooLittleDetail) => {
                video::find_clip(&self.videos, query, options.scan, progress)?
            }
            _ if self.videos.parts.is_empty() => heard?,
            _ => match (heard?, video::find_clip(&self.videos, query, options.scan, progress)) {
                (heard, Err(Error::TooLittleDetail)) => heard,
                (heard, seen) => [heard, seen?].concat(),
            },
        };
        let searched = self.searched_for(query.kind());
        let undescribed = searched.iter().map(|snapshot| snapshot.undescribed).max().unwrap_or(0);
        Ok(Found { hits, undescribed, ..Found::default() })
    }
}
