//! The false-alarm monitor as wired into the daemon, and what Prometheus sees of it.

use super::assert_scores;
use crate::support::{
    Daemon, Mail, Mta, Postfix, Prometheus, Run, Scratch, check_metrics, http_get, http_post,
    model_with_threshold, wait_for,
};

const FALSE_ALARMS: &str = r#"phishd_known_good_total{evidence="reply",verdict="phish"}"#;

#[test]
fn only_flagged_replies_to_our_own_mail_raise_the_alarm() {
    let mut daemon = Daemon::start("[site]\ndomains = ['example.org']");
    let (postfix, prometheus) = (Postfix::start(&daemon.socket), Prometheus::start(&[daemon.http]));
    let (mut stranger, mut alice) = (postfix.smtp(), postfix.smtp_as("alice"));
    (0..100).for_each(|n| stranger.submit(&Mail::phish(n)));
    for n in 100..115 {
        let away =
            Mail::outgoing(n).subject("Out of office").header("Auto-Submitted", "auto-replied");
        alice.submit(&away);
        stranger.submit(&Mail::phish(n).answering(&away));
    }
    // Evidence is written in order, so once this reply has counted, so has all that came before it.
    alice.submit(&Mail::outgoing(200));
    stranger.submit(&Mail::ham(200).answering(&Mail::outgoing(200)));
    daemon.wait_for_metric(r#"phishd_known_good_total{evidence="reply",verdict="clean"}"#, 1.0);
    assert_eq!(daemon.metric(r#"phishd_messages_total{verdict="phish"}"#), 115.0);
    assert_eq!(daemon.metric(FALSE_ALARMS), 0.0);
    assert_ne!(daemon.drift_state(), "alarm");

    for n in 300..315 {
        alice.submit(&Mail::outgoing(n));
        stranger.submit(&Mail::phish(n).answering(&Mail::outgoing(n)));
    }
    daemon.wait_for_metric(FALSE_ALARMS, 15.0);
    prometheus.wait_for(r#"phishd_drift_state{state="alarm"} == 1"#);
    prometheus.wait_for(r#"phishd_fpr_lower_bound{evidence="reply"} > 0.5"#);
    check_metrics(&daemon.metrics());

    daemon.kill();
    daemon.restart();
    daemon.wait_for_state("alarm");
    // Flagged mail alone gives no rate.
    daemon.wait_for_log(" (since ");
    assert_eq!(
        daemon.metric("phishd_messages_total") + daemon.metric("phishd_known_good_total"),
        0.0
    );
}

#[test]
fn no_traffic_adds_a_series() {
    let daemon = Daemon::start("");
    let series = || -> Vec<String> {
        daemon
            .metrics()
            .lines()
            .filter_map(|line| Some(line.rsplit_once(' ')?.0.to_owned()))
            .collect()
    };
    let before = series();
    let mut milter = daemon.milter();
    for n in 0..10 {
        milter.send(&Mail::phish(n));
        daemon.milter().send(&Mail::ham(n));
        milter.login(&format!("user{n}"));
    }
    assert_eq!(series(), before);
}

#[test]
fn http_serves_health_and_status_and_takes_no_writes() {
    let daemon = Daemon::start("");
    assert_eq!(http_get(&daemon.url("/healthz")).body, "ok\n");
    assert!(http_get(&daemon.url("/")).content_type.starts_with("text/html"));
    assert_eq!(http_get(&daemon.url("/status.json")).json()["state"], "insufficient_data");
    assert_eq!(http_get(&daemon.url("/monitor.db")).status, 404);
    assert_eq!(http_post(&daemon.url("/metrics")).status, 405);
}

#[test]
fn mail_is_scored_without_a_usable_state_directory() {
    let scratch = Scratch::new();
    let daemon = Daemon::builder().state(scratch.write("file", "").join("state")).start();
    assert_scores(&mut daemon.milter());
    daemon.wait_for_log("ERROR no_state");
    assert_eq!(daemon.metric("phishd_store_up"), 0.0);
}

#[test]
fn reject_falls_back_to_headers_once_the_audit_confirms_an_alarm() {
    let scratch = Scratch::new();
    let settings = |protect| {
        format!(
            "[policy]\naction = 'reject'\nprotect = {protect}\n[monitor]\naudit_per_day = 1000000"
        )
    };
    let daemon = Daemon::builder()
        .settings(&settings(true))
        .model(model_with_threshold(&scratch, 0.0))
        .start();
    let mut milter = daemon.milter();
    assert!((0..40).all(|n| milter.send(&Mail::ham(n)).reply.letter == b'y'));
    let pending = wait_for("the audit sample", || {
        Some(daemon.command(["review", "--list"]).run().stdout)
            .filter(|list| list.lines().count() == 40)
    });
    let id = |line| {
        serde_json::from_str::<serde_json::Value>(line).unwrap()["id"].as_str().unwrap().to_owned()
    };
    let labels: String = pending.lines().map(|line| id(line) + " ham\n").collect();
    daemon.command(["review", "--labels", "-"]).run_with(labels.as_bytes()).succeeded();

    daemon.wait_for_metric("phishd_protection_active", 1.0);
    let spared = milter.send(&Mail::ham(41));
    assert_eq!((spared.reply.letter, spared.verdict().unwrap().as_str()), (b'c', "phish"));
    daemon.wait_for_log("ERROR protection_on");

    daemon.rewrite_settings(&settings(false));
    daemon.wait_for_metric("phishd_protection_active", 0.0);
    assert_eq!(milter.send(&Mail::ham(42)).reply.letter, b'y');
}
