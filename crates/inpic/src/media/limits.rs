//! How large an input may be. Each limit is tested before the memory is asked for.

/// The most pixels in a picture, all its pages together.
pub const MAX_PIXELS: u64 = 1_000_000_000;

/// The most pixels in a JPEG XL picture, whose decoder needs 48 bytes for each.
pub const MAX_JPEG_XL_PIXELS: u64 = 250_000_000;

/// The most pages in a picture file.
pub const MAX_PAGES: usize = 10_000;

/// The largest picture file. Sound and video files are streamed, and have no limit.
pub const MAX_PICTURE_BYTES: u64 = 4 << 30;

/// The most bytes taken from a pipe, which must be held in memory.
pub const MAX_PIPED_BYTES: u64 = 1 << 30;

/// How many folders deep a walk goes.
pub const MAX_DEPTH: usize = 256;
