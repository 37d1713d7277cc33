//! The frames of a video as they are displayed, each with its time.

use std::io::{self, BufRead, BufReader};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use image::codecs::gif::GifDecoder;
use image::codecs::webp::WebPDecoder;
use image::{AnimationDecoder, ImageDecoder, ImageError, ImageResult};

use crate::media::{Format, Source};
use crate::timeline::{self, TrackPipe};
use crate::{Channels, Error, Picture, Plane, Result, TimeRange};

/// Frames that follow sooner than this are dropped, so that 60 a second become 30.
const SHORTEST_FRAME_S: f64 = 0.029;
/// Frames are shrunk by a whole factor to at most this many pixels.
const MOST_PIXELS: f64 = 600_000.0;
/// The largest frame of an animation, as of 8K video.
const MOST_ANIMATED_PIXELS: u64 = 8192 * 4320;
/// Where seeking fails, at most this much of a video is decoded to get to a frame.
const LONGEST_RUN_UP_S: f64 = 300.0;
/// The whole of any video.
pub(super) const ALL: TimeRange = TimeRange { start: 0.0, end: f64::INFINITY };
/// Marks the lines of the log that give a frame's time.
const FILTER: &str = "showinfo@inpic";

/// One frame, perhaps shrunk.
pub(super) struct Frame {
    pub time: f64,
    /// The size at which it is displayed.
    pub size: [u32; 2],

    pub picture: Picture,
}

impl Frame {
    /// The pixels of a frame that was read for [`Pixels::Luma`].
    pub fn into_luma(self) -> Plane {
        let (width, height) = (self.picture.width() as usize, self.picture.height() as usize);
        Plane::from_vec(width, height, self.picture.into_vec())
    }
}

/// Which frames to read, and how.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub span: TimeRange,
    pub pixels: Pixels,
}

/// What is wanted of each frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pixels {
    /// Grey, with any contrast.
    Luma,
    /// RGB, of which a few pixels will do.
    Thumbnail,
    /// RGB, not shrunk.
    Color,
}

/// The first frame of a video that appears at or after `time`, in colour and as it is displayed.
pub(crate) fn frame_at(source: &Source, time: f64) -> Result<Picture> {
    // Times are rounded for output, so the frame may be a little earlier.
    let span = TimeRange { start: time - 0.002, ..ALL };
    let mut first = None;
    let outcome = read(source, Request { span, pixels: Pixels::Color }, &mut |frame| {
        first = Some(frame.picture.resized(frame.size[0], frame.size[1]));
        Err(Error::Cancelled)
    });
    let missing =
        || Error::Invalid(format!("{} has no frame at {time} s", source.name().display()));
    first.ok_or_else(|| outcome.err().unwrap_or_else(missing))
}

/// Gives `sink` the frames in order, and returns the time at which the last one ends. A stream that
/// breaks off keeps what came before, with a warning.
pub(super) fn read(
    source: &Source,
    request: Request,
    sink: &mut dyn FnMut(Frame) -> Result<()>,
) -> Result<f64> {
    let (mut last, mut end) = (None::<f64>, 0.0);
    let mut timed = |frame: Frame, duration: Option<f64>| {
        timeline::check_length(source, frame.time)?;
        let gap = last.map(|last| frame.time - last);
        if gap.is_some_and(|gap| gap <= 0.0) {
            return Ok(());
        }
        last = Some(frame.time);
        end = frame.time + duration.or(gap).unwrap_or(SHORTEST_FRAME_S);
        sink(frame)
    };
    let outcome = match source.format() {
        Format::Gif | Format::WebP => read_animation(source, request, &mut timed),
        _ => {
            let sink = &mut |frame| timed(frame, None);
            match read_with_ffmpeg(source, request, Start::BySeeking, sink) {
                Ok(Outcome::BadSeek) => read_with_ffmpeg(source, request, Start::ByDecoding, sink),
                outcome => outcome,
            }
            .map(drop)
        }
    };
    timeline::keep_what_was_read(source, end, outcome).map(|()| end)
}

