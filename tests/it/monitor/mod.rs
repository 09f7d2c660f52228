//! The false-alarm monitor, through the real daemon and the real commands.

mod changes;
mod clock;
mod evidence;
mod feedback;
mod hosts;
mod owner;
mod page;
mod protection;
mod records;
mod regulars;
mod released;
mod remedy;
mod review;
mod socket;
mod store;
mod strangers;
mod upgrade;
mod writers;

use std::ops::Range;
use std::process::Command;

use serde_json::Value;

use crate::support::{Daemon, Mail, Outcome, Run, Scratch};

/// `ok` takes 36 clean messages and a threshold 59, and every message is an audit sample.
const QUICK: &str = "[monitor]\ntarget_fpr = 0.05\naudit_per_day = 1000000\n";

fn start(settings: &str) -> Daemon {
    let daemon = Daemon::start(settings);
    daemon.wait_for_metric("phishd_store_up", 1.0);
    daemon
}

/// Has a user write to each of the partners.
fn write_to(daemon: &Daemon, partners: Range<usize>) {
    let mut milter = daemon.milter();
    milter.login("alice");
    partners.for_each(|partner| drop(milter.send(&Mail::outgoing(partner))));
}

fn receive(daemon: &Daemon, mail: impl IntoIterator<Item = Mail>) -> Vec<Outcome> {
    let mut milter = daemon.milter();
    mail.into_iter().map(|mail| milter.send(&mail)).collect()
}

fn clean_reply(partner: usize) -> Mail {
    Mail::ham(partner).answering(&Mail::outgoing(partner))
}

fn flagged_reply(partner: usize) -> Mail {
    Mail::phish(partner).answering(&Mail::outgoing(partner))
}

fn converse(daemon: &Daemon, partners: Range<usize>, reply: fn(usize) -> Mail) -> Vec<Outcome> {
    write_to(daemon, partners.clone());
    receive(daemon, partners.map(reply))
}

fn id(outcome: &Outcome) -> String {
    let report = outcome.header("X-Phishd-Report").unwrap();
    report.trim().strip_prefix("id=").unwrap().split(';').next().unwrap().to_owned()
}

fn json(daemon: &Daemon, command: &str) -> Value {
    serde_json::from_str(&daemon.command([command, "--json"]).succeeds()).unwrap()
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Waits until the messages are audit samples, and labels them.
fn audit(daemon: &Daemon, outcomes: &[Outcome], label: &str) {
    let ids: Vec<_> = outcomes.iter().map(id).collect();
    crate::support::wait_until("the samples", || {
        daemon.command(["review", "--list"]).succeeds().contains(ids.last().unwrap())
    });
    let lines: String = ids.iter().map(|id| format!("{id} {label}\n")).collect();
    daemon.command(["review", "--labels", "-"]).run_with(lines.as_bytes()).succeeded();
}

/// The series of legitimate messages that one kind's bounds rest on.
fn in_window(evidence: &str, verdict: &str) -> String {
    format!(r#"phishd_evidence_messages{{evidence="{evidence}",verdict="{verdict}"}}"#)
}

/// Runs the printed commands in a shell, as the operator would paste them.
fn paste(diagnosis: &Value, folder: &Scratch) {
    let binaries = std::path::Path::new(env!("CARGO_BIN_EXE_phishd")).parent().unwrap();
    for command in diagnosis["commands"].as_array().unwrap() {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", command.as_str().unwrap()]).env("PATH", binaries);
        shell.current_dir(folder.path()).succeeds();
    }
}
