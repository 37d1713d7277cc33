//! `inpic merge`.

use std::path::PathBuf;

use inpic::{Collection, Scope};

use crate::shell::{Common, Session, Status, counted, warn};

const EXAMPLES: &str = "\
Examples:
  inpic merge /media/disk/index     Add another index to your own
  inpic merge --db all part1 part2  Join two that were built on two machines";

/// Add other indexes to this one, without reading any media
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The folders of the other indexes, which are left as they are
    #[arg(value_name = "DB", required = true)]
    others: Vec<PathBuf>,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let session = Session::start(&args.common).without_summaries();
    let collection = Collection::open(&session.db()?)?;
    collection.merge(&args.others, &session)?;
    session.end_stage();
    let info = collection.info(&Scope::Everything)?;
    warn(format!("the index now holds {}", counted(info.indexed + info.offline, "file")));
    Ok(Status::Success)
}
