//! `diagnose` and `model`.

use super::*;
use crate::support::{Scratch, mbox, model_with_threshold, phishd, wait_until};

fn wait_for_model(daemon: &Daemon, wanted: impl Fn(&Value) -> bool) {
    wait_until("the daemon to change its model", || wanted(&json(daemon, "status")["model"]));
}

#[test]
fn stored_evidence_leads_to_a_new_threshold_and_one_command_undoes_it() {
    let (daemon, folder) = (start(QUICK), Scratch::new());
    let builtin = json(&daemon, "status")["model"].clone();
    assert_eq!(json(&daemon, "diagnose")["remedy"], "label_more");
    let install = |file| daemon.command(["model", "install"]).arg(file).run();
    assert_eq!(install(folder.write("broken.model", "not a model")).code, 2);
    install(model_with_threshold(&folder, 0.0)).succeeded();
    wait_for_model(&daemon, |model| *model != builtin);
    let too_eager = json(&daemon, "status")["model"].clone();

    converse(&daemon, 0..20, clean_reply);
    audit(&daemon, &receive(&daemon, (0..30).map(Mail::phish)), "phish");
    let diagnosis = json(&daemon, "diagnose");
    assert_eq!(
        (&diagnosis["remedy"], &diagnosis["labels_needed"]),
        (&"label_more".into(), &39.into())
    );

    converse(&daemon, 20..59, clean_reply);
    daemon.wait_for_metric(&in_window("reply", "phish"), 59.0);
    let diagnosis = json(&daemon, "diagnose");
    assert_eq!(diagnosis["remedy"], "recalibrate");
    paste(&diagnosis, &folder);
    wait_for_model(&daemon, |model| *model != too_eager);
    assert_eq!(json(&daemon, "status")["threshold"], diagnosis["threshold"]);
    daemon.wait_for_metric(r#"phishd_evidence_stale_messages{evidence="reply"}"#, 59.0);
    assert_eq!(daemon.drift_state(), "alarm");

    daemon.command(["model", "rollback"]).succeeds();
    daemon.wait_for_metric(&in_window("reply", "phish"), 59.0);
    assert!(daemon.command(["model"]).succeeds().contains(too_eager.as_str().unwrap()));
}

#[test]
fn a_sample_on_disk_needs_no_daemon_and_tells_a_broken_ranking() {
    let folder = Scratch::new();
    let diagnose = |ham: fn(usize) -> Mail, phish: fn(usize) -> Mail| -> Value {
        let mut command = phishd();
        command.args(["diagnose", "--json", "--state"]).arg(folder.join("state"));
        command.arg("--config").arg(folder.write("phishd.toml", QUICK));
        command.arg("--ham").arg(folder.write("Ann's mail.mbox", mbox((0..40).map(ham))));
        command.arg("--phish").arg(folder.write("phish.mbox", mbox((50..80).map(phish))));
        serde_json::from_str(&command.succeeds()).unwrap()
    };
    assert_eq!(diagnose(Mail::ham, Mail::phish)["remedy"], "healthy");
    let diagnosis = diagnose(Mail::phish, Mail::ham);
    // Forty messages cannot check a retrained model, so no command is offered.
    assert_eq!(
        (&diagnosis["remedy"], &diagnosis["labels_needed"]),
        (&"retrain".into(), &19.into())
    );
    assert_eq!(diagnosis["commands"], serde_json::json!([]));
}

#[test]
fn each_rollback_undoes_one_install_down_to_the_built_in_model() {
    let folder = Scratch::new();
    let model = |settings: &str, arguments: &[&str]| {
        let mut command = phishd();
        command.arg("model").args(arguments).arg("--state").arg(folder.join("state"));
        command.arg("--config").arg(folder.write("phishd.toml", settings)).run()
    };
    let (builtin, file) = (model("", &[]).succeeded(), model_with_threshold(&folder, 0.25));
    let install = ["install", file.to_str().unwrap()];
    assert!(model("", &["rollback"]).stderr.contains("nothing to roll back"));
    assert!(model("model = \"pinned.model\"", &install).stderr.contains("would ignore"));
    model("", &install).succeeded();
    assert!(model("", &install).succeeded().contains("already"));
    model("", &["install", "builtin"]).succeeded();
    assert!(model("", &["show"]).succeeded().contains("(built in)"));
    assert!(model("", &["rollback"]).succeeded().contains("0.2500"));
    model("", &["rollback"]).succeeded();
    assert!(model("", &["rollback"]).stderr.contains("nothing to roll back"));
    assert_eq!(model("", &["show"]).succeeded(), builtin);
}
