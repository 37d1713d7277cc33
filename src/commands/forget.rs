//! `inpic forget`.

use std::path::PathBuf;

use inpic::{Collection, Forgotten};

use crate::shell::{Common, Session, Status, counted, warn};

const EXAMPLES: &str = "\
Examples:
  inpic forget ~/Pictures/private  Remove a folder's names and small copies from the index
  inpic forget /media/old-disk     The path need not exist any more";

/// Remove files and folders from the index. The files themselves are not touched
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Files and folders
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let session = Session::start(&args.common).without_summaries();
    let outcomes = Collection::open_existing(&session.db()?)?.forget(&args.paths, &session)?;
    session.end_stage();
    let mut status = Status::Success;
    for (path, Forgotten { files, within }) in args.paths.iter().zip(outcomes) {
        let outcome = match files {
            Some(files) => format!("{} forgotten", counted(files, "file")),
            None if path.exists() => "it is not in the index".into(),
            None => {
                status = Status::Failure;
                "it is neither in the index nor on the disk".into()
            }
        };
        warn(format!("{}: {outcome}", path.display()));
        if let Some(root) = within.filter(|_| files.is_some()) {
            let root = root.display();
            warn(format!(
                "the next update of {root} brings it back, unless `inpic index` is told to --exclude it"
            ));
        }
    }
    Ok(status)
}
