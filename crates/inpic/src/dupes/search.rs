//! Finds the pictures whose previews agree. No file is opened.

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use super::link::{Check, Link};
use super::luma::Luma;
use super::pictures::Pictures;
use super::{ALL_PAIRS_UP_TO, WITNESS};
use crate::align::{Area, Guess};
use crate::fragment::proposals_among;
use crate::{Progress, Result};

/// Chance gathers fewer votes than this. So does a copy among very many, which take each other's
/// votes, so the best proposal is always tried, and the rest if it holds.
const FEWEST_VOTES: f32 = 2.0;
/// The log odds of a guess that two links imply.
const IMPLIED_ODDS: f64 = 1.0;

/// The best link between each two pages that seem to share content.
pub(super) fn links(
    pictures: &Pictures,
    min_shared: f64,
    progress: &dyn Progress,
) -> Result<Vec<Link>> {
    let search = Search { pictures, min_shared };
    progress.stage("comparing pictures", Some(pictures.items.len() as u64));
    let look_up = |item| {
        progress.check_cancelled()?;
        let links = search.look_up(item);
        progress.advance(1);
        links
    };
    let found: Result<Vec<_>> = (0..pictures.items.len()).into_par_iter().map(look_up).collect();
    let mut best = BTreeMap::<[usize; 2], Link>::new();
    for link in found?.into_iter().flatten() {
        let kept = best.entry(search.pages(link.items)).or_insert(link);
        if link.worth() > kept.worth() {
            *kept = link;
        }
    }
    let follow = |(items, guess): ([usize; 2], Guess)| {
        progress.check_cancelled()?;
        search.follow(items, &pictures.preview(items[0])?.0, &guess, IMPLIED_ODDS)
    };
    let further: Result<Vec<_>> = search.implied(&best).into_par_iter().map(follow).collect();
    Ok(best.into_values().chain(further?.into_iter().flatten()).collect())
}

struct Search<'a> {
    pictures: &'a Pictures<'a>,
    min_shared: f64,
}

impl Search<'_> {
    /// Aligns one picture's proposals, best first, until more have failed than held.
    fn look_up(&self, item: usize) -> Result<Vec<Link>> {
        let (pictures, set) = (self.pictures, self.pictures.other_set(item));
        let (stock, (luma, _)) = (&pictures.stocks[set], pictures.preview(item)?);
        let own = pictures.own_places(item);
        let (parts, detail) = (&stock.pictures.parts, stock.detail_megapixels);
        let (mut links, mut failures) = (Vec::<Link>::new(), 0);
        for proposal in proposals_among(parts, detail, luma.pattern(), self.min_shared, &own)? {
            let items = [item, pictures.number(set, proposal.part, proposal.view)];
            let guess =
                Guess { warp: luma.to_samples().then(&proposal.guess.warp), ..proposal.guess };
            let is_settled = |link: &Link| !link.is_contested() || link.fit.accounts_for(&guess);
            if links.iter().any(|link| link.items == items && is_settled(link)) {
                continue;
            }
            if proposal.votes < FEWEST_VOTES && failures > 0 && links.is_empty() {
                break;
            }
            match self.follow(items, &luma, &guess, proposal.prior())? {
                Some(link) => links.push(link),
                None => failures += 1,
            }
            if failures > 1 + links.len() || links.len() == 2 * ALL_PAIRS_UP_TO {
                break;
            }
        }
        Ok(links)
    }

    fn follow(
        &self,
        items: [usize; 2],
        luma: &Luma,
        guess: &Guess,
        prior: f64,
    ) -> Result<Option<Link>> {
        let (other, _) = self.pictures.preview(items[1])?;
        let least = WITNESS * self.min_shared;
        let judge = |fit| Link::judge(items, [luma, &other], fit, Check::Previews, least);
        Ok(luma.align(&other, guess, prior).and_then(judge))
    }

    /// Two crops or copies of one picture may have missed each other, but their places in it tell
    /// where they overlap.
    fn implied(&self, links: &BTreeMap<[usize; 2], Link>) -> Vec<([usize; 2], Guess)> {
        let mut around = BTreeMap::<usize, Vec<_>>::new();
        for link in links.values().filter(|link| !link.is_contested()) {
            let ([first, second], [in_first, in_second]) = (link.items, link.areas());
            around.entry(first).or_default().push((second, link.fit.warp, in_first));
            around.entry(second).or_default().push((first, link.fit.warp.inverse(), in_second));
        }
        let (mut guesses, mut tried) = (Vec::new(), HashSet::new());
        for others in around.values().filter(|others| others.len() < ALL_PAIRS_UP_TO) {
            let twos = (0..others.len()).flat_map(|i| (0..i).map(move |j| (others[i], others[j])));
            for ((a, to_a, with_a), (b, to_b, with_b)) in twos {
                let (common, pages) = (with_a.intersection(&with_b), self.pages([a, b]));
                if common.size() > 0.7 * self.min_shared * with_a.size().min(with_b.size())
                    && self.pictures.are_compared(a, b)
                    && !links.contains_key(&pages)
                    && tried.insert(pages)
                {
                    let focus = Area::around(common.corners().map(|corner| to_b.apply(corner)));
                    let warp = to_a.inverse().then(&to_b);
                    guesses.push(([a, b], Guess { warp, focus, negative: false }));
                }
            }
        }
        guesses
    }

    fn pages(&self, items: [usize; 2]) -> [usize; 2] {
        let [a, b] = items.map(|item| self.pictures.page_of(item));
        [a.min(b), a.max(b)]
    }
}
