//! `phishd show`: what was decided for one message, and why. Exits with 1 if there is no record.

use std::process::ExitCode;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::listing::{Output, score};
use super::search::explain_none;
use crate::clock::local_time;
use crate::detector::signals;
use crate::postmaster::history;
use crate::postmaster::words::{deed, few, passed, route};
use crate::store::{Blocking, Deed, Store, StoredRecord};

#[derive(clap::Args)]
pub struct Args {
    /// The id in X-Phishd-Report or in a rejection, the mail server's queue id, or a Message-ID
    #[arg(allow_hyphen_values = true)]
    id: String,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    record: StoredRecord,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    deeds: Vec<Deed>,
}

pub fn run(Args { id, output }: Args) -> Result<ExitCode> {
    let settings = output.common.settings()?;
    let found = Blocking::reading(&settings)?.run(async |store: &mut Store| {
        let mut found = Vec::new();
        for record in history::named(store, &id).await? {
            found.push(Shown { deeds: store.deeds(record.id, record.id).await?, record });
        }
        Ok(found)
    })?;
    let mut out = output.open();
    for (place, shown) in found.iter().enumerate() {
        out.item(shown, (place > 0).then(String::new).into_iter().chain(lines(shown)))?;
    }
    if found.is_empty() {
        explain_none(&settings);
    }
    out.end(!found.is_empty())
}

fn lines(Shown { record, deeds }: &Shown) -> Vec<String> {
    let StoredRecord { id, queue_id, direction, verdict, threshold, model, action, rule, .. } =
        record;
    let (own, mut lines) = (record.summary.clone().unwrap_or_default(), Vec::new());
    let mut field = |name: &str, values: &[String]| {
        for (row, value) in values.iter().filter(|value| !value.is_empty()).enumerate() {
            lines.push(format!("{:<9}{value}", if row == 0 { name } else { "" }));
        }
    };
    field(
        "Message",
        &[format!("{id}, queue id {queue_id}, {direction} at {}", local_time(record.at))],
    );
    if record.summary.is_some() {
        field(
            "From",
            &[format!("{} <{}>", own.from_name, own.from).trim().to_owned(), route(&own)],
        );
    }
    field("Reply-To", &[own.reply_to.join(", ")]);
    field("To", &[few(&own.recipients, 20)]);
    field("Subject", std::slice::from_ref(&own.subject));
    field("Links", &[own.link_hosts.join(", ")]);
    field("Files", &[own.attachments.join(", ")]);
    field("DMARC", &[record.dmarc.map(|result| result.to_string()).unwrap_or_default()]);
    field("Passed", &[passed(&own)]);
    let scored = record
        .score
        .map(|_| format!(": score {}, threshold {threshold:.4}, model {model}", score(record)));
    field("Verdict", &[format!("{verdict}{}", scored.unwrap_or_default())]);
    let matched = if own.matched.is_empty() { String::new() } else { format!(": {}", own.matched) };
    field("Action", &[format!("{action}, by the rule \"{rule}\"{matched}")]);
    field("Later", &deeds.iter().map(deed).collect_vec());
    field("Limits", &[record.limits.join(", ")]);
    field("Imitates", std::slice::from_ref(&record.imitates));
    field("Reasons", &own.reasons);
    let signals = signals::named(&record.signals).sorted_by_key(|&(name, _)| name);
    field("Signals", &signals.map(|(name, value)| format!("{value:.2} {name}")).collect_vec());
    lines
}
