//! The sound of a file as a stream of samples: one channel at [`RATE`], from the file's time 0.

use std::io::{self, BufReader, Read, Seek, SeekFrom};

use symphonia::core::codecs::audio::AudioDecoder;
use symphonia::core::errors::Error as Fault;
use symphonia::core::formats::{FormatReader, TrackType};
use symphonia::core::io::{MediaSource, MediaSourceStream};
use symphonia::core::packet::Packet;

use super::resample::Resampler;
use super::{RATE, edit_list};
use crate::media::{Format, Reader, Source};
use crate::timeline::{self, TrackPipe};
use crate::{Error, Result};

/// Packets may be this far from where their time stamps put them before silence fills the gap.
const SLACK_S: f64 = 0.02;
/// A longer jump of the time stamps is a restart of the clock, not a pause.
const LONGEST_PAUSE_S: f64 = 600.0;
/// Samples are clamped to this, so that no sum of them overflows.
const LOUDEST: f32 = 65536.0;

/// Gives `sink` all the sound of `source`, which is none if it has no sound track. A stream that
/// breaks off keeps what came before, with a warning.
pub(super) fn decode(source: &Source, sink: &mut dyn FnMut(&[f32])) -> Result<()> {
    let mut output = Output { source, sink, resampler: None, seconds: 0.0 };
    let outcome = match source.format() {
        Format::Gif | Format::WebP | Format::Y4m => return Ok(()),
        Format::Wav
        | Format::Flac
        | Format::Mp3
        | Format::Aac
        | Format::Ogg
        | Format::Mp4
        | Format::Matroska => match with_symphonia(source, &mut output) {
            Err(Error::Unsupported { .. }) if output.seconds == 0.0 => with_ffmpeg(&mut output),
            outcome => outcome,
        },
        _ => with_ffmpeg(&mut output),
    };
    output.flush();
    timeline::keep_what_was_read(source, output.seconds, outcome)
}

/// Brings samples to [`RATE`], and keeps the clock.
struct Output<'a> {
    source: &'a Source,
    sink: &'a mut dyn FnMut(&[f32]),
    resampler: Option<Resampler>,
    seconds: f64,
}

impl Output<'_> {
    fn push(&mut self, rate: u32, samples: &mut [f32]) -> Result<()> {
        timeline::check_length(self.source, self.seconds)?;
        for sample in samples.iter_mut() {
            *sample = if sample.is_nan() { 0.0 } else { sample.clamp(-LOUDEST, LOUDEST) };
        }
        if rate == RATE {
            self.flush();
            (self.sink)(samples);
        } else {
            self.resample(rate, samples)?;
        }
        self.seconds += samples.len() as f64 / f64::from(rate);
        Ok(())
    }

    fn resample(&mut self, rate: u32, samples: &[f32]) -> Result<()> {
        if self.resampler.as_ref().is_none_or(|resampler| resampler.rate() != rate) {
            self.flush();
            self.resampler = Resampler::new(rate);
        }
        let resampler = self.resampler.as_mut().ok_or_else(|| Error::Undecodable {
            path: self.source.name().into(),
            reason: format!("no recording has {rate} samples a second"),
        })?;
        resampler.push(samples, self.sink);
        Ok(())
    }

    /// Adds silence up to a time.
    fn pause_until(&mut self, rate: u32, seconds: f64) -> Result<()> {
        let mut missing = ((seconds - self.seconds) * f64::from(rate)) as usize;
        while missing > 0 {
            let count = missing.min(4096);
            self.push(rate, &mut [0.0; 4096][..count])?;
            missing -= count;
        }
        Ok(())
    }

    fn flush(&mut self) {
        if let Some(resampler) = self.resampler.take() {
            resampler.finish(self.sink);
        }
    }
}

/// The track that is being decoded.
struct Track {
    id: u32,
    decoder: Box<dyn AudioDecoder>,
    tick_s: f64,
    /// The file's time at the track's tick 0.
    origin_s: f64,
}

impl Track {
    /// The file's main sound, to be played from `start_s`.
    fn open(reader: &dyn FormatReader, start_s: f64) -> Result<Option<Self>, Fault> {
        let Some(track) = reader.default_track(TrackType::Audio) else {
            // A track of a codec that is unknown here has no type either.
            let may_be_sound = reader.tracks().iter().any(|track| track.track_type().is_none());
            return if may_be_sound { Err(Fault::Unsupported("codec")) } else { Ok(None) };
        };
        let parameters = track.codec_params.as_ref().and_then(|parameters| parameters.audio());
        let parameters = parameters.ok_or(Fault::Unsupported("codec"))?;
        let decoder =
            symphonia::default::get_codecs().make_audio_decoder(parameters, &Default::default())?;
        let tick_s = f64::from(track.time_base.ok_or(Fault::Unsupported("clock"))?);
        let origin_s = start_s - track.start_ts.get().max(0) as f64 * tick_s;
        Ok(Some(Self { id: track.id, decoder, tick_s, origin_s }))
    }

