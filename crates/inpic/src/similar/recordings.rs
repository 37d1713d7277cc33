//! Sound and video, whole or by their best stretch.

use super::{Answer, Options, Stats};
use crate::ktree::Work;
use crate::media::{Kind, Source};
use crate::store::{Column, Snapshot};
use crate::{Error, Result, sound, timeline, video};

/// What recordings of `kind` are compared by.
pub(super) fn column(kind: Kind) -> Option<&'static dyn Column> {
    match kind {
        Kind::Sound => Some(&sound::SoundSymbols),
        Kind::Video => Some(&video::VideoSymbols),
        Kind::Picture => None,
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
    let is_video = source.kind() == Kind::Video;
    let (neighbours, work) = match options.windows() {
        Some(windows) if is_video => video::rank_within(snapshot, source, &windows)?,
        Some(windows) => sound::rank_within(snapshot, source, &windows)?,
        None => {
            let symbols = if is_video { video::symbols_of } else { sound::symbols_of };
            (timeline::rank(snapshot, &symbols(source)?, limit, threshold)?, Work::default())
        }
    };
    Ok(Answer {
        neighbours,
        unread: Vec::new(),
        undescribed: snapshot.undescribed,
        stats: Stats::Recordings(work),
    })
}
