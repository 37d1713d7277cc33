//! What a node of a tree says about its region.

mod maps;

pub(crate) use maps::{BACKGROUND, COLOR_BINS, LBP_BINS, color_map, lbp_map};
