//! What the postmaster's commands print. All text goes through [`Out`], which leaves nothing in it that a
//! terminal would obey.

use std::io::{self, BufWriter, StdoutLock, Write};
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use super::common::Common;
use crate::clock::local_time;
use crate::mail::{json_line, printable};
use crate::postmaster::words::few;
use crate::store::StoredRecord;

/// The flags that each of these commands has.
#[derive(clap::Args)]
pub struct Output {
    /// Print one JSON object a line
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub common: Common,
}

pub struct Out {
    stdout: BufWriter<StdoutLock<'static>>,
    is_json: bool,
}

impl Output {
    pub fn open(&self) -> Out {
        Out { stdout: BufWriter::new(io::stdout().lock()), is_json: self.json }
    }
}

impl Out {
    /// One item: as JSON, or else as these lines.
    pub fn item(
        &mut self,
        value: &impl Serialize,
        lines: impl IntoIterator<Item = String>,
    ) -> Result<()> {
        match self.is_json {
            true => Ok(writeln!(self.stdout, "{}", json_line(value)?)?),
            false => lines.into_iter().try_for_each(|line| self.say(line)),
        }
    }

    /// A line for people only.
    pub fn say(&mut self, line: impl AsRef<str>) -> Result<()> {
        if !self.is_json {
            writeln!(self.stdout, "{}", printable(line.as_ref()).trim_end())?;
        }
        Ok(())
    }

    pub fn end(mut self, is_success: bool) -> Result<ExitCode> {
        self.stdout.flush()?;
        Ok(if is_success { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

pub fn score(record: &StoredRecord) -> String {
    record.score.map_or("-".to_owned(), |score| format!("{score:.4}"))
}

/// A record in a list: one line, and a second if the history has it.
pub fn record_lines(record: &StoredRecord) -> impl Iterator<Item = String> + use<> {
    let StoredRecord { id, queue_id, verdict, action, .. } = record;
    let (at, score) = (local_time(record.at), score(record));
    let origin = match record.dmarc {
        _ if !record.is_incoming() => record.direction.clone(),
        dmarc => dmarc.map(|result| format!("dmarc={result}")).unwrap_or_default(),
    };
    let first =
        format!("{at}  {verdict:<8} {score:<6}  {action:<10} {origin:<13} {id}  {queue_id}");
    let second =
        record.summary.as_ref().map(|own| letter_line(&own.from, &own.recipients, &own.subject));
    [first].into_iter().chain(second)
}

pub fn letter_line(from: &str, recipients: &[String], subject: &str) -> String {
    format!(
        "    {} to {}: {subject}",
        if from.is_empty() { "(no sender)" } else { from },
        few(recipients, 2)
    )
}
