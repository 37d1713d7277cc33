//! Recursive partitions of a picture, with the node ids of Manouvrier, Rukoz and Jomier (2005).
//!
//! The root is `0`, and a child appends a digit: 0 to 3 for the quadrants in Z order, 4 for the
//! centre, 5 and 6 for the top and bottom middle, 7 and 8 for the left and right middle. A region
//! that several ids lead to is one node, which answers to all of them and shows the smallest.

mod axes;
mod children;
mod regions;

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub(crate) use axes::Axes;
pub(crate) use children::child_offsets;
pub(crate) use regions::{Regions, Span};

use crate::{Error, Rect, Result};

/// How a node is cut into children.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Partition {
    /// Four quadrants.
    #[default]
    Quad,
    /// The quadrants and the centre.
    Quin,
    /// Nine overlapping tiles.
    Nona,
    /// Nine tiles under the root, and quadrants below them.
    Mixed,
    /// The four parts into which a silhouette's principal axes cut it.
    Shape,
    /// Quadrants, but only of nodes that are not uniform: an unbalanced quadtree.
    Adaptive,
}

impl Partition {
    /// Every partition.
    pub const ALL: [Self; 6] =
        [Self::Quad, Self::Quin, Self::Nona, Self::Mixed, Self::Shape, Self::Adaptive];

    /// The word for it in flags and files.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Quad => "quad",
            Self::Quin => "quin",
            Self::Nona => "nona",
            Self::Mixed => "mixed",
            Self::Shape => "shape",
            Self::Adaptive => "adaptive",
        }
    }

    /// The most levels that may lie below the root.
    pub const fn max_depth(self) -> usize {
        match self {
            Self::Quad | Self::Mixed | Self::Adaptive => 6,
            Self::Quin | Self::Nona | Self::Shape => 4,
        }
    }

    const fn children_at(self, level: usize) -> usize {
        match (self, level) {
            (Self::Nona, _) | (Self::Mixed, 0) => 9,
            (Self::Quin, _) => 5,
            _ => 4,
        }
    }
}

impl fmt::Display for Partition {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}

impl FromStr for Partition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        choose("tree", text, &Self::ALL, |partition| partition.name())
    }
}

/// The one of `choices` that is called `text`, or an error that lists their names.
pub(crate) fn choose<T: Copy>(
    what: &str,
    text: &str,
    choices: &[T],
    name: impl Fn(&T) -> &'static str,
) -> Result<T> {
    let found = choices.iter().find(|choice| name(choice).eq_ignore_ascii_case(text.trim()));
    found.copied().ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(&name).collect();
        Error::Invalid(format!("unknown {what} {text:?}: choose from {}", names.join(", ")))
    })
}

/// Where each digit's child starts, in quarters of its parent.
const OFFSETS: [[u32; 2]; 9] =
    [[0, 0], [2, 0], [0, 2], [2, 2], [1, 1], [1, 0], [1, 2], [0, 1], [2, 1]];

/// One region of a [`Tree`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Node {
    /// Its smallest id.
    pub id: String,
    /// 0 for the root.
    pub level: usize,
    /// Its place on a square of side [`Tree::units`]. In a shape tree this is only a diagram.
    pub square: Rect,
    #[serde(skip)]
    pub(crate) parent: Option<usize>,
    /// By digit.
    #[serde(skip)]
    pub(crate) children: Vec<usize>,
}

/// The nodes that a partition gives every picture, level after level and in order of id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tree {
    partition: Partition,
    nodes: Vec<Node>,
    levels: Vec<Range<usize>>,
    by_square: HashMap<Rect, usize>,
}

impl Tree {
    /// The tree with `depth` levels below its root.
    pub fn new(partition: Partition, depth: usize) -> Result<Self> {
        let most = partition.max_depth();
        if depth > most {
            return Err(Error::Invalid(format!(
                "a depth of {depth} is too deep: a {partition} tree takes 0 to {most}"
            )));
        }
        let square = Rect::new(0, 0, 2 << depth, 2 << depth);
        let root = Node { id: "0".into(), level: 0, square, parent: None, children: Vec::new() };
        let by_square = HashMap::from([(square, 0)]);
        let levels = std::iter::once(0..1).collect();
        let mut tree = Self { partition, nodes: vec![root], levels, by_square };
        for level in 0..depth {
            let parents = tree.level(level);
            for parent in parents.clone() {
                tree.split(parent);
            }
            tree.levels.push(parents.end..tree.nodes.len());
        }
        Ok(tree)
    }

