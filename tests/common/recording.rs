//! Seeded sound, and what the tests of sound and video share.

use std::f64::consts::TAU;
use std::ops::Range;
use std::process::Command;

use fastrand::Rng;
use serde_json::Value;

use crate::common::Scratch;

/// A span of an endless tune of plucked notes. It is the same sound at every rate.
pub fn tune(seed: u64, span: Range<f64>, rate: u32) -> Vec<f32> {
    let (mut random, rate) = (Rng::with_seed(seed.wrapping_mul(0x9e37_79b9)), f64::from(rate));
    let mut samples = vec![0.0; ((span.end - span.start) * rate) as usize];
    let mut onset = -span.start;
    while onset < span.end - span.start {
        let (pitch, decay) = (140.0 * (3.0 * random.f64()).exp2(), 12.0 + 12.0 * random.f64());
        let sounding = (onset * rate).ceil() as usize..((onset + 0.4) * rate) as usize;
        for at in sounding.start..sounding.end.min(samples.len()) {
            let time = at as f64 / rate - onset;
            let (sin, cos) = (TAU * pitch * time).sin_cos();
            let harmonics = sin * (0.7 + cos + cos * cos);
            samples[at] +=
                (0.1 * harmonics * (time * 200.0).min(1.0) * (-decay * time).exp()) as f32;
        }
        onset += 0.03 + 0.15 * random.f64();
    }
    samples
}

/// A WAV file of one channel and 16 bits.
pub fn wav(samples: &[f32], rate: u32) -> Vec<u8> {
    let length = 2 * samples.len() as u32;
    let format = [16, 1 | 1 << 16, rate, 2 * rate, 2 | 16 << 16].map(u32::to_le_bytes);
    let (outer, inner) = ((36 + length).to_le_bytes(), length.to_le_bytes());
    let mut bytes =
        [&b"RIFF"[..], &outer, b"WAVEfmt ", format.as_flattened(), b"data", &inner].concat();
    bytes.extend(samples.iter().flat_map(|sample| ((sample * 32767.0) as i16).to_le_bytes()));
    bytes
}

/// Runs ffmpeg in the scratch folder, with `input` on its standard input.
#[track_caller]
pub fn ffmpeg(scratch: &Scratch, arguments: &str, input: &[u8]) {
    let mut command = Command::new("ffmpeg");
    command
        .current_dir(scratch.path(""))
        .args(["-v", "error", "-y"])
        .args(arguments.split_whitespace());
    assert_cmd::Command::from_std(command).write_stdin(input).assert().success();
}

/// Hits in the order of their times.
pub fn in_order(mut hits: Vec<Value>) -> Vec<Value> {
    hits.sort_by_key(|hit| (hit["time"]["start"].as_f64().unwrap() * 1e3) as u64);
    hits
}

/// Asserts that both ends of a `time` or `query_time` are within `slack` of the expected ones.
#[track_caller]
pub fn assert_span(span: &Value, expected: Range<f64>, slack: f64) {
    let is_near = |end: &str, time: f64| (span[end].as_f64().unwrap() - time).abs() <= slack;
    assert!(
        is_near("start", expected.start) && is_near("end", expected.end),
        "{span} is not {expected:?}"
    );
}
