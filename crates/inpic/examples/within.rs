//! The measuring half of `bench/within.py`: plants clips in pictures, searches each picture in
//! memory by every method, and prints one CSV row a search.
//!
//! `within PLAN`, where PLAN is the JSON of [`Plan`].

mod clock;

use std::collections::HashMap;
use std::error::Error;
use std::io::Write;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use inpic::ktree::{Array, Items, Match, Method, Outcome, Query, SearchOptions};
use inpic::media::{Source, Tones, encode_jpeg, encode_png};
use inpic::within::{Features, Options, query_symbols, stored_tree, symbols};
use inpic::{Channels, Picture, Rect};
use rayon::prelude::*;
use serde::Deserialize;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

#[derive(Deserialize)]
struct Plan {
    clips: Vec<PathBuf>,
    /// Each picture, and where to write it once it is planted.
    pictures: Vec<(PathBuf, Option<PathBuf>)>,
    /// With a quality, only every other picture is planted, and all go through JPEG.
    jpeg: Option<u8>,
    /// The searches to make, each with the number of pictures to make it on.
    searches: HashMap<String, usize>,
    threshold: f64,
    seed: u64,
}

struct Clip {
    picture: Picture,
    both: Query,
    /// For colour alone, and for texture alone.
    apart: [Query; 2],
    levels: Vec<Query>,
}

/// One picture, as a search sees it.
struct Indexed {
    symbols: Array,
    tree: Vec<u8>,
}

impl Items for Indexed {
    fn count(&self) -> usize {
        1
    }

    fn tree(&self, _: usize) -> inpic::Result<&[u8]> {
        Ok(&self.tree)
    }

    fn samples(&self, _: usize, at: &[usize], shape: &[usize]) -> inpic::Result<Option<Array>> {
        self.symbols.crop(at, shape).map(Some)
    }
}

fn main() -> Result<()> {
    let plan = std::env::args_os().nth(1).ok_or("usage: within PLAN")?;
    let plan: Plan = serde_json::from_slice(&std::fs::read(plan)?)?;
    let clips: Vec<Clip> = plan.clips.iter().map(|path| Clip::open(path)).collect::<Result<_>>()?;
    println!("search,picture,clip,planted_x,planted_y,x,y,distance,microseconds,comparisons");
    (0..plan.pictures.len()).into_par_iter().try_for_each(|number| {
        let rows = measure(&plan, &clips, number)?;
        Ok(std::io::stdout().write_all(&rows)?)
    })
}

impl Clip {
    fn open(path: &Path) -> Result<Self> {
        let picture = read(&Source::open(path)?)?;
        let symbols = query_symbols(&picture)?;
        let query = |features, level| {
            Query::new(&symbols, &Options { features, level, ..Options::default() }.for_query())
        };
        let levels = (0..=5).map(|level| query(Features::ColorTexture, Some(level)));
        Ok(Self {
            both: query(Features::ColorTexture, None)?,
            apart: [query(Features::Color, None)?, query(Features::Texture, None)?],
            levels: levels.collect::<inpic::Result<_>>()?,
            picture,
        })
    }
}

fn read(source: &Source) -> inpic::Result<Picture> {
    Ok(source.picture(Tones::Color)?.to_rgb([255; 3]).into_owned())
}

