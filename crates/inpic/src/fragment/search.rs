//! The search: rounds of probing, voting and aligning that go on only while there is reason to.

use std::collections::{HashMap, HashSet};
use std::iter::repeat;
use std::mem::replace;

use super::nearest::{Pair, Reach, pairs_into};
use super::preview::Preview;
use super::probe::{Probe, Scales, is_page};
use super::vote::{Proposal, proposals};
use crate::Result;
use crate::align::{Area, Fit, PLAUSIBLE, Pattern, Point, Target, align_given};
use crate::store::Part;

/// One batch of probes, and the proposals that they make.
#[derive(Clone, Copy)]
struct Round {
    anchors: usize,
    /// The fewest scales to take them from.
    scales: usize,
    reach: Reach,
    /// How many proposals in a row may come to nothing.
    patience: usize,
}

const NEIGHBOURS: usize = 4;
const THOROUGH: Reach = Reach { branches: 3, leaves: 6, neighbours: NEIGHBOURS };
const QUICK: Reach = Reach { branches: 2, leaves: 3, neighbours: NEIGHBOURS };
/// From coarse scales to fine. Most queries end with the first, which takes an octave and a bit:
/// fewer scales could miss every level of the index.
const ROUNDS: [Round; 3] = [
    Round { anchors: 120, scales: 7, reach: THOROUGH, patience: 3 },
    Round { anchors: 250, scales: 0, reach: THOROUGH, patience: 10 },
    Round { anchors: 500, scales: 0, reach: QUICK, patience: 10 },
];
/// Follows when there are several hits, for as long as it finds more.
const COLLAGE: Round = Round { anchors: 3000, scales: 0, reach: THOROUGH, patience: 24 };
/// After a miss, if the query is a page. Its text has used up the anchors of the other rounds.
const PAGE: Round = Round { anchors: 1800, scales: 0, reach: QUICK, patience: 20 };
/// After a miss: the negative, and this for each of [`STRETCHES`].
const RETRY: Round = Round { anchors: 60, scales: 6, reach: QUICK, patience: 10 };
/// How much more the votes count for going on with a fit than for believing it.
const BENEFIT_OF_DOUBT: f64 = 1.5;
/// Aspect ratios to try on a miss. Alignment makes up the difference to those between.
const STRETCHES: [f64; 4] = [1.3, 1.0 / 1.3, 1.8, 1.0 / 1.8];
/// Finer scales are tried while this share of the query's anchors lies outside all hits.
const UNEXPLAINED: f64 = 0.08;

/// A view whose preview agrees with the query.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Candidate {
    /// The view, as the number of its part of the snapshot and its number there.
    pub part: usize,
    pub view: usize,
    /// The tone that the picture's transparency was laid over.
    pub background: u8,
    pub fit: Fit,
    /// The log odds that its anchors alone gave.
    pub prior: f64,
}

/// Decides which of a round's candidates, best first, are hits, and returns their fits.
pub(crate) type Judge<'a> = &'a mut dyn FnMut(Vec<Candidate>) -> Result<Vec<Fit>>;

/// What a search did.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Work {
    /// The query's anchors at its coarser scales.
    pub anchors: usize,
    pub probes: u64,
    pub aligned: u64,
}

/// One query's search of one snapshot.
pub(crate) struct Search<'a> {
    parts: &'a [Part],
    detail_megapixels: f64,
    pattern: &'a Pattern,
    probes: Vec<Probe>,
    pairs: Vec<Pair>,
    tried: HashSet<(usize, usize, (u32, u32, u32))>,
    /// What alignment has come to in each view, accepted or not.
    settled: HashMap<(usize, usize), Vec<Fit>>,
    /// The areas of the query that hits account for, one a hit.
    explained: Vec<Area>,
    work: Work,
}

impl<'a> Search<'a> {
    /// `detail_megapixels` is what the snapshot's views were described with.
    pub fn new(parts: &'a [Part], detail_megapixels: f64, pattern: &'a Pattern) -> Self {
        let (probes, pairs, tried, settled, explained) = Default::default();
        Self {
            parts,
            detail_megapixels,
            pattern,
            probes,
            pairs,
            tried,
            settled,
            explained,
            work: Work::default(),
        }
    }

