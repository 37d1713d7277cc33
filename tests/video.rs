//! Finding and ranking video, through the binary.

mod common;
#[path = "common/recording.rs"]
mod recording;

use common::{Run, Scratch, box_of, crop, has_ffmpeg, photo};
use image::codecs::gif::GifEncoder;
use image::imageops::{self, FilterType};
use image::{Delay, DynamicImage, Frame, Rgb, RgbImage};
use recording::{assert_span, ffmpeg, in_order, tune, wav};
use serde_json::Value;

const WIDTH: u32 = 320;
const HEIGHT: u32 = 180;
const PIECE: [u32; 4] = [150, 40, 130, 100];

/// A shot whose camera moves right by `speed` pixels a frame.
fn shot(seed: u64, frames: u32, speed: u32) -> Vec<RgbImage> {
    let scene = photo(seed, WIDTH + frames * speed, HEIGHT);
    (0..frames).map(|frame| crop(&scene, frame * speed, 0, WIDTH, HEIGHT)).collect()
}

/// Six seconds: stills from 0 and from 2 s, a pan from 2.5 s, and the first still again from 5 s.
fn film() -> Vec<RgbImage> {
    [shot(1, 40, 0), shot(2, 10, 0), shot(3, 50, 3), shot(1, 20, 0)].concat()
}

/// Encodes frames at 20 a second. `outputs` are ffmpeg's arguments after that input.
fn encode(scratch: &Scratch, frames: &[RgbImage], outputs: &str) {
    std::fs::create_dir_all(scratch.path("films")).unwrap();
    let pixels: Vec<&[u8]> = frames.iter().map(|frame| &frame.as_raw()[..]).collect();
    let input = format!("-f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -r 20 -i -");
    let outputs = outputs.replace("CODED", "-c:v mpeg4 -q:v 3");
    ffmpeg(scratch, &format!("{input} {outputs}"), &pixels.concat());
}

/// A scratch folder with these frames encoded, unless there is no ffmpeg.
fn with_video(frames: &[RgbImage], outputs: &str) -> Option<Scratch> {
    has_ffmpeg().then(Scratch::new).inspect(|scratch| encode(scratch, frames, outputs))
}

fn piece_of(frame: &RgbImage) -> RgbImage {
    crop(frame, PIECE[0], PIECE[1], PIECE[2], PIECE[3])
}

/// The hits in `films`, in order of time.
fn find(scratch: &Scratch, query: &str) -> Vec<Value> {
    in_order(scratch.run(&["find", query, "films", "--json"]).exits(0).json())
}

fn find_piece(scratch: &Scratch, piece: &RgbImage) -> Vec<Value> {
    scratch.save("piece.png", piece);
    find(scratch, "piece.png")
}

#[track_caller]
fn assert_box(hit: &Value, expected: [u32; 4], slack: i64) {
    let is_near = box_of(hit).iter().zip(expected).all(|(a, b)| (a - i64::from(b)).abs() <= slack);
    assert!(is_near, "{hit} is not at {expected:?}");
}

#[test]
fn each_appearance_is_one_hit_from_the_first_second_or_a_half_second_shot() {
    let frames = film();
    let Some(scratch) = with_video(&frames, "CODED films/a.mp4") else { return };
    for (frame, spans) in [(3, vec![0.0..2.0, 5.0..6.0]), (45, Vec::from([2.0..2.5; 1]))] {
        let hits = find_piece(&scratch, &piece_of(&frames[frame]));
        assert_eq!(hits.len(), spans.len(), "{hits:#?}");
        for (hit, span) in hits.iter().zip(spans) {
            assert_span(&hit["time"], span, 0.01);
            assert_box(hit, PIECE, 2);
            assert_eq!((&hit["matched"], &hit["confirmed"]), (&"picture".into(), &true.into()));
        }
    }
    scratch.save("other.png", &piece_of(&photo(9, WIDTH, HEIGHT)));
    scratch.run(&["find", "other.png", "films"]).exits(1);
}

