//! Checks proposals against the stored spectrograms, and grows them into hits.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use fearless_simd::dispatch;
use rayon::prelude::*;

use super::agreement::{Heard, Ripple, Tally};
use super::column::Recording;
use super::query::Query;
use super::spectrum::{HOP, seconds};
use super::vote::Proposal;
use super::{slide, vote};
use crate::media::Source;
use crate::store::{ContentHash, Snapshot};
use crate::timeline::{self, Pair, Shared, Stretch};
use crate::{Error, Hit, Matched, Progress, Relation, Result, TimeRange, simd};

/// A passage's proposals are checked until this many in a row have come to nothing.
const FAILURES: usize = 24;
/// A frame counts for a match if it correlates better than this, and else against it.
const FRAME_CORRELATION: f32 = 0.2;
/// A match ends after 2.5 s of frames that do not correlate at all.
const PATIENCE: f32 = 78.0 * FRAME_CORRELATION;
/// A proposal is grown only if its best frames give this much evidence.
const PROMISING: f32 = 11.0;
/// Two sounds that are each only partly shared must share this much; a sampled drum is less.
const MIN_OVERLAP_S: f64 = 1.5;
/// Longer queries are never slid along all recordings.
const LONGEST_SLIDE_S: f64 = 30.0;

/// Every place where the sound of `source` is heard, best first.
pub(crate) fn find(
    snapshot: &Snapshot,
    source: &Source,
    progress: &dyn Progress,
) -> Result<Vec<Hit>> {
    let query = Query::of(source)?;
    if !query.has_detail() {
        return Err(Error::TooLittleDetail);
    }
    timeline::hits(snapshot, &search(snapshot, &query, &|_| true, progress)?)
}

/// The pairs of different contents that share sound, each once, with their longest stretch.
pub(crate) fn pairs(snapshot: &Snapshot, progress: &dyn Progress) -> Result<Vec<Pair>> {
    let found = timeline::contents(snapshot)?.into_par_iter().map(|(content, part, views)| {
        let query = Query::new(vec![
            Recording::around(&snapshot.parts[part].segment, views.start)?.print()?,
        ]);
        Ok(timeline::pairs(content, search(snapshot, &query, &|other| other > content, progress)?))
    });
    Ok(found.collect::<Result<Vec<_>>>()?.concat())
}

fn search(
    snapshot: &Snapshot,
    query: &Query,
    wanted: &dyn Fn(ContentHash) -> bool,
    progress: &dyn Progress,
) -> Result<Vec<Shared>> {
    let slides =
        query.phases() > 1 && query.is_sparse() && seconds(query.samples()) <= LONGEST_SLIDE_S;
    let mut found = HashMap::<ContentHash, Vec<Shared>>::new();
    for frames in query.passages() {
        progress.check_cancelled()?;
        let heard = dispatch!(simd::level(), _ => hear(query, &frames));
        let mut proposals = if slides {
            slide::proposals(snapshot, &heard[0], frames.start)?
        } else {
            vote::proposals(snapshot, &query.landmarks(&frames))?
        };
        proposals.retain(|proposal| wanted(proposal.content));
        proposals.sort_unstable_by_key(|one| (Reverse(one.votes), one.content, one.lag));

        let passage = Passage { query, frames, heard };
        let mut failures = 0;
        for proposal in proposals {
            let known = found.get(&proposal.content);
            if known
                .is_some_and(|all| all.iter().any(|one| passage.is_in(&one.stretch, proposal.lag)))
            {
                continue;
            }
            let recording =
                Recording::around(&snapshot.parts[proposal.part].segment, proposal.view)?;
            match dispatch!(simd::level(), _ => passage.check(&recording, &proposal))? {
                Some(shared) => {
                    found.entry(proposal.content).or_default().push(shared);
                    failures = 0;
                }
                None if failures == FAILURES => break,
                None => failures += 1,
            }
        }
    }
    Ok(found.into_values().flat_map(timeline::distinct).collect())
}

/// These frames at each phase.
#[inline(always)]
fn hear(query: &Query, frames: &Range<usize>) -> Vec<Vec<Heard>> {
    let mut phases = vec![Vec::new(); query.phases()];
    for (phase, heard) in phases.iter_mut().enumerate() {
        for frame in frames.clone() {
            heard.push(query.heard(phase, frame));
        }
    }
    phases
}

/// A few seconds of a query.
struct Passage<'a> {
    query: &'a Query,
    frames: Range<usize>,
    /// By phase, then frame.
    heard: Vec<Vec<Heard>>,
}

