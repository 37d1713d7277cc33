//! Pictures for the page. They come from the library's decoders, so every format shows, turned as
//! the boxes expect.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderName};
use axum::response::IntoResponse;
use inpic::media::{encode_jpeg, encode_png};
use inpic::{Channels, Picture, Placement, Rect};
use serde::Deserialize;

use super::jobs::Lane;
use super::params::Params;
use super::{Failure, Outcome, Workspace};

const DEFAULT_SIDE: u32 = 512;
const MAX_SIDE: u32 = 4096;
const JPEG_QUALITY: u8 = 88;

/// An id stands for one content, so what is drawn from it never goes stale.
const KEEP: &str = "private, max-age=86400, immutable";

/// The fields of a hit that say how it lies.
#[derive(Deserialize)]
struct Lie {
    query_box: Rect,
    corners: [[f64; 2]; 4],
    scale: f64,
}

fn side(params: &mut Params) -> Outcome<u32> {
    let side = params.optional("side")?.unwrap_or(DEFAULT_SIDE);
    let refusal = || Failure::invalid(format!("side: give 1 to {MAX_SIDE} pixels"));
    (1..=MAX_SIDE).contains(&side).then_some(side).ok_or_else(refusal)
}

pub fn png(picture: &Picture) -> Outcome {
    let headers = [(CONTENT_TYPE, "image/png"), (CACHE_CONTROL, KEEP)];
    Ok((headers, encode_png(picture)?).into_response())
}

fn jpeg(picture: &Picture) -> Outcome {
    let headers = [(CONTENT_TYPE, "image/jpeg"), (CACHE_CONTROL, KEEP)];
    Ok((headers, encode_jpeg(picture, JPEG_QUALITY)?).into_response())
}

pub async fn picture(State(workspace): State<Arc<Workspace>>, mut params: Params) -> Outcome {
    let (id, still) = (params.required::<String>("id")?, params.still("")?);
    let (side, region) = (side(&mut params)?, params.optional::<Rect>("region")?);
    params.finish()?;
    let job = workspace.run(Lane::Picture, None, move |job| {
        let (small, whole) = still.of(job.open(&id)?, |whole| {
            let part = region.map(|region| whole.crop(region)).transpose()?;
            Ok((part.as_ref().unwrap_or(whole).fitted(side).into_owned(), whole.bounds()))
        })?;
        let is_exact = region.is_some() || small.channels() == Channels::Rgba;
        let size = [
            (HeaderName::from_static("picture-width"), whole.width),
            (HeaderName::from_static("picture-height"), whole.height),
        ];
        Ok((size, if is_exact { png(&small) } else { jpeg(&small) }?).into_response())
    });
    job.await
}

pub async fn aligned(State(workspace): State<Arc<Workspace>>, mut params: Params) -> Outcome {
    let (id, still) = (params.required::<String>("id")?, params.still("")?);
    let (side, hit) = (side(&mut params)?, params.required::<String>("hit")?);
    params.finish()?;
    let Lie { query_box, corners, scale } =
        serde_json::from_str(&hit).map_err(|cause| Failure::invalid(format!("hit: {cause}")))?;
    if query_box.area() == 0 || scale <= 0.0 {
        return Err(Failure::invalid("hit: its query_box and scale must be above 0"));
    }
    let (bounds, angle, mirrored) = Default::default();
    let placement = Placement { query_bounds: query_box, corners, scale, bounds, angle, mirrored };
    let job = workspace.run(Lane::Picture, None, move |job| {
        png(&still.of(job.open(&id)?, |whole| Ok(inpic::find::aligned(whole, &placement, side)))?)
    });
    job.await
}
