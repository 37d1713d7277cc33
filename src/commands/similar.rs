//! `inpic similar`.

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use inpic::delta::{Filter, Goal, Index, Moves, Pattern, PerNode};
use inpic::media::{Kind, Source, Tones, write_png};
use inpic::similar::{Answer, Borrowed, Example, Options, Within};
use inpic::within::contact_sheet;
use inpic::{Neighbour, Rect, Scope};
use rayon::prelude::*;

use super::measure::MeasureFlags;
use crate::shell::{Common, Limit, Output, Queries, Session, Status, print};

const EXAMPLES: &str = "\
Examples:
  inpic similar beach.jpg photos                           The 20 that look most like it
  inpic similar beach.jpg --like b.jpg --unlike c.jpg      Learn from good and bad results
  inpic similar beach.jpg --weights 00=0.9,01=0.1          Only the top two quadrants count
  inpic similar a.jpg --region 0,0,200,150 --moves translate   These cells, anywhere on the grid
  inpic similar sky.png photos --within --show sheet.png   The best region of each picture
  inpic similar logo.png shapes --preset silhouette        By outline, however it is turned
  inpic similar --preset lu --depth 3 --print-measure      A measure file to edit";

/// Rank files, or regions of files, by how much they resemble a query
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A picture, sound or video; a folder of them; or - for standard input
    #[arg(required_unless_present = "print_measure")]
    query: Option<PathBuf>,
    /// Files and folders to search [default: everything in the index]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The greatest distance to report, from 0 to 1
    #[arg(long, value_name = "DISTANCE", allow_negative_numbers = true)]
    threshold: Option<f64>,
    /// Use this part of the query: its cells as a pattern, or with --within its pixels
    #[arg(long, value_name = "X,Y,W,H")]
    region: Option<Rect>,
    /// A good result, to learn from. Repeatable
    #[arg(long, value_name = "FILE")]
    like: Vec<PathBuf>,
    /// A bad result, to learn from and leave out. Repeatable
    #[arg(long, value_name = "FILE")]
    unlike: Vec<PathBuf>,
    /// Which pictures are dropped early: exact (only those proved too far), paper (can lose
    /// results) or none
    #[arg(long, value_name = "NAME", default_value = "exact")]
    filter: Filter,
    /// Force an index: columns, sorted, scan, rtree, kdtree, hash or nodes. All give the same answer
    #[arg(long, value_name = "NAME")]
    index: Option<Index>,
    /// Draw the query and its first 20 results
    #[arg(long, value_name = "FILE.png")]
    show: Option<PathBuf>,
    /// Print the measure as TOML, and do not search
    #[arg(long)]
    print_measure: bool,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    measure: MeasureFlags,
    #[command(flatten)]
    pattern: PatternFlags,
    #[command(flatten)]
    inside: WithinFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Patterns")]
