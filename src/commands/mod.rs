//! One module a subcommand: its flags, and a `run` that calls the library and prints.

mod check;
mod distance;
mod dupes;
mod eval;
mod find;
mod forget;
mod generate;
mod index;
mod info;
mod measure;
mod merge;
mod serve;
mod similar;
mod tune;

use crate::shell::Status;

#[derive(clap::Subcommand)]
pub enum Command {
    Find(Box<find::Args>),
    Similar(Box<similar::Args>),
    Distance(Box<distance::Args>),
    Dupes(Box<dupes::Args>),
    Index(Box<index::Args>),
    Info(Box<info::Args>),
    Check(Box<check::Args>),
    Forget(Box<forget::Args>),
    Merge(Box<merge::Args>),
    Eval(Box<eval::Args>),
    Tune(Box<tune::Args>),
    Serve(Box<serve::Args>),
    Generate(generate::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Find(args) => find::run(&args),
            Self::Similar(args) => similar::run(&args),
            Self::Distance(args) => distance::run(&args),
            Self::Dupes(args) => dupes::run(&args),
            Self::Index(args) => index::run(&args),
            Self::Info(args) => info::run(&args),
            Self::Check(args) => check::run(&args),
            Self::Forget(args) => forget::run(&args),
            Self::Merge(args) => merge::run(&args),
            Self::Eval(args) => eval::run(&args),
            Self::Tune(args) => tune::run(&args),
            Self::Serve(args) => serve::run(&args),
            Self::Generate(args) => generate::run(&args),
        }
    }
}