    fn split(&mut self, parent: usize) {
        let Node { level, square: Rect { x, y, width, .. }, .. } = self.nodes[parent];
        for (digit, [dx, dy]) in OFFSETS[..self.partition.children_at(level)].iter().enumerate() {
            let square = Rect::new(x + dx * width / 4, y + dy * width / 4, width / 2, width / 2);
            let child = *self.by_square.entry(square).or_insert(self.nodes.len());
            if child == self.nodes.len() {
                let id = format!("{}{digit}", self.nodes[parent].id);
                let (level, parent) = (level + 1, Some(parent));
                self.nodes.push(Node { id, level, square, parent, children: Vec::new() });
            }
            self.nodes[parent].children.push(child);
        }
    }

    /// How its nodes are cut.
    pub fn partition(&self) -> Partition {
        self.partition
    }

    /// The number of levels below the root.
    pub fn depth(&self) -> usize {
        self.levels.len() - 1
    }

    /// All nodes. A node's place in this list is its number.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The numbers of the nodes at `level`, which must not exceed the depth.
    pub fn level(&self, level: usize) -> Range<usize> {
        self.levels[level].clone()
    }

    /// The side of the root's [`Node::square`].
    pub fn units(&self) -> u32 {
        self.nodes[0].square.width
    }

    /// The number of the node that `id` leads to.
    pub fn find(&self, id: &str) -> Result<usize> {
        id.strip_prefix('0').and_then(|path| self.descend(0, path)).ok_or_else(|| {
            let (partition, depth) = (self.partition, self.depth());
            let last = &self.nodes[self.nodes.len() - 1].id;
            let digits = match partition {
                Partition::Mixed => "0 to 8, then 0 to 3".to_owned(),
                _ => format!("0 to {}", partition.children_at(0) - 1),
            };
            Error::Invalid(format!(
                "unknown node {id:?}: in a {partition} tree of depth {depth} an id is 0 followed \
                 by up to {depth} digits ({digits}), such as {last}"
            ))
        })
    }

    /// The node reached from `node` by the digits of `path`.
    pub(crate) fn descend(&self, node: usize, path: &str) -> Option<usize> {
        path.chars().try_fold(node, |node, digit| {
            self.nodes[node].children.get(digit.to_digit(10)? as usize).copied()
        })
    }

    /// The node that covers exactly `square`.
    pub(crate) fn at(&self, square: Rect) -> Option<usize> {
        self.by_square.get(&square).copied()
    }

    /// The pixels that `square` covers in a picture. Every edge is rounded down once, so that
    /// rounding does not build up with depth. A picture with fewer pixels than cells repeats them.
    pub fn pixels(&self, square: Rect, width: u32, height: u32) -> Rect {
        let edge =
            |at: u32, size: u32| (u64::from(at) * u64::from(size) / u64::from(self.units())) as u32;
        let (x, y) = (edge(square.x, width), edge(square.y, height));
        let (right, bottom) = (edge(square.right(), width), edge(square.bottom(), height));
        Rect::new(x, y, (right - x).max(1), (bottom - y).max(1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_regions_are_stored_once() {
        let counts = |partition| {
            let tree = Tree::new(partition, 3).unwrap();
            [1, 2, 3].map(|level| tree.level(level).len())
        };
        assert_eq!(counts(Partition::Quad), [4, 16, 64]);
        assert_eq!(counts(Partition::Quin), [5, 21, 85]);
        assert_eq!(counts(Partition::Nona), [9, 49, 225]);
        assert_eq!(counts(Partition::Mixed), [9, 16, 64]);
    }

    #[test]
    fn aliases_lead_to_the_smallest_id() {
        let tree = Tree::new(Partition::Nona, 2).unwrap();
        for alias in ["003", "040", "052", "071"] {
            assert_eq!(tree.nodes()[tree.find(alias).unwrap()].id, "003");
        }
        for unknown in ["", "1", "09", "0000", "0é"] {
            assert!(tree.find(unknown).unwrap_err().to_string().contains("0 to 8"));
        }
    }

    #[test]
    fn edges_are_rounded_once() {
        let tree = Tree::new(Partition::Nona, 2).unwrap();
        let pixels = |id, width, height| {
            tree.pixels(tree.nodes()[tree.find(id).unwrap()].square, width, height)
        };
        assert_eq!(pixels("05", 8, 8), Rect::new(2, 0, 4, 4));
        assert_eq!(pixels("08", 8, 8), Rect::new(4, 2, 4, 4));
        assert_eq!(pixels("044", 8, 8), Rect::new(3, 3, 2, 2));
        assert_eq!(pixels("00", 5, 7), Rect::new(0, 0, 2, 3));
        assert_eq!(pixels("03", 5, 7), Rect::new(2, 3, 3, 4));
        assert_eq!(pixels("04", 5, 7), Rect::new(1, 1, 2, 4));
    }
}
