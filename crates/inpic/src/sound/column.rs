//! What the index keeps of a sound.
//!
//! Each view is [`CHUNK`] frames. Its record holds those frames, then their peaks at four bytes
//! each. Its postings are the landmarks that begin in it.

use std::ops::Range;

use super::agreement::{Ripple, around, ripple};
use super::landmark::{self, KEYS};
use super::spectrum::{Analyser, BANDS, BINS, Frame, HOP, Peak, Print, seconds};
use super::{RATE, decode};
use crate::media::{Kind, Source, Tones};
use crate::store::{Column, Described, Layout, Segment, View};
use crate::{Result, TimeRange};

/// Frames in a view, so that a byte places a frame in it.
pub(super) const CHUNK: usize = 256;

/// The index of sound, in recordings and in videos.
pub(crate) struct Sounds;

impl Column for Sounds {
    fn id(&self) -> String {
        "sound-1".into()
    }

    fn layout(&self) -> Layout {
        Layout::Postings { keys: KEYS as usize, planes: 1, tail: 1 }
    }

    fn accepts(&self, kind: Kind) -> bool {
        kind != Kind::Picture
    }

    fn tones(&self) -> Tones {
        Tones::Luma
    }

    fn describe(&self, source: &Source) -> Result<Vec<Described>> {
        Ok(views(&listen(source)?))
    }
}

/// The print of a file's sound; empty if it has none.
pub(super) fn listen(source: &Source) -> Result<Print> {
    let mut analyser = Analyser::new(0);
    decode::decode(source, &mut |samples| analyser.push(samples))?;
    Ok(analyser.finish())
}

fn views(print: &Print) -> Vec<Described> {
    let time_of = |chunk: usize| seconds(print.samples.min((chunk * CHUNK * HOP) as u64));
    let mut views: Vec<Described> = (print.frames.chunks(CHUNK).enumerate())
        .map(|(chunk, frames)| {
            let time = Some(TimeRange { start: time_of(chunk), end: time_of(chunk + 1) });
            let view = View { time, ..View::default() };
            Described { view, record: frames.as_flattened().to_vec(), rows: Vec::new() }
        })
        .collect();
    for (number, peak) in print.peaks.iter().enumerate() {
        let Described { record, rows, .. } = &mut views[peak.frame as usize / CHUNK];
        let [low, high] = peak.bin.to_le_bytes();
        record.extend([peak.frame as u8, peak.level, low, high]);
        for landmark in landmark::filed_from(&print.peaks, number) {
            rows.extend(u32::from(landmark.key).to_le_bytes());
            rows.extend([landmark.check, peak.frame as u8]);
        }
    }
    views
}

/// One sound in a segment.
pub(super) struct Recording<'a> {
    segment: &'a Segment,
    pub views: Range<usize>,
    pub samples: u64,
}

impl<'a> Recording<'a> {
    /// The sound that `view` is a part of.
    pub fn around(segment: &'a Segment, view: usize) -> Result<Self> {
        let views = segment.siblings(view)?;
        let end = segment.view(views.end - 1)?.time.map_or(0.0, |time| time.end);
        let samples = (end * f64::from(RATE)).round() as u64;
        if samples.div_ceil((CHUNK * HOP) as u64) != views.len() as u64 {
            return Err(segment.corrupt("a sound has the wrong length"));
        }
        Ok(Self { segment, views, samples })
    }

    /// The number of frames.
    pub fn len(&self) -> usize {
        self.samples.div_ceil(HOP as u64) as usize
    }

    /// The frames and the packed peaks of one view.
    fn chunk(&self, chunk: usize) -> Result<(&'a [Frame], &'a [[u8; 4]])> {
        let record = self.segment.record(self.views.start + chunk)?;
        let split = record.split_at_checked(CHUNK.min(self.len() - chunk * CHUNK) * BANDS);
        let (frames, peaks) = split.ok_or_else(|| self.segment.corrupt("a sound is cut short"))?;
        Ok((frames.as_chunks().0, peaks.as_chunks().0))
    }

    /// The ripple of each of these frames, which must exist.
    #[inline(always)]
    pub fn ripples(&self, range: Range<usize>) -> Result<Vec<Ripple>> {
        let first = range.start.saturating_sub(1) / CHUNK;
        let chunks: Vec<&[Frame]> = (first..=range.end.min(self.len() - 1) / CHUNK)
            .map(|chunk| Ok(self.chunk(chunk)?.0))
            .collect::<Result<_>>()?;
        let frame = |at: usize| &chunks[at / CHUNK - first][at % CHUNK];
        let mut ripples = Vec::with_capacity(range.len());
        for at in range {
            let [before, after] = around(at, self.len());
            ripples.push(ripple(frame(before), frame(after)));
        }
        Ok(ripples)
    }

    /// All of it.
    pub fn print(&self) -> Result<Print> {
        let mut print = Print { samples: self.samples, ..Print::default() };
        for chunk in 0..self.views.len() {
            let (frames, peaks) = self.chunk(chunk)?;
            print.frames.extend(frames);
            print.peaks.extend(peaks.iter().map(|&[frame, level, low, high]| Peak {
                frame: (chunk * CHUNK) as u32 + u32::from(frame),
                bin: u16::from_le_bytes([low, high]) % BINS as u16,
                level,
            }));
        }
        Ok(print)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::ContentHash;

    #[test]
    fn a_print_comes_back_from_a_segment() {
        let mut rng = fastrand::Rng::with_seed(6);
        for length in [1, CHUNK * HOP, 2 * CHUNK * HOP + 1] {
            let mut analyser = Analyser::new(0);
            analyser.push(&(0..length).map(|_| rng.f32() - 0.5).collect::<Vec<_>>());
            let print = analyser.finish();
            let contents = [(ContentHash::default(), views(&print))];
            let segment = Segment::in_memory(Sounds.layout(), &contents).unwrap();
            let recording = Recording::around(&segment, 0).unwrap();
            assert_eq!(recording.print().unwrap(), print);
            assert_eq!(recording.ripples(0..recording.len()).unwrap().len(), print.frames.len());
        }
    }
}
