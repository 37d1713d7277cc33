//! The pairs among sounds and videos.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use super::files::Match;
use super::stock::Stock;
use super::{Pair, Side};
use crate::store::{Column, ContentHash, Snapshot};
use crate::{Progress, Relation, Result, TimeRange, sound, timeline, video};

/// The length of each recording, in seconds.
type Lengths = HashMap<ContentHash, f64>;

/// What is kept of recordings.
pub(super) fn columns<'a>() -> impl Iterator<Item = &'a dyn Column> {
    [&sound::Sounds as &dyn Column, &video::Videos].into_iter()
}

/// Takes the recordings out of `stocks`, and compares them.
pub(super) fn matches(
    stocks: &mut [Stock],
    min_shared: f64,
    progress: &dyn Progress,
) -> Result<Vec<Match>> {
    let [sounds, videos] = [(); 2].map(|()| {
        let mut snapshot = stocks[0].recordings.remove(0);
        if let Some(second) = stocks.get_mut(1) {
            snapshot.parts.append(&mut second.recordings.remove(0).parts);
        }
        snapshot
    });
    if sounds.parts.is_empty() && videos.parts.is_empty() {
        return Ok(Vec::new());
    }
    progress.stage("comparing recordings", None);
    let (heard_s, seen_s) = (lengths_s(&sounds)?, lengths_s(&videos)?);
    let heard = sound::pairs(&sounds, progress)?.into_iter();
    let heard = heard.map(|pair| matched(&beside_pictures(pair, &seen_s), &heard_s));
    let seen = video::pairs(&videos, progress)?.into_iter();
    let seen = seen.map(|pair| matched(&pair, &seen_s));
    // Where both match, the pictures are reported.
    let found: BTreeMap<_, _> = (heard.chain(seen))
        .filter(|it| it.pair.shared.max(it.pair.query_shared) >= min_shared)
        .map(|it| {
            let [a, b] = it.contents;
            ((a.min(b), a.max(b)), it)
        })
        .collect();
    // A match counts in whichever direction its contents have files.
    let is_between = stocks.len() > 1;
    let directions = |it: Match| is_between.then(|| it.reversed()).into_iter().chain([it]);
    Ok(found.into_values().flat_map(directions).collect())
}

/// Sound alone makes no copy of a video: its pictures are something that the other file lacks.
fn beside_pictures(mut pair: timeline::Pair, videos: &Lengths) -> timeline::Pair {
    let in_space = match [pair.query, pair.shared.content].map(|it| videos.contains_key(&it)) {
        [false, false] => Relation::Copy,
        [false, true] => Relation::Crop,
        [true, false] => Relation::Inset,
        [true, true] => Relation::Overlap,
    };
    pair.shared.relation = timeline::combined(in_space, pair.shared.relation);
    pair
}

fn matched(pair: &timeline::Pair, lengths_s: &Lengths) -> Match {
    let (contents, shared) = ([pair.query, pair.shared.content], &pair.shared);
    let lengths_s = contents.map(|content| lengths_s[&content]);
    let share = |span: TimeRange, length_s: f64| (span.end - span.start) / length_s.max(1e-3);
    let shares =
        [share(shared.stretch.query, lengths_s[0]), share(shared.stretch.file, lengths_s[1])];
    let richer = match shared.relation {
        Relation::Identical | Relation::Copy => {
            shared.placement.and_then(|placement| Side::greater([1.0, placement.scale]))
        }
        Relation::Crop => Some(Side::Path),
        Relation::Inset => Some(Side::Query),
        Relation::Overlap => Side::greater(lengths_s),
    };
    Match { contents, pair: Pair::new(shared.hit(PathBuf::new()), None, shares), richer }
}

fn lengths_s(snapshot: &Snapshot) -> Result<Lengths> {
    let mut lengths_s = HashMap::new();
    for (content, part, views) in timeline::contents(snapshot)? {
        let mut end = 0.0f64;
        for view in views {
            end = end.max(snapshot.parts[part].segment.view(view)?.time.unwrap_or_default().end);
        }
        lengths_s.insert(content, end);
    }
    Ok(lengths_s)
}
