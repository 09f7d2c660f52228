//! Mail from regular senders: the warning, the alarm, and a rule as the remedy.

use jiff::{Timestamp, ToSpan};

use super::*;
use crate::support::{Scratch, http_get, mbox, phishd};

const VERIFIER: &str =
    "[[site.verifiers]]\nauthserv_id = 'mx.example.org'\nmethods = ['dmarc']\nexclusive = true\n";
const SETTINGS: &str = "[monitor]\ntarget_fpr = 0.05\naudit_per_day = 1000000\ndaily_cap = 100\n";
const FIRMS: usize = 8;

fn from_firm(mail: Mail, firm: usize, days_ago: i64) -> Mail {
    let domain = format!("firm{firm}.example");
    let date = (Timestamp::now() - (24 * days_ago).hours()).strftime("%a, %d %b %Y %T +0000");
    mail.from(&format!("news@{domain}"))
        .add_header("Received", &format!("from mail.{domain} by mx.example.org; {date}"))
        .add_header(
            "Authentication-Results",
            &format!("mx.example.org; dmarc=pass header.from={domain}"),
        )
}

/// A site where the first `flagged_firms` now send what phishd flags, and the ids of that mail.
fn site(folder: &Scratch, flagged_firms: usize, audit: &str) -> (Daemon, Vec<String>) {
    let (settings, state) = (SETTINGS.replace("1000000", audit) + VERIFIER, folder.join("state"));
    let past = [70, 40, 10]
        .into_iter()
        .flat_map(|days| (0..FIRMS).map(move |firm| from_firm(Mail::ham(firm), firm, days)));
    let mut learn = phishd();
    learn.arg("learn").arg(folder.write("inbox.mbox", mbox(past))).arg("--state").arg(&state);
    learn.arg("--config").arg(folder.write("phishd.toml", &settings)).succeeds();
    let daemon = Daemon::builder().settings(&settings).state(state).start();
    daemon.wait_for_metric("phishd_store_up", 1.0);
    receive(&daemon, (0..40).map(|n| from_firm(Mail::ham(n), n % FIRMS, 0)));
    let flagged =
        receive(&daemon, (0..16).map(|n| from_firm(Mail::phish(n), n % flagged_firms, 0)));
    (daemon, flagged.iter().map(id).collect())
}

fn label(daemon: &Daemon, ids: &[String], label: &str) {
    let lines: String = ids.iter().map(|id| format!("{id} {label}\n")).collect();
    daemon.command(["review", "--labels", "-"]).run_with(lines.as_bytes()).succeeded();
}

#[test]
fn their_flagged_mail_warns_and_only_the_operators_labels_make_that_an_alarm_or_end_it() {
    let folder = Scratch::new();
    let (daemon, ids) = site(&folder, FIRMS, "1");
    daemon.wait_for_metric(&in_window("regular", "phish"), 16.0);
    daemon.command(["feedback", "ham", "--user", "bob"]).args(&ids).succeeds();
    let status = json(&daemon, "status");
    assert_eq!(
        (&status["state"], &status["evidence"][4]["lower"]),
        (&"warning".into(), &0.0.into())
    );
    let waiting = daemon.command(["review", "--list"]).succeeds();
    assert!(ids.iter().all(|id| waiting.contains(id)) && waiting.contains("over a month"));

    label(&daemon, &ids, "ham");
    daemon.wait_for_metric(r#"phishd_drift_alarm{evidence="regular"}"#, 1.0);
    assert_eq!(json(&daemon, "status")["protection"], false);
    label(&daemon, &ids, "phish");
    daemon.wait_for_state("insufficient_data");
}

#[test]
fn two_senders_get_rules_and_are_named_to_the_operator_alone() {
    let folder = Scratch::new();
    let (daemon, ids) = site(&folder, 2, "1000000");
    daemon.wait_for_metric(&in_window("regular", "phish"), 16.0);
    assert_eq!(json(&daemon, "diagnose")["remedy"], "label_more");
    label(&daemon, &ids[..4], "ham");
    let diagnosis = json(&daemon, "diagnose");
    assert_eq!(diagnosis["allow"], serde_json::json!(["firm0.example", "firm1.example"]));
    assert_eq!(diagnosis["sources"]["signals"][0]["false_alarms"], 16);
    let open = ["/", "/status.json", "/metrics"].map(|path| http_get(&daemon.url(path)).body);
    assert!(!open.concat().contains("firm0"));

    paste(&diagnosis, &folder);
    daemon.wait_for_metric(r#"phishd_rules{effect="allow"}"#, 2.0);
    assert_eq!(json(&daemon, "diagnose")["sources"]["false_alarms"], 0);
    receive(&daemon, [from_firm(Mail::phish(99), 0, 0)]);
    daemon.wait_for_metric(&in_window("regular", "clean"), 41.0);
}

#[test]
fn with_the_audit_off_no_text_of_theirs_is_kept() {
    let folder = Scratch::new();
    let (mut daemon, _) = site(&folder, FIRMS, "0");
    daemon.stop();
    assert_eq!(json(&daemon, "status")["traffic"]["last_day"]["flagged"], 16);
    assert_eq!(daemon.command(["review", "--list"]).succeeds(), "");
}
