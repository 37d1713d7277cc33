//! A measure file is refused, or prints as one that means the same.

#![no_main]

use inpic::delta::Measure;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(measure) = text.parse::<Measure>() {
        let printed = measure.to_string();
        assert_eq!(printed.parse::<Measure>().unwrap().to_string(), printed);
    }
});
