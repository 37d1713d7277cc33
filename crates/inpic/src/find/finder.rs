//! Runs a query through every search that suits it, and joins their answers.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Instant;

use super::timed::Recordings;
use super::{Found, Haystack, Options, Query, Scan, indexed, inset, sweep};
use crate::collection::standard_columns;
use crate::media::{Kind, Source};
use crate::store::{Column, Snapshot};
use crate::{Collection, Error, Hit, Progress, Relation, Result, Scope};

/// The working size of a picture that is searched on its own.
const LONE_DETAIL_MEGAPIXELS: f64 = 4.0;

impl Collection {
    /// A finder for the files in `scope`, whose paths are brought up to date first.
    pub fn finder(&self, scope: &Scope, progress: &dyn Progress) -> Result<Finder> {
        let detail_megapixels = self.detail();
        let columns = standard_columns(detail_megapixels);
        let columns: Vec<&dyn Column> = columns.iter().map(AsRef::as_ref).collect();
        let mut snapshots = self.prepare(scope, &columns, progress)?;
        Ok(Finder {
            pictures: snapshots.remove(0),
            recordings: Recordings::new(snapshots),
            detail_megapixels,
            is_named: scope.is_few_files()?,
        })
    }
}

/// Searches one state of an index, from any number of threads.
pub struct Finder {
    pictures: Snapshot,
    recordings: Recordings,
    detail_megapixels: f64,
    is_named: bool,
}

impl Finder {
    /// Every occurrence of `query`. A picture is sought in pictures and videos, a sound in
    /// recordings and soundtracks, and a video in both of those.
    pub fn find(
        &self,
        query: &Source,
        options: &Options,
        progress: &dyn Progress,
    ) -> Result<Found> {
        options.validate()?;
        if query.kind() != Kind::Picture {
            if options.region.is_some() {
                return Err(Error::Invalid(
                    "a region can only be taken from a still picture".into(),
                ));
            }
            return Ok(ranked(self.recordings.find_clip(query, options, progress)?, options));
        }
        let started = Instant::now();
        let query = Query::new(query, options.region)?;
        let reading = started.elapsed();
        let mut found = in_pictures(&self.haystack(), &query, options, progress)?;
        // A piece whose picture is known is not worth a long look through videos.
        let is_placed = found.hits.iter().any(|hit| hit.relation <= Relation::Crop);
        let scan = if is_placed && options.scan == Scan::Auto { Scan::Never } else { options.scan };
        let in_videos =
            self.recordings.find_picture(&query, &Options { scan, ..*options }, progress)?;
        found.hits.extend(in_videos.hits);
        found.undescribed = self.pictures.undescribed + in_videos.undescribed;
        found.stats += in_videos.stats;
        found.stats.reading = reading;
        Ok(ranked(found, options))
    }

    /// The files that were searched for `query` and do not hold it, sorted. `found` must be its
    /// answer with no limit.
    pub fn files_without(&self, query: &Source, found: &Found) -> Result<Vec<PathBuf>> {
        let others: HashSet<&PathBuf> =
            found.hits.iter().map(|hit| &hit.path).chain(&found.unscanned).collect();
        let mut searched = self.recordings.searched_for(query.kind());
        if query.kind() == Kind::Picture {
            searched.push(&self.pictures);
        }
        let mut contents = HashSet::new();
        for part in searched.iter().flat_map(|snapshot| &snapshot.parts) {
            for view in part.views() {
                contents.insert(part.segment.content(view)?);
            }
        }
        let files = self.pictures.all_files()?.into_iter();
        Ok(files
            .filter(|file| contents.contains(&file.content) && !others.contains(&file.shown))
            .map(|file| file.shown)
            .collect())
    }

    pub(crate) fn pictures(&self) -> &Snapshot {
        &self.pictures
    }

    fn haystack(&self) -> Haystack<'_> {
        Haystack::stored(&self.pictures, self.detail_megapixels).named(self.is_named)
    }
}

/// Every occurrence of one picture in another, with no index.
pub fn locate(
    needle: &Source,
    haystack: &Source,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Vec<Hit>> {
    options.validate()?;
    let query = Query::new(needle, options.region)?;
    let found =
        in_pictures(&Haystack::lone(haystack, LONE_DETAIL_MEGAPIXELS)?, &query, options, progress)?;
    Ok(ranked(found, options).hits)
}

fn in_pictures(
    haystack: &Haystack,
    query: &Query,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Found> {
    let mut indexed = indexed::search(haystack, query, options.strict_color, progress)?;
    if let Some(located) = haystack.own_copy(query)? {
        indexed.found.add(located);
    }
    let unscanned = sweep::sweep(haystack, query, options, &mut indexed, progress)?;
    inset::scan(haystack, query, options, &mut indexed, progress)?;
    Ok(Found {
        hits: indexed.found.hits(haystack)?,
        unscanned,
        undescribed: 0,
        stats: indexed.stats,
    })
}

/// Applies the options, and moves places from the region into the whole query.
fn ranked(mut found: Found, options: &Options) -> Found {
    found.hits.retain(|hit| hit.score >= options.min_score);
    found.hits.sort_by(Hit::best_first);
    found.hits.truncate(options.limit.unwrap_or(usize::MAX));
    let placements = found.hits.iter_mut().filter_map(|hit| hit.placement.as_mut());
    for (placement, region) in placements.zip(options.region.iter().cycle()) {
        placement.query_bounds.x += region.x;
        placement.query_bounds.y += region.y;
    }
    found
}
