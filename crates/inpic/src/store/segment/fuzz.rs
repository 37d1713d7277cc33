//! Segments that make no sense although their checksums hold, for the fuzzer and for a test.

use std::path::Path;

use super::format::{BLOCK, Footer};
use super::{Segment, Selection, merge};
use crate::Result;
use crate::store::{ContentHash, Described, Layout};

const LAYOUTS: [Layout; 3] = [
    Layout::Records,
    Layout::Planes { width: 6 },
    Layout::Postings { keys: 4, planes: 1, tail: 1 },
];

/// Changes a sound segment, reads all of it and merges it, none of which may panic. The first byte
/// picks the layout, and each three after it a place and its new value. Returns whether it was read.
pub fn read_changed_segment(script: &[u8]) -> bool {
    let Some((&choice, changes)) = script.split_first() else { return false };
    let sound = sample(LAYOUTS[usize::from(choice) % LAYOUTS.len()]);
    let mut bytes = sound.bytes.to_vec();
    for &[low, high, value] in changes.as_chunks().0 {
        bytes[usize::from(u16::from_le_bytes([low, high])) % sound.byte_len()] = value;
    }
    let (data, rest) = bytes.split_at_mut(sound.sections.checksums);
    let (table, footer) = rest.split_at_mut(rest.len() - size_of::<Footer>());
    let checksums: Vec<_> = data.chunks(BLOCK).map(crc32fast::hash).collect();
    table.copy_from_slice(bytemuck::cast_slice(&checksums));
    let sealed = bytemuck::pod_read_unaligned::<Footer>(footer).sealed();
    footer.copy_from_slice(bytemuck::bytes_of(&sealed));
    Segment::from_bytes(&bytes).and_then(|segment| copy(&segment)).is_ok()
}

fn sample(layout: Layout) -> Segment {
    let view = |n: u8| {
        let rows = if layout == Layout::Records { Vec::new() } else { vec![n, 0, 0, 0, n, n] };
        Described { record: vec![n; usize::from(5 * n)], rows, ..Described::default() }
    };
    let contents = [1, 3].map(|n| (ContentHash([n; 32]), vec![view(n - 1), view(n)]));
    Segment::in_memory(layout, &contents).expect("the rows fit each layout")
}

/// A merge reads every part of a segment.
fn copy(segment: &Segment) -> Result<()> {
    segment.verify()?;
    let contents = segment.contents().map(|content| Ok(content?.1)).collect::<Result<_>>()?;
    let mut merged = Vec::new();
    merge(&mut merged, Path::new("merged"), &[Selection { segment, contents }])?;
    Segment::from_bytes(&merged)?.verify()
}
