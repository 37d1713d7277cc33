//! Indexing, through the binary.

mod common;

use common::{Scratch, photo};

#[test]
fn a_second_run_finds_nothing_changed() {
    let scratch = Scratch::new();
    scratch.save("photos/a.jpg", &photo(1, 320, 240));
    scratch.run(&["index", "photos"]).exits(0).says("1 file indexed");
    scratch.run(&["index", "photos"]).exits(0).says("nothing changed");
}
