//! The SQLite store through crashes, damage, locks, a full disk and the passing of time.

use std::fs;

use sqlx::{Connection, SqliteConnection};
use tokio::runtime::Runtime;

use super::*;
use crate::support::{SmallDisk, wait_until};

/// Another program's connection to the store.
struct Outsider(SqliteConnection, Runtime);

impl Outsider {
    fn of(daemon: &Daemon) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let url = format!("sqlite://{}", daemon.state.join("monitor.db").display());
        Self(runtime.block_on(SqliteConnection::connect(&url)).unwrap(), runtime)
    }

    fn run(&mut self, sql: &'static str) {
        self.1.block_on(sqlx::raw_sql(sql).execute(&mut self.0)).unwrap();
    }

    fn number(&mut self, sql: &'static str) -> i64 {
        self.1.block_on(sqlx::query_scalar(sql).fetch_one(&mut self.0)).unwrap()
    }
}

fn report(daemon: &Daemon, outcome: &Outcome) -> String {
    daemon.command(["feedback", "ham", &id(outcome), "--user", "bob"]).run().stdout
}

#[test]
fn evidence_labels_and_ids_survive_a_kill_and_counters_start_again() {
    let mut daemon = start("");
    write_to(&daemon, 0..5);
    let outcomes = receive(&daemon, (0..4).map(flagged_reply));
    assert_eq!(report(&daemon, &outcomes[0]), "recorded\n");
    daemon.kill();
    daemon.restart();

    assert_eq!(report(&daemon, &outcomes[0]), "duplicate\n");
    assert_eq!(report(&daemon, &outcomes[1]), "recorded\n");
    // A stop writes what is still pending.
    receive(&daemon, [flagged_reply(4)]);
    daemon.restart();
    daemon.wait_for_state("alarm");
    assert_eq!(
        daemon.metric("phishd_known_good_total") + daemon.metric("phishd_feedback_total"),
        0.0
    );
}

#[test]
fn a_corrupt_store_is_set_aside_and_its_labels_come_back() {
    let mut daemon = start(QUICK);
    let outcomes = receive(&daemon, (0..3).map(Mail::phish));
    audit(&daemon, &outcomes[..2], "ham");
    assert_eq!(report(&daemon, &outcomes[2]), "recorded\n");
    daemon.stop();
    fs::write(daemon.state.join("monitor.db"), [b'x'; 8192]).unwrap();
    daemon.restart();

    daemon.wait_for_metric(&in_window("audit", "phish"), 2.0);
    assert_eq!(report(&daemon, &outcomes[2]), "duplicate\n");
    assert_eq!(daemon.metric("phishd_store_resets_total"), 1.0);
    assert_eq!(fs::read(daemon.state.join("monitor.corrupt")).unwrap(), [b'x'; 8192]);
}

#[test]
fn a_store_from_an_older_backup_takes_the_newer_labels_from_the_journal() {
    let mut daemon = start(QUICK);
    let (file, backup) = (daemon.state.join("monitor.db"), daemon.scratch.join("backup.db"));
    let early = receive(&daemon, (0..2).map(Mail::phish));
    audit(&daemon, &early, "phish");
    daemon.stop();
    Outsider::of(&daemon).run("PRAGMA wal_checkpoint(TRUNCATE)");
    fs::copy(&file, &backup).unwrap();

    daemon.restart();
    let late = receive(&daemon, (2..4).map(Mail::phish));
    audit(&daemon, &late, "ham");
    let correction = format!("{} ham", id(&early[0]));
    daemon.command(["review", "--labels", "-"]).run_with(correction.as_bytes()).succeeded();
    assert_eq!(report(&daemon, &late[0]), "recorded\n");
    daemon.stop();

    // The second time, the journal is one that a start has rewritten.
    for _ in 0..2 {
        for companion in ["db-wal", "db-shm"] {
            fs::remove_file(file.with_extension(companion)).ok();
        }
        fs::copy(&backup, &file).unwrap();
        daemon.restart();
        daemon.wait_for_metric(&in_window("audit", "phish"), 3.0);
        assert_eq!(report(&daemon, &late[0]), "duplicate\n");
        daemon.stop();
    }
}

#[test]
fn a_store_that_is_damaged_or_deleted_under_the_daemon_is_replaced() {
    let daemon = start(QUICK);
    audit(&daemon, &receive(&daemon, [Mail::phish(0)]), "ham");
    let file = daemon.state.join("monitor.db");
    fs::remove_file(&file).unwrap();
    wait_until("a new store", || daemon.command(["status"]).run().code == 0);
    converse(&daemon, 1..2, clean_reply);
    daemon.wait_for_metric(&in_window("reply", "clean"), 1.0);

    Outsider::of(&daemon).run("PRAGMA wal_checkpoint(TRUNCATE)");
    fs::write(&file, vec![b'x'; file.metadata().unwrap().len() as usize]).unwrap();
    daemon.wait_for_metric("phishd_store_resets_total", 1.0);
    converse(&daemon, 2..4, clean_reply);
    daemon.wait_for_metric(&in_window("reply", "clean"), 2.0);
    assert_eq!(daemon.metric(&in_window("audit", "phish")), 1.0);
}

