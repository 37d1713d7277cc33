//! Sound: finding a clip in recordings and soundtracks, and ranking recordings by likeness.
//!
//! A recording is kept as a coarse spectrogram and as [`landmark`]s. A query's landmarks propose
//! places ([`vote`]), and each is checked against the spectrogram ([`search`]). `docs/sound.md`
//! has the method.

mod agreement;
mod column;
mod decode;
mod edit_list;
mod landmark;
mod query;
mod resample;
mod search;
mod similar;
mod slide;
mod spectrum;
mod vote;

pub(crate) use column::Sounds;
pub(crate) use search::{find, pairs};
pub(crate) use similar::{SoundSymbols, rank_within, symbols_of};

/// Samples a second of the one channel that is analysed.
const RATE: u32 = 8000;
