//! `inpic similar` over HTTP.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::body::Body;
use axum::extract::State;
use inpic::Neighbour;
use inpic::delta::{Goal, Pattern, Work};
use inpic::media::Kind;
use inpic::similar::{Example, Options, Searcher, Stats};
use serde::Serialize;

use super::jobs::Lane;
use super::params::Params;
use super::reply::{self, Line};
use super::workspace::Job;
use super::{Outcome, Workspace, measure};

const KEPT_SEARCHERS: usize = 6;

#[derive(Serialize)]
struct Answer<'a> {
    results: Vec<Line<'a, Neighbour>>,
    undescribed: u64,
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    work: Option<&'a Work>,
    milliseconds: f64,
}

/// The latest searchers, newest first. Making one walks the folders, which a search should not.
#[derive(Default)]
pub struct Searchers(Mutex<VecDeque<Kept>>);

#[derive(Clone)]
struct Kept {
    revision: u64,
    kind: Kind,
    params: Params,
    searcher: Arc<Searcher>,
}

impl Searchers {
    pub fn clear(&self) {
        self.0.lock().unwrap().clear();
    }

    fn get(&self, job: &Job, kind: Kind, params: Params) -> Outcome<Arc<Searcher>> {
        let Workspace { collection, scope, .. } = job.workspace;
        let revision = job.workspace.listing().revision;
        let mut kept = self.0.lock().unwrap().clone();
        kept.retain(|kept| (kept.revision, kept.kind) == (revision, kind));
        if let Some(same) = kept.iter().find(|kept| kept.params == params) {
            return Ok(same.searcher.clone());
        }
        let options = options(job, params.clone())?;
        for Kept { searcher, .. } in &kept {
            if let Some(searcher) = searcher.with(&options)? {
                return Ok(searcher.into());
            }
        }
        let searcher = Arc::new(collection.similar(scope, &[kind], &options, job.progress)?);
        let mut kept = self.0.lock().unwrap();
        kept.push_front(Kept { revision, kind, params, searcher: searcher.clone() });
        kept.truncate(KEPT_SEARCHERS);
        Ok(searcher)
    }
}

fn options(job: &Job, mut params: Params) -> Outcome<Options> {
    let mut examples = |name| -> Outcome<Vec<Example>> {
        let ids = params.all::<String>(name)?;
        ids.iter().map(|id| Ok(Example::new(&job.open(id)?)?)).collect()
    };
    let options = Options {
        like: examples("like")?,
        unlike: examples("unlike")?,
        measure: measure::take(&mut params)?,
        goal: Goal {
            k: params.optional("limit")?.map_or(Goal::default().k, NonZeroUsize::get),
            threshold: params.optional("threshold")?,
            filter: params.optional("filter")?.unwrap_or_default(),
            ..Goal::default()
        },
        within: params.optional("within")?,
        region: params.optional("region")?,
        pattern: Pattern {
            thresholds: params.optional("cell_thresholds")?.unwrap_or_default(),
            moves: params.optional("moves")?.unwrap_or_default(),
        },
        ..Options::default()
    };
    params.finish().map(|()| options)
}

pub async fn similar(
    State(workspace): State<Arc<Workspace>>,
    mut params: Params,
    body: Body,
) -> Outcome {
    let job = workspace.run(Lane::Search, Some(body), move |job| {
        let (query, name) = job.query(&mut params)?;
        let searcher = job.workspace.searchers.get(job, query.kind(), params)?;
        let started = Instant::now();
        let found = searcher.search(&query, job.progress)?;
        let milliseconds = reply::milliseconds_since(started);
        let listing = job.listing_with(found.neighbours.iter().map(|near| &*near.path))?;
        let neighbours = found.neighbours.iter();
        let lines = neighbours.filter_map(|near| Some(listing.at(&near.path)?.line(&name, near)));
        let unread = found.unread.iter().map(ToString::to_string);
        Ok(reply::json(&Answer {
            results: lines.collect(),
            undescribed: found.undescribed,
            warnings: query.warning().map(String::from).into_iter().chain(unread).collect(),
            work: if let Stats::Delta(work) = &found.stats { Some(work) } else { None },
            milliseconds,
        }))
    });
    job.await
}
