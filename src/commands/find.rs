//! `inpic find`.

use std::path::PathBuf;
use std::sync::Mutex;

use inpic::find::{self, Found, Options, SHOWN_HITS, Scan, Stats};
use inpic::media::{Source, Tones, write_png};
use inpic::{Hit, Picture, Rect, Scope};

use crate::shell::{Common, Limit, Output, Queries, Session, Status, counted};

const EXAMPLES: &str = "\
Examples:
  inpic find piece.png ~/Pictures           Which picture is this from, and where in it?
  inpic find crops/ --json                  Every file in crops/, against the whole index
  inpic find page.png --region 40,90,300,200 --show hits.png
  inpic find logo.png ads/ --files-without-match
  inpic find jingle.wav podcasts/           When is it heard?

Exit codes: 0 a hit, 1 none, 2 an error, 3 none, but some files could not be searched.";

/// Find the files that contain a piece of a picture, sound or video, and where
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A file, `-` for standard input, or a folder in which each file is a query
    query: PathBuf,
    /// Files and folders to search, indexed first if need be [default: the whole index]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Use this part of the query, in pixels
    #[arg(long, value_name = "X,Y,W,H")]
    region: Option<Rect>,
    /// When to scan the files' own pixels for pieces that the index cannot hold
    #[arg(long, value_name = "auto|always|never", default_value = "auto")]
    scan: Scan,
    /// Whether a copy in other colours is a match
    #[arg(long, value_enum, default_value = "any")]
    color: Color,
    /// Leave out hits that score less, from 0 to 1
    #[arg(long, value_name = "S", default_value_t = 0.0)]
    min_score: f64,
    /// Print the files that do not contain the query
    #[arg(long, conflicts_with = "show")]
    files_without_match: bool,
    /// Draw the first 20 hits beside their queries
    #[arg(long, value_name = "FILE.png")]
    show: Option<PathBuf>,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq, Eq)]
enum Color {
    Any,
    Strict,
}

/// What the queries of one run add up to.
#[derive(Default)]
struct Totals {
    queries: u32,
    stats: Stats,
    /// The first queries by name, with their hits.
    to_show: Vec<(PathBuf, Picture, Vec<Hit>)>,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let session = Session::start(&args.common);
    let queries = Queries::open(&args.query)?;
    let scope = Scope::of(&args.paths);
    let finder = session.collection(&scope)?.finder(&scope, &session)?;
    let options = Options {
        region: args.region,
        scan: args.scan,
        strict_color: args.color == Color::Strict,
        min_score: args.min_score,
        limit: args.limit.get().filter(|_| !args.files_without_match),
    };
    let totals = Mutex::new(Totals::default());
    let status = queries.run(&session, args.output, &|query, lines| {
        let found =
            finder.find(query, &options, if queries.is_batch() { &() } else { &session })?;
        totals.lock().unwrap().add(query, &found, args.show.is_some());
        if args.files_without_match {
            let files = finder.files_without(query, &found)?;
            warn_if_incomplete(&session, query, &found);
            for path in files.iter().take(args.limit.get().unwrap_or(usize::MAX)) {
                lines.result(path, &inpic::JsonPath { key: "path", path }, String::new);
            }
            return Ok(Status::of_search(!files.is_empty(), found.is_complete()));
        }
        for hit in &found.hits {
            lines.result(&hit.path, hit, || hit.to_string());
        }
        warn_if_incomplete(&session, query, &found);
        if found.hits.is_empty() && found.is_complete() && args.output.is_text() {
            session.warn(format!("{}: no match", query.name().display()));
        }
        Ok(Status::of_search(!found.hits.is_empty(), found.is_complete()))
    })?;
    let totals = totals.into_inner().unwrap();
    totals.report(&session);
    if let Some(path) = &args.show {
        if totals.to_show.is_empty() {
            session.warn(format!(
                "{}: not written, as there is no hit of a picture to draw",
                path.display()
            ));
        } else {
            let hits = totals
                .to_show
                .iter()
                .flat_map(|(_, query, hits)| hits.iter().map(move |hit| (query, hit)));
            write_png(&find::show(hits), path)?;
        }
    }
    Ok(status)
}

fn warn_if_incomplete(session: &Session, query: &Source, found: &Found) {
    let name = query.name().display();
    if !found.unscanned.is_empty() {
        let files = counted(found.unscanned.len() as u64, "file");
        session.warn(format!("{name}: {files} not scanned for a piece this small; the same command with `--scan always` covers all that can be read"));
    }
    if found.undescribed > 0 {
        session.warn(format!(
            "{name}: {} not searched; `inpic info` says why",
            counted(found.undescribed, "file")
        ));
    }
}

impl Totals {
    fn add(&mut self, query: &Source, found: &Found, show: bool) {
        self.queries += 1;
        self.stats += found.stats;
        if let Some(Ok(picture)) =
            (show && !found.hits.is_empty()).then(|| query.picture(Tones::Color))
        {
            let place = self.to_show.partition_point(|other| other.0.as_path() < query.name());
            self.to_show.insert(place, (query.name().into(), picture.clone(), found.hits.clone()));
            self.to_show.truncate(SHOWN_HITS);
        }
    }

    fn report(&self, session: &Session) {
        let Stats { reading, probes, aligned, decoded, decoding, scanned, scanning } = self.stats;
        session.stat(
            "queries",
            format!("{}, read in {:.1} ms", self.queries, reading.as_secs_f64() * 1e3),
        );
        session.stat("anchors looked up", probes);
        session.stat("proposals aligned", aligned);
        session.stat(
            "files decoded to confirm",
            format!("{decoded}, in {:.1} ms", decoding.as_secs_f64() * 1e3),
        );
        session.stat(
            "pictures scanned",
            format!("{scanned}, in {:.1} ms", scanning.as_secs_f64() * 1e3),
        );
    }
}
