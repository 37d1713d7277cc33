//! An evaluation as one HTML page that loads nothing and runs nothing.

use std::fmt::Display;

use super::score::{Evaluation, Score};
use super::set::Truth;

const COLORS: [&str; 10] = [
    "#3b82d6", "#e8833a", "#2f9e62", "#d6455d", "#8f66cc", "#a67850", "#d46fb8", "#808a96",
    "#b0a820", "#21abb8",
];
/// The left, top, width and height of the plot's axes.
const AXES: [f64; 4] = [52.0, 12.0, 620.0, 330.0];

impl Evaluation {
    /// The scores from the highest mean average precision down.
    pub fn ranked(&self) -> Vec<&Score> {
        let mut scores: Vec<&Score> = self.scores.iter().collect();
        scores.sort_by(|a, b| b.map.total_cmp(&a.map));
        scores
    }

    /// What was asked of how many pictures, in a line.
    pub fn summary(&self) -> String {
        self.scores.first().map_or_else(
            String::new,
            |Score { queries, task, pictures, truth, .. }| {
                let noun = if *queries == 1 { "query" } else { "queries" };
                format!("{queries} {task} {noun} among {pictures} pictures; {}", truth.summary())
            },
        )
    }

    /// A self-contained report, with precision-recall curves.
    pub fn html(&self) -> String {
        let (scores, name) = (self.ranked(), escape(self.path.display()));
        let definitions = each(&scores, |_, score| {
            let (name, text) = (escape(&score.measure), escape(&score.definition));
            format!("<details><summary>{name}</summary><pre>{text}</pre></details>\n")
        });
        format!(
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Measures compared on {name}</title>
<style>{style}</style>
<h1>Measures compared on {name}</h1>
<p>{summary}.</p>
{table}
<p class="note">mAP is mean average precision, with a 95% confidence interval. P@10 is the share of
right answers among the first ten. Bull’s-eye is the share of the right answers that come within
twice their number. The threshold balances precision and recall best. Describing and size are for
one picture, and a search is for the 20 nearest.</p>
<h2>Precision against recall</h2>
{plot}
{breakdown}
<h2>The measures</h2>
<p>Save one as a file, and give that to <code>inpic similar --measure</code>.</p>
{definitions}</html>
"#,
            style = include_str!("report.css"),
            summary = escape(self.summary()),
            table = table(&scores),
            plot = plot(&scores),
            breakdown = breakdown(&scores).unwrap_or_default(),
        )
    }
}

fn each(scores: &[&Score], markup: impl Fn(usize, &Score) -> String) -> String {
    scores.iter().enumerate().map(|(place, score)| markup(place, score)).collect()
}

