//! Seeded pictures with a photo's statistics: shapes of all sizes that hide one another.

use fastrand::Rng;
use image::{Rgb, RgbImage};

/// A picture with detail everywhere and at every scale. No two seeds share any of it.
pub fn photo(seed: u64, width: u32, height: u32) -> RgbImage {
    let mut random = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ 0x5eed);
    let palette: [[f32; 3]; 5] =
        std::array::from_fn(|_| std::array::from_fn(|_| 50.0 + 160.0 * random.f32()));
    let mut canvas = vec![palette[0]; (width * height) as usize];
    // Each size of shape covers about the same share of the picture, from large to small.
    let mut radius = width.max(height) as f32 / 3.0;
    while radius >= 1.8 {
        let count = 2.0 + 0.14 * (width * height) as f32 / (radius * radius);
        for _ in 0..count as usize {
            let color = palette[random.usize(..palette.len())];
            paint(&mut canvas, (width, height), radius, color, &mut random);
        }
        radius /= 1.8;
    }
    RgbImage::from_fn(width, height, |x, y| {
        let grain = 3.0 * (random.f32() - 0.5);
        Rgb(canvas[(y * width + x) as usize].map(|tone| (tone + grain) as u8))
    })
}

/// Lays a shaded ellipse or rectangle with a soft edge over the canvas.
fn paint(
    canvas: &mut [[f32; 3]],
    (width, height): (u32, u32),
    radius: f32,
    color: [f32; 3],
    random: &mut Rng,
) {
    let (centre_x, centre_y) = (random.f32() * width as f32, random.f32() * height as f32);
    let (long, short) = (radius * (0.8 + 0.7 * random.f32()), radius * (0.4 + 0.5 * random.f32()));
    let (sin, cos) = (random.f32() * std::f32::consts::TAU).sin_cos();
    let (light, shading, square) =
        (130.0 * (random.f32() - 0.5), 30.0 * random.f32(), random.bool());
    let opacity = (0.3 + radius / 30.0).min(1.0);
    let reach = long.hypot(short) + 1.0;
    let span =
        |centre: f32, limit: u32| (centre - reach) as u32..limit.min((centre + reach) as u32 + 1);
    for y in span(centre_y, height) {
        for x in span(centre_x, width) {
            let (dx, dy) = (x as f32 - centre_x, y as f32 - centre_y);
            let (u, v) = ((dx * cos + dy * sin) / long, (dy * cos - dx * sin) / short);
            let distance = if square { u.abs().max(v.abs()) } else { (u * u + v * v).sqrt() };
            let cover = opacity * ((1.0 - distance) * short * 0.7 + 0.5).clamp(0.0, 1.0);
            for (tone, paint) in canvas[(y * width + x) as usize].iter_mut().zip(color) {
                *tone += cover * (paint + light + shading * u - *tone);
            }
        }
    }
}
