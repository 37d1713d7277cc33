//! The occurrences of one query in stored pictures, each kept once, and their order as hits.

use std::collections::BTreeMap;

use super::indexed::ALWAYS_CONFIRMED;
use super::{Haystack, Occurrence};
use crate::align::Area;
use crate::store::{ContentHash, View};
use crate::{Hit, Result};

/// An occurrence in a stored picture.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Located {
    pub content: ContentHash,
    pub view: View,
    pub occurrence: Occurrence,
}

/// What the index and the scan have found so far, each with its bounds.
#[derive(Default)]
pub(crate) struct Occurrences(BTreeMap<ContentHash, Vec<(Area, Located)>>);

impl Occurrences {
    /// Adds an occurrence unless a better reading of it is there already. Says whether it is new.
    pub fn add(&mut self, new: Located) -> bool {
        let others = self.0.entry(new.content).or_default();
        let area = new.occurrence.fit.area();
        let same = |(bounds, old): &(Area, Located)| {
            (0..2).all(|i| bounds.low[i] < area.high[i] && area.low[i] < bounds.high[i])
                && old.view.page == new.view.page
                && old.occurrence.fit.collides(&new.occurrence.fit)
        };
        let rank = |it: &Located| (it.occurrence.confirmed, it.occurrence.score);
        if others.iter().any(|old| same(old) && rank(&old.1) >= rank(&new)) {
            return false;
        }
        let replaced = others.extract_if(.., |old| same(old)).count();
        others.push((area, new));
        replaced == 0
    }

    pub fn iter(&self) -> impl Iterator<Item = &Located> {
        self.0.values().flatten().map(|(_, it)| it)
    }

    /// One hit for each occurrence and each path that holds it, in no order.
    pub fn hits(&self, haystack: &Haystack) -> Result<Vec<Hit>> {
        let mut hits = Vec::new();
        for (&content, located) in &self.0 {
            for path in haystack.paths(content)? {
                hits.extend(
                    located.iter().map(|(_, it)| it.occurrence.hit(path.clone(), it.view.page)),
                );
            }
        }
        // A preview hides flaws that lower a confirmed score, so its score must not outrank theirs.
        let mut confirmed: Vec<f64> =
            hits.iter().filter(|hit| hit.confirmed).map(|hit| hit.score).collect();
        confirmed.sort_by(|a, b| b.total_cmp(a));
        if let Some(&cap) = confirmed.get(ALWAYS_CONFIRMED - 1) {
            hits.iter_mut()
                .filter(|hit| !hit.confirmed)
                .for_each(|hit| hit.score = hit.score.min(cap));
        }
        Ok(hits)
    }
}
