//! What searches return. Each type serialises to the JSON that every front end prints.

use std::cmp::Ordering;
use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use crate::json::path_field;
use crate::store::StoredFile;
use crate::{Rect, TimeRange};

/// One occurrence of a query in a file.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hit {
    /// The file.
    #[serde(flatten, serialize_with = "path_field")]
    pub path: PathBuf,
    /// From 0 to 1; higher is better.
    pub score: f64,
    /// How the query and the file relate.
    pub relation: Relation,
    /// Whether the hit was checked on the file's own pixels or samples.
    pub confirmed: bool,
    /// Where the shared area lies. Hits in sound have none.
    #[serde(flatten)]
    pub placement: Option<Placement>,
    /// The page, counted from 1, in a file of several pages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<u32>,
    /// When the query is seen or heard in the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<TimeRange>,
    /// The part of a sound or video query that matched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query_time: Option<TimeRange>,
    /// What matched, in sound and video.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matched: Option<Matched>,
}

impl Hit {
    /// The order of the hits of one query: by score, then confirmed ones first, then by place.
    pub fn best_first(&self, other: &Self) -> Ordering {
        let start = |hit: &Self| hit.time.map_or(0.0, |time| time.start);
        let bounds =
            |hit: &Self| hit.placement.map(|placement| (placement.bounds.y, placement.bounds.x));
        (other.score.total_cmp(&self.score))
            .then((!self.confirmed, &self.path, self.page).cmp(&(
                !other.confirmed,
                &other.path,
                other.page,
            )))
            .then(start(self).total_cmp(&start(other)))
            .then(bounds(self).cmp(&bounds(other)))
    }
}

impl fmt::Display for Hit {
    /// Everything but the path, on one line for people.
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.relation.name())?;
        if let Some(page) = self.page {
            write!(out, "  page {page}")?;
        }
        if let Some(time) = self.time {
            write!(out, "  {time}")?;
        }
        if self.matched == Some(Matched::Sound) {
            write!(out, "  sound")?;
        }
        if let Some(placement) = self.placement {
            write!(out, "  {placement}")?;
        }
        write!(
            out,
            "  score {:.2}{}",
            self.score,
            if self.confirmed { "" } else { " (unconfirmed)" }
        )
    }
}

/// The area that a query and a picture share.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Placement {
    /// Its upright bounds in the file.
    #[serde(rename = "box")]
    pub bounds: Rect,
    /// Its upright bounds in the query.
    #[serde(rename = "query_box")]
    pub query_bounds: Rect,
    /// Where the top left, top right, bottom right and bottom left of `query_bounds` fall in the file.
    pub corners: [[f64; 2]; 4],
    /// Pixels of the file per pixel of the query.
    pub scale: f64,
    /// Degrees clockwise from 0 up to 360, applied after any mirroring.
    pub angle: f64,
    /// Whether the query must be flipped left to right to fit.
    pub mirrored: bool,
}

impl fmt::Display for Placement {
    /// The box, and whatever sets the copy apart from a plain crop.
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.bounds)?;
        if (self.scale - 1.0).abs() >= 0.005 {
            write!(out, "  scale {:.2}", self.scale)?;
        }
        if self.mirrored {
            write!(out, "  mirrored")?;
        }
        if (1.0..=359.0).contains(&self.angle) {
            write!(out, "  turned {:.0}°", self.angle)?;
        }
        Ok(())
    }
}

/// How a query relates to a file that it was found in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Relation {
    /// Every pixel is the same.
    Identical,
    /// The whole of it, re-encoded or resized.
    Copy,
    /// The query is a part of the file.
    Crop,
    /// The file is a part of the query.
    Inset,
    /// They share a part.
    Overlap,
}

impl Relation {
    /// The word for it in all output.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Identical => "identical",
            Self::Copy => "copy",
            Self::Crop => "crop",
            Self::Inset => "inset",
            Self::Overlap => "overlap",
        }
    }
}

/// Which side of a recording a hit was found in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Matched {
    /// Its frames.
    Picture,
    /// Its sound.
    Sound,
}

/// A file, or its best region, ranked by how much it resembles a query.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Neighbour {
    /// The file.
    #[serde(flatten, serialize_with = "path_field")]
    pub path: PathBuf,
    /// From 0 to 1; lower is better.
    pub distance: f64,
    /// BLAKE3 of the file, in hexadecimal. It orders equal distances, in every index alike.
    pub hash: String,
    /// The region that matched, where the match is not the whole picture.
    #[serde(rename = "box", skip_serializing_if = "Option::is_none")]
    pub bounds: Option<Rect>,
    /// The id of the tree's node that matched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    /// The page, counted from 1, in a file of several pages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<u32>,
    /// The span that matched, in sound and video.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<TimeRange>,
}

impl Neighbour {
    /// This result, in one of the files that have its content.
    pub(crate) fn in_file(self, file: StoredFile) -> Self {
        Self { path: file.shown, hash: blake3::Hash::from(file.content.0).to_string(), ..self }
    }
}
