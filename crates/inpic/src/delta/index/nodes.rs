//! An index over all nodes, after the QUIP-tree of Jomier et al. (2005).
//!
//! At every node, each picture joins the cluster of its nearest pivot and notes how far that is.
//! By the triangle inequality its δ to a query is at least the difference of their two distances to
//! the pivot. That bounds any weighted sum of nodes, so it serves global, pattern and sub-image
//! queries alike.

use rayon::prelude::*;

use super::{Candidates, pictures};
use crate::Result;
use crate::delta::gauge::Gauge;
use crate::delta::probe::Pair;
use crate::delta::run::Run;
use crate::delta::{Ruler, Shelf};

const MAX_PIVOTS: usize = 64;
const CHUNK: usize = 1024;

pub(super) struct Clusters {
    gauges: (Gauge, Option<Gauge>),
    /// Whole descriptions: their vectors at a node are that node's pivots.
    pivots: Vec<Vec<f32>>,
    pictures: Vec<(u32, u32)>,
    /// For each picture and node: its cluster, and its distance to the pivot.
    members: Vec<(u8, f32)>,
}

impl Clusters {
    pub fn new(shelves: &[Shelf], ruler: &Ruler) -> Result<Self> {
        let (pictures, packing) = (pictures(shelves), &ruler.packing);
        let read = |&(shelf, view): &(u32, u32)| {
            shelves[shelf as usize]
                .values(view as usize, packing, &mut Vec::new())
                .map(<[f32]>::to_vec)
        };
        let spacing = pictures.len().div_ceil(pictures.len().isqrt().clamp(1, MAX_PIVOTS)).max(1);
        let pivots = pictures.iter().step_by(spacing).map(read).collect::<Result<Vec<_>>>()?;
        let nodes = packing.tree.nodes().len();
        let mut members = vec![(0, f32::MAX); pictures.len() * nodes];
        members.par_chunks_mut(nodes).zip(&pictures).try_for_each(|(members, picture)| {
            let values = read(picture)?;
            for (node, member) in members.iter_mut().enumerate() {
                let start = if node == 0 { 0 } else { packing.vector(node).start };
                for (pivot, cluster) in pivots.iter().zip(0..) {
                    let apart =
                        ruler.gauge(node == 0).delta(&values[start..], &pivot[start..]) as f32;
                    *member = if apart < member.1 { (cluster, apart) } else { *member };
                }
            }
            Result::<()>::Ok(())
        })?;
        Ok(Self { gauges: (ruler.node.clone(), ruler.root.clone()), pivots, pictures, members })
    }
}

impl Candidates for Clusters {
    fn offer(&self, run: &Run) -> Result<()> {
        let (probe, nodes) = (run.probe, run.probe.ruler.packing.tree.nodes().len());
        // Roots that have features of their own are clustered by those alone.
        let clustered = |pair: &&Pair| pair.node > 0 || pair.root == probe.ruler.root.is_some();
        let tables: Vec<Vec<_>> = (probe.placements.iter())
            .map(|placement| {
                let table = |pair: &Pair| {
                    let to_pivots: Vec<_> =
                        self.pivots.iter().map(|pivot| probe.delta(pair, pivot)).collect();
                    (pair.node, pair.weight / placement.total, to_pivots)
                };
                placement.pairs.iter().filter(clustered).map(table).collect()
            })
            .collect();
        self.pictures.par_chunks(CHUNK).zip(self.members.par_chunks(CHUNK * nodes)).try_for_each(
            |(pictures, members)| {
                run.tallied(|tally| {
                    for (&(shelf, view), members) in pictures.iter().zip(members.chunks(nodes)) {
                        let term = |(node, weight, to_pivots): &(usize, f64, Vec<f64>)| {
                            let (cluster, apart) = members[*node];
                            weight * (to_pivots[usize::from(cluster)] - f64::from(apart)).abs()
                        };
                        let limit = run.limit();
                        if tables.iter().any(|table| table.iter().map(term).sum::<f64>() <= limit) {
                            let levels = run.settle(shelf as usize, view as usize, tally)?;
                            tally.count(levels.max(1), 1);
                        }
                    }
                    Ok(())
                })
            },
        )
    }

    fn serves(&self, ruler: &Ruler) -> bool {
        self.gauges.0 == ruler.node && self.gauges.1 == ruler.root
    }
}
