//! Compares the colours of a fit, which alignment never looks at.

use super::{Area, Fit, Point};
use crate::{Channels, Picture};

/// The shared area is sampled on a grid of this many cells a side, at 3 × 3 points in each.
const CELLS: usize = 8;

/// How the colours of two sides differ on average, out of 255.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ColorDifference {
    /// In the channel that differs most.
    pub any: f64,
    /// The same once the difference in brightness is taken out.
    pub hue: f64,
}

/// Compares the opaque part of the shared area.
pub(crate) fn color_difference(fit: &Fit, pattern: &Picture, target: &Picture) -> ColorDifference {
    let (shared, within) = (fit.pattern_area(), fit.area());
    let (mut total, mut weight) = (ColorDifference::default(), 0.0f64);
    for cell in 0..CELLS * CELLS {
        let (mut sum, mut count) = ([0.0; 3], 0.0);
        for point in 0..9 {
            let place = [cell % CELLS * 3 + point % 3, cell / CELLS * 3 + point / 3];
            let at = [0, 1].map(|i| {
                shared.low[i] + shared.sides()[i] * (place[i] as f64 + 0.5) / (3 * CELLS) as f64
            });
            let there = fit.warp.apply(at);
            if let (Some(own), Some(other), true) =
                (color_at(pattern, at), color_at(target, there), within.contains(there))
            {
                (0..3).for_each(|c| sum[c] += f64::from(own[c]) - f64::from(other[c]));
                count += 1.0;
            }
        }
        let brightness = sum.iter().sum::<f64>() / 3.0;
        total.any += sum.iter().fold(0.0, |most, c| c.abs().max(most));
        total.hue += sum.iter().fold(0.0, |most, c| (c - brightness).abs().max(most));
        weight += count;
    }
    ColorDifference { any: total.any / weight.max(1.0), hue: total.hue / weight.max(1.0) }
}

/// `None` outside the picture and where it is not opaque.
fn color_at(picture: &Picture, at: Point) -> Option<[u8; 3]> {
    if !Area::from(picture.bounds()).grown([-1e-6; 2]).contains(at) {
        return None;
    }
    let pixel = &picture.data()[(at[1] as usize * picture.width() as usize + at[0] as usize)
        * picture.channels().count()..];
    match picture.channels() {
        Channels::Gray => Some([pixel[0]; 3]),
        Channels::Rgba if pixel[3] < 250 => None,
        Channels::Rgb | Channels::Rgba => pixel.first_chunk().copied(),
    }
}
