//! Finding and ranking sound, through the binary.

mod common;
#[path = "common/recording.rs"]
mod recording;

use common::{Scratch, has_ffmpeg};
use recording::{assert_span, ffmpeg, in_order, tune, wav};
use serde_json::Value;

const RATE: u32 = 8000;

/// Adds `sound` to `samples` from a time on.
fn mix(samples: &mut [f32], sound: &[f32], at_s: f64, gain: f32) {
    let from = &mut samples[(at_s * f64::from(RATE)) as usize..];
    from.iter_mut().zip(sound).for_each(|(sum, sample)| *sum += gain * sample);
}

/// Tunes 1 to 3 of 20 s each in `music`, and 3 s of the second, from 7.5 s, as `clip.wav`.
fn three_tunes() -> Scratch {
    let scratch = Scratch::new();
    for seed in 1..=3 {
        scratch.write(format!("music/{seed}.wav"), wav(&tune(seed, 0.0..20.0, RATE), RATE));
    }
    scratch.write("clip.wav", wav(&tune(2, 7.5..10.5, 22050), 22050));
    scratch
}

fn find(scratch: &Scratch, query: &str, path: &str) -> Vec<Value> {
    scratch.run(&["find", query, path, "--json"]).exits(0).json()
}

#[test]
fn every_occurrence_of_a_jingle_is_found_at_any_rate_and_under_other_sound() {
    let scratch = Scratch::new();
    let (mut show, jingle) = (tune(1, 0.0..20.0, RATE).repeat(22), tune(2, 0.0..3.0, RATE));
    show.iter_mut().for_each(|sample| *sample *= 0.3);
    let times = [10.0, 13.0, 200.017, 420.0];
    times.iter().for_each(|&time| mix(&mut show, &jingle, time, 1.0));
    scratch.write("shows/a.wav", wav(&show, RATE));
    for rate in [8000, 11025, 44100, 96000] {
        scratch.write("jingle.wav", wav(&tune(2, 0.0..3.0, rate), rate));
        let hits = in_order(find(&scratch, "jingle.wav", "shows"));
        assert_eq!(hits.len(), times.len(), "{rate}: {hits:#?}");
        for (hit, time) in hits.iter().zip(times) {
            assert_span(&hit["time"], time..time + 3.0, 0.02);
            assert_eq!((&hit["matched"], &hit["relation"]), (&"sound".into(), &"crop".into()));
            assert!(hit.get("box").is_none());
        }
    }
}

#[test]
fn times_stay_exact_for_hours() {
    // The lowest rate that holds the tune's notes keeps the file small.
    let (scratch, rate, times) = (Scratch::new(), 2000, [10.0, 420.0, 9000.0]);
    let (mut show, jingle) = (vec![0.0; 9010 * rate as usize], tune(2, 0.0..3.0, rate));
    for time in times {
        show[(time * f64::from(rate)) as usize..][..jingle.len()].copy_from_slice(&jingle);
    }
    scratch.write("long.wav", wav(&show, rate));
    scratch.write("jingle.wav", wav(&jingle, rate));
    let hits = in_order(find(&scratch, "jingle.wav", "long.wav"));
    assert_eq!(hits.len(), times.len(), "{hits:#?}");
    hits.iter()
        .zip(times)
        .for_each(|(hit, time)| assert_span(&hit["time"], time..time + 3.0, 0.02));
}

#[test]
fn other_sound_finds_nothing_and_silence_is_an_error() {
    let scratch = three_tunes();
    scratch.write("other.wav", wav(&tune(4, 0.0..3.0, RATE), RATE));
    assert_eq!(scratch.run(&["find", "other.wav", "music"]).exits(1).stdout, "");
    for silence in [&[0.0; 24000][..], &[0.5; 24000], &[0.1; 10]] {
        scratch.write("silence.wav", wav(silence, RATE));
        scratch.run(&["find", "silence.wav", "music"]).exits(2).says("too little detail");
    }
}

#[test]
fn a_long_query_finds_the_clip_that_it_holds() {
    let hits = find(&three_tunes(), "music/2.wav", "clip.wav");
    assert_eq!((hits.len(), &hits[0]["relation"]), (1, &"inset".into()));
    assert_span(&hits[0]["query_time"], 7.5..10.5, 0.02);
}

#[test]
fn a_query_can_come_through_a_pipe() {
    let scratch = three_tunes();
    let hits = scratch.pipe(scratch.read("clip.wav"), &["find", "-", "music", "--json"]).json();
    assert_eq!((hits.len(), &hits[0]["path"]), (1, &"music/2.wav".into()));
}

#[test]
fn every_format_keeps_the_time() {
    if !has_ffmpeg() {
        return;
    }
    let scratch = three_tunes();
    scratch.write("all/a.wav", wav(&tune(2, 5.0..11.0, 24000), 24000));
    let outputs = "all/a.flac all/a.mp3 all/a.ogg all/a.m4a all/a.opus all/a.aiff all/a.mka";
    ffmpeg(&scratch, &format!("-i all/a.wav {outputs} -c:a alac all/alac.m4a"), &[]);
    let hits = find(&scratch, "clip.wav", "all");
    assert_eq!(hits.len(), 9, "{hits:#?}");
    hits.iter().for_each(|hit| assert_span(&hit["time"], 2.5..5.5, 0.02));
}

#[test]
fn a_damaged_file_costs_only_what_is_damaged() {
    let scratch = three_tunes();
    let whole = scratch.read("music/2.wav");
    scratch.write("music/2.wav", &whole[..whole.len() * 6 / 10]);
    scratch.write("music/head.wav", &whole[..30]);
    let hits = find(&scratch, "clip.wav", "music");
    assert_eq!((hits.len(), &hits[0]["path"]), (1, &"music/2.wav".into()));
    let info = scratch.run(&["info"]).exits(0).stdout;
    assert!(info.contains("head.wav") && info.contains("12.0 s could be read"), "{info}");
}

#[test]
fn similar_ranks_wholes_and_within_finds_the_stretch() {
    let scratch = three_tunes();
    let quieter: Vec<f32> = tune(3, 0.0..20.0, 11025).iter().map(|sample| sample / 3.0).collect();
    scratch.write("quieter.wav", wav(&quieter, 11025));
    let ranked = scratch.run(&["similar", "quieter.wav", "music", "--json"]).exits(0).json();
    assert_eq!((ranked.len(), &ranked[0]["path"]), (3, &"music/3.wav".into()));

    let within = |method: &str| {
        let method = format!("--within={method}");
        scratch.run(&["similar", "clip.wav", "music", &method, "--json"]).exits(0).json()
    };
    let exact = within("exact");
    assert_eq!(exact[0]["path"], "music/2.wav");
    assert_span(&exact[0]["time"], 7.5..10.5, 0.1);
    assert_eq!(exact, within("brute"));
    for method in ["gvn", "vn", "pm"] {
        assert!(within(method)[0]["distance"].as_f64() >= exact[0]["distance"].as_f64());
    }
}

#[test]
fn dupes_pairs_recordings_that_share_a_stretch() {
    let scratch = three_tunes();
    scratch.write("music/part.wav", wav(&tune(3, 4.01..12.0, 16000), 16000));
    let pairs = scratch.run(&["dupes", "music", "--json"]).exits(0).json();
    assert_eq!((pairs.len(), &pairs[0]["matched"]), (1, &"sound".into()));
    let whole = if pairs[0]["path"] == "music/3.wav" { "time" } else { "query_time" };
    assert_span(&pairs[0][whole], 4.01..12.0, 0.05);
}
