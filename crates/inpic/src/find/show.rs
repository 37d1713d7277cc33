//! Pictures of hits, for people to check them by.

use crate::align::{Area, Warp};
use crate::media::{Source, Tones};
use crate::sheet::Sheet;
use crate::{Channels, Error, Hit, Picture, Placement, Result};

/// [`show`] draws this many hits at most.
pub const SHOWN_HITS: usize = 20;
const CELL: [u32; 2] = [400, 300];

/// One row for each query and hit: the query, the file with the shared area outlined, and that area
/// turned and scaled to lie as the query does. A file that cannot be read leaves its cells empty.
pub fn show<'a>(hits: impl IntoIterator<Item = (&'a Picture, &'a Hit)>) -> Picture {
    let placed = hits.into_iter().filter_map(|(query, hit)| Some((query, hit, hit.placement?)));
    let rows: Vec<_> = placed.take(SHOWN_HITS).collect();
    let mut sheet = Sheet::new(3 * rows.len(), 3, CELL);
    for (row, (query, hit, placement)) in rows.into_iter().enumerate() {
        let part = placement.query_bounds;
        sheet.draw(3 * row, query, (part != query.bounds()).then(|| Area::from(part).corners()));
        if let Ok(picture) = hit_picture(hit) {
            sheet.draw(3 * row + 1, &picture, Some(placement.corners));
            sheet.draw(3 * row + 2, &aligned(&picture, &placement, CELL[0]), None);
        }
    }
    sheet.finish()
}

/// The picture, page or frame that a hit lies in.
pub fn hit_picture(hit: &Hit) -> Result<Picture> {
    let source = Source::open(&hit.path)?;
    if let Some(time) = hit.time {
        return crate::video::frame_at(&source, time.start);
    }
    let page = hit.page.unwrap_or(1);
    let picture = source.pictures(Tones::Color)?.get(page.saturating_sub(1) as usize).cloned();
    picture.ok_or_else(|| Error::Invalid(format!("{} has no page {page}", hit.path.display())))
}

/// The shared area of `picture`, turned and scaled to lie as `placement.query_bounds` does in the
/// query, with a long side of `side` pixels. What falls outside the picture is transparent.
pub fn aligned(picture: &Picture, placement: &Placement, side: u32) -> Picture {
    let shape = Area::from(placement.query_bounds).sides();
    let zoom = f64::from(side.max(1)) / shape[0].max(shape[1]).max(1.0);
    let [width, height] = shape.map(|length| ((length * zoom).round() as u32).max(1));
    // Sampling would alias where it shrinks, so the picture is shrunk first.
    let long_side = f64::from(picture.width().max(picture.height()));
    let small = picture.fitted((long_side * zoom / placement.scale).max(1.0) as u32);
    let shrunk = [(small.width(), picture.width()), (small.height(), picture.height())]
        .map(|(to, from)| f64::from(to) / f64::from(from));
    let warp = Warp::scaled([width, height].map(|length| 1.0 / f64::from(length)), [0.0; 2])
        .then(&Warp::from_unit_square(placement.corners))
        .then(&Warp::scaled(shrunk, [0.0; 2]));
    let rgb = small.to_rgb([u8::MAX; 3]);
    let centres =
        (0..height).flat_map(|y| (0..width).map(move |x| [x, y].map(|t| f64::from(t) + 0.5)));
    let pixels = centres.flat_map(|centre| interpolated(&rgb, warp.apply(centre)));
    Picture::new(width, height, Channels::Rgba, pixels.collect())
        .expect("each pixel has four bytes")
}

fn interpolated(rgb: &Picture, at: [f64; 2]) -> [u8; 4] {
    if !Area::from(rgb.bounds()).contains(at) {
        return [0; 4];
    }
    let [(left, right, across), (top, bottom, down)] =
        [(at[0], rgb.width()), (at[1], rgb.height())].map(|(t, side)| {
            let t = (t - 0.5).clamp(0.0, f64::from(side - 1));
            (t as usize, t.ceil() as usize, t.fract())
        });
    let channel = |c: usize| {
        let value =
            |x: usize, y: usize| f64::from(rgb.data()[3 * (y * rgb.width() as usize + x) + c]);
        let row = |y: usize| value(left, y) * (1.0 - across) + value(right, y) * across;
        (row(top) * (1.0 - down) + row(bottom) * down).round() as u8
    };
    [channel(0), channel(1), channel(2), u8::MAX]
}
