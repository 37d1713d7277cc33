//! Makes a collection ready for queries, and hands each to the search that suits it.

use std::sync::Arc;

use super::pictures::{Described, Question};
use super::{Answer, Options, Stats, recordings};
use crate::media::{Kind, Source, Tones};
use crate::store::{Column, Snapshot};
use crate::{Collection, Error, Progress, Result, Scope, within};

/// Answers queries on one state of an index, from any number of threads.
pub struct Searcher {
    options: Options,
    pictures: Option<Pictures>,
    recordings: Vec<(Kind, Snapshot)>,
}

enum Pictures {
    Delta(Box<Question>, Arc<Described>),
    Windows(within::Searcher),
}

impl Collection {
    /// A searcher of the files in `scope`, for queries of these `kinds`. Whatever the index lacks
    /// for that is computed first, and kept.
    pub fn similar(
        &self,
        scope: &Scope,
        kinds: &[Kind],
        options: &Options,
        progress: &dyn Progress,
    ) -> Result<Searcher> {
        options.goal.check()?;
        let (windows, wants_pictures) = (options.windows(), kinds.contains(&Kind::Picture));
        if !wants_pictures {
            recordings::check(options)?;
        } else if windows.is_some() {
            options.refuse_delta("windows")?;
        }
        let question =
            (wants_pictures && windows.is_none()).then(|| Question::new(options)).transpose()?;
        let media = [Kind::Sound, Kind::Video].into_iter().filter(|kind| kinds.contains(kind));
        let (media, mut columns): (Vec<_>, Vec<&dyn Column>) =
            media.filter_map(|kind| Some((kind, recordings::column(kind)?))).unzip();
        columns.extend(question.iter().map(|question| &question.recipe as &dyn Column));
        let mut snapshots =
            if columns.is_empty() { Vec::new() } else { self.prepare(scope, &columns, progress)? };
        let pictures = match (question.zip(snapshots.split_off(media.len()).pop()), windows) {
            (Some((question, snapshot)), _) => {
                let described = Described::new(&question.recipe, snapshot);
                Some(Pictures::Delta(question.into(), described.into()))
            }
            (None, Some(windows)) if wants_pictures => {
                Some(Pictures::Windows(self.within(scope, &windows, progress)?))
            }
            _ => None,
        };
        Ok(Searcher {
            options: options.clone(),
            pictures,
            recordings: media.into_iter().zip(snapshots).collect(),
        })
    }
}

impl Searcher {
    /// The files that are most like `query`. `progress` can stop a search that reads files.
    pub fn search(&self, query: &Source, progress: &dyn Progress) -> Result<Answer> {
        if let Some((_, snapshot)) = self.recordings.iter().find(|(kind, _)| *kind == query.kind())
        {
            recordings::check(&self.options)?;
            return recordings::search(snapshot, query, &self.options);
        }
        match &self.pictures {
            Some(Pictures::Delta(question, described)) => {
                question.search(described, query.picture(Tones::Color)?, &self.options)
            }
            Some(Pictures::Windows(searcher)) => {
                let cut = |region| query.picture(Tones::Color)?.crop(region);
                let part = self
                    .options
                    .region
                    .map(cut)
                    .transpose()?
                    .map(|part| Source::from_picture(query.name(), part));
                let within::Found { neighbours, unread, undescribed, stats } =
                    searcher.search(part.as_ref().unwrap_or(query), progress)?;
                Ok(Answer { neighbours, unread, undescribed, stats: Stats::Windows(stats) })
            }
            None => {
                Err(Error::Invalid("this searcher was made for queries of another medium".into()))
            }
        }
    }

    /// A searcher of the same pictures under other options, made without touching the index or the
    /// files. There is none unless both search by Δ with the same tree and features: metrics,
    /// weights, patterns, feedback and the goal may all differ.
    pub fn with(&self, options: &Options) -> Result<Option<Self>> {
        let (Some(Pictures::Delta(_, described)), None) = (&self.pictures, options.windows())
        else {
            return Ok(None);
        };
        options.goal.check()?;
        let question = Question::new(options)?;
        Ok(described.serves(&question.recipe).then(|| Self {
            options: options.clone(),
            pictures: Some(Pictures::Delta(question.into(), described.clone())),
            recordings: Vec::new(),
        }))
    }
}
