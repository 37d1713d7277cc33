//! Any bytes are told apart, and decoded if they are a picture: RAW, TIFF and HEIF among them.

#![no_main]

use std::panic;

use inpic::media::{Source, Tones};

/// inpic catches the panic of another crate's decoder, and calls the file damaged.
fn stop_at_own_panics_only() {
    let stop = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if info.location().is_some_and(|place| place.file().contains("crates/inpic/")) {
            stop(info);
        }
    }));
}

libfuzzer_sys::fuzz_target!(init: stop_at_own_panics_only(), |bytes: &[u8]| {
    if let Ok(source) = Source::from_bytes("fuzzed", bytes.into()) {
        let _refusal_is_fine = source.pictures(Tones::Color);
    }
});
