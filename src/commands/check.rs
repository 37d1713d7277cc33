//! `inpic check`.

use inpic::Collection;

use crate::shell::{Common, Lines, Output, Session, Status, counted, warn};

const EXAMPLES: &str = "\
Examples:
  inpic check                 Exit 0 if the index is sound, 2 if it is damaged
  inpic check || inpic index  Rebuild the damaged parts, if there are any";

/// Verify every byte of the index
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let session = Session::start(&args.common);
    let found = Collection::open_existing(&session.db()?)?.check(&session)?;
    session.end_stage();
    if found.is_empty() {
        warn("the index is sound");
        return Ok(Status::Success);
    }
    let mut lines = Lines::new(args.output);
    for damage in &found {
        lines.result(&damage.path, damage, || damage.reason.clone());
    }
    lines.print()?;
    let files = counted(found.len() as u64, "file");
    warn(format!("the index is damaged in {files}; run `inpic index` to repair it"));
    Ok(Status::Failure)
}