/// The rows of one picture: none if it cannot be read or has no room for the clips.
fn measure(plan: &Plan, clips: &[Clip], number: usize) -> Result<Vec<u8>> {
    let (path, out) = &plan.pictures[number];
    let Ok(mut picture) = Source::open(path).and_then(|source| read(&source)) else {
        return Ok(Vec::new());
    };
    let mut random = Rng::with_seed(plan.seed << 32 | number as u64);
    let Some(mut places) = (0..200).find_map(|_| places(&picture, clips, &mut random)) else {
        return Ok(Vec::new());
    };
    if plan.jpeg.is_some() && number % 2 == 1 {
        places.clear();
    }
    picture = plant(picture, clips, &places)?;
    let jpeg = plan.jpeg.map(|quality| encode_jpeg(&picture, quality)).transpose()?;
    if let Some(out) = out {
        std::fs::write(out, jpeg.clone().map_or_else(|| encode_png(&picture), Ok)?)?;
    }
    if let Some(jpeg) = jpeg {
        picture = read(&Source::from_bytes(path, jpeg)?)?;
    }
    let symbols = symbols(&picture, picture.bounds())?;
    let indexed = Indexed { tree: stored_tree(&symbols)?, symbols };

    let mut rows = Vec::new();
    for (which, clip) in clips.iter().enumerate() {
        let planted = places.get(which).map_or("-1,-1".into(), |at| format!("{},{}", at.x, at.y));
        let mut row = |name: &str, search: &dyn Fn() -> inpic::Result<Outcome>| -> Result<()> {
            if plan.searches.get(name).is_none_or(|&pictures| number >= pictures) {
                return Ok(());
            }
            let (outcome, seconds) = clock::timed(search);
            let Outcome { matches, work } = outcome?;
            let (time, comparisons) = (1e6 * seconds, work.comparisons());
            let found = matches.first().map_or("-1,-1,inf".into(), |found| {
                format!("{},{},{}", found.origin[1], found.origin[0], found.distance)
            });
            Ok(writeln!(rows, "{name},{number},{which},{planted},{found},{time:.1},{comparisons}")?)
        };
        let by = |method| SearchOptions { method, ..SearchOptions::default() };
        let limited = |method| SearchOptions { threshold: Some(plan.threshold), ..by(method) };
        row("exact", &|| clip.both.search(&indexed, &limited(Method::Exact)))?;
        // Shuffled, since whichever comes first finds the tree out of the cache.
        let mut greedy = [Method::Gvn, Method::Pm, Method::Vn];
        random.shuffle(&mut greedy);
        for method in greedy {
            let printed = SearchOptions { refine: false, ..by(method) };
            row(&format!("{method} unrefined"), &|| clip.both.search(&indexed, &printed))?;
            row(method.name(), &|| clip.both.search(&indexed, &by(method)))?;
        }
        row("brute", &|| clip.both.search(&indexed, &limited(Method::Brute)))?;
        for (level, query) in clip.levels.iter().enumerate() {
            for method in [Method::Exact, Method::Gvn] {
                row(&format!("{method} {level}"), &|| query.search(&indexed, &by(method)))?;
            }
        }
        row("join best", &|| join(clip, &indexed, plan.threshold, 1))?;
        row("join all", &|| join(clip, &indexed, plan.threshold, usize::MAX))?;
    }
    Ok(rows)
}

/// A random place for each clip, unless two of them overlap.
fn places(picture: &Picture, clips: &[Clip], random: &mut Rng) -> Option<Vec<Rect>> {
    let mut places: Vec<Rect> = Vec::new();
    for size in clips.iter().map(|clip| clip.picture.bounds()) {
        let x = random.u32(..=picture.width().checked_sub(size.width)?);
        let y = random.u32(..=picture.height().checked_sub(size.height)?);
        let place = Rect { x, y, ..size };
        if places.iter().any(|other| other.intersection(&place).area() > 0) {
            return None;
        }
        places.push(place);
    }
    Some(places)
}

fn plant(picture: Picture, clips: &[Clip], places: &[Rect]) -> inpic::Result<Picture> {
    let (width, height) = (picture.width(), picture.height());
    let mut data = picture.into_vec();
    for (clip, place) in clips.iter().zip(places) {
        for (y, row) in (place.y..).zip(clip.picture.data().chunks(3 * place.width as usize)) {
            data[3 * (y * width + place.x) as usize..][..row.len()].copy_from_slice(row);
        }
    }
    Picture::new(width, height, Channels::Rgb, data)
}

/// Searches for each feature alone and joins the answers by place. A mean within the threshold
/// needs each distance within twice that. Single best windows join if they mostly overlap.
fn join(clip: &Clip, indexed: &Indexed, threshold: f64, per_item: usize) -> inpic::Result<Outcome> {
    let options =
        SearchOptions { threshold: Some(2.0 * threshold), per_item, ..SearchOptions::default() };
    let [colors, textures] = clip.apart.each_ref().map(|query| query.search(indexed, &options));
    let (mut outcome, textures) = (colors?, textures?);
    outcome.work += textures.work;
    let window = |found: &Match| Rect {
        x: found.origin[1] as u32,
        y: found.origin[0] as u32,
        ..clip.picture.bounds()
    };
    let by_place: HashMap<Rect, f64> =
        outcome.matches.iter().map(|m| (window(m), m.distance)).collect();
    let color_at = |place: Rect| match &outcome.matches[..] {
        [best] if per_item == 1 => (window(best).iou(&place) >= 0.5).then_some(best.distance),
        _ => by_place.get(&place).copied(),
    };
    let joined = textures.matches.into_iter().filter_map(|found| {
        Some(Match { distance: (found.distance + color_at(window(&found))?) / 2.0, ..found })
    });
    let best = joined.min_by(|a, b| a.distance.total_cmp(&b.distance));
    Ok(Outcome { matches: best.into_iter().collect(), work: outcome.work })
}
