//! The flags that mean the same in every command, to be flattened into its own.

use std::num::NonZeroUsize;
use std::path::PathBuf;

/// The index, the threads and the statistics.
#[derive(clap::Args)]
pub struct Common {
    /// The folder of the index [default: one per user, in the platform's data folder]
    #[arg(long, env = "INPIC_DB", value_name = "DIR", hide_env_values = true)]
    pub db: Option<PathBuf>,
    /// How many threads to use [default: one a core]
    #[arg(short = 'j', long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Print the work and time of each stage on stderr
    #[arg(long)]
    pub stats: bool,
}

/// How results are printed.
#[derive(clap::Args, Clone, Copy, Default)]
pub struct Output {
    /// Print one JSON object a line
    #[arg(long, conflicts_with_all = ["list", "null"])]
    pub json: bool,
    /// Print only the paths
    #[arg(short = 'l', long)]
    pub list: bool,
    /// Print only the paths, each followed by a NUL byte, for `xargs -0`
    #[arg(short = '0', long)]
    pub null: bool,
}

impl Output {
    /// Whether the output is for people.
    pub fn is_text(self) -> bool {
        !(self.json || self.list || self.null)
    }
}

/// How many results are printed.
#[derive(clap::Args, Clone, Copy)]
pub struct Limit {
    /// Print at most this many results for each query
    #[arg(short = 'k', long = "limit", value_name = "N")]
    limit: Option<NonZeroUsize>,
}

impl Limit {
    /// The number given, if any.
    pub fn get(self) -> Option<usize> {
        self.limit.map(NonZeroUsize::get)
    }
}