fn table(scores: &[&Score]) -> String {
    let cell = |score: &Score, figure: fn(&Score) -> f64| {
        emphasised(figure(score), scores.iter().map(|other| figure(other)))
    };
    let rows = each(scores, |place, score| {
        let [low, high] = score.map_interval;
        let [from, at, to] = [low, score.map, high].map(|share| 140.0 * share);
        format!(
            r#"<tr><th scope="row">{}{}</th>{}<td>{low:.3}–{high:.3}</td>
<td><svg class="bar" viewBox="0 0 140 12" aria-hidden="true"><rect width="140" height="12"/>
<rect width="{at:.1}" height="12" style="fill:{}"/><path d="M{from:.1} 2v8m0-4H{to:.1}m0-4v8"/></svg></td>
{}{}<td>{:.4}</td><td>{:.2} ms</td><td>{:.2} ms</td><td>{:.1} kB</td></tr>
"#,
            key(place),
            escape(&score.measure),
            cell(score, |score| score.map),
            COLORS[place % COLORS.len()],
            cell(score, |score| score.precision_at_10),
            cell(score, |score| score.bullseye),
            score.cut.threshold,
            score.describe_ms,
            score.search_ms,
            score.bytes_per_picture as f64 / 1e3,
        )
    });
    let names = [
        "measure",
        "mAP",
        "interval",
        "",
        "P@10",
        "bull’s-eye",
        "threshold",
        "describing",
        "search",
        "size",
    ];
    let header = names.map(|name| format!("<th>{name}</th>")).concat();
    format!(r#"<div class="wide"><table><thead><tr>{header}</tr></thead>{rows}</table></div>"#)
}

/// A cell, in bold if none of `all` is higher.
fn emphasised(value: f64, mut all: impl Iterator<Item = f64>) -> String {
    let class = if all.all(|other| other <= value) { r#" class="best""# } else { "" };
    format!(r#"<td{class} style="--value:{value:.2}">{value:.3}</td>"#)
}

/// Dashes tell curves apart where colours do not.
fn stroke(place: usize) -> String {
    let (color, dashes) = (COLORS[place % COLORS.len()], ["none", "7 3", "2 3"][place % 3]);
    format!(r#"class="curve" stroke="{color}" stroke-dasharray="{dashes}""#)
}

fn key(place: usize) -> String {
    format!(r#"<svg class="key" aria-hidden="true"><path d="M0 5h24" {}/></svg>"#, stroke(place))
}

fn plot(scores: &[&Score]) -> String {
    let [left, top, width, height] = AXES;
    let point =
        |recall: f64, precision: f64| (left + width * recall, top + height * (1.0 - precision));
    let grid: String = (0..=5)
        .map(|step| {
            let share = f64::from(step) / 5.0;
            let (x, y) = point(share, share);
            format!(
                r#"<path class="grid" d="M{x:.0} {top}v{height}M{left} {y:.0}h{width}"/>
<text x="{x:.0}" y="360" text-anchor="middle">{share:.1}</text>
<text x="44" y="{y:.0}" dy="4" text-anchor="end">{share:.1}</text>
"#
            )
        })
        .collect();
    let curves = each(scores, |place, score| {
        let points = score.curve.iter().enumerate().map(|(step, &precision)| {
            let (x, y) = point(step as f64 / (score.curve.len() - 1) as f64, precision);
            format!("{x:.1},{y:.1} ")
        });
        let (points, name) = (points.collect::<String>(), escape(&score.measure));
        format!(
            "<polyline points=\"{points}\" {}><title>{name}</title></polyline>\n",
            stroke(place)
        )
    });
    let legend =
        each(scores, |place, score| format!("<li>{}{}</li>", key(place), escape(&score.measure)));
    format!(
        r#"<div class="plot"><svg viewBox="0 0 690 384" role="img" aria-label="Precision against recall">
{grid}<text x="362" y="380" text-anchor="middle">recall</text>
<text transform="translate(12 177) rotate(-90)" text-anchor="middle">precision</text>
{curves}</svg><ul>{legend}</ul></div>"#
    )
}

fn breakdown(scores: &[&Score]) -> Option<String> {
    let first = scores.first().filter(|first| !first.breakdown.is_empty())?;
    let (part, meaning) = match first.truth {
        Truth::Edits => {
            ("edit", "The share of right answers down to the rank of the copy with this edit.")
        }
        _ => ("class", "The mean average precision of the queries of each class."),
    };
    let header = each(scores, |_, score| format!("<th>{}</th>", escape(&score.measure)));
    let rows = first.breakdown.iter().enumerate().map(|(row, (name, _))| {
        let values = || scores.iter().map(|score| score.breakdown[row].1);
        let cells: String = values().map(|value| emphasised(value, values())).collect();
        format!("<tr><th scope=\"row\">{}</th>{cells}</tr>\n", escape(name))
    });
    Some(format!(
        r#"<h2>By {part}</h2><p>{meaning}</p>
<div class="wide"><table class="heat"><thead><tr><th>{part}</th>{header}</tr></thead>{}</table></div>"#,
        rows.collect::<String>()
    ))
}

/// Text for the content of an element. No name is ever put in an attribute.
fn escape(text: impl Display) -> String {
    text.to_string().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
