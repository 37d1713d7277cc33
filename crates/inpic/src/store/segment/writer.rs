//! Writes a segment from front to back, for a new batch and for a merge alike.

use std::io::{self, Write};

use super::format::{BLOCK, ContentRow, Footer, HUGE_PAGE, SLACK, ViewRow};
use crate::store::{ContentHash, Layout, View};

/// The system caches a file in pages as large as its writes.
const BUFFER: usize = HUGE_PAGE;

/// Takes all contents with their views, then [`Self::end_views`], then the rows in stored order.
pub(super) struct Writer<'a> {
    out: &'a mut dyn Write,
    buffer: Vec<u8>,
    checksums: Vec<u32>,
    footer: Footer,
    views: Vec<ViewRow>,
    contents: Vec<ContentRow>,
    /// How many entries precede each posting list.
    directory: Vec<u32>,
}

impl<'a> Writer<'a> {
    pub fn new(out: &'a mut dyn Write, layout: Layout) -> Self {
        let directory =
            if matches!(layout, Layout::Postings { .. }) { vec![0] } else { Vec::new() };
        let (buffer, footer) = (Vec::with_capacity(BUFFER), Footer::new(layout));
        Self {
            out,
            buffer,
            checksums: Vec::new(),
            footer,
            views: Vec::new(),
            contents: Vec::new(),
            directory,
        }
    }

    pub fn begin_content(&mut self, hash: ContentHash) {
        self.contents.push(ContentRow { hash: hash.0, first: self.views.len() as u32, count: 0 });
    }

    /// Adds a view to the content last begun.
    pub fn add_view(&mut self, view: View, record: &[u8]) -> io::Result<()> {
        let content = self.contents.len() - 1;
        self.contents[content].count += 1;
        self.views.push(ViewRow::new(
            view,
            content as u32,
            self.footer.record_bytes,
            record.len() as u32,
        ));
        let padded = record.len().next_multiple_of(8);
        self.footer.record_bytes += padded as u64;
        self.write(record)?;
        self.write(&[0; 8][..padded - record.len()])
    }

    pub fn end_views(&mut self) -> io::Result<()> {
        let (views, contents) =
            (std::mem::take(&mut self.views), std::mem::take(&mut self.contents));
        (self.footer.views, self.footer.contents) = (views.len() as u32, contents.len() as u32);
        self.write(bytemuck::cast_slice(&views))?;
        self.write(bytemuck::cast_slice(&contents))
    }

    /// Adds the posting list of the next key.
    pub fn add_list(&mut self, entries: usize, bytes: &[u8]) -> io::Result<()> {
        self.footer.entries =
            u32::try_from(self.footer.entries as usize + entries).map_err(io::Error::other)?;
        self.directory.push(self.footer.entries);
        self.write(bytes)
    }

    pub fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while let Some((head, rest)) = bytes.split_at_checked(BUFFER - self.buffer.len()) {
            self.buffer.extend_from_slice(head);
            self.drain()?;
            bytes = rest;
        }
        self.buffer.extend_from_slice(bytes);
        Ok(())
    }

    pub fn finish(mut self, column: &str) -> io::Result<()> {
        let directory = std::mem::take(&mut self.directory);
        self.write(bytemuck::cast_slice(&directory))?;
        self.write(column.as_bytes())?;
        self.write(&[0; SLACK])?;
        self.drain()?;
        let table = bytemuck::cast_slice(&self.checksums);
        (self.footer.column_len, self.footer.table_crc) =
            (column.len() as u32, crc32fast::hash(table));
        self.out.write_all(table)?;
        self.out.write_all(bytemuck::bytes_of(&self.footer.sealed()))
    }

    fn drain(&mut self) -> io::Result<()> {
        self.checksums.extend(self.buffer.chunks(BLOCK).map(crc32fast::hash));
        self.out.write_all(&self.buffer)?;
        self.buffer.clear();
        Ok(())
    }
}
