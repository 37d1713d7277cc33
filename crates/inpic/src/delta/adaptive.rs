//! Unbalanced quadtrees, which the paper leaves as future work. The three distances are our
//! reconstruction.
//!
//! Such a tree is kept as a full one in which the nodes under a leaf repeat its vector. Δ over the
//! deepest level is then the visual distance, and filters and indexes need know nothing more.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Ruler;
use super::packing::Packing;
use crate::tree::choose;
use crate::{Error, Result};

/// What is compared of two unbalanced quadtrees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unbalanced {
    /// V: what they show. Leaves are split until both trees have one shape, and weighted by area.
    #[default]
    Visual,
    /// T: the share of their nodes that are a leaf in one tree only, or missing from one.
    Structure,
    /// Q: as T, with δ wherever both trees have a leaf.
    Values,
}

impl FromStr for Unbalanced {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let all =
            [("visual", Self::Visual), ("structure", Self::Structure), ("values", Self::Values)];
        Ok(choose("comparison", text, &all, |choice| choice.0)?.1)
    }
}

const ABSENT: f32 = 0.0;
const LEAF: f32 = 0.5;
const INTERNAL: f32 = 1.0;

/// Makes a leaf of every node whose deviation is within `tolerance`, and appends the nodes' kinds.
pub(super) fn prune(packing: &Packing, values: &mut Vec<f32>, deviations: &[f64], tolerance: f64) {
    for (number, node) in packing.tree.nodes().iter().enumerate() {
        let kind = match node.parent {
            Some(parent) if values[packing.kinds() + parent] != INTERNAL => {
                values.copy_within(packing.vector(parent), packing.vector(number).start);
                ABSENT
            }
            _ if node.children.is_empty() || deviations[number] <= tolerance => LEAF,
            _ => INTERNAL,
        };
        values.push(kind);
    }
}

/// Each node of either tree with its term of T or Q, which are the means of these.
pub(super) fn differences<'a>(
    ruler: &'a Ruler,
    a: &'a [f32],
    b: &'a [f32],
) -> impl Iterator<Item = (usize, f64)> + 'a {
    let packing = &ruler.packing;
    let kinds = a[packing.kinds()..packing.len()].iter().zip(&b[packing.kinds()..]);
    kinds.enumerate().filter_map(move |(node, (&first, &second))| match (first, second) {
        (ABSENT, ABSENT) => None,
        (LEAF, LEAF) if ruler.unbalanced == Unbalanced::Values => {
            Some((node, ruler.node.delta(&a[packing.vector(node)], &b[packing.vector(node)])))
        }
        _ => Some((node, f64::from(first != second))),
    })
}
