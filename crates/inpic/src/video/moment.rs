//! What the signatures say of a piece at a known place: which frames between the kept ones may
//! show it, and when it comes and goes.

use std::collections::BTreeMap;

use super::column::Video;
use super::look::{Look, tone_map};
use super::site::{Link, Site};
use super::track::{SIDE, Track};
use crate::align::{Area, Fit, Pattern, Point};
use crate::{Result, TimeRange};

/// How closely a piece tells the change of a cell: so many grey levels, and this share of it.
const ERROR: f32 = 0.7;
const ERROR_SHARE: f32 = 0.15;
/// A frame still shows a piece while it has made less than this share of the change that ends it.
const STAYS: f32 = 0.3;

/// The times of a still site's frames, likeliest first.
///
/// Where the piece differs from the best kept frame, as by a passer-by, the frame that it was cut
/// from differs in its signature by as much.
pub(super) fn likely_times(site: &Site, track: &Track, pattern: &Pattern) -> Result<Vec<f64>> {
    let Link { view, fit } = site.links[0];
    let area = Fit { is_partial: false, ..fit }.pattern_area();
    let (own, kept) =
        (Look::of_pattern(pattern, &area), Look::of_frame(&site.frame(view)?, &fit.warp, &area));
    let (gain, bias) = tone_map(&own.beside(&kept).map(|cell| cell.1).collect::<Vec<_>>());
    let in_frame = area.size() * fit.warp.shape_at(area.centre()).scale.powi(2)
        / Area::of_size(fit.target_size).size();
    let share = (Look::POINT_SHARE * in_frame) as f32 * (SIDE * SIDE) as f32;
    // How much of each cell the piece covers, and the change that it shows there.
    let mut cells = BTreeMap::<usize, (f32, f32)>::new();
    for (cell, [own, kept]) in own.beside(&kept) {
        for at in Look::points(&area, cell) {
            let [x, y] = cell_at(fit.warp.apply(at), fit.target_size);
            let (cover, change) = cells.entry(y * SIDE + x).or_default();
            (*cover, *change) = (*cover + share, *change + share * ((own - bias) / gain - kept));
        }
    }

    let base = frame_of(&site.video, track, view)?;
    let cost = |frame: usize| -> f32 {
        let of_cell = |(&cell, &(cover, change)): (&usize, &(f32, f32))| {
            let miss = track.tone(frame, cell) - track.tone(base, cell) - change;
            cover * (miss / (ERROR + ERROR_SHARE * change.abs())).powi(2).ln_1p()
        };
        cells.iter().map(of_cell).sum()
    };
    let mut ranked: Vec<(f32, f64)> =
        track.times.iter().enumerate().map(|(frame, &time)| (cost(frame), time)).collect();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(ranked.into_iter().map(|(_, time)| time).collect())
}

/// The time of a run of kept frames, as far towards the ones beside it as the piece stays.
pub(super) fn span_of(run: &[Link], video: &Video, track: &Track) -> Result<TimeRange> {
    let (first, last) = (run[0], run[run.len() - 1]);
    let has_left = |link: Link, shown: usize, gone: usize| {
        let area = link.fit.area();
        let [[left, top], [right, bottom]] =
            [area.low, area.high].map(|at| cell_at(at, link.fit.target_size));
        let change = move |frame: usize| -> f32 {
            let cells = (top..=bottom).flat_map(|y| (left..=right).map(move |x| y * SIDE + x));
            cells.map(|cell| (track.tone(frame, cell) - track.tone(shown, cell)).abs()).sum()
        };
        let most = STAYS * change(gone);
        move |frame: &usize| change(*frame) > most
    };
    let mut span =
        TimeRange { start: video.span(first.view)?.start, end: video.span(last.view)?.end };
    if first.view > video.frames.start {
        let (gone, shown) =
            (frame_of(video, track, first.view - 1)?, frame_of(video, track, first.view)?);
        span.start = span
            .start
            .min(track.time((gone..shown).rfind(has_left(first, shown, gone)).unwrap_or(gone) + 1));
    }
    if last.view + 1 < video.frames.end {
        let (shown, gone) =
            (frame_of(video, track, last.view)?, frame_of(video, track, last.view + 1)?);
        span.end = (shown + 1..gone)
            .find(has_left(last, shown, gone))
            .map_or(span.end, |frame| track.time(frame));
    }
    Ok(span)
}

/// The signature of a kept frame.
fn frame_of(video: &Video, track: &Track, view: usize) -> Result<usize> {
    Ok(track.at(video.span(view)?.start + 0.002))
}

/// The column and row of the cell that holds a point of a frame of this size.
fn cell_at(point: Point, size: [u32; 2]) -> [usize; 2] {
    [0, 1].map(|axis| ((point[axis] / f64::from(size[axis]) * SIDE as f64) as usize).min(SIDE - 1))
}
