//! The small file that marks a folder as an index and gives its format version.
//!
//! It also holds a copy of the catalogue's settings, so that either can be rebuilt from the other.
//! Every version keeps the form of the first line, and the last line as the CRC-32 of the rest.

use std::collections::BTreeMap;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::FORMAT_VERSION;
use super::paths::{bytes_of, path_from_bytes};

const OPENING: &str = "inpic index format ";

/// What the user has asked of an index, as opposed to what was found.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Settings {
    /// The working size of pictures, in megapixels.
    pub detail: f64,
    /// The paths that were indexed, each with the globs that are excluded under it.
    pub roots: BTreeMap<PathBuf, Vec<String>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { detail: 1.0, roots: BTreeMap::new() }
    }
}

#[derive(serde::Serialize, serde::Deserialize)]
struct Json {
    detail: f64,
    roots: BTreeMap<String, Vec<String>>,
}

impl Settings {
    pub(super) fn to_json(&self) -> String {
        let roots = self
            .roots
            .iter()
            .map(|(path, globs)| (BASE64_STANDARD.encode(bytes_of(path)), globs.clone()));
        serde_json::to_string(&Json { detail: self.detail, roots: roots.collect() })
            .expect("its keys are text")
    }

    pub(super) fn from_json(text: &str) -> Option<Self> {
        let Json { detail, roots } = serde_json::from_str(text).ok()?;
        let decoded =
            |(path, globs)| Some((path_from_bytes(BASE64_STANDARD.decode(path).ok()?), globs));
        Some(Self { detail, roots: roots.into_iter().map(decoded).collect::<Option<_>>()? })
    }
}

pub(super) enum Manifest {
    Current(Settings),
    OtherVersion(u32),
    Damaged,
}

impl Manifest {
    pub fn text(settings: &Settings) -> String {
        let body = format!("{OPENING}{FORMAT_VERSION}\n{}\n", settings.to_json());
        format!("{body}{:08x}\n", crc32fast::hash(body.as_bytes()))
    }

    pub fn parse(bytes: &[u8]) -> Self {
        let parsed = || {
            let (body, checksum) =
                str::from_utf8(bytes).ok()?.split_at_checked(bytes.len().checked_sub(9)?)?;
            if checksum != format!("{:08x}\n", crc32fast::hash(body.as_bytes())) {
                return None;
            }
            let (version, json) = body.strip_prefix(OPENING)?.split_once('\n')?;
            Some(match version.parse().ok()? {
                FORMAT_VERSION => Self::Current(Settings::from_json(json)?),
                other => Self::OtherVersion(other),
            })
        };
        parsed().unwrap_or(Self::Damaged)
    }
}
