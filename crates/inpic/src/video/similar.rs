//! Video as a volume of symbols, for ranking by likeness: k-trees with k = 3.

use super::frames::{self, Pixels, Request};
use crate::feature::color_map;
use crate::ktree::{Array, Work};
use crate::media::{Kind, Source, Tones};
use crate::store::{Column, Described, Layout, Snapshot, View};
use crate::timeline::{self, Medium};
use crate::{Error, Neighbour, Picture, Result, TimeRange, within};

/// Cells on a side of a frame.
const SIDE: usize = 16;
const MEDIUM: Medium = Medium { step_s: 0.2, frame: &[SIDE, SIDE], features: 2 };
/// Pixels on a side of the frames that a query keeps, to be cut into fewer cells if it is a crop.
const QUERY_SIDE: usize = 48;
/// The longest query to look for within videos.
const LONGEST_QUERY_S: f64 = 3600.0;

/// The colour and tone of videos, cell by cell, five times a second.
pub(crate) struct VideoSymbols;

impl Column for VideoSymbols {
    fn id(&self) -> String {
        "video-symbols-1".into()
    }

    fn layout(&self) -> Layout {
        Layout::Records
    }

    fn accepts(&self, kind: Kind) -> bool {
        kind == Kind::Video
    }

    fn tones(&self) -> Tones {
        Tones::Color
    }

    fn describe(&self, source: &Source) -> Result<Vec<Described>> {
        let (steps, view) = sample(source, SIDE, f64::INFINITY)?;
        if steps.is_empty() {
            Ok(Vec::new())
        } else {
            timeline::describe(&symbols(&steps, SIDE, SIDE)?, view)
        }
    }
}

/// The symbols of a query, as the index would keep them.
pub(crate) fn symbols_of(source: &Source) -> Result<Array> {
    symbols(&sample(source, SIDE, f64::INFINITY)?.0, SIDE, SIDE)
}

/// The part of each video that looks most like `source`, nearest first. The query is tried as whole
/// frames, and also at its own size in videos that are larger.
pub(crate) fn rank_within(
    snapshot: &Snapshot,
    source: &Source,
    options: &within::Options,
) -> Result<(Vec<Neighbour>, Work)> {
    let (steps, own) = sample(source, QUERY_SIDE, LONGEST_QUERY_S)?;
    let shapes = |video: &View| {
        let cells = |part: u32, whole: u32| {
            (SIDE as f64 * f64::from(part) / f64::from(whole)).round().max(1.0) as usize
        };
        let (rows, columns) = (cells(own.height, video.height), cells(own.width, video.width));
        let mut shapes = vec![vec![steps.len(), SIDE, SIDE]];
        if rows.max(columns) <= SIDE && rows.min(columns) < SIDE {
            shapes.push(vec![steps.len(), rows, columns]);
        }
        shapes
    };
    timeline::rank_within(
        snapshot,
        &MEDIUM,
        &shapes,
        &|shape| symbols(&steps, shape[1], shape[2]),
        options,
    )
}

/// The frame that is shown at each step, `side` pixels square, and the size and length of the video.
fn sample(source: &Source, side: usize, longest_s: f64) -> Result<(Vec<Picture>, View)> {
    let (mut steps, mut view, mut shown) = (Vec::new(), View::default(), None::<Picture>);
    let mut show_until = |time: f64, picture: &Picture| {
        if time > longest_s {
            return Err(Error::Invalid(format!(
                "a query to look for within videos may last at most {longest_s} s"
            )));
        }
        let count = (time / MEDIUM.step_s - 0.01).ceil().max(1.0) as usize;
        if count > steps.len() {
            steps.resize(count, picture.resized(side as u32, side as u32));
        }
        Ok(())
    };
    let end = frames::read(
        source,
        Request { span: frames::ALL, pixels: Pixels::Thumbnail },
        &mut |frame| {
            [view.width, view.height] = frame.size;
            shown.replace(frame.picture).map_or(Ok(()), |picture| show_until(frame.time, &picture))
        },
    )?;
    shown.map_or(Ok(()), |picture| show_until(end, &picture))?;
    Ok((steps, View { time: Some(TimeRange { start: 0.0, end }), ..view }))
}

/// The colour and the tone of each cell.
fn symbols(steps: &[Picture], rows: usize, columns: usize) -> Result<Array> {
    if steps.is_empty() {
        return Err(Error::TooLittleDetail);
    }
    let (mut colours, mut tones) = (Vec::new(), Vec::new());
    for step in steps {
        let cells = step.resized(columns as u32, rows as u32);
        colours.extend(color_map(&cells).data());
        tones.extend(cells.luma().data().iter().map(|tone| tone / 16));
    }
    Array::new(&[steps.len(), rows, columns], vec![colours, tones])
}
