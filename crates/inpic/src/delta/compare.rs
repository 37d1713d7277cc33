//! Δ between two pictures, explained node by node.

use serde::Serialize;

use super::{Measure, Moves, Pattern, Plan, Probe, Unbalanced, adaptive};
use crate::feature::{BACKGROUND, Canvas, WORKING_SIDE};
use crate::tree::Tree;
use crate::{Channels, Picture, Plane, Result};

/// One node's term of Δ.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NodeDistance {
    /// The node.
    pub id: String,
    /// w, as the measure gives it.
    pub weight: f64,
    /// δ between the two pictures' vectors there.
    pub delta: f64,
}

/// Δ between two pictures, and what it is made of. It serialises to the JSON of `inpic distance`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    /// Δ.
    pub distance: f64,
    /// Δ^(l) for each level l: the part of Δ that the levels down to l give.
    pub cumulative: Vec<f64>,
    /// Δ~^(l) for each level l: the weighted mean of its δ, unless it has no weight.
    pub by_level: Vec<Option<f64>>,
    /// All nodes, level after level.
    pub nodes: Vec<NodeDistance>,
    /// Whether the first picture was mirrored, which a measure may allow.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub mirrored: bool,
    #[serde(skip)]
    tree: std::sync::Arc<Tree>,
}

impl Measure {
    /// Compares two whole pictures.
    pub fn compare(&self, first: &Picture, second: &Picture) -> Result<Comparison> {
        let (recipe, ruler) = self.compile()?;
        let pattern = Pattern {
            moves: Moves { mirror: self.mirror, ..Moves::default() },
            ..Pattern::default()
        };
        let probe = Probe::of_pictures(
            &recipe,
            &ruler,
            &Plan::new(&ruler, &pattern)?.with_every_node(),
            &[first],
        )?;
        let stored = recipe.values(second, 0);
        let score = probe.score(&stored).expect("no cell has a threshold");
        let placement = &probe.placements[score.placement];
        let terms: Vec<_> = if self.unbalanced == Unbalanced::Visual {
            placement
                .pairs
                .iter()
                .map(|pair| (pair.node, pair.weight, probe.delta(pair, &stored)))
                .collect()
        } else {
            let differences =
                adaptive::differences(&ruler, &probe.vectors[placement.description..], &stored);
            differences.map(|(node, delta)| (node, 1.0, delta)).collect()
        };
        let tree = recipe.packing.tree;
        let sums = |nodes: std::ops::Range<usize>| {
            let inside = terms.iter().filter(|term| nodes.contains(&term.0));
            inside.fold((0.0, 0.0), |(sum, total), (_, weight, delta)| {
                (sum + weight * delta, total + weight)
            })
        };
        let (levels, total) =
            ((0..=tree.depth()).map(|level| tree.level(level)), sums(0..usize::MAX).1);
        let node = |&(node, weight, delta): &(usize, f64, f64)| NodeDistance {
            id: tree.nodes()[node].id.clone(),
            weight,
            delta: delta.min(1.0),
        };
        Ok(Comparison {
            distance: score.distance,
            cumulative: levels
                .clone()
                .map(|level| f64::min(sums(0..level.end).0 / total, 1.0))
                .collect(),
            by_level: levels
                .map(sums)
                .map(|(sum, weight)| (weight > 0.0).then(|| f64::min(sum / weight, 1.0)))
                .collect(),
            nodes: terms.iter().map(node).collect(),
            mirrored: placement.pose.mirrored,
            tree,
        })
    }
}

/// From where the pictures agree to where they differ the most.
const RAMP: [[f32; 3]; 4] =
    [[40.0, 80.0, 190.0], [70.0, 190.0, 170.0], [250.0, 210.0, 60.0], [225.0, 40.0, 30.0]];
/// The top of the ramp stands for at least this, so that noise does not look like a difference.
const LEAST_SCALE: f64 = 0.1;
const GAP: usize = 8;

impl Comparison {
    /// The δ that the hottest colour of [`Self::heat_map`] stands for.
    pub fn heat_scale(&self) -> f64 {
        self.nodes
            .iter()
            .filter(|node| node.weight > 0.0)
            .map(|node| node.delta)
            .fold(LEAST_SCALE, f64::max)
    }

    /// The two pictures side by side, tinted from blue to red by the δ of the deepest nodes that
    /// count. Parts that do not count are grey.
    pub fn heat_map(&self, first: &Picture, second: &Picture) -> Result<Picture> {
        let pose = super::pose::Pose { mirrored: self.mirrored, turns: 0 };
        let panels =
            [self.tinted(&pose.picture(&first.fitted(WORKING_SIDE)))?, self.tinted(second)?];
        let width = panels[0].width() + GAP + panels[1].width();
        let sheet = Plane::from_fn(width, panels[0].height().max(panels[1].height()), |x, y| {
            let (panel, x) =
                x.checked_sub(panels[0].width() + GAP).map_or((&panels[0], x), |x| (&panels[1], x));
            if x < panel.width() && y < panel.height() { panel.at(x, y) } else { BACKGROUND }
        });
        Picture::new(
            width as u32,
            sheet.height() as u32,
            Channels::Rgb,
            sheet.into_vec().into_flattened(),
        )
    }

    fn tinted(&self, picture: &Picture) -> Result<Plane<[u8; 3]>> {
        let canvas = Canvas::new(picture, self.tree.depth(), 0);
        let (regions, luma) = (canvas.regions(&self.tree), canvas.luma());
        // For each pixel: the deepest level that covers it, and the sum and number of δ there.
        let mut heat = Plane::<(usize, f64, f64)>::new(luma.width(), luma.height());
        for term in self.nodes.iter().filter(|node| node.weight > 0.0) {
            let node = self.tree.find(&term.id)?;
            let level = self.tree.nodes()[node].level;
            for span in regions.spans(node) {
                for (deepest, sum, count) in &mut heat.row_mut(span.y)[span.start..span.end] {
                    let kept = f64::from(*deepest == level);
                    (*deepest, *sum, *count) =
                        (level, kept * *sum + term.delta, kept * *count + 1.0);
                }
            }
        }
        let (scale, zoom) =
            (self.heat_scale(), (WORKING_SIDE as usize / luma.width().max(luma.height())).max(1));
        Ok(Plane::from_fn(zoom * luma.width(), zoom * luma.height(), |x, y| {
            let ((_, sum, count), grey) =
                (heat.at(x / zoom, y / zoom), f32::from(luma.at(x / zoom, y / zoom)));
            let along = 3.0 * (sum / count.max(1.0) / scale) as f32;
            let step = (along as usize).min(2);
            std::array::from_fn(|c| {
                let tint =
                    RAMP[step][c] + (along - step as f32) * (RAMP[step + 1][c] - RAMP[step][c]);
                grey.midpoint(if count > 0.0 { tint } else { 128.0 }) as u8
            })
        }))
    }
}
