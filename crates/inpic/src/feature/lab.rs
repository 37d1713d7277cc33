//! Mean and covariance of colour in CIE L*a*b* (Luo and Nascimento, 2003).

use std::sync::LazyLock;

use fearless_simd::dispatch;

use super::{Block, Canvas, Definition, Metric};
use crate::simd;
use crate::tree::{Regions, Span};

pub(super) const LAB: Definition = Definition {
    name: "lab",
    summary: "mean and covariance of L*a*b* colour",
    blocks: &[Block::cube(9)],
    metric: Metric::L1,
    extract,
};

const LANES: usize = 16;
/// The pairs of channels whose products are summed.
const PRODUCTS: [(usize, usize); 6] = [(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)];
/// From linear sRGB to XYZ, over the D65 white.
const TO_XYZ: [[f32; 3]; 3] = [
    [0.433_949_9, 0.376_209_8, 0.189_840_3],
    [0.212_672_9, 0.715_152_2, 0.072_174_9],
    [0.017_756_6, 0.109_468, 0.872_775_4],
];

static LINEAR: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| match byte as f32 / 255.0 {
        dark if dark <= 0.04045 => dark / 12.92,
        value => ((value + 0.055) / 1.055).powf(2.4),
    })
});

fn extract(canvas: &Canvas, regions: &Regions) -> Vec<f32> {
    let (pixels, width) = (canvas.pixels(), canvas.width());
    let sums = regions.sums(|spans| dispatch!(simd::level(), _ => sum_cell(pixels, width, spans)));
    let describe = |sums: &[f64; 10]| -> [f32; 9] {
        let mean = |i: usize| sums[i] / sums[9].max(1.0);
        std::array::from_fn(|i| {
            let value = match i.checked_sub(3).map(|product| PRODUCTS[product]) {
                None => mean(i) + 0.5,
                Some((a, b)) if a == b => 4.0 * (mean(i) - mean(a) * mean(b)),
                Some((a, b)) => 2.0 * (mean(i) - mean(a) * mean(b)) + 0.5,
            };
            value.clamp(0.0, 1.0) as f32
        })
    };
    sums.iter().flat_map(describe).collect()
}

/// The sums of the three channels, of their products, and of 1.
#[inline(always)]
fn sum_cell(pixels: &[[u8; 3]], width: usize, spans: &[Span]) -> [f64; 10] {
    let linear = &*LINEAR;
    let mut lanes = [[0.0_f64; LANES]; 9];
    let mut count = 0;
    for span in spans {
        let run = span.of(pixels, width);
        count += run.len();
        let mut row = [[0.0_f32; LANES]; 9];
        for chunk in run.chunks(LANES) {
            let mut rgb = [[0.0; LANES]; 3];
            for (lane, pixel) in chunk.iter().enumerate() {
                for channel in 0..3 {
                    rgb[channel][lane] = linear[usize::from(pixel[channel])];
                }
            }
            add_chunk(&rgb, chunk.len() as u32, &mut row);
        }
        for (total, &sum) in lanes.as_flattened_mut().iter_mut().zip(row.as_flattened()) {
            *total += f64::from(sum);
        }
    }
    std::array::from_fn(|i| lanes.get(i).map_or(count as f64, |lanes| lanes.iter().sum()))
}

#[inline(always)]
fn add_chunk(rgb: &[[f32; LANES]; 3], filled: u32, sums: &mut [[f32; LANES]; 9]) {
    for lane in 0..LANES {
        let mix =
            |[r, g, b]: [f32; 3]| compress(r * rgb[0][lane] + g * rgb[1][lane] + b * rgb[2][lane]);
        let (x, y, z) = (mix(TO_XYZ[0]), mix(TO_XYZ[1]), mix(TO_XYZ[2]));
        let present = if (lane as u32) < filled { 1.0 } else { 0.0 };
        // L/100, (a + 128)/255 and (b + 128)/255, each less a half to keep the products small.
        let lab = [
            present * (1.16 * y - 0.66),
            present * (500.0 / 255.0 * (x - y) + 0.5 / 255.0),
            present * (200.0 / 255.0 * (y - z) + 0.5 / 255.0),
        ];
        for channel in 0..3 {
            sums[channel][lane] += lab[channel];
        }
        for product in 0..6 {
            sums[3 + product][lane] += lab[PRODUCTS[product].0] * lab[PRODUCTS[product].1];
        }
    }
}

/// CIE's cube root with a linear toe. `f32::cbrt` would be a call for each lane.
#[inline(always)]
fn compress(value: f32) -> f32 {
    // A third of the exponent is within 4% of the root; each of Halley's steps cubes the error.
    let mut root = f32::from_bits(value.to_bits() / 3 + 0x2A51_37A0);
    for _ in 0..2 {
        let cube = root * root * root;
        root *= (cube + 2.0 * value) / (2.0 * cube + value);
    }
    if value > 216.0 / 24389.0 { root } else { value * (841.0 / 108.0) + 4.0 / 29.0 }
}
