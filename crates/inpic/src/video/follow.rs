//! Follows a piece through a few seconds of decoded frames.

use std::ops::Range;

use super::frames::{self, Pixels, Request};
use super::look::{Likeness, Look};
use crate::align::{Fit, Guess, Pattern, Target, Warp, align, align_given, soften};
use crate::media::Source;
use crate::{Result, TimeRange};

/// The log odds that the first guess has from wherever it came.
const START_ODDS: f64 = 6.0;
/// The log odds that a fit must make up for if it convinces only when blurred.
const SOFTENED_ODDS: f64 = -1.0;
/// A piece is lost after this many frames in a row without it.
const LOST: usize = 4;
/// A piece that changes is reported for this long on either side of its best frame, if it can be
/// followed that far.
const CHANGING_S: f64 = 0.5;

/// A frame that leaves no more of the piece unexplained than this, and whose detail correlates at
/// least this well, is as good as the one that the piece was cut from.
const EXACT_UNLIKE: f32 = 0.001;
const EXACT_CORRELATION: f64 = 0.8;

/// The merit that a frame loses when it is e times as unlike the piece.
const UNLIKE_WEIGHT: f64 = 0.7;
/// A frame with this much less merit is no rival.
const CLEARLY_WORSE: f64 = 1.0;

/// A fit that holds in a decoded frame.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub fit: Fit,
    /// How unlike the piece the frame is there.
    pub unlike: f32,
    /// Highest in the very frame that the piece was cut from.
    pub merit: f64,
}

impl Reading {
    /// `None` unless the fit convinces, as it is or with the noise of compression blurred away.
    pub fn new(pattern: &Pattern, frame: &Target, fit: Fit) -> Option<Self> {
        if !fit.is_convincing() {
            soften(pattern, frame, &fit).filter(|soft| soft.convinces(SOFTENED_ODDS))?;
        }
        let area = Fit { is_partial: false, ..fit }.pattern_area();
        let unlike =
            Look::of_pattern(pattern, &area).unlike(&Look::of_frame(frame, &fit.warp, &area));
        Some(Self {
            fit,
            unlike,
            merit: fit.odds() - UNLIKE_WEIGHT * f64::from(unlike + EXACT_UNLIKE).ln(),
        })
    }

    pub fn is_exact(&self) -> bool {
        self.unlike <= EXACT_UNLIKE && self.fit.agreement.correlation >= EXACT_CORRELATION
    }
}

/// The best that some decoded frames show of a piece.
pub(super) struct Seen {
    /// The frame that fits best, and its time.
    pub frame: Target,
    pub time: f64,
    pub reading: Reading,
    /// The frames around that one which show the same.
    pub span: TimeRange,
    /// The way, -1 or 1, in which a better frame may lie just beyond the decoded ones.
    pub onwards: Option<f64>,
    /// Whether the frames in which the piece is elsewhere fit clearly worse.
    pub stands_out: bool,
}

impl Seen {
    /// Whether no other frame is worth looking for.
    pub fn is_final(&self) -> bool {
        self.reading.is_exact() && self.stands_out && self.onwards.is_none()
    }
}

/// Decodes `window`, and follows a piece both ways from where `guess` has it at `time`.
pub(super) fn follow(
    source: &Source,
    pattern: &Pattern,
    window: TimeRange,
    time: f64,
    guess: Guess,
) -> Result<Option<Seen>> {
    let (mut times, mut targets) = (Vec::new(), Vec::new());
    let end = frames::read(source, Request { span: window, pixels: Pixels::Luma }, &mut |frame| {
        let size = frame.size;
        times.push(frame.time);
        targets.push(Target::new(frame.into_luma(), size));
        Ok(())
    })?;
    let start = times.partition_point(|&other| other < time + 0.01).saturating_sub(1);
    let fits = fits_from(pattern, &targets, start, guess);
    let read = |at: usize| Reading::new(pattern, &targets[at], fits[at]?);
    let readings: Vec<Option<Reading>> = (0..times.len()).map(read).collect();
    let numbered = readings.iter().enumerate().filter_map(|(at, reading)| Some((at, (*reading)?)));
    let Some((best, reading)) = numbered.max_by(|a, b| a.1.merit.total_cmp(&b.1.merit)) else {
        return Ok(None);
    };
    let fit = reading.fit;

    let likeness = Likeness::new(&targets[best], &fit);
    let same = run_around(best, times.len(), |at| likeness.is_in(&targets[at], fits[at].as_ref()));
    let followed = run_around(best, times.len(), |at| {
        readings[at].is_some() && (times[at] - times[best]).abs() <= CHANGING_S
    });
    let after = times.get(same.end.max(followed.end)).copied().unwrap_or(end);
    let is_elsewhere = |other: &Fit| other.area().rounded().iou(&fit.area().rounded()) < 0.9;
    let rivals: Vec<f64> = readings
        .iter()
        .flatten()
        .filter(|one| is_elsewhere(&one.fit))
        .map(|one| one.merit)
        .collect();
    let has_changed = !rivals.is_empty() || same.len() < times.len();
    let edges = [(best < 2, -1.0), (best + 2 >= times.len(), 1.0)];
    Ok(Some(Seen {
        time: times[best],
        reading,
        span: TimeRange { start: times[same.start.min(followed.start)], end: after },
        onwards: edges.into_iter().find(|edge| edge.0 && has_changed).map(|edge| edge.1),
        stands_out: rivals.iter().all(|&rival| rival < reading.merit - CLEARLY_WORSE),
        frame: targets.swap_remove(best),
    }))
}

/// The fit in each frame, as far as the piece can be followed from frame `start`.
fn fits_from(
    pattern: &Pattern,
    targets: &[Target],
    start: usize,
    guess: Guess,
) -> Vec<Option<Fit>> {
    let mut fits: Vec<Option<Fit>> = vec![None; targets.len()];
    let ways: [&mut dyn Iterator<Item = usize>; 2] =
        [&mut (start..targets.len()), &mut (0..start).rev()];
    for way in ways {
        let mut last = fits.get(start).copied().flatten().map_or(guess, |fit| fit.guess());
        let (mut shift, mut misses) = ([0.0; 2], 0);
        for at in way {
            let ahead = Guess { warp: last.warp.then(&Warp::scaled([1.0; 2], shift)), ..last };
            let attempt =
                |guess: &Guess| align(pattern, &targets[at], guess).filter(Fit::is_plausible);
            fits[at] = if at == start {
                fits[at].or_else(|| align_given(pattern, &targets[at], &guess, START_ODDS))
            } else {
                attempt(&ahead).or_else(|| attempt(&last))
            };
            if let Some(fit) = fits[at] {
                let centre = fit.agreement.area.centre();
                let before = last.warp.apply(fit.warp.inverse().apply(centre));
                (shift, last, misses) =
                    ([0, 1].map(|axis| centre[axis] - before[axis]), fit.guess(), 0);
            } else if misses == LOST {
                break;
            } else {
                misses += 1;
            }
        }
    }
    fits
}

/// The longest run of `0..count` around `middle` in which all others pass the test.
fn run_around(middle: usize, count: usize, passes: impl Fn(usize) -> bool) -> Range<usize> {
    let before = (0..middle).rev().take_while(|&at| passes(at)).count();
    middle - before..middle + 1 + (middle + 1..count).take_while(|&at| passes(at)).count()
}
