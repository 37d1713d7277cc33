//! A query, compiled to steps that each work on one bin's counts at every origin at once.
//!
//! The data is a grid of cells: single samples, or the nodes of a level of its tree. Adding shifted
//! copies of one bin's grid gives its count in a window that slides over all origins. A part of the
//! query matches the lesser of that and its own count, and the parts' matches add up.
//!
//! On samples this is exact. On larger cells each part is widened to all the cells that it can
//! touch, so it matches at least as much as at any origin in the cell: a lower bound on distance.
//! Widened parts overlap and would count samples twice, so every node above them is also held to
//! what its own widened box contains.

use std::array::from_fn;
use std::collections::HashMap;

use super::query::{Node, Query};
use super::region::{Point, Region, add};

/// The grid that holds a bin's counts when its steps begin.
pub(super) const INPUT: usize = 0;
/// The grid that the samples matched so far are added to.
pub(super) const MATCHED: usize = 1;

pub(super) struct Program {
    /// The cells that the query can touch, from the cell of its origin.
    pub extent: Point,
    /// How many grids the steps use.
    pub slots: usize,
    /// The steps of each lane.
    pub steps: Vec<Vec<Step>>,
}

/// Sets a grid to the sum of `terms`, held to `limit`. A term may read the grid that is being set.
pub(super) struct Step {
    pub slot: usize,
    /// The cells that a value stands for, which says how many values there are.
    pub extent: Point,
    pub terms: Vec<Term>,
    pub limit: Option<Term>,
}

/// A grid, shifted and held to `cap`.
#[derive(Clone, Copy)]
pub(super) struct Term {
    pub slot: usize,
    pub shift: Point,
    pub cap: u32,
}

impl Term {
    fn plain(slot: usize) -> Self {
        Self { slot, shift: [0; 3], cap: u32::MAX }
    }
}

impl Program {
    pub fn compile(query: &Query, side: usize, slack: Point) -> Self {
        let extent = touched(&query.root, side, slack).shape;
        let mut slots = 0;
        let steps = (0..query.lanes.len()).map(|lane| {
            let mut compiler = Compiler {
                lane,
                side,
                slack,
                extent,
                windows: HashMap::from([([1; 3], INPUT)]),
                free: Vec::new(),
                slots: MATCHED + 1,
                steps: Vec::new(),
            };
            let mut terms = vec![Term::plain(MATCHED)];
            compiler.matches(&query.root, &mut terms, &mut Vec::new());
            compiler.steps.push(Step { slot: MATCHED, extent, terms, limit: None });
            slots = slots.max(compiler.slots);
            compiler.steps
        });
        let steps = steps.collect();
        Self { extent, slots, steps }
    }
}

/// The cells that `node` can touch, from the cell of the query's origin.
fn touched(node: &Node, side: usize, slack: Point) -> Region {
    Region { shape: add(node.region.shape, slack), ..node.region }.cells(side)
}

struct Compiler {
    lane: usize,
    side: usize,
    slack: Point,
    extent: Point,
    /// The grid of sliding counts for each shape of window made so far.
    windows: HashMap<Point, usize>,
    free: Vec<usize>,
    slots: usize,
    steps: Vec<Step>,
}

impl Compiler {
    /// Adds to `terms` what `node` matches, and to `held` the grids that only those terms need.
    fn matches(&mut self, node: &Node, terms: &mut Vec<Term>, held: &mut Vec<usize>) {
        let cap = node.counts[self.lane];
        if cap == 0 {
            return;
        }
        // Parts smaller than a cell would add steps and hardly tighten the bound.
        if node.children.is_empty() || node.side <= self.side {
            terms.push(Term { cap, ..self.contents(node) });
        } else if self.side == 1 {
            node.children.iter().for_each(|child| self.matches(child, terms, held));
        } else {
            let (mut inner, mut inner_held) = (Vec::new(), Vec::new());
            node.children.iter().for_each(|child| self.matches(child, &mut inner, &mut inner_held));
            let limit = Some(self.contents(node));
            self.free.append(&mut inner_held);
            let slot = self.free.pop().unwrap_or_else(|| self.new_slot());
            self.steps.push(Step { slot, extent: self.extent, terms: inner, limit });
            terms.push(Term::plain(slot));
            held.push(slot);
        }
    }

    /// The count in the cells that `node` can touch.
    fn contents(&mut self, node: &Node) -> Term {
        let cells = touched(node, self.side, self.slack);
        Term { shift: cells.start, ..Term::plain(self.window(cells.shape)) }
    }

    /// The grid of counts in a sliding window of `shape`, made one axis at a time.
    fn window(&mut self, shape: Point) -> usize {
        if let Some(&slot) = self.windows.get(&shape) {
            return slot;
        }
        let axis = shape.iter().position(|&side| side > 1).expect("one cell is the input");
        let thin = from_fn(|other| if other == axis { 1 } else { shape[other] });
        let source = self.window(thin);
        let slot = self.new_slot();
        self.widen(source, slot, shape, axis);
        self.windows.insert(shape, slot);
        slot
    }

    /// Four windows of a quarter of the width, and a few of width 1, make the whole.
    fn widen(&mut self, source: usize, slot: usize, shape: Point, axis: usize) {
        let along = |slot: usize, by: usize| Term {
            shift: from_fn(|other| if other == axis { by } else { 0 }),
            ..Term::plain(slot)
        };
        let quarter = if shape[axis] < 8 { 0 } else { shape[axis] / 4 };
        let mut terms: Vec<Term> = (4 * quarter..shape[axis]).map(|by| along(source, by)).collect();
        if quarter > 0 {
            let narrow = from_fn(|other| if other == axis { quarter } else { shape[other] });
            self.widen(source, slot, narrow, axis);
            terms.extend((0..4).map(|number| along(slot, number * quarter)));
        }
        self.steps.push(Step { slot, extent: shape, terms, limit: None });
    }

    fn new_slot(&mut self) -> usize {
        self.slots += 1;
        self.slots - 1
    }
}
