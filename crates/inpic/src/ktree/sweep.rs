//! Runs a query's program over a box of origins: on samples for distances, on a tree for bounds.

use std::array::from_fn;
use std::cell::RefCell;

use fearless_simd::dispatch;

use super::array::Array;
use super::kernel::{self, Count, OVERRUN, Sum};
use super::program::{INPUT, MATCHED, Program, Term};
use super::query::Query;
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

/// The distance of the window at each of `origins`; `None` as soon as all must exceed `cutoff`.
pub(super) fn distances(
    query: &Query,
    array: &Array,
    origins: Region,
    cutoff: f64,
) -> Option<Vec<f64>> {
    let program = query.program(1, [0; 3]);
    Sweep { query, program: &program, input: Input::Samples(array), cells: origins, cutoff }.run()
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
    let cells = origins.cells(side);
    let sweep = Sweep { query, program: &program, input: Input::Nodes(tree, side), cells, cutoff };
    Some(Bounds { side, cells, values: sweep.run()? })
}

enum Input<'a> {
    Samples(&'a Array),
    Nodes(&'a Tree<'a>, usize),
}

struct Sweep<'a> {
    query: &'a Query,
    program: &'a Program,
    input: Input<'a>,
    cells: Region,
    cutoff: f64,
}

/// Arenas up to this many values are kept for the thread's next sweep, which saves their page faults.
const KEPT_VALUES: usize = 1 << 22;

thread_local! {
    static ARENAS: RefCell<(Vec<u16>, Vec<u32>)> = RefCell::default();
}

impl Sweep<'_> {
    fn run(&self) -> Option<Vec<f64>> {
        ARENAS.with_borrow_mut(|(narrow, wide)| {
            let fits = self.query.features.iter().all(|f| f.total <= u16::MAX.into());
            let values = if fits { self.run_in(narrow) } else { self.run_in(wide) };
            if narrow.len().max(wide.len()) > KEPT_VALUES {
                (*narrow, *wide) = (Vec::new(), Vec::new());
            }
            values
        })
    }

    /// Grids are flat, so a shift is an offset. Values at the end of a row mix two rows and belong
    /// to no origin; they are computed all the same, and only ever weaken the early exit.
    fn run_in<T: Count>(&self, arena: &mut Vec<T>) -> Option<Vec<f64>> {
        let level = simd::level();
        let area = self.cells.swept_by(self.program.extent);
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

        let mut reader = match self.input {
            Input::Samples(_) => None,
            Input::Nodes(tree, side) => Some(tree.reader(side, area)),
        };
        let (mut terms, mut values) = (Vec::new(), Vec::new());
        let mut floor = 0.0;
        for feature in &self.query.features {
            let symbols = match self.input {
                Input::Samples(array) => array.symbols(feature.number, area),
                Input::Nodes(..) => Vec::new(),
            };
            arena[matched.clone()].fill(T::default());
            let (mut sought, mut least_missing) = (0, 0);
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
                    least_missing = sought - kernel::peak(level, &arena[matched.clone()]);
                    if floor + feature.cost(least_missing) > self.cutoff {
                        return None;
                    }
                }
            }
            floor += feature.cost(least_missing);
            values.resize(volume(self.cells.shape), 0.0);
            let rows = Region::whole(self.cells.shape).rows();
            let matched = &arena[matched.clone()];
            dispatch!(level, _ => for (row, values) in rows.zip(values.chunks_mut(self.cells.shape[2])) {
                for (value, &count) in values.iter_mut().zip(&matched[flat(row, area.shape)..]) {
                    *value += feature.cost(feature.total - count.into());
                }
            });
        }
        Some(values)
    }
}
