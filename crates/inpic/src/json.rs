//! Paths in JSON, which cannot hold every byte that a file name can.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::ser::{Serialize, SerializeMap, Serializer};

/// Serialises as `{key: text}`, plus `{key}_base64` with the bytes of a path that is not UTF-8.
/// Meant for `#[serde(flatten)]`.
#[derive(Clone, Copy, Debug)]
pub struct JsonPath<'a> {
    /// The name of the field.
    pub key: &'static str,
    /// Its value.
    pub path: &'a Path,
}

impl Serialize for JsonPath<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry(self.key, &self.path.to_string_lossy())?;
        if self.path.to_str().is_none() {
            let bytes = BASE64_STANDARD.encode(self.path.as_os_str().as_encoded_bytes());
            map.serialize_entry(&format!("{}_base64", self.key), &bytes)?;
        }
        map.end()
    }
}

/// For a field marked `#[serde(flatten, serialize_with = "path_field")]`.
pub(crate) fn path_field<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    JsonPath { key: "path", path }.serialize(serializer)
}
