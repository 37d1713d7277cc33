//! The pictures of one or two sets, numbered in an order that their contents alone decide.

use std::path::PathBuf;

use rayon::prelude::*;

use super::files::Match;
use super::link::Link;
use super::luma::Luma;
use super::stock::Stock;
use super::{Pair, Side};
use crate::align::{Area, Point, Target};
use crate::store::{ContentHash, View};
use crate::{Relation, Result, fragment};

/// An area was pasted in when tones jump this many times as much across its edge as inside it.
const SEAM: f64 = 2.0;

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

    /// The parts and views of the other set that are an item's own content, in order.
    pub fn own_places(&self, item: usize) -> Vec<[usize; 2]> {
        let own = (self.other_set(item), self.items[item].content);
        let first = self.items.partition_point(|item| (item.set, item.content) < own);
        let same = self.items[first..].iter().take_while(|item| (item.set, item.content) == own);
        same.map(|item| item.place).collect()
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

    /// The whole beats its part, unless the part was pasted into it and not enlarged. Otherwise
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
        let is_page = scale < 1.02 && has_seam(&self.preview(item)?.0.target, &area);
        Ok(Some(if is_page { whole.other() } else { whole }))
    }
}

fn has_seam(picture: &Target, area: &Area) -> bool {
    let luma = picture.luma.level(0);
    let tone = |[x, y]: Point| {
        let is_inside = x >= 0.0 && y >= 0.0;
        let (x, y) = (x as usize, y as usize);
        (is_inside && x < luma.width() && y < luma.height()).then(|| f64::from(luma.at(x, y)))
    };
    let [low, high] = [area.low, area.high].map(|at| [0, 1].map(|i| at[i] * picture.scale[i]));
    let (mut across, mut inside) = (0.0, 0.0);
    for axis in 0..2 {
        for along in low[1 - axis] as usize..high[1 - axis] as usize {
            for (edge, inwards) in [(low[axis], 1.0), (high[axis], -1.0)] {
                let tones = [-1.0, 1.0, 3.0].map(|depth| {
                    let mut at = [along as f64; 2];
                    at[axis] = edge + inwards * depth;
                    tone(at)
                });
                if let [Some(outer), Some(rim), Some(inner)] = tones {
                    across += (outer - rim).abs();
                    inside += (rim - inner).abs();
                }
            }
        }
    }
    across > SEAM * inside
}