    /// The time of a packet's first sample that is to be heard.
    fn time_of(&self, packet: &Packet) -> f64 {
        self.origin_s + (packet.pts.get() as f64 + packet.trim_start.get() as f64) * self.tick_s
    }
}

/// Fails with [`Error::Unsupported`] where ffmpeg may do better.
fn with_symphonia(source: &Source, output: &mut Output) -> Result<()> {
    let unsupported =
        |fault: Fault| Error::Unsupported { path: source.name().into(), reason: fault.to_string() };
    let bytes = Bytes { reader: source.reader()?, len: source.byte_len() };
    let stream = MediaSourceStream::new(Box::new(bytes), Default::default());
    let mut reader = symphonia::default::get_probe()
        .probe(&Default::default(), stream, Default::default(), Default::default())
        .map_err(unsupported)?;
    let Some(mut track) = Track::open(&*reader, 0.0).map_err(unsupported)? else { return Ok(()) };
    if source.format() == Format::Mp4 {
        let start_s = edit_list::track_start_s(&mut BufReader::new(source.reader()?), track.id);
        track.origin_s = start_s.unwrap_or(track.origin_s);
    }

    let (mut planes, mut damage) = (Vec::<Vec<f32>>::new(), None);
    loop {
        let packet = match reader.next_packet() {
            Ok(Some(packet)) if packet.track_id == track.id => packet,
            Ok(Some(_)) => continue,
            Ok(None) => break,
            // The next link of a chained Ogg stream.
            Err(Fault::ResetRequired) => {
                let next = Track::open(&*reader, output.seconds).map_err(unsupported)?;
                let Some(next) = next else { break };
                track = next;
                continue;
            }
            Err(fault) => {
                damage = Some(fault);
                break;
            }
        };
        let mut start_s = track.time_of(&packet);
        let decoded = match track.decoder.decode(&packet) {
            Ok(decoded) if decoded.is_empty() => continue,
            Ok(decoded) => decoded,
            Err(fault) => {
                damage = Some(fault);
                continue;
            }
        };
        let rate = decoded.spec().rate();
        decoded.copy_to_vecs_planar(&mut planes);
        if start_s > output.seconds + LONGEST_PAUSE_S {
            (track.origin_s, start_s) = (track.origin_s - start_s + output.seconds, output.seconds);
        } else if start_s > output.seconds + SLACK_S {
            output.pause_until(rate, start_s)?;
        }
        let mono = mix_down(&mut planes);
        let early = if output.seconds == 0.0 { (-start_s * f64::from(rate)) as usize } else { 0 };
        output.push(rate, mono.get_mut(early..).unwrap_or_default())?;
    }
    match damage {
        None => Ok(()),
        Some(fault) if output.seconds == 0.0 => Err(unsupported(fault)),
        Some(fault) => {
            let reason = format!("the sound is damaged ({fault})");
            Err(Error::Undecodable { path: source.name().into(), reason })
        }
    }
}

/// The mean of all channels, in place of the first.
fn mix_down(planes: &mut [Vec<f32>]) -> &mut [f32] {
    let share = 1.0 / planes.len() as f32;
    let Some((first, others)) = planes.split_first_mut() else { return &mut [] };
    for other in others {
        first.iter_mut().zip(other).for_each(|(sum, sample)| *sum += *sample);
    }
    first.iter_mut().for_each(|sum| *sum *= share);
    first
}

fn with_ffmpeg(output: &mut Output) -> Result<()> {
    let filter = format!("aresample={RATE}:async=1:first_pts=0:min_hard_comp={SLACK_S}");
    let arguments = ["-af", &filter, "-ac", "1", "-f", "f32le", "pipe:1"];
    let mut ffmpeg = TrackPipe::start(output.source, "a:0", &[], &arguments, |_| {})?;
    let mut bytes = Vec::new();
    loop {
        bytes.clear();
        let read = ffmpeg.by_ref().take(1 << 16).read_to_end(&mut bytes);
        if read.map_err(Error::io(output.source.name()))? == 0 {
            return ffmpeg.finish();
        }
        let mut samples: Vec<f32> =
            bytes.as_chunks().0.iter().map(|&sample| f32::from_le_bytes(sample)).collect();
        output.push(RATE, &mut samples)?;
    }
}

struct Bytes {
    reader: Reader,
    len: u64,
}

impl Read for Bytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer)
    }
}

impl Seek for Bytes {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.reader.seek(position)
    }
}

impl MediaSource for Bytes {
    fn is_seekable(&self) -> bool {
        true
    }

    fn byte_len(&self) -> Option<u64> {
        Some(self.len)
    }
}
