//! The bodies of answers.

use std::time::Instant;

use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use inpic::JsonPath;
use inpic::media::Kind;
use serde::Serialize;

/// A line of the command line's `--json`, and the file that it is about.
#[derive(Serialize)]
pub struct Line<'a, T> {
    #[serde(flatten)]
    pub query: JsonPath<'a>,
    #[serde(flatten)]
    pub result: &'a T,
    pub id: &'a str,
    pub kind: Kind,
}

pub fn json(value: &impl Serialize) -> Response {
    let body = serde_json::to_vec(value).expect("an answer has text keys");
    ([(CONTENT_TYPE, "application/json")], body).into_response()
}

pub fn milliseconds_since(start: Instant) -> f64 {
    start.elapsed().as_micros() as f64 / 1e3
}
