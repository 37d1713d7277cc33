//! `inpic similar`.

use crate::shell::Status;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &Args) -> anyhow::Result<Status> {
    anyhow::bail!("`similar` is not built yet")
}
