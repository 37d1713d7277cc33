//! Makes a segment of fresh descriptions.

use std::io::{self, Write};

use super::format::{MAX_VIEWS, VIEW_BYTES};
use super::writer::Writer;
use crate::store::{ContentHash, Described, Layout};
use crate::{Error, Result};

const KEY_BYTES: usize = 4;

fn key_of(entry: &[u8]) -> usize {
    u32::from_le_bytes([entry[0], entry[1], entry[2], entry[3]]) as usize
}

/// Makes sure that one content's views fit a layout, as [`build`] assumes.
pub(crate) fn validate(layout: Layout, views: &[Described]) -> Result<()> {
    let fits = |Described { record, rows, .. }: &Described| {
        u32::try_from(record.len()).is_ok()
            && match layout {
                Layout::Records => rows.is_empty(),
                Layout::Planes { width } => rows.len() == width,
                Layout::Postings { keys, planes, tail } => {
                    let mut entries = rows.chunks_exact(KEY_BYTES + planes + tail);
                    entries.remainder().is_empty() && entries.all(|entry| key_of(entry) < keys)
                }
            }
    };
    if views.len() <= MAX_VIEWS / 2 && views.iter().all(fits) {
        return Ok(());
    }
    Err(Error::Invalid(format!("the description does not fit {layout:?}")))
}

/// Writes a segment of contents that have passed [`validate`].
pub(crate) fn build(
    out: &mut dyn Write,
    column: &str,
    layout: Layout,
    contents: &[(ContentHash, Vec<Described>)],
) -> io::Result<()> {
    let mut writer = Writer::new(out, layout);
    let mut rows = Vec::new();
    for (hash, views) in contents {
        writer.begin_content(*hash);
        for described in views {
            writer.add_view(described.view, &described.record)?;
            rows.push(described.rows.as_slice());
        }
    }
    writer.end_views()?;
    match layout {
        Layout::Records => {}
        Layout::Planes { width } => write_planes(&mut writer, &rows, width)?,
        Layout::Postings { keys, planes, tail } => {
            write_postings(&mut writer, &rows, keys, planes, tail)?
        }
    }
    writer.finish(column)
}

fn write_planes(writer: &mut Writer, rows: &[&[u8]], width: usize) -> io::Result<()> {
    // A cache line of each row at a time.
    for first in (0..width).step_by(64) {
        let count = 64.min(width - first);
        let mut planes = vec![0; count * rows.len()];
        for (view, row) in rows.iter().enumerate() {
            for (j, &byte) in row[first..][..count].iter().enumerate() {
                planes[j * rows.len() + view] = byte;
            }
        }
        writer.write(&planes)?;
    }
    Ok(())
}

/// A counting sort of whole entries, one cache miss each, then a transposition list by list.
fn write_postings(
    writer: &mut Writer,
    rows: &[&[u8]],
    keys: usize,
    planes: usize,
    tail: usize,
) -> io::Result<()> {
    let (given, stored) = (KEY_BYTES + planes + tail, planes + tail + VIEW_BYTES);
    let mut places = vec![0u32; keys];
    for entry in rows.iter().flat_map(|rows| rows.chunks_exact(given)) {
        places[key_of(entry)] += 1;
    }
    let mut total = 0;
    for place in &mut places {
        total += std::mem::replace(place, total);
    }
    let mut sorted = vec![0; total as usize * stored];
    for (view, rows) in rows.iter().enumerate() {
        for entry in rows.chunks_exact(given) {
            let place = &mut places[key_of(entry)];
            let (code, number) =
                sorted[*place as usize * stored..][..stored].split_at_mut(planes + tail);
            code.copy_from_slice(&entry[KEY_BYTES..]);
            number.copy_from_slice(&view.to_le_bytes()[..VIEW_BYTES]);
            *place += 1;
        }
    }
    let (mut start, mut list) = (0, Vec::new());
    for end in places.into_iter().map(|end| end as usize) {
        let entries = sorted[start * stored..end * stored].chunks_exact(stored);
        list.clear();
        if start < end {
            (0..planes).for_each(|j| list.extend(entries.clone().map(|entry| entry[j])));
            entries.for_each(|entry| list.extend_from_slice(&entry[planes..]));
        }
        writer.add_list(end - start, &list)?;
        start = end;
    }
    Ok(())
}