fn read_animation(
    source: &Source,
    request: Request,
    sink: &mut dyn FnMut(Frame, Option<f64>) -> Result<()>,
) -> Result<()> {
    let undecodable = |fault: ImageError| Error::Undecodable {
        path: source.name().into(),
        reason: fault.to_string(),
    };
    let bytes = BufReader::new(source.reader()?);
    let opened: ImageResult<_> = match source.format() {
        Format::Gif => GifDecoder::new(bytes).map(|gif| (gif.dimensions(), gif.into_frames())),
        _ => WebPDecoder::new(bytes).map(|webp| (webp.dimensions(), webp.into_frames())),
    };
    let ((width, height), frames) = opened.map_err(undecodable)?;
    let pixels = u64::from(width) * u64::from(height);
    if pixels > MOST_ANIMATED_PIXELS {
        let reason = format!("an animation of {width}×{height} is larger than 8192×4320");
        return Err(Error::TooLarge { path: source.name().into(), reason });
    }
    let divisor = (pixels as f64 / MOST_PIXELS).sqrt().ceil() as u32;
    let span = request.span;
    let mut time = 0.0;
    for frame in frames {
        let frame = frame.map_err(undecodable)?;
        // Browsers show frames of 10 ms or less for 100 ms, and files rely on it.
        let delay = Duration::from(frame.delay()).as_secs_f64();
        let duration = if delay <= 0.01 { 0.1 } else { delay };
        if time >= span.end {
            break;
        } else if time >= span.start {
            let rgba = Picture::new(width, height, Channels::Rgba, frame.into_buffer().into_raw())?;
            let mut picture = match request.pixels {
                Pixels::Luma => rgba.luma_over(u8::MAX).try_into()?,
                _ => rgba.to_rgb([u8::MAX; 3]).into_owned(),
            };
            if divisor > 1 && request.pixels != Pixels::Color {
                picture = picture.resized(width / divisor, height / divisor);
            }
            sink(Frame { time, size: [width, height], picture }, Some(duration))?;
        }
        time += duration;
    }
    Ok(())
}

/// How ffmpeg gets to the first frame that is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Start {
    BySeeking,
    ByDecoding,
}

enum Outcome {
    Read,
    /// The stream cannot be decoded from a key frame on, and no frame was given. Some H.264 needs a
    /// note that only its first frame carries.
    BadSeek,
}

/// Pixels come through the pipe as PGM or PPM files, and their times through the log.
fn read_with_ffmpeg(
    source: &Source,
    request: Request,
    how: Start,
    sink: &mut dyn FnMut(Frame) -> Result<()>,
) -> Result<Outcome> {
    let TimeRange { start, end } = request.span;
    let sought = if how == Start::BySeeking { start.max(0.0) } else { 0.0 };
    let [skipped, length] = [sought, end - sought].map(|seconds| format!("{seconds:.4}"));
    let mut before = vec!["-loglevel", "info"];
    if sought > 0.0 {
        before.extend(["-ss", &skipped]);
    }
    if end.is_finite() {
        before.extend(["-t", &length]);
    }
    let (filters, codec, channels) = match request.pixels {
        // Taking the plane as it is costs nothing; converting to grey costs as much as decoding.
        Pixels::Luma => {
            let formats = "yuv420p|yuvj420p|yuv422p|yuvj422p|yuv444p|yuvj444p|gray";
            let divisor = format!("ceil(sqrt(iw*ih/{MOST_PIXELS}))");
            let scale =
                format!("scale='ceil(iw/{divisor})':'ceil(ih/{divisor})':flags=fast_bilinear");
            (format!("format={formats},extractplanes=y,{scale},format=gray"), "pgm", Channels::Gray)
        }
        Pixels::Color => ("format=rgb24".into(), "ppm", Channels::Rgb),
        Pixels::Thumbnail => ("scale=96:96:flags=area,format=rgb24".into(), "ppm", Channels::Rgb),
    };
    let select = format!("select='not(between(t-prev_selected_t,0,{SHORTEST_FRAME_S}))'");
    let trim =
        if how == Start::ByDecoding { format!("trim=start={start:.4},") } else { String::new() };
    let filters = format!("settb=AVTB,{trim}{select},{FILTER}=checksum=0,{filters}");
    let after = [
        "-vf",
        &filters,
        "-vsync",
        "passthrough",
        "-threads",
        "1",
        "-c:v",
        codec,
        "-f",
        "image2pipe",
        "pipe:1",
    ];

    let (logged, stamps) = mpsc::channel();
    let is_garbled = Arc::new(AtomicBool::new(false));
    let mut may_start_over = sought > 0.0 && sought < LONGEST_RUN_UP_S;
    let flag = is_garbled.clone();
    let on_log = move |line: &str| {
        flag.fetch_or(line.contains("error while decoding"), Relaxed);
        stamp(line).into_iter().for_each(|stamp| _ = logged.send(stamp));
    };
    let mut pipe = BufReader::new(TrackPipe::start(source, "V:0", &before, &after, on_log)?);
    while let Some(picture) = next_picture(&mut pipe, channels).map_err(Error::io(source.name()))? {
        // A frame is logged before it is written, so the wait is only for the thread that reads the log.
        let Ok((time, size)) = stamps.recv_timeout(Duration::from_secs(30)) else {
            let reason = "ffmpeg gave a frame without its time".into();
            return Err(Error::Undecodable { path: source.name().into(), reason });
        };
        if std::mem::take(&mut may_start_over) && is_garbled.load(Relaxed) {
            return Ok(Outcome::BadSeek);
        }
        if let Some(time) = time {
            sink(Frame { time: (sought + time).max(0.0), size, picture })?;
        }
    }
    pipe.into_inner().finish().map(|()| Outcome::Read)
}

