//! The search of a collection for sound or video that resembles a query.

use crate::ktree::Work;
use crate::media::{Kind, Source};
use crate::store::{Column, Snapshot};
use crate::{Collection, Error, Neighbour, Progress, Result, Scope, sound, video, within};

impl Collection {
    /// The recordings in `scope`, to be ranked against queries of one kind: videos by their pictures
    /// for a video, and all sound for a sound. What the index lacks for that is described first.
    pub fn recordings(
        &self,
        scope: &Scope,
        kind: Kind,
        progress: &dyn Progress,
    ) -> Result<Recordings> {
        let column: &dyn Column = match kind {
            Kind::Sound => &sound::SoundSymbols,
            Kind::Video => &video::VideoSymbols,
            Kind::Picture => return Err(Error::Invalid("a picture is not a recording".into())),
        };
        Ok(Recordings { snapshot: self.prepare(scope, &[column], progress)?.remove(0), kind })
    }
}

/// Ranks the sounds or the videos of one state of an index, from any number of threads.
pub struct Recordings {
    snapshot: Snapshot,
    kind: Kind,
}

impl Recordings {
    /// The files that are most like `source` as wholes, nearest first: at most `limit` of them, and
    /// none farther than `threshold`.
    pub fn rank(
        &self,
        source: &Source,
        limit: Option<usize>,
        threshold: Option<f64>,
    ) -> Result<Vec<Neighbour>> {
        let query = match self.kind {
            Kind::Video => video::symbols_of(source)?,
            _ => sound::symbols_of(source)?,
        };
        super::rank(&self.snapshot, &query, limit, threshold)
    }

    /// The stretch of each file that is most like `source`, nearest first, and the work it took.
    pub fn rank_within(
        &self,
        source: &Source,
        options: &within::Options,
    ) -> Result<(Vec<Neighbour>, Work)> {
        options.search.validate()?;
        if options.features != within::Features::default() {
            return Err(Error::Invalid("features can be chosen for pictures only".into()));
        }
        match self.kind {
            Kind::Video => video::rank_within(&self.snapshot, source, options),
            _ => sound::rank_within(&self.snapshot, source, options),
        }
    }

    /// How many files in scope could not be described, and so are not searched.
    pub fn undescribed(&self) -> u64 {
        self.snapshot.undescribed
    }
}
