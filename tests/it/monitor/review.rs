//! `review`, in a real terminal and without one.

use std::process::Command;

use super::*;
use crate::support::{Process, wait_until};

/// A private tmux with one window.
struct Terminal {
    socket: String,
    _server: Process,
}

impl Terminal {
    fn running(daemon: &Daemon, command: &Command) -> Self {
        let socket = daemon.scratch.join("tmux").display().to_string();
        let server = Process::server("tmux", "tmux", ["-D", "-u", "-f/dev/null", "-S", &socket]);
        let terminal = Self { socket, _server: server };
        wait_until("tmux", || {
            terminal.tmux(&["set", "-g", "remain-on-exit", "on"]).run().code == 0
        });
        terminal
            .tmux(&["new-session", "-d"])
            .arg(command.get_program())
            .args(command.get_args())
            .succeeds();
        terminal
    }

    fn tmux(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("tmux");
        command.args(["-N", "-S", &self.socket]).args(arguments);
        command
    }

    fn wait_for(&self, text: &str) -> String {
        crate::support::wait_for(text, || {
            let screen = self.tmux(&["capture-pane", "-p", "-S-"]).succeeds();
            screen.contains(text).then_some(screen)
        })
    }

    fn press(&self, key: &str, then: &str) {
        self.tmux(&["send-keys", key]).succeeds();
        self.wait_for(then);
    }
}

#[test]
fn one_key_labels_a_sample_and_the_rest_wait_for_next_time() {
    let daemon = start(QUICK);
    let subject = "=?utf-8?q?Verify_your_PayPal_account=1B[2J=1B[Hgone?=";
    receive(&daemon, (0..4).map(|n| Mail::phish(n).subject(subject)));
    daemon.wait_for_metric("phishd_audit_pending", 4.0);

    let terminal = Terminal::running(&daemon, &daemon.command(["review"]));
    let screen = terminal.wait_for("q quit");
    assert!(
        screen.contains("sample 1 of 4") && screen.contains("service@secure-login"),
        "{screen}"
    );
    terminal.press("p", "sample 2 of 4");
    terminal.press("b", "sample 1 of 4, labelled phish");
    terminal.press("h", "sample 2 of 4");
    terminal.press("Space", "sample 3 of 4");
    terminal.press("s", "sample 4 of 4");
    terminal.press("q", "Labelled 2; 2 to go.");

    daemon.wait_for_metric(&in_window("audit", "phish"), 1.0);
    assert_eq!(daemon.command(["review", "--list"]).succeeds().lines().count(), 2);
    assert!(daemon.command(["review"]).run().stderr.contains("needs a terminal"));
}

#[test]
fn a_file_of_labels_is_taken_as_a_spreadsheet_saves_it_or_not_at_all() {
    let daemon = start(QUICK);
    let ids: Vec<_> = receive(&daemon, (0..2).map(Mail::ham)).iter().map(id).collect();
    daemon.wait_for_metric("phishd_audit_pending", 2.0);
    let take = |text: String| daemon.command(["review", "--labels", "-"]).run_with(text.as_bytes());

    let refused = take(format!("{} ham\n{} maybe\n", ids[0], ids[1]));
    assert!(refused.stderr.contains("-:2: the label must be"), "{}", refused.stderr);
    let saved = format!("\u{feff}\"{}\";HAM\r\n;\r\n{},Spam\r\n", ids[0], ids[1].to_uppercase());
    assert_eq!(take(saved).succeeded(), "2 recorded, 0 duplicate, 0 unknown\n");
}

#[test]
fn a_sample_keeps_its_text_only_by_a_setting() {
    for (setting, kept) in [("", false), ("keep_text = true", true)] {
        let daemon = start(&format!("{QUICK}{setting}"));
        receive(&daemon, [Mail::ham(0)]);
        daemon.wait_for_metric("phishd_audit_pending", 1.0);
        assert_eq!(daemon.command(["review", "--list"]).succeeds().contains("at lunch"), kept);
    }
}

#[test]
fn a_sample_does_not_give_its_verdict_away() {
    let daemon = start(QUICK);
    let outcome = receive(&daemon, [Mail::phish(0)]).remove(0);
    daemon.wait_for_metric("phishd_audit_pending", 1.0);
    let sample = daemon.command(["review", "--list"]).succeeds();
    assert!(outcome.header("X-Phishd-Report").unwrap().contains("worded"));
    assert!(sample.contains("link_hosts") && !sample.contains("worded"), "{sample}");
}

#[test]
fn near_copies_take_one_answer_unless_they_are_taken_apart() {
    let daemon = start(QUICK);
    let copy = |n| Mail::phish(0).to(&format!("desk{n}@example.org"));
    receive(&daemon, (0..6).map(copy));
    daemon.wait_for_metric("phishd_audit_pending", 6.0);

    let terminal = Terminal::running(&daemon, &daemon.command(["review"]));
    let screen = terminal.wait_for("1 of 1: 6 near copies");
    for shown in [
        "desk0@example.org",
        "not checked",
        "neither a",
        r#"203.0.113.1/paypal  as "https://www.paypal.com""#,
    ] {
        assert!(screen.contains(shown), "no {shown} in {screen}");
    }
    terminal.press("o", "sample 1 of 6");
    terminal.press("p", "sample 2 of 6");
    terminal.press("q", "5 to go");

    // One answer is one false alarm's worth of evidence, however many copies it has.
    let samples = json_lines(&daemon.command(["review", "--list"]).succeeds());
    assert!(samples.iter().all(|sample| sample["group"] == samples[0]["id"]));
    let ids: String = samples.iter().map(|sample| format!("{} ", sample["id"])).collect();
    daemon.command(["review", "--labels", "-"]).run_with((ids + "ham").as_bytes()).succeeded();
    let status = json(&daemon, "status");
    let audit = &status["evidence"][2];
    assert!(audit["flagged"] == 5 && audit["lower"].as_f64() < Some(0.15), "{audit}");
    assert_eq!(
        (&status["site"]["labels"], &status["miss_rate"]["estimate"]),
        (&6.into(), &0.0.into())
    );
}
