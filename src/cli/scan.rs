//! `phishd scan`: one line for each message, in input order.
//!
//! It exits with 0 whatever the verdicts, and with 2 if an input could not be read; the others are
//! still scored.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::Serialize;

use super::common::Common;
use super::progress;
use super::verify::Verify;
use crate::corpus::{self, Content, Item, batches};
use crate::detector::{Score, Verdict, signals};
use crate::mail::Dmarc;
use crate::mail::{json_line, printable};
use crate::pipeline::{Context, Setup};
use crate::senders::Offline;

#[derive(clap::Args)]
pub struct Args {
    /// Messages, mboxes, Maildirs, folders or CSV files, compressed or not [default: standard input]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    /// Give the reasons for each score
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    verify: Verify,
    #[command(flatten)]
    common: Common,
}

#[derive(Serialize)]
struct Line<'a> {
    source: String,
    verdict: Verdict,
    score: Option<Score>,
    threshold: Score,
    model: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    dmarc: Option<Dmarc>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    limits: Vec<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unopened: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasons: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    signals: Option<BTreeMap<&'static str, f32>>,
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    if args.paths.is_empty() {
        ensure!(!io::stdin().is_terminal(), "name the mail to scan, or pipe it in");
        args.paths.push("-".into());
    }
    let setup = args.common.load()?;
    args.paths.iter().try_for_each(|path| setup.settings.allow_mail_at(path))?;
    let offline = args.verify.start(&setup.settings)?;
    let options = corpus::Options { ignore_labels: true, ..Default::default() };
    let items = args.paths.iter().flat_map(|path| corpus::read(path, &options));
    let mut out = BufWriter::new(io::stdout().lock());
    // On a terminal the lines themselves show progress.
    let counter = if io::stdout().is_terminal() {
        indicatif::ProgressBar::hidden()
    } else {
        progress::spinner("scanning")
    };
    let mut failed = false;
    batches::for_each(
        items,
        |item| score(item, &setup, offline.as_ref(), args.explain),
        |line| {
            counter.inc(1);
            match line {
                Ok(line) if args.json => writeln!(out, "{}", json_line(&line)?)?,
                Ok(line) => print(&mut out, &line, offline.is_some())?,
                Err(error) => {
                    failed = true;
                    out.flush()?;
                    counter.suspend(|| eprintln!("phishd: {}", printable(&format!("{error:#}"))));
                }
            }
            Ok(())
        },
    )?;
    out.flush()?;
    ensure!(
        counter.position() > 0,
        "found no mail in {}",
        args.paths.iter().map(|path| path.display()).join(", ")
    );
    Ok(if failed { ExitCode::from(2) } else { ExitCode::SUCCESS })
}

fn score<'a>(item: Item, setup: &'a Setup, offline: Option<&Offline>, explain: bool) -> Line<'a> {
    let authentication = match &item.content {
        Content::Raw(raw) => offline.map(|offline| offline.verify(raw)),
        Content::Text { .. } => None,
    };
    let (record, _) =
        setup.process(|| item.message(), Context { authentication, ..Context::default() });
    let explained = record.assessment.as_ref().ok().filter(|_| explain);
    Line {
        source: item.source,
        verdict: record.decision.verdict,
        score: record.score(),
        threshold: record.threshold,
        model: setup.model.id(),
        dmarc: record.dmarc(),
        limits: record.limit_names(),
        reasons: explained.map(|assessment| assessment.reasons.clone()),
        signals: explained.map(|assessment| signals::named(assessment.signals()).collect()),
        unopened: record.unopened,
    }
}

fn print(out: &mut impl Write, line: &Line<'_>, is_verified: bool) -> io::Result<()> {
    let score = line.score.map_or("-".to_owned(), |score| score.to_string());
    write!(out, "{:<5} {score:<6} {}", line.verdict, printable(&line.source))?;
    if let Some(result) = line.dmarc.filter(|_| is_verified) {
        write!(out, " (dmarc={result})")?;
    }
    if !line.limits.is_empty() {
        write!(out, " (read in part: {})", line.limits.iter().join(", "))?;
    }
    if !line.unopened.is_empty() {
        write!(out, " (not opened: {})", printable(&line.unopened.join(", ")))?;
    }
    writeln!(out)?;
    line.reasons
        .iter()
        .flatten()
        .try_for_each(|reason| writeln!(out, "      - {}", printable(reason)))
}
