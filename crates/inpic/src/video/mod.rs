//! Video: finding a piece of a frame or a clip in videos, and ranking videos by likeness.
//!
//! The index keeps some frames as it keeps pictures, sketches of others ([`mod@column`]) and a small
//! signature of every frame ([`track`]). A picture is placed on kept frames and settled on decoded
//! ones ([`piece`]); a clip is placed on a kept frame and timed by the signatures ([`clip`]). What
//! the index cannot place is sought by its broad tones ([`scour`]). `docs/video.md` has the method.

mod chooser;
mod clip;
mod column;
mod follow;
mod frames;
mod glance;
mod grid;
mod look;
mod moment;
mod overlay;
mod piece;
mod scour;
mod similar;
mod site;
mod track;

pub(crate) use clip::{find_clip, pairs};
pub(crate) use column::Videos;
pub(crate) use frames::frame_at;
pub(crate) use piece::find_picture;
pub(crate) use similar::{VideoSymbols, rank_within, symbols_of};
