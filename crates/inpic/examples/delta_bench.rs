//! The timings behind `bench/delta.py` that the command line cannot give. Each prints JSON lines,
//! with seconds of CPU on one thread.
//!
//! - `describe FOLDER COUNT`: decoding a picture, and describing it by each preset.
//! - `crops FOLDER COUNT OUT`: writes the `jomier` trees of random crops, as 189 floats each.
//! - `search TREES QUERIES INDEX...`: the top 10 by each kind of search, with the engine's choice
//!   of index and with these. All must give the answers of a scan.

mod clock;

use std::error::Error;
use std::path::{Path, PathBuf};

use clock::timed;
use inpic::Rect;
use inpic::delta::{Goal, Index, Measure, VectorIndex, VectorSpace, Weights};
use inpic::media::{Source, Tones, files_under};
use serde_json::json;

type Result<T = ()> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const VALUES: usize = 21 * 9;
/// The most pictures that crops are cut from, and the long side that they are shrunk to first.
const CROPPED: (usize, u32) = (10_000, 96);
/// What reads most of the trees is timed on few queries.
const FEW_QUERIES: usize = 4;

fn main() -> Result {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| match arguments[..] {
        ["describe", folder, count] => describe(&sample(folder, count.parse()?)?),
        ["crops", folder, count, out] => crops(folder, count.parse()?, out.as_ref()),
        ["search", trees, queries, ref indexes @ ..] => search(trees, queries, indexes),
        _ => Err("usage: see the top of delta_bench.rs".into()),
    })
}

fn sample(folder: &str, count: usize) -> Result<Vec<PathBuf>> {
    let mut paths = files_under(folder.as_ref())?;
    fastrand::Rng::with_seed(1).shuffle(&mut paths);
    paths.truncate(count);
    Ok(paths)
}

fn describe(paths: &[PathBuf]) -> Result {
    let presets = Measure::presets().map(|(name, _)| Ok((name, Measure::preset(name)?, 0.0)));
    let (mut presets, mut decoding) = (presets.collect::<Result<Vec<_>>>()?, 0.0);
    for path in paths {
        let source = Source::from_bytes(path, std::fs::read(path)?)?;
        let (picture, time) = timed(|| source.picture(Tones::Color));
        let picture = picture?;
        decoding += time;
        for (_, measure, total) in &mut presets {
            let (vectors, time) = timed(|| measure.vectors(picture));
            vectors?;
            *total += time;
        }
    }
    for (preset, _, total) in presets {
        let [decoding, describing] = [decoding, total].map(|time| time / paths.len() as f64);
        println!("{}", json!({ "preset": preset, "decoding": decoding, "describing": describing }));
    }
    Ok(())
}

/// The crops are shuffled, so that those of one picture do not share a block of the index.
fn crops(folder: &str, count: usize, out: &Path) -> Result {
    let (measure, mut random) = (Measure::preset("jomier")?, fastrand::Rng::with_seed(2));
    let paths = sample(folder, count.min(CROPPED.0))?;
    let mut trees = Vec::with_capacity(count);
    for path in &paths {
        let picture = Source::open(path)?.picture(Tones::Color)?.fitted(CROPPED.1).into_owned();
        for _ in 0..count.div_ceil(paths.len()) {
            let [(x, width), (y, height)] = [picture.width(), picture.height()].map(|side| {
                let length = random.u32(side.div_ceil(4)..=side);
                (random.u32(0..=side - length), length)
            });
            trees.push(measure.vectors(&picture.crop(Rect::new(x, y, width, height))?)?);
        }
    }
    random.shuffle(&mut trees);
    Ok(std::fs::write(out, bytemuck::cast_slice(&trees[..count].concat()))?)
}

fn search(trees: &str, queries: &str, indexes: &[&str]) -> Result {
    let read = |path| std::fs::read(path).map(|all| bytemuck::pod_collect_to_vec::<u8, f32>(&all));
    let space = VectorSpace { dimensions: 9, ..VectorSpace::default() };
    let (vectors, queries) = (VectorIndex::new(&space, &read(trees)?)?, read(queries)?);
    let forced = indexes.iter().map(|name| name.parse().map(Some));
    let indexes = [Ok(Some(Index::Scan)), Ok(None)].into_iter().chain(forced);
    let indexes = indexes.collect::<inpic::Result<Vec<_>>>()?;
    let [two, four]: [Weights; 2] = ["00=0.9,01=0.1".parse()?, "000,001,002,003".parse()?];
    for kind in ["global", "pattern", "translated pattern", "sub-image"] {
        let ask = |query, index| {
            let goal = Goal { k: 10, index, ..Goal::default() };
            match kind {
                "global" => vectors.search(query, &goal),
                "pattern" => vectors.search_pattern(query, &two, false, &goal),
                "translated pattern" => vectors.search_pattern(query, &four, true, &goal),
                _ => vectors.search_within(query, 0, &goal),
            }
        };
        let mut scanned = Vec::new();
        for &index in &indexes {
            let is_slow = match index {
                Some(Index::Scan | Index::Nodes) => true,
                Some(Index::RTree | Index::KdTree | Index::Hash) => kind != "global",
                Some(Index::Columns | Index::Sorted) | None => false,
            };
            let asked = queries.chunks(VALUES).take(if is_slow { FEW_QUERIES } else { usize::MAX });
            // The first query builds the index, if it is not built yet.
            let (_, first) = timed(|| ask(&queries[..VALUES], index));
            let (answers, time) =
                timed(|| asked.map(|query| ask(query, index)).collect::<inpic::Result<Vec<_>>>());
            let (matches, work): (Vec<_>, Vec<_>) = answers?.into_iter().unzip();
            if index == Some(Index::Scan) {
                scanned.clone_from(&matches);
            }
            assert_eq!(matches[..scanned.len()], scanned, "{kind} by {index:?}");
            let count = matches.len() as f64;
            let line = json!({
                "search": kind,
                "index": index.map_or("default", Index::name),
                "first": first,
                "time": time / count,
                "settled": work.iter().map(|work| work.settled).sum::<u64>() as f64 / count,
            });
            println!("{line}");
        }
    }
    Ok(())
}
