//! `phishd waves`: the weightiest waves, or the messages of one.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::listing::{Output, record_lines};
use super::search::explain_none;
use crate::clock::local_time;
use crate::postmaster::history;
use crate::postmaster::moment;
use crate::postmaster::scope::Scope;
use crate::postmaster::waves::{self, MAX_MEMBERS, Reports, Wave};
use crate::postmaster::words::{count, few, wave_size};
use crate::store::Blocking;

#[derive(clap::Args)]
pub struct Args {
    /// Show each message of the wave that this one belongs to
    id: Option<String>,
    /// Only waves with mail since then: 2h, 7d, today or 2027-01-04
    #[arg(long, value_name = "WHEN", default_value = "7d", value_parser = moment::past)]
    since: i64,
    /// The most waves to print: the reported first, then the flagged, then the largest
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,
    #[command(flatten)]
    output: Output,
}

pub fn run(Args { id, since, limit, output }: Args) -> Result<ExitCode> {
    let settings = output.common.settings()?;
    let (mut store, mut out) = (Blocking::reading(&settings)?, output.open());
    let Some(id) = id else {
        let waves =
            store.run(async |store| waves::list(store, since, limit, &Scope::default()).await)?;
        for wave in &waves {
            out.item(wave, lines(wave, 3).into_iter().chain([String::new()]))?;
        }
        match waves.is_empty() {
            true if !settings.keeps_history() => explain_none(&settings),
            true => out.say(format!("There is no wave since {}.", local_time(since)))?,
            false => out.say("For the messages of one: phishd waves ID")?,
        }
        return out.end(true);
    };
    let wave = store.run(async |store| {
        let (lead, reports) =
            (history::acted_on(store, &id).await?, Reports::since(store, 0).await?);
        waves::around(store, lead, &reports, MAX_MEMBERS, &Scope::default()).await
    })?;
    let mut all = lines(&wave, usize::MAX - 1);
    for (is_copy, title) in [
        (true, "Copies, which share its link, number, attachment or reply address:"),
        (
            false,
            "Worded alike, but sharing none of those. They may be genuine, and retract leaves them:",
        ),
    ] {
        let mut members = wave.members.iter().filter(|member| member.copy == is_copy).peekable();
        all.extend(members.peek().map(|_| [String::new(), title.to_owned()]).into_iter().flatten());
        all.extend(members.flat_map(|member| record_lines(&member.record)));
    }
    let (id, flags) = (wave.id, output.common.flags());
    all.push(String::new());
    all.push(format!("If it is phishing: phishd feedback phish {id}{flags}"));
    all.push(format!("To move the copies to Junk: phishd retract {id}{flags}"));
    let mut whole = json!(wave);
    whole["members"] = json!(wave.members);
    out.item(&whole, all)?;
    out.end(true)
}

fn lines(wave: &Wave, most: usize) -> Vec<String> {
    let Wave { id, subject, senders, recipients, flagged, .. } = wave;

    let label = wave.label.as_ref().map(|label| format!(", labelled {label}")).unwrap_or_default();
    let (size, reports) = (wave_size(wave), count(wave.reports, "report"));
    vec![
        format!("{id}  {subject}"),
        format!("    {size}, {flagged} flagged, {reports}{label}"),
        format!("    {} to {}", local_time(wave.first), local_time(wave.last)),
        format!("    from {}", few(senders, most)),
        format!("    to {}", few(recipients, most)),
    ]
}
