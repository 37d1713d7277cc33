//! The scan with its sides swapped: small pictures of the collection are looked for in the query,
//! as when a folder of icons is asked which of them a screenshot shows.

use std::collections::HashSet;

use rayon::prelude::*;

use super::indexed::Indexed;
use super::reach::{NARROW_SIDE, is_little};
use super::sweep::{color_check, entries};
use super::{Haystack, Located, Occurrence, Options, Query, Scan};
use crate::align::{Area, Fit, Pattern, Target};
use crate::media::Tones;
use crate::scan::{SCALES, Template};
use crate::store::View;
use crate::{Picture, Progress, Result};

/// Unasked, the query is scanned for this many megapixels in all, which takes a few seconds.
/// Preparing a template takes as long as scanning one more.
const MOST_MEGAPIXELS: f64 = 1000.0;

/// Adds the pictures that are too small for the index and that the query shows.
pub(super) fn scan(
    haystack: &Haystack,
    query: &Query,
    options: &Options,
    indexed: &mut Indexed,
    progress: &dyn Progress,
) -> Result<()> {
    let is_asked = options.scan == Scan::Always || haystack.is_named;
    if options.scan == Scan::Never || !(is_asked || is_little(haystack)?) {
        return Ok(());
    }
    let pixels = query.pattern.area().size();
    let is_small = |view: &View| view.width.min(view.height) <= NARROW_SIDE;
    let mut entries = entries(haystack, |view| {
        let has_room = 2.0 * Area::of_size([view.width, view.height]).size() <= pixels;
        has_room && (is_small(view) || haystack.is_named)
    })?;
    let larger = indexed.found.iter().filter(|it| !is_small(&it.view));
    let answered: HashSet<_> = larger.map(|it| it.content).collect();
    entries.retain(|entry| !answered.contains(&entry.content));
    let megapixels = entries.len() as f64 * (1.0 + pixels / 1e6);
    if entries.is_empty() || (!is_asked && megapixels > MOST_MEGAPIXELS) {
        return Ok(());
    }

    let shown = Target::full(query.pattern.luma.level(0).clone());
    let occurrences = |picture: &Picture| -> Vec<Occurrence> {
        let fits = Template::of(&Pattern::of(picture), !options.strict_color).fits(&shown, &SCALES);
        let target = Target::full(picture.luma_over(u8::MAX));
        let confirm = |fit: &Fit| {
            let (warp, sizes) = (fit.warp.inverse(), [shown.size, target.size]);
            let (correlation, cells) = (fit.agreement.correlation, fit.agreement.cells);
            let swapped = Fit::upright(warp, target.area(), correlation, cells, sizes);
            Occurrence::confirmed(query, picture, &target, swapped, color_check(options))
        };
        fits.iter().filter_map(confirm).collect()
    };
    progress.stage("scanning the query", Some(entries.len() as u64));
    let located = entries.par_iter().map(|entry| {
        progress.check_cancelled()?;
        let (content, mut located) = (entry.content, Vec::new());
        haystack.with_pages(content, Tones::Color, |pages| {
            for (number, picture) in pages.iter().enumerate() {
                let view = View::of_page(pages, number);
                let found = occurrences(picture).into_iter();
                located.extend(found.map(|occurrence| Located { content, view, occurrence }));
            }
        })?;
        progress.advance(1);
        Ok(located)
    });
    for it in located.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
        indexed.found.add(it);
    }
    Ok(())
}
