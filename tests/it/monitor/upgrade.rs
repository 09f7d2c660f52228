//! State that an earlier release wrote opens whole.

use std::fs;

use super::released::{Released, files_in};
use super::*;
use crate::support::{Database, Scratch, wait_until};

/// Whether `value` has all that `released` had, whatever it has gained.
fn has_all_of(value: &Value, released: &Value) -> bool {
    match released {
        Value::Object(fields) => fields.iter().all(|(key, own)| has_all_of(&value[key], own)),
        Value::Array(items) => {
            items.iter().enumerate().all(|(at, own)| has_all_of(&value[at], own))
        }
        _ => value == released,
    }
}

#[track_caller]
fn assert_status_has(site: &Released, keys: &[&str]) {
    let status = site.json("status --json");
    for key in
        ["state", "protection", "model", "threshold", "audit_pending", "traffic"].iter().chain(keys)
    {
        assert!(has_all_of(&status[key], &site.expected["status"][key]), "{key}: {}", status[key]);
    }
    let samples = json_lines(&site.command("review --list").succeeds());
    let released = site.expected["samples"].as_array().unwrap();
    assert_eq!(samples.len(), released.len());
    assert!(released.iter().all(|old| samples.iter().any(|own| has_all_of(own, old))));
}

#[track_caller]
fn assert_reads_as_released(site: &Released) {
    assert_status_has(site, &["evidence"]);
    let diagnosis = site.json("diagnose --json");
    for key in ["remedy", "ham", "phish", "fpr"] {
        assert_eq!(diagnosis[key], site.expected["diagnosis"][key], "{key}");
    }
}

#[track_caller]
fn assert_scores_as(site: &Released, key: &str) {
    let (lines, expected) = (site.command("scan --json mail").succeeds(), &site.expected[key]);
    let essence = |line: &Value| ["model", "verdict", "score"].map(|key| line[key].clone());
    let expected: Vec<_> = expected.as_array().unwrap().iter().map(essence).collect();
    assert_eq!(json_lines(&lines).iter().map(essence).collect::<Vec<_>>(), expected);
}

fn schema(site: &Released) -> String {
    site.database.sql("SELECT max(version) FROM _sqlx_migrations")
}

#[test]
fn a_migrated_store_gives_the_same_status_and_takes_labels_for_old_ids() {
    for site in Released::on_each_database() {
        let feedback = |id| site.command(&format!("feedback ham {}", site.id(id))).succeeds();
        let rows = site.rows();
        assert_eq!(feedback("/reported/ham"), "duplicate\n");
        assert_ne!(schema(&site), "1");
        site.assert_keeps(&rows);
        assert_reads_as_released(&site);

        assert_eq!(feedback("/unreported/0"), "recorded\n");
        let label = format!("{} ham", site.id("/samples/0/id"));
        site.command("review --labels -").run_with(label.as_bytes()).succeeded();
        let status = site.json("status --json");
        assert_eq!(status["audit_pending"], 3);
        assert_eq!(status["evidence"][2]["messages"], 19);
        assert_eq!(status["evidence"][3]["messages"], 2);
    }
}

