//! Where an MP4 track begins in the film.
//!
//! symphonia 0.6 parses edit lists but does not apply them. They hide an AAC encoder's priming and
//! the lead-in of a cut that was made without re-encoding, and they delay sound that starts late.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

/// The film's time, in seconds, at which the time of track `id` is 0. `None` with no edit list.
pub(super) fn track_start_s(file: &mut (impl Read + Seek), id: u32) -> Option<f64> {
    let everything = 0..file.seek(SeekFrom::End(0)).ok()?;
    let movie = child(file, everything, b"moov")?;
    let movie_scale = after_dates(file, movie.clone(), b"mvhd")?;
    let mut rest = movie;
    let track = loop {
        let track = child(file, rest.clone(), b"trak")?;
        if after_dates(file, track.clone(), b"tkhd")? == u64::from(id) {
            break track;
        }
        rest.start = track.end;
    };
    let media = child(file, track.clone(), b"mdia")?;
    let media_scale = after_dates(file, media, b"mdhd")?;
    let edits = child(file, track, b"edts")?;
    child(file, edits, b"elst")?;

    let width = field_width(file)?;
    let mut delay_s = 0.0;
    for _ in 0..number(file, 4)? {
        let (duration, start) = (number(file, width)?, number(file, width)?);
        number(file, 4)?;
        // A start of -1 marks a time in which nothing plays.
        if start != u64::MAX >> (64 - 8 * width) {
            let start_s = delay_s - start as f64 / media_scale as f64;
            return start_s.is_finite().then_some(start_s);
        }
        delay_s += duration as f64 / movie_scale as f64;
    }
    None
}

/// The content of the first box of this kind in `within`, and the file at its start.
fn child(file: &mut (impl Read + Seek), within: Range<u64>, kind: &[u8; 4]) -> Option<Range<u64>> {
    let mut at = within.start;
    while at < within.end {
        file.seek(SeekFrom::Start(at)).ok()?;
        let (size, found) = (number(file, 4)?, number(file, 4)?);
        let (header, size) = match size {
            0 => (8, within.end - at),
            1 => (16, number(file, 8)?),
            size => (8, size),
        };
        let end = at.checked_add(size).filter(|_| size >= header)?;
        if found == u64::from(u32::from_be_bytes(*kind)) {
            return Some(at + header..end);
        }
        at = end;
    }
    None
}

/// The number after the two dates of a header box: a time scale, or a track's id.
fn after_dates(file: &mut (impl Read + Seek), within: Range<u64>, kind: &[u8; 4]) -> Option<u64> {
    child(file, within, kind)?;
    let width = field_width(file)?;
    file.seek_relative(2 * width as i64).ok()?;
    number(file, 4)
}

/// Reads a box's version and flags, and gives the bytes that its times take.
fn field_width(file: &mut impl Read) -> Option<usize> {
    Some(if number(file, 4)? >> 24 == 1 { 8 } else { 4 })
}

fn number(file: &mut impl Read, width: usize) -> Option<u64> {
    let mut bytes = [0; 8];
    file.read_exact(&mut bytes[8 - width..]).ok()?;
    Some(u64::from_be_bytes(bytes))
}
