//! Video: finding a piece of a frame or a clip in videos, and ranking videos by likeness.
//!
//! The index keeps some frames as it keeps pictures ([`column`]) and a small signature of every
//! frame ([`track`]). A picture is placed on kept frames and settled on decoded ones ([`piece`]); a
//! clip is placed on a kept frame and timed by the signatures ([`clip`]). `docs/video.md` has the
//! method.

mod clip;
mod column;
mod follow;
mod frames;
mod grid;
mod look;
mod moment;
mod overlay;
mod piece;
mod similar;
mod site;
mod track;

pub(crate) use clip::{find_clip, pairs};
pub(crate) use column::Videos;
pub(crate) use frames::frame_at;
pub(crate) use piece::find_picture;
pub(crate) use similar::{VideoSymbols, rank_within, symbols_of};
