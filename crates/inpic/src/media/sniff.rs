//! Tells what a file is from its bytes, reading as few of them as will do.

use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::ops::Range;

use super::decode::Fault;
use super::{Format, Kind};

/// Enough for two frames of any MPEG audio, and for the track list of a Matroska file.
const HEAD_BYTES: u64 = 8192;

/// Pictures that people keep and that have no decoder here.
const UNSUPPORTED: [(&[u8], &str); 13] = [
    (b"8BPS", "Photoshop"),
    (b"gimp xcf", "GIMP"),
    (b"\0\0\0\x0cjP  ", "JPEG 2000"),
    (b"\xff\x4f\xff\x51", "JPEG 2000"),
    (b"\x76\x2f\x31\x01", "OpenEXR"),
    (b"II\xbc\x01", "JPEG XR"),
    (b"II\x1a\0\0\0HEAPCCDR", "Canon CRW"),
    (b"FOVb", "Sigma X3F"),
    (b"P4\n", "Netpbm"),
    (b"P5\n", "Netpbm"),
    (b"P6\n", "Netpbm"),
    (b"qoif", "QOI"),
    (b"#?RADIANCE", "Radiance HDR"),
];

pub(super) fn sniff(file: &mut (impl BufRead + Seek)) -> Result<(Format, Kind), Fault> {
    let mut head = Vec::with_capacity(HEAD_BYTES as usize);
    file.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    let at = |offset: usize, magic: &[u8]| head.get(offset..).is_some_and(|h| h.starts_with(magic));
    let holds = |text: &[u8]| head.windows(text.len()).any(|window| window == text);
    let moving_if = |moving, still| if moving { Kind::Video } else { still };
    let packets = |first: usize, step: usize| (0..5).all(|n| at(first + n * step, b"\x47"));

    Ok(match head[..] {
        [] => return Err(Fault::NotMedia("the file is empty")),
        [0xff, 0xd8, 0xff, ..] => (Format::Jpeg, Kind::Picture),
        _ if at(0, b"\x89PNG") => (Format::Png, Kind::Picture),
        _ if at(0, b"GIF87a") || at(0, b"GIF89a") => {
            (Format::Gif, moving_if(has_second_frame(file).unwrap_or(false), Kind::Picture))
        }
        _ if at(0, b"RIFF") && at(8, b"WEBP") => {
            let animated = at(12, b"VP8X") && head.get(20).is_some_and(|flags| flags & 2 != 0);
            (Format::WebP, moving_if(animated, Kind::Picture))
        }
        [b'B', b'M', ..] if at(15, b"\0\0\0") => (Format::Bmp, Kind::Picture),
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => {
            (Format::Tiff, Kind::Picture)
        }
        [b'I', b'I', b'R', b'O' | b'S', 8, 0, ..]
        | [b'M', b'M', b'O', b'R', 0, 0, ..]
        | [b'I', b'I', b'U', 0, ..] => (Format::Raw, Kind::Picture),
        _ if at(0, b"FUJIFILMCCD-RAW") || at(4, b"ftypcrx ") => (Format::Raw, Kind::Picture),
        _ if at(0, b"\xff\x0a") || at(0, b"\0\0\0\x0cJXL ") => (Format::JpegXl, Kind::Picture),
        _ if has_brand(&head, &[b"avif", b"avis"]) => (Format::Avif, Kind::Picture),
        _ if has_brand(&head, &[b"heic", b"heix", b"hevc", b"mif1", b"msf1"]) => {
            (Format::Heic, Kind::Picture)
        }
        [0, ..]
            if [b"ftyp", b"moov", b"mdat", b"wide", b"free"].iter().any(|name| at(4, *name)) =>
        {
            (Format::Mp4, mp4_kind(file))
        }
        _ if at(4, b"mdat") && head[0] < 0x20 => (Format::Mp4, mp4_kind(file)),
        _ if (at(0, b"RIFF") || at(0, b"RF64")) && at(8, b"WAVE") => (Format::Wav, Kind::Sound),
        _ if at(0, b"RIFF") && at(8, b"AVI ") => (Format::Avi, Kind::Video),
        _ if at(0, b"FORM") && at(8, b"AIF") => (Format::Aiff, Kind::Sound),
        _ if at(0, b"caff\0") => (Format::Caf, Kind::Sound),
        _ if at(0, b"fLaC") => (Format::Flac, Kind::Sound),
        _ if at(0, b"#!AMR") => (Format::Amr, Kind::Sound),
        _ if at(0, b"OggS") => {
            (Format::Ogg, moving_if(holds(b"\x80theora") || holds(b"OVP80"), Kind::Sound))
        }
        [0x1a, 0x45, 0xdf, 0xa3, ..] => {
            // The id of a track's codec is an element 0x86 whose text opens with A_ or V_.
            let codec = |medium| head.windows(4).any(|w| w[0] == 0x86 && w[2..] == [medium, b'_']);
            (Format::Matroska, moving_if(codec(b'V') || !codec(b'A'), Kind::Sound))
        }
        [0x30, 0x26, 0xb2, 0x75, 0x8e, 0x66, ..] => {
            let (sound, video) = (b"\x40\x9e\x69\xf8\x4d\x5b", b"\xc0\xef\x19\xbc\x4d\x5b");
            (Format::Asf, moving_if(holds(video) || !holds(sound), Kind::Sound))
        }
        [b'F', b'L', b'V', 1, flags, ..] => (Format::Flv, moving_if(flags != 4, Kind::Sound)),
        [0, 0, 1, 0xba | 0xb3, ..] => (Format::MpegPs, Kind::Video),
        _ if (packets(0, 188) || packets(4, 192)) && head.contains(&0) => {
            (Format::MpegTs, Kind::Video)
        }
        _ if at(0, b"YUV4MPEG2") => (Format::Y4m, Kind::Video),
        [b'I', b'D', b'3', 2..=4, _, _, a, b, c, d, ..] => {
            let tag = [a, b, c, d].iter().fold(0, |size, &byte| size << 7 | u64::from(byte));
            (after_id3(file, 10 + tag).unwrap_or(Format::Mp3), Kind::Sound)
        }
        _ if opens_with_frames(&head, mp3_frame_len) => (Format::Mp3, Kind::Sound),
        _ if opens_with_frames(&head, adts_frame_len) => (Format::Aac, Kind::Sound),
        _ => return Err(not_media(&head)),
    })
}

