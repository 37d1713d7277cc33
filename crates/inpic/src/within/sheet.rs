//! A picture of a query and its results, as in the paper's Figure 8.

use crate::media::{Source, Tones};
use crate::{Channels, Neighbour, Picture, Plane, Rect, Result};

const RESULTS: usize = 20;
const COLUMNS: usize = 7;
const CELL: [u32; 2] = [224, 168];
const GAP: u32 = 8;
const PAPER: [u8; 3] = [40; 3];
const MARK: [u8; 3] = [255, 220, 0];
const SHADOW: [u8; 3] = [0; 3];

/// The query at the top left, then the first 20 of `neighbours` in reading order, each scaled to
/// its cell with its region outlined. A file that can no longer be read leaves its cell empty.
pub fn contact_sheet(query: &Picture, neighbours: &[Neighbour]) -> Result<Picture> {
    let cells = 1 + neighbours.len().min(RESULTS);
    let span = |cells: usize, side: u32| (cells as u32 * (side + GAP) + GAP) as usize;
    let (width, height) =
        (span(cells.min(COLUMNS), CELL[0]), span(cells.div_ceil(COLUMNS), CELL[1]));
    let mut sheet = Plane::from_vec(width, height, vec![PAPER; width * height]);
    draw(&mut sheet, 0, query, None);
    for (neighbour, cell) in neighbours.iter().zip(1..cells) {
        let Ok(source) = Source::open(&neighbour.path) else { continue };
        let page = neighbour.page.map_or(0, |page| page.saturating_sub(1) as usize);
        if let Some(picture) = source.pictures(Tones::Color).ok().and_then(|pages| pages.get(page))
        {
            draw(&mut sheet, cell, picture, neighbour.bounds);
        }
    }
    Picture::new(width as u32, height as u32, Channels::Rgb, sheet.into_vec().into_flattened())
}

fn draw(sheet: &mut Plane<[u8; 3]>, cell: usize, picture: &Picture, region: Option<Rect>) {
    let fit = |room: u32, side: u32| f64::from(room) / f64::from(side);
    let scale = fit(CELL[0], picture.width()).min(fit(CELL[1], picture.height()));
    let scaled = |length: u32| (f64::from(length) * scale).round() as u32;
    let small = picture.resized(scaled(picture.width()), scaled(picture.height()));
    let left = GAP + (cell % COLUMNS) as u32 * (CELL[0] + GAP) + (CELL[0] - small.width()) / 2;
    let top = GAP + (cell / COLUMNS) as u32 * (CELL[1] + GAP) + (CELL[1] - small.height()) / 2;
    let rgb = small.to_rgb(crate::feature::BACKGROUND);
    for (y, row) in (top as usize..).zip(rgb.data().as_chunks().0.chunks(rgb.width() as usize)) {
        sheet.row_mut(y)[left as usize..][..row.len()].copy_from_slice(row);
    }
    let Some(region) = region.map(|region| region.intersection(&picture.bounds())) else { return };
    let [x, y] = [(region.x, small.width()), (region.y, small.height())]
        .map(|(at, end)| scaled(at).min(end));
    let (right, bottom) =
        (scaled(region.right()).min(small.width()), scaled(region.bottom()).min(small.height()));
    // The rings lie outside the region, in the gap if need be, so that even a tiny one shows.
    for (ring, color) in (1..).zip([MARK, MARK, SHADOW]) {
        let [x0, x1] = [left + x - ring, left + right + ring - 1].map(|at| at as usize);
        let [y0, y1] = [top + y - ring, top + bottom + ring - 1].map(|at| at as usize);
        for y in y0..=y1 {
            let row = sheet.row_mut(y);
            (row[x0], row[x1]) = (color, color);
            if y == y0 || y == y1 {
                row[x0..x1].fill(color);
            }
        }
    }
}
