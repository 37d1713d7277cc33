//! The signature of every frame: a coarse grid of luma, finely measured.
//!
//! An entry is a frame's time in milliseconds (`u32`), then for each row a shift (four bits) and for
//! each cell its step from the entry before (four bits, in units of 2^shift sixteenths of a grey
//! level). So a quiet scene is kept to a sixteenth of a level, which is what tells its moments
//! apart. A frame that differs from the last by less has no entry, and one that differs greatly has
//! two.

use std::ops::Range;

use crate::store::{Described, Segment, View};
use crate::{Plane, Result, TimeRange};

/// Cells on a side of a stored signature.
pub(super) const SIDE: usize = 12;
/// Units in a grey level.
const UNITS: f32 = 16.0;
/// The bytes of an entry.
pub(super) const ENTRY: usize = 4 + SIDE / 2 + SIDE * SIDE / 2;
/// Entries in a view.
const CHUNK: usize = 1024;
/// A frame is entered again while a cell is off by more than this many units.
const WORST_ERROR: i32 = 64;

/// Signatures in memory, of any side.
#[derive(Clone, Debug, Default)]
pub(super) struct Track {
    pub side: usize,
    /// When each frame appears, rising.
    pub times: Vec<f64>,
    /// When the last one ends.
    pub end: f64,
    cells: Vec<u16>,
}

impl Track {
    /// An empty track of grids of this side.
    pub fn new(side: usize) -> Self {
        Self { side, ..Self::default() }
    }

    /// Adds a frame after the others.
    pub fn push(&mut self, time: f64, grid: &Plane<f32>) {
        self.times.push(time);
        self.cells.extend(grid.data().iter().map(|&tone| (tone * UNITS + 0.5) as u16));
        self.end = time;
    }

    /// The track that a [`Writer`] made these views of.
    pub fn read(segment: &Segment, views: Range<usize>) -> Result<Self> {
        let (mut track, mut cells) = (Self::new(SIDE), [0; SIDE * SIDE]);
        for view in views {
            for entry in segment.record(view)?.as_chunks::<ENTRY>().0 {
                let time =
                    f64::from(u32::from_le_bytes([entry[0], entry[1], entry[2], entry[3]])) / 1e3;
                apply(entry, &mut cells);
                if track.times.last().is_some_and(|&last| last >= time) {
                    track.cells.truncate(track.cells.len() - cells.len());
                } else {
                    track.times.push(time);
                }
                track.cells.extend(cells);
            }
            track.end = segment.view(view)?.time.map_or(0.0, |time| time.end);
        }
        if track.times.is_empty() {
            Err(segment.corrupt("a video has no frames"))
        } else {
            Ok(track)
        }
    }

    /// The frame that is shown at a time, or the nearest one.
    pub fn at(&self, time: f64) -> usize {
        self.times.partition_point(|&start| start <= time).saturating_sub(1)
    }

    /// When a frame appears; for the one after the last, the end.
    pub fn time(&self, frame: usize) -> f64 {
        self.times.get(frame).copied().unwrap_or(self.end)
    }

    /// The grey level of a cell of a frame.
    #[inline]
    pub fn tone(&self, frame: usize, cell: usize) -> f32 {
        f32::from(self.cells[frame * self.side * self.side + cell]) / UNITS
    }
}

/// Adds the steps of an entry to the cells.
fn apply(entry: &[u8; ENTRY], cells: &mut [u16; SIDE * SIDE]) {
    let nibble = |number: usize| entry[4 + number / 2] >> (4 * (number % 2)) & 15;
    for (number, cell) in cells.iter_mut().enumerate() {
        let step = (i32::from(nibble(SIDE + number)) - 8) << nibble(number / SIDE);
        *cell = (i32::from(*cell) + step).clamp(0, 255 * UNITS as i32) as u16;
    }
}

/// Packs signatures as they come.
pub(super) struct Writer {
    /// What a reader has after the entries so far.
    cells: [u16; SIDE * SIDE],
    entries: Vec<[u8; ENTRY]>,
}

impl Writer {
    pub fn new() -> Self {
        Self { cells: [0; SIDE * SIDE], entries: Vec::new() }
    }

    /// The bytes so far.
    pub fn len(&self) -> usize {
        self.entries.len() * ENTRY
    }

    /// Adds a frame after the others.
    pub fn push(&mut self, time: f64, grid: &Plane<f32>) {
        let mut tolerance = if self.entries.is_empty() { -1 } else { 1 };
        loop {
            let errors: [i32; SIDE * SIDE] = std::array::from_fn(|n| {
                (grid.data()[n] * UNITS + 0.5) as i32 - i32::from(self.cells[n])
            });
            if errors.iter().all(|error| error.abs() <= tolerance) {
                return;
            }
            let mut entry = [0; ENTRY];
            entry[..4].copy_from_slice(&((time * 1e3).round() as u32).to_le_bytes());
            let mut put = |number: usize, nibble: i32| {
                entry[4 + number / 2] |= (nibble as u8) << (4 * (number % 2))
            };
            for (y, row) in errors.chunks(SIDE).enumerate() {
                let shift = (0..15)
                    .find(|shift| row.iter().all(|error| 2 * error.abs() < 15 << shift))
                    .unwrap_or(15);
                put(y, shift);
                for (x, error) in row.iter().enumerate() {
                    put(SIDE + y * SIDE + x, ((error + (1 << shift >> 1)) >> shift) + 8);
                }
            }
            apply(&entry, &mut self.cells);
            self.entries.push(entry);
            tolerance = WORST_ERROR;
        }
    }

    /// Views with no size, which is how they are told from frames. `end` is the video's length.
    pub fn finish(self, end: f64) -> impl Iterator<Item = Described> {
        let view = View { time: Some(TimeRange { start: 0.0, end }), ..View::default() };
        (0..self.entries.len()).step_by(CHUNK).map(move |first| {
            let entries = &self.entries[first..self.entries.len().min(first + CHUNK)];
            Described { view, record: entries.as_flattened().to_vec(), rows: Vec::new() }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{ContentHash, Layout};

    #[test]
    fn quiet_frames_come_back_finely_cuts_closely_and_stills_cost_nothing() {
        let mut rng = fastrand::Rng::with_seed(9);
        let (mut writer, mut grids) = (Writer::new(), Vec::<Plane<f32>>::new());
        for frame in 0..1500 {
            grids.push(match frame % 50 {
                0 => Plane::from_fn(SIDE, SIDE, |_, _| rng.f32() * 255.0),
                _ => {
                    grids[frame - 1].map(|tone| (tone + 0.4 * (rng.f32() - 0.5)).clamp(0.0, 255.0))
                }
            });
            writer.push(frame as f64 / 25.0, &grids[frame]);
        }
        let bytes = writer.len();
        writer.push(61.0, &grids[1499]);
        assert_eq!(writer.len(), bytes);

        let contents = [(ContentHash::default(), writer.finish(62.0).collect())];
        let segment = Segment::in_memory(Layout::Records, &contents).unwrap();
        let track = Track::read(&segment, 0..segment.len()).unwrap();
        assert_eq!((track.times.len(), track.end), (1500, 62.0));
        for (frame, grid) in grids.iter().enumerate() {
            assert_eq!(track.at(frame as f64 / 25.0 + 0.01), frame);
            let limit = if frame % 50 < 3 { 4.1 } else { 0.1 };
            let error = |cell: usize| (track.tone(frame, cell) - grid.data()[cell]).abs();
            assert!((0..SIDE * SIDE).all(|cell| error(cell) < limit), "frame {frame}");
        }
    }
}
