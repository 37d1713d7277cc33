//! The Rust side of `bench/python.py`: `calls DB QUERY PICTURE` makes the call that each line of
//! its input names, and answers with the number of results.

use std::error::Error;
use std::path::PathBuf;

use inpic::delta::Measure;
use inpic::media::{Source, Tones};
use inpic::{Collection, Picture, Scope, find, similar};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [db, query, picture] = &arguments[..] else { return Err("give DB QUERY PICTURE".into()) };
    let (collection, all) = (Collection::open(db)?, Scope::Everything);
    let (finding, ranking) = (find::Options::default(), similar::Options::default());
    let finder = collection.finder(&all, &())?;
    let searcher = collection.similar(&all, &[Source::open(query)?.kind()], &ranking, &())?;
    let decoded = |path| Source::open(path)?.picture(Tones::Color).cloned();
    let (piece, whole, measure) = (decoded(query)?, decoded(picture)?, Measure::default());
    let given = |pixels: &Picture| Source::from_picture("pixels", pixels.clone());

    let call = |name: &str| -> inpic::Result<usize> {
        let open = |path| Source::open(path);
        Ok(match name {
            "Collection.find" => {
                collection.finder(&all, &())?.find(&open(query)?, &finding, &())?.hits.len()
            }
            "Finder.find" => finder.find(&open(query)?, &finding, &())?.hits.len(),
            "Searcher.similar" => searcher.search(&open(query)?, &())?.neighbours.len(),
            "locate, files" => find::locate(&open(query)?, &open(picture)?, &finding, &())?.len(),
            "locate, arrays" => find::locate(&given(&piece), &given(&whole), &finding, &())?.len(),
            "distance, arrays" => measure.compare(&piece, &whole)?.nodes.len(),
            _ => return Err(inpic::Error::Invalid(format!("there is no call {name:?}"))),
        })
    };
    for line in std::io::stdin().lines() {
        let line = line?;
        let (times, name) = line.split_once(' ').ok_or("give a count and a call")?;
        let results: inpic::Result<usize> = (0..times.parse()?).map(|_: u32| call(name)).sum();
        println!("{}", results?);
    }
    Ok(())
}
