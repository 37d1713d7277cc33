//! Trains the fragment index's quantiser on folders of pictures:
//!
//! ```sh
//! cargo run --release --example train_codebook -- crates/inpic/src/anchor/codebook.bin FOLDER...
//! ```

use std::error::Error;

use inpic::Plane;
use inpic::media::{Source, Tones, files_under};
use rayon::prelude::*;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let out = arguments.next().ok_or("give the file to write, then folders of pictures")?;
    let folders: Result<Vec<_>, _> = arguments.map(|folder| files_under(folder.as_ref())).collect();
    let files = folders?.concat();
    let pictures = files
        .par_iter()
        .filter_map(|file| Some(Source::open(file).ok()?.picture(Tones::Luma).ok()?.luma()));
    let halve = |plane: &Plane| {
        (plane.height() > 32).then(|| plane.resized(plane.width() / 2, plane.height() / 2))
    };
    let levels = pictures.flat_map_iter(|luma| std::iter::successors(halve(&luma), halve));
    Ok(std::fs::write(out, inpic::train_codebook(levels))?)
}
