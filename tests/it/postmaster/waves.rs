//! A lure has reached many people: from their reports to its retraction, on Postfix and Dovecot.

use super::*;
use crate::support::{Dovecot, Mta, Postfix, Scratch};

#[test]
fn reports_raise_an_alert_the_operator_stops_later_copies_and_retracts_the_earlier() {
    report_and_retract("95-phishd.conf");
}

#[test]
fn a_wave_is_retracted_on_dovecot_2_4_too() {
    Dovecot::upgrade();
    report_and_retract("95-phishd-2.4.conf");
}

fn report_and_retract(snippet: &str) {
    let daemon = start("");
    let dovecot = Dovecot::start(Scratch::new(), "", snippet, &daemon.state);
    daemon.rewrite_settings(&dovecot.named());
    let postfix = Postfix::start_with(&daemon.socket, &dovecot.transport());
    let mut smtp = postfix.smtp();
    // All of them have one Message-ID.
    let wide = lure(3).to("user3@example.org, user4@example.org");
    for mail in [lure(0), lure(1), lure(2), wide, genuine().to("user4@example.org")] {
        smtp.submit(&mail);
    }
    let mut users = [0, 1, 2, 3, 4].map(|n| dovecot.login(&format!("user{n}@example.org")));
    let mut counts = |folder: &str| users.each_mut().map(|imap| imap.count(folder));
    wait_until("the deliveries", || counts("INBOX") == [1, 1, 1, 1, 2]);
    for (place, user) in users.iter_mut().enumerate().take(4) {
        let folder = if place < 3 { "Junk" } else { "-A b*" };
        user.command(&format!("CREATE \"{folder}\""));
        user.move_first("INBOX", folder);
    }
    daemon.wait_for_metric("phishd_reported_waves", 1.0);
    daemon.wait_for_log("wave_reported");
    assert_eq!(verdict(&daemon, &lure(5)), "clean", "reports alone flag nothing");

    let wave = wait_for("the sixth message", || {
        json(&daemon, "waves").pop().filter(|wave| wave["messages"] == 6)
    });
    assert_eq!((&wave["reports"], wave["recipients"].as_array().unwrap().len()), (&3.into(), 6));
    let lead = wave["id"].as_str().unwrap();
    assert_eq!(change(&daemon, &format!("feedback phish {lead}")), "recorded\n");
    daemon.wait_for_metric("phishd_reported_waves", 0.0);
    let copy = send(&daemon, &lure(6));
    assert_eq!(
        (copy.verdict().unwrap(), field(copy.header(REPORT), "rule").unwrap()),
        ("phish".into(), "wave-1".into())
    );
    assert_eq!(verdict(&daemon, &genuine()), "clean");

    assert!(
        run(&daemon, &format!("retract {lead} --dry-run"))
            .succeeded()
            .contains("user3@example.org")
    );
    let printed = run(&daemon, &format!("retract {lead}")).succeeded();
    assert!(printed.contains("Moved 2 copies to Junk"), "{printed}");
    let mut counts = |folder: &str| users.each_mut().map(|imap| imap.count(folder));
    assert_eq!((counts("INBOX"), counts("Junk")), ([0, 0, 0, 0, 1], [1; 5]));
    users[4].command("SELECT INBOX");
    assert!(users[4].command("SEARCH FROM oakmere").contains("SEARCH 1"));
    users[4].command("UNSELECT");

    assert!(
        run(&daemon, &format!("retract {lead} --undo")).succeeded().contains("Moved 2 copies back")
    );
    assert_eq!(users.each_mut().map(|imap| imap.count("Junk")), [1, 1, 1, 0, 0]);
    assert_eq!((users[3].count("-A b*"), users[4].count("INBOX")), (1, 2));
    assert_eq!(
        daemon.metric(r#"phishd_feedback_total{label="spam"}"#),
        3.0,
        "a retraction is no report"
    );

    shown(&daemon, &id(&copy));
    change(&daemon, &format!("feedback ham {}", id(&copy)));
    assert_eq!(verdict(&daemon, &lure(7)), "clean");
}

#[test]
fn one_message_to_many_is_a_wave_once_they_report_it() {
    let daemon = start("");
    let id = id(&send(&daemon, &lure(0).to("ann@example.org, bob@example.org, cy@example.org")));
    shown(&daemon, &id);
    assert!(json(&daemon, "waves").is_empty());
    for user in ["ann", "ann", "bob", "cy"] {
        run(&daemon, &format!("feedback phish {id} --user {user}")).succeeded();
    }
    daemon.wait_for_metric("phishd_reported_waves", 1.0);
    assert_eq!(
        (&json(&daemon, "waves")[0]["reports"], json(&daemon, "rules").len()),
        (&3.into(), 0)
    );
    run(&daemon, &format!("feedback spam {id}")).succeeded();
    daemon.wait_for_metric("phishd_reported_waves", 0.0);
}

#[test]
fn without_a_history_the_delivered_file_confirms_a_lure() {
    let daemon = start("[monitor]\naudit_per_day = 0");
    let first = send(&daemon, &lure(0));
    assert!(shown(&daemon, &id(&first)).get("subject").is_none());
    assert!(
        run(&daemon, &format!("feedback phish {}", id(&first)))
            .stderr
            .contains("Give the delivered file")
    );
    let file = daemon
        .scratch
        .write("lure.eml", lure(0).header(REPORT, &first.header(REPORT).unwrap()).bytes());
    change(&daemon, &format!("feedback phish {}", file.display()));
    assert_eq!([lure(1), genuine()].map(|mail| verdict(&daemon, &mail)), ["phish", "clean"]);
}
