//! `inpic distance`.

use std::path::PathBuf;

use inpic::Progress;
use inpic::delta::{Comparison, NodeDistance};
use inpic::media::{Tones, write_png};

use super::measure::MeasureFlags;
use crate::shell::{Common, Lines, Output, Queries, Session, Status, warn};

const EXAMPLES: &str = "\
Examples:
  inpic distance a.jpg b.jpg                             Δ, by level and by node
  inpic distance a.jpg b.jpg --depth 4 --show heat.png   Where they differ
  inpic distance a.jpg b.jpg --preset jomier --json      The paper's colour moments";

/// The width of the bar of the largest δ.
const BAR: f64 = 30.0;

/// Show the Δ-distance between two pictures, node by node
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A picture, or - for standard input
    #[arg(value_name = "A")]
    first: PathBuf,
    /// The picture to compare it with
    #[arg(value_name = "B")]
    second: PathBuf,
    /// Draw both pictures, tinted from blue where they agree to red where they differ
    #[arg(long, value_name = "FILE.png")]
    show: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    measure: MeasureFlags,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let (session, measure) = (Session::start(&args.common), args.measure.get()?);
    session.stage("decoding", None);
    let sources = [Queries::source(&args.first)?, Queries::source(&args.second)?];
    let (first, second) =
        rayon::join(|| sources[0].picture(Tones::Color), || sources[1].picture(Tones::Color));
    let (first, second) = (first?, second?);
    for source in &sources {
        if let Some(warning) = source.warning() {
            warn(format!("{}: {warning}", source.name().display()));
        }
    }
    session.stage("comparing", None);
    let comparison = measure.compare(first, second)?;
    session.end_stage();
    if let Some(path) = &args.show {
        write_png(&comparison.heat_map(first, second)?, path)?;
        warn(format!(
            "{}: blue is δ = 0, red is δ = {:.2}",
            path.display(),
            comparison.heat_scale()
        ));
    }
    let mut lines = Lines::new(Output::default());
    if args.json {
        lines.json(&comparison);
    } else {
        explain(&comparison, &mut lines);
    }
    lines.print().map(|()| Status::Success)
}

fn explain(comparison: &Comparison, lines: &mut Lines) {
    let Comparison { distance, cumulative, by_level, nodes, mirrored, .. } = comparison;
    lines.text(format!("Δ = {distance:.4}{}", if *mirrored { ", with A mirrored" } else { "" }));
    lines.text("");
    lines.text("level  alone (Δ~)  so far (Δ^l)");
    for (level, (so_far, alone)) in cumulative.iter().zip(by_level).enumerate() {
        let alone = alone.map_or("-".into(), |alone| format!("{alone:.4}"));
        lines.text(format!("{level:<5}  {alone:<10}  {so_far:.4}"));
    }
    lines.text("");
    lines.text("node     weight    δ");
    let scale = BAR / comparison.heat_scale();
    for NodeDistance { id, weight, delta } in nodes.iter().filter(|node| node.weight > 0.0) {
        let bar = "#".repeat((delta * scale).round() as usize);
        lines.text(format!("{id:<7}  {weight:<8.4}  {delta:.4}  {bar}").trim_end());
    }
}
