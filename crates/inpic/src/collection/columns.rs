//! What every index keeps. Other columns are filled when a search first needs them.

use crate::fragment::Fragments;
use crate::store::Column;
use crate::{sound, video};

/// The columns of pictures, sound and video, in that order.
pub(crate) fn standard_columns(detail_megapixels: f64) -> Vec<Box<dyn Column>> {
    vec![
        Box::new(Fragments { detail_megapixels }),
        Box::new(sound::Sounds),
        Box::new(video::Videos),
    ]
}
