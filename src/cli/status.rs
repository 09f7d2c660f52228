//! `phishd status`: the monitor's state, read from the store. Exits with 0 in any state.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use console::{Style, style};

use super::common::Common;
use crate::drift::{Evidence, Operator, Reading, State, Status, bounds, local_time, percent};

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
    let status = Operator::open(&settings.state, &settings.monitor)?.status()?;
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
    let rows = status.evidence.iter().map(row);
    for [evidence, state, flagged, rate, bounds, since] in [header].into_iter().chain(rows) {
        let line = format!("{evidence:14}{state:18}{flagged:>12} {rate:>6}  {bounds:17}{since}");
        writeln!(out, "{}", line.trim_end())?;
    }
    let (last_day, hosts) =
        (status.traffic.last_day, status.hosts.iter().map(|host| &host.name[..]));
    writeln!(out)?;
    writeln!(
        out,
        "Target    {}; the alarm tests for {}",
        percent(status.target),
        percent(status.limit)
    )?;
    writeln!(out, "Last day  {} of {} messages flagged", last_day.flagged, last_day.messages)?;
    writeln!(out, "Audit     {} samples await a label", status.audit_pending)?;
    writeln!(out, "Model     {}, threshold {:.4}", status.model, status.threshold)?;
    if status.hosts.len() > 1 {
        writeln!(out, "Hosts     {}", hosts.collect::<Vec<_>>().join(", "))?;
    }
    writeln!(out, "\nNext: {}", next_step(status, common))
}

fn row(reading: &Reading) -> [String; 6] {
    let (window, evidence) = (reading.window, reading.evidence.to_string());
    let since = window.since.map(local_time).unwrap_or_default();
    if reading.evidence == Evidence::Report {
        let floor = format!("at least {}", percent(window.fpr.lower));
        return [
            evidence,
            "a floor only".into(),
            window.flagged.to_string(),
            "-".into(),
            floor,
            since,
        ];
    }
    let flagged = format!("{} of {}", window.flagged, window.messages);
    let rate = if window.messages == 0 { "-".into() } else { percent(window.fpr.estimate) };
    [evidence, reading.state.to_string(), flagged, rate, bounds(window.fpr), since]
}
