//! Words for people, made inert for a terminal.

use std::collections::BTreeMap;
use std::fmt::{Display, Write as _};
use std::io::{self, Write};
use std::path::Path;

use inpic::Cause;

/// Whether a character could move the cursor, send a command or reorder the text around it.
pub(super) fn is_active(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text with its control characters spelled out.
pub fn safe(text: impl Display) -> String {
    let mut inert = String::new();
    for character in text.to_string().chars() {
        if is_active(character) {
            inert.extend(character.escape_default())
        } else {
            inert.push(character)
        }
    }
    inert
}

/// A path with its control characters, and the bytes that are not UTF-8, spelled out.
pub fn safe_path(path: &Path) -> String {
    let mut inert = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        let _ = write!(inert, "{}{}", safe(chunk.valid()), chunk.invalid().escape_ascii());
    }
    inert
}

/// Prints a line on stderr. While a [`super::Session`] may be showing a bar, use its `warn`.
pub fn warn(message: impl Display) {
    // There is nowhere left to report that stderr is closed.
    let _ = io::stderr().write_all(format!("inpic: {}\n", safe(message)).as_bytes());
}

/// "1 file", "2,000 files".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}

/// "1.20 GB".
pub fn bytes(count: u64) -> String {
    indicatif::DecimalBytes(count).to_string()
}

/// "left out: 2 damaged, 1 empty", or nothing if nothing is.
pub fn left_out(counts: &BTreeMap<Cause, u64>) -> Option<String> {
    let parts: Vec<_> = counts
        .iter()
        .map(|(cause, &count)| format!("{} {}", indicatif::HumanCount(count), cause.label()))
        .collect();
    (!parts.is_empty()).then(|| format!("left out: {}", parts.join(", ")))
}
