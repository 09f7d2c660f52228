//! The Prometheus rules and Grafana's queries, against a real daemon and a real Prometheus.

use regex::Regex;
use serde_json::Value;

use crate::support::{Daemon, Mail, Prometheus, project_text, wait_until};

/// Every query in a Grafana file, with its variables filled in.
fn queries(file: &str) -> Vec<String> {
    let text = project_text(file).replace("$job", "phishd").replace("$__rate_interval", "1m");
    let lines = text.lines().filter_map(|line| line.trim().strip_prefix("\"expr\": "));
    let queries: Vec<_> =
        lines.map(|json| serde_json::from_str(json.trim_end_matches(',')).unwrap()).collect();
    assert!(!queries.is_empty(), "no query in {file}");
    queries
}

fn matches(pattern: &str, text: &str) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    pattern.captures_iter(text).map(|found| found[1].to_owned()).collect()
}

#[test]
fn every_panel_has_data_and_both_sets_of_rules_see_a_fault() {
    let mut daemon = Daemon::start("");
    let prometheus = Prometheus::start(&[daemon.http]);
    let (mut ours, mut theirs) = (daemon.milter(), daemon.milter());
    ours.login("alice");
    for n in 0..10 {
        ours.send(&Mail::outgoing(n));
        theirs.send(&Mail::ham(n).answering(&Mail::outgoing(n)));
    }
    ours.quit();
    theirs.quit();

    for query in queries("deploy/grafana/dashboards/phishd.json") {
        // Only replies have given evidence, and the panels hide a bound that rests on none.
        let kinds = ["correspondent", "regular", "audit"].into_iter();
        let own =
            kinds.fold(query.clone(), |own, kind| own.replace(&format!("\"{kind}\""), "\"reply\""));
        prometheus.wait_for(
            &own.replace("site_fpr_upper", "fpr_upper")
                .replace("max(phishd_fpr_upper", "min(phishd_fpr_upper"),
        );
        prometheus.query(&query);
    }
    prometheus.wait_for("phishd_build_info{job='phishd'}");

    let rules = queries("deploy/grafana/alerting/phishd.json");
    let grafana_fires = |metric: &str| {
        let rule = rules.iter().find(|rule| rule.contains(metric)).unwrap();
        prometheus.query(rule).iter().any(|sample| sample.value != 0.0)
    };
    let both_fire = |alert: &str, metric: &str| {
        wait_until(alert, || prometheus.alerts().iter().any(|name| name == alert));
        assert!(grafana_fires(metric), "Grafana's {alert} is silent");
    };
    for rule in &rules {
        prometheus.query(rule);
    }
    assert!(!grafana_fires("reload") && !grafana_fires("up{"));
    daemon.rewrite_settings("no_such_setting = 1");
    both_fire("PhishdReloadFailed", "reload");
    daemon.stop();
    both_fire("PhishdDown", "up{");
}

#[test]
fn the_rules_and_the_docs_name_the_metrics_that_the_daemon_exports() {
    let exported = matches(r"# TYPE (\S+)", &Daemon::start("").metrics());
    let docs = project_text("docs/metrics.md");
    let names = r"[^:]\b(phishd_[a-z_]+?)(_bucket)?\b";
    let documented = matches(names, &docs);
    for name in exported.iter().filter(|name| name.starts_with("phishd_")) {
        assert!(documented.contains(name), "docs/metrics.md lacks {name}");
    }
    for name in matches(names, &(docs + &project_text("deploy/prometheus/phishd.rules.yml"))) {
        assert!(exported.contains(&name), "the daemon does not export {name}");
    }
}

#[test]
fn grafana_does_not_bucket_the_scores_again() {
    let board: Value =
        serde_json::from_str(&project_text("deploy/grafana/dashboards/phishd.json")).unwrap();
    let heatmap = board["panels"].as_array().unwrap().iter().find(|one| one["type"] == "heatmap");
    assert_eq!(heatmap.unwrap()["options"]["calculate"], false);
}

#[test]
fn every_alert_names_a_section_of_the_runbook() {
    let runbook = project_text("docs/runbook.md").to_lowercase().replace(' ', "-");
    let alerts: Value =
        serde_json::from_str(&project_text("deploy/grafana/alerting/phishd.json")).unwrap();
    let groups = alerts["groups"].as_array().unwrap();
    for rule in groups.iter().flat_map(|group| group["rules"].as_array().unwrap()) {
        let link = rule["annotations"]["runbook"].as_str().unwrap();
        let section = link.strip_prefix("docs/runbook.md#").unwrap();
        assert!(runbook.contains(&format!("\n##-{section}\n")), "{link} leads nowhere");
    }
}
