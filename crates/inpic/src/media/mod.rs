//! Files and bytes as media: what they are, and their pixels.
//!
//! A [`Source`] is known by its content, never by its name. Pictures come out as they are
//! displayed: upright, 8 bits a channel, in sRGB.

mod budget;
mod color;
mod decode;
mod depth;
mod encode;
mod fax;
mod ffmpeg;
mod format;
mod heif;
mod ifd;
mod jpeg;
mod jxl;
mod limits;
mod raster;
mod raw;
mod sniff;
mod source;
mod tiff;
pub(crate) mod walk;

pub(crate) use budget::{Budget, Share};
pub use encode::{encode_jpeg, encode_png, write_png};
pub(crate) use ffmpeg::Ffmpeg;
pub(crate) use format::has_media_name;
pub use format::{Format, Kind};
pub use limits::*;
pub use source::{Reader, Source, Tones};
pub use walk::files_under;
