//! Four numbers about a part of a silhouette that do not change when it is moved, turned or scaled.
//!
//! Kim and Kim (2000) use four such values a node and two at the root; the choice of these four is
//! ours.

use std::f64::consts::FRAC_PI_2;

use super::{Block, Canvas, Definition, Metric};
use crate::tree::{Axes, Regions, Span};

pub(super) const SHAPE: Definition = Definition {
    name: "shape",
    summary: "a silhouette's elongation and fullness, and its angle and offset to its parent",
    blocks: &[Block::cube(4)],
    metric: Metric::L1,
    extract,
};

struct Part {
    axes: Axes,
    /// The area of its bounds along its own axes.
    bounds: f64,
    /// How far its farthest pixel lies from its centroid.
    radius: f64,
}

impl Part {
    fn of(region: &[Span]) -> Option<Self> {
        let axes = Axes::of(region)?;
        let (mut low, mut high, mut reach) = ([f64::MAX; 2], [f64::MIN; 2], 0.0_f64);
        for span in region {
            for [u, v] in [axes.project(span.start, span.y), axes.project(span.end - 1, span.y)] {
                low = [low[0].min(u), low[1].min(v)];
                high = [high[0].max(u), high[1].max(v)];
                reach = reach.max(u * u + v * v);
            }
        }
        Some(Self {
            axes,
            bounds: (high[0] - low[0] + 1.0) * (high[1] - low[1] + 1.0),
            radius: reach.sqrt(),
        })
    }

    fn values(&self, parent: Option<&Self>) -> [f64; 4] {
        let Axes { area, centre, major, variances } = self.axes;
        let [angle, offset] = parent.map_or([0.0; 2], |Self { axes, radius, .. }| {
            let sin = major[0] * axes.major[1] - major[1] * axes.major[0];
            let cos = major[0] * axes.major[0] + major[1] * axes.major[1];
            let apart = (centre[0] - axes.centre[0]).hypot(centre[1] - axes.centre[1]);
            [sin.abs().atan2(cos.abs()) / FRAC_PI_2, apart / radius.max(f64::MIN_POSITIVE)]
        });
        [(variances[1] / variances[0]).sqrt(), area / self.bounds, angle, offset]
    }
}

fn extract(canvas: &Canvas, regions: &Regions) -> Vec<f32> {
    let nodes = regions.tree.nodes();
    let parts: Vec<_> =
        (0..nodes.len()).map(|node| Part::of(&canvas.silhouette(regions, node))).collect();
    let values = nodes.iter().zip(&parts).flat_map(|(node, part)| {
        let parent = node.parent.and_then(|parent| parts[parent].as_ref());
        part.as_ref().map_or([0.0; 4], |part| part.values(parent))
    });
    values.map(|value| value.min(1.0) as f32).collect()
}
