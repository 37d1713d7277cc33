//! A segment whose checksums hold is read and merged, whatever else it says.

#![no_main]

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    inpic::read_changed_segment(script);
});