impl Passage<'_> {
    /// Whether checking this lag would only find `known` again, or a repeat inside it.
    fn is_in(&self, known: &Stretch, lag: isize) -> bool {
        let time = |frame: isize| frame as f64 * seconds(HOP as u64);
        let span = |lag: isize| TimeRange {
            start: time(self.frames.start as isize + lag),
            end: time(self.frames.end as isize + lag),
        };
        let here = Stretch { query: span(0), file: span(lag) };
        let is_same_lag = (known.file.start - known.query.start - time(lag)).abs() < time(2);
        is_same_lag && timeline::shared_s(known.query, here.query) > 0.0
            || known.seconds() > 2.0 * here.seconds() && known.covers(&here)
    }

    /// Finds the exact lag near a proposal, then how far the agreement reaches.
    #[inline(always)]
    fn check(&self, recording: &Recording, proposal: &Proposal) -> Result<Option<Shared>> {
        // The frames of the query that have one of the recording at a lag.
        let facing = |frames: &Range<usize>, lag: isize| {
            let end = recording.len().saturating_add_signed(-lag).min(frames.end);
            frames.start.max(0usize.saturating_add_signed(-lag)).min(end)..end
        };
        let near = |frame: usize, by: isize| {
            frame.saturating_add_signed(proposal.lag + by).min(recording.len())
        };
        let first = near(self.frames.start, -1);
        let ripples = recording.ripples(first..near(self.frames.end, 1))?;
        let beside = |phase: usize, lag: isize, frame: usize| -> (&Heard, &Ripple) {
            let stored = &ripples[frame.wrapping_add_signed(lag) - first];
            (&self.heard[phase][frame - self.frames.start], stored)
        };

        let (mut most, mut phase, mut lag) = (0.0, 0, proposal.lag);
        for trial in 0..3 * self.query.phases() {
            let (trial_phase, trial_lag) = (trial / 3, proposal.lag + (trial % 3) as isize - 1);
            let mut product = 0.0;
            for frame in facing(&self.frames, trial_lag) {
                let (heard, stored) = beside(trial_phase, trial_lag, frame);
                product += heard.dot(stored);
            }
            if product > most {
                (most, phase, lag) = (product, trial_phase, trial_lag);
            }
        }

        let frames = facing(&self.frames, lag);
        let mut tallies = Vec::with_capacity(frames.len());
        for frame in frames.clone() {
            let (heard, stored) = beside(phase, lag, frame);
            tallies.push(heard.tally(stored));
        }
        let Some(run) = timeline::best_run(tallies.iter().map(gain)) else { return Ok(None) };
        if tallies[run.clone()].iter().copied().sum::<Tally>().evidence() < PROMISING {
            return Ok(None);
        }
        let line = Line { query: self.query, recording, phase, lag, start: frames.start, tallies };
        let seed = frames.start + run.start..frames.start + run.end;
        line.grow(seed, facing(&(0..self.query.len()), lag), proposal.content)
    }
}

fn gain(tally: &Tally) -> f32 {
    if tally.is_silent() { 0.0 } else { tally.correlation() - FRAME_CORRELATION }
}

/// A query laid along a recording.
struct Line<'a> {
    query: &'a Query,
    recording: &'a Recording<'a>,
    phase: usize,
    lag: isize,
    /// The tallies of the query's frames from `start` on that are known already.
    start: usize,
    tallies: Vec<Tally>,
}

impl Line<'_> {
    fn tally(&self, frame: usize) -> Result<Tally> {
        if let Some(known) = self.tallies.get(frame.wrapping_sub(self.start)) {
            return Ok(*known);
        }
        let stored = frame.wrapping_add_signed(self.lag);
        let ripples = self.recording.ripples(stored..stored + 1)?;
        Ok(self.query.heard(self.phase, frame).tally(&ripples[0]))
    }

    fn grow(
        &self,
        seed: Range<usize>,
        bounds: Range<usize>,
        content: ContentHash,
    ) -> Result<Option<Shared>> {
        let frames =
            timeline::grow(seed, bounds.clone(), PATIENCE, |frame| Ok(gain(&self.tally(frame)?)))?;
        let tally: Tally = frames.clone().map(|frame| self.tally(frame)).sum::<Result<_>>()?;

        let (query_s, file_s) = (seconds(self.query.samples()), seconds(self.recording.samples));
        let lag_s =
            self.lag as f64 * seconds(HOP as u64) - seconds(self.query.shift(self.phase) as u64);
        let time = |frame: usize| seconds((frame * HOP) as u64);
        let span = TimeRange {
            start: if frames.start == bounds.start { 0.0 } else { time(frames.start) },
            end: if frames.end == bounds.end { query_s } else { time(frames.end) },
        };
        let stretch = Stretch::at_lag(span, lag_s, file_s);
        let relation = stretch.relation(query_s, file_s);
        let is_hit = tally.convinces()
            && (relation != Relation::Overlap || stretch.seconds() >= MIN_OVERLAP_S);
        let score = tally.correlation().into();
        Ok(is_hit.then_some(Shared {
            content,
            stretch,
            score,
            relation,
            matched: Matched::Sound,
            placement: None,
        }))
    }
}