#[test]
fn a_new_daemon_keeps_every_row_and_the_protection_and_knows_old_ids_and_sent_mail() {
    for mut site in Released::on_each_database() {
        site.configure(format!("{}[policy]\naction = \"reject\"\n", site.settings));
        let rows = site.rows();
        // The store must say so, and not only the file that stands in for it.
        fs::remove_file(site.state.join("protecting")).unwrap();
        let mut daemon = site.serve();
        daemon.wait_for_metric("phishd_protection_active", 1.0);
        // This release reads mail in another way, so the evidence is stale, and its alarm stands.
        assert_status_has(&site, &[]);
        assert_eq!(site.json("status --json")["evidence"][0]["stale"]["messages"], 18);

        let report = |id| daemon.command(["feedback", "ham", site.id(id), "--user", "bob"]).run();
        assert_eq!(report("/unreported/0").succeeded(), "recorded\n");
        assert_eq!(report("/reported/ham").succeeded(), "duplicate\n");
        receive(&daemon, [clean_reply(19)]);
        daemon.wait_for_metric(r#"phishd_known_good_total{evidence="reply"}"#, 1.0);
        daemon.stop();
        site.assert_keeps(&rows);
    }
}

#[test]
fn the_adapted_model_and_the_one_before_it_score_as_they_did() {
    let site = Released::sqlite();
    assert_scores_as(&site, "scans");
    site.command("model rollback").succeeds();
    assert_scores_as(&site, "previous_scans");
    site.command("model install --force").arg(site.state.join("model.undone.bin")).succeeds();
    assert_scores_as(&site, "scans");
}

#[test]
fn the_old_journal_refills_a_deleted_store() {
    let site = Released::sqlite();
    let mut labels = site.rows();
    labels
        .retain(|row| (row.contains("|audit|") || row.contains("|report|")) && !row.contains("||"));
    assert_eq!(labels.len(), 26);
    fs::remove_file(site.state.join("monitor.db")).unwrap();
    let mut daemon = site.serve();
    daemon.wait_for_metric("phishd_store_up", 1.0);
    daemon.stop();
    site.assert_keeps(&labels);
}

/// A migration's last step is to record itself, so that is where these two hold it.
#[test]
fn a_migration_of_sqlite_that_is_killed_loses_nothing() {
    let site = Released::sqlite();
    let rows = site.rows();
    site.database.sql(
        "CREATE VIEW endless AS WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT 1 FROM up) \
             SELECT count(*) FROM up;
         CREATE TRIGGER stall BEFORE INSERT ON _sqlx_migrations BEGIN SELECT * FROM endless; END",
    );
    let mut daemon = site.serve();
    wait_until("the migration to stall", || {
        site.database.try_sql(".timeout 500\nBEGIN IMMEDIATE").stderr.contains("locked")
    });
    daemon.kill();
    site.database.sql("DROP TRIGGER stall; DROP VIEW endless");
    assert_recovers(&site, daemon, &rows);
}

#[test]
fn a_migration_of_postgres_that_is_killed_loses_nothing() {
    let site = Released::postgres();
    let rows = site.rows();
    let lock = site.database.hold("LOCK TABLE _sqlx_migrations IN SHARE MODE");
    let mut daemon = site.serve();
    wait_until("the migration to stall", || {
        site.database.sql("SELECT count(*) FROM pg_locks WHERE NOT granted") == "1"
    });
    daemon.kill();
    drop(lock);
    assert_recovers(&site, daemon, &rows);
}

#[track_caller]
fn assert_recovers(site: &Released, mut killed: Daemon, rows: &[String]) {
    assert_eq!(schema(site), "1");
    assert_reads_as_released(site);
    killed.restart();
    killed.wait_for_metric("phishd_store_up", 1.0);
    assert_ne!(schema(site), "1");
    site.assert_keeps(rows);
}

#[track_caller]
fn assert_every_reading_command_works(site: &Released) {
    assert_reads_as_released(site);
    let out = Scratch::new();
    let mut calibrate = site.command("calibrate --stored --target 0.3");
    let said = calibrate.arg("--out").arg(out.join("new.model")).succeeds();
    assert!(said.contains("your ham flagged (18)"), "{said}");
    // With no daemon to answer, it fails in any case.
    let checked = site.command("check").run();
    assert!(checked.code == 1 && !checked.stdout.contains("cannot"), "{checked:?}");
}

#[test]
fn reading_commands_neither_migrate_nor_change_a_store() {
    let contents = |site: &Released| {
        let mut files = files_in(&site.state);
        // SQLite's readers mark their place in it.
        files.remove("monitor.db-shm");
        let tables = matches!(site.database, Database::Postgres(_))
            .then(|| site.database.sql("SELECT database_to_xml(true, false, '')"));
        (files, tables)
    };
    for site in Released::on_each_database() {
        let before = contents(&site);
        assert_every_reading_command_works(&site);
        assert!(contents(&site) == before);
    }
}

#[test]
fn reading_commands_work_in_a_read_only_folder() {
    let site = Released::sqlite();
    site.disk.set_writable(false);
    assert_every_reading_command_works(&site);

    // A backup holds the store alone, and SQLite cannot make its companions there.
    site.disk.set_writable(true);
    for companion in ["monitor.db-wal", "monitor.db-shm"] {
        fs::remove_file(site.state.join(companion)).ok();
    }
    site.disk.set_writable(false);
    assert_reads_as_released(&site);
}

#[test]
fn reading_commands_work_for_a_role_that_may_only_read() {
    let mut site = Released::postgres();
    site.database.sql(
        "CREATE ROLE reader LOGIN IN ROLE pg_read_all_data;
         ALTER ROLE reader SET default_transaction_read_only = on",
    );
    site.configure(site.settings.replace("phishd@", "reader@"));
    assert_every_reading_command_works(&site);
}
