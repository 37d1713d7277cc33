//! Checks links on their files' own pixels. Links that share pictures are checked together, so a
//! file is mostly decoded once.

use std::cell::OnceCell;
use std::rc::Rc;

use rayon::prelude::*;

use super::ALL_PAIRS_UP_TO;
use super::group::Sets;
use super::link::{Check, Link};
use super::luma::Luma;
use super::pictures::Pictures;
use crate::align::Warp;
use crate::media::Tones;
use crate::{Picture, Progress, Relation, Result};

/// The luma of the same pixels differs by less than this on average, whichever decoder made it.
const SAME_LUMA: f64 = 1.0;

/// The links that hold on their pixels, or on their previews if a file cannot be read.
pub(super) fn confirm(
    pictures: &Pictures,
    mut links: Vec<Link>,
    min_shared: f64,
    progress: &dyn Progress,
) -> Result<Vec<Link>> {
    progress.stage("checking pairs", Some(links.len() as u64));
    let mut sets = Sets::new(pictures.items.len());
    links.iter().for_each(|link| sets.join(link.items[0], link.items[1]));
    let set_of = Vec::from_iter((0..pictures.items.len()).map(|item| sets.first(item)));
    links.sort_by_key(|link| (set_of[link.items[0]], link.items));
    let joined = links.chunk_by(|a, b| set_of[a.items[0]] == set_of[b.items[0]]);
    let batches = Vec::from_iter(joined.flat_map(|links| links.chunks(ALL_PAIRS_UP_TO.pow(2) / 2)));
    let check = |batch: &[Link]| {
        let (mut reader, mut held) = (Reader { pictures, recent: Vec::new() }, Vec::new());
        for link in batch {
            progress.check_cancelled()?;
            held.extend(reader.check(link, min_shared)?);
            progress.advance(1);
        }
        Ok(held)
    };
    Ok(batches.into_par_iter().map(check).collect::<Result<Vec<_>>>()?.concat())
}

/// The luma of an item's own pixels, unless no file with it can be read.
pub(super) fn own_luma(pictures: &Pictures, item: usize) -> Result<Option<Luma>> {
    let (_, background) = pictures.preview(item)?;
    with_page(pictures, item, Tones::Luma, |page| Luma::of_pixels(page.luma_over(background)))
}

fn with_page<T>(
    pictures: &Pictures,
    item: usize,
    tones: Tones,
    work: impl FnOnce(&Picture) -> T,
) -> Result<Option<T>> {
    let item = pictures.items[item];
    let (number, size) = (item.view.page.unwrap_or(1), (item.view.width, item.view.height));
    pictures.stocks[item.set].haystack().with_pages(item.content, tones, |pages| {
        let page = pages.get(number.saturating_sub(1) as usize);
        page.filter(|page| (page.width(), page.height()) == size).map(work)
    })
}

struct Decoded {
    item: usize,
    luma: Option<Luma>,
    /// Equal for pictures that show the same on every background.
    digest: OnceCell<Option<blake3::Hash>>,
}

struct Reader<'a> {
    pictures: &'a Pictures<'a>,
    /// The one last used is last.
    recent: Vec<Rc<Decoded>>,
}

impl Reader<'_> {
    fn check(&mut self, link: &Link, min_shared: f64) -> Result<Option<Link>> {
        let sides = [self.read(link.items[0])?, self.read(link.items[1])?];
        let (Some(first), Some(second)) = (&sides[0].luma, &sides[1].luma) else {
            return Ok(link.stands_alone().then_some(*link));
        };
        if link.fit.relation() == Relation::Copy && have_same_luma(first, second) {
            let digest = self.digest(&sides[0])?;
            if digest.is_some() && digest == self.digest(&sides[1])? {
                let mut same = *link;
                same.check = Check::SamePixels;
                (same.fit.warp, same.fit.is_partial) = (Warp::scaled([1.0; 2], [0.0; 2]), false);
                return Ok(Some(same));
            }
        }
        let judge = |fit| Link::judge(link.items, [first, second], fit, Check::Pixels, min_shared);
        let checked = first.sharpen(second, &link.fit).and_then(judge);
        Ok(checked.or(link.is_of_tiny_copy().then_some(*link)))
    }

    fn read(&mut self, item: usize) -> Result<Rc<Decoded>> {
        let decoded = match self.recent.iter().position(|decoded| decoded.item == item) {
            Some(place) => self.recent.remove(place),
            None => Rc::new(Decoded {
                item,
                luma: own_luma(self.pictures, item)?,
                digest: OnceCell::new(),
            }),
        };
        if self.recent.len() == ALL_PAIRS_UP_TO {
            self.recent.remove(0);
        }
        self.recent.push(decoded.clone());
        Ok(decoded)
    }

    fn digest(&self, decoded: &Decoded) -> Result<Option<blake3::Hash>> {
        if let Some(&digest) = decoded.digest.get() {
            return Ok(digest);
        }
        let digest = with_page(self.pictures, decoded.item, Tones::Color, |page| {
            let (colors, alpha) = (page.to_rgb([u8::MAX; 3]), page.alpha().unwrap_or_default());
            blake3::Hasher::new().update(colors.data()).update(alpha.data()).finalize()
        })?;
        Ok(*decoded.digest.get_or_init(|| digest))
    }
}

fn have_same_luma(a: &Luma, b: &Luma) -> bool {
    let tones = a.samples().data().iter().zip(b.samples().data());
    let apart = || tones.map(|(a, &b)| u64::from(a.abs_diff(b))).sum::<u64>();
    a.target.size == b.target.size && (apart() as f64) < SAME_LUMA * a.samples().data().len() as f64
}
