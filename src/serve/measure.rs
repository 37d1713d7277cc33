//! Measures: what they can be made of, what one is, and `inpic distance` by it.

use std::sync::Arc;

use axum::extract::State;
use inpic::delta::{Changes, Comparison, Measure};
use inpic::feature::Feature;
use inpic::tree::{Partition, Tree};
use inpic::{Picture, Rect};
use serde_json::json;

use super::jobs::Lane;
use super::params::Params;
use super::workspace::Job;
use super::{Failure, Outcome, Workspace, pictures, reply};

/// Takes the options that make up a measure.
pub fn take(params: &mut Params) -> Outcome<Measure> {
    let base = match (params.optional("measure")?, params.optional::<String>("preset")?) {
        (Some(_), Some(_)) => return Err(Failure::invalid("give a measure or a preset, not both")),
        (None, Some(name)) => Measure::preset(&name)?,
        (measure, None) => measure.unwrap_or_default(),
    };
    Ok(base.with(&Changes {
        tree: params.optional("tree")?,
        depth: params.optional("depth")?,
        features: params.all("feature")?,
        metric: params.optional("metric")?,
        weights: params.optional("weights")?,
        ..Changes::default()
    })?)
}

pub async fn choices(params: Params) -> Outcome {
    params.finish()?;
    let choice = |(name, summary)| json!({ "name": name, "summary": summary });
    Ok(reply::json(&json!({
        "presets": Measure::presets().map(choice).collect::<Vec<_>>(),
        "features": Feature::ALL.map(|feature| choice((feature.name(), feature.summary()))).as_slice(),
        "trees": Partition::ALL.map(|tree| json!({ "name": tree, "max_depth": tree.max_depth() })),
    })))
}

pub async fn measure(mut params: Params) -> Outcome {
    let measure = take(&mut params)?;
    params.finish()?;
    let tree = Tree::new(measure.tree, measure.depth)?;
    Ok(reply::json(&json!({
        "toml": measure.to_string(),
        "measure": measure,
        "units": tree.units(),
        "nodes": tree.nodes(),
        "weights": measure.weights.of(&tree)?,
    })))
}

/// Takes one of two pictures to compare: the id `name`, and options that begin with that name.
fn picture(job: &Job, params: &mut Params, name: &str) -> Outcome<Picture> {
    let (id, still) = (params.required::<String>(name)?, params.still(&format!("{name}_"))?);
    let region = params.optional::<Rect>(&format!("{name}_region"))?;
    Ok(still.of(job.open(&id)?, |whole| whole.crop(region.unwrap_or(whole.bounds())))?)
}

fn compare(job: &Job, mut params: Params) -> Outcome<(Comparison, [Picture; 2])> {
    let measure = take(&mut params)?;
    let [a, b] = [picture(job, &mut params, "a")?, picture(job, &mut params, "b")?];
    params.finish()?;
    Ok((measure.compare(&a, &b)?, [a, b]))
}

pub async fn distance(State(workspace): State<Arc<Workspace>>, params: Params) -> Outcome {
    workspace.run(Lane::Picture, None, |job| Ok(reply::json(&compare(job, params)?.0))).await
}

pub async fn heat_map(State(workspace): State<Arc<Workspace>>, params: Params) -> Outcome {
    let job = workspace.run(Lane::Picture, None, |job| {
        let (comparison, [a, b]) = compare(job, params)?;
        pictures::png(&comparison.heat_map(&a, &b)?)
    });
    job.await
}
