//! `search` and `show`: without a history, a record of each message with none of its text.

use super::*;
use crate::support::wait_for;

#[test]
fn each_incoming_message_is_found_by_verdict_time_id_and_queue_id() {
    let daemon = start("[policy]\naction = \"tag\"\n[monitor]\naudit_per_day = 0\n");
    write_to(&daemon, 0..1);
    let outcomes = receive(&daemon, [Mail::ham(0), Mail::phish(0)]);
    let records =
        |line: &str| json_lines(&daemon.command(line.split(' ')).arg("--json").run().stdout);
    let all = wait_for("three records", || Some(records("search")).filter(|all| all.len() == 3));
    assert_eq!(records("search --since 2h"), all);
    assert!(records("search --since 2999-01-01").is_empty());

    let [phish] = &records("search --verdict phish")[..] else { panic!("{all:?}") };
    assert_eq!((&phish["id"], &phish["queue_id"]), (&id(&outcomes[1]).into(), &"Q0002".into()));
    assert_eq!((&phish["verdict"], &phish["action"]), (&"phish".into(), &"tag".into()));
    assert_eq!(phish["model"], json(&daemon, "status")["model"]);
    assert!(phish["score"].as_f64().unwrap() > phish["threshold"].as_f64().unwrap());
    for key in ["at", "rule", "limits", "signals"] {
        assert!(phish.get(key).is_some(), "{key} in {phish}");
    }
    for name in [id(&outcomes[1]), "Q0002".to_owned()] {
        assert_eq!(records(&format!("show {name}")), std::slice::from_ref(phish));
    }
    assert_ne!(daemon.command(["show", "Q0003"]).run().code, 0);

    let printed = Value::from(all).to_string() + &daemon.command(["show", "Q0002"]).succeeds();
    for text in ["partner0", "secure-login", "alice", "PayPal", "203.0.113"] {
        assert!(!printed.contains(text), "{text} in {printed}");
    }
}
