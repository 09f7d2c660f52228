//! A private Prometheus and Alertmanager that run the rules in `deploy/prometheus/`, sped up.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::process::Command;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;
use serde_json::{Value, json};

use super::{Process, Run, Scratch, free_port, http_get, project_text, try_http_get, wait_for};

#[derive(Debug)]
pub struct Sample {
    pub labels: BTreeMap<String, String>,
    pub value: f64,
}

pub struct Prometheus {
    processes: [Process; 2],
    port: u16,
    alertmanager_port: u16,
    scratch: Scratch,
}

impl Prometheus {
    /// Scrapes these daemons as the job `phishd`.
    pub fn start(daemons: &[SocketAddr]) -> Self {
        let (port, alertmanager_port, scratch) = (free_port(), free_port(), Scratch::new());
        let root = scratch.path().display();
        // The cases for `promtool test rules` check the real waiting times.
        let rules = project_text("deploy/prometheus/phishd.rules.yml");
        scratch
            .write("rules.yml", &*Regex::new(r"(?m)^ +for: .*\n").unwrap().replace_all(&rules, ""));
        let alertmanager = format!("127.0.0.1:{alertmanager_port}");
        let settings = json!({
            "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
            "rule_files": ["rules.yml"],
            "alerting": {"alertmanagers": [{"static_configs": [{"targets": [alertmanager]}]}]},
            "scrape_configs": [{"job_name": "phishd", "static_configs": [{"targets": daemons}]}],
        });
        scratch.write("prometheus.yml", settings.to_string());
        scratch.write("alertmanager.yml", "route: {receiver: none}\nreceivers: [{name: none}]\n");
        let alertmanager = [
            format!("--config.file={root}/alertmanager.yml"),
            format!("--storage.path={root}/alerts"),
            format!("--web.listen-address={alertmanager}"),
            "--cluster.listen-address=".to_owned(),
        ];
        let prometheus = [
            format!("--config.file={root}/prometheus.yml"),
            format!("--storage.tsdb.path={root}/series"),
            format!("--web.listen-address=127.0.0.1:{port}"),
            "--rules.alert.resend-delay=1s".to_owned(),
        ];
        let mut processes = [
            Process::server("Prometheus", "prometheus", prometheus),
            Process::server("Alertmanager", "prometheus-alertmanager", alertmanager),
        ];
        for (process, port) in processes.iter_mut().zip([port, alertmanager_port]) {
            let url = format!("http://127.0.0.1:{port}/-/ready");
            process.wait_until_ready(|| try_http_get(&url).is_some_and(|got| got.status == 200));
        }
        Self { processes, port, alertmanager_port, scratch }
    }

    /// Runs an instant query, which must be valid.
    #[track_caller]
    pub fn query(&self, promql: &str) -> Vec<Sample> {
        let query = utf8_percent_encode(promql, NON_ALPHANUMERIC);
        let url = format!("http://127.0.0.1:{}/api/v1/query?query={query}", self.port);
        let answer = http_get(&url).json();
        assert_eq!(answer["status"], "success", "{promql}: {answer}");
        let sample = |series: &Value| Sample {
            labels: serde_json::from_value(series["metric"].clone()).unwrap(),
            value: series["value"][1].as_str().unwrap().parse().unwrap(),
        };
        answer["data"]["result"].as_array().unwrap().iter().map(sample).collect()
    }

    /// Waits until a query has a result.
    #[track_caller]
    pub fn wait_for(&self, promql: &str) -> Vec<Sample> {
        wait_for(promql, || Some(self.query(promql)).filter(|samples| !samples.is_empty()))
    }

    /// The name of each alert that Alertmanager holds as firing.
    pub fn alerts(&self) -> Vec<String> {
        let url = format!("http://127.0.0.1:{}/api/v2/alerts", self.alertmanager_port);
        let name = |alert: &Value| alert["labels"]["alertname"].as_str().unwrap().to_owned();
        http_get(&url).json().as_array().unwrap().iter().map(name).collect()
    }
}

/// Fails unless `promtool` accepts this answer from `/metrics`.
#[track_caller]
pub fn check_metrics(metrics: &str) {
    Command::new("promtool").args(["check", "metrics"]).run_with(metrics.as_bytes()).succeeded();
}
