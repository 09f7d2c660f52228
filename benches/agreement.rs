//! Sends every raw message under a folder through `phishd serve` and `phishd scan`, and fails unless
//! both give each the same verdict and score. Needs root.
//!
//!     cargo bench --bench agreement -- CORPORA

#[path = "../tests/it/support/mod.rs"]
mod support;

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use phishd::corpus::{self, Content, Options};
use serde::Deserialize;

use self::support::{Daemon, Mail, Run};

#[derive(Parser)]
struct Args {
    corpora: PathBuf,
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Deserialize)]
struct Scanned {
    source: String,
    verdict: String,
    score: Option<f64>,
}

fn main() -> ExitCode {
    let (corpora, daemon) = (Args::parse().corpora, Daemon::start(""));
    let lines = daemon.command(["scan", "--json"]).arg(&corpora).run().stdout;
    let scanned = lines.lines().map(|line| serde_json::from_str::<Scanned>(line).unwrap());
    let scanned: HashMap<_, _> = scanned.map(|one| (one.source.clone(), one)).collect();
    let mut milter = daemon.milter();
    let (mut messages, mut different, mut unscored) = (0, 0, 0);
    for item in corpus::read(&corpora, &Options::default()) {
        let Ok(item) = item.inspect_err(|error| println!("not compared: {error:#}")) else {
            continue;
        };
        let Content::Raw(bytes) = item.content else { continue };
        let Scanned { source, verdict, score } = &scanned[&item.source];
        let served = milter.send(&Mail::raw("sender@client.example", "alice@example.org", bytes));
        let report = served.header("X-Phishd-Report").unwrap();
        let same_score = score.is_some_and(|score| report.contains(&format!("score={score:.4};")));
        messages += 1;
        unscored += usize::from(verdict == "unscored" || !report.contains("score="));
        if served.verdict().as_ref() != Some(verdict) || !same_score {
            different += 1;
            println!("{source}: scan gives {score:?}, serve {:?}", report.split("; ").nth(1));
        }
    }
    println!("{messages} raw messages: {different} differ, {unscored} unscored");
    if messages > 0 && different + unscored == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
