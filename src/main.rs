//! The `inpic` command.

fn main() -> std::process::ExitCode {
    inpic_cli::run(std::env::args_os()).into()
}
