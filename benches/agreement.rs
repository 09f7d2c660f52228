//! Sends every raw message under a folder through `phishd serve` and `phishd scan`, and fails unless
//! both give each the same verdict and score. Needs root.
//!
//!     cargo bench --bench agreement -- CORPORA

#[path = "../tests/it/support/mod.rs"]
mod support;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use itertools::Itertools;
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
    let (corpora, options, daemon) = (Args::parse().corpora, Options::default(), Daemon::start(""));
    let mut milter = daemon.milter();
    let (mut messages, mut different, mut unscored) = (0, 0, 0);
    for file in corpus::files(&corpora, &options).map(Result::unwrap) {
        let raw = corpus::read(&file, &options).map_while(|item| match item.unwrap() {
            corpus::Item { source, content: Content::Raw(bytes), .. } => Some((source, bytes)),
            _ => None,
        });
        let mut raw = raw.peekable();
        if raw.peek().is_none() {
            continue;
        }
        let lines = daemon.command(["scan", "--json"]).arg(&file).run().stdout;
        for ((source, bytes), line) in raw.zip_eq(lines.lines()) {
            let scanned: Scanned = serde_json::from_str(line).unwrap();
            assert_eq!(scanned.source, source);
            let served =
                milter.send(&Mail::raw("sender@client.example", "alice@example.org", bytes));
            let (verdict, report) =
                (served.verdict().unwrap(), served.header("X-Phishd-Report").unwrap());
            let same_score =
                scanned.score.is_some_and(|score| report.contains(&format!("score={score:.4};")));
            messages += 1;
            unscored += usize::from(verdict == "unscored" || scanned.verdict == "unscored");
            if verdict != scanned.verdict || !same_score {
                different += 1;
                println!(
                    "{source}: scan gives {:?}, serve {:?}",
                    scanned.score,
                    report.split("; ").nth(1)
                );
            }
        }
    }
    println!("{messages} raw messages: {different} differ, {unscored} unscored");
    if messages > 0 && different + unscored == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
