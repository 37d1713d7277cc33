//! A picture as a query.

use std::borrow::Cow;
use std::sync::OnceLock;

use crate::align::Pattern;
use crate::media::{Format, Source, Tones};
use crate::store::ContentHash;
use crate::{Error, Picture, Rect, Result};

/// Grey levels that a query must span, unless its outline is its detail.
const LEAST_RANGE: u8 = 4;

/// The part of a picture that is searched for. Its colours are decoded only if they are needed.
pub(crate) struct Query<'a> {
    source: &'a Source,
    pub region: Option<Rect>,
    pub pattern: Pattern,
    color: OnceLock<Option<Cow<'a, Picture>>>,
}

impl<'a> Query<'a> {
    pub fn new(source: &'a Source, region: Option<Rect>) -> Result<Self> {
        let pattern = Pattern::of(&*part(source.picture(Tones::Luma)?, region)?);
        let range = |tones: &[u8]| {
            let (low, high) = tones
                .iter()
                .fold((u8::MAX, 0), |(low, high), &tone| (low.min(tone), high.max(tone)));
            high - low
        };
        let outline = pattern.mask.as_ref().map_or(0, |mask| range(mask.level(0).data()));
        if range(pattern.luma.level(0).data()).max(outline) < LEAST_RANGE {
            return Err(Error::TooLittleDetail);
        }
        Ok(Self { source, region, pattern, color: OnceLock::new() })
    }

    /// The name of its bytes in an index, if it is all of a file of one page.
    pub fn content(&self) -> Option<ContentHash> {
        let is_file = self.source.format() != Format::Pixels;
        let is_all = self.region.is_none() && self.source.pictures(Tones::Luma).ok()?.len() == 1;
        (is_file && is_all).then(|| self.source.hash().ok().map(ContentHash))?
    }

    /// The query in colour.
    pub fn color(&self) -> Option<&Picture> {
        self.color
            .get_or_init(|| part(self.source.picture(Tones::Color).ok()?, self.region).ok())
            .as_deref()
    }
}

fn part(picture: &Picture, region: Option<Rect>) -> Result<Cow<'_, Picture>> {
    Ok(match region {
        Some(region) => Cow::Owned(picture.crop(region)?),
        None => Cow::Borrowed(picture),
    })
}
