//! Queries that are sent to the server. They are kept in memory, and the least used go first.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::State;
use axum::http::StatusCode;
use inpic::media::Source;
use serde_json::json;

use super::jobs::Lane;
use super::params::Params;
use super::{Failure, Outcome, Workspace, guard, reply};

pub const MAX_BYTES: usize = 256 << 20;
const MAX_KEPT_BYTES: usize = 2 * MAX_BYTES;
const MAX_KEPT: usize = 256;

#[derive(Clone)]
pub struct Upload {
    id: String,
    name: String,
    pub bytes: Bytes,
}

impl Upload {
    pub fn open(&self) -> inpic::Result<Source> {
        Source::from_bytes(&self.name, self.bytes.to_vec())
    }
}

/// The one that was used last is at the front.
#[derive(Default)]
pub struct Uploads(Mutex<VecDeque<Upload>>);

impl Uploads {
    pub fn get(&self, id: &str) -> Option<Upload> {
        let mut kept = self.0.lock().unwrap();
        let place = kept.iter().position(|upload| upload.id == id)?;
        let upload = kept.remove(place)?;
        kept.push_front(upload.clone());
        Some(upload)
    }

    fn add(&self, upload: Upload) {
        let mut kept = self.0.lock().unwrap();
        kept.push_front(upload);
        kept.truncate(MAX_KEPT);
        while kept.iter().map(|upload| upload.bytes.len()).sum::<usize>() > MAX_KEPT_BYTES {
            kept.pop_back();
        }
    }
}

/// A body of at most [`MAX_BYTES`]. One that announces more is refused unread.
pub async fn read(body: Body) -> Outcome<Vec<u8>> {
    let refusal = || {
        let why = format!("an upload must arrive whole, and have at most {} MiB", MAX_BYTES >> 20);
        Failure::new(StatusCode::PAYLOAD_TOO_LARGE, why)
    };
    if body.size_hint().lower() > MAX_BYTES as u64 {
        return Err(refusal());
    }
    Ok(axum::body::to_bytes(body, MAX_BYTES).await.map_err(|_| refusal())?.into())
}

/// Takes what results and messages call an upload. It is never used as a path.
pub fn name(params: &mut Params) -> Outcome<String> {
    Ok(params.optional("name")?.unwrap_or_else(|| "upload".into()))
}

pub async fn upload(
    State(workspace): State<Arc<Workspace>>,
    mut params: Params,
    body: Body,
) -> Outcome {
    let (id, name) = (guard::secret().map_err(Failure::internal)?, name(&mut params)?);
    params.finish()?;
    let turn = workspace.jobs.turn(Lane::Picture).await;
    let upload = Upload { id, name, bytes: read(body).await?.into() };
    turn.run(move |_| {
        let answer = json!({ "id": upload.id, "path": upload.name, "kind": upload.open()?.kind() });
        workspace.uploads.add(upload);
        Ok(reply::json(&answer))
    })
    .await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_used_upload_goes_first() {
        let uploads = Uploads::default();
        let bytes = Bytes::from(vec![0; MAX_BYTES]);
        let add =
            |id: &str| uploads.add(Upload { id: id.into(), name: id.into(), bytes: bytes.clone() });
        add("a");
        add("b");
        uploads.get("a");
        add("c");
        assert_eq!(["a", "b", "c"].map(|id| uploads.get(id).is_some()), [true, false, true]);
    }
}
