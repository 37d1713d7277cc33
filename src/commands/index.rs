//! `inpic index`.

use std::path::PathBuf;

use inpic::{Collection, Scope, Summary, UpdateOptions};

use crate::shell::{Common, Lines, Output, Session, Status, counted, left_out, warn};

const EXAMPLES: &str = "\
Examples:
  inpic index ~/Pictures                     Index a folder, or bring it up to date
  inpic index                                Update everything that was indexed before
  inpic index ~/work --exclude node_modules  Leave out folders of that name
  inpic index scans --detail 4               Find smaller pieces of large pictures
  inpic index ~/Pictures --watch             Go on, and index each change as it happens";

/// Index files and folders, or bring the index up to date
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Files and folders [default: all that were indexed before]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The working size of pictures, from 0.01 to 24. The index remembers it [default: 1]
    #[arg(long, value_name = "MEGAPIXELS")]
    detail: Option<f64>,
    /// Leave out what matches: a name such as '*.gif', or a path from PATH such as 'old/**'.
    /// Repeatable. Each PATH remembers its last list, which '' empties
    #[arg(long, value_name = "GLOB", requires = "paths")]
    exclude: Vec<String>,
    /// Keep running, and update the index whenever a file changes
    #[arg(long)]
    watch: bool,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let session = Session::start(&args.common).without_summaries();
    let globs = args.exclude.iter().filter(|glob| !glob.is_empty()).cloned().collect();
    let options =
        UpdateOptions { detail: args.detail, exclude: (!args.exclude.is_empty()).then_some(globs) };
    let scope = Scope::of(&args.paths);
    let open = if args.paths.is_empty() { Collection::open_existing } else { Collection::open };
    let collection = open(&session.db()?)?;
    if args.watch {
        // The index is worth keeping up to date even if no one reads of it any more.
        match collection
            .watch(&scope, &options, &session, |summary| drop(report(summary, args.json)))? {}
    }
    report(&collection.update(&scope, &options, &session)?, args.json)?;
    Ok(Status::Success)
}

fn report(summary: &Summary, json: bool) -> anyhow::Result<()> {
    let mut lines = Lines::new(Output::default());
    if json {
        lines.json(summary);
        return lines.print();
    }
    let Summary { indexed, offline, decoded, recognised, removed, .. } = *summary;
    let changes = [
        (decoded, "decoded"),
        (recognised, "moved or copied"),
        (removed, "removed"),
        (offline, "offline"),
    ];
    let changes: Vec<_> = changes
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} {what}"))
        .collect();
    let changes = if changes.is_empty() { "nothing changed".into() } else { changes.join(", ") };
    warn(format!("{} indexed ({changes})", counted(indexed, "file")));
    if let Some(counts) = left_out(&summary.left_out) {
        warn(format!("{counts}; `inpic info` lists them"));
    }
    Ok(())
}
