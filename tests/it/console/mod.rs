//! The web console: its jobs in Chromium, and its guards over plain HTTP.

mod access;
mod jobs;
mod pages;

use serde_json::Value;

use crate::support::{Browser, Daemon, Mail, Outcome, Run, wait_until};

const QUICK: &str = "[monitor]\ntarget_fpr = 0.05\naudit_per_day = 1000000\n";

fn start(settings: &str) -> Daemon {
    let daemon = Daemon::start(settings);
    daemon.wait_for_metric("phishd_store_up", 1.0);
    daemon
}

fn link(daemon: &Daemon, flags: &[&str]) -> String {
    daemon.command(["console"]).args(flags).succeeds().trim().to_owned()
}

fn id(outcome: &Outcome) -> String {
    let report = outcome.header("X-Phishd-Report").unwrap();
    report.trim().strip_prefix("id=").unwrap().split(';').next().unwrap().to_owned()
}

/// Gives their ids, once the store has them.
fn receive(daemon: &Daemon, mail: impl IntoIterator<Item = Mail>) -> Vec<String> {
    let mut milter = daemon.milter();
    let ids = Vec::from_iter(mail.into_iter().map(|mail| id(&milter.send(&mail))));
    wait_until("the records", || daemon.command(["show", ids.last().unwrap()]).run().code == 0);
    ids
}

fn status(daemon: &Daemon) -> Value {
    serde_json::from_str(&daemon.command(["status", "--json"]).succeeds()).unwrap()
}

#[track_caller]
fn assert_shows(browser: &mut Browser, expected: &str) {
    let text = browser.text();
    assert!(text.contains(expected), "no {expected:?} in:\n{text}");
}

/// A mild lure, which is delivered as clean.
fn lure(user: usize) -> Mail {
    Mail::ham(0).from("pat@team-notes.example").to(&format!("user{user}@example.org")).html(
        "<p>Hello, the notes from our meeting are in the usual folder, with the new seating plan.</p>\
         <a href='https://files.plans-online.example/plan'>Seating plan</a>",
    )
}
