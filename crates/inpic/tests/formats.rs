//! Each format and variant comes out as the pixels that it shows.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use image::codecs::{jpeg::JpegEncoder, png::PngEncoder, webp::WebPEncoder};
use image::{DynamicImage, ImageEncoder, ImageFormat, Rgb, RgbImage, imageops};
use inpic::find::{Options, locate};
use inpic::media::{Source, Tones, encode_png, write_png};
use inpic::{Channels, Error, Picture};
use moxcms::ColorProfile;
use tiff::encoder::{TiffEncoder, colortype};
use tiff::tags::Tag;

/// Smooth in colour, so that no coding loses much, and unlike itself under every turn and mirror.
fn scene(seed: u64, width: u32, height: u32) -> RgbImage {
    let mut random = Rng::with_seed(seed);
    let coarse = RgbImage::from_fn(width / 6, height / 6, |x, y| {
        let tone = random.u32(50..150);
        Rgb([tone + 500 * x / width, tone + 20, tone + 400 * y / height].map(|value| value as u8))
    });
    imageops::resize(&coarse, width, height, imageops::Triangle)
}

fn picture(image: &RgbImage) -> Picture {
    Picture::new(image.width(), image.height(), Channels::Rgb, image.to_vec()).unwrap()
}

fn source(bytes: impl Into<Vec<u8>>) -> Source {
    Source::from_bytes("given", bytes.into()).unwrap()
}

fn shown(bytes: impl Into<Vec<u8>>) -> Picture {
    source(bytes).picture(Tones::Color).unwrap().clone()
}

fn saved(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.into().write_to(&mut file, format).unwrap();
    file.into_inner()
}

/// The mean difference of samples, on white or on black, whichever is more.
fn difference(a: &Picture, b: &Picture) -> f64 {
    assert_eq!(a.bounds(), b.bounds());
    let on = |tone| {
        let [a, b] = [a, b].map(|picture| picture.to_rgb([tone; 3]));
        let apart = a.data().iter().zip(b.data()).map(|(a, b)| f64::from(a.abs_diff(*b)));
        apart.sum::<f64>() / a.data().len() as f64
    };
    on(0).max(on(255))
}

/// A picture as JPEG, PNG, WebP and TIFF, with an orientation and perhaps a profile.
fn tagged(image: &RgbImage, orientation: u8, profile: Option<&[u8]>) -> [Vec<u8>; 4] {
    let exif = [b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0", &[orientation][..], &[0; 7]];
    let tags = (exif.concat(), profile);
    fn write(mut encoder: impl ImageEncoder, image: &RgbImage, tags: &(Vec<u8>, Option<&[u8]>)) {
        encoder.set_exif_metadata(tags.0.clone()).unwrap();
        tags.1.inspect(|profile| encoder.set_icc_profile(profile.to_vec()).unwrap());
        image.write_with_encoder(encoder).unwrap();
    }
    let [mut jpeg, mut png, mut webp, mut tiff] = [const { Vec::new() }; 4];
    write(JpegEncoder::new_with_quality(&mut jpeg, 97), image, &tags);
    write(PngEncoder::new(&mut png), image, &tags);
    write(WebPEncoder::new_lossless(&mut webp), image, &tags);
    let mut encoder = TiffEncoder::new(Cursor::new(&mut tiff)).unwrap();
    let mut page = encoder.new_image::<colortype::RGB8>(image.width(), image.height()).unwrap();
    page.encoder().write_tag(Tag::Orientation, u16::from(orientation)).unwrap();
    profile.inspect(|&profile| page.encoder().write_tag(Tag::IccProfile, profile).unwrap());
    page.write_data(image).unwrap();
    [jpeg, png, webp, tiff]
}

/// The files that `formats.py` writes, less those that need ffmpeg if they are not wanted.
fn fixtures(with_ffmpeg: bool) -> Vec<(String, PathBuf)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats");
    let files = folder.read_dir().unwrap().map(|entry| entry.unwrap());
    let mut files: Vec<_> =
        files.map(|file| (file.file_name().into_string().unwrap(), file.path())).collect();
    files.retain(|(name, _)| with_ffmpeg || !(name.contains("avif") || name.contains("ffmpeg")));
    files.sort();
    assert!(files.len() > 25);
    files
}

