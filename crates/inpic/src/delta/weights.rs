//! How much each node counts.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::tree::Tree;
use crate::{Error, Result};

/// A number for each of some nodes. It parses from, and prints as, `00=0.9,01=0.1`; an id alone
/// gets 1.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PerNode(pub Vec<(String, f64)>);

impl PerNode {
    /// The same by node number. `what` names the numbers in messages.
    pub(crate) fn resolve(&self, tree: &Tree, what: &str) -> Result<Vec<Option<f64>>> {
        let mut numbers = vec![None; tree.nodes().len()];
        for (id, number) in &self.0 {
            check_weight(*number, &format!("the {what} of node {id}"))?;
            let node = tree.find(id)?;
            if numbers[node].replace(*number).is_some() {
                let id = &tree.nodes()[node].id;
                return Err(Error::Invalid(format!("node {id} is given a {what} twice")));
            }
        }
        Ok(numbers)
    }
}

/// Bounded, so that no sum of weights overflows.
pub(super) fn check_weight(weight: f64, what: &str) -> Result<()> {
    if (0.0..=1e12).contains(&weight) {
        return Ok(());
    }
    Err(Error::Invalid(format!("{what} is {weight}: it must not be negative, nor above 1e12")))
}

impl fmt::Display for PerNode {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries: Vec<_> = self.0.iter().map(|(id, number)| format!("{id}={number}")).collect();
        out.pad(&entries.join(","))
    }
}

impl FromStr for PerNode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let entry = |entry: &str| {
            let (id, number) = entry.split_once('=').unwrap_or((entry, "1"));
            let number = number.trim().parse().map_err(|_| {
                Error::Invalid(format!("{entry:?} is not a node and a number, such as 00=0.9"))
            })?;
            Ok((id.trim().to_owned(), number))
        };
        text.split(',').map(entry).collect::<Result<_>>().map(Self)
    }
}

/// The weights w of the nodes in Δ. They parse from, and print as, what `--weights` takes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Weights {
    /// 4^−level: each node's share of the picture.
    #[default]
    Area,
    /// 1 for every node.
    Uniform,
    /// 1 for the deepest nodes, and 0 for the rest.
    Leaves,
    /// 1 for the root, and 0 for the rest.
    Root,
    /// A pattern: these nodes, and 0 for the rest.
    Nodes(PerNode),
}

impl Weights {
    const NAMED: [(&str, Self); 4] = [
        ("area", Self::Area),
        ("uniform", Self::Uniform),
        ("leaves", Self::Leaves),
        ("root", Self::Root),
    ];

    /// The weight of each node of `tree`, by number.
    pub fn of(&self, tree: &Tree) -> Result<Vec<f64>> {
        let weights = self.down_to(tree, tree.depth())?;
        if weights.iter().all(|&weight| weight == 0.0) {
            return Err(Error::Invalid("all weights are 0: at least one must be above 0".into()));
        }
        Ok(weights)
    }

    /// The weights in `tree` if it ended at level `last`.
    pub(crate) fn down_to(&self, tree: &Tree, last: usize) -> Result<Vec<f64>> {
        let nodes = &tree.nodes()[..tree.level(last).end];
        let by_level =
            |weight: &dyn Fn(usize) -> f64| nodes.iter().map(|node| weight(node.level)).collect();
        Ok(match self {
            Self::Area => by_level(&|level| 0.25_f64.powi(level as i32)),
            Self::Uniform => by_level(&|_| 1.0),
            Self::Leaves => by_level(&|level| f64::from(level == last)),
            Self::Root => by_level(&|level| f64::from(level == 0)),
            Self::Nodes(given) => given.resolve(tree, "weight")?[..nodes.len()]
                .iter()
                .map(|weight| weight.unwrap_or(0.0))
                .collect(),
        })
    }
}

impl fmt::Display for Weights {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nodes(given) => given.fmt(out),
            _ => Self::NAMED
                .iter()
                .filter(|(_, named)| named == self)
                .try_for_each(|(name, _)| out.pad(name)),
        }
    }
}

impl FromStr for Weights {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        if text.starts_with(|first: char| first.is_ascii_digit()) {
            return text.parse().map(Self::Nodes);
        }
        let named = Self::NAMED.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        named.map(|(_, weights)| weights).ok_or_else(|| {
            Error::Invalid(format!(
                "unknown weights {text:?}: choose area, uniform, leaves, root, or nodes such as 00=0.9,01=0.1"
            ))
        })
    }
}

impl TryFrom<String> for Weights {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Weights> for String {
    fn from(weights: Weights) -> Self {
        weights.to_string()
    }
}
