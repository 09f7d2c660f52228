//! `diagnose` and `model`.

use std::process::Command;

use super::*;
use crate::support::{Scratch, mbox, model_with_threshold, phishd, wait_until};

/// Runs the printed commands in a shell, as the operator would paste them.
fn paste(diagnosis: &Value, folder: &Scratch) {
    let binaries = std::path::Path::new(env!("CARGO_BIN_EXE_phishd")).parent().unwrap();
    for command in diagnosis["commands"].as_array().unwrap() {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", command.as_str().unwrap()]).env("PATH", binaries);
        shell.current_dir(folder.path()).succeeds();
    }
}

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
    daemon.wait_for_state("insufficient_data");

    daemon.command(["model", "rollback"]).succeeds();
    daemon.wait_for_state("alarm");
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
    assert_eq!(diagnosis["remedy"], "retrain");
    paste(&diagnosis, &folder);
    assert!(folder.join("state/model.bin").exists());
}

#[test]
fn rolling_back_the_first_install_returns_to_the_built_in_model() {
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
    assert!(model("", &["show"]).succeeded().contains("0.2500"));
    model("", &["rollback"]).succeeded();
    assert_eq!(model("", &["show"]).succeeded(), builtin);
}
