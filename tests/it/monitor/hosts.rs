//! Two daemons on one PostgreSQL.

use super::*;
use crate::support::Postgres;

fn settings(postgres: &Postgres, host: &str) -> String {
    format!("{QUICK}store = \"{}\"\nhost = \"{host}\"\n", postgres.url())
}

#[test]
fn hosts_share_evidence_labels_and_one_alarm_and_count_nothing_twice() {
    let postgres = Postgres::start();
    let hosts = ["out", "in"].map(|name| Daemon::start(&settings(&postgres, name)));
    let [outgoing, incoming] = &hosts;
    write_to(outgoing, 0..8);
    outgoing.wait_for_metric("phishd_sent_total", 8.0);
    let outcomes = receive(incoming, (0..8).map(flagged_reply));
    hosts.iter().for_each(|host| host.wait_for_state("alarm"));

    let report = |host: &Daemon| {
        host.command(["feedback", "ham", &id(&outcomes[0]), "--user", "bob"]).succeeds()
    };
    assert_eq!([report(outgoing), report(incoming)], ["recorded\n", "duplicate\n"]);
    audit(outgoing, &outcomes, "ham");
    for host in &hosts {
        host.wait_for_metric(&in_window("audit", "phish"), 8.0);
        assert_eq!(json(host, "status")["protection"], true);
    }
    let total = |series| hosts.iter().map(|host| host.metric(series)).sum::<f64>();
    assert_eq!(total(r#"phishd_known_good_total{evidence="reply"}"#), 8.0);
    assert_eq!(total(r#"phishd_known_good_total{evidence="audit"}"#), 8.0);
    assert_eq!(json(incoming, "status")["hosts"].as_array().unwrap().len(), 2);
    assert_eq!(json(incoming, "diagnose")["ham"], 16);
    assert_eq!(postgres.sql("SELECT count(*) FROM excerpts"), "0");

    outgoing
        .rewrite_settings(&(settings(&postgres, "out") + "[site]\ndomains = [\"example.org\"]\n"));
    outgoing.wait_for_metric(r#"phishd_evidence_stale_messages{evidence="audit"}"#, 8.0);
    assert_eq!(outgoing.drift_state(), "alarm");
    assert!(incoming.command(["status"]).succeeds().contains("The hosts differ"));
}

#[test]
fn a_daemon_rides_out_a_database_that_is_down_at_the_start_and_again_later() {
    let mut postgres = Postgres::start();
    postgres.stop();
    let daemon = Daemon::start(&settings(&postgres, "mx").replace("phishd@", "phishd:secret@"));
    let early = converse(&daemon, 0..4, flagged_reply);
    assert_eq!(early[0].verdict().unwrap(), "phish");
    daemon.wait_for_log("store_failed");
    let failed = daemon.command(["status"]).run();
    assert!(failed.code == 2 && !(failed.stderr + &daemon.log()).contains("secret"));
    postgres.restart();
    daemon.wait_for_metric(&in_window("reply", "phish"), 4.0);

    postgres.stop();
    daemon.wait_for_metric("phishd_store_up", 0.0);
    assert_eq!(daemon.metric(&in_window("reply", "phish")), 4.0);
    converse(&daemon, 4..8, flagged_reply);
    postgres.restart();
    daemon.wait_for_state("alarm");
    assert_eq!(daemon.command(["feedback", "ham", &id(&early[0])]).succeeds(), "recorded\n");
    assert_eq!(daemon.metric("phishd_monitor_dropped_total"), 0.0);
}
