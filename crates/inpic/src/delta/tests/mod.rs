//! Values worked out by hand, and properties that every measure and index must have.

mod examples;
mod properties;

use super::*;
use crate::Picture;

/// A measure from the lines of a file, with `;` between them.
fn measure(text: &str) -> Measure {
    text.replace(';', "\n").parse().unwrap()
}

fn probe(
    measure: &Measure,
    query: &Picture,
    plan: impl Fn(&Ruler) -> crate::Result<Plan>,
) -> (Recipe, Probe) {
    let (recipe, ruler) = measure.compile().unwrap();
    let probe = Probe::of_pictures(&recipe, &ruler, &plan(&ruler).unwrap(), &[query]).unwrap();
    (recipe, probe)
}

fn moved(moves: &str) -> Pattern {
    Pattern { moves: moves.parse().unwrap(), ..Pattern::default() }
}
