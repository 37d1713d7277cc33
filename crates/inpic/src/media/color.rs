//! Other colour spaces as sRGB.
//!
//! A profile that cannot be read is ignored, as viewers ignore it. So is that of a grey picture.

use std::sync::{Arc, Mutex};

use moxcms::{ColorProfile, DataColorSpace, Layout, Transform8BitExecutor, TransformOptions};

use super::decode::{Fault, zeroed};
use crate::{Channels, Picture};

type Transform = Arc<Transform8BitExecutor>;

/// A library holds few distinct profiles, and a transform takes longer to make than a small
/// picture does to decode.
const REMEMBERED: usize = 16;

/// The picture in sRGB, if `profile` says that it is in another RGB space.
pub(super) fn in_srgb(picture: Picture, profile: Option<&[u8]>) -> Picture {
    let (width, height, channels) = (picture.width(), picture.height(), picture.channels());
    let layout = match channels {
        Channels::Gray => return picture,
        Channels::Rgb => Layout::Rgb,
        Channels::Rgba => Layout::Rgba,
    };
    let Some(transform) = profile.and_then(|icc| transform(icc, DataColorSpace::Rgb, layout))
    else {
        return picture;
    };
    let (mut data, mut given) = (picture.into_vec(), Vec::new());
    for pixels in data.chunks_mut(4096 * channels.count()) {
        pixels.clone_into(&mut given);
        transform.transform(&given, pixels).expect("both hold the same pixels");
    }
    Picture::new(width, height, channels, data).expect("its size is the same")
}

/// The profile that a HEIC or AVIF file means by the number of its primaries, unless that is sRGB.
pub(super) fn profile_of_primaries(primaries: u16) -> Option<Vec<u8>> {
    match primaries {
        9 => ColorProfile::new_bt2020().encode().ok(),
        12 => ColorProfile::new_display_p3().encode().ok(),
        _ => None,
    }
}

/// Amounts of cyan, magenta, yellow and black as RGB.
pub(super) fn from_inks(inks: &[u8], profile: Option<&[u8]>) -> Result<Vec<u8>, Fault> {
    let mut rgb = zeroed(inks.len() / 4 * 3)?;
    match profile.and_then(|icc| transform(icc, DataColorSpace::Cmyk, Layout::Rgb)) {
        Some(transform) => transform.transform(inks, &mut rgb).map_err(Fault::damaged)?,
        None => {
            for (out, &[c, m, y, k]) in rgb.as_chunks_mut().0.iter_mut().zip(inks.as_chunks().0) {
                *out = [c, m, y].map(|ink| ((u32::from(!ink) * u32::from(!k) + 127) / 255) as u8);
            }
        }
    }
    Ok(rgb)
}

/// JPEG's luma and chroma as RGB.
pub(super) fn from_ycbcr(samples: &mut [u8]) {
    for pixel in samples.as_chunks_mut::<3>().0 {
        let [y, blue, red] = pixel.map(f32::from);
        let (blue, red) = (blue - 128.0, red - 128.0);
        let offsets = [1.402 * red, -0.344_136 * blue - 0.714_136 * red, 1.772 * blue];
        *pixel = offsets.map(|offset| (y + offset + 0.5) as u8);
    }
}

/// CIE L*a*b* under D50, with signed a* and b*, as sRGB.
pub(super) fn from_lab(samples: &mut [u8]) {
    const FROM_XYZ: [[f32; 3]; 3] = [
        [3.133_856, -1.616_867, -0.490_615],
        [-0.978_768, 1.916_142, 0.033_454],
        [0.071_945, -0.228_991, 1.405_243],
    ];
    // The crate gives XYZ as a profile encodes it, with white at about a half.
    const UNIT: f64 = 65535.0 / 32768.0;
    for pixel in samples.as_chunks_mut::<3>().0 {
        let [a, b] = [pixel[1], pixel[2]].map(|signed| f32::from(signed as i8));
        let xyz = moxcms::Lab::new(f32::from(pixel[0]) / 2.55, a, b).to_xyz();
        *pixel = FROM_XYZ.map(|[x, y, z]| {
            let linear = UNIT * f64::from(x * xyz.x + y * xyz.y + z * xyz.z);
            (moxcms::TransferCharacteristics::Srgb.gamma(linear) * 255.0 + 0.5) as u8
        });
    }
}

/// Divides each pixel's samples by its alpha.
pub(super) fn undo_premultiplying(samples: &mut [u8], alpha: &[u8]) {
    let bands = samples.len() / alpha.len();
    for (pixel, &alpha) in samples.chunks_exact_mut(bands).zip(alpha) {
        let alpha = u32::from(alpha).max(1);
        for sample in pixel {
            *sample = ((u32::from(*sample) * 255 + alpha / 2) / alpha).min(255) as u8;
        }
    }
}

/// An opaque picture with one value of alpha a pixel, if there are any.
pub(super) fn with_alpha(picture: Picture, alpha: Option<Vec<u8>>) -> Picture {
    let Some(alpha) = alpha else { return picture };
    let rgb = picture.to_rgb([0; 3]);
    let pixels = rgb.data().as_chunks().0.iter().zip(alpha).map(|(&[r, g, b], a)| [r, g, b, a]);
    let data = pixels.collect::<Vec<_>>().into_flattened();
    Picture::new(rgb.width(), rgb.height(), Channels::Rgba, data).expect("each pixel has its alpha")
}

/// From a profile of `space` to sRGB in `layout`. None where that would change nothing.
fn transform(icc: &[u8], space: DataColorSpace, layout: Layout) -> Option<Transform> {
    type Key = (blake3::Hash, DataColorSpace, Layout);
    static MADE: Mutex<Vec<(Key, Option<Transform>)>> = Mutex::new(Vec::new());
    let key = (blake3::hash(icc), space, layout);
    if let Some((_, made)) = MADE.lock().unwrap().iter().find(|made| made.0 == key) {
        return made.clone();
    }
    let profile =
        ColorProfile::new_from_slice(icc).ok().filter(|profile| profile.color_space == space);
    let made = profile.and_then(|profile| {
        let given = if space == DataColorSpace::Cmyk { Layout::Rgba } else { layout };
        let (srgb, options) = (ColorProfile::new_srgb(), TransformOptions::default());
        let made = profile.create_transform_8bit(given, &srgb, layout, options).ok()?;
        (space == DataColorSpace::Cmyk || changes_colors(&made, layout)).then_some(made)
    });
    let mut all = MADE.lock().unwrap();
    all.truncate(REMEMBERED - 1);
    all.insert(0, (key, made.clone()));
    made
}

/// The many profiles that spell out sRGB must leave every pixel as it is, rounding and all.
fn changes_colors(transform: &Transform, layout: Layout) -> bool {
    let color = |n: u8| [n % 6, n / 6 % 6, n / 36, 5].map(|level| 30 + 45 * level);
    let given: Vec<_> =
        (0..216).flat_map(|n| color(n).into_iter().take(layout.channels())).collect();
    let mut changed = given.clone();
    transform.transform(&given, &mut changed).is_ok()
        && given.iter().zip(changed).any(|(before, after)| before.abs_diff(after) > 2)
}
