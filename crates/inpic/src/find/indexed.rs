//! Finds a picture in the fragment index, and decides which candidates to check on their files.

use std::collections::BTreeMap;
use std::time::Instant;

use rayon::prelude::*;

use super::{ColorCheck, Haystack, Located, Occurrence, Occurrences, Query, Stats};
use crate::align::{Fit, Target};
use crate::fragment::{Candidate, Search};
use crate::media::Tones;
use crate::query::confirm;
use crate::store::{ContentHash, View};
use crate::{Picture, Progress, Relation, Result};

/// This many hits are confirmed even if the preview leaves no doubt.
pub(super) const ALWAYS_CONFIRMED: usize = 10;

/// What the index says of a query.
#[derive(Default)]
pub(super) struct Indexed {
    pub found: Occurrences,
    /// The anchors that the query has at its coarser scales.
    pub anchors: usize,
    pub stats: Stats,
}

/// The candidates of one round that lie in one file.
#[derive(Default)]
struct Group {
    must_open: bool,
    candidates: Vec<(View, Candidate)>,
}

pub(super) fn search(
    haystack: &Haystack,
    query: &Query,
    strict_color: bool,
    progress: &dyn Progress,
) -> Result<Indexed> {
    let mut indexed = Indexed::default();
    let mut judge = |candidates| {
        progress.check_cancelled()?;
        indexed.judge(haystack, query, strict_color, candidates)
    };
    let work = Search::new(haystack.parts(), haystack.detail_megapixels, &query.pattern)
        .run(&mut judge)?;
    (indexed.anchors, indexed.stats.probes, indexed.stats.aligned) =
        (work.anchors, work.probes, work.aligned);
    Ok(indexed)
}

impl Indexed {
    fn judge(
        &mut self,
        haystack: &Haystack,
        query: &Query,
        strict_color: bool,
        candidates: Vec<Candidate>,
    ) -> Result<Vec<Fit>> {
        let mut known = self.found.iter().count();
        let has_rivals =
            known + candidates.iter().filter(|candidate| candidate.fit.is_sure()).count() > 1;
        let mut groups = BTreeMap::<ContentHash, Group>::new();
        for candidate in candidates {
            let segment = &haystack.parts()[candidate.part].segment;
            let group = groups.entry(segment.content(candidate.view)?).or_default();
            group.must_open |= strict_color || known < ALWAYS_CONFIRMED || !candidate.fit.is_sure();
            known += usize::from(candidate.fit.is_sure());
            group.candidates.push((segment.view(candidate.view)?, candidate));
        }
        let settle = |(content, group): (ContentHash, Group)| {
            let color = match (strict_color, has_rivals || group.may_be_identical()) {
                (true, _) => ColorCheck::Strict,
                (false, true) => ColorCheck::Rank,
                (false, false) => ColorCheck::None,
            };
            let started = Instant::now();
            let check = |pages: &[Picture]| {
                let stats = Stats {
                    decoded: (!pages.is_empty()).into(),
                    decoding: started.elapsed(),
                    ..Stats::default()
                };
                (group.check(content, pages, query, color), stats)
            };
            let tones = if color == ColorCheck::None { Tones::Luma } else { Tones::Color };
            if group.must_open {
                haystack.with_pages(content, tones, check)
            } else {
                Ok(check(&[]))
            }
        };
        // Handing one file to another thread would only add the wait for it.
        let settled: Result<Vec<_>> = if groups.len() > 1 {
            groups.into_par_iter().map(settle).collect()
        } else {
            groups.into_iter().map(settle).collect()
        };
        let mut fits = Vec::new();
        for (located, stats) in settled? {
            self.stats += stats;
            fits.extend(
                located.into_iter().filter(|&it| self.found.add(it)).map(|it| it.occurrence.fit),
            );
        }
        Ok(fits)
    }
}

impl Group {
    fn may_be_identical(&self) -> bool {
        self.candidates.iter().any(|(_, it)| {
            it.fit.pattern_size == it.fit.target_size && it.fit.relation() == Relation::Copy
        })
    }

    /// The candidates that hold on their pages, or on their previews if there are no pages.
    fn check(
        &self,
        content: ContentHash,
        pages: &[Picture],
        query: &Query,
        color: ColorCheck,
    ) -> Vec<Located> {
        let mut targets = BTreeMap::new();
        let check = |&(view, candidate): &(View, Candidate)| {
            let Candidate { fit, background, .. } = candidate;
            let occurrence =
                match pages.get(view.page.map_or(0, |page| page.saturating_sub(1) as usize)) {
                    None => fit.stands_alone().then(|| Occurrence::unconfirmed(fit))?,
                    Some(picture) => {
                        let target = targets
                            .entry((view.page, background))
                            .or_insert_with(|| Target::full(picture.luma_over(background)));
                        (target.size == fit.target_size)
                            .then(|| confirm(query, picture, target, &candidate, color))??
                    }
                };
            Some(Located { content, view, occurrence })
        };
        self.candidates.iter().filter_map(check).collect()
    }
}
