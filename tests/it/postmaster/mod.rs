//! The postmaster's jobs, through the real daemon, commands and servers.

mod accounts;
mod copies;
mod domains;
mod history;
mod hosts;
mod lists;
mod quarantine;
mod report;
mod rules;
mod waves;

use serde_json::Value;

use crate::support::{Daemon, Mail, Outcome, Ran, Run, wait_for, wait_until};

const REPORT: &str = "X-Phishd-Report";

fn start(settings: &str) -> Daemon {
    let daemon = Daemon::start(settings);
    daemon.wait_for_metric("phishd_store_up", 1.0);
    daemon
}

/// A command as it would be typed in a shell.
fn run(daemon: &Daemon, line: &str) -> Ran {
    daemon.command(shlex::split(line).unwrap()).run()
}

fn json(daemon: &Daemon, line: &str) -> Vec<Value> {
    let ran = run(daemon, &format!("{line} --json"));
    assert!(ran.code < 2, "{line}: {}", ran.stderr);
    ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn refused(daemon: &Daemon, line: &str, cause: &str) {
    let ran = run(daemon, line);
    assert!(ran.code == 2 && ran.stderr.contains(cause), "{line}: {ran:?}");
}

/// Runs a command that changes the rules, and waits until the daemon has them.
#[track_caller]
fn change(daemon: &Daemon, line: &str) -> String {
    let changes = || daemon.log().matches("rules_changed").count();
    let (before, printed) = (changes(), run(daemon, line).succeeded());
    wait_until("the rules", || changes() > before);
    printed
}

fn send(daemon: &Daemon, mail: &Mail) -> Outcome {
    daemon.milter().send(mail)
}

fn verdict(daemon: &Daemon, mail: &Mail) -> String {
    send(daemon, mail).verdict().unwrap()
}

/// A field of the report header.
fn field(report: Option<String>, name: &str) -> Option<String> {
    report?
        .split(';')
        .find_map(|field| Some(field.trim().strip_prefix(name)?.strip_prefix('=')?.to_owned()))
}

fn id(outcome: &Outcome) -> String {
    field(outcome.header(REPORT), "id").unwrap()
}

/// The record, once the store has it.
fn shown(daemon: &Daemon, name: &str) -> Value {
    wait_for("the record", || json(daemon, &format!("show {name}")).pop())
}

/// A notice that the model takes for clean, whoever sends it and wherever it leads.
fn notice(from: &str, link: &str) -> Mail {
    Mail::ham(1).from(&format!("Pat Morgan <{from}>")).subject("Notes from the workshop").body(&format!(
        "Hi,\n\nI think we talked about this at lunch on Tuesday. The minutes and my sketch of the garden \
         are with the other workshop notes, and the committee has added a few remarks on the timber:\n\n\
         {link}\n\nI would leave the second chapter as it is, but tell me what you think.\n\nPat"
    ))
}

/// The `n`th copy of a lure that gets past the model, each from a new sender to another user.
fn lure(n: usize) -> Mail {
    notice(&format!("pat@sender{n}.example"), &format!("https://notes-{n}.thief.example/{n}"))
        .to(&format!("user{n}@example.org"))
}

fn genuine() -> Mail {
    notice("pat@oakmere.example", "https://www.oakmere.example/notes")
}
