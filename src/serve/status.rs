//! How the index stands, and bringing it up to date.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use inpic::Scope;
use serde::Serialize;

use super::jobs::{Lane, News};
use super::listing::Counts;
use super::params::Params;
use super::{Outcome, Workspace, reply, uploads};

#[derive(Serialize)]
struct Status {
    ready: bool,
    revision: u64,
    paths: Vec<String>,
    files: Counts,
    max_upload_bytes: usize,
    #[serde(flatten)]
    news: News,
}

fn describe(workspace: &Workspace) -> Response {
    let (ready, listing) = (workspace.is_ready(), workspace.listing());
    let paths = match &workspace.scope {
        Scope::Everything => Vec::new(),
        Scope::Paths(paths) => paths.iter().map(|path| path.display().to_string()).collect(),
    };
    reply::json(&Status {
        ready,
        revision: listing.revision,
        paths,
        files: listing.counts,
        max_upload_bytes: uploads::MAX_BYTES,
        news: workspace.jobs.news(),
    })
}

pub async fn status(State(workspace): State<Arc<Workspace>>, params: Params) -> Outcome {
    params.finish().map(|()| describe(&workspace))
}

pub async fn update(State(workspace): State<Arc<Workspace>>, params: Params) -> Outcome {
    params.finish()?;
    let job =
        workspace.clone().run(Lane::Search, None, |job| Ok(job.workspace.update(job.progress)?));
    job.await.map(|()| describe(&workspace))
}
