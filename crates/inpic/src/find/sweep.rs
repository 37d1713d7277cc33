//! Scans the pictures that [`Reach`] picks for a query, likeliest first and within a budget.

use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Instant;

use rayon::prelude::*;

use super::indexed::Indexed;
use super::reach::{Reach, escapes, megapixels};
use super::{ColorCheck, Haystack, Located, Occurrence, Options, Query, Scan, Stats};
use crate::align::{Fit, Target};
use crate::fragment::{backgrounds, preview};
use crate::media::Tones;
use crate::scan::Template;
use crate::store::{ContentHash, View};
use crate::{Channels, Picture, Progress, Result};

/// What one thread reads and scans for a plain piece in about half a minute.
const MEGAPIXELS_PER_THREAD: f64 = 2500.0;
/// A preview has this share of a picture's working size.
const PREVIEW_SHARE: f64 = 0.25;

/// One content to scan.
pub(super) struct Entry {
    pub content: ContentHash,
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
    reach: &'a Reach,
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
    let budget = match options.scan {
        Scan::Always => f64::INFINITY,
        _ => MEGAPIXELS_PER_THREAD * rayon::current_num_threads() as f64,
    };
    sweep_within(budget, haystack, query, options, indexed, progress)
}

fn sweep_within(
    megapixels: f64,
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
        !reach.is_for_large || escapes(query.pattern.size(), view, haystack.detail_megapixels)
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
        reach: &reach,
        color: color_check(options),
        progress,
    };
    let budget = megapixels / sweep.template.effort();
    let affordable = |entries: &[Entry]| begun_within(budget, entries, |entry| entry.megapixels);
    if reach.screen.is_some() || affordable(&entries) < entries.len() {
        entries = sweep.previewed(entries, budget)?;
    }
    let mut left = entries.split_off(affordable(&entries));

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

pub(super) fn color_check(options: &Options) -> ColorCheck {
    if options.strict_color { ColorCheck::Strict } else { ColorCheck::Rank }
}

/// The contents with a view that is wanted, smallest first.
pub(super) fn entries(
    haystack: &Haystack,
    is_wanted: impl Fn(&View) -> bool,
) -> Result<Vec<Entry>> {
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
fn begun_within(budget: f64, entries: &[Entry], cost: impl Fn(&Entry) -> f64) -> usize {
    let mut spent = 0.0;
    entries
        .iter()
        .take_while(|entry| {
            let before = spent;
            spent += cost(entry);
            before < budget
        })
        .count()
}

impl Sweep<'_, '_> {
    /// The entries, likeliest first, less those that their previews may and do rule out.
    fn previewed(&self, mut entries: Vec<Entry>, budget: f64) -> Result<Vec<Entry>> {
        let scales = self.reach.screen.as_ref().unwrap_or(&self.reach.scales);
        // Previews get about a quarter of the time. The fewer the scales, the more of them that is.
        let budgets = 3.0 / (1.0 + (scales.end() / scales.start()).log2());
        let cost = |entry: &Entry| {
            let most = self.haystack.detail_megapixels * entry.views.len() as f64;
            PREVIEW_SHARE * entry.megapixels.min(most)
        };
        let unseen = entries.split_off(begun_within(budgets * budget, &entries, cost));
        self.progress.stage("scanning previews", Some(entries.len() as u64));
        let least_visible = self.template.least_visible();
        let judge = |mut entry: Entry| {
            self.progress.check_cancelled()?;
            let mut is_unclear = self.reach.screen.is_none();
            for view in entry.views.clone() {
                let (target, _) = preview(self.haystack.parts(), entry.part, view)?;
                is_unclear |= scales.start() * target.scale[0].min(target.scale[1]) < least_visible;
                entry.promise =
                    entry.promise.max(self.template.hint(&target, scales).unwrap_or(0.0));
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
                let fits = self.template.fits(&target, &self.reach.scales);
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
            let view = View::of_page(pages, *number);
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
    use crate::media::Source;
    use crate::{Collection, Rect, Scope};

    #[test]
    fn a_short_budget_goes_to_the_likeliest_picture_and_names_the_rest() -> Result<()> {
        let photos = PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/../../samples/photos"));
        let finder = Collection::in_memory()?.finder(&Scope::Paths(vec![photos.clone()]), &())?;
        let haystack = Haystack::stored(finder.pictures(), 1.0);
        let sizes: Vec<f64> =
            entries(&haystack, |_| true)?.iter().map(|it| it.megapixels).collect();
        let source = Source::open(&photos.join("coffee.jpg"))?;
        let query = Query::new(&source, Some(Rect::new(300, 240, 60, 30)))?;
        let run = |budget: f64| -> Result<_> {
            let (options, mut indexed) = (Options::default(), Indexed::default());
            let left = sweep_within(budget, &haystack, &query, &options, &mut indexed, &())?;
            let hits = indexed.found.hits(&haystack)?.into_iter().map(|hit| hit.path);
            Ok((hits.collect::<Vec<_>>(), indexed.stats.scanned as usize, left))
        };
        let (coffee, all) = (vec![photos.join("coffee.jpg")], sizes.iter().sum::<f64>());
        assert_eq!(run(all)?, (coffee.clone(), sizes.len(), vec![]));
        let (hits, scanned, left) = run(0.45 * all)?;
        assert!(hits == coffee && !left.is_empty() && scanned + left.len() == sizes.len());
        let (hits, scanned, left) = run(1e-9)?;
        assert!(hits.is_empty() && scanned == 1 && left.contains(&coffee[0]));
        Ok(())
    }
}