    /// Hands `judge` every candidate.
    pub fn run(mut self, judge: Judge) -> Result<Work> {
        let mut scales = Scales::new(self.pattern, 1.0);
        let (mut counts, mut known) = (Vec::new(), 1);
        for (number, round) in ROUNDS.into_iter().chain(repeat(COLLAGE)).enumerate() {
            if number >= ROUNDS.len() && replace(&mut known, self.explained.len()) >= known {
                break;
            }
            let probes = scales.advance(round.anchors, round.scales, &|at| !self.explains(at));
            self.look_up(probes, round.reach)?;
            self.verify(NEIGHBOURS, round.patience, judge)?;
            counts.push(self.probes.len());
            let is_open: Vec<bool> = self.probes.iter().map(|it| !self.explains(it.at)).collect();
            let open = is_open[..counts[0]].iter().filter(|&&is_open| is_open).count();
            if (open as f64) < UNEXPLAINED * counts[0] as f64 {
                break;
            }
            // The pairs of hits would drown those of sources that are still to be found.
            self.pairs.retain(|pair| is_open[pair.probe as usize]);
        }
        if self.explained.is_empty() && is_page(self.pattern) {
            self.look_up(scales.advance(PAGE.anchors, PAGE.scales, &|_| true), PAGE.reach)?;
            self.verify(NEIGHBOURS, PAGE.patience, judge)?;
        }
        if self.explained.is_empty() {
            let mut probes: Vec<Probe> =
                self.probes[..counts[0]].iter().map(Probe::negated).collect();
            for stretch in STRETCHES {
                let mut scales = Scales::new(self.pattern, stretch);
                probes.extend(scales.advance(RETRY.anchors, RETRY.scales, &|_| true));
            }
            self.pairs.clear();
            self.look_up(probes, RETRY.reach)?;
            self.verify(NEIGHBOURS, RETRY.patience, judge)?;
        }
        self.widen(judge)?;
        Ok(Work { anchors: counts[counts.len().min(2) - 1], ..self.work })
    }

    /// Where several hits share a part of the query they may have crowded others out of its
    /// anchors' neighbours, so those anchors get more neighbours until no new hit comes.
    fn widen(&mut self, judge: Judge) -> Result<()> {
        let mut reach = Reach { branches: 5, leaves: 12, neighbours: NEIGHBOURS };
        let mut known = 1;
        while self.explained.len() > known {
            known = self.explained.len();
            let is_crowded =
                |at: Point| self.explained.iter().filter(|area| area.contains(at)).nth(1).is_some();
            let crowded =
                self.probes.iter().filter(|probe| is_crowded(probe.at)).copied().collect();
            (self.probes, self.pairs) = Default::default();
            self.tried.clear();
            reach.neighbours = (4 * reach.neighbours).max(3 * known);
            self.look_up(crowded, reach)?;
            self.verify(reach.neighbours, 24 + known / 4, judge)?;
        }
        Ok(())
    }

    fn explains(&self, at: Point) -> bool {
        self.explained.iter().any(|area| area.contains(at))
    }

    fn look_up(&mut self, probes: Vec<Probe>, reach: Reach) -> Result<()> {
        let first = self.probes.len();
        self.work.probes += probes.len() as u64;
        self.probes.extend(probes);
        pairs_into(self.parts, &self.probes, first, reach, &mut self.pairs)
    }

    /// Aligns proposals, best first, until `patience` in a row have come to nothing.
    fn verify(&mut self, neighbours: usize, patience: usize, judge: Judge) -> Result<()> {
        let limits = (neighbours, 2 * patience + 4 * neighbours);
        let (mut candidates, mut failures) = (Vec::<Candidate>::new(), 0);
        let mut last: Option<((usize, usize), Target, u8)> = None;
        for proposal in
            proposals(self.parts, self.detail_megapixels, &self.probes, &mut self.pairs, limits)?
        {
            let Proposal { part, view, guess, identity, .. } = proposal;
            let settled = self.settled.entry((part, view)).or_default();
            if settled.iter().any(|fit| fit.accounts_for(&guess))
                || !self.tried.insert((part, view, identity))
            {
                continue;
            }
            let (_, target, background) = match last.take().filter(|last| last.0 == (part, view)) {
                Some(same) => last.insert(same),
                None => {
                    let (target, background) = preview(self.parts, part, view)?;
                    last.insert(((part, view), target, background))
                }
            };
            self.work.aligned += 1;
            let prior = proposal.prior();
            let fit = align_given(self.pattern, target, &guess, BENEFIT_OF_DOUBT * prior);
            let is_plausible = |fit: &Fit| fit.odds() + BENEFIT_OF_DOUBT * prior >= PLAUSIBLE;
            let is_new = |fit: &Fit| {
                settled
                    .iter()
                    .all(|other| !other.collides(fit) || fit.score() > other.score() + 0.03)
            };
            match fit.filter(is_plausible).filter(is_new) {
                Some(fit) => {
                    settled.push(fit);
                    candidates.retain(|other| {
                        (other.part, other.view) != (part, view) || !other.fit.collides(&fit)
                    });
                    candidates.push(Candidate { part, view, background: *background, fit, prior });
                    failures = if fit.is_sure() { 0 } else { failures / 2 };
                }
                None if failures == patience => break,
                None => failures += 1,
            }
        }
        candidates.sort_by(|a, b| b.fit.score().total_cmp(&a.fit.score()));
        self.explained.extend(judge(candidates)?.iter().map(Fit::pattern_area));
        Ok(())
    }
}

/// The stored luma of a view, and the tone that its transparency was laid over.
pub(crate) fn preview(parts: &[Part], part: usize, view: usize) -> Result<(Target, u8)> {
    let segment = &parts[part].segment;
    let preview = Preview::decode(segment.record(view)?)
        .ok_or_else(|| segment.corrupt("a preview has the wrong length"))?;
    let view = segment.view(view)?;
    Ok((Target::new(preview.luma, [view.width, view.height]), preview.background))
}
