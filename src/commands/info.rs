//! `inpic info`.

use std::path::PathBuf;

use inpic::media::Kind;
use inpic::{Cause, Collection, Info, JsonPath, LeftOut, Scope};
use serde::Serialize;

use crate::shell::{Common, Lines, Output, Session, Status, bytes, counted, safe_path};

/// Files that are not media can be most of a disk, so only so many are listed unless asked.
const FEW: usize = 20;

const EXAMPLES: &str = "\
Examples:
  inpic info                  What the index holds, and what it left out
  inpic info ~/Pictures/2019  The same for one folder
  inpic info -l               Only the paths of the files that are left out";

/// Describe the index, and list the files that it left out
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Count and list only the files under these [default: all]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// List every file that is not media, not only the first 20
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    common: Common,
}

#[derive(Serialize)]
struct Located<'a> {
    #[serde(flatten)]
    index: JsonPath<'a>,
    #[serde(flatten)]
    info: &'a Info,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let db = Session::start(&args.common).db()?;
    let collection = Collection::open_existing(&db)?;
    let (dir, info) = (collection.dir().unwrap_or(&db), collection.info(&Scope::of(&args.paths))?);
    let mut lines = Lines::new(args.output);
    if args.output.json {
        lines.json(&Located { index: JsonPath { key: "index", path: dir }, info: &info });
    } else if args.output.is_text() {
        let Info { format, detail, .. } = info;
        let size = bytes(info.bytes);
        lines
            .text(format!("index   {} ({size}, format {format}, detail {detail})", safe_path(dir)));
        describe(&info, &mut lines);
        for files in info.left_out.chunk_by(|a, b| a.problem.cause == b.problem.cause) {
            list(files, args.all, &mut lines);
        }
    } else {
        info.left_out.iter().for_each(|file| lines.path(&file.path));
    }
    lines.print().map(|()| Status::Success)
}

fn describe(info: &Info, lines: &mut Lines) {
    for root in &info.roots {
        let without = if root.exclude.is_empty() { "" } else { "  without " };
        lines.text(format!("path    {}{without}{}", safe_path(&root.path), root.exclude.join(" ")));
    }
    let kinds = [(Kind::Picture, "picture"), (Kind::Sound, "sound file"), (Kind::Video, "video")];
    let kinds = kinds.map(|(kind, noun)| counted(*info.kinds.get(&kind).unwrap_or(&0), noun));
    lines.text(format!("media   {}", kinds.join(", ")));
    let [indexed, offline] = [info.indexed, info.offline].map(|count| counted(count, "file"));
    lines.text(format!("state   {indexed} indexed, {offline} offline"));
    for column in info.columns.iter().filter(|column| column.views > 0) {
        let (views, segments) =
            (counted(column.views, "view"), counted(column.segments, "segment"));
        lines.text(format!(
            "column  {}: {views}, {} in {segments}",
            column.name,
            bytes(column.bytes)
        ));
    }
}

/// Lists the files of one cause.
fn list(files: &[LeftOut], all: bool, lines: &mut Lines) {
    let cause = files[0].problem.cause;
    let shown = if cause == Cause::NotMedia && !all { FEW } else { usize::MAX };
    lines.text("");
    lines.text(format!("{} {}:", counted(files.len() as u64, "file"), cause.label()));
    for LeftOut { path, problem } in files.iter().take(shown) {
        lines.text(format!("  {}  {}", safe_path(path), problem.reason));
    }
    if files.len() > shown {
        lines.text(format!("  and {} more, which --all lists", files.len() - shown));
    }
}
