//! `inpic eval`.

use crate::shell::Status;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &Args) -> anyhow::Result<Status> {
    anyhow::bail!("`eval` is not built yet")
}
