//! Any bytes are told apart, and decoded if they are a picture: RAW, TIFF and HEIF among them.

#![no_main]

use inpic::media::{Source, Tones};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(source) = Source::from_bytes("fuzzed", bytes.into()) {
        let _refusal_is_fine = source.pictures(Tones::Color);
    }
});