/// The time, if it has one, and the displayed size of the frame that a line of the log tells of.
fn stamp(line: &str) -> Option<(Option<f64>, [u32; 2])> {
    let (_, line) = line.split_once(FILTER)?;
    let field = |name: &str| line.split_once(name)?.1.split_whitespace().next();
    let pair = |name: &str, between: char| {
        let (a, b) = field(name)?.split_once(between)?;
        Some([a.parse::<u32>().ok()?, b.parse().ok()?])
    };
    let time = field(" pts:")?.parse::<i64>().ok().map(|microseconds| microseconds as f64 / 1e6);
    let [width, height] = pair(" s:", 'x')?;
    let [across, down] = pair(" sar:", '/')?.map(f64::from);
    let stretch =
        Some(across / down).filter(|stretch| (0.1..10.0).contains(stretch)).unwrap_or(1.0);
    // Players widen a frame with wide pixels, and heighten one with tall pixels.
    let size = [f64::from(width) * stretch.max(1.0), f64::from(height) / stretch.min(1.0)];
    Some((time, size.map(|side| side.round() as u32)))
}

/// The next of the PGM or PPM files that ffmpeg writes; `None` after the last whole one.
fn next_picture(pipe: &mut impl BufRead, channels: Channels) -> io::Result<Option<Picture>> {
    let mut header = String::new();
    for _ in 0..3 {
        pipe.read_line(&mut header)?;
    }
    let mut numbers = header.split_whitespace().skip(1).map(str::parse::<u32>);
    let (Some(Ok(width)), Some(Ok(height))) = (numbers.next(), numbers.next()) else {
        return Ok(None);
    };
    let mut data = vec![0; width as usize * height as usize * channels.count()];
    match pipe.read_exact(&mut data) {
        Err(fault) if fault.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
        outcome => outcome.map(|()| Picture::new(width, height, channels, data).ok()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_gives_time_and_displayed_size() {
        let line = "[showinfo@inpic @ 0x55] [info] n:   1 pts:  33367 pts_time:0.033367 pos:    90278 \
                    fmt:yuv420p sar:16/15 s:720x576 i:P iskey:0 type:B";
        assert_eq!(stamp(line), Some((Some(0.033367), [768, 576])));
        assert_eq!(
            stamp(&line.replace("16/15", "0/1").replace("  33367", "NOPTS")),
            Some((None, [720, 576]))
        );
        assert_eq!(stamp("[showinfo@inpic @ 0x55] [info] color_range:tv"), None);
    }
}
