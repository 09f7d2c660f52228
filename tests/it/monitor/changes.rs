//! Evidence through a change of settings or model, and the trial of a candidate.

use super::*;
use crate::support::model_with_threshold;

#[test]
fn an_alarm_and_the_waiting_samples_outlive_a_new_name_and_labels_still_count() {
    let daemon = start(QUICK);
    let outcomes = converse(&daemon, 0..8, flagged_reply);
    daemon.wait_for_metric(&in_window("reply", "phish"), 8.0);
    daemon.rewrite_settings(&format!("{QUICK}[site]\npeople = [{{ name = 'Alice Reed' }}]\n"));
    daemon.wait_for_metric(r#"phishd_evidence_stale_messages{evidence="reply"}"#, 8.0);
    assert_eq!(daemon.drift_state(), "alarm");
    assert!(daemon.command(["status"]).succeeds().contains("stale"));

    audit(&daemon, &outcomes, "ham");
    daemon.wait_for_metric(r#"phishd_drift_alarm{evidence="audit"}"#, 1.0);
    let fresh = converse(&daemon, 10..46, clean_reply);
    daemon.wait_for_metric(r#"phishd_drift_alarm{evidence="reply"}"#, 0.0);
    audit(&daemon, &fresh, "ham");
    daemon.wait_for_state("ok");
}

#[test]
fn a_candidate_is_tried_on_stored_and_live_mail_and_a_worse_one_is_refused() {
    let daemon = start(QUICK);
    let outcomes = converse(&daemon, 0..60, clean_reply);
    daemon.wait_for_metric(&in_window("reply", "clean"), 60.0);
    let [eager, fine, blind] = [0.0, 0.7, 1.0].map(|at| model_with_threshold(&daemon.scratch, at));
    let model = |verb, file: &std::path::Path| daemon.command(["model", verb]).arg(file).run();

    let said = model("try", &eager).succeeded();
    assert!(said.contains("60 newly flagged") && said.contains(&id(&outcomes[59])), "{said}");
    let tried: Value =
        serde_json::from_str(&daemon.command(["model", "try", "--json"]).succeeds()).unwrap();
    assert_eq!(
        (&tried["rows"][0]["after"]["estimate"], tried["flips"].as_array().unwrap().len()),
        (&1.0.into(), 60)
    );
    daemon.wait_for_metric(r#"phishd_reloads_total{result="ok"}"#, 1.0);
    assert_eq!(converse(&daemon, 60..61, clean_reply)[0].verdict().unwrap(), "clean");
    daemon.wait_for_metric(
        r#"phishd_shadow_total{mail="reply",shadow="phish",verdict="clean"}"#,
        1.0,
    );
    daemon.command(["model", "try", "--stop"]).succeeds();
    daemon.wait_for_metric(r#"phishd_shadow_info{model="none"}"#, 1.0);

    assert!(model("install", &eager).stderr.contains("flags 100% of replies"));
    assert!(model("install", &blind).stderr.contains("catches 0% of the models' held-out"));
    model("install", &fine).succeeded();
    crate::support::wait_until("rescoring", || {
        json(&daemon, "status")["evidence"][0]["rescored"] == 61
    });
    assert_eq!(json(&daemon, "status")["state"], "ok");

    // The mail that set a threshold says nothing for it.
    let own = daemon.scratch.join("own.model");
    daemon.command(["calibrate", "--stored"]).arg("--out").arg(&own).succeeds();
    assert!(model("install", &own).succeeded().contains("made from 61 of"));
    daemon.wait_for_metric(r#"phishd_evidence_stale_messages{evidence="reply"}"#, 61.0);
    assert_eq!(daemon.drift_state(), "insufficient_data");

    daemon.command(["model", "install", "--force"]).arg(&blind).succeeds();
    daemon.wait_for_metric("phishd_miss_rate_expected", 1.0);
    daemon.wait_for_state("warning");
}

#[test]
fn adapting_to_narrow_and_mislabelled_mail_flags_nothing_new() {
    let daemon = start(QUICK);
    audit(&daemon, &converse(&daemon, 0..6, flagged_reply), "ham");
    audit(&daemon, &receive(&daemon, (10..32).map(Mail::ham)), "phish");
    let file = daemon.scratch.join("site.model");
    let said =
        daemon.command(["train", "--base", "builtin", "--stored"]).arg("--out").arg(&file).run();
    assert!(
        said.stdout.contains("promises no rate") && !said.stdout.contains("put it to use"),
        "{said:?}"
    );
    let ordinary =
        daemon.scratch.write("ordinary.mbox", crate::support::mbox((100..120).map(Mail::ham)));
    let scanned = daemon.command(["scan"]).arg("--model").arg(file).arg(ordinary).succeeds();
    assert_eq!(scanned.lines().filter(|line| line.starts_with("clean")).count(), 20);
}
