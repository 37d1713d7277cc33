//! The edits that make a test of pictures that have no labels.

use crate::feature::BACKGROUND;
use crate::media::{Source, Tones, encode_jpeg};
use crate::{Channels, Picture, Plane};

pub(super) struct Edit {
    pub name: &'static str,
    pub apply: fn(&Picture) -> Picture,
}

pub(super) const EDITS: [Edit; 10] = [
    Edit { name: "shrunk", apply: |picture| shrunk(picture, 3) },
    Edit {
        name: "blurred",
        apply: |picture| shrunk(picture, 8).resized(picture.width(), picture.height()),
    },
    Edit { name: "compressed", apply: compressed },
    Edit { name: "brightened", apply: |picture| toned(picture, |_, tone| tone.powf(0.6)) },
    Edit {
        name: "tinted",
        apply: |picture| toned(picture, |channel, tone| tone * [1.1, 1.0, 0.8][channel]),
    },
    Edit { name: "noisy", apply: noisy },
    Edit {
        name: "cropped",
        apply: |picture| moved(picture, |x, y| (0.7 * x + 0.05, 0.7 * y + 0.2)),
    },
    Edit {
        name: "tilted",
        apply: |picture| moved(picture, |x, y| (0.85 * x + 0.15 * y, 0.85 * y + 0.15 * (1.0 - x))),
    },
    Edit { name: "mirrored", apply: |picture| moved(picture, |x, y| (1.0 - x, y)) },
    Edit { name: "captioned", apply: captioned },
];

fn shrunk(picture: &Picture, by: u32) -> Picture {
    picture.resized(picture.width() / by, picture.height() / by)
}

fn compressed(picture: &Picture) -> Picture {
    let source = encode_jpeg(picture, 15).and_then(|file| Source::from_bytes("copy", file));
    let decoded = source.and_then(|source| source.picture(Tones::Color).cloned());
    decoded.expect("a picture of the working size makes a JPEG")
}

/// `curve` maps a channel's number and a tone from 0 to 1.
fn toned(picture: &Picture, curve: fn(usize, f32) -> f32) -> Picture {
    let tables: [[u8; 256]; 3] = std::array::from_fn(|channel| {
        std::array::from_fn(|tone| (255.0 * curve(channel, tone as f32 / 255.0)).round() as u8)
    });
    redrawn(picture, |old, x, y| std::array::from_fn(|c| tables[c][usize::from(old.at(x, y)[c])]))
}

fn noisy(picture: &Picture) -> Picture {
    let mut random = fastrand::Rng::with_seed(0);
    redrawn(picture, |old, x, y| {
        let grain = random.i8(-16..=16);
        old.at(x, y).map(|tone| tone.saturating_add_signed(grain))
    })
}

/// `from` says where each point of the unit square is taken from.
fn moved(picture: &Picture, from: fn(f32, f32) -> (f32, f32)) -> Picture {
    redrawn(picture, |old, x, y| {
        let (width, height) = (old.width() as f32, old.height() as f32);
        let (x, y) = from((x as f32 + 0.5) / width, (y as f32 + 0.5) / height);
        old.at((x * width).min(width - 1.0) as usize, (y * height).min(height - 1.0) as usize)
    })
}

/// A dark band over the lowest quarter, with strokes for letters.
fn captioned(picture: &Picture) -> Picture {
    redrawn(picture, |old, x, y| match 16 * y / old.height() {
        0..=11 => old.at(x, y),
        13 | 14 if x % 9 < 3 => [240; 3],
        _ => [20; 3],
    })
}

fn redrawn(
    picture: &Picture,
    mut pixel: impl FnMut(&Plane<[u8; 3]>, usize, usize) -> [u8; 3],
) -> Picture {
    let (width, height) = (picture.width() as usize, picture.height() as usize);
    let pixels = picture.to_rgb(BACKGROUND).data().as_chunks().0.to_vec();
    let old = Plane::from_vec(width, height, pixels);
    let data = Plane::from_fn(width, height, |x, y| pixel(&old, x, y)).into_vec().into_flattened();
    Picture::new(picture.width(), picture.height(), Channels::Rgb, data).expect("the size is kept")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_edit_changes_a_picture_and_takes_a_single_pixel() {
        let mut data = vec![0; 40 * 30 * 3];
        fastrand::Rng::with_seed(1).fill(&mut data);
        let picture = Picture::new(40, 30, Channels::Rgb, data).unwrap();
        let dot = Picture::new(1, 1, Channels::Rgba, vec![9; 4]).unwrap();
        for Edit { name, apply } in EDITS {
            assert_ne!(apply(&picture).data(), picture.data(), "{name}");
            assert_eq!(apply(&dot).bounds(), dot.bounds(), "{name}");
        }
    }
}
