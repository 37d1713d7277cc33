//! The settings of one search.

use std::str::FromStr;

use serde::Deserialize;

use crate::{Error, Rect, Result};

/// What to search for and what to return. The default finds every occurrence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The part of a picture query to use. Hits still give places in the whole query.
    pub region: Option<Rect>,
    /// When to look at every pixel of the files.
    pub scan: Scan,
    /// Whether a copy in other colours is no match.
    pub strict_color: bool,
    /// Hits that score less are left out.
    pub min_score: f64,
    /// The most hits to return.
    pub limit: Option<usize>,
}

impl Options {
    pub(crate) fn validate(&self) -> Result<()> {
        if (0.0..=1.0).contains(&self.min_score) {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "a score is from 0 to 1, so {} cannot be the least",
            self.min_score
        )))
    }
}

/// When a search scans the files' own pixels, which finds pieces too small for the index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scan {
    /// When the index may have missed the query, within a budget.
    #[default]
    Auto,
    /// Every picture, however long it takes.
    Always,
    /// The index alone.
    Never,
}

impl FromStr for Scan {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "auto" => Ok(Self::Auto),
            "always" => Ok(Self::Always),
            "never" => Ok(Self::Never),
            _ => {
                Err(Error::Invalid(format!("{text:?} is no scan mode: give auto, always or never")))
            }
        }
    }
}
