//! The timings behind `bench/delta.py` that the command line cannot give. Each prints JSON lines,
//! with milliseconds of CPU on one thread.
//!
//! - `describe FOLDER COUNT PRESET...`: decoding a picture, and describing it by each preset.
//! - `crops FOLDER COUNT OUT`: writes the `jomier` trees of random crops, as 189 floats each.
//! - `search TREES QUERIES`: the top 10 for each query, by every index and kind of search.

use std::error::Error;
use std::hint::black_box;
use std::path::{Path, PathBuf};

use std::time::Instant;
use inpic::Rect;
use inpic::delta::{Goal, Index, Measure, VectorIndex, VectorSpace, Weights};
use inpic::media::{Source, Tones, files_under};
use serde_json::json;

type Result<T = ()> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const VALUES: usize = 21 * 9;
const CROPS_A_PICTURE: usize = 100;
/// The scan is slow enough to be timed on few queries.
const FEW_QUERIES: usize = 5;

fn main() -> Result {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| match arguments[..] {
        ["describe", folder, count, ref presets @ ..] => describe(&sample(folder, count.parse()?)?, presets),
        ["crops", folder, count, out] => crops(folder, count.parse()?, out.as_ref()),
        ["search", trees, queries] => search(trees, queries),
        _ => Err("usage: see the top of delta_bench.rs".into()),
    })
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    let done = black_box(work());
    (done, start.elapsed().as_secs_f64() * 1e3)
}

fn sample(folder: &str, count: usize) -> Result<Vec<PathBuf>> {
    let mut paths = files_under(folder.as_ref())?;
    fastrand::Rng::with_seed(1).shuffle(&mut paths);
    paths.truncate(count);
    Ok(paths)
}

fn describe(paths: &[PathBuf], presets: &[&str]) -> Result {
    let measures = presets.iter().map(|name| Measure::preset(name)).collect::<inpic::Result<Vec<_>>>()?;
    let (mut decoding, mut describing) = (0.0, vec![0.0; measures.len()]);
    for path in paths {
        let source = Source::from_bytes(path, std::fs::read(path)?)?;
        let (picture, time) = timed(|| source.picture(Tones::Color));
        let picture = picture?;
        decoding += time;
        for (measure, total) in measures.iter().zip(&mut describing) {
            let (vectors, time) = timed(|| measure.vectors(picture));
            vectors?;
            *total += time;
        }
    }
    let count = paths.len() as f64;
    for (preset, total) in presets.iter().zip(describing) {
        println!("{}", json!({ "preset": preset, "decode_ms": decoding / count, "describe_ms": total / count }));
    }
    Ok(())
}

/// The crops are shuffled, so that those of one picture do not share a block of the index.
fn crops(folder: &str, count: usize, out: &Path) -> Result {
    let (measure, mut random) = (Measure::preset("jomier")?, fastrand::Rng::with_seed(2));
    let paths = sample(folder, if count < 10_000 { count } else { count / CROPS_A_PICTURE })?;
    let mut trees = Vec::with_capacity(count);
    for path in &paths {
        let picture = Source::open(path)?.picture(Tones::Color)?.fitted(96).into_owned();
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

fn search(trees: &str, queries: &str) -> Result {
    let read = |path| std::fs::read(path).map(|bytes| bytemuck::pod_collect_to_vec::<u8, f32>(&bytes));
    let space = VectorSpace { dimensions: 9, ..VectorSpace::default() };
    let (vectors, queries) = (VectorIndex::new(&space, &read(trees)?)?, read(queries)?);
    let queries: Vec<_> = queries.chunks(VALUES).collect();
    let [two_cells, four_cells]: [Weights; 2] = ["00=0.9,01=0.1".parse()?, "000,001,002,003".parse()?];
    for kind in ["global", "pattern", "translated pattern", "sub-image"] {
        let ask = |query, index| {
            let goal = Goal { k: 10, index, ..Goal::default() };
            match kind {
                "global" => vectors.search(query, &goal),
                "pattern" => vectors.search_pattern(query, &two_cells, false, &goal),
                "translated pattern" => vectors.search_pattern(query, &four_cells, true, &goal),
                _ => vectors.search_within(query, 0, &goal),
            }
        };
        let mut scanned = Vec::new();
        let others = Index::ALL.into_iter().filter(|&index| index != Index::Scan).map(Some);
        for index in [Some(Index::Scan), None].into_iter().chain(others) {
            let on_root = matches!(index, Some(Index::RTree | Index::KdTree | Index::Hash));
            if on_root && kind != "global" {
                continue;
            }
            let is_quick = index.is_none() || kind == "global" && !matches!(index, Some(Index::Scan | Index::Nodes));
            let queries = &queries[..queries.len().min(if is_quick { usize::MAX } else { FEW_QUERIES })];
            let (first, first_ms) = timed(|| ask(queries[0], index));
            first?;
            let (answers, time) = timed(|| queries.iter().map(|query| ask(query, index)).collect::<inpic::Result<Vec<_>>>());
            let (matches, work): (Vec<_>, Vec<_>) = answers?.into_iter().unzip();
            if index == Some(Index::Scan) {
                scanned.clone_from(&matches);
            }
            assert_eq!(matches[..scanned.len()], scanned, "{kind} by {index:?}");
            let count = queries.len() as f64;
            let line = json!({
                "search": kind,
                "index": index.map_or("default", Index::name),
                "first_ms": first_ms,
                "query_ms": time / count,
                "settled": work.iter().map(|work| work.settled).sum::<u64>() as f64 / count,
                "survivors": work[0].survivors,
            });
            println!("{line}");
        }
    }
    Ok(())
}
