//! `inpic check`.

use crate::shell::Status;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &Args) -> anyhow::Result<Status> {
    anyhow::bail!("`check` is not built yet")
}
