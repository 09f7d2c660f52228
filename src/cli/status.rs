//! `phishd status`: the monitor's state, read from the store. Exits with 0 in any state.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use console::{Style, style};

use super::common::Common;
use crate::clock::local_time;
use crate::drift::{Operator, Reading, State, Status, Stretch};
use crate::postmaster::words;
use crate::stats::interval::Interval;
use crate::stats::percent::{bounds, percent};
use crate::store::Evidence;

#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON object, the same as the daemon's /status.json
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let settings = args.common.settings()?;
    let status = Operator::reading(&settings)?.status()?;
    let mut out = io::stdout().lock();
    if args.json {
        writeln!(out, "{}", serde_json::to_string(&status)?)?;
    } else {
        print(&mut out, &status, &args.common)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// The next step, with the flags that its command needs here.
pub fn next_step(status: &Status, common: &Common) -> String {
    let flags = if status.next_step.contains(": phishd ") { common.flags() } else { String::new() };
    format!("{}{flags}", status.next_step)
}

fn print(out: &mut impl Write, status: &Status, common: &Common) -> io::Result<()> {
    let colour = match status.state {
        State::Alarm => Style::new().red(),
        State::Warning => Style::new().yellow(),
        State::Ok => Style::new().green(),
        State::InsufficientData => Style::new(),
    };
    writeln!(out, "{}: {}", colour.bold().apply_to(status.state), status.summary)?;
    for notice in status.notices() {
        writeln!(out, "{}", style(notice).red())?;
    }
    writeln!(out)?;
    let header = ["evidence", "state", "flagged", "rate", "95% bounds", "since"].map(str::to_owned);
    let rows = status.readings().flat_map(rows);
    for [evidence, state, flagged, rate, bounds, since] in [header].into_iter().chain(rows) {
        let line = format!("{evidence:14}{state:17}{flagged:>13} {rate:>6}  {bounds:17}{since}");
        writeln!(out, "{}", line.trim_end())?;
    }
    if let Some(sure) = &status.sure {
        writeln!(out, "\nAbove the second threshold, {}:", sure.threshold)?;
        for own in &sure.evidence {
            let (evidence, flagged) =
                (own.evidence.to_string(), format!("{} of {}", own.flagged, own.messages));
            let rate = if own.messages == 0 { "-".into() } else { percent(own.fpr.estimate) };
            writeln!(out, "{evidence:31}{flagged:>13} {rate:>6}  {}", bounds(own.fpr))?;
        }
    }
    let (last_day, hosts) =
        (status.traffic.last_day, status.hosts.iter().map(|host| &host.name[..]));
    writeln!(out)?;
    print_site(out, status)?;
    writeln!(
        out,
        "Target    {}; the alarm tests for {}",
        percent(status.target),
        percent(status.limit)
    )?;
    writeln!(out, "Last day  {} of {} messages flagged", last_day.flagged, last_day.messages)?;
    writeln!(
        out,
        "Audit     {} samples await a label; its rate is weighted",
        status.audit_pending
    )?;
    writeln!(out, "Model     {}, threshold {:.4}", status.model, status.threshold)?;
    if status.hosts.len() > 1 {
        writeln!(out, "Hosts     {}", hosts.collect::<Vec<_>>().join(", "))?;
    }
    writeln!(out, "\nNext: {}", next_step(status, common))
}

fn rows(reading: &Reading) -> Vec<[String; 6]> {
    let row = |evidence: &str, state: &str, mail: Stretch| {
        let (flagged, range) = match reading.evidence {
            Evidence::Report => {
                (mail.flagged.to_string(), format!("at least {}", percent(mail.fpr.lower)))
            }
            _ => (format!("{} of {}", mail.flagged, mail.messages), bounds(mail.fpr)),
        };
        let rate = if mail.fpr.estimate.is_nan() { "-".into() } else { percent(mail.fpr.estimate) };
        let since = mail.since.map(local_time).unwrap_or_default();
        [evidence.into(), state.into(), flagged, rate, range, since]
    };
    let is_floor = reading.evidence == Evidence::Report;
    let state = if is_floor { "a floor only" } else { reading.state.into() };
    let mut rows = vec![row(reading.evidence.into(), state, reading.window)];
    rows.extend(reading.rise.map(|rise| row("", "since the rise", rise)));
    let stale = format!("{} of {}", reading.stale.flagged, reading.stale.messages);
    rows.extend(
        (reading.stale.messages > 0).then(|| ["", "stale", &stale, "", "", ""].map(str::to_owned)),
    );
    rows
}

fn print_site(out: &mut impl Write, Status { site, miss_rate, .. }: &Status) -> io::Result<()> {
    let figure = |rate: Interval, of: &str, labels| match rate.estimate.is_nan() {
        true => "not known until samples of this model's mail have labels".to_owned(),
        false => {
            format!("{} of {of}, from {labels} labels", words::rate(rate))
        }
    };
    writeln!(out, "Site      {}", figure(site.fpr, "all legitimate mail is flagged", site.labels))?;
    for own in site.parts.iter().filter(|own| own.share > 0.0) {
        let (part, rate, share) = (own.part, percent(own.estimate), percent(own.share));
        writeln!(out, "            {part}: {rate}, on {share} of that mail")?;
    }
    writeln!(out, "Misses    {}", figure(miss_rate.rate, "phishing is missed", miss_rate.messages))
}
