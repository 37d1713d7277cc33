//! The command line of inpic: flags in, calls to the library, text out.

mod commands;
mod serve;
mod shell;

use std::ffi::OsString;

use clap::Parser;

use commands::Command;

/// Finds which of your files contains a piece of a picture, sound or video, and where.
#[derive(Parser)]
#[command(name = "inpic", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// Runs the program on `arguments`, the first of which is its name, and returns its exit code.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    // glibc hands freed memory back to the kernel, and faults it in again for the next picture,
    // until it has seen a larger block freed: see M_MMAP_THRESHOLD in mallopt(3).
    drop(std::hint::black_box(Vec::<u8>::with_capacity(31 << 20)));
    match Cli::try_parse_from(arguments) {
        Ok(cli) => shell::finish(cli.command.run()),
        Err(usage) => usage.print().map_or(2, |()| usage.exit_code() as u8),
    }
}
