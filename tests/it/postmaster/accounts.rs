//! Outgoing mail, and an account that has been stolen.

use super::*;
use crate::support::{Mta, Postfix};

const STOLEN: &str = r#"phishd_rules{effect="stolen"}"#;
const SITE: &str = "[site]\ndomains = 'example.org'\npeople = [{ name = 'Alice Reed' }]\n";

fn outgoing_lure(n: usize) -> Mail {
    Mail::phish(n)
        .from("PayPal Security <alice@example.org>")
        .to(&format!("victim{n}@elsewhere.example"))
}

#[test]
fn outgoing_mail_is_scored_apart_and_only_phishing_to_many_raises_the_alert() {
    let daemon = start(&format!("{SITE}[outgoing]\nnetworks = '10.0.0.0/8'\nexcept = 'Desk'"));
    let [mut alice, mut desk, mut forwarder] =
        [daemon.milter(), daemon.milter(), daemon.milter_for("10.0.0.1")];
    alice.login("alice");
    desk.login("desk");
    alice.send(
        &Mail::outgoing(0).body("Please pay the attached invoice today, and confirm the transfer."),
    );
    for n in 0..25 {
        alice.send(&outgoing_lure(n).subject("Fwd: is this real?").to("helpdesk@example.org"));
        desk.send(&outgoing_lure(n).subject("Fwd: do not open this"));
        // A stranger's mail that a user's filter sends on, with a forged envelope.
        forwarder.send(
            &outgoing_lure(n).envelope_from("alice").add_header("Delivered-To", "bob@example.org"),
        );
    }
    assert_eq!(daemon.metric(r#"phishd_outgoing_total{verdict="clean"}"#), 76.0);
    assert!(!daemon.log().contains("account_sends_phishing"));

    let outcomes: Vec<_> = (0..4).map(|n| alice.send(&outgoing_lure(n))).collect();
    assert!(
        outcomes.iter().all(|outcome| outcome.edits.is_empty() && outcome.reply.letter == b'c')
    );
    daemon.wait_for_metric(STOLEN, 1.0);
    assert_eq!(daemon.metric(r#"phishd_outgoing_total{verdict="phish"}"#), 4.0);
    assert_eq!(daemon.metric("phishd_messages_total") + daemon.metric("phishd_score_count"), 0.0);
    assert!(daemon.log().contains("account_sends_phishing") && !daemon.log().contains("alice"));
    let flagged = || json(&daemon, "search --outgoing --from alice --verdict phish");
    wait_until("the records", || flagged().len() == 4);
    assert_eq!(
        (&flagged()[0]["account"], &flagged()[0]["action"]),
        (&"alice".into(), &"none".into())
    );
    assert_eq!(json(&daemon, "status")[0]["traffic"]["last_day"]["messages"], 0);
}

#[test]
fn by_setting_its_mail_is_held_until_the_operator_removes_its_rule() {
    let daemon = start("[outgoing]\nhold = true");
    let postfix = Postfix::start(&daemon.socket);
    daemon.rewrite_settings(&format!(
        "[outgoing]\nhold = true\n[servers]\npostfix = '{}'",
        postfix.config_dir().display()
    ));
    let mut alice = postfix.smtp_as("alice");
    for mail in (0..4).map(outgoing_lure).chain([Mail::outgoing(0)]) {
        alice.submit(&mail);
    }
    postfix.smtp_as("bob").submit(&Mail::outgoing(1));
    let held = wait_for("three held", || Some(json(&daemon, "held")).filter(|all| all.len() == 3));
    assert!(postfix.sink().wait(3).iter().all(|mail| mail.verdict().is_none()));
    assert_eq!(held[0]["reasons"][0], "the account alice");
    run(&daemon, &format!("release {}", held[0]["id"].as_str().unwrap())).succeeded();
    postfix.sink().wait_for(&Mail::outgoing(0));

    daemon.wait_for_log("rules_changed");
    assert!(change(&daemon, "rules --remove 1").contains("the account alice"));
    daemon.wait_for_metric(STOLEN, 0.0);
    alice.submit(&Mail::outgoing(2));
    postfix.sink().wait_for(&Mail::outgoing(2));
    assert_eq!(postfix.held(), 2);
}
