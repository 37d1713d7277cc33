//! A histogram of hue, saturation and value, which follows how people name colours more closely
//! than one of RGB does.

use std::sync::LazyLock;

use super::{Block, Definition, Metric, rooted};
use crate::Plane;

const HUES: usize = 12;
const STEPS: usize = 3;
const BINS: usize = HUES * STEPS * STEPS;

pub(super) const HSV: Definition = Definition {
    name: "hsv",
    summary: "rooted shares of 12 hues × 3 saturations × 3 values",
    blocks: &[Block::sphere(BINS)],
    metric: Metric::L1,
    extract: |canvas, regions| {
        let table = &*TABLE;
        let look_up = |pixel: &[u8; 3]| {
            let [r, g, b] = pixel.map(|channel| usize::from(channel >> 3));
            table[r << 10 | g << 5 | b]
        };
        let bins = canvas.pixels().iter().map(look_up).collect();
        rooted(&[regions.shares::<BINS>(&Plane::from_vec(canvas.width(), canvas.height(), bins))])
    },
};

/// The bin of every colour of five bits a channel.
static TABLE: LazyLock<[u8; 1 << 15]> = LazyLock::new(|| {
    std::array::from_fn(|color| {
        bin([color >> 10, color >> 5 & 31, color & 31].map(|bits| 8 * bits + 4))
    })
});

fn bin([r, g, b]: [usize; 3]) -> u8 {
    let value = r.max(g).max(b);
    let chroma = value - r.min(g).min(b);
    // In sixths of a turn from red, times the chroma.
    let angle = match value {
        red if red == r => 6 * chroma + g - b,
        green if green == g => 2 * chroma + b - r,
        _ => 4 * chroma + r - g,
    };
    let hue = angle * HUES / (6 * chroma).max(1) % HUES;
    ((hue * STEPS + chroma * STEPS / value) * STEPS + value * STEPS / 256) as u8
}
