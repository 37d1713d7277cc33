//! The directories of a TIFF file, read in place. Camera RAW files have them too, with values that
//! a TIFF decoder refuses.

use std::collections::HashSet;
use std::ops::Range;

/// The numbers of the tags that are read.
pub(super) mod tag {
    pub const SUBFILE_TYPE: u16 = 254;
    pub const WIDTH: u16 = 256;
    pub const HEIGHT: u16 = 257;
    pub const BITS: u16 = 258;
    pub const COMPRESSION: u16 = 259;
    pub const PHOTOMETRIC: u16 = 262;
    pub const FILL_ORDER: u16 = 266;
    pub const STRIP_OFFSETS: u16 = 273;
    pub const ORIENTATION: u16 = 274;
    pub const SAMPLES: u16 = 277;
    pub const ROWS_PER_STRIP: u16 = 278;
    pub const STRIP_BYTES: u16 = 279;
    pub const FAX_OPTIONS: u16 = 292;
    pub const PALETTE: u16 = 320;
    pub const SUBDIRECTORIES: u16 = 330;
    pub const EXTRA_SAMPLES: u16 = 338;
    pub const SUBSAMPLING: u16 = 530;
    pub const PROFILE: u16 = 34675;
}

/// Real directories have some dozens of entries.
const MAX_ENTRIES: u64 = 1024;

/// One directory, which describes one picture.
#[derive(Clone, Copy)]
pub(super) struct Directory<'a> {
    pub file: &'a [u8],
    start: usize,
    entries: usize,
    /// Bytes in an offset: 4, or 8 in BigTIFF.
    word: usize,
}

impl<'a> Directory<'a> {
    pub fn first(file: &'a [u8]) -> Option<Self> {
        let mut header = Self { file, start: 0, entries: 0, word: 4 };
        if header.integer(2, 2)? == 43 {
            header.word = 8;
        }
        header.at(header.integer(header.word, header.word)?)
    }

    /// The directory at another place in the same file.
    pub fn at(&self, offset: u64) -> Option<Self> {
        let start = usize::try_from(offset).ok().filter(|&start| start >= 8)?;
        let entries = self.integer(start, self.count_len()).filter(|&n| n <= MAX_ENTRIES)?;
        Some(Self { start, entries: entries as usize, ..*self })
    }

    /// This directory and those after it, up to one that is missing or has come before.
    pub fn chain(self) -> impl Iterator<Item = Self> {
        let mut seen = HashSet::new();
        std::iter::successors(Some(self), |last| last.at(last.next_offset()?))
            .take_while(move |directory| seen.insert(directory.start))
    }

    /// Whether the directory says that none follows.
    pub fn is_last(&self) -> bool {
        self.next_offset().is_none_or(|offset| offset == 0)
    }

    /// A tag's values, if they are unsigned integers.
    pub fn numbers(&self, tag: u16) -> impl Iterator<Item = u64> + use<'a> {
        let (directory, (place, size)) = (*self, self.locate(tag).unwrap_or((0..0, 1)));
        place.step_by(size).filter_map(move |start| directory.integer(start, size))
    }

    pub fn number(&self, tag: u16) -> Option<u64> {
        self.numbers(tag).next()
    }

    pub fn bytes(&self, tag: u16) -> Option<&'a [u8]> {
        Some(&self.file[self.locate(tag)?.0])
    }

    /// The change to the file that makes this its first directory.
    pub fn made_first(&self) -> Patch {
        self.patch(self.word, self.word, self.start as u64)
    }

    /// The change to the file that gives a tag another value.
    pub fn changed(&self, tag: u16, value: u64) -> Option<Patch> {
        self.locate(tag).map(|(place, size)| self.patch(place.start, size, value))
    }

    fn patch(&self, start: usize, size: usize, value: u64) -> Patch {
        let mut bytes = value.to_le_bytes()[..size].to_vec();
        if self.is_big_endian() {
            bytes.reverse();
        }
        Patch { start, bytes }
    }

    /// Where a tag's values lie in the file, and the size of each.
    fn locate(&self, tag: u16) -> Option<(Range<usize>, usize)> {
        let mut entries = (0..self.entries).map(|number| self.entry(number));
        let entry = entries.find(|&entry| self.integer(entry, 2) == Some(tag.into()))?;
        let size = match self.integer(entry + 2, 2)? {
            1 | 7 => 1,
            3 => 2,
            4 | 13 => 4,
            16 | 18 => 8,
            _ => return None,
        };
        let len = usize::try_from(self.integer(entry + 4, self.word)?).ok()?.checked_mul(size)?;
        let mut start = entry + 4 + self.word;
        if len > self.word {
            start = self.integer(start, self.word)?.try_into().ok()?;
        }
        let end = start.checked_add(len).filter(|&end| end <= self.file.len())?;
        Some((start..end, size))
    }

    fn next_offset(&self) -> Option<u64> {
        self.integer(self.entry(self.entries), self.word)
    }

    fn entry(&self, number: usize) -> usize {
        self.start + self.count_len() + number * (4 + 2 * self.word)
    }

    fn count_len(&self) -> usize {
        if self.word == 8 { 8 } else { 2 }
    }

    fn is_big_endian(&self) -> bool {
        self.file.starts_with(b"MM")
    }

    fn integer(&self, start: usize, size: usize) -> Option<u64> {
        let bytes = self.file.get(start..)?.get(..size)?.iter();
        let append = |value, &byte| value << 8 | u64::from(byte);
        Some(if self.is_big_endian() { bytes.fold(0, append) } else { bytes.rfold(0, append) })
    }
}

/// Bytes to read in place of a file's own.
pub(super) struct Patch {
    pub start: usize,
    pub bytes: Vec<u8>,
}
