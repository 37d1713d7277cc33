//! `inpic find` over HTTP.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use axum::extract::State;
use inpic::Hit;
use inpic::find::Options;
use serde::Serialize;

use super::jobs::Lane;
use super::params::Params;
use super::reply::{self, Line};
use super::{Failure, Outcome, Workspace};

#[derive(Serialize)]
struct Answer<'a> {
    results: Vec<Line<'a, Hit>>,
    unscanned: usize,
    undescribed: u64,
    warnings: &'a [&'a str],
    milliseconds: f64,
}

fn options(params: &mut Params) -> Outcome<Options> {
    Ok(Options {
        region: params.optional("region")?,
        scan: params.optional("scan")?.unwrap_or_default(),
        strict_color: match params.optional::<String>("color")?.as_deref() {
            None | Some("any") => false,
            Some("strict") => true,
            Some(_) => return Err(Failure::invalid("color: give any or strict")),
        },
        min_score: params.optional("min_score")?.unwrap_or_default(),
        limit: params.optional("limit")?.map(NonZeroUsize::get),
    })
}

pub async fn find(
    State(workspace): State<Arc<Workspace>>,
    mut params: Params,
    body: Body,
) -> Outcome {
    let job = workspace.run(Lane::Search, Some(body), move |job| {
        let ((query, name), options) = (job.query(&mut params)?, options(&mut params)?);
        params.finish()?;
        let started = Instant::now();
        let found = job.finder.find(&query, &options, job.progress)?;
        let milliseconds = reply::milliseconds_since(started);
        let listing = job.listing_with(found.hits.iter().map(|hit| &*hit.path))?;
        let lines =
            found.hits.iter().filter_map(|hit| Some(listing.at(&hit.path)?.line(&name, hit)));
        Ok(reply::json(&Answer {
            results: lines.collect(),
            unscanned: found.unscanned.len(),
            undescribed: found.undescribed,
            warnings: query.warning().as_slice(),
            milliseconds,
        }))
    });
    job.await
}