#[test]
fn each_variant_shows_what_its_plain_twin_does() {
    let has_ffmpeg = std::process::Command::new("ffmpeg").arg("-version").output().is_ok();
    let mut wrong = Vec::new();
    for (name, path) in fixtures(has_ffmpeg).iter().filter(|file| !file.0.starts_with("plain")) {
        let twin = format!("plain-{}.png", name.split(['-', '.']).next().unwrap());
        let plain = shown(std::fs::read(path.with_file_name(twin)).unwrap());
        let mut bytes = std::fs::read(path).unwrap();
        let mut sources = vec![source(bytes.clone())];
        // Phones leave it to the coded stream to say what its colours mean.
        if name.ends_with(".heic") {
            let at = bytes.windows(8).position(|name| name == b"colrnclx").unwrap();
            bytes[at..][..4].copy_from_slice(b"free");
            sources.push(source(bytes));
        }
        let luma = |picture: &Picture| Picture::try_from(picture.luma_over(0)).unwrap();
        for source in sources {
            let apart = [
                difference(source.picture(Tones::Color).expect(name), &plain),
                difference(&luma(source.picture(Tones::Luma).unwrap()), &luma(&plain)),
            ];
            if apart.iter().any(|&apart| apart > 2.0) || source.warning().is_some() {
                wrong.push(format!("{name}: {apart:.2?} {:?}", source.warning()));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn each_orientation_comes_out_upright() {
    let upright = scene(1, 48, 36);
    for orientation in 1..=8 {
        let (width, height) = if orientation > 4 { (36, 48) } else { (48, 36) };
        let stored = RgbImage::from_fn(width, height, |x, y| {
            let (across, down) = if orientation > 4 { (y, x) } else { (x, y) };
            let across = if [2, 3, 6, 7].contains(&orientation) { 47 - across } else { across };
            upright[(across, if [3, 4, 7, 8].contains(&orientation) { 35 - down } else { down })]
        });
        for file in tagged(&stored, orientation, None) {
            assert!(difference(&shown(file), &picture(&upright)) < 1.5, "{orientation}");
        }
    }
}

#[test]
fn wide_colour_spaces_come_out_as_srgb() {
    let p3 = [[0.8225, 0.1775, 0.0], [0.0332, 0.9668, 0.0], [0.0171, 0.0724, 0.9105]];
    let adobe = [[0.7152, 0.2848, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0412, 0.9588]];
    let as_srgb: fn(f64) -> f64 = |light| 1.055 * light.powf(1.0 / 2.4) - 0.055;
    let spaces = [
        (ColorProfile::new_display_p3(), p3, as_srgb),
        (ColorProfile::new_adobe_rgb(), adobe, |light| light.powf(256.0 / 563.0)),
    ];
    let srgb = RgbImage::from_fn(48, 32, |x, y| Rgb([250 - x as u8, 40 + 2 * y as u8, 60]));
    for (profile, matrix, curve) in spaces {
        let mut wide = srgb.clone();
        for Rgb(pixel) in wide.pixels_mut() {
            let light = pixel.map(|value| ((f64::from(value) / 255.0 + 0.055) / 1.055).powf(2.4));
            let mixed = matrix.map(|row| row.iter().zip(light).map(|(a, b)| a * b).sum::<f64>());
            *pixel = mixed.map(|light| (255.0 * curve(light)).round() as u8);
        }
        assert!(difference(&picture(&wide), &picture(&srgb)) > 6.0);
        for file in tagged(&wide, 1, Some(&profile.encode().unwrap())) {
            assert!(difference(&shown(file), &picture(&srgb)) < 1.5);
        }
    }
}

/// Asserts that a piece of `image` is found in `file`, where it was cut.
#[track_caller]
fn assert_holds(file: &Source, image: &RgbImage, page: Option<u32>) {
    let piece = picture(&imageops::crop_imm(image, 40, 10, 100, 70).to_image());
    let hits = locate(&Source::from_picture("piece", piece), file, &Options::default(), &());
    let [hit] = &hits.unwrap()[..] else { panic!("not one hit in {file:?}") };
    let found = hit.placement.unwrap().bounds;
    assert!(found.x.abs_diff(40) <= 1 && found.y.abs_diff(10) <= 1, "{found:?}");
    assert_eq!(hit.page, page);
}

#[test]
fn sixteen_bits_are_found_by_eight_whatever_range_they_use() {
    let image = scene(2, 200, 150);
    for (low, high) in [(0, 65535), (0, 4095), (1000, 1200)] {
        let widened = |&tone: &u8| (low + u32::from(tone) * (high - low) / 255) as u16;
        let gray = imageops::grayscale(&image).iter().map(widened).collect();
        let gray = DynamicImage::ImageLuma16(image::ImageBuffer::from_raw(200, 150, gray).unwrap());
        let color = image::ImageBuffer::from_raw(200, 150, image.iter().map(widened).collect());
        let color = DynamicImage::ImageRgb16(color.unwrap());
        assert_holds(&source(saved(gray, ImageFormat::Tiff)), &image, None);
        assert_holds(&source(saved(color.clone(), ImageFormat::Tiff)), &image, None);
        assert_holds(&source(saved(color, ImageFormat::Png)), &image, None);
    }
}

#[test]
fn grey_and_palette_pictures_are_found_by_a_colour_piece() {
    let image = scene(3, 200, 150);
    assert_holds(&source(saved(imageops::grayscale(&image), ImageFormat::Jpeg)), &image, None);
    assert_holds(&source(saved(image.clone(), ImageFormat::Gif)), &image, None);
}

#[test]
fn a_hit_names_its_page_of_a_tiff() {
    let (pages, mut file) = ([4, 5, 6].map(|seed| scene(seed, 200, 150)), Vec::new());
    let mut encoder = TiffEncoder::new(Cursor::new(&mut file)).unwrap();
    for page in &pages {
        encoder.write_image::<colortype::RGB8>(200, 150, page).unwrap();
    }
    let file = source(file);
    assert_eq!(file.pictures(Tones::Color).unwrap(), pages.each_ref().map(picture));
    assert_holds(&file, &pages[1], Some(2));
}

#[test]
fn the_top_of_a_file_that_is_cut_short_is_searchable() {
    let image = scene(7, 200, 200);
    for format in [ImageFormat::Jpeg, ImageFormat::Png, ImageFormat::Gif] {
        let whole = saved(image.clone(), format);
        let cut = source(&whole[..whole.len() * 6 / 10]);
        assert_holds(&cut, &image, None);
        assert!(cut.warning().is_some_and(|warning| warning.contains("cut short")), "{format:?}");
    }
}

#[test]
fn a_bmp_whose_alpha_was_never_set_is_opaque() {
    let image = scene(8, 24, 18);
    let mut clear = DynamicImage::from(image.clone()).into_rgba8();
    clear.pixels_mut().for_each(|pixel| pixel[3] = 0);
    assert_eq!(difference(&shown(saved(clear, ImageFormat::Bmp)), &picture(&image)), 0.0);
}

/// Camera RAW files of each kind of container, held on their side, with `previews` after their
/// headers and then the opening of the sensor's own, larger, lossless JPEG.
fn raw_files(previews: &[u8]) -> Vec<Vec<u8>> {
    let entry = |tag: u16, value: u8| {
        [&tag.to_le_bytes()[..], &[3, 0, 1, 0, 0, 0, value, 0, 0, 0]].concat()
    };
    let tiff = |magic: &[u8], [tag, value]: [u16; 2]| {
        let mut telling = entry(tag, 0);
        telling[8..10].copy_from_slice(&value.to_le_bytes());
        [magic, &[8, 0, 0, 0, 3, 0], &entry(256, 8), &telling, &entry(274, 6), &[0; 4]].concat()
    };
    let headers = [
        tiff(b"II*\0", [262, 32803]),
        tiff(b"II*\0", [259, 6]),
        tiff(b"IIRO", [259, 1]),
        tiff(b"IIU\0", [259, 1]),
        [&b"\0\0\0\x10ftypcrx \0\0\0\x01\0\0\0\x3aCMT1"[..], &tiff(b"II*\0", [259, 1])].concat(),
    ];
    let sensor = b"\xff\xd8\xff\xc3\0\x11\x0e\x10\0\x10\0\x03";
    headers.iter().map(|header| [header, previews, sensor].concat()).collect()
}

#[test]
fn a_raw_file_shows_its_largest_preview_as_the_camera_was_held() {
    let upright = scene(9, 48, 72);
    let jpeg = |image| saved(image, ImageFormat::Jpeg);
    let previews = [jpeg(scene(10, 24, 18)), jpeg(imageops::rotate270(&upright))].concat();
    let [own_exif, ..] = tagged(&imageops::rotate270(&upright), 6, None);
    let fuji = [&b"FUJIFILMCCD-RAW 0201"[..], &own_exif].concat();
    for file in raw_files(&previews).into_iter().chain([fuji]) {
        assert!(difference(&shown(file), &picture(&upright)) < 4.0);
    }
    let bare = source(raw_files(&[]).pop().unwrap());
    assert!(matches!(bare.picture(Tones::Luma), Err(Error::Unsupported { .. })));
}

#[test]
fn changed_and_cut_files_give_a_picture_or_a_cause() {
    let mut random = Rng::with_seed(11);
    let mut files: Vec<_> =
        fixtures(false).iter().map(|(_, path)| std::fs::read(path).unwrap()).collect();
    files.extend(raw_files(&saved(scene(12, 24, 18), ImageFormat::Jpeg)));
    let mut refused = 0;
    for sound in files.iter().cycle().take(1200) {
        let mut bytes = sound.clone();
        match random.usize(..bytes.len()) {
            place if random.u8(..4) == 0 => bytes.truncate(place),
            place => bytes[place] ^= 1 << random.u8(..8),
        }
        let outcome = Source::from_bytes("given", bytes)
            .and_then(|source| source.picture(Tones::Color).map(drop));
        if let Err(error) = outcome {
            assert!(error.to_string().starts_with("given: "), "{error}");
            assert!(!error.to_string().contains("crashed"), "{error}");
            refused += 1;
        }
    }
    assert!(refused > 100);
}

#[test]
fn a_drawing_replaces_only_an_untouched_drawing() {
    let folder = tempfile::tempdir().unwrap();
    let (path, drawing) = (folder.path().join("hits.png"), picture(&scene(13, 24, 18)));
    write_png(&picture(&scene(14, 24, 18)), &path).unwrap();
    write_png(&drawing, &path).unwrap();
    let own = std::fs::read(&path).unwrap();
    assert_eq!(shown(own.clone()), drawing);
    // An editor keeps the text chunks, and writes new pixels after them.
    let pixels_at = |file: &[u8]| file.windows(4).position(|name| name == b"IDAT").unwrap() - 4;
    let theirs = encode_png(&picture(&scene(15, 24, 18))).unwrap();
    let edited = [&own[..pixels_at(&own)], &theirs[pixels_at(&theirs)..]].concat();
    for file in [theirs, edited, saved(scene(16, 24, 18), ImageFormat::Jpeg), b"notes".into()] {
        std::fs::write(&path, &file).unwrap();
        assert!(write_png(&drawing, &path).unwrap_err().to_string().contains("not replaced"));
        assert_eq!(std::fs::read(&path).unwrap(), file);
    }
}