struct PatternFlags {
    /// How the cells may move, all together: any of translate,rotate,mirror
    #[arg(long, value_name = "MOVES")]
    moves: Option<Moves>,
    /// The greatest distance of single cells, such as 00=0.1,01=0.3
    #[arg(long, value_name = "CELLS")]
    cell_thresholds: Option<PerNode>,
    /// Take a cell from another picture: `00 sky.jpg`, or `00=03 sky.jpg` to put its cell 03 at 00.
    /// Repeatable
    #[arg(long, num_args = 2, value_names = ["CELL", "FILE"])]
    borrow: Vec<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Inside files")]
struct WithinFlags {
    /// Search inside files: every window of the query's size (exact, brute, or the approximate gvn,
    /// vn and pm), or every node of the measure's tree (nodes) [default: exact]
    #[arg(long, value_name = "HOW", num_args = 0..=1, require_equals = true, default_missing_value = "exact")]
    within: Option<Within>,
    /// With --within=nodes, try only nodes that have this many levels below them
    #[arg(long, value_name = "N", requires = "within")]
    min_depth: Option<usize>,
    /// Keep the place that gvn, vn or pm ends at, without moving to a better one nearby
    #[arg(long, requires = "within")]
    no_refine: bool,
    /// gvn gives a file up unless the whole query scores below this
    #[arg(long, value_name = "DISTANCE", requires = "within")]
    query_threshold: Option<f64>,
    /// gvn tries only places where the query's largest node scores below this
    #[arg(long, value_name = "DISTANCE", requires = "within")]
    representative_threshold: Option<f64>,
}

impl WithinFlags {
    /// A search of windows takes the flags of `measure` that it has a meaning for.
    fn get(&self, measure: &mut MeasureFlags) -> anyhow::Result<Option<Within>> {
        let Some(Within::Windows(mut options)) = self.within else {
            let thresholds = self.query_threshold.or(self.representative_threshold);
            ensure!(
                !self.no_refine && thresholds.is_none(),
                "--no-refine and gvn's thresholds do not apply to --within=nodes"
            );
            return Ok(self
                .within
                .map(|_| Within::Nodes { min_depth: self.min_depth.unwrap_or(0) }));
        };
        ensure!(self.min_depth.is_none(), "--min-depth applies only to --within=nodes");
        let features: Vec<_> = measure.feature.drain(..).map(|feature| feature.name()).collect();
        if !features.is_empty() {
            options.features = features.join(",").parse()?;
        }
        options.level = measure.depth.take();
        options.search.tolerance = measure.tolerance.take().unwrap_or(0.0);
        options.search.refine = !self.no_refine;
        options.search.query_threshold = self.query_threshold;
        options.search.representative_threshold = self.representative_threshold;
        Ok(Some(Within::Windows(options)))
    }
}

impl Args {
    fn options(&self) -> anyhow::Result<Options> {
        let mut measure = self.measure.clone();
        let within = self.inside.get(&mut measure)?;
        let k = self.limit.get().unwrap_or(Goal::default().k);
        let PatternFlags { moves, cell_thresholds, borrow } = &self.pattern;
        let borrowed = borrow.as_chunks().0.iter().map(|[cell, path]| {
            let cell = cell.to_string_lossy();
            let (at, from) = cell.split_once('=').unwrap_or((&cell, &cell));
            Ok(Borrowed { at: at.into(), from: from.into(), picture: example(path)? })
        });
        let examples = |paths: &[PathBuf]| {
            paths.par_iter().map(|path| example(path)).collect::<inpic::Result<_>>()
        };
        Ok(Options {
            measure: measure.get()?,
            goal: Goal { k, threshold: self.threshold, filter: self.filter, index: self.index },
            within,
            region: self.region,
            pattern: Pattern {
                thresholds: cell_thresholds.clone().unwrap_or_default(),
                moves: moves.unwrap_or_default(),
            },
            borrowed: borrowed.collect::<inpic::Result<_>>()?,
            like: examples(&self.like)?,
            unlike: examples(&self.unlike)?,
        })
    }
}

fn example(path: &Path) -> inpic::Result<Example> {
    Example::new(&Source::open(path)?)
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let Some(query) = args.query.as_ref().filter(|_| !args.print_measure) else {
        return print(args.measure.get()?.to_string()).map(|()| Status::Success);
    };
    let session = Session::start(&args.common);
    let (options, queries) = (args.options()?, Queries::open(query)?);
    let kinds: Vec<Kind> = match &queries {
        Queries::One(source) => vec![source.kind()],
        Queries::Batch(paths) => {
            paths.par_iter().filter_map(|path| Some(Source::open(path).ok()?.kind())).collect()
        }
    };
    if args.show.is_some() && (queries.is_batch() || kinds != [Kind::Picture]) {
        bail!("--show draws the results of one picture, not of a folder or a recording");
    }
    let scope = Scope::of(&args.paths);
    let searcher = session.collection(&scope)?.similar(&scope, &kinds, &options, &session)?;
    queries.run(&session, args.output, &|source, lines| {
        // A batch counts its queries on the bar, which a search must not take over.
        let answer = searcher.search(source, if queries.is_batch() { &() } else { &session })?;
        report(&answer, &session);
        let by_threshold = args.threshold.is_some() && args.limit.get().is_none();
        if by_threshold && !queries.is_batch() && answer.neighbours.len() == options.goal.k {
            session.warn("more may lie within the threshold; -k raises the number printed");
        }
        for neighbour in &answer.neighbours {
            lines.result(&neighbour.path, neighbour, || details(neighbour));
        }
        if let Some(path) = &args.show {
            let whole = source.picture(Tones::Color)?;
            let part = args.region.map(|region| whole.crop(region)).transpose()?;
            let sheet = contact_sheet(part.as_ref().unwrap_or(whole), &answer.neighbours)?;
            write_png(&sheet, path)?;
        }
        Ok(Status::of_search(!answer.neighbours.is_empty(), answer.is_complete()))
    })
}

fn report(answer: &Answer, session: &Session) {
    answer.unread.iter().for_each(|cause| session.warn(cause));
    if session.wants_stats() {
        answer.stats.to_string().lines().for_each(|line| session.warn(line));
    }
}

fn details(neighbour: &Neighbour) -> String {
    let Neighbour { distance, bounds, node, page, time, .. } = neighbour;
    let parts = [
        Some(format!("{distance:.4}")),
        page.map(|page| format!("page {page}")),
        time.map(|time| format!("{:.2}-{:.2} s", time.start, time.end)),
        node.as_ref().map(|node| format!("node {node}")),
        bounds.map(|Rect { x, y, width, height }| format!("{width}×{height} at {x},{y}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("  ")
}