fn not_media(head: &[u8]) -> Fault {
    if let Some((_, name)) = UNSUPPORTED.iter().find(|(magic, _)| head.starts_with(magic)) {
        return Fault::Unsupported(format!("{name} pictures are not supported"));
    }
    let text = head.trim_ascii_start().to_ascii_lowercase();
    Fault::NotMedia(if text.starts_with(b"<!doctype html") || text.starts_with(b"<html") {
        "a web page, not a picture, sound or video"
    } else if text.starts_with(b"version https://git-lfs") {
        "a Git LFS pointer; run `git lfs pull` to get the file"
    } else {
        "not a picture, sound or video of a known format"
    })
}

/// Whether the opening `ftyp` box of an ISO media file lists one of `brands`.
fn has_brand(head: &[u8], brands: &[&[u8; 4]]) -> bool {
    let [size, name, listed @ ..] = head.as_chunks::<4>().0 else { return false };
    let count = (u32::from_be_bytes(*size) as usize / 4).saturating_sub(2);
    name == b"ftyp" && listed.iter().take(count).any(|brand| brands.contains(&brand))
}

fn read_array<const N: usize>(file: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact(&mut bytes).map(|()| bytes)
}

/// Steps over the blocks of a GIF without decoding them.
fn has_second_frame(file: &mut (impl BufRead + Seek)) -> io::Result<bool> {
    let palette_len = |flags: u8| if flags & 0x80 == 0 { 0 } else { 6 << (flags & 7) };
    file.rewind()?;
    let screen: [u8; 13] = read_array(file)?;
    file.seek_relative(palette_len(screen[10]))?;
    let mut seen_one = false;
    loop {
        match read_array(file)? {
            [0x2c] if seen_one => return Ok(true),
            [0x2c] => {
                seen_one = true;
                let frame: [u8; 9] = read_array(file)?;
                file.seek_relative(palette_len(frame[8]) + 1)?;
            }
            [0x21] => file.seek_relative(1)?,
            _ => return Ok(false),
        }
        while let [len @ 1..=255] = read_array(file)? {
            file.seek_relative(len.into())?;
        }
    }
}

