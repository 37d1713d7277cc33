//! The Minkowski metrics, and how far apart two vectors of a feature can be under each.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A Minkowski metric. It parses from `l1`, `l2`, `linf` or a number p ≥ 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Spelling", into = "String")]
pub struct Metric(f64);

impl Metric {
    /// The sum of the differences.
    pub const L1: Self = Self(1.0);
    /// The Euclidean distance.
    pub const L2: Self = Self(2.0);
    /// The largest difference.
    pub const LINF: Self = Self(f64::INFINITY);

    /// The exponent p.
    pub const fn exponent(self) -> f64 {
        self.0
    }

    /// What a difference is multiplied by so that its p-th power gets `weight`.
    pub(crate) fn gain(self, weight: f64) -> f64 {
        if self == Self::LINF { weight } else { weight.powf(self.0.recip()) }
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::L1 => out.pad("l1"),
            Self::L2 => out.pad("l2"),
            Self::LINF => out.pad("linf"),
            Self(exponent) => exponent.fmt(out),
        }
    }
}

impl FromStr for Metric {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().trim_start_matches(['l', 'L']).parse() {
            Ok(exponent) if exponent >= 1.0 => Ok(Self(exponent)),
            _ => Err(Error::Invalid(format!(
                "unknown metric {text:?}: choose l1, l2, linf or a number of at least 1"
            ))),
        }
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a metric is l1, l2, linf or a number of at least 1")]
enum Spelling {
    Name(String),
    Exponent(f64),
}

impl TryFrom<Spelling> for Metric {
    type Error = Error;

    fn try_from(spelling: Spelling) -> Result<Self> {
        match spelling {
            Spelling::Name(name) => name.parse(),
            Spelling::Exponent(exponent) => exponent.to_string().parse(),
        }
    }
}

impl From<Metric> for String {
    fn from(metric: Metric) -> Self {
        metric.to_string()
    }
}

/// What is known of a feature's vectors, besides that each value lies in [0, 1].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Spread {
    /// Nothing.
    Cube,
    /// Two of them are at most this far apart in L1.
    Within(f64),
    /// None is longer than 1.
    Sphere,
}

/// A run of values that one metric spans.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Block {
    pub len: usize,
    pub spread: Spread,
}

impl Block {
    pub const fn cube(len: usize) -> Self {
        Self { len, spread: Spread::Cube }
    }

    pub const fn histogram(len: usize) -> Self {
        Self { len, spread: Spread::Within(2.0) }
    }

    pub const fn sphere(len: usize) -> Self {
        Self { len, spread: Spread::Sphere }
    }

    /// A distance that no two vectors exceed, given `weights` whose largest is 1.
    pub fn diameter(self, metric: Metric, weights: &[f64]) -> f64 {
        let (len, p) = (self.len as f64, metric.exponent());
        // The most that the p-th powers of the differences add up to. Each is at most 1, so the
        // worst case spends it on the heaviest values first.
        let budget = match self.spread {
            Spread::Cube => len,
            Spread::Within(sum) => sum,
            Spread::Sphere if p < 2.0 => len * (2.0 / len).powf(p / 2.0),
            Spread::Sphere => 2.0,
        };
        let mut sorted = weights.to_vec();
        sorted.sort_by(|a, b| b.total_cmp(a));
        let spent = sorted
            .iter()
            .enumerate()
            .map(|(i, weight)| weight * (budget - i as f64).clamp(0.0, 1.0));
        spent.sum::<f64>().powf(p.recip())
    }
}
