//! `inpic generate`.

use std::io::{self, Write};

use clap::{CommandFactory, ValueEnum};
use clap_complete::Shell;
use clap_mangen::Man;

use crate::Cli;
use crate::shell::{Status, print};

const EXAMPLES: &str = "\
Examples:
  inpic generate bash > ~/.local/share/bash-completion/completions/inpic
  inpic generate man > ~/.local/share/man/man1/inpic.1";

/// Print completions for a shell, or the man page
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// What to print
    what: What,
}

#[derive(ValueEnum, Clone, Copy)]
enum What {
    Bash,
    Zsh,
    Fish,
    Powershell,
    Man,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let mut text = Vec::new();
    let mut complete =
        |shell: Shell| clap_complete::generate(shell, &mut Cli::command(), "inpic", &mut text);
    match args.what {
        What::Bash => complete(Shell::Bash),
        What::Zsh => complete(Shell::Zsh),
        What::Fish => complete(Shell::Fish),
        What::Powershell => complete(Shell::PowerShell),
        What::Man => man_page(&mut text)?,
    }
    print(text)?;
    Ok(Status::Success)
}

/// One page for the program and all its subcommands.
fn man_page(out: &mut Vec<u8>) -> io::Result<()> {
    let mut program = Cli::command().disable_help_subcommand(true);
    program.build();
    let page = Man::new(program.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    for command in program.get_subcommands() {
        let (page, mut part) = (Man::new(command.clone()), Vec::new());
        page.render_synopsis_section(&mut part)?;
        page.render_description_section(&mut part)?;
        page.render_options_section(&mut part)?;
        page.render_extra_section(&mut part)?;
        let part = String::from_utf8_lossy(&part).replace(".SH EXTRA\n", ".PP\n.nf\n");
        let name = command.get_name().to_uppercase();
        writeln!(out, ".SH INPIC {name}\n{}.fi", part.replace(".SH ", ".SS "))?;
    }
    Ok(())
}
