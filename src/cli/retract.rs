//! `phishd retract`: moves the delivered copies of a lure to Junk, or back. Exits with 1 if a move failed.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use serde_json::json;

use super::listing::{Output, count, few};
use crate::postmaster::helper::{self, Moves};
use crate::postmaster::history;
use crate::postmaster::waves::{self, MAX_MEMBERS, Reports};
use crate::settings::Action;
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
    let (wave, deeds) = Blocking::reading(&settings)?.run(async |store| {
        let (lead, reports) =
            (history::acted_on(store, &id).await?, Reports::since(store, i64::MAX).await?);
        ensure!(
            lead.is_incoming(),
            "outgoing mail carries no id, so it cannot be found in a mailbox"
        );
        let wave = waves::around(store, lead, &reports, MAX_MEMBERS).await?;
        let ids = || wave.members.iter().map(|member| member.record.id);
        let deeds =
            store.deeds(ids().min().unwrap_or(wave.id), ids().max().unwrap_or(wave.id)).await?;
        Ok((wave, deeds))
    })?;
    let done: std::collections::HashSet<_> =
        deeds.iter().map(|deed| (deed.id, &*deed.deed)).collect();
    let (mut out, mut moved, mut has_failed, mut held) = (output.open(), 0, false, 0);
    let is_chosen = |copy, id| if only { id == wave.id } else { copy };
    for record in
        wave.members.iter().filter(|own| is_chosen(own.copy, own.record.id)).map(|own| &own.record)
    {
        let id = record.id;
        let is_held = record.has_action(Action::Quarantine) && !done.contains(&(id, "released"));
        held += usize::from(is_held && !done.contains(&(id, "discarded")));
        if is_held
            || record.has_action(Action::Reject)
            || undo && !done.contains(&(id, "retracted"))
        {
            continue;
        }
        let recipients = record.summary.as_ref().map_or(&[][..], |own| &own.recipients);
        if dry_run {
            out.item(
                &json!({ "id": id, "recipients": recipients }),
                [format!("{id}  to {}", few(recipients, 5))],
            )?;
            continue;
        }
        let moves =
            if undo { helper::restore(&settings, id) } else { helper::retract(&settings, id) };
        let moves = moves.unwrap_or_else(|error| Moves {
            errors: vec![format!("{error:#}")],
            ..Moves::default()
        });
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
            wave.id,
            output.common.flags()
        ),
    })?;
    let alike = wave.members.iter().filter(|member| !member.copy).count();
    if !undo && !only && alike > 0 {
        out.say(format!(
            "Left {} of like wording that may be genuine: phishd waves {}",
            count(alike, "message"),
            wave.id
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
