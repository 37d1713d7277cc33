//! Joins segments into one by copying, in memory that does not grow with their rows.

use std::io::Write;
use std::ops::Range;
use std::path::Path;

use super::format::VIEW_BYTES;
use super::writer::Writer;
use super::{List, Segment};
use crate::store::Layout;
use crate::{Error, Result};

const DROPPED: u32 = u32::MAX;

/// The contents to take from a segment, as ranges of views in rising order.
pub(crate) struct Selection<'a> {
    pub segment: &'a Segment,
    pub contents: Vec<Range<usize>>,
}

/// Writes the selected contents, in the order given, as a segment. `path` is where `out` leads.
pub(crate) fn merge(out: &mut dyn Write, path: &Path, inputs: &[Selection]) -> Result<()> {
    let (layout, column) = (inputs[0].segment.layout, inputs[0].segment.column()?);
    let failed = Error::io(path);
    let mut writer = Writer::new(out, layout);
    let mut renumbered = Vec::new();
    let mut next = 0;
    for Selection { segment, contents } in inputs {
        if segment.layout != layout {
            return Err(segment.corrupt("its layout is not its column's"));
        }
        let mut numbers = vec![DROPPED; segment.len()];
        for views in contents {
            writer.begin_content(segment.content(views.start)?);
            for view in views.clone() {
                writer.add_view(segment.view(view)?, segment.record(view)?).map_err(&failed)?;
                numbers[view] = next;
                next += 1;
            }
        }
        renumbered.push(numbers);
    }
    writer.end_views().map_err(&failed)?;
    match layout {
        Layout::Records => {}
        Layout::Planes { width } => {
            let runs: Vec<_> = inputs.iter().map(|input| joined(&input.contents)).collect();
            for j in 0..width {
                for (input, runs) in inputs.iter().zip(&runs) {
                    let plane = input.segment.plane(j)?;
                    runs.iter()
                        .try_for_each(|run| writer.write(&plane[run.clone()]))
                        .map_err(&failed)?;
                }
            }
        }
        Layout::Postings { keys, planes, .. } => {
            let mut merged =
                MergedList { planes: vec![Vec::new(); planes], ..MergedList::default() };
            for key in 0..keys {
                for (input, numbers) in inputs.iter().zip(&renumbered) {
                    merged.append(input.segment.postings(key)?, numbers);
                }
                merged.flush(&mut writer).map_err(&failed)?;
            }
        }
    }
    writer.finish(column).map_err(&failed)
}

/// The same views in as few ranges as can be.
fn joined(ranges: &[Range<usize>]) -> Vec<Range<usize>> {
    ranges
        .chunk_by(|a, b| a.end == b.start)
        .map(|run| run[0].start..run[run.len() - 1].end)
        .collect()
}

#[derive(Default)]
struct MergedList {
    len: usize,
    planes: Vec<Vec<u8>>,
    tails: Vec<u8>,
}

impl MergedList {
    /// Copies each run of entries whose views are kept, and gives them their new numbers.
    fn append(&mut self, list: List, numbers: &[u32]) {
        let number_of = |entry| numbers.get(list.view(entry)).copied().unwrap_or(DROPPED);
        let mut start = 0;
        while start < list.len {
            let end =
                (start..list.len).find(|&entry| number_of(entry) == DROPPED).unwrap_or(list.len);
            for (j, plane) in self.planes.iter_mut().enumerate() {
                plane.extend_from_slice(&list.planes[j * list.len..][start..end]);
            }
            let copied = self.tails.len();
            self.tails.extend_from_slice(&list.tails[start * list.stride..end * list.stride]);
            for (entry, tail) in
                (start..end).zip(self.tails[copied..].chunks_exact_mut(list.stride))
            {
                tail[list.stride - VIEW_BYTES..]
                    .copy_from_slice(&number_of(entry).to_le_bytes()[..VIEW_BYTES]);
            }
            self.len += end - start;
            start = end + 1;
        }
    }

    fn flush(&mut self, writer: &mut Writer) -> std::io::Result<()> {
        for plane in &mut self.planes {
            writer.write(plane)?;
            plane.clear();
        }
        writer.add_list(std::mem::take(&mut self.len), &self.tails)?;
        self.tails.clear();
        Ok(())
    }
}
