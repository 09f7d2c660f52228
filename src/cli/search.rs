//! `phishd search`: the records that match, newest first. Exits with 1 if there is none.

use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::listing::{Output, record_lines};
use crate::postmaster::history;
use crate::postmaster::moment;
use crate::settings::Settings;
use crate::store::{Blocking, Needle, Search};

#[derive(clap::Args)]
pub struct Args {
    /// The sender: an address, a domain, or words of a name or an address
    #[arg(long, value_name = "WHO", value_parser = filled)]
    from: Option<String>,
    /// A recipient: an address, a domain, or words of an address
    #[arg(long, value_name = "WHO", value_parser = filled)]
    to: Option<String>,
    /// Any part of the subject
    #[arg(long, value_name = "TEXT", value_parser = filled, allow_hyphen_values = true)]
    subject: Option<String>,
    /// The host of a link, or a domain above it
    #[arg(long, value_name = "HOST", value_parser = filled)]
    link: Option<String>,
    /// Only mail with this verdict: phish, clean, unscored or exempt
    #[arg(long, value_parser = history::verdict)]
    verdict: Option<&'static str>,
    /// Only mail since then: 30m, 2h, 7d, today, or a local date such as 2027-01-04 or "2027-01-04 09:30"
    #[arg(long, value_name = "WHEN", value_parser = moment::past)]
    since: Option<i64>,
    /// Only mail before then
    #[arg(long, value_name = "WHEN", value_parser = moment::past)]
    until: Option<i64>,
    /// Only incoming mail
    #[arg(long, conflicts_with = "outgoing")]
    incoming: bool,
    /// Only your own users' mail
    #[arg(long)]
    outgoing: bool,
    /// The most records to print, newest first
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    #[command(flatten)]
    output: Output,
}

fn filled(text: &str) -> Result<String> {
    ensure!(!text.trim().is_empty(), "it is empty");
    Ok(text.to_owned())
}

pub fn run(args: Args) -> Result<ExitCode> {
    let Args { from, to, subject, link, verdict, since, until, .. } = args;
    let needles = [
        from.map(Needle::From),
        to.map(Needle::To),
        subject.map(Needle::Subject),
        link.map(Needle::Link),
    ];
    let direction = args.incoming.then_some("incoming").or(args.outgoing.then_some("outgoing"));
    let needles = needles.into_iter().flatten().collect();
    let search = Search { needles, verdict, since, until, direction, ..Search::default() };
    let settings = args.output.common.settings()?;
    let (mut out, mut printed, mut outcome) = (args.output.open(), 0, Ok(()));
    let print = |record| {
        (outcome, printed) = (out.item(&record, record_lines(&record)), printed + 1);
        outcome.is_ok() && printed < args.limit
    };
    Blocking::reading(&settings)?.run(async |store| store.for_each_record(&search, print).await)?;
    outcome?;
    if printed == 0 {
        explain_none(&settings);
    } else if printed == args.limit && !args.output.json {
        out.say(format!("These are the latest {printed}; --limit gives more."))?;
    }
    out.end(printed > 0)
}

pub fn explain_none(settings: &Settings) {
    let cause = match settings.keeps_history() {
        true => format!(
            "the history goes back {} days at most",
            settings.history.days.min(settings.monitor.window_days)
        ),
        false => "the history is off, so no sender, recipient, subject or link is kept".to_owned(),
    };
    eprintln!("phishd: no record matches; {cause}");
}
