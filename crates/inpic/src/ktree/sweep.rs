//! Runs a query's program over a box of origins: on samples for distances, on a tree for bounds.

use std::array::from_fn;
use std::cell::RefCell;

use fearless_simd::dispatch;

use super::array::Array;
use super::kernel::{self, Count, OVERRUN, Sum};
use super::program::{INPUT, MATCHED, Program, Term};
use super::query::{Feature, Query};
use super::region::{Point, Region, flat, subtract, volume};
use super::tree::Tree;
use crate::simd;

/// The least distance that a window can have, for each cell of a grid of origins.
pub(super) struct Bounds {
    /// The side of a cell. At 1, these are the distances themselves.
    pub side: usize,
    pub cells: Region,
    pub values: Vec<f64>,
}

impl Bounds {
    /// The least box around those cells of `near` whose bound is at most `cutoff`.
    pub fn open(&self, near: Region, cutoff: f64) -> Option<Region> {
        let near = near.intersection(&self.cells);
        let ends = near.rows().filter_map(|[z, y, x]| {
            let values = &self.values[self.index([z, y, x])..][..near.shape[2]];
            let first = values.iter().position(|&value| value <= cutoff)?;
            let last = values.iter().rposition(|&value| value <= cutoff)?;
            Some([[z, y, x + first], [z, y, x + last]])
        });
        Region::around(ends.flatten())
    }

    pub fn index(&self, cell: Point) -> usize {
        flat(subtract(cell, self.cells.start), self.cells.shape)
    }
}

/// The distance of the window at each of `origins`, or some part of it that exceeds `cutoff`;
/// `None` as soon as all must.
pub(super) fn distances(
    query: &Query,
    array: &Array,
    origins: Region,
    cutoff: f64,
) -> Option<Vec<f64>> {
    let program = query.program(1, [0; 3]);
    let sweep = Sweep { query, program: &program, input: Input::Samples(array), cutoff };
    Some(sweep.run(1, origins)?.values)
}

/// Bounds for `origins` from the tree's nodes of `side`; `None` as soon as all exceed `cutoff`.
pub(super) fn bounds(
    query: &Query,
    tree: &Tree,
    side: usize,
    origins: Region,
    cutoff: f64,
) -> Option<Bounds> {
    let slack = from_fn(|axis| if tree.shape[axis] == query.shape[axis] { 0 } else { side - 1 });
    let program = query.program(side, slack);
    Sweep { query, program: &program, input: Input::Nodes(tree), cutoff }
        .run(side, origins.cells(side))
}

enum Input<'a> {
    Samples(&'a Array),
    Nodes(&'a Tree<'a>),
}

struct Sweep<'a> {
    query: &'a Query,
    program: &'a Program,
    input: Input<'a>,
    cutoff: f64,
}

/// Arenas up to this many values are kept for the thread's next sweep, which saves their page faults.
const KEPT_VALUES: usize = 1 << 22;

thread_local! {
    static ARENAS: RefCell<(Vec<u16>, Vec<u32>)> = RefCell::default();
}

impl Sweep<'_> {
    /// Each feature is swept only over the box of cells that those before it left open.
    fn run(&self, side: usize, cells: Region) -> Option<Bounds> {
        let mut bounds = Bounds { side, cells, values: vec![0.0; volume(cells.shape)] };
        let (mut open, mut floor) = (cells, 0.0);
        for feature in &self.query.features {
            open = bounds.open(open, self.cutoff)?;
            floor = ARENAS.with_borrow_mut(|(narrow, wide)| {
                let floor = if feature.total <= u16::MAX.into() {
                    self.add(feature, open, floor, &mut bounds, narrow)
                } else {
                    self.add(feature, open, floor, &mut bounds, wide)
                };
                if narrow.len().max(wide.len()) > KEPT_VALUES {
                    (*narrow, *wide) = (Vec::new(), Vec::new());
                }
                floor
            })?;
        }
        Some(bounds)
    }

    /// Adds a feature's cost to the `bounds` of `cells`, none of which is below `floor`, and returns
    /// their new floor.
    ///
    /// Grids are flat, so a shift is an offset. Values at the end of a row mix two rows and belong
    /// to no origin; they are computed all the same, and only ever weaken the early exit.
    fn add<T: Count>(
        &self,
        feature: &Feature,
        cells: Region,
        floor: f64,
        bounds: &mut Bounds,
        arena: &mut Vec<T>,
    ) -> Option<f64> {
        let level = simd::level();
        let area = cells.swept_by(self.program.extent);
        let size = volume(area.shape);
        let stride = (size + OVERRUN).next_multiple_of(OVERRUN);
        let needed = stride * self.program.slots + OVERRUN;
        if arena.len() < needed {
            *arena = vec![T::default(); needed];
        }
        let aligned = arena.as_ptr().align_offset(64).min(OVERRUN);
        let arena = &mut arena[aligned..];
        let length_for = |extent: Point| size - flat(subtract(extent, [1; 3]), area.shape);
        let start_of = |term: &Term| term.slot * stride + flat(term.shift, area.shape);
        let matched = MATCHED * stride..MATCHED * stride + length_for(self.program.extent);

        let (symbols, mut reader) = match self.input {
            Input::Samples(array) => (array.symbols(feature.number, area), None),
            Input::Nodes(tree) => (Vec::new(), Some(tree.reader(bounds.side, area))),
        };
        arena[matched.clone()].fill(T::default());
        let (mut terms, mut sought, mut least) = (Vec::new(), 0, floor);
        for lane in feature.lanes.clone() {
            let (input, bin) = (&mut arena[INPUT * stride..][..size], self.query.lanes[lane]);
            let occurs = match reader.as_mut().map(|reader| reader.read(bin)) {
                None => {
                    kernel::mark(level, &symbols, bin.1, input);
                    true
                }
                Some(counts) => counts.inspect(|c| kernel::narrow(level, c, input)).is_some(),
            };
            for step in if occurs { &self.program.steps[lane][..] } else { &[] } {
                terms.clear();
                terms.extend(step.terms.iter().map(|t| (start_of(t), T::saturated(t.cap))));
                let (target, length) = (step.slot * stride, length_for(step.extent));
                let limit = step.limit.as_ref().map(start_of);
                kernel::sum(level, arena, &Sum { target, length, terms: &terms, limit });
            }
            sought += self.query.root.counts[lane];
            if self.cutoff < 1.0 {
                least = floor + feature.cost(sought - kernel::peak(level, &arena[matched.clone()]));
                if least > self.cutoff {
                    return None;
                }
            }
        }
        dispatch!(level, _ => for row in cells.rows() {
            let (first, counts) = (bounds.index(row), &arena[matched.clone()]);
            let counts = &counts[flat(subtract(row, cells.start), area.shape)..][..cells.shape[2]];
            for (value, &count) in bounds.values[first..].iter_mut().zip(counts) {
                *value += feature.cost(feature.total - count.into());
            }
        });
        Some(least)
    }
}