#[test]
fn mail_is_scored_while_the_store_is_locked_and_its_evidence_waits() {
    let daemon = start("");
    let mut outsider = Outsider::of(&daemon);
    outsider.run("BEGIN IMMEDIATE");
    let outcomes = converse(&daemon, 0..5, flagged_reply);
    assert!(outcomes.iter().all(|outcome| outcome.verdict().unwrap() == "phish"));
    daemon.wait_for_metric("phishd_store_up", 0.0);
    outsider.run("ROLLBACK");
    daemon.wait_for_state("alarm");
    assert_eq!(daemon.metric("phishd_known_good_total"), 5.0);
}

#[test]
fn on_a_full_disk_mail_flows_no_label_is_acknowledged_and_what_is_dropped_is_counted() {
    const MAILINGS: usize = 500;
    let disk = SmallDisk::new(32);
    let daemon = Daemon::builder().state(disk.path().join("state")).start();
    daemon.wait_for_metric("phishd_store_up", 1.0);
    disk.fill();
    let mut partner = 0;
    wait_until("the store to fail", || {
        // SQLite reuses the room that its log has already.
        write_to(&daemon, partner..partner + 1);
        partner += 1;
        daemon.metric("phishd_store_up") == 0.0
    });
    let outcome = receive(&daemon, [Mail::phish(0)]).remove(0);
    assert_eq!(outcome.verdict().unwrap(), "phish");
    assert_eq!(report(&daemon, &outcome), "");

    let long = |n| format!("{}{n}@example.net", "x".repeat(290));
    let recipients = (0..60).map(long).collect::<Vec<_>>().join(",");
    let mailing = Mail::outgoing(0).to(&recipients).without("To");
    let mut milter = daemon.milter();
    milter.login("alice");
    (0..MAILINGS).for_each(|_| drop(milter.send(&mailing)));
    let dropped = daemon.metric("phishd_monitor_dropped_total");
    assert!(dropped > 0.0);

    disk.free();
    daemon.wait_for_metric("phishd_sent_total", (partner + MAILINGS) as f64 - dropped);
    assert_eq!(report(&daemon, &outcome), "recorded\n");
}

#[test]
fn without_a_history_the_store_names_no_correspondent_and_everything_in_it_expires() {
    let mut daemon = start(&format!("{QUICK}[history]\nenabled = false"));
    let outcomes = converse(&daemon, 0..2, clean_reply);
    audit(&daemon, &outcomes, "ham");
    daemon.stop();
    let contents =
        |file| String::from_utf8_lossy(&fs::read(daemon.state.join(file)).unwrap()).into_owned();
    let all = contents("monitor.db") + &contents("labels.v1.jsonl");
    for text in ["pat@", "example.org", "Notes on"] {
        assert!(!all.replace("mx.example.org", "").contains(text), "{text}");
    }

    let mut outsider = Outsider::of(&daemon);
    let rows = "SELECT count(*) FROM (SELECT 1 FROM sent UNION ALL SELECT 1 FROM entries UNION ALL \
        SELECT 1 FROM features UNION ALL SELECT 1 FROM tallies UNION ALL SELECT 1 FROM traffic)";
    assert!(outsider.number(rows) > 10);
    outsider.run(
        "UPDATE sent SET at = 0; UPDATE entries SET at = 0; UPDATE tallies SET at = 0; \
         UPDATE traffic SET at = at - 91 * 86400",
    );
    daemon.restart();
    wait_until("the journal to expire", || {
        fs::read(daemon.state.join("labels.v1.jsonl")).unwrap().is_empty()
    });
    assert_eq!(outsider.number(rows), 0);
}

#[test]
fn past_its_bounds_the_store_drops_the_oldest_mail_and_no_label() {
    let mut daemon = start(&format!("{QUICK}max_sent = 100\n"));
    audit(&daemon, &receive(&daemon, [Mail::phish(0)]), "phish");
    daemon.stop();
    let mut outsider = Outsider::of(&daemon);
    outsider.run(
        "CREATE TEMP TABLE numbers AS WITH RECURSIVE up(n) AS \
             (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 10050) SELECT n FROM up; \
         INSERT INTO sent SELECT n, unixepoch() - n FROM numbers; \
         INSERT INTO entries SELECT CAST(printf('z%019d', n) AS BLOB), 'audit', 0, 0, 0, 1, 1, '', \
             unixepoch(), 0, 0, 'stranger', 0, 1, 0 FROM numbers",
    );
    daemon.restart();
    wait_until("pruning", || outsider.number("SELECT max(hash) FROM sent") == 80);
    wait_until("the samples' bound", || {
        outsider.number("SELECT count(*) FROM entries WHERE label = ''") == 10_000
    });
    assert_eq!(outsider.number("SELECT count(*) FROM entries WHERE label = 'phish'"), 1);
}

#[test]
fn a_store_from_a_later_release_is_refused_and_left_alone() {
    let mut daemon = start("");
    daemon.stop();
    Outsider::of(&daemon).run(
        "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time) \
         VALUES (999, 'later', TRUE, x'00', 0)",
    );
    daemon.restart();
    daemon.wait_for_log("a newer phishd");
    assert!(daemon.command(["status"]).run().stderr.contains("a newer phishd"));
    assert_eq!(daemon.metric("phishd_store_resets_total"), 0.0);
}
