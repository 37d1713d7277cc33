//! The served files: lists of them, facts about one, and its bytes.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::HeaderValue;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use inpic::JsonPath;
use inpic::media::{Format, Kind};
use serde::Serialize;
use serde_json::json;
use tower_http::services::ServeFile;

use super::jobs::Lane;
use super::listing::Entry;
use super::params::Params;
use super::{Failure, Outcome, Workspace, reply};

const DEFAULT_LIMIT: usize = 1000;

#[derive(Serialize)]
pub struct File<'a> {
    id: &'a str,
    #[serde(flatten)]
    path: JsonPath<'a>,
    kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<u64>,
}

impl<'a> From<&'a Entry> for File<'a> {
    fn from(Entry { id, file }: &'a Entry) -> Self {
        let path = JsonPath { key: "path", path: file.path() };
        Self { id, path, kind: file.kind(), bytes: None }
    }
}

pub async fn list(State(workspace): State<Arc<Workspace>>, mut params: Params) -> Outcome {
    let name = params.optional::<String>("name")?.unwrap_or_default().to_lowercase();
    let kind = match params.optional::<String>("kind")?.as_deref() {
        None => None,
        Some("picture") => Some(Kind::Picture),
        Some("sound") => Some(Kind::Sound),
        Some("video") => Some(Kind::Video),
        Some(_) => return Err(Failure::invalid("kind: give picture, sound or video")),
    };
    let offset = params.optional("offset")?.unwrap_or(0);
    let limit = params.optional("limit")?.unwrap_or(DEFAULT_LIMIT);
    params.finish()?;
    let wanted = move |Entry { file, .. }: &&Entry| {
        kind.is_none_or(|kind| kind == file.kind())
            && (name.is_empty() || file.path().to_string_lossy().to_lowercase().contains(&name))
    };
    let job = workspace.run(Lane::Picture, None, move |job| {
        let listing = job.workspace.listing();
        let matching: Vec<_> = listing.entries().iter().filter(wanted).collect();
        let page = matching.iter().skip(offset).take(limit);
        let files: Vec<_> = page.map(|&entry| File::from(entry)).collect();
        Ok(reply::json(&json!({ "total": matching.len(), "files": files })))
    });
    job.await
}

pub async fn describe(State(workspace): State<Arc<Workspace>>, mut params: Params) -> Outcome {
    let id: String = params.required("id")?;
    params.finish()?;
    let job = workspace.run(Lane::Picture, None, move |job| {
        let (source, listing) = (job.open(&id)?, job.workspace.listing());
        let path = JsonPath { key: "path", path: listing.name_of(&id, &source) };
        let (kind, bytes) = (source.kind(), Some(source.byte_len()));
        Ok(reply::json(&File { id: &id, path, kind, bytes }))
    });
    job.await
}

pub async fn content(
    State(workspace): State<Arc<Workspace>>,
    mut params: Params,
    request: Request,
) -> Outcome {
    let id: String = params.required("id")?;
    params.finish()?;
    let upload = workspace.uploads.get(&id).map(|upload| upload.bytes);
    let source = workspace.run(Lane::Picture, None, move |job| job.open(&id)).await?;
    let mut response = match source.path() {
        Some(path) => {
            let served = ServeFile::new(path).try_call(request).await;
            served.map_err(inpic::Error::io(path))?.map(Body::new)
        }
        None => upload.unwrap_or_default().into_response(),
    };
    // By content: a recording that is named `a.html` must not be taken for a page.
    let media_type = HeaderValue::from_static(media_type(source.format()));
    response.headers_mut().insert(CONTENT_TYPE, media_type);
    Ok(response)
}

/// The types that browsers can show or play.
fn media_type(format: Format) -> &'static str {
    match format {
        Format::Jpeg => "image/jpeg",
        Format::Png => "image/png",
        Format::Gif => "image/gif",
        Format::WebP => "image/webp",
        Format::Bmp => "image/bmp",
        Format::Avif => "image/avif",
        Format::Wav => "audio/wav",
        Format::Flac => "audio/flac",
        Format::Mp3 => "audio/mpeg",
        Format::Aac => "audio/aac",
        Format::Ogg => "audio/ogg",
        Format::Mp4 => "video/mp4",
        Format::Matroska => "video/webm",
        _ => "application/octet-stream",
    }
}
