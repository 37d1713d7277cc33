//! Times the scan on decoded pixels, on one thread, for `bench/scan.py`.
//!
//! Each line of standard input is a JSON object with `template`, `picture`, `scales` (the least and
//! the greatest) and `runs`. Each line of output has the hits and the least times of those runs.

use std::error::Error;
use std::io::{Write, stdin, stdout};
use std::path::PathBuf;
use std::time::Instant;

use inpic::media::{Source, Tones};
use inpic::scan::Template;

#[derive(serde::Deserialize)]
struct Job {
    template: PathBuf,
    picture: PathBuf,
    scales: [f64; 2],
    runs: u32,
}

fn main() -> Result<(), Box<dyn Error>> {
    for line in stdin().lines() {
        let job: Job = serde_json::from_str(&line?)?;
        let (needle, haystack) = (Source::open(&job.template)?, Source::open(&job.picture)?);
        let (needle, luma) = (needle.picture(Tones::Color)?, haystack.picture(Tones::Luma)?.luma());
        let scales = job.scales[0]..=job.scales[1];
        let (mut first_ms, mut next_ms, mut hits) = (f64::MAX, f64::MAX, Vec::new());
        for _ in 0..job.runs {
            let (first, next) = (luma.clone(), luma.clone());
            let started = Instant::now();
            let template = Template::new(needle);
            template.find(first, scales.clone());
            let between = Instant::now();
            hits = template.find(next, scales.clone());
            next_ms = next_ms.min(between.elapsed().as_secs_f64() * 1e3);
            first_ms = first_ms.min((between - started).as_secs_f64() * 1e3);
        }
        let answer = serde_json::json!({ "hits": hits, "first_ms": first_ms, "next_ms": next_ms });
        writeln!(stdout(), "{answer}")?;
    }
    Ok(())
}
