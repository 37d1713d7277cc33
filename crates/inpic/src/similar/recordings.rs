//! Sound and video, whole or by their best stretch.

use super::{Answer, Options, Stats};
use crate::ktree::Work;
use crate::media::{Kind, Source};
use crate::store::{Column, Snapshot};
use crate::{Error, Result, sound};

/// What recordings of `kind` are compared by.
pub(super) fn column(kind: Kind) -> Option<&'static dyn Column> {
    match kind {
        Kind::Sound => Some(&sound::SoundSymbols),
        Kind::Picture | Kind::Video => None,
    }
}

pub(super) fn check(options: &Options) -> Result<()> {
    if options.region.is_some() {
        return Err(Error::Invalid("a region applies to pictures, not to sound or video".into()));
    }
    options.refuse_delta("sound or video")
}

pub(super) fn search(snapshot: &Snapshot, source: &Source, options: &Options) -> Result<Answer> {
    let (limit, threshold) = (Some(options.goal.k), options.goal.threshold);
    let (neighbours, work) = match options.windows() {
        Some(windows) => sound::rank_within(snapshot, source, &windows.search)?,
        None => (sound::rank(snapshot, source, limit, threshold)?, Work::default()),
    };
    Ok(Answer {
        neighbours,
        unread: Vec::new(),
        undescribed: snapshot.undescribed,
        stats: Stats::Recordings(work),
    })
}
