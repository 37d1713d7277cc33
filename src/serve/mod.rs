//! The server behind `inpic serve`: a JSON API over the library, and the page that uses it.
//!
//! One thread moves bytes. Whatever decodes or searches runs as a job on another, and is cancelled
//! when its client leaves. `docs/serve.md` is the reference of the routes.

mod assets;
mod dupes;
mod failure;
mod files;
mod find;
mod guard;
mod jobs;
mod listing;
mod measure;
mod params;
mod pictures;
mod reply;
mod similar;
mod status;
mod uploads;
mod workspace;

use std::net::TcpListener;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use anyhow::{Context, anyhow};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Router, middleware};
use inpic::{Collection, Progress, Scope};

use failure::{Failure, Outcome};
use workspace::Workspace;

/// A server that is answering.
pub struct Server {
    address: String,
    workspace: Arc<Workspace>,
    thread: JoinHandle<std::io::Result<()>>,
}

impl Server {
    /// Begins to answer. Requests that need the index wait for [`Self::load`].
    pub fn start(
        listener: TcpListener,
        collection: Collection,
        scope: Scope,
    ) -> anyhow::Result<Self> {
        let token = guard::secret()?;
        let address = format!("http://{}/{token}/", listener.local_addr()?);
        let workspace = Arc::new(Workspace::new(collection, scope));
        let router = routes()
            .layer(middleware::from_fn_with_state(Arc::from(token), guard::admit))
            .with_state(workspace.clone());
        listener.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let thread = thread::spawn(move || {
            runtime.block_on(async {
                // Nagle's algorithm would hold the end of an answer back for 40 ms.
                let listener = tokio::net::TcpListener::from_std(listener)?
                    .tap_io(|stream| drop(stream.set_nodelay(true)));
                axum::serve(listener, router).await
            })
        });
        Ok(Self { address, workspace, thread })
    }

    /// The page's address, token included. The API lies under it.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// Brings the index up to date. Both the page and `terminal` hear of the progress.
    pub fn load(&self, terminal: &dyn Progress) -> inpic::Result<()> {
        self.workspace.update(&self.workspace.jobs.report(terminal))
    }

    /// Returns only if the server fails.
    pub fn wait(self) -> anyhow::Result<()> {
        self.thread.join().map_err(|_| anyhow!("the server crashed"))?.context("the server failed")
    }
}

fn routes() -> Router<Arc<Workspace>> {
    let api = Router::new()
        .route("/status", get(status::status))
        .route("/update", post(status::update))
        .route("/files", get(files::list))
        .route("/file", get(files::describe))
        .route("/content", get(files::content))
        .route("/picture", get(pictures::picture))
        .route("/aligned", get(pictures::aligned))
        .route("/upload", post(uploads::upload))
        .route("/find", post(find::find))
        .route("/similar", post(similar::similar))
        .route("/dupes", post(dupes::dupes))
        .route("/choices", get(measure::choices))
        .route("/measure", get(measure::measure))
        .route("/distance", get(measure::distance))
        .route("/heat-map", get(measure::heat_map))
        .method_not_allowed_fallback(async || Failure::wrong_method());
    Router::new().nest("/{token}/api", api).fallback(assets::asset)
}
