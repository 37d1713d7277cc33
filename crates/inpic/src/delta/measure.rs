//! A measure as data: tree × features × metrics × weights.

use std::fmt;
use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Recipe, Ruler, Unbalanced, Weights};
use crate::feature::{Feature, Metric};
use crate::tree::{Partition, choose};
use crate::{Error, Result};

/// A name, and a measure file whose first line is a comment that sums it up.
type Preset = (&'static str, &'static str);

const PRESETS: [Preset; 9] = [
    ("default", include_str!("presets/default.toml")),
    ("jomier", include_str!("presets/jomier.toml")),
    ("kim", include_str!("presets/kim.toml")),
    ("lin", include_str!("presets/lin.toml")),
    ("lu", include_str!("presets/lu.toml")),
    ("luo", include_str!("presets/luo.toml")),
    ("malki", include_str!("presets/malki.toml")),
    ("remias", include_str!("presets/remias.toml")),
    ("silhouette", include_str!("presets/silhouette.toml")),
];

const MAX_FILE_BYTES: u64 = 1 << 20;

/// One of the features whose distances are averaged into δ.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Term {
    /// What is compared.
    #[serde(rename = "name")]
    pub feature: Feature,
    /// How; by default, with [`Feature::metric`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metric: Option<Metric>,
    /// Its weight among the features.
    #[serde(default = "one")]
    pub weight: f64,
    /// A weight for each of the feature's values, or none for an unweighted metric.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dimensions: Vec<f64>,
}

impl From<Feature> for Term {
    fn from(feature: Feature) -> Self {
        Self { feature, metric: None, weight: 1.0, dimensions: Vec::new() }
    }
}

/// Everything that defines a Δ-distance. It parses from, and prints as, TOML.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Measure {
    /// How pictures are cut.
    #[serde(default)]
    pub tree: Partition,
    /// The number of levels below the root.
    #[serde(default = "two")]
    pub depth: usize,
    /// How much each node counts.
    #[serde(default)]
    pub weights: Weights,
    /// Whether the mirrored query is tried too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mirror: bool,
    /// Whether a search compares the query with every node of a picture, and not only its root.
    #[serde(default, skip_serializing_if = "is_default")]
    pub within: bool,
    /// What is compared of two adaptive trees.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unbalanced: Unbalanced,
    /// The standard deviation, from 0 to 1 a channel, up to which an adaptive tree leaves a node
    /// whole; by default 0.04.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<f64>,
    /// What describes a node.
    pub features: Vec<Term>,
    /// What describes the root instead, if anything.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub root: Vec<Term>,
}

fn one() -> f64 {
    1.0
}

fn two() -> usize {
    2
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Parts that replace those of a measure, as the flags of the same names do.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Changes {
    /// Another partition. An adaptive tree also brings weights on its leaves.
    pub tree: Option<Partition>,
    /// Another depth.
    pub depth: Option<usize>,
    /// Other features for all nodes, the root included, with equal weights.
    pub features: Vec<Feature>,
    /// Other features for the root.
    pub root: Vec<Feature>,
    /// One metric for all features.
    pub metric: Option<Metric>,
    /// Other node weights.
    pub weights: Option<Weights>,
    /// Another comparison of adaptive trees.
    pub unbalanced: Option<Unbalanced>,
    /// Another tolerance of adaptive trees.
    pub tolerance: Option<f64>,
}

impl Measure {
    /// The name and a summary of each built-in measure.
    pub fn presets() -> impl Iterator<Item = (&'static str, &'static str)> {
        let summary =
            |text: &'static str| text.lines().next().unwrap_or_default().trim_start_matches("# ");
        PRESETS.into_iter().map(move |(name, text)| (name, summary(text)))
    }

    /// The built-in measure of this name.
    pub fn preset(name: &str) -> Result<Self> {
        choose("preset", name, &PRESETS, |preset| preset.0)?.1.parse()
    }

    /// Reads a measure file.
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(Error::io(path))?;
        let measure = if bytes.len() as u64 > MAX_FILE_BYTES {
            Err(Error::Invalid("a measure file may have at most 1 MiB".into()))
        } else {
            encoding_rs::UTF_8.decode(&bytes).0.parse()
        };
        measure.map_err(|cause| Error::Invalid(format!("{}: {cause}", path.display())))
    }

    /// The measure with `changes` made, if it is still valid.
    pub fn with(mut self, changes: &Changes) -> Result<Self> {
        let metric = self.features.first().and_then(|term| term.metric);
        let terms = |features: &[Feature]| {
            features.iter().map(|&feature| Term { metric, ..feature.into() }).collect()
        };
        if !changes.features.is_empty() {
            (self.features, self.root) = (terms(&changes.features), Vec::new());
        }
        if !changes.root.is_empty() {
            self.root = terms(&changes.root);
        }
        for term in self.features.iter_mut().chain(&mut self.root) {
            term.metric = changes.metric.or(term.metric);
        }
        if changes.tree == Some(Partition::Adaptive) && self.tree != Partition::Adaptive {
            self.weights = Weights::Leaves;
        }
        self.tree = changes.tree.unwrap_or(self.tree);
        self.depth = changes.depth.unwrap_or(self.depth);
        self.weights = changes.weights.clone().unwrap_or(self.weights);
        self.unbalanced = changes.unbalanced.unwrap_or(self.unbalanced);
        self.tolerance = changes.tolerance.or(self.tolerance);
        self.compile().map(|_| self)
    }

    /// Checks the measure, and makes what describes pictures by it and what compares them.
    pub(crate) fn compile(&self) -> Result<(Recipe, Ruler)> {
        let recipe = Recipe::new(self)?;
        let ruler = Ruler::new(self, recipe.packing.clone())?;
        Ok((recipe, ruler))
    }
}

impl Default for Measure {
    fn default() -> Self {
        Self::preset("default").expect("the default preset is valid")
    }
}

impl FromStr for Measure {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let measure: Self = toml::from_str(text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let line = before.matches('\n').count() + 1;
            Error::Invalid(format!("not a measure: line {line}: {}", error.message()))
        })?;
        measure.compile().map(|_| measure)
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&toml::to_string(self).map_err(|_| fmt::Error)?)
    }
}
