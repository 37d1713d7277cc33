//! Scans the pictures that [`Reach`] picks for a query, likeliest first and within a budget.

use std::collections::HashSet;
use std::ops::{Range, RangeInclusive};
use std::path::PathBuf;
use std::time::Instant;

use rayon::prelude::*;

use super::indexed::Indexed;
use super::reach::{Reach, escapes, megapixels};
use super::{ColorCheck, Haystack, Located, Occurrence, Options, Query, Scan, Stats};
use crate::align::{Fit, Target};
use crate::fragment::{backgrounds, preview};
use crate::media::Tones;
use crate::scan::{SCALES, Template};
use crate::store::{ContentHash, View};
use crate::{Channels, Picture, Progress, Result};

/// What one thread reads and scans in about half a minute.
const MEGAPIXELS_PER_THREAD: f64 = 2500.0;
/// Previews are looked at for this many budgets' worth of pictures, which takes a few seconds.
const PREVIEWED_BUDGETS: f64 = 4.0;
/// A preview rules a picture out only if it would show a copy of this scale.
const SCREENED_SCALE: f64 = 0.9;

/// One content to scan.
struct Entry {
    content: ContentHash,
    part: usize,
    views: Range<usize>,
    megapixels: f64,
    /// From 0 to 1 by its preview, and above that if the index has a hit in it.
    promise: f32,
}

struct Sweep<'a, 'q> {
    haystack: &'a Haystack<'a>,
    query: &'a Query<'q>,
    template: Template,
    scales: RangeInclusive<f64>,
    color: ColorCheck,
    progress: &'a dyn Progress,
}

/// Adds what a scan finds to what the index found. Returns the pictures that needed a scan and got
/// none.
pub(super) fn sweep(
    haystack: &Haystack,
    query: &Query,
    options: &Options,
    indexed: &mut Indexed,
    progress: &dyn Progress,
) -> Result<Vec<PathBuf>> {
    let Some(reach) = Reach::of(haystack, &query.pattern, options.scan, indexed)? else {
        return Ok(Vec::new());
    };
    let is_wanted = |view: &View| {
        reach != Reach::Large || escapes(query.pattern.size(), view, haystack.detail_megapixels)
    };
    let mut entries = entries(haystack, is_wanted)?;
    if entries.is_empty() {
        return Ok(Vec::new());
    }
    let with_hits: HashSet<ContentHash> = indexed.found.iter().map(|it| it.content).collect();
    for entry in entries.iter_mut().filter(|entry| with_hits.contains(&entry.content)) {
        entry.promise = 2.0;
    }
    let sweep = Sweep {
        haystack,
        query,
        template: Template::of(&query.pattern, !options.strict_color),
        scales: if reach == Reach::Large { 1.0..=1.0 } else { SCALES },
        color: if options.strict_color { ColorCheck::Strict } else { ColorCheck::Rank },
        progress,
    };
    let budget = match options.scan {
        Scan::Always => f64::INFINITY,
        _ => MEGAPIXELS_PER_THREAD * rayon::current_num_threads() as f64,
    };
    if reach != Reach::All || affordable(&entries, budget) < entries.len() {
        entries = sweep.previewed(entries, budget, reach != Reach::All)?;
    }
    let mut left = entries.split_off(affordable(&entries, budget));

    progress.stage("scanning", Some(entries.len() as u64));
    let outcomes: Vec<_> = entries
        .par_iter()
        .with_max_len(1)
        .map(|entry| sweep.scan(entry.content))
        .collect::<Result<_>>()?;
    for (entry, outcome) in entries.into_iter().zip(outcomes) {
        match outcome {
            Some((located, stats)) => {
                indexed.stats += stats;
                for it in located {
                    indexed.found.add(it);
                }
            }
            None => left.push(entry),
        }
    }
    let mut unscanned = Vec::new();
    for entry in left {
        unscanned.extend(haystack.paths(entry.content)?);
    }
    Ok(unscanned)
}

/// The contents with a view that is wanted, smallest first.
fn entries(haystack: &Haystack, is_wanted: impl Fn(&View) -> bool) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for (number, part) in haystack.parts().iter().enumerate() {
        let mut done = 0;
        for view in part.views() {
            if view >= done && is_wanted(&part.segment.view(view)?) {
                let views = part.segment.siblings(view)?;
                let sizes = views.clone().map(|view| Ok(megapixels(&part.segment.view(view)?)));
                let (content, megapixels) =
                    (part.segment.content(view)?, sizes.sum::<Result<f64>>()?);
                done = views.end;
                entries.push(Entry { content, part: number, views, megapixels, promise: 0.0 });
            }
        }
    }
    entries.sort_by(|a, b| a.megapixels.total_cmp(&b.megapixels).then(a.content.cmp(&b.content)));
    Ok(entries)
}

