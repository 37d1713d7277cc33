//! Pictures as arrays of symbols: a colour bin and a texture bin for every pixel.

use crate::feature::{BACKGROUND, color_map, lbp_map};
use crate::ktree::{Array, DUMMY, TreeOptions, build_tree};
use crate::{Picture, Plane, Rect, Result};

/// A pixel of a query that is less opaque than this is a dummy.
const LEAST_ALPHA: u8 = 128;
/// A stored tree takes at most a byte for this many pixels.
const PIXELS_PER_BYTE: usize = 4;

/// The colour and texture symbols of `region` of a picture, as they are in the whole of it.
/// What is transparent counts as white.
pub fn symbols(picture: &Picture, region: Rect) -> Result<Array> {
    if region == picture.bounds() {
        return array_of(maps(picture));
    }
    // A pixel's texture depends on its neighbours.
    let (x, y) = (region.x.saturating_sub(1), region.y.saturating_sub(1));
    let (right, bottom) = (region.right().saturating_add(1), region.bottom().saturating_add(1));
    let margin = Rect::new(x, y, right - x, bottom - y).intersection(&picture.bounds());
    let origin = [region.y - y, region.x - x].map(|at| at as usize);
    let shape = [region.height, region.width].map(|side| side as usize);
    array_of(maps(&picture.crop(margin)?))?.crop(&origin, &shape)
}

/// The symbols of a query. Its transparent pixels are dummies. So is the texture next to them and
/// on its rim, which depends on pixels that the query lacks.
pub fn query_symbols(picture: &Picture) -> Result<Array> {
    let [mut colors, mut textures] = maps(picture);
    let (width, height) = (colors.width(), colors.height());
    for y in 0..height {
        let row = textures.row_mut(y);
        if y == 0 || y == height - 1 {
            row.fill(DUMMY);
        }
        (row[0], row[width - 1]) = (DUMMY, DUMMY);
    }
    let alpha = picture.alpha().unwrap_or_default();
    for (index, _) in alpha.data().iter().enumerate().filter(|&(_, &alpha)| alpha < LEAST_ALPHA) {
        let (x, y) = (index % width, index / width);
        colors.row_mut(y)[x] = DUMMY;
        for y in y.saturating_sub(1)..height.min(y + 2) {
            textures.row_mut(y)[x.saturating_sub(1)..width.min(x + 2)].fill(DUMMY);
        }
    }
    array_of([colors, textures])
}

/// The tree that an index keeps of a picture's [`symbols`], in a quarter of a byte a pixel.
pub fn stored_tree(symbols: &Array) -> Result<Vec<u8>> {
    let pixels: usize = symbols.shape().iter().product();
    build_tree(symbols, &TreeOptions { leaf: None, max_bytes: Some(pixels / PIXELS_PER_BYTE) })
}

fn maps(picture: &Picture) -> [Plane; 2] {
    let rgb = picture.to_rgb(BACKGROUND);
    [color_map(&rgb), lbp_map(&rgb.luma())]
}

fn array_of(maps: [Plane; 2]) -> Result<Array> {
    Array::new(&[maps[0].height(), maps[0].width()], maps.map(Plane::into_vec).into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Channels;

    fn noise(width: u32, height: u32) -> Picture {
        let mut data = vec![0; (width * height * 3) as usize];
        fastrand::Rng::with_seed(1).fill(&mut data);
        Picture::new(width, height, Channels::Rgb, data).unwrap()
    }

    #[test]
    fn a_region_has_the_symbols_of_the_whole_and_a_crop_differs_only_in_dummies() {
        let picture = noise(9, 7);
        let whole = symbols(&picture, picture.bounds()).unwrap();
        for [x, y, width, height] in [[0, 0, 4, 3], [2, 1, 5, 5], [5, 3, 4, 4], [8, 0, 1, 7]] {
            let region = Rect::new(x as u32, y as u32, width as u32, height as u32);
            let expected = whole.crop(&[y, x], &[height, width]).unwrap();
            assert_eq!(symbols(&picture, region).unwrap(), expected);
            let query = query_symbols(&picture.crop(region).unwrap()).unwrap().features().concat();
            let same = query.iter().zip(expected.features().concat()).filter(|&(&a, b)| a == b);
            assert_eq!(same.count(), width * height + width.saturating_sub(2) * (height - 2));
        }
    }

    #[test]
    fn even_noise_takes_at_most_a_quarter_of_a_byte_a_pixel() {
        for (width, height) in [(8, 8), (40, 30), (300, 200), (2000, 3)] {
            let picture = noise(width, height);
            let tree = stored_tree(&symbols(&picture, picture.bounds()).unwrap()).unwrap();
            assert!(tree.len() as u32 <= width * height / 4, "{width}×{height}: {}", tree.len());
        }
    }
}