/// Sound if the tracks can be read and none of them is video.
fn mp4_kind(file: &mut (impl Read + Seek)) -> Kind {
    let mut handlers = Vec::new();
    let _cut_short =
        find_handlers(file, 0..u64::MAX, &[b"moov", b"trak", b"mdia", b"hdlr"], &mut handlers);
    if handlers.contains(b"soun") && !handlers.contains(b"vide") {
        Kind::Sound
    } else {
        Kind::Video
    }
}

/// Collects the type of each `hdlr` box that `route` leads to, among the boxes in `span`.
fn find_handlers(
    file: &mut (impl Read + Seek),
    mut span: Range<u64>,
    route: &[&[u8; 4]],
    found: &mut Vec<[u8; 4]>,
) -> io::Result<()> {
    let Some((wanted, rest)) = route.split_first() else {
        file.seek_relative(8)?;
        found.push(read_array(file)?);
        return Ok(());
    };
    while !span.is_empty() {
        file.seek(SeekFrom::Start(span.start))?;
        let (size, name) = (u32::from_be_bytes(read_array(file)?), read_array::<4>(file)?);
        let (size, header) =
            if size == 1 { (u64::from_be_bytes(read_array(file)?), 16) } else { (size.into(), 8) };
        if size < header {
            break;
        }
        let end = span.start.saturating_add(size).min(span.end);
        if name == **wanted {
            find_handlers(file, span.start + header..end, rest, found)?;
            if name == *b"moov" {
                break;
            }
        }
        span.start = end;
    }
    Ok(())
}

fn after_id3(file: &mut (impl Read + Seek), offset: u64) -> io::Result<Format> {
    file.seek(SeekFrom::Start(offset))?;
    let head: [u8; 6] = read_array(file)?;
    Ok(match head {
        _ if head.starts_with(b"fLaC") => Format::Flac,
        _ if adts_frame_len(&head).is_some() => Format::Aac,
        _ => Format::Mp3,
    })
}

/// Two bytes of sync open many other files too, UTF-16 text among them, so two frames must follow
/// each other.
fn opens_with_frames(head: &[u8], frame_len: fn(&[u8]) -> Option<usize>) -> bool {
    frame_len(head).and_then(|len| frame_len(head.get(len..)?)).is_some()
}

fn mp3_frame_len(frame: &[u8]) -> Option<usize> {
    const LAYER_2: [usize; 14] = [32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384];
    const LAYER_3: [usize; 14] = [32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320];
    const LOW_RATES: [usize; 14] = [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160];
    let &[0xff, coding @ 0xe0..=0xff, rates, ..] = frame else { return None };
    let (kilobits, bytes_per_bit, slower) = match (coding >> 3 & 3, coding >> 1 & 3) {
        (3, 2) => (LAYER_2, 144, 1),
        (3, 1) => (LAYER_3, 144, 1),
        (2, 2) => (LOW_RATES, 144, 2),
        (2, 1) => (LOW_RATES, 72, 2),
        (0, 1) => (LOW_RATES, 72, 4),
        _ => return None,
    };
    let bit_rate = kilobits.get(usize::from(rates >> 4).checked_sub(1)?)? * 1000;
    let sample_rate = [44_100, 48_000, 32_000].get(usize::from(rates >> 2 & 3))? / slower;
    Some(bytes_per_bit * bit_rate / sample_rate + usize::from(rates >> 1 & 1))
}

fn adts_frame_len(frame: &[u8]) -> Option<usize> {
    let &[0xff, 0xf0 | 0xf1 | 0xf8 | 0xf9, _, a, b, c, ..] = frame else { return None };
    let len = usize::from(a & 3) << 11 | usize::from(b) << 3 | usize::from(c >> 5);
    (len >= 7).then_some(len)
}