#[test]
fn a_mirrored_resized_captioned_piece_of_a_pan_is_one_hit() {
    let frames = film();
    let Some(scratch) = with_video(&frames, "CODED films/a.mp4") else { return };
    let mirrored = imageops::flip_horizontal(&piece_of(&frames[77]));
    let mut piece = imageops::resize(&mirrored, 195, 150, FilterType::CatmullRom);
    let caption =
        RgbImage::from_fn(150, 18, |x, y| Rgb([255 * u8::from((x / 3 + y / 5) % 2 == 0); 3]));
    imageops::replace(&mut piece, &caption, 20, 125);
    let hits = find_piece(&scratch, &piece);
    assert_eq!((hits.len(), &hits[0]["mirrored"]), (1, &true.into()), "{hits:#?}");
    // The piece begins to slide into view at 2.5 s, and all of it is there from 3.2 s.
    assert_span(&hits[0]["time"], 2.85..5.0, 0.35);
    assert_eq!(hits[0]["time"]["end"], 5.0);
    assert!((box_of(&hits[0])[1] - i64::from(PIECE[1])).abs() <= 2);
}

#[test]
fn a_scan_finds_a_blurred_piece_of_one_frame_that_the_index_lacks() {
    let blurred =
        |seed| imageops::resize(&photo(seed, 64, 36), WIDTH, HEIGHT, FilterType::CatmullRom);
    let frames: Vec<RgbImage> = (0..40).map(blurred).collect();
    let Some(scratch) = with_video(&frames, "CODED films/a.mp4") else { return };
    scratch.save("piece.png", &piece_of(&frames[33]));
    let hits = scratch.run(&["find", "piece.png", "films", "--scan", "always", "--json"]).json();
    assert_eq!(hits.len(), 1, "{hits:#?}");
    assert_span(&hits[0]["time"], 1.65..1.7, 0.01);
    assert_box(&hits[0], PIECE, 3);
    scratch.run(&["find", "piece.png", "films", "--scan", "never"]).exits(1);
}

#[cfg(target_os = "linux")]
#[test]
fn photos_are_searchable_while_a_video_hangs_and_ffmpeg_ends_with_inpic() {
    use std::os::unix::fs::PermissionsExt;
    use std::{fs, thread, time::Duration};

    let wait_until = |is_so: &dyn Fn() -> bool| {
        let pause = |_: &u32| thread::sleep(Duration::from_millis(20));
        assert!((0..3000).inspect(pause).any(|_| is_so()), "it never came about");
    };
    let (scratch, picture) = (Scratch::new(), photo(1, WIDTH, HEIGHT));
    scratch.write("films/a.y4m", "YUV4MPEG2 W320 H180 F20:1 Ip A1:1 C420\nFRAME\n");
    scratch.save("films/z.png", &picture);
    scratch.save("piece.png", &piece_of(&picture));
    let script = "#!/bin/sh\necho $$ > starting && /bin/mv starting pid && exec /bin/sleep 100\n";
    fs::set_permissions(scratch.write("bin/ffmpeg", script), fs::Permissions::from_mode(0o755))
        .unwrap();
    let mut indexer =
        scratch.command(&["index", "films"]).env("PATH", scratch.path("bin")).spawn().unwrap();
    wait_until(&|| scratch.path("pid").exists());
    let found = scratch.run(&["find", "piece.png", "-l"]);
    indexer.kill().unwrap();
    indexer.wait().unwrap();
    assert!(found.exits(0).stdout.contains("z.png"));

    let status = format!("/proc/{}/status", String::from_utf8(scratch.read("pid")).unwrap().trim());
    wait_until(&|| fs::read_to_string(&status).map_or(true, |status| status.contains("zombie")));
}

#[test]
fn times_follow_a_variable_frame_rate() {
    let frames = [shot(1, 10, 0), shot(2, 2, 0), shot(3, 10, 0)].concat();
    let slowed =
        "-vf setpts=PTS+if(gte(N\\,10)\\,3/TB)+if(gte(N\\,11)\\,2/TB) -vsync vfr CODED films/a.mkv";
    let Some(scratch) = with_video(&frames, slowed) else { return };
    assert_span(&find_piece(&scratch, &piece_of(&frames[10]))[0]["time"], 3.5..5.6, 0.01);
}

