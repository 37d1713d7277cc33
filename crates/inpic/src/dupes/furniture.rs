//! Tells shared content from furniture: a banner, a frame or a form that many unrelated pictures
//! have in common.
//!
//! A *spot* is an area of a picture. Links that may be furniture join spots into one *thing*.
//! Pictures that are largely copies of each other are one *family*. A thing that many families show
//! beside something else is furniture.

use std::collections::{HashMap, HashSet};

use super::group::Sets;
use super::link::Link;
use crate::align::Area;

/// Pictures that share only a thing that this many families show are no pair.
const MANY: usize = 4;
/// A picture that is nothing but the thing still pairs with those that show it, up to this many: a
/// photo may be posted on several pages.
const VERY_MANY: usize = 10;
/// Two areas are one spot when they share this much of their union.
const SAME_SPOT: f64 = 0.4;

/// Removes the links that are only furniture, among this many items, and counts them.
pub(super) fn remove(links: &mut Vec<Link>, items: usize) -> usize {
    let (mut families, mut spots) = (Sets::new(items), Spots::default());
    let mut things = Sets::new(2 * links.len());
    let mut shown = Vec::new();
    for link in links.iter() {
        if hosts(link).next().is_none() {
            if link.shares().iter().all(|&share| share >= 0.5) {
                families.join(link.items[0], link.items[1]);
            }
            continue;
        }
        let own = [0, 1].map(|side| spots.add(link.items[side], link.areas()[side]));
        things.join(own[0], own[1]);
        shown.extend(hosts(link).map(|side| (own[side], link.items[side])));
    }
    let mut showing = HashMap::<usize, HashSet<usize>>::new();
    for (spot, item) in shown {
        showing.entry(things.first(spot)).or_default().insert(families.first(item));
    }
    let before = links.len();
    links.retain(|link| {
        let limit = if link.is_contested() { MANY } else { VERY_MANY };
        let mut found =
            hosts(link).filter_map(|side| spots.find(link.items[side], &link.areas()[side]));
        found.all(|spot| showing[&things.first(spot)].len() < limit)
    });
    before - links.len()
}

/// The sides of a link on which what they share may be furniture: both if it is contested, or else
/// one that holds all of the other as its lesser part.
fn hosts(link: &Link) -> impl Iterator<Item = usize> {
    let (is_contested, shares) = (link.is_contested(), link.shares());
    (0..2).filter(move |&side| is_contested || (shares[side] < 0.5 && shares[1 - side] == 1.0))
}

#[derive(Default)]
struct Spots {
    by_item: HashMap<usize, Vec<(usize, Area)>>,
    count: usize,
}

impl Spots {
    fn find(&self, item: usize, area: &Area) -> Option<usize> {
        let is_same = |other: &Area| other.rounded().iou(&area.rounded()) >= SAME_SPOT;
        self.by_item.get(&item)?.iter().find(|(_, other)| is_same(other)).map(|&(spot, _)| spot)
    }

    fn add(&mut self, item: usize, area: Area) -> usize {
        self.find(item, &area).unwrap_or_else(|| {
            self.by_item.entry(item).or_default().push((self.count, area));
            self.count += 1;
            self.count - 1
        })
    }
}
