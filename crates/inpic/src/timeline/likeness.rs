//! Ranks recordings by likeness, whole or by their best stretch.
//!
//! A recording is an array of symbols whose first axis is time. It has three views, whose records
//! are its [`profile`], its k-tree and its symbols.

use std::collections::BTreeMap;
use std::ops::Range;

use super::profile::{distance, profile};
use super::{contents, rounded};
use crate::ktree::{
    Array, Items, Outcome, Query, QueryOptions, SearchOptions, TreeOptions, Work, build_tree,
};
use crate::store::{ContentHash, Described, Segment, Snapshot, View};
use crate::{Neighbour, Rect, Result, TimeRange, within};

const PROFILE: usize = 0;
const TREE: usize = 1;
const SYMBOLS: usize = 2;

/// The views of a recording. `view` has its length, and the size of its frames if it has any.
pub(crate) fn describe(array: &Array, view: View) -> Result<Vec<Described>> {
    let symbols = array.features().concat();
    let tree = build_tree(array, &TreeOptions { leaf: None, max_bytes: Some(symbols.len()) })?;
    let records = [bytemuck::cast_slice(&profile(array)).to_vec(), tree, symbols];
    Ok(records.map(|record| Described { view, record, rows: Vec::new() }).into())
}

/// The `limit` files that are nearest to `query` as wholes, and no farther than `threshold`.
pub(crate) fn rank(
    snapshot: &Snapshot,
    query: &Array,
    limit: Option<usize>,
    threshold: Option<f64>,
) -> Result<Vec<Neighbour>> {
    let (own, mut ranked) = (profile(query), Vec::new());
    for (content, part, views) in contents(snapshot)? {
        let segment = &snapshot.parts[part].segment;
        let other = bytemuck::try_cast_slice(segment.record(views.start + PROFILE)?).ok();
        let other = other.filter(|other: &&[u16]| other.len() == own.len());
        let distance =
            distance(&own, other.ok_or_else(|| segment.corrupt("a profile has the wrong length"))?);
        if threshold.is_none_or(|threshold| distance <= threshold) {
            ranked.push((content, Neighbour { distance, ..Neighbour::default() }));
        }
    }
    in_files(snapshot, ranked, limit)
}

/// How the symbols of a medium are laid out.
pub(crate) struct Medium {
    /// The length of a step on the first axis.
    pub step_s: f64,
    /// The lengths of the other axes: none, or a frame's rows and columns.
    pub frame: &'static [usize],
    pub features: usize,
}

/// The best window of the nearest files. `shapes` gives the shapes of window to try in a recording,
/// and `query` the query at each of them.
pub(crate) fn rank_within(
    snapshot: &Snapshot,
    medium: &Medium,
    shapes: &dyn Fn(&View) -> Vec<Vec<usize>>,
    query: &dyn Fn(&[usize]) -> Result<Array>,
    options: &within::Options,
) -> Result<(Vec<Neighbour>, Work)> {
    let mut groups = BTreeMap::<Vec<usize>, Vec<Item>>::new();
    for (content, part, views) in contents(snapshot)? {
        let segment = &*snapshot.parts[part].segment;
        for shape in shapes(&segment.view(views.start)?) {
            groups.entry(shape).or_default().push(Item { content, segment, views: views.clone() });
        }
    }
    let (mut ranked, mut work) = (Vec::new(), Work::default());
    for (shape, items) in groups {
        let stored = Stored { medium, items };
        let query = Query::new(
            &query(&shape)?,
            &QueryOptions { level: options.level, ..QueryOptions::default() },
        )?;
        let Outcome { matches, work: done } =
            query.search(&stored, &SearchOptions { per_item: 1, ..options.search })?;
        work += done;
        for found in matches {
            let Item { content, segment, views } = &stored.items[found.item];
            let view = segment.view(views.start)?;
            let time = |step: usize| {
                (step as f64 * medium.step_s).min(view.time.map_or(0.0, |all| all.end))
            };
            let time = rounded(TimeRange {
                start: time(found.origin[0]),
                end: time(found.origin[0] + shape[0]),
            });
            let bounds = (!medium.frame.is_empty()).then(|| {
                let [[y, bottom], [x, right]] =
                    [(1, view.height), (2, view.width)].map(|(axis, pixels)| {
                        let edge =
                            |cell: usize| (cell * pixels as usize / medium.frame[axis - 1]) as u32;
                        [edge(found.origin[axis]), edge(found.origin[axis] + shape[axis])]
                    });
                Rect::new(x, y, right - x, bottom - y)
            });
            let neighbour = Neighbour {
                distance: found.distance,
                time: Some(time),
                bounds,
                ..Neighbour::default()
            };
            ranked.push((*content, neighbour));
        }
    }
    ranked.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.distance.total_cmp(&b.1.distance)));
    ranked.dedup_by_key(|entry| entry.0);
    Ok((in_files(snapshot, ranked, options.search.limit)?, work))
}

/// The first `limit` files of the nearest contents.
fn in_files(
    snapshot: &Snapshot,
    mut ranked: Vec<(ContentHash, Neighbour)>,
    limit: Option<usize>,
) -> Result<Vec<Neighbour>> {
    ranked.sort_by(|a, b| a.1.distance.total_cmp(&b.1.distance).then(a.0.cmp(&b.0)));
    let (limit, mut neighbours) = (limit.unwrap_or(usize::MAX), Vec::new());
    for (content, neighbour) in ranked {
        if neighbours.len() >= limit {
            break;
        }
        let files = snapshot.files(content)?.into_iter();
        neighbours.extend(files.map(|file| neighbour.clone().in_file(file)));
    }
    neighbours.truncate(limit);
    Ok(neighbours)
}

struct Item<'a> {
    content: ContentHash,
    segment: &'a Segment,
    views: Range<usize>,
}

struct Stored<'a> {
    medium: &'a Medium,
    items: Vec<Item<'a>>,
}

impl Items for Stored<'_> {
    fn count(&self) -> usize {
        self.items.len()
    }

    fn tree(&self, item: usize) -> Result<&[u8]> {
        let Item { segment, views, .. } = &self.items[item];
        segment.record(views.start + TREE)
    }

    fn samples(&self, item: usize, origin: &[usize], shape: &[usize]) -> Result<Option<Array>> {
        let Item { segment, views, .. } = &self.items[item];
        let symbols = segment.record(views.start + SYMBOLS)?;
        let (frame, length) =
            (self.medium.frame.iter().product::<usize>(), symbols.len() / self.medium.features);
        let steps = origin[0] * frame..(origin[0] + shape[0]) * frame;
        let of_feature = |feature: usize| {
            symbols[feature * length..][..length].get(steps.clone()).map(<[u8]>::to_vec)
        };
        let features: Option<Vec<_>> = (0..self.medium.features).map(of_feature).collect();
        let features =
            features.ok_or_else(|| segment.corrupt("a recording's symbols are cut short"))?;
        let stretch = Array::new(&[&shape[..1], self.medium.frame].concat(), features)?;
        stretch.crop(&[&[0], &origin[1..]].concat(), shape).map(Some)
    }
}
