//! `inpic index`.

use crate::shell::Status;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &Args) -> anyhow::Result<Status> {
    anyhow::bail!("`index` is not built yet")
}