/// How many of the first entries are begun before `budget` is spent.
fn affordable(entries: &[Entry], budget: f64) -> usize {
    let mut spent = 0.0;
    entries
        .iter()
        .take_while(|entry| {
            let before = spent;
            spent += entry.megapixels;
            before < budget
        })
        .count()
}

impl Sweep<'_, '_> {
    /// The entries, likeliest first. With `may_drop`, less those whose previews rule a copy out.
    fn previewed(
        &self,
        mut entries: Vec<Entry>,
        budget: f64,
        may_drop: bool,
    ) -> Result<Vec<Entry>> {
        let unseen = entries.split_off(affordable(&entries, PREVIEWED_BUDGETS * budget));
        self.progress.stage("scanning previews", Some(entries.len() as u64));
        let least_visible = self.template.least_visible();
        let judge = |mut entry: Entry| {
            self.progress.check_cancelled()?;
            let mut is_unclear = !may_drop;
            for view in entry.views.clone() {
                let (target, _) = preview(self.haystack.parts(), entry.part, view)?;
                is_unclear |= SCREENED_SCALE * target.scale[0].min(target.scale[1]) < least_visible;
                entry.promise =
                    entry.promise.max(self.template.hint(&target, &self.scales).unwrap_or(0.0));
            }
            self.progress.advance(1);
            Ok((is_unclear || entry.promise > 0.0).then_some(entry))
        };
        let judged: Vec<_> = entries.into_par_iter().map(judge).collect::<Result<_>>()?;
        let mut entries: Vec<Entry> = judged.into_iter().flatten().chain(unseen).collect();
        entries.sort_by(|a, b| b.promise.total_cmp(&a.promise));
        Ok(entries)
    }

    /// `None` if no file with this content can be read.
    fn scan(&self, content: ContentHash) -> Result<Option<(Vec<Located>, Stats)>> {
        self.progress.check_cancelled()?;
        if crate::scan::knob("LOG", 0.0) > 0.0 {
            println!("F {}", self.haystack.paths(content)?[0].display());
        }
        let mut stats = Stats { scanned: 1, ..Stats::default() };
        let (mut sighted, mut located) = (Vec::new(), None);
        self.haystack.with_pages(content, Tones::Luma, |pages| {
            let started = Instant::now();
            sighted = self.sight(pages);
            stats.scanning = started.elapsed();
            let has_color = pages.iter().all(|page| page.channels() != Channels::Gray);
            if !pages.is_empty() && (sighted.is_empty() || has_color) {
                located = Some(self.confirm(content, pages, &sighted));
            }
        })?;
        // Most pictures hold no copy, so only those that do are decoded in colour.
        if located.is_none() && !sighted.is_empty() {
            located = self.haystack.with_pages(content, Tones::Color, |pages| {
                (!pages.is_empty()).then(|| self.confirm(content, pages, &sighted))
            })?;
        }
        self.progress.advance(1);
        Ok(located.map(|located| (located, stats)))
    }

    /// The pages with copies, each with its number from 0 and its luma.
    fn sight(&self, pages: &[Picture]) -> Vec<(usize, Target, Vec<Fit>)> {
        let mut sighted = Vec::new();
        for (number, page) in pages.iter().enumerate() {
            for &background in backgrounds(page) {
                let target = Target::full(page.luma_over(background));
                let fits = self.template.fits(&target, &self.scales);
                if !fits.is_empty() {
                    sighted.push((number, target, fits));
                }
            }
        }
        sighted
    }

    fn confirm(
        &self,
        content: ContentHash,
        pages: &[Picture],
        sighted: &[(usize, Target, Vec<Fit>)],
    ) -> Vec<Located> {
        let mut located = Vec::new();
        for (number, target, fits) in sighted {
            let Some(picture) = pages.get(*number) else { continue };
            let page = (pages.len() > 1).then_some(*number as u32 + 1);
            let view = View { width: picture.width(), height: picture.height(), page, time: None };
            let held = fits.iter().filter_map(|&fit| {
                Occurrence::confirmed(self.query, picture, target, fit, self.color)
            });
            located.extend(held.map(|occurrence| Located { content, view, occurrence }));
        }
        located
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_covers_the_entries_begun_within_it() {
        let entry = |megapixels| Entry {
            content: ContentHash::default(),
            part: 0,
            views: 0..1,
            megapixels,
            promise: 0.0,
        };
        let entries = [12.0, 2.0, 24.0, 1.0].map(entry);
        let counts =
            [1.0, 13.0, 14.0, 15.0, f64::INFINITY].map(|budget| affordable(&entries, budget));
        assert_eq!(counts, [1, 2, 2, 3, 4]);
    }
}
