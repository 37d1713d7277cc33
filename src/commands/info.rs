//! `inpic info`.

use crate::shell::Status;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &Args) -> anyhow::Result<Status> {
    anyhow::bail!("`info` is not built yet")
}
