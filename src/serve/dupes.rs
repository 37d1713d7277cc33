//! `inpic dupes` over HTTP.

use std::sync::Arc;

use axum::extract::State;
use inpic::dupes::{Group, Options, Pair};
use inpic::media::Kind;
use serde::Serialize;

use super::files::File;
use super::jobs::Lane;
use super::listing::Listing;
use super::params::Params;
use super::{Outcome, Workspace, reply};

#[derive(Serialize)]
struct Answer<'a> {
    groups: Vec<Members<'a>>,
    undescribed: u64,
}

#[derive(Serialize)]
struct Members<'a> {
    files: Vec<File<'a>>,
    pairs: Vec<Line<'a>>,
}

/// A line of the command line's `--json`, and the two files that it is about.
#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    pair: &'a Pair,
    query_id: &'a str,
    id: &'a str,
    kind: Kind,
}

fn members<'a>(group: &'a Group, listing: &'a Listing) -> Members<'a> {
    let line = |pair: &'a Pair| {
        let (query, other) = (listing.at(&pair.query)?, listing.at(&pair.hit.path)?);
        Some(Line { pair, query_id: &query.id, id: &other.id, kind: other.file.kind() })
    };
    Members {
        files: group.files.iter().filter_map(|path| listing.at(path)).map(File::from).collect(),
        pairs: group.pairs.iter().filter_map(line).collect(),
    }
}

pub async fn dupes(State(workspace): State<Arc<Workspace>>, mut params: Params) -> Outcome {
    let options = Options { min_shared: params.optional("min_shared")? };
    params.finish()?;
    let job = workspace.run(Lane::Search, None, move |job| {
        let Workspace { collection, scope, .. } = job.workspace;
        let found = collection.dupes(scope, &options, job.progress)?;
        // The search has brought the index up to date, so a file may have a new id.
        let listing = job.workspace.relist(job.finder)?;
        let groups = found.groups.iter().map(|group| members(group, &listing)).collect();
        Ok(reply::json(&Answer { groups, undescribed: found.unsearched }))
    });
    job.await
}
