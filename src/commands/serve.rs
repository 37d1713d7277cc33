//! `inpic serve`.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use anyhow::Context;
use inpic::Scope;

use crate::serve::Server;
use crate::shell::{Common, Session, Status, print};

const EXAMPLES: &str = "\
Examples:
  inpic serve ~/Pictures      Index a folder and search it in a browser
  inpic serve                 Everything in the index, as it stands
  inpic serve --port 8080     On a fixed port, as for `ssh -L 8080:127.0.0.1:8080`

The first line of output is the address to open. It holds a secret that is new at each start:
whoever has it on this machine can see the files. Ctrl-C stops the server.";

/// Search, compare measures and review duplicates in a browser
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Files and folders to serve, indexed first if need be [default: the whole index]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The port to listen on, at 127.0.0.1 only; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 0)]
    port: u16,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let session = Session::start(&args.common);
    let scope = Scope::of(&args.paths);
    let collection = session.collection(&scope)?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port))
        .with_context(|| format!("cannot listen on port {}", args.port))?;
    let server = Server::start(listener, collection, scope)?;
    print(format!("{}\n", server.address()))?;
    session.warn("open that address in a browser; Ctrl-C stops the server");
    server.load(&session)?;
    drop(session);
    server.wait().map(|()| Status::Success)
}
