//! Parts of a picture that are copies of other parts of it, such as a panel that is used twice.

use rayon::prelude::*;

use super::confirm::own_luma;
use super::link::{Check, Link};
use super::luma::Luma;
use super::pictures::Pictures;
use super::stock::Stock;
use super::{Dupes, Pair, Stats, group};
use crate::align::{Area, Fit, Guess};
use crate::fragment::{self, LAYOUT, proposals_within};
use crate::store::{ContentHash, Part, Segment, View};
use crate::{Progress, Result};

/// The working size, above that of any [`Luma`].
const DETAIL_MEGAPIXELS: f64 = 4.0;
/// The search of a picture ends when this many proposals have come to nothing.
const PATIENCE: usize = 24;
/// A part that lies this much on its own copy is a symmetry or a texture.
const MOST_OVERLAP: f64 = 0.1;

pub(super) fn repeats(stock: &Stock, min_shared: f64, progress: &dyn Progress) -> Result<Dupes> {
    let pictures = Pictures::new(std::slice::from_ref(stock))?;
    let pages =
        Vec::from_iter((0..pictures.items.len()).filter(|&item| pictures.page_of(item) == item));
    progress.stage("searching pictures", Some(pages.len() as u64));
    let search = |&item: &usize| {
        progress.check_cancelled()?;
        let links = own_luma(&pictures, item)?.map(|luma| within(item, &luma, min_shared));
        progress.advance(1);
        links.transpose()
    };
    let found: Vec<_> = pages.par_iter().map(search).collect::<Result<_>>()?;
    let unread = found.iter().filter(|links| links.is_none()).count() as u64;
    let mut pairs = Vec::new();
    for link in found.iter().flatten().flatten() {
        let item = pictures.items[link.items[0]];
        for file in stock.files_of(item.content) {
            let hit = link.occurrence().hit(file.shown.clone(), item.view.page);
            pairs.push(Pair {
                query: file.shown.clone(),
                ..Pair::new(hit, item.view.page, link.shares())
            });
        }
    }
    Ok(Dupes {
        groups: group::gather(pairs),
        unsearched: stock.undescribed() + unread,
        linked: 0,
        stats: Stats { pictures: pages.len() as u64, ..Stats::default() },
    })
}

fn within(item: usize, luma: &Luma, min_shared: f64) -> Result<Vec<Link>> {
    let [width, height] = luma.pattern().size();
    let view = View { width, height, ..View::default() };
    let described = fragment::describe(luma.samples().clone(), view, u8::MAX, DETAIL_MEGAPIXELS);
    let own =
        Part::whole(Segment::in_memory(LAYOUT, &[(ContentHash::default(), vec![described])])?);
    let (to_samples, to_pixels) = (luma.to_samples(), luma.to_samples().inverse());
    let (mut links, mut failures) = (Vec::<Link>::new(), 0);
    for proposal in proposals_within(own, DETAIL_MEGAPIXELS, luma.pattern())? {
        let Guess { warp, focus, negative } = proposal.guess;
        let focus = Area::around([focus.low, focus.high].map(|corner| to_pixels.apply(corner)));
        let guess = Guess { warp: to_samples.then(&warp).then(&to_pixels), focus, negative };
        if links.iter().any(|link| link.fit.accounts_for(&guess)) {
            continue;
        }
        // Blank paper around two panels agrees too, but is no part of them.
        let fit =
            luma.align(luma, &guess, proposal.prior()).map(|fit| Fit { is_partial: true, ..fit });
        let link =
            fit.and_then(|fit| Link::judge([item; 2], [luma; 2], fit, Check::Pixels, min_shared));
        match link.filter(|link| overlap(link.areas()) < MOST_OVERLAP) {
            Some(link) if !links.iter().any(|known| is_same(known, &link)) => links.push(link),
            Some(_) => {}
            None if failures == PATIENCE => break,
            None => failures += 1,
        }
    }
    Ok(links)
}

/// The share of the smaller area that lies in the other.
fn overlap([a, b]: [Area; 2]) -> f64 {
    a.intersection(&b).size() / a.size().min(b.size())
}

/// Whether two links join the same two parts, in either direction.
fn is_same(a: &Link, b: &Link) -> bool {
    let (a, b) = (a.areas(), b.areas());
    (0..2).any(|turn| (0..2).all(|side| overlap([a[side], b[side ^ turn]]) > 0.5))
}
