//! Sound as a series of symbols, for ranking by likeness: k-trees with k = 1.

use super::column::listen;
use super::spectrum::{BANDS, Frame, HOP, Print, seconds};
use crate::ktree::{Array, Work};
use crate::media::{Kind, Source, Tones};
use crate::store::{Column, Described, Layout, Snapshot, View};
use crate::timeline::{self, Medium};
use crate::{Error, Neighbour, Result, TimeRange, within};

const MEDIUM: Medium = Medium { step_s: seconds(HOP as u64), frame: &[], features: 3 };
/// A frame whose loudest band is below this level, 85 dB under full scale, is silent.
const SILENT_LEVEL: u8 = 85;
/// The symbol of a silent frame, in every feature.
const SILENCE: u8 = timeline::BINS as u8 - 1;

/// The quantised spectra of recordings and soundtracks.
pub(crate) struct SoundSymbols;

impl Column for SoundSymbols {
    fn id(&self) -> String {
        "sound-symbols-1".into()
    }

    fn layout(&self) -> Layout {
        Layout::Records
    }

    fn accepts(&self, kind: Kind) -> bool {
        kind != Kind::Picture
    }

    fn tones(&self) -> Tones {
        Tones::Luma
    }

    fn describe(&self, source: &Source) -> Result<Vec<Described>> {
        let print = listen(source)?;
        if print.frames.is_empty() {
            return Ok(Vec::new());
        }
        let time = Some(TimeRange { start: 0.0, end: seconds(print.samples) });
        timeline::describe(&symbols(&print)?, View { time, ..View::default() })
    }
}

/// The stretch of each recording that sounds most like `source`, nearest first.
pub(crate) fn rank_within(
    snapshot: &Snapshot,
    source: &Source,
    options: &within::Options,
) -> Result<(Vec<Neighbour>, Work)> {
    let query = symbols_of(source)?;
    timeline::rank_within(
        snapshot,
        &MEDIUM,
        &|_| vec![query.shape().to_vec()],
        &|_| Ok(query.clone()),
        options,
    )
}

/// The symbols of a query.
pub(crate) fn symbols_of(source: &Source) -> Result<Array> {
    let print = listen(source)?;
    if print.frames.iter().all(is_silent) { Err(Error::TooLittleDetail) } else { symbols(&print) }
}

fn is_silent(frame: &Frame) -> bool {
    frame.iter().all(|&level| level < SILENT_LEVEL)
}

/// Each frame's pitch, timbre and motion. None depends on the gain.
fn symbols(print: &Print) -> Result<Array> {
    let frames = &print.frames;
    let feature = |symbol: &dyn Fn(usize) -> u8| -> Vec<u8> {
        (0..frames.len())
            .map(|at| if is_silent(&frames[at]) { SILENCE } else { symbol(at) })
            .collect()
    };
    let pitch = feature(&|at| (0..BANDS).max_by_key(|&band| frames[at][band]).unwrap_or(0) as u8);
    let timbre = feature(&|at| timbre(&frames[at]));
    let motion = feature(&|at| motion(&frames[at.saturating_sub(2)], &frames[at]));
    Array::new(&[frames.len()], vec![pitch, timbre, motion])
}

/// The mean level in each quarter of the bands.
fn quarters(frame: &Frame) -> [f32; 4] {
    let mean = |bands: &[u8]| {
        bands.iter().map(|&level| f32::from(level)).sum::<f32>() / bands.len() as f32
    };
    std::array::from_fn(|quarter| mean(&frame[quarter * BANDS / 4..][..BANDS / 4]))
}

/// Which of four ranges `value` is in.
fn class(value: f32, limits: [f32; 3]) -> u8 {
    limits.iter().filter(|&&limit| value > limit).count() as u8
}

/// The slopes between the quarters, each in one of four classes 5 dB wide.
fn timbre(frame: &Frame) -> u8 {
    quarters(frame)
        .windows(2)
        .fold(0, |code, pair| 4 * code + class(pair[0] - pair[1], [0.0, 10.0, 20.0]))
}

/// How the bass, the middle and the treble change, each in one of four classes.
fn motion(before: &Frame, after: &Frame) -> u8 {
    let (before, after) = (quarters(before), quarters(after));
    [0, 1, 3].iter().fold(0, |code, &n| 4 * code + class(after[n] - before[n], [-4.0, 0.0, 4.0]))
}
