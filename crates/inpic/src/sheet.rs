//! A grid of pictures with areas outlined on them, for `--show`.

use crate::align::Point;
use crate::{Channels, Picture, Plane};

const GAP: u32 = 8;
const PAPER: [u8; 3] = [40; 3];
const MARK: [u8; 3] = [255, 220, 0];
const SHADOW: [u8; 3] = [0; 3];
/// What transparent pixels are shown on.
const BACKDROP: [u8; 3] = [200; 3];

pub(crate) struct Sheet {
    pixels: Plane<[u8; 3]>,
    columns: usize,
    cell: [u32; 2],
}

impl Sheet {
    /// Room for `cells` pictures of at most `cell` pixels, `columns` to a row.
    pub fn new(cells: usize, columns: usize, cell: [u32; 2]) -> Self {
        let span = |cells: usize, side: u32| (cells as u32 * (side + GAP) + GAP) as usize;
        let (width, height) =
            (span(cells.min(columns), cell[0]), span(cells.div_ceil(columns), cell[1]));
        Self { pixels: Plane::from_vec(width, height, vec![PAPER; width * height]), columns, cell }
    }

    /// Scales a picture to a cell, counted in reading order, and draws `outline` on it.
    pub fn draw(&mut self, cell: usize, picture: &Picture, outline: Option<[Point; 4]>) {
        let fit = |room: u32, side: u32| f64::from(room) / f64::from(side);
        let scale = fit(self.cell[0], picture.width()).min(fit(self.cell[1], picture.height()));
        let scaled = |length: u32| (f64::from(length) * scale).round() as u32;
        let small = picture.resized(scaled(picture.width()), scaled(picture.height()));
        let size = [small.width(), small.height()];
        let place = [cell % self.columns, cell / self.columns];
        let [left, top] = [0, 1].map(|i| {
            (GAP + place[i] as u32 * (self.cell[i] + GAP) + (self.cell[i] - size[i]) / 2) as usize
        });
        let rgb = small.to_rgb(BACKDROP);
        for (y, row) in (top..).zip(rgb.data().as_chunks().0.chunks(size[0] as usize)) {
            self.pixels.row_mut(y)[left..][..row.len()].copy_from_slice(row);
        }
        let Some(outline) = outline else { return };
        let corners =
            outline.map(|corner| [0, 1].map(|i| (corner[i] * scale).clamp(0.0, size[i].into())));
        for (reach, color) in [(2, SHADOW), (1, MARK)] {
            for (from, to) in corners.iter().zip(corners.iter().cycle().skip(1)) {
                let steps = (to[0] - from[0]).hypot(to[1] - from[1]).ceil().max(1.0);
                for step in 0..=steps as u32 {
                    let [x, y] = [0, 1].map(|i| {
                        (from[i] + (to[i] - from[i]) * f64::from(step) / steps).round() as usize
                    });
                    for y in top + y - reach..top + y + reach {
                        self.pixels.row_mut(y)[left + x - reach..left + x + reach].fill(color);
                    }
                }
            }
        }
    }

    pub fn finish(self) -> Picture {
        let (width, height) = (self.pixels.width() as u32, self.pixels.height() as u32);
        Picture::new(width, height, Channels::Rgb, self.pixels.into_vec().into_flattened())
            .expect("the gaps alone give a sheet pixels")
    }
}
