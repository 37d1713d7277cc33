//! `inpic dupes`.

use std::collections::HashSet;
use std::path::PathBuf;

use inpic::dupes::{self, Dupes, Group, Options, Pair};
use inpic::media::write_png;
use inpic::{Relation, Scope};

use crate::shell::{Common, Lines, Output, Session, Status, counted, safe_path};

const EXAMPLES: &str = "\
Examples:
  inpic dupes ~/Pictures                    Groups of copies and crops, the best original first
  inpic dupes ~/Pictures --show pairs.png   The same, with the pairs drawn side by side
  inpic dupes test/ --against train/ -l     Which test pictures are in the training set too?
  inpic dupes figures/ --repeats            Is a panel used twice in one figure?

No file is ever deleted, moved or changed.
Exit codes: 0 a pair, 1 none, 2 an error, 3 none, but some files could not be searched.";

/// Find the files that share content with each other: copies, crops and overlaps
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Files and folders to compare, indexed first if need be [default: the whole index]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Report only pairs with one file in PATH and the other here; may be repeated
    #[arg(long, value_name = "PATH")]
    against: Vec<PathBuf>,
    /// Find parts that occur twice inside one picture, instead of pairs of files
    #[arg(long, conflicts_with = "against")]
    repeats: bool,
    /// The least share of the smaller file that a pair has in common, from 0 to 1
    /// [default: 0.25; with --repeats 0.01]
    #[arg(long, value_name = "SHARE")]
    min_shared: Option<f64>,
    /// Draw the first 20 pairs side by side and aligned
    #[arg(long, value_name = "FILE.png")]
    show: Option<PathBuf>,
    /// Print at most this many groups, the largest first
    #[arg(short = 'k', long, value_name = "N")]
    limit: Option<std::num::NonZeroUsize>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let session = Session::start(&args.common);
    let mut found = search(args, &session)?;
    session.end_stage();
    report(args, &session, &found);
    found.groups.truncate(args.limit.map_or(usize::MAX, usize::from));

    let mut lines = Lines::new(args.output);
    for (number, group) in found.groups.iter().enumerate() {
        if args.output.json {
            group.pairs.iter().for_each(|pair| lines.json(pair));
        } else if args.repeats || !args.against.is_empty() {
            for pair in &group.pairs {
                lines.result(&pair.query, pair, || details(pair));
            }
        } else if args.output.is_text() {
            if number > 0 {
                lines.text("");
            }
            outline(group, &mut lines);
        } else {
            group.files.iter().for_each(|file| lines.path(file));
        }
        lines.print()?;
    }
    if let Some(path) = &args.show {
        match dupes::show(found.groups.iter().flat_map(telling_pairs)) {
            Some(sheet) => write_png(&sheet, path)?,
            None => session.warn(format!(
                "{}: not written, as there is no pair of pictures to draw",
                path.display()
            )),
        }
    }
    Ok(Status::of_search(!found.groups.is_empty(), found.unsearched == 0))
}

fn search(args: &Args, session: &Session) -> inpic::Result<Dupes> {
    let (scope, options) = (Scope::of(&args.paths), Options { min_shared: args.min_shared });
    let collection = session.collection(&match scope {
        Scope::Everything => Scope::Everything,
        Scope::Paths(_) => Scope::of(&[&args.paths[..], &args.against].concat()),
    })?;
    if args.repeats {
        collection.repeats(&scope, &options, session)
    } else if args.against.is_empty() {
        collection.dupes(&scope, &options, session)
    } else {
        collection.dupes_against(&scope, &collection, &Scope::of(&args.against), &options, session)
    }
}

fn report(args: &Args, session: &Session, found: &Dupes) {
    if found.unsearched > 0 {
        let files = counted(found.unsearched, "file");
        session.warn(format!("{files} not searched; `inpic info` says why"));
    }
    if found.linked > 0 {
        let files = counted(found.linked, "file");
        session.warn(format!("{files} in both sets through a link, which makes no pair"));
    }
    if args.output.is_text() {
        let files = found.groups.iter().map(|group| group.files.len() as u64).sum();
        let pairs = found.pairs().count() as u64;
        session.warn(match (pairs, args.repeats) {
            (0, true) => "no repeats".into(),
            (0, false) => "no duplicates".into(),
            (_, true) => format!("{} in {}", counted(pairs, "repeat"), counted(files, "file")),
            (_, false) => format!(
                "{} in {}",
                counted(files, "file"),
                counted(found.groups.len() as u64, "group")
            ),
        });
    }
    session.stat("pictures looked up", found.stats.pictures);
    session.stat("pairs that agreed on previews", found.stats.candidates);
    session.stat("pairs dropped as banners and frames", found.stats.furniture);
}

/// The originals, and under them how each other file relates to a better one.
fn outline(group: &Group, lines: &mut Lines) {
    let lesser: HashSet<_> = group.pairs.iter().map(|pair| &pair.query).collect();
    for file in group.files.iter().filter(|file| !lesser.contains(file)) {
        lines.text(safe_path(file));
    }
    for pair in telling_pairs(group) {
        lines.text(format!("  {}  {}", safe_path(&pair.query), details(pair)));
    }
}

/// The pairs that each bring in a file that no earlier one names.
fn telling_pairs(group: &Group) -> impl Iterator<Item = &Pair> {
    let mut named = HashSet::new();
    group.pairs.iter().filter(move |pair| {
        named.insert(&pair.query) | named.insert(&pair.hit.path) | (pair.query == pair.hit.path)
    })
}

/// What follows the name of a pair's query.
fn details(pair: &Pair) -> String {
    let (hit, other) = (&pair.hit, safe_path(&pair.hit.path));
    let mut words = Vec::from_iter(pair.query_page.map(|page| format!("page {page}")));
    if matches!(hit.relation, Relation::Inset | Relation::Overlap) {
        words.extend(hit.query_time.map(|time| time.to_string()));
        words.extend(hit.placement.map(|placement| placement.query_bounds.to_string()));
    }
    words.push(match hit.relation {
        _ if pair.query == hit.path => "repeats as".into(),
        Relation::Identical => format!("identical to {other}"),
        Relation::Copy => format!("copy of {other}"),
        Relation::Crop => format!("crop of {other}"),
        Relation::Inset => format!("contains {other}"),
        Relation::Overlap => format!("overlaps {other}"),
    });
    if hit.relation != Relation::Identical || hit.page.is_some() {
        let text = hit.to_string();
        words.push(text.trim_start_matches(hit.relation.name()).trim_start().into());
    }
    if hit.relation > Relation::Copy && pair.query != hit.path {
        let [own, others] = [pair.query_shared, pair.shared].map(|share| 100.0 * share);
        words.push(format!("shared {own:.0}% and {others:.0}%"));
    }
    words.join("  ")
}
