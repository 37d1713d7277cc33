//! Video: finding a piece of a frame or a clip in videos, and ranking videos by likeness.

mod frames;
mod similar;

pub(crate) use similar::{VideoSymbols, rank_within, symbols_of};
