//! What all requests share: the collection, its state as of the last update, and the uploads.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::http::StatusCode;
use inpic::find::Finder;
use inpic::media::Source;
use inpic::{Collection, Progress, Scope, Still};
use tokio::sync::watch;

use super::jobs::{Jobs, Lane};
use super::listing::Listing;
use super::params::Params;
use super::uploads::{self, Uploads};
use super::{Failure, Outcome, similar};

pub struct Workspace {
    pub collection: Collection,
    pub scope: Scope,
    pub jobs: Jobs,
    pub uploads: Uploads,
    pub searchers: similar::Searchers,
    /// None until the first update ends.
    finder: watch::Sender<Option<Arc<Finder>>>,
    listing: watch::Sender<Arc<Listing>>,
    /// Held while a listing is made, so that an older one never replaces a newer.
    relisting: Mutex<()>,
}

/// What a job works with.
pub struct Job<'a> {
    pub workspace: &'a Workspace,
    pub finder: &'a Finder,
    pub progress: &'a dyn Progress,
    /// The request's body, for the jobs that take one.
    body: Vec<u8>,
}

impl Workspace {
    pub fn new(collection: Collection, scope: Scope) -> Self {
        Self {
            collection,
            scope,
            jobs: Jobs::new(),
            uploads: Uploads::default(),
            searchers: similar::Searchers::default(),
            finder: watch::Sender::default(),
            listing: watch::Sender::default(),
            relisting: Mutex::default(),
        }
    }

    /// Takes up the index as a command would now. Until it ends, requests see the state before.
    pub fn update(&self, progress: &dyn Progress) -> inpic::Result<()> {
        let finder = self.collection.finder(&self.scope, progress)?;
        self.relist(&finder)?;
        self.searchers.clear();
        self.finder.send_replace(Some(finder.into()));
        Ok(())
    }

    /// Lists the files as of the latest commit.
    pub fn relist(&self, finder: &Finder) -> inpic::Result<Arc<Listing>> {
        let _alone = self.relisting.lock().unwrap();
        let listing = Arc::new(self.listing().next(finder.files()?));
        self.listing.send_replace(listing.clone());
        Ok(listing)
    }

    pub fn is_ready(&self) -> bool {
        self.finder.borrow().is_some()
    }

    pub fn listing(&self) -> Arc<Listing> {
        self.listing.borrow().clone()
    }

    /// Runs `work` once the index is ready and its lane has room. The body is not read before
    /// then, so the requests that wait take no memory.
    pub async fn run<T: Send + 'static>(
        self: Arc<Self>,
        lane: Lane,
        body: Option<Body>,
        work: impl FnOnce(&mut Job) -> Outcome<T> + Send + 'static,
    ) -> Outcome<T> {
        let finder = self
            .finder
            .subscribe()
            .wait_for(Option::is_some)
            .await
            .ok()
            .and_then(|ready| ready.clone());
        let finder = finder.expect("the workspace holds the sender");
        let turn = self.jobs.turn(lane).await;
        let body = uploads::read(body.unwrap_or_default()).await?;
        turn.run(move |client| {
            let progress = &self.jobs.report(client);
            work(&mut Job { workspace: &self, finder: &finder, progress, body })
        })
        .await
    }
}

impl Job<'_> {
    /// The indexed file or the upload with this id.
    pub fn open(&self, id: &str) -> Outcome<Source> {
        if let Some(entry) = self.workspace.listing().with_id(id) {
            return Ok(entry.file.open()?);
        }
        let gone = || {
            let why = "no such file: it has been changed or removed, or was uploaded too long ago";
            Failure::new(StatusCode::NOT_FOUND, why)
        };
        Ok(self.workspace.uploads.get(id).ok_or_else(gone)?.open()?)
    }

    /// Takes the query of a search, which is the file with the id `query` or else the body, and
    /// gives it with the name that results call it by.
    pub fn query(&mut self, params: &mut Params) -> Outcome<(Source, PathBuf)> {
        let id = params.optional::<String>("query")?;
        let source = match (&id, self.body.is_empty()) {
            (Some(id), true) => self.open(id)?,
            (None, false) => {
                Source::from_bytes(uploads::name(params)?, std::mem::take(&mut self.body))?
            }
            _ => return Err(Failure::invalid("send either a file as the body, or query=ID")),
        };
        let name = self.workspace.listing().name_of(&id.unwrap_or_default(), &source).to_owned();
        let still = params.still("")?;
        if still == Still::default() {
            return Ok((source, name));
        }
        let picture = still.of(source, |picture| Ok(picture.clone()))?;
        Ok((Source::from_picture(&name, picture), name))
    }

    /// A listing that holds `paths`, which another process may have indexed since the last update.
    pub fn listing_with<'p>(
        &self,
        mut paths: impl Iterator<Item = &'p Path>,
    ) -> Outcome<Arc<Listing>> {
        let listing = self.workspace.listing();
        if paths.all(|path| listing.at(path).is_some()) {
            return Ok(listing);
        }
        Ok(self.workspace.relist(self.finder)?)
    }
}
