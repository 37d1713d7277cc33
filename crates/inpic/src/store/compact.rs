//! Keeps segments few, and gives back the space of what was removed.

use std::ops::Range;

use super::segment::{MAX_VIEWS, Selection, merge};
use super::{Catalogue, Commit, SegmentRow, Store};
use crate::{Progress, Result};

/// Merges stop here, which bounds the time that one holds the lock and the spare disk it needs.
const MAX_BYTES: i64 = 1 << 30;

/// While indexing goes on, a column may have this many segments that could still grow.
const LOOSE_COUNT: usize = 16;

/// A segment is rewritten only for smaller ones that add up to this fraction of it, so each byte
/// is copied a number of times that is logarithmic in the size of the index.
const GROWTH: i64 = 4;

/// How much merging is worth its cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tidiness {
    /// More commits are coming.
    Loose,
    /// An update is over: merge what can be, and rewrite what is a fifth garbage.
    Tight,
    /// As `Tight`, but no garbage at all may stay.
    Spotless,
}

fn live_bytes(row: &SegmentRow) -> i64 {
    (row.bytes as f64 * (1.0 - f64::from(row.garbage) / f64::from(row.views.max(1)))) as i64
}

/// Which of one column's segments to merge next, if any.
fn choose(segments: &mut [SegmentRow], tidiness: Tidiness) -> Option<Vec<SegmentRow>> {
    segments.sort_by_key(live_bytes);
    let growing = segments.iter().filter(|row| live_bytes(row) < MAX_BYTES / 2).count();
    if tidiness == Tidiness::Loose && growing < LOOSE_COUNT {
        return None;
    }
    let (mut bytes, mut views, mut count) = (0, 0, 0);
    for (smaller, row) in segments.iter().enumerate() {
        views += row.views as usize;
        if bytes + live_bytes(row) > MAX_BYTES || views > MAX_VIEWS {
            break;
        }
        if smaller > 0 && live_bytes(row) <= GROWTH * bytes {
            count = smaller + 1;
        }
        bytes += live_bytes(row);
    }
    let wasteful = |row: &&SegmentRow| match tidiness {
        Tidiness::Loose => false,
        Tidiness::Tight => row.garbage > row.views / 5,
        Tidiness::Spotless => row.garbage > 0,
    };
    if count > 0 {
        Some(segments[..count].into())
    } else {
        segments.iter().find(wasteful).map(|row| vec![row.clone()])
    }
}

impl Catalogue {
    fn next_merge(&self, tidiness: Tidiness) -> Result<Option<Vec<SegmentRow>>> {
        let mut segments = self.segments()?;
        segments.sort_by_key(|row| row.column);
        Ok(segments
            .chunk_by_mut(|a, b| a.column == b.column)
            .find_map(|column| choose(column, tidiness)))
    }

    /// The views of each content that a segment is still the place of.
    pub(super) fn placed_in(&self, segment: i64) -> Result<Vec<Range<usize>>> {
        let rows = self.all(
            "SELECT first, count FROM described WHERE segment = ? ORDER BY first",
            &[&segment],
        )?;
        Ok(rows
            .into_iter()
            .map(|(first, count): (u32, u32)| first as usize..first as usize + count as usize)
            .collect())
    }
}

impl Commit<'_> {
    fn merge(&self, mut rows: Vec<SegmentRow>) -> Result<()> {
        rows.sort_by_key(|row| row.id);
        let segments =
            rows.iter().map(|row| self.store.segment(row)).collect::<Result<Vec<_>>>()?;
        let mut inputs = Vec::new();
        for (row, segment) in rows.iter().zip(&segments) {
            inputs.push(Selection { segment, contents: self.placed_in(row.id)? });
        }
        self.add_segment(rows[0].column, &|out, path| merge(out, path, &inputs))?;
        rows.iter()
            .try_for_each(|row| self.run("DELETE FROM segments WHERE id = ?", &[&row.id]).map(drop))
    }
}

impl Store {
    /// Merges, one commit each, until the index is as tidy as asked. Unless more commits are
    /// coming, which may find a file for them, contents without one are dropped first.
    pub fn tidy(&self, tidiness: Tidiness, progress: &dyn Progress) -> Result<()> {
        let has_orphans = |catalogue: &Catalogue| {
            catalogue.value("SELECT EXISTS (SELECT 1 FROM contents WHERE orphan)", &[])
        };
        if tidiness != Tidiness::Loose && self.read(has_orphans)? {
            self.write(progress, |commit| commit.sweep())?;
        }
        while self.read(|catalogue| catalogue.next_merge(tidiness))?.is_some() {
            progress.check_cancelled()?;
            if tidiness != Tidiness::Loose {
                progress.stage("merging", None);
            }
            self.write(progress, |commit| {
                commit.next_merge(tidiness)?.map_or(Ok(()), |rows| commit.merge(rows))
            })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Commits segments of these sizes. Returns the sizes at the end, and the bytes written in all.
    fn simulate(commits: impl Iterator<Item = i64>, tidiness: Tidiness) -> (Vec<i64>, i64) {
        let row = |id, bytes| SegmentRow {
            id,
            column: 0,
            seal: 0,
            bytes,
            views: 1,
            garbage: 0,
            modified: 0,
        };
        let (mut segments, mut written) = (Vec::new(), 0);
        let mut commit = |bytes, tidiness| {
            written += bytes;
            segments.push(row(written, bytes));
            while let Some(chosen) = choose(&mut segments, tidiness) {
                let bytes = chosen.iter().map(|row| row.bytes).sum();
                written += bytes;
                segments.retain(|row| !chosen.contains(row));
                segments.push(row(written, bytes));
            }
        };
        commits.for_each(|bytes| commit(bytes, tidiness));
        commit(1 << 20, Tidiness::Tight);
        (segments.iter().map(|row| row.bytes).collect(), written)
    }

    #[test]
    fn a_fresh_index_ends_in_few_segments_and_is_copied_few_times() {
        for (commits, most) in [(30, 2), (300, 20)] {
            let (sizes, written) =
                simulate(std::iter::repeat_n(42 << 20, commits), Tidiness::Loose);
            assert!(
                sizes.len() <= most && sizes.iter().all(|&bytes| bytes <= MAX_BYTES),
                "{sizes:?}"
            );
            assert!(written <= 4 * sizes.iter().sum::<i64>());
        }
    }

    #[test]
    fn many_small_updates_do_not_each_rewrite_the_index() {
        let (sizes, written) = simulate(std::iter::repeat_n(40_000, 10_000), Tidiness::Tight);
        assert!(sizes.len() <= 7);
        assert!(written <= 30 * sizes.iter().sum::<i64>());
    }
}
