//! The flags that choose a measure, for every command that takes one.

use std::path::PathBuf;

use inpic::delta::{Changes, Measure, Unbalanced, Weights};
use inpic::feature::{Feature, Metric};
use inpic::tree::Partition;

/// A preset or a file, and the parts that replace its own.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Measure")]
pub struct MeasureFlags {
    /// A built-in measure; --help lists them
    #[arg(long, value_name = "NAME", long_help = list("A built-in measure", Measure::presets()))]
    pub preset: Option<String>,
    /// A measure in a TOML file, as --print-measure writes it
    #[arg(long, value_name = "FILE", conflicts_with = "preset")]
    pub measure: Option<PathBuf>,
    /// How pictures are cut: quad, quin, nona, mixed, shape or adaptive
    #[arg(long, value_name = "NAME")]
    pub tree: Option<Partition>,
    /// The number of levels below the root
    #[arg(long, value_name = "N")]
    pub depth: Option<u32>,
    /// What describes a node: one feature or several, such as hsv,lbp; --help lists them
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    #[arg(long_help = list("What describes a node: one feature or several", Feature::ALL.map(|f| (f.name(), f.summary()))))]
    pub feature: Vec<Feature>,
    /// What describes the root instead
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub root_feature: Vec<Feature>,
    /// How two nodes are compared: l1, l2, linf, or a number p of at least 1
    #[arg(long, value_name = "METRIC")]
    pub metric: Option<Metric>,
    /// How much each node counts: area, uniform, leaves, root, or a pattern such as 00=0.9,01=0.1
    #[arg(long, value_name = "WEIGHTS")]
    pub weights: Option<Weights>,
    /// What is compared of adaptive trees: visual, structure or values
    #[arg(long, value_name = "WHAT")]
    pub unbalanced: Option<Unbalanced>,
    /// The deviation up to which an adaptive tree leaves a node whole [default: 0.04]. With
    /// --within=vn or gvn, how much worse than its parent a child may score and be entered at once
    /// [default: 0]
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    pub tolerance: Option<f64>,
}

fn list(title: &str, entries: impl IntoIterator<Item = (&'static str, &'static str)>) -> String {
    let lines = entries.into_iter().map(|(name, summary)| format!("\n  {name:<14} {summary}"));
    format!("{title}:{}", lines.collect::<String>())
}

impl MeasureFlags {
    /// The measure that the flags describe.
    pub fn get(&self) -> inpic::Result<Measure> {
        let base = match (&self.measure, &self.preset) {
            (Some(path), _) => Measure::read(path)?,
            (None, Some(name)) => Measure::preset(name)?,
            (None, None) => Measure::default(),
        };
        base.with(&Changes {
            tree: self.tree,
            depth: self.depth.map(|depth| depth as usize),
            features: self.feature.clone(),
            root: self.root_feature.clone(),
            metric: self.metric,
            weights: self.weights.clone(),
            unbalanced: self.unbalanced,
            tolerance: self.tolerance,
        })
    }
}
