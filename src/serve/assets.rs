//! The page, which is compiled into the program.

use axum::http::header::CONTENT_TYPE;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Redirect};

use super::{Failure, Outcome};

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        [$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/web/", $name)))),*]
    };
}

const ASSETS: &[(&str, &str)] = &embed![
    "index.html",
    "icon.svg",
    "css/base.css",
    "css/layout.css",
    "css/pictures.css",
    "js/api.js",
    "js/dom.js",
    "js/dupes.js",
    "js/find.js",
    "js/format.js",
    "js/grid.js",
    "js/heat.js",
    "js/intake.js",
    "js/library.js",
    "js/main.js",
    "js/measures.js",
    "js/painter.js",
    "js/player.js",
    "js/query.js",
    "js/ranking.js",
    "js/region.js",
    "js/results.js",
    "js/route.js",
    "js/similar.js",
    "js/stage.js",
    "js/status.js",
    "js/tabs.js",
    "js/tile.js",
    "js/viewer.js",
];

pub async fn asset(uri: Uri) -> Outcome {
    let name = match uri.path().splitn(3, '/').nth(2) {
        // The page's own addresses are relative, so they need the last slash.
        None => return Ok(Redirect::temporary(&format!("{}/", uri.path())).into_response()),
        Some("") => "index.html",
        Some(name) => name,
    };
    let missing = || Failure::new(StatusCode::NOT_FOUND, "no such route");
    let (_, text) = ASSETS.iter().find(|asset| asset.0 == name).ok_or_else(missing)?;
    let media_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    Ok(([(CONTENT_TYPE, media_type)], *text).into_response())
}
