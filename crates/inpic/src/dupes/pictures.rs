//! The pictures of one or two sets, numbered in an order that their contents alone decide.

use std::path::PathBuf;

use rayon::prelude::*;

use super::files::Match;
use super::link::Link;
use super::luma::Luma;
use super::stock::Stock;
use super::{Pair, Side};
use crate::align::{Area, Target};
use crate::store::{ContentHash, View};
use crate::{Relation, Result, fragment};

/// What surrounds a picture is a page or a border when this share of it is one tone.
const PLAIN: f64 = 0.4;

/// A picture or a page. One with transparency is there twice, on white and on black.
#[derive(Clone, Copy)]
pub(super) struct Item {
    pub set: usize,
    pub content: ContentHash,
    pub view: View,
    /// Its part of the set's snapshot, and its number there.
    place: [usize; 2],
}

pub(super) struct Pictures<'a> {
    pub stocks: &'a [Stock],
    pub items: Vec<Item>,
    /// The item of each set, part and view in scope.
    numbers: Vec<Vec<Vec<usize>>>,
}

impl<'a> Pictures<'a> {
    pub fn new(stocks: &'a [Stock]) -> Result<Self> {
        let (mut items, mut numbers) = (Vec::new(), Vec::new());
        for (set, stock) in stocks.iter().enumerate() {
            let parts = &stock.pictures.parts;
            numbers.push(Vec::from_iter(parts.iter().map(|part| vec![0; part.segment.len()])));
            for (number, part) in parts.iter().enumerate() {
                for view in part.views() {
                    let (content, place) = (part.segment.content(view)?, [number, view]);
                    items.push(Item { set, content, view: part.segment.view(view)?, place });
                }
            }
        }
        items.sort_by_key(|item| (item.set, item.content));
        for (number, item) in items.iter().enumerate() {
            numbers[item.set][item.place[0]][item.place[1]] = number;
        }
        Ok(Self { stocks, items, numbers })
    }

    /// The number of the item that a view of a set is.
    pub fn number(&self, set: usize, part: usize, view: usize) -> usize {
        self.numbers[set][part][view]
    }

    /// The set that an item is compared with.
    pub fn other_set(&self, item: usize) -> usize {
        (self.items[item].set + 1) % self.stocks.len()
    }

    /// Whether two items can be a pair.
    pub fn are_compared(&self, a: usize, b: usize) -> bool {
        self.other_set(a) == self.items[b].set && self.items[a].content != self.items[b].content
    }

    /// The first item of the page that an item shows.
    pub fn page_of(&self, item: usize) -> usize {
        let page = |item: &Item| (item.set, item.content, item.view.page);
        item - usize::from(item > 0 && page(&self.items[item - 1]) == page(&self.items[item]))
    }

    /// An item's stored luma, and the tone that its transparency was laid over.
    pub fn preview(&self, item: usize) -> Result<(Luma, u8)> {
        let Item { set, place: [part, view], .. } = self.items[item];
        let (target, background) = fragment::preview(&self.stocks[set].pictures.parts, part, view)?;
        Ok((Luma::new(target), background))
    }

    /// The links that can be pairs, told from the first set.
    pub fn matches(&self, mut links: Vec<Link>) -> Result<Vec<Match>> {
        links.retain(|link| self.are_compared(link.items[0], link.items[1]));
        let matched = |link: &Link| {
            let [query, other] = link.items.map(|item| self.items[item]);
            let hit = link.occurrence().hit(PathBuf::new(), other.view.page);
            let found = Match {
                contents: [query.content, other.content],
                pair: Pair::new(hit, query.view.page, link.shares()),
                richer: self.richer(link)?,
            };
            Ok(if query.set == 0 { found } else { found.reversed() })
        };
        links.par_iter().map(matched).collect()
    }

    /// The whole beats its part, unless it only shows a smaller copy of it on a page. Otherwise
    /// more pixels win.
    fn richer(&self, link: &Link) -> Result<Option<Side>> {
        let fit = &link.fit;
        let scale = fit.warp.shape_at(fit.pattern_area().centre()).scale;
        let (whole, item, area, scale) = match fit.relation() {
            Relation::Crop => (Side::Path, link.items[1], fit.area(), scale),
            Relation::Inset => (Side::Query, link.items[0], fit.pattern_area(), scale.recip()),
            _ => {
                let sizes = [fit.pattern_size, fit.target_size];
                return Ok(Side::greater(sizes.map(|size| Area::of_size(size).size())));
            }
        };
        let is_page = scale < 0.98 && is_plain_around(&self.preview(item)?.0.target, &area);
        Ok(Some(if is_page { whole.other() } else { whole }))
    }
}

fn is_plain_around(picture: &Target, area: &Area) -> bool {
    let luma = picture.luma.level(0);
    let mut counts = [0u32; 256];
    for (x, y) in (0..luma.height()).flat_map(|y| (0..luma.width()).map(move |x| (x, y))) {
        let at = [(x as f64 + 0.5) / picture.scale[0], (y as f64 + 0.5) / picture.scale[1]];
        counts[usize::from(luma.at(x, y))] += u32::from(!area.contains(at));
    }
    let commonest = counts.windows(5).map(|tones| tones.iter().sum::<u32>()).max().unwrap_or(0);
    f64::from(commonest) > PLAIN * f64::from(counts.iter().sum::<u32>())
}
