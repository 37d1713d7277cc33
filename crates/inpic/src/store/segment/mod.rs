//! A segment: what one column says of some contents, written once and mapped to be read.
//!
//! Every byte that a reader is given has been checked against its block's CRC, on first touch.
//! A content's views are consecutive, in the order in which they were described.

mod build;
mod format;
#[cfg(any(test, feature = "fuzzing"))]
pub(crate) mod fuzz;
mod merge;
#[cfg(test)]
mod tests;
mod writer;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytemuck::Pod;
use memmap2::{Mmap, MmapMut};

use super::disk::damage;
use super::{ContentHash, Described, Layout, View};
use crate::{Error, Result};
pub(crate) use build::{build, validate};
use format::{BLOCK, ContentRow, Footer, Sections, VIEW_BYTES, ViewRow};
pub(crate) use format::{MAX_VIEWS, SLACK};
pub(crate) use merge::{Selection, merge};

pub(crate) struct Segment {
    path: PathBuf,
    bytes: Mmap,
    footer: Footer,
    layout: Layout,
    sections: Sections,
    /// One bit a block.
    checked: Box<[AtomicU64]>,
}

/// The entries of one key, in the order of their views.
#[derive(Clone, Copy)]
pub(crate) struct List<'a> {
    /// The number of entries.
    pub len: usize,
    /// Plane j is `planes[j * len..][..len]`. [`SLACK`] bytes of no meaning follow the last.
    pub planes: &'a [u8],
    tails: &'a [u8],
    stride: usize,
}

impl<'a> List<'a> {
    /// The tail bytes of an entry.
    #[inline]
    pub fn tail(&self, entry: usize) -> &'a [u8] {
        &self.tails[entry * self.stride..][..self.stride - VIEW_BYTES]
    }

    /// The view that an entry belongs to.
    #[inline]
    pub fn view(&self, entry: usize) -> usize {
        let number = &self.tails[(entry + 1) * self.stride - VIEW_BYTES..][..VIEW_BYTES];
        u32::from_le_bytes([number[0], number[1], number[2], 0]) as usize
    }
}

impl Segment {
    /// Reads the footer and nothing else. `path` is for messages.
    pub fn new(path: PathBuf, bytes: Mmap) -> Result<Self> {
        let (footer, layout, sections) =
            Footer::read(&bytes).map_err(|reason| damage(&path, reason))?;
        // A query reads thousands of short lists, and in small pages each would cost a fault.
        #[cfg(target_os = "linux")]
        {
            let start = sections.views - sections.views % format::HUGE_PAGE;
            let _only_a_hint =
                bytes.advise_range(memmap2::Advice::HugePage, start, bytes.len() - start);
        }
        let checked =
            (0..sections.checksums.div_ceil(BLOCK * 64)).map(|_| AtomicU64::new(0)).collect();
        Ok(Self { path, bytes, footer, layout, sections, checked })
    }

