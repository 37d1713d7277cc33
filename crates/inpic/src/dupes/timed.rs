//! The pairs among sounds and videos.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use super::files::Match;
use super::stock::Stock;
use super::{Pair, Side};
use crate::store::{Column, ContentHash, Snapshot};
use crate::{Progress, Relation, Result, TimeRange, sound, timeline};

type Search = fn(&Snapshot) -> Result<Vec<timeline::Pair>>;

/// What is kept of recordings, and how its pairs are found. A later medium's pair replaces an
/// earlier one's.
const MEDIA: [(&dyn Column, Search); 1] = [(&sound::Sounds, sound::pairs)];

pub(super) fn columns<'a>() -> impl Iterator<Item = &'a dyn Column> {
    MEDIA.into_iter().map(|(column, _)| column as &dyn Column)
}

/// Takes the recordings out of `stocks`, and compares them.
pub(super) fn matches(
    stocks: &mut [Stock],
    min_shared: f64,
    progress: &dyn Progress,
) -> Result<Vec<Match>> {
    let mut found = BTreeMap::new();
    for (_, search) in MEDIA {
        let mut snapshot = stocks[0].recordings.remove(0);
        if let Some(second) = stocks.get_mut(1) {
            snapshot.parts.append(&mut second.recordings.remove(0).parts);
        }
        if snapshot.parts.is_empty() {
            continue;
        }
        progress.stage("comparing recordings", None);
        progress.check_cancelled()?;
        let lengths_s = lengths_s(&snapshot)?;
        let matches = search(&snapshot)?.into_iter().map(|pair| matched(&pair, &lengths_s));
        let large = matches.filter(|it| it.pair.shared.max(it.pair.query_shared) >= min_shared);
        found.extend(large.map(|it| {
            let [a, b] = it.contents;
            ((a.min(b), a.max(b)), it)
        }));
    }
    // A match counts in whichever direction its contents have files.
    let is_between = stocks.len() > 1;
    let directions = |it: Match| is_between.then(|| it.reversed()).into_iter().chain([it]);
    Ok(found.into_values().flat_map(directions).collect())
}

fn matched(pair: &timeline::Pair, lengths_s: &HashMap<ContentHash, f64>) -> Match {
    let (contents, shared) = ([pair.query, pair.shared.content], &pair.shared);
    let lengths_s = contents.map(|content| lengths_s[&content]);
    let share = |span: TimeRange, length_s: f64| (span.end - span.start) / length_s.max(1e-3);
    let shares =
        [share(shared.stretch.query, lengths_s[0]), share(shared.stretch.file, lengths_s[1])];
    let richer = match shared.relation {
        Relation::Identical | Relation::Copy => {
            shared.placement.and_then(|placement| Side::greater([1.0, placement.scale]))
        }
        _ => Side::greater(lengths_s),
    };
    Match { contents, pair: Pair::new(shared.hit(PathBuf::new()), None, shares), richer }
}

fn lengths_s(snapshot: &Snapshot) -> Result<HashMap<ContentHash, f64>> {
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
