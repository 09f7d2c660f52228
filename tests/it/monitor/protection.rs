//! Falling back from reject to headers, which only the operator's audit can cause.

use super::*;
use crate::support::model_with_threshold;

fn rejects(daemon: &Daemon) -> bool {
    receive(daemon, [Mail::phish(9999)])[0].reply.letter == b'y'
}

/// Rejected mail has no header to take an id from.
fn label_all_samples(daemon: &Daemon, count: usize, label: &str) {
    daemon.wait_for_metric("phishd_audit_pending", count as f64);
    let samples = daemon.command(["review", "--list"]).succeeds();
    let id = |line| serde_json::from_str::<Value>(line).unwrap()["id"].as_str().unwrap().to_owned();
    let lines: String = samples.lines().map(|line| format!("{} {label}\n", id(line))).collect();
    daemon.command(["review", "--labels", "-"]).run_with(lines.as_bytes()).succeeded();
}

#[test]
fn outsiders_and_users_can_raise_an_alarm_at_most() {
    let daemon = start(QUICK);
    let outcomes = converse(&daemon, 0..20, flagged_reply);
    daemon.wait_for_metric("phishd_audit_pending", 20.0);
    let ids: Vec<_> = outcomes.iter().map(id).collect();
    daemon.command(["feedback", "ham", "--user", "bob"]).args(&ids).succeeds();
    daemon.command(["feedback", "ham"]).args(&ids).succeeds();

    let status = json(&daemon, "status");
    assert_eq!((&status["state"], &status["audit_pending"]), (&"alarm".into(), &20.into()));
    daemon.rewrite_settings(&format!("{QUICK}[policy]\naction = \"reject\"\n"));
    daemon.wait_for_log("reloaded");
    assert!(rejects(&daemon));
}

#[test]
fn a_confirmed_alarm_stops_rejection_until_fresh_evidence_says_ok() {
    let mut daemon = start(&format!("{QUICK}[policy]\naction = \"reject\"\n"));
    converse(&daemon, 0..40, clean_reply);
    label_all_samples(&daemon, 40, "spam");
    receive(&daemon, (100..110).map(Mail::phish));
    label_all_samples(&daemon, 10, "ham");
    daemon.wait_for_metric("phishd_protection_active", 1.0);
    assert!(!rejects(&daemon));

    // Neither a restart nor a new model ends it.
    daemon.kill();
    let model = model_with_threshold(&daemon.scratch, 0.6);
    daemon.command(["model", "install"]).arg(model).succeeds();
    daemon.restart();
    assert!(!rejects(&daemon));
    converse(&daemon, 200..240, clean_reply);
    daemon.wait_for_metric(&in_window("reply", "clean"), 40.0);
    assert!(!rejects(&daemon));

    // Nor do replies, which were fine all along.
    crate::support::wait_until("the audit", || {
        let waiting = json_lines(&daemon.command(["review", "--list"]).succeeds());
        let answer = |own: &Value| {
            let label = if own["subject"].to_string().contains("PayPal") { "phish" } else { "ham" };
            format!("{} {label}\n", own["id"])
        };
        let lines: String = waiting.iter().map(answer).collect();
        daemon.command(["review", "--labels", "-"]).run_with(lines.as_bytes()).succeeded();
        waiting.is_empty()
    });
    daemon.wait_for_metric("phishd_protection_active", 0.0);
    assert!(rejects(&daemon));
}

#[test]
fn a_setting_keeps_rejecting() {
    let daemon = start(&format!("{QUICK}[policy]\naction = \"reject\"\nprotect = false\n"));
    receive(&daemon, (0..10).map(Mail::phish));
    label_all_samples(&daemon, 10, "ham");
    daemon.wait_for_metric(r#"phishd_drift_alarm{evidence="audit"}"#, 1.0);
    assert!(rejects(&daemon));
}