    /// A segment that is in no file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let path = Path::new("memory");
        let mut map = MmapMut::map_anon(bytes.len()).map_err(Error::io(path))?;
        map.copy_from_slice(bytes);
        Self::new(path.into(), map.make_read_only().map_err(Error::io(path))?)
    }

    /// A segment of these contents that is in no file.
    pub fn in_memory(layout: Layout, contents: &[(ContentHash, Vec<Described>)]) -> Result<Self> {
        contents.iter().try_for_each(|(_, views)| validate(layout, views))?;
        let mut bytes = Vec::new();
        build(&mut bytes, "", layout, contents).map_err(Error::io(Path::new("memory")))?;
        Self::from_bytes(&bytes)
    }

    /// The number of views.
    pub fn len(&self) -> usize {
        self.footer.views as usize
    }

    /// The number of entries in all posting lists.
    pub fn entries(&self) -> usize {
        self.footer.entries as usize
    }

    pub fn byte_len(&self) -> usize {
        self.bytes.len()
    }

    /// A checksum of the whole, by which the catalogue knows that this is the file it means.
    pub fn seal(&self) -> u32 {
        self.footer.seal
    }

    /// Makes sure that this is the file that the catalogue means.
    pub fn has_seal(&self, seal: u32) -> Result<()> {
        if self.seal() != seal {
            return Err(self.corrupt("it is not the file that was written under this name"));
        }
        Ok(())
    }

    /// The id of the column that wrote it.
    pub fn column(&self) -> Result<&str> {
        let id = self.read(self.sections.column, self.footer.column_len as usize)?;
        str::from_utf8(id).map_err(|_| self.corrupt("the column's id is not text"))
    }

    pub fn view(&self, view: usize) -> Result<View> {
        Ok(self.view_row(view)?.view())
    }

    /// The content that a view is of.
    pub fn content(&self, view: usize) -> Result<ContentHash> {
        Ok(self.content_at(self.view_row(view)?.content as usize)?.0)
    }

    /// All views of the content that `view` is of.
    pub fn siblings(&self, view: usize) -> Result<Range<usize>> {
        Ok(self.content_at(self.view_row(view)?.content as usize)?.1)
    }

    /// Each content with its views, in order.
    pub fn contents(&self) -> impl Iterator<Item = Result<(ContentHash, Range<usize>)>> {
        (0..self.footer.contents as usize).map(|number| self.content_at(number))
    }

    /// A view's record, at an address that is a multiple of 8.
    pub fn record(&self, view: usize) -> Result<&[u8]> {
        let ViewRow { record_start, record_len, .. } = self.view_row(view)?;
        if record_start % 8 != 0
            || record_start.saturating_add(record_len.into()) > self.footer.record_bytes
        {
            return Err(self.corrupt("a record is out of place"));
        }
        self.read(record_start as usize, record_len as usize)
    }

    /// Byte `j` of every view's row, under [`Layout::Planes`].
    pub fn plane(&self, j: usize) -> Result<&[u8]> {
        match self.layout {
            Layout::Planes { width } if j < width => {
                self.read(self.sections.rows + j * self.len(), self.len())
            }
            _ => Err(self.corrupt("a plane is missing")),
        }
    }

    /// The entries of a key, under [`Layout::Postings`].
    #[inline]
    pub fn postings(&self, key: usize) -> Result<List<'_>> {
        let (planes, stride) = match self.layout {
            Layout::Postings { keys, planes, tail } if key < keys => (planes, tail + VIEW_BYTES),
            _ => return Err(self.corrupt("a posting list is missing")),
        };
        let [first, end] =
            self.pod::<[u32; 2]>(self.sections.directory + 4 * key)?.map(|n| n as usize);
        if first > end || end > self.entries() {
            return Err(self.corrupt("a posting list is out of place"));
        }
        let (start, len) = (self.sections.rows + first * (planes + stride), end - first);
        let tails = &self.read(start, len * (planes + stride))?[len * planes..];
        Ok(List { len, planes: &self.bytes[start..][..len * planes + SLACK], tails, stride })
    }

    /// Checks every byte, also those that were touched before.
    pub fn verify(&self) -> Result<()> {
        (0..self.sections.checksums.div_ceil(BLOCK)).try_for_each(|block| self.check_block(block))
    }

    fn view_row(&self, view: usize) -> Result<ViewRow> {
        if view >= self.len() {
            return Err(self.corrupt("a view is missing"));
        }
        self.pod(self.sections.views + view * size_of::<ViewRow>())
    }

    fn content_at(&self, number: usize) -> Result<(ContentHash, Range<usize>)> {
        if number >= self.footer.contents as usize {
            return Err(self.corrupt("a content is missing"));
        }
        let row: ContentRow =
            self.pod(self.sections.contents + number * size_of::<ContentRow>())?;
        match row.first.checked_add(row.count) {
            Some(end) if end <= self.footer.views => {
                Ok((ContentHash(row.hash), row.first as usize..end as usize))
            }
            _ => Err(self.corrupt("a content's views are out of place")),
        }
    }

    #[inline]
    fn pod<T: Pod>(&self, start: usize) -> Result<T> {
        Ok(bytemuck::pod_read_unaligned(self.read(start, size_of::<T>())?))
    }

    /// The bytes of a range that lies before the checksums.
    #[inline]
    fn read(&self, start: usize, len: usize) -> Result<&[u8]> {
        for block in start / BLOCK..(start + len).div_ceil(BLOCK) {
            if self.checked[block / 64].load(Relaxed) >> (block % 64) & 1 == 0 {
                self.check_block(block)?;
            }
        }
        Ok(&self.bytes[start..][..len])
    }

    #[cold]
    fn check_block(&self, block: usize) -> Result<()> {
        let (data, checksums) = self.bytes.split_at(self.sections.checksums);
        let data = &data[block * BLOCK..data.len().min((block + 1) * BLOCK)];
        if crc32fast::hash(data).to_le_bytes() != checksums[4 * block..][..4] {
            return Err(
                self.corrupt(&format!("the block at byte {} fails its checksum", block * BLOCK))
            );
        }
        self.checked[block / 64].fetch_or(1 << (block % 64), Relaxed);
        Ok(())
    }

    /// The error for a segment whose bytes make no sense.
    #[cold]
    pub fn corrupt(&self, reason: &str) -> Error {
        damage(&self.path, reason)
    }
}
