//! `phishd held`, `release` and `discard`: this host's quarantine. If any id is not held, nothing changes.

use std::collections::HashMap;
use std::process::ExitCode;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::listing::{Output, letter_line};
use crate::clock::local_time;
use crate::pipeline::RecordId;
use crate::postmaster::words::count;
use crate::postmaster::{helper, history};
use crate::servers::Held;
use crate::settings::Settings;
use crate::store::Blocking;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Ids {
    /// Ids from `phishd held`
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    #[command(flatten)]
    output: Output,
}

pub fn list(Args { output }: Args) -> Result<ExitCode> {
    let (all, mut out) = (helper::held(&output.common.settings()?)?, output.open());
    for held in &all {
        let id = held.id.map_or("(phishd did not see it)".to_owned(), |id| id.to_string());
        let first = format!("{}  {:<8} {id}  {}", local_time(held.at), held.verdict, held.queue_id);
        let reasons = held.reasons.iter().map(|reason| format!("      - {reason}"));
        out.item(held, [first, letter(held)].into_iter().chain(reasons))?;
    }
    out.say(match all.len() {
        0 => "No mail is held on this host.".to_owned(),
        all => format!(
            "{} held. phishd release ID delivers one, and phishd discard ID deletes one.",
            count(all, "message")
        ),
    })?;
    out.end(true)
}

pub fn release(args: Ids) -> Result<ExitCode> {
    act(args, "Released", helper::release)
}

pub fn discard(args: Ids) -> Result<ExitCode> {
    act(args, "Deleted", helper::discard)
}

fn act(
    Ids { ids, output }: Ids,
    done: &str,
    work: fn(&Settings, RecordId, Option<&Held>) -> Result<Held>,
) -> Result<ExitCode> {
    let (settings, mut out) = (output.common.settings()?, output.open());
    let all = helper::held(&settings)?;
    let by_id: HashMap<_, _> = all.iter().filter_map(|held| Some((held.id?, held))).collect();
    let by_queue_id: HashMap<_, _> = all.iter().map(|held| (&held.queue_id, held)).collect();
    let find = |name: &String| {
        let id = history::id_in(name);
        let held = id.and_then(|id| by_id.get(&id)).or(by_queue_id.get(name));
        let held = held.with_context(|| not_held(name, id, &settings))?;
        held.id.context("phishd did not see that message; use the mail server's own commands")
    };
    for id in ids.iter().map(find).collect::<Result<Vec<_>>>()?.into_iter().unique() {
        let held = work(&settings, id, Some(by_id[&id]))?;
        out.item(&held, [format!("{done} {id}"), letter(&held)])?;
    }
    out.end(true)
}

fn letter(held: &Held) -> String {
    letter_line(&held.from, &held.recipients, &held.subject)
}

fn not_held(name: &str, id: Option<RecordId>, settings: &Settings) -> String {
    let record = || {
        Blocking::reading(settings)
            .ok()?
            .run(async |store| store.record(id.context("no id")?).await)
            .ok()?
    };
    let elsewhere = record()
        .and_then(|record| record.summary)
        .filter(|own| own.host != settings.monitor.host_name());
    match elsewhere {
        Some(own) => format!("{name} came in on {}; run this there", own.host),
        None => format!("this host holds no message with the id {name:?}; phishd held lists them"),
    }
}
