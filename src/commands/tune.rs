//! `inpic tune`.

use std::path::PathBuf;

use inpic::Error;
use inpic::eval::{TestSet, TuneOptions};

use super::eval::{Test, check_output};
use crate::shell::{Common, Lines, Output, Session, Status, print};

const EXAMPLES: &str = "\
Examples:
  inpic tune photos -o mine.toml                 Tune a measure, with one subfolder a class
  inpic similar a.jpg album --measure mine.toml  Search with it
  inpic tune photos --test others -o mine.toml   Tune on all of one folder, report on another
  inpic tune marks.csv --task sub-image          Tune to judged sub-image queries, and print it";

/// Choose the tree, features, metric and weights that suit some pictures
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    set: Test,
    /// Write the measure to this file [default: standard output]
    #[arg(short, long, value_name = "FILE.toml", alias = "out")]
    output: Option<PathBuf>,
    /// Report on this folder or CSV [default: a third of DIR, which is then not tuned on]
    #[arg(long, value_name = "DIR")]
    test: Option<PathBuf>,
    /// Print the measure and its figures as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let session = Session::start(&args.common);
    args.output.as_deref().map(|path| check_output(path, "toml")).transpose()?;
    let set = args.set.open()?;
    let test = args.test.as_deref().map(|path| TestSet::open(path, &args.set.labels_of_others()));
    let options = TuneOptions { queries: args.set.options(), test: test.transpose()? };
    session.warn(set.truth().summary());
    let tuned = set.tune(&options, &session)?;
    session.end_stage();
    tuned.summary().into_iter().for_each(|line| session.warn(line));
    if let Some(path) = &args.output {
        std::fs::write(path, tuned.to_string()).map_err(Error::io(path))?;
    }
    if args.json {
        let mut lines = Lines::new(Output::default());
        lines.json(&tuned);
        lines.print()?;
    } else if args.output.is_none() {
        print(tuned.to_string())?;
    }
    Ok(Status::Success)
}
