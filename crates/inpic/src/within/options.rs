//! What a search inside pictures is asked.

use std::str::FromStr;

use crate::ktree::{QueryOptions, SearchOptions};
use crate::{Error, Result};

/// Which of a tree's histograms the distance compares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Features {
    /// 64 colours.
    Color,
    /// 10 local binary patterns.
    Texture,
    /// The mean of the two distances.
    #[default]
    ColorTexture,
}

impl FromStr for Features {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "histogram" => Ok(Self::Color),
            "texture" => Ok(Self::Texture),
            "color-texture" => Ok(Self::ColorTexture),
            _ => Err(Error::Invalid(format!(
                "a search inside pictures compares histogram, texture or color-texture, not {name:?}"
            ))),
        }
    }
}

/// How to search inside pictures. The default finds the 20 files with the nearest regions, exactly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Options {
    /// What is compared.
    pub features: Features,
    /// How much layout counts; see [`QueryOptions::level`].
    pub level: Option<u32>,
    /// The method, and which results are wanted. An item is a file, all its pages together.
    pub search: SearchOptions,
}

impl Default for Options {
    fn default() -> Self {
        let search = SearchOptions { limit: Some(20), ..SearchOptions::default() };
        Self { features: Features::default(), level: None, search }
    }
}

impl Options {
    /// The options for a query made of [`query_symbols`](super::query_symbols).
    pub fn for_query(&self) -> QueryOptions {
        let weights = match self.features {
            Features::Color => [1.0, 0.0],
            Features::Texture => [0.0, 1.0],
            Features::ColorTexture => [1.0, 1.0],
        };
        QueryOptions { level: self.level, weights: weights.into() }
    }
}
