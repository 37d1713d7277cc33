//! Proposals for a passage with too few landmarks: its strongest cells are tried at every lag.

use fearless_simd::dispatch;

use super::agreement::{Heard, Ripple};
use super::column::Recording;
use super::spectrum::BANDS;
use super::vote::Proposal;
use crate::store::Snapshot;
use crate::{Result, simd, timeline};

/// How many cells of the passage are tried.
const CELLS: usize = 256;
/// The lags that are tried together.
const BLOCK: usize = 1024;
/// The share of the recording's ripple, in those cells, by which agreement must lead.
const MIN_LEAD: f32 = 0.4;

#[derive(Clone, Copy)]
struct Cell {
    frame: usize,
    band: usize,
    ripple: f32,
}

/// The lags at which `passage`, which begins at frame `start` of its query, fits best.
pub(super) fn proposals(
    snapshot: &Snapshot,
    passage: &[Heard],
    start: usize,
) -> Result<Vec<Proposal>> {
    let mut cells: Vec<Cell> = (0..passage.len() * BANDS)
        .map(|n| (n / BANDS, n % BANDS))
        .map(|(frame, band)| Cell { frame, band, ripple: passage[frame].ripple[band] })
        .filter(|cell| cell.ripple != 0.0)
        .collect();
    cells.sort_by(|a, b| b.ripple.abs().total_cmp(&a.ripple.abs()));
    cells.truncate(CELLS);

    let mut proposals = Vec::new();
    for (content, part, views) in timeline::contents(snapshot)? {
        let recording = Recording::around(&snapshot.parts[part].segment, views.start)?;
        // The passage may hang over the end by a frame or two of an encoder's padding.
        let lags = (recording.len() + 4).saturating_sub(passage.len()).min(recording.len());
        for first in (0..lags).step_by(BLOCK) {
            let frames = first..recording.len().min(first + BLOCK + passage.len());
            let leads = dispatch!(simd::level(), _ => {
                recording.ripples(frames).map(|ripples| leads(&cells, &ripples, passage.len()))
            })?;
            let is_peak = |at: usize| {
                let near = &leads[at.saturating_sub(1)..BLOCK.min(at + 2)];
                leads[at] >= MIN_LEAD && near.iter().all(|&lead| lead <= leads[at])
            };
            let peaks = (0..BLOCK.min(lags - first)).filter(|&at| is_peak(at));
            proposals.extend(peaks.map(|at| Proposal {
                content,
                part,
                view: views.start,
                lag: (first + at) as isize - start as isize,
                votes: (leads[at] * CELLS as f32) as usize,
            }));
        }
    }
    Ok(proposals)
}

/// At each lag, from -1 if all cells have the other sign to 1 if all have the same.
#[inline(always)]
fn leads(cells: &[Cell], ripples: &[Ripple], passage_len: usize) -> [f32; BLOCK] {
    let stride = BLOCK + passage_len;
    let mut by_band = vec![0.0; BANDS * stride];
    for (frame, ripple) in ripples.iter().enumerate() {
        for (band, &value) in ripple.iter().enumerate() {
            by_band[band * stride + frame] = value;
        }
    }
    let (mut signed, mut all) = ([0.0f32; BLOCK], [f32::MIN_POSITIVE; BLOCK]);
    for cell in cells {
        let row = &by_band[cell.band * stride + cell.frame..][..BLOCK];
        for lag in 0..BLOCK {
            signed[lag] += cell.ripple * row[lag];
            all[lag] += (cell.ripple * row[lag]).abs();
        }
    }
    std::array::from_fn(|lag| signed[lag] / all[lag])
}
