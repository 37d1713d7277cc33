//! Looks a passage's landmarks up. Those that agree on one lag propose a place.

use super::column::CHUNK;
use super::landmark::Landmark;
use crate::Result;
use crate::store::{ContentHash, Snapshot};

/// Fewer landmarks than this agree by chance all over.
const MIN_VOTES: usize = 3;
/// Added to a lag to keep it from being negative: more frames than any query has.
const LAG_BIAS: u64 = 1 << 28;
const VIEW_BITS: u32 = 24;

/// A place where a recording may hold a passage.
#[derive(Clone, Copy, Debug)]
pub(super) struct Proposal {
    pub content: ContentHash,
    /// The part of the snapshot, and any view there of the recording.
    pub part: usize,
    pub view: usize,
    /// The recording's frame less the query's, give or take one.
    pub lag: isize,
    pub votes: usize,
}

/// What these landmarks, sorted by name, propose.
pub(super) fn proposals(snapshot: &Snapshot, landmarks: &[Landmark]) -> Result<Vec<Proposal>> {
    let (mut proposals, mut votes) = (Vec::new(), Vec::new());
    for (number, part) in snapshot.parts.iter().enumerate() {
        let segment = &part.segment;
        votes.clear();
        for same in landmarks.chunk_by(|a, b| (a.key, a.check) == (b.key, b.check)) {
            let list = segment.postings(same[0].key.into())?;
            for (entry, &check) in list.planes[..list.len].iter().enumerate() {
                if check == same[0].check && part.contains(list.view(entry)) {
                    // A recording's views are consecutive, so they share one lag in the segment.
                    let view = list.view(entry) as u64;
                    let frame = view * CHUNK as u64 + u64::from(list.tail(entry)[0]) + LAG_BIAS;
                    votes.extend(
                        same.iter().map(|one| (frame - u64::from(one.frame)) << VIEW_BITS | view),
                    );
                }
            }
        }
        votes.sort_unstable();
        let view_of = |vote: u64| (vote % (1 << VIEW_BITS)) as usize;
        for mut rest in votes.chunk_by(|a, b| a >> VIEW_BITS == b >> VIEW_BITS) {
            while rest.len() >= MIN_VOTES {
                let view = view_of(rest[0]);
                let views = segment.siblings(view)?;
                let votes = rest.partition_point(|&vote| view_of(vote) < views.end).max(1);
                let start = LAG_BIAS as i64 + (views.start * CHUNK) as i64;
                let lag = ((rest[0] >> VIEW_BITS) as i64 - start) as isize;
                if votes >= MIN_VOTES {
                    let content = segment.content(view)?;
                    proposals.push(Proposal { content, part: number, view, lag, votes });
                }
                rest = &rest[votes..];
            }
        }
    }
    Ok(proposals)
}
