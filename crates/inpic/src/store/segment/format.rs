//! The bytes of a segment, as docs/index-format.md describes them.

use bytemuck::{Pod, Zeroable};

use crate::TimeRange;
use crate::store::{FORMAT_VERSION, Layout, View};

const _: () = assert!(cfg!(target_endian = "little"), "segments are mapped as little-endian");

const MAGIC: [u8; 8] = *b"inpicseg";

/// Bytes under one checksum: about one short posting list, so that a first touch checks little else.
pub(super) const BLOCK: usize = 2048;

/// The most that the system maps at one page fault. A multiple of [`BLOCK`].
pub(super) const HUGE_PAGE: usize = 2 << 20;

/// Bytes that a kernel may read past the end of a plane.
pub(crate) const SLACK: usize = 64;

/// A posting names its view in this many bytes.
pub(super) const VIEW_BYTES: usize = 3;

/// The most views in a segment.
pub(crate) const MAX_VIEWS: usize = 1 << (8 * VIEW_BYTES);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ViewRow {
    pub record_start: u64,
    pub record_len: u32,
    pub content: u32,
    width: u32,
    height: u32,
    page: u32,
    flags: u32,
    start: f64,
    end: f64,
}

const HAS_PAGE: u32 = 1;
const HAS_TIME: u32 = 2;

impl ViewRow {
    pub fn new(view: View, content: u32, record_start: u64, record_len: u32) -> Self {
        let View { width, height, page, time } = view;
        let flags = page.map_or(0, |_| HAS_PAGE) | time.map_or(0, |_| HAS_TIME);
        let (page, TimeRange { start, end }) = (page.unwrap_or(0), time.unwrap_or_default());
        Self { record_start, record_len, content, width, height, page, flags, start, end }
    }

    pub fn view(&self) -> View {
        let Self { width, height, page, flags, start, end, .. } = *self;
        let page = (flags & HAS_PAGE != 0).then_some(page);
        View {
            width,
            height,
            page,
            time: (flags & HAS_TIME != 0).then_some(TimeRange { start, end }),
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ContentRow {
    pub hash: [u8; 32],
    pub first: u32,
    pub count: u32,
}

/// The last bytes of a segment, from which the place of everything else follows.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Footer {
    pub record_bytes: u64,
    pub entries: u32,
    pub views: u32,
    pub contents: u32,
    pub column_len: u32,
    layout: [u32; 4],
    /// CRC-32 of the table of checksums, which makes the seal depend on every byte.
    pub table_crc: u32,
    version: u32,
    magic: [u8; 8],
    reserved: u32,
    /// CRC-32 of the footer up to here. The catalogue holds it too.
    pub seal: u32,
}

/// Where each part of a segment starts. Records start at 0.
#[derive(Clone, Copy)]
pub(super) struct Sections {
    pub views: usize,
    pub contents: usize,
    pub rows: usize,
    pub directory: usize,
    pub column: usize,
    pub checksums: usize,
}

impl Footer {
    pub fn new(layout: Layout) -> Self {
        let layout = match layout {
            Layout::Records => [0; 4],
            Layout::Planes { width } => [1, width as u32, 0, 0],
            Layout::Postings { keys, planes, tail } => [2, keys as u32, planes as u32, tail as u32],
        };
        Self { layout, version: FORMAT_VERSION, magic: MAGIC, ..Self::zeroed() }
    }

    pub fn sealed(self) -> Self {
        Self { seal: crc32fast::hash(&bytemuck::bytes_of(&self)[..size_of::<Self>() - 4]), ..self }
    }

    /// Reads the footer of a whole segment, and makes sure that its sections add up to its length.
    pub fn read(segment: &[u8]) -> Result<(Self, Layout, Sections), &'static str> {
        let start = segment.len().checked_sub(size_of::<Self>()).ok_or("the file is cut short")?;
        let footer: Self = bytemuck::pod_read_unaligned(&segment[start..]);
        if footer.magic != MAGIC || footer.sealed().seal != footer.seal {
            return Err("the end of the file is missing or changed");
        }
        if footer.version != FORMAT_VERSION {
            return Err("the file is of another format version");
        }
        let layout = match footer.layout.map(|number| number as usize) {
            [0, ..] => Layout::Records,
            [1, width, ..] => Layout::Planes { width },
            [2, keys, planes @ ..=0xffff, tail @ ..=0xffff] => {
                Layout::Postings { keys, planes, tail }
            }
            _ => return Err("the layout is unknown"),
        };
        let sections = footer.sections(layout, start).ok_or("the file has the wrong length")?;
        Ok((footer, layout, sections))
    }

    fn sections(&self, layout: Layout, footer_start: usize) -> Option<Sections> {
        let after = |start: usize, count: u32, each: usize| {
            start.checked_add(each.checked_mul(count as usize)?)
        };
        let views = usize::try_from(self.record_bytes).ok()?;
        let contents = after(views, self.views, size_of::<ViewRow>())?;
        let rows = after(contents, self.contents, size_of::<ContentRow>())?;
        let (directory, offsets) = match layout {
            Layout::Records => (rows, 0),
            Layout::Planes { width } => (after(rows, self.views, width)?, 0),
            Layout::Postings { keys, planes, tail } => {
                (after(rows, self.entries, planes + tail + VIEW_BYTES)?, keys.checked_add(1)?)
            }
        };
        let column = after(directory, 4, offsets)?;
        let checksums = after(column, self.column_len, 1)?.checked_add(SLACK)?;
        let fits = after(checksums, 4, checksums.div_ceil(BLOCK))? == footer_start;
        (fits && self.views as usize <= MAX_VIEWS).then_some(Sections {
            views,
            contents,
            rows,
            directory,
            column,
            checksums,
        })
    }
}
