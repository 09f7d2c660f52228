//! `phishd retract`: moves the delivered copies of a lure to Junk, or back. Exits with 1 if a move failed.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::listing::Output;
use crate::postmaster::helper::Moves;
use crate::postmaster::history;
use crate::postmaster::retraction::{self, Plan};
use crate::postmaster::words::{count, few};
use crate::store::Blocking;

#[derive(clap::Args)]
pub struct Args {
    /// The id of the lure, or of any copy
    id: String,
    /// Move what was retracted back to the folders that it came from
    #[arg(long)]
    undo: bool,
    /// Only this message, and none of its copies
    #[arg(long)]
    only: bool,
    /// Only list the messages
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    output: Output,
}

pub fn run(Args { id, undo, only, dry_run, output }: Args) -> Result<ExitCode> {
    let settings = output.common.settings()?;
    let (lead, Plan { messages, held, alike }) =
        Blocking::reading(&settings)?.run(async |store| {
            let lead = history::acted_on(store, &id).await?;
            Ok((lead.id, retraction::plan(store, lead, only, undo).await?))
        })?;
    let (mut out, mut moved, mut has_failed) = (output.open(), 0, false);
    for record in &messages {
        let id = record.id;
        let recipients = record.summary.as_ref().map_or(&[][..], |own| &own.recipients);
        if dry_run {
            out.item(
                &json!({ "id": id, "recipients": recipients }),
                [format!("{id}  to {}", few(recipients, 5))],
            )?;
            continue;
        }
        let moves = retraction::carry_out(&settings, id, undo);
        (moved, has_failed) = (moved + moves.moved.len(), has_failed || !moves.errors.is_empty());
        let mut json = json!(moves);
        json["id"] = json!(id);
        out.item(&json, lines(&moves, recipients).into_iter().map(|line| format!("{id}  {line}")))?;
    }
    let (junk, copies) = (
        &settings.servers.junk,
        if moved == 1 { "1 copy".to_owned() } else { format!("{moved} copies") },
    );
    out.say(match () {
        () if dry_run => "Nothing was moved.".to_owned(),
        () if undo => format!("Moved {copies} back from {junk}."),
        () => format!(
            "Moved {copies} to {junk}. To undo: phishd retract --undo {}{}",
            lead,
            output.common.flags()
        ),
    })?;
    if !undo && !only && alike > 0 {
        out.say(format!(
            "Left {} of like wording that may be genuine: phishd waves {}",
            count(alike, "message"),
            lead
        ))?;
    }
    if !undo && held > 0 {
        out.say(format!("Left {} in the quarantine: phishd held", count(held, "message")))?;
    }
    out.end(!has_failed)
}

fn lines(Moves { moved, in_junk, errors }: &Moves, recipients: &[String]) -> Vec<String> {
    let said = [("moved for", moved), ("in the junk folder already for", in_junk)];
    let said = said.into_iter().filter(|(_, users)| !users.is_empty());
    let mut lines: Vec<_> = said.map(|(what, users)| format!("{what} {}", few(users, 5))).collect();
    lines.extend(errors.iter().map(|error| format!("failed: {error}")));
    if lines.is_empty() {
        lines.push(format!("found in no mailbox; it went to {}", few(recipients, 5)));
    }
    lines
}
