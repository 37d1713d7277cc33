//! The search: rounds of probing, voting and aligning that go on only while there is reason to.

use std::collections::{HashMap, HashSet};

use super::nearest::{Pair, Reach, pairs_into};
use super::preview::Preview;
use super::probe::{Probe, Scales};
use super::vote::{Proposal, proposals};
use crate::Result;
use crate::align::{Area, Fit, PLAUSIBLE, Pattern, Point, Target, align_given};
use crate::store::Part;

pub(crate) fn knob(name: &str, default: f64) -> f64 {
    static KNOBS: std::sync::LazyLock<HashMap<String, f64>> = std::sync::LazyLock::new(|| {
        std::env::vars()
            .filter_map(|(k, v)| Some((k.strip_prefix("K_")?.to_owned(), v.parse().ok()?)))
            .collect()
    });
    KNOBS.get(name).copied().unwrap_or(default)
}

/// The query's anchors in the first round, and in the second.
const FIRST_ANCHORS: usize = 250;
const FINER_ANCHORS: usize = 1000;
/// An octave and a bit: fewer scales could miss every level of the index.
const FIRST_SCALES: usize = 7;
const REACH: Reach = Reach { branches: 3, leaves: 6, neighbours: 4 };
/// Aspect ratios to try on a miss. Alignment makes up the difference to those between.
const STRETCHES: [f64; 4] = [1.3, 1.0 / 1.3, 1.8, 1.0 / 1.8];
/// Finer scales are tried while hits cover less than this share of the query's anchors.
const EXPLAINED: f64 = 0.7;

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
    /// The query's anchors in the first round.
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
        let reach = Reach {
            branches: knob("BR", 3.0) as usize,
            leaves: knob("LV", 6.0) as usize,
            neighbours: knob("NB", 4.0) as usize,
        };
        let mut scales = Scales::new(self.pattern, 1.0);
        let (mut first, mut last) = (0, 0);
        let rounds = [
            (knob("A0", 120.0), knob("P0", 3.0)),
            (knob("A1", 250.0), knob("P1", 10.0)),
            (knob("A2", 800.0), knob("P2", 16.0)),
        ];
        for (round, (anchors, patience)) in rounds.into_iter().enumerate() {
            let least_scales =
                if round == 0 { knob("FS", FIRST_SCALES as f64) as usize } else { 0 };
            let probes = scales.advance(anchors as usize, least_scales, &|at| !self.explains(at));
            self.look_up(probes, reach)?;
            self.verify(reach, patience as usize, judge)?;
            (first, last) = (
                if round == 0 { self.probes.len() } else { first },
                if round < 2 { self.probes.len() } else { last },
            );
            let explained = self.probes[..first].iter().filter(|probe| self.explains(probe.at));
            if explained.count() as f64 > EXPLAINED * first as f64 {
                break;
            }
        }
        if self.explained.is_empty() {
            self.pairs.clear();
            self.look_up(self.probes[..first].iter().map(Probe::negated).collect(), reach)?;
            for stretch in STRETCHES {
                let mut scales = Scales::new(self.pattern, stretch);
                self.look_up(
                    scales.advance(knob("A3", 60.0) as usize, knob("FS3", 6.0) as usize, &|_| true),
                    reach,
                )?;
            }
            self.verify(reach, knob("P3", 10.0) as usize, judge)?;
        }
        self.widen(judge)?;
        Ok(Work { anchors: last, ..self.work })
    }

    /// Where several hits share a part of the query they may have crowded others out of its
    /// anchors' neighbours, so those anchors get more neighbours until no new hit comes.
    fn widen(&mut self, judge: Judge) -> Result<()> {
        let mut reach = Reach { branches: 5, leaves: 12, neighbours: REACH.neighbours };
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
            self.verify(reach, 24 + known / 4, judge)?;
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
    fn verify(&mut self, reach: Reach, patience: usize, judge: Judge) -> Result<()> {
        let limits = (reach.neighbours, 2 * patience + 4 * reach.neighbours);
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
            let fit = align_given(self.pattern, target, &guess, knob("GP", 1.5) * prior);
            let is_new = |fit: &Fit| {
                settled
                    .iter()
                    .all(|other| !other.collides(fit) || fit.score() > other.score() + 0.03)
            };
            match fit
                .filter(|fit| fit.odds() + knob("PP", 1.5) * prior >= knob("PL", PLAUSIBLE))
                .filter(is_new)
            {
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
