//! What the three indexes on the root share: nested boxes, searched nearest first.
//!
//! They differ in how they group pictures, which each does by the root's vector alone. A group's
//! box spans the whole head of its rows, so it bounds the deeper levels too.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::keys::Keys;
use super::{Candidates, pictures};
use crate::Result;
use crate::delta::probe::HeadTerm;
use crate::delta::run::Run;
use crate::delta::{Ruler, Shelf};

/// How many pictures a bucket should hold.
pub(super) const BUCKET: usize = 32;

/// Pictures, by their number in [`Keys`], as an index has grouped them.
pub(super) enum Group {
    Bucket(Vec<u32>),
    Branch(Vec<Group>),
}

struct Entry {
    /// The lowest bytes under it, then the highest.
    corners: Vec<u8>,
    /// Other entries, or in a bucket pictures.
    children: Range<usize>,
    bucket: bool,
}

pub(super) struct Boxes {
    /// The last one is the root.
    entries: Vec<Entry>,
    /// Shelves and views, and their heads, bucket after bucket.
    pictures: Vec<(u32, u32)>,
    heads: Vec<u8>,
    head_len: usize,
}

impl Boxes {
    pub fn new(
        shelves: &[Shelf],
        ruler: &Ruler,
        group: fn(&Keys, Vec<u32>) -> Group,
    ) -> Result<Self> {
        let (all, head_len) = (pictures(shelves), ruler.packing.head_len());
        let keys = Keys::new(shelves, head_len, ruler.gauge(true).len)?;
        let mut boxes =
            Self { entries: Vec::new(), pictures: Vec::new(), heads: Vec::new(), head_len };
        let root = boxes.enter(group(&keys, (0..all.len() as u32).collect()), &keys, &all);
        boxes.entries.push(root);
        Ok(boxes)
    }

    fn enter(&mut self, group: Group, keys: &Keys, all: &[(u32, u32)]) -> Entry {
        let len = self.head_len;
        let mut corners = [vec![u8::MAX; len], vec![0; len]].concat();
        let mut widen = |low: &[u8], high: &[u8]| {
            corners[..len]
                .iter_mut()
                .zip(low)
                .for_each(|(corner, &byte)| *corner = byte.min(*corner));
            corners[len..]
                .iter_mut()
                .zip(high)
                .for_each(|(corner, &byte)| *corner = byte.max(*corner));
        };
        let (children, bucket) = match group {
            Group::Bucket(members) => {
                for &picture in &members {
                    widen(keys.head(picture), keys.head(picture));
                    self.heads.extend(keys.head(picture));
                    self.pictures.push(all[picture as usize]);
                }
                (self.pictures.len() - members.len()..self.pictures.len(), true)
            }
            Group::Branch(groups) => {
                let entries: Vec<_> =
                    groups.into_iter().map(|group| self.enter(group, keys, all)).collect();
                entries.iter().for_each(|entry| widen(&entry.corners, &entry.corners[len..]));
                let first = self.entries.len();
                self.entries.extend(entries);
                (first..self.entries.len(), false)
            }
        };
        Entry { corners, children, bucket }
    }
}

/// The least distance that a head between `low` and `high` allows: that of the box's nearest point.
fn bound(
    ruler: &Ruler,
    placements: &[Vec<HeadTerm>],
    low: &[u8],
    high: &[u8],
    nearest: &mut Vec<f32>,
) -> f64 {
    let mut of_term = |term: &HeadTerm| {
        let sides = low[term.column..].iter().zip(&high[term.column..]);
        nearest.clear();
        nearest.extend(term.query.iter().zip(sides).map(|(value, (&low, &high))| {
            value.max(f32::from(low) * (1.0 / 255.0)).min((f32::from(high) + 1.0) * (1.0 / 255.0))
        }));
        term.weight * ruler.gauge(term.root).delta(&term.query, nearest)
    };
    placements
        .iter()
        .map(|terms| terms.iter().fold(0.0, |sum, term| sum + of_term(term)))
        .fold(f64::MAX, f64::min)
}

impl Candidates for Boxes {
    fn offer(&self, run: &Run) -> Result<()> {
        let (probe, len, mut nearest) = (run.probe, self.head_len, Vec::new());
        let terms: Vec<_> =
            probe.placements.iter().map(|placement| probe.head_terms(placement)).collect();
        let mut queue = BinaryHeap::from([Reverse((0, self.entries.len() - 1))]);
        run.tallied(|tally| {
            while let Some(Reverse((least, entry))) = queue.pop()
                && f64::from_bits(least) <= run.limit()
            {
                for child in self.entries[entry].children.clone() {
                    if !self.entries[entry].bucket {
                        let (low, high) = self.entries[child].corners.split_at(len);
                        queue.push(Reverse((
                            bound(&probe.ruler, &terms, low, high, &mut nearest).to_bits(),
                            child,
                        )));
                        continue;
                    }
                    let (head, (shelf, view)) = (&self.heads[child * len..], self.pictures[child]);
                    if bound(&probe.ruler, &terms, head, head, &mut nearest) <= run.limit() {
                        let levels = run.settle(shelf as usize, view as usize, tally)?;
                        tally.count(levels.max(1), 1);
                    }
                }
            }
            Ok(())
        })
    }
}
