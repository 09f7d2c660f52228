//! Reports from users and from the operator (field report 25).

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;

use phishd::corpus::Label;
use phishd::drift::Operator;
use phishd::settings::Settings;

use super::*;
use crate::support::mbox;

fn delivered(mail: Mail, outcome: &Outcome) -> Mail {
    mail.add_header("X-Phishd-Report", &outcome.header("X-Phishd-Report").unwrap())
}

fn answer(daemon: &Daemon, arguments: &[&str], input: &[u8]) -> (String, i32) {
    let ran = daemon.command([&["feedback"], arguments].concat()).run_with(input);
    (ran.stdout.trim().to_owned(), ran.code)
}

fn stored_labels(daemon: &Daemon) -> Vec<(Label, bool)> {
    let stored =
        Operator::reading(&Settings { state: daemon.state.clone(), ..Settings::default() })
            .unwrap()
            .stored(&Default::default())
            .unwrap()
            .labelled;
    stored.iter().map(|mail| (mail.label, mail.picked_without_score)).collect()
}

#[test]
fn each_report_is_answered_and_counted_and_the_latest_label_wins() {
    let daemon = start("[monitor]\naudit_per_day = 0\n");
    let outcomes = receive(&daemon, (0..4).map(Mail::phish));
    let message = delivered(Mail::phish(0), &outcomes[0]).bytes();
    let as_bob = |label, input: &[u8]| answer(&daemon, &[label, "--user", "bob"], input);

    assert_eq!(as_bob("ham", &message), ("recorded".into(), 0));
    assert_eq!(as_bob("ham", &message), ("duplicate".into(), 0));
    assert_eq!(as_bob("ham", &Mail::phish(1).bytes()), ("unknown".into(), 1));
    let mut forged = id(&outcomes[1]).into_bytes();
    forged[31] = if forged[31] == b'0' { b'1' } else { b'0' };
    assert_eq!(as_bob("ham", &forged), ("unknown".into(), 1));
    for (outcome, count) in [("recorded", 1.0), ("duplicate", 1.0), ("unknown", 2.0)] {
        daemon.wait_for_metric(&format!(r#"phishd_feedback_total{{outcome="{outcome}"}}"#), count);
    }
    daemon.wait_for_metric(r#"phishd_fpr_lower_bound{evidence="report"}"#, 0.25);
    assert_eq!(stored_labels(&daemon), [(Label::Ham, false)]);

    // Moving it into Junk again takes the report back, and does not make it phishing.
    assert_eq!(as_bob("spam", &message).0, "recorded");
    daemon.wait_for_metric(r#"phishd_fpr_lower_bound{evidence="report"}"#, 0.0);
    assert_eq!(stored_labels(&daemon), []);
    assert_eq!(answer(&daemon, &["phish", &id(&outcomes[0])], b"").0, "recorded");
    assert_eq!(stored_labels(&daemon), [(Label::Phish, false)]);
}

#[test]
fn a_users_report_does_not_undo_the_audit_or_the_operators_phishing() {
    let daemon = start(QUICK);
    let outcomes = receive(&daemon, (0..2).map(Mail::phish));
    daemon.wait_for_metric("phishd_audit_pending", 2.0);
    audit(&daemon, &outcomes[..1], "phish");
    let [audited, reported] = [0, 1].map(|n| id(&outcomes[n]));
    assert_eq!(answer(&daemon, &["phish", &reported], b"").0, "recorded");
    for label in ["spam", "ham"] {
        assert_eq!(answer(&daemon, &[label, &reported, "--user", "bob"], b"").0, "duplicate");
    }
    assert_eq!(answer(&daemon, &["ham", &audited, "--user", "bob"], b"").0, "recorded");
    assert_eq!(stored_labels(&daemon), [(Label::Phish, true), (Label::Phish, false)]);
}

#[test]
fn a_message_that_follows_its_bare_id_becomes_training_data() {
    let daemon = start("[monitor]\naudit_per_day = 0\n");
    let outcome = receive(&daemon, [Mail::ham(0)]).remove(0);
    assert_eq!(answer(&daemon, &["phish", &id(&outcome)], b"").0, "recorded");
    assert_eq!(stored_labels(&daemon), []);
    assert_eq!(
        answer(&daemon, &["phish"], &delivered(Mail::ham(0), &outcome).bytes()).0,
        "duplicate"
    );
    assert_eq!(stored_labels(&daemon), [(Label::Phish, false)]);
}

#[test]
fn a_mailbox_gets_an_answer_for_each_message() {
    let daemon = start("");
    let outcomes = receive(&daemon, [Mail::phish(0)]);
    let both = mbox([delivered(Mail::phish(0), &outcomes[0]), Mail::phish(1)]);
    let file = daemon.scratch.write("Junk.mbox", both).display().to_string();
    let expected = format!("recorded\t{file}#1\nunknown\t{file}#2");
    assert_eq!(answer(&daemon, &["ham", &file], b""), (expected, 1));
}

#[test]
fn the_operator_can_correct_known_good_mail_and_a_user_cannot() {
    let daemon = start("");
    let hijacked = id(&converse(&daemon, 0..5, flagged_reply)[0]);
    daemon.wait_for_state("alarm");
    assert_eq!(answer(&daemon, &["phish", &hijacked, "--user", "bob"], b"").0, "recorded");
    assert_eq!(json(&daemon, "status")["state"], "alarm");
    assert_eq!(answer(&daemon, &["phish", &hijacked], b"").0, "recorded");
    daemon.wait_for_state("insufficient_data");
}

#[test]
fn another_account_can_report_up_to_its_cap_and_cannot_read_the_store() {
    let daemon = start("[monitor]\nreports_per_user = 2\n");
    let outcomes = receive(&daemon, (0..3).map(Mail::phish));
    // The build folder may be closed to other accounts.
    let binary = daemon.scratch.join("phishd");
    std::fs::copy(env!("CARGO_BIN_EXE_phishd"), &binary).unwrap();
    let as_nobody = |arguments: &[&str]| {
        let mut command = Command::new(&binary);
        command.args(daemon.command(arguments).get_args()).uid(65534).gid(65534).run()
    };
    let answers =
        outcomes.iter().map(|outcome| as_nobody(&["feedback", "ham", &id(outcome)]).stdout);
    assert_eq!(answers.collect::<String>(), "recorded\nrecorded\ncapped\n");
    let refused = as_nobody(&["review", "--list"]);
    assert!(refused.code == 2 && refused.stderr.contains("private"), "{}", refused.stderr);
    for file in ["monitor.db", "labels.v1.jsonl"] {
        assert_eq!(daemon.state.join(file).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_silent_or_garbled_client_does_not_stop_the_next() {
    let daemon = start("");
    let outcomes = receive(&daemon, [Mail::phish(0)]);
    let connect = || UnixStream::connect(daemon.state.join("feedback.sock")).unwrap();
    let (_silent, mut garbled, mut said) = (connect(), connect(), String::new());
    garbled.write_all(b"list everything\n").unwrap();
    garbled.shutdown(std::net::Shutdown::Write).unwrap();
    garbled.read_to_string(&mut said).unwrap();
    assert_eq!(said, "error: the label must be ham, phish or spam\n");
    assert_eq!(
        answer(&daemon, &["ham", "--user", "bob"], id(&outcomes[0]).as_bytes()).0,
        "recorded"
    );
}
