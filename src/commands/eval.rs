//! `inpic eval`, and the flags that it shares with `inpic tune`.

use std::path::{Path, PathBuf};

use anyhow::bail;
use inpic::delta::Measure;
use inpic::eval::{Evaluation, Labels, Options, Task, TestSet};
use inpic::{Error, Rect};

use crate::shell::{Common, Lines, Output, Session, Status, bytes, safe};

const EXAMPLES: &str = "\
Examples:
  inpic eval photos                           Compare the presets, with one subfolder a class
  inpic eval photos --report report.html      And draw their precision-recall curves
  inpic eval photos --measure mine.toml       Put a measure of your own among them
  inpic eval photos --judgements marks.csv    Use the columns query, picture and relevant
  inpic eval scans --edits --task sub-image   No labels: seek edited copies from a part";

/// Compare measures on pictures whose right answers are known
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    test: Test,
    /// Compare this preset; repeatable [default: all that can serve the task]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    preset: Vec<String>,
    /// Compare this measure file too; repeatable
    #[arg(long, value_name = "FILE.toml")]
    measure: Vec<PathBuf>,
    /// Write a report with precision-recall curves, as one self-contained page
    #[arg(long, value_name = "FILE.html", alias = "html")]
    report: Option<PathBuf>,
    /// Print one JSON object a measure
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    common: Common,
}

/// The pictures, their labels and the kind of query.
#[derive(clap::Args)]
pub struct Test {
    /// A folder with one subfolder a class, a CSV of judgements, or a folder without labels
    #[arg(value_name = "DIR")]
    path: PathBuf,
    /// A CSV with the columns query, picture and relevant, or picture and class. Paths start at DIR
    #[arg(long, value_name = "FILE.csv", alias = "judgments")]
    judgements: Option<PathBuf>,
    /// Make a test from edited copies, even if DIR has subfolders
    #[arg(long, conflicts_with = "judgements")]
    edits: bool,
    /// The kind of query: global, pattern or sub-image
    #[arg(long, default_value_t)]
    task: Task,
    /// The part of each query that is the pattern or sub-image, in hundredths of its sides
    #[arg(long, value_name = "X,Y,W,H")]
    part: Option<Rect>,
    /// Ask at most this many queries [default: 2000 global ones, or 200 others]
    #[arg(long, value_name = "N")]
    queries: Option<usize>,
    /// Decides which queries, parts and held-out pictures are drawn
    #[arg(long, value_name = "N", default_value_t)]
    seed: u64,
}

impl Test {
    pub fn open(&self) -> inpic::Result<TestSet> {
        let labels = self.judgements.clone().map(Labels::Judgements);
        TestSet::open(&self.path, &labels.unwrap_or_else(|| self.labels_of_others()))
    }

    /// The labels of a folder that the judgements are not about.
    pub fn labels_of_others(&self) -> Labels {
        if self.edits { Labels::Edits } else { Labels::Auto }
    }

    pub fn options(&self) -> Options {
        Options { task: self.task, part: self.part, queries: self.queries, seed: self.seed }
    }
}

/// Refuses, before any work is done, to write into no folder or over a file of another kind.
pub fn check_output(path: &Path, extension: &str) -> anyhow::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    folder.map(|folder| folder.read_dir().map_err(Error::io(folder))).transpose()?;
    if path.is_dir()
        || (path.is_file() && !path.extension().is_some_and(|e| e.eq_ignore_ascii_case(extension)))
    {
        bail!(
            "{}: this exists and is not a .{extension} file; choose another name",
            path.display()
        );
    }
    Ok(())
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let session = Session::start(&args.common);
    args.report.as_deref().map(|path| check_output(path, "html")).transpose()?;
    let options = args.test.options();
    let mut measures = if args.preset.is_empty() { options.presets() } else { Vec::new() };
    for name in &args.preset {
        measures.push((name.clone(), Measure::preset(name)?));
    }
    for path in &args.measure {
        measures.push((path.display().to_string(), Measure::read(path)?));
    }
    let evaluation = args.test.open()?.evaluate(&measures, &options, &session)?;
    session.end_stage();
    session.warn(evaluation.summary());
    if let Some(path) = &args.report {
        std::fs::write(path, evaluation.html()).map_err(Error::io(path))?;
    }
    let mut lines = Lines::new(Output::default());
    if args.json {
        evaluation.ranked().into_iter().for_each(|score| lines.json(score));
    } else {
        table(&evaluation, &mut lines);
    }
    lines.print().map(|()| Status::Success)
}

fn table(evaluation: &Evaluation, lines: &mut Lines) {
    let names = evaluation.scores.iter().map(|score| safe(&score.measure).chars().count());
    let width = names.fold("measure".len(), usize::max);
    lines.text(format!(
        "{:width$}    mAP  95% interval   P@10  bull's-eye  describing     search       size",
        "measure"
    ));
    for score in evaluation.ranked() {
        let [low, high] = score.map_interval;
        lines.text(format!(
            "{:width$}  {:.3}   {low:.3}-{high:.3}  {:.3}  {:10.3}  {:7.2} ms  {:6.2} ms  {:>9}",
            safe(&score.measure),
            score.map,
            score.precision_at_10,
            score.bullseye,
            score.describe_ms,
            score.search_ms,
            bytes(score.bytes_per_picture),
        ));
    }
}