#[test]
fn a_rotated_phone_video_has_boxes_as_displayed() {
    let frames = shot(1, 5, 0);
    let Some(scratch) = with_video(&frames, "CODED films/a.mp4") else { return };
    // The track's matrix, as a phone writes it for a quarter turn clockwise.
    let mut bytes = scratch.read("films/a.mp4");
    let matrix = bytes.windows(4).position(|name| name == b"tkhd").unwrap() + 44;
    let turn = [0, 0x10000, 0, -0x10000, 0].map(i32::to_be_bytes);
    bytes[matrix..][..20].copy_from_slice(turn.as_flattened());
    scratch.write("films/a.mp4", bytes);
    let hits = find_piece(&scratch, &crop(&imageops::rotate90(&frames[0]), 20, 150, 100, 130));
    assert_box(&hits[0], [20, 150, 100, 130], 2);
    assert!(hits[0]["angle"].as_f64().unwrap().to_radians().cos() > 0.999);
}

#[test]
fn strict_colour_drops_a_grey_copy() {
    let frames = shot(1, 5, 0);
    let outputs = "CODED films/a.mp4 -vf hue=s=0 CODED films/grey.mp4";
    let Some(scratch) = with_video(&frames, outputs) else { return };
    assert_eq!(find_piece(&scratch, &piece_of(&frames[0])).len(), 2);
    let strict = scratch.run(&["find", "piece.png", "films", "--color", "strict", "-l"]);
    assert_eq!(strict.lines(), ["films/a.mp4"]);
}

#[test]
fn a_video_that_is_out_of_reach_is_still_found() {
    let frames = film();
    let Some(scratch) = with_video(&frames, "CODED films/a.mp4") else { return };
    find_piece(&scratch, &piece_of(&frames[45]));
    std::fs::remove_file(scratch.path("films/a.mp4")).unwrap();
    let hits = scratch.run(&["find", "piece.png", "--json"]).exits(0).json();
    assert_eq!((hits.len(), &hits[0]["confirmed"]), (1, &false.into()));
    assert_span(&hits[0]["time"], 2.0..2.5, 0.01);
}

#[test]
fn a_clip_is_placed_though_resized_cropped_or_mirrored() {
    let cut = "trim=3.1:4.6,setpts=PTS-STARTPTS";
    let outputs = format!(
        "CODED films/a.mp4 -vf {cut},scale=212:120 CODED small.avi -vf {cut},crop=220:140:60:20,hflip CODED cropped.mkv"
    );
    // A crop of a pan is also a crop of other moments, unless something moves in the scene.
    let (mut frames, passer_by) = (film(), photo(4, 90, 90));
    for (frame, x) in frames[50..100].iter_mut().zip((20..).step_by(4)) {
        imageops::replace(frame, &passer_by, x, 50);
    }
    let Some(scratch) = with_video(&frames, &outputs) else { return };
    for (clip, place) in [("small.avi", [0, 0, WIDTH, HEIGHT]), ("cropped.mkv", [60, 20, 220, 140])]
    {
        let hits = find(&scratch, clip);
        assert_eq!(hits.len(), 1, "{hits:#?}");
        assert_span(&hits[0]["time"], 3.1..4.6, 0.06);
        assert_box(&hits[0], place, 4);
    }
}

