//! A picture of a query and its results, as in the paper's Figure 8.

use crate::media::{Source, Tones};
use crate::sheet::Sheet;
use crate::{Neighbour, Picture, Rect, Result};

const RESULTS: usize = 20;
const COLUMNS: usize = 7;
const CELL: [u32; 2] = [224, 168];

/// The query at the top left, then the first 20 of `neighbours` in reading order, each scaled to
/// its cell with its region outlined. A file that can no longer be read leaves its cell empty.
pub fn contact_sheet(query: &Picture, neighbours: &[Neighbour]) -> Result<Picture> {
    let cells = 1 + neighbours.len().min(RESULTS);
    let mut sheet = Sheet::new(cells, COLUMNS, CELL);
    sheet.draw(0, query, None);
    for (neighbour, cell) in neighbours.iter().zip(1..cells) {
        let Ok(source) = Source::open(&neighbour.path) else { continue };
        let page = neighbour.page.map_or(0, |page| page.saturating_sub(1) as usize);
        if let Some(picture) = source.pictures(Tones::Color).ok().and_then(|pages| pages.get(page))
        {
            sheet.draw(cell, picture, neighbour.bounds.map(corners));
        }
    }
    Ok(sheet.finish())
}

fn corners(region: Rect) -> [[f64; 2]; 4] {
    let (left, top, right, bottom) = (region.x, region.y, region.right(), region.bottom());
    [[left, top], [right, top], [right, bottom], [left, bottom]].map(|at| at.map(f64::from))
}