#[test]
fn a_hit_says_whether_picture_or_sound_matched() {
    if !has_ffmpeg() {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("tune.wav", wav(&tune(1, 0.0..3.0, 16000), 16000));
    encode(&scratch, &shot(1, 60, 2), "-i tune.wav CODED films/a.mp4 -s 240x136 CODED query.mp4");
    encode(&scratch, &shot(2, 60, 2), "-i tune.wav CODED films/b.mp4");
    let label = |hit: &Value| format!("{} {}", hit["path"], hit["matched"]).replace('"', "");
    let mut found: Vec<String> = find(&scratch, "query.mp4").iter().map(label).collect();
    found.sort();
    assert_eq!(found, ["films/a.mp4 picture", "films/a.mp4 sound", "films/b.mp4 sound"]);

    let pairs = scratch.run(&["dupes", "films", "--json"]).exits(0).json();
    assert_eq!((pairs.len(), &pairs[0]["matched"]), (1, &"sound".into()));
    assert_eq!(pairs[0]["relation"], "overlap", "neither can stand in for the other");
}

#[test]
fn a_video_has_too_little_detail_only_if_it_is_blank_and_silent() {
    if !has_ffmpeg() {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("films/tune.wav", wav(&tune(1, 0.0..3.0, 16000), 16000));
    let blank = vec![RgbImage::new(WIDTH, HEIGHT); 60];
    encode(&scratch, &blank, "-i films/tune.wav CODED heard.mp4 -an CODED silent.mp4");
    assert_eq!(find(&scratch, "heard.mp4")[0]["matched"], "sound");
    scratch.run(&["find", "silent.mp4", "films"]).exits(2).says("too little detail");
}

#[test]
fn without_ffmpeg_animations_are_searched_and_videos_wait_for_it() {
    let (scratch, frames) = (Scratch::new(), [photo(1, WIDTH, HEIGHT), photo(2, WIDTH, HEIGHT)]);
    let mut gif = Vec::new();
    let shown = frames.iter().map(|frame| {
        // Few colours spare the encoder from choosing a palette.
        let grey = DynamicImage::from(imageops::grayscale(frame)).into_rgba8();
        Frame::from_parts(grey, 0, 0, Delay::from_numer_denom_ms(700, 1))
    });
    GifEncoder::new(&mut gif).encode_frames(shown).unwrap();
    scratch.write("films/a.gif", gif);
    scratch.save("piece.png", &piece_of(&frames[1]));
    let bare = || -> Run {
        let mut command = scratch.command(&["find", "piece.png", "films", "--json"]);
        command.env("PATH", "").output().unwrap().into()
    };
    assert_span(&bare().exits(0).json()[0]["time"], 0.7..1.4, 0.01);
    if has_ffmpeg() {
        encode(&scratch, &frames, "CODED films/b.mp4");
        assert_eq!(bare().says("ffmpeg").json().len(), 1);
        assert_eq!(find(&scratch, "piece.png").len(), 2);
    }
}

#[test]
fn a_damaged_video_costs_only_what_is_damaged() {
    let frames = film();
    let Some(scratch) = with_video(&frames, "CODED films/a.mkv CODED films/b.mp4") else { return };
    for name in ["films/a.mkv", "films/b.mp4"] {
        let whole = scratch.read(name);
        scratch.write(name, &whole[..whole.len() * 6 / 10]);
    }
    let hits = find_piece(&scratch, &piece_of(&frames[45]));
    assert_eq!((hits.len(), &hits[0]["path"]), (1, &"films/a.mkv".into()));
    let info = scratch.run(&["info"]).exits(0).stdout;
    assert!(info.contains("b.mp4"), "{info}");
}

#[test]
fn similar_ranks_wholes_and_within_finds_the_stretch() {
    let outputs = "CODED films/a.mp4 -s 160x90 CODED copy.mp4 -ss 3 -t 1.6 CODED clip.mp4";
    let Some(scratch) = with_video(&film(), outputs) else { return };
    encode(&scratch, &shot(7, 50, 1), "CODED films/b.mp4");
    let similar = |arguments: &[&str]| {
        scratch.run(&[&["similar", "--json"], arguments].concat()).exits(0).json()
    };
    let ranked = similar(&["copy.mp4", "films"]);
    assert_eq!((ranked.len(), &ranked[0]["path"]), (2, &"films/a.mp4".into()));
    let exact = similar(&["clip.mp4", "films", "--within=exact"]);
    assert_eq!(exact[0]["path"], "films/a.mp4");
    assert_span(&exact[0]["time"], 3.0..4.6, 0.2);
    assert_eq!(exact, similar(&["clip.mp4", "films", "--within=brute"]));
}

#[test]
fn dupes_pairs_a_video_with_its_excerpt() {
    let outputs = "CODED films/a.mp4 -ss 2 -t 3 -s 240x136 CODED films/part.mp4";
    let Some(scratch) = with_video(&film(), outputs) else { return };
    encode(&scratch, &shot(7, 50, 1), "CODED films/b.mp4");
    let pairs = scratch.run(&["dupes", "films", "--json"]).exits(0).json();
    assert_eq!((pairs.len(), &pairs[0]["matched"]), (1, &"picture".into()));
    let whole = if pairs[0]["path"] == "films/a.mp4" { "time" } else { "query_time" };
    assert_span(&pairs[0][whole], 2.0..5.0, 0.1);
}
