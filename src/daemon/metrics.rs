//! The daemon's Prometheus metrics. The monitor registers its own beside them.
//!
//! Label sets are fixed, and every series exists from the start. A reload resets nothing.

use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{
    Gauge, Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts,
    Registry, Result,
};
use strum::VariantNames;
use tracing_appender::non_blocking::ErrorCounter;

use crate::detector::{Model, Verdict};
use crate::mail::{Dmarc, Limit};
use crate::pipeline::{Failure, Record};
use crate::policy::{Effect, Skip};
use crate::settings::Action;

const SCORE_BUCKETS: [f64; 13] =
    [0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99];
const SECONDS_BUCKETS: [f64; 13] =
    [0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.5, 1.0, 5.0];

pub struct Metrics {
    pub registry: Registry,
    messages: IntCounterVec,
    pub skipped: IntCounterVec,
    pub outgoing: IntCounterVec,
    rule_hits: IntCounterVec,
    pub rules: IntGaugeVec,
    pub reported_waves: IntGauge,
    pub block_list_entries: IntGauge,
    pub block_lists_failed: IntGauge,
    unscored: IntCounterVec,
    actions: IntCounterVec,
    dmarc: IntCounterVec,
    pub reloads: IntCounterVec,
    pub forged_headers: IntCounter,
    limited: IntCounter,
    helper_failures: IntCounter,
    busy: IntCounter,
    pub connections_refused: IntCounter,
    pub protocol_errors: IntCounter,
    log_lines_dropped: IntCounter,
    score: Histogram,
    scan_seconds: Histogram,
    pub connections: IntGauge,
    pub buffered_bytes: IntGauge,
    pub last_reload_successful: IntGauge,
    pub restart_needed: IntGauge,
    pub protection_active: IntGauge,
    pub resolver_up: IntGauge,
    threshold: Gauge,
    lost_lines: ErrorCounter,
    model: IntGaugeVec,
}

impl Metrics {
    pub fn new(lost_lines: ErrorCounter) -> Result<Self> {
        let registry = Registry::new();
        let counter = |name, help| add(&registry, IntCounter::new(name, help));
        let gauge = |name, help| add(&registry, IntGauge::new(name, help));
        let info =
            |name, help, label| add(&registry, IntGaugeVec::new(Opts::new(name, help), &[label]));
        let histogram = |name, help, buckets: &[f64]| {
            add(
                &registry,
                Histogram::with_opts(HistogramOpts::new(name, help).buckets(buckets.to_vec())),
            )
        };
        let counters = |name, help, label, values: &[&str]| -> Result<IntCounterVec> {
            let family = add(&registry, IntCounterVec::new(Opts::new(name, help), &[label]))?;
            values.iter().for_each(|value| drop(family.with_label_values(&[value])));
            Ok(family)
        };
        let build = info("phishd_build_info", "The version of phishd.", "version")?;
        build.with_label_values(&[env!("CARGO_PKG_VERSION")]).set(1);
        let metrics = Self {
            messages: counters(
                "phishd_messages_total",
                "Incoming messages, by verdict.",
                "verdict",
                Verdict::VARIANTS,
            )?,
            skipped: counters(
                "phishd_skipped_total",
                "Messages that are not scored as incoming mail.",
                "reason",
                Skip::VARIANTS,
            )?,
            outgoing: counters(
                "phishd_outgoing_total",
                "Outgoing messages, by verdict.",
                "verdict",
                Verdict::VARIANTS,
            )?,
            rule_hits: counters(
                "phishd_rule_hits_total",
                "Incoming messages whose verdict a rule or a block list gave.",
                "effect",
                &["allow", "block", "wave"],
            )?,
            rules: info("phishd_rules", "Rules in force; each stolen account has one.", "effect")?,
            reported_waves: gauge(
                "phishd_reported_waves",
                "Waves that users have reported and the operator has yet to judge.",
            )?,
            block_list_entries: gauge("phishd_block_list_entries", "Entries of the block lists.")?,
            block_lists_failed: gauge(
                "phishd_block_lists_failed",
                "Block lists whose file could not be read when it last changed.",
            )?,
            unscored: counters(
                "phishd_unscored_total",
                "Messages that passed because scoring failed.",
                "cause",
                Failure::VARIANTS,
            )?,
            actions: counters(
                "phishd_actions_total",
                "What was done with phishing.",
                "action",
                Action::VARIANTS,
            )?,
            dmarc: counters(
                "phishd_dmarc_total",
                "Incoming messages, by the DMARC result of their From domain.",
                "result",
                Dmarc::VARIANTS,
            )?,
            reloads: counters(
                "phishd_reloads_total",
                "Reloads of the settings and the model.",
                "result",
                &["ok", "failed"],
            )?,
            forged_headers: counter(
                "phishd_forged_headers_total",
                "Incoming copies of our headers, deleted.",
            )?,
            limited: counter(
                "phishd_limited_total",
                "Messages that a limit let us score only in part.",
            )?,
            helper_failures: counter(
                "phishd_helper_failures_total",
                "Messages scored without a document because the helper process failed.",
            )?,
            busy: counter(
                "phishd_busy_total",
                "Messages scored on a first look because they could not be read whole in time.",
            )?,
            connections_refused: counter(
                "phishd_connections_refused_total",
                "Milter connections closed at the connection limit.",
            )?,
            protocol_errors: counter(
                "phishd_protocol_errors_total",
                "Milter connections closed for a bad packet.",
            )?,
            log_lines_dropped: counter(
                "phishd_log_lines_dropped_total",
                "Lines lost to a stalled log.",
            )?,
            score: histogram("phishd_score", "Scores of incoming messages.", &SCORE_BUCKETS)?,
            scan_seconds: histogram(
                "phishd_scan_seconds",
                "Time from the end of an incoming message to its verdict.",
                &SECONDS_BUCKETS,
            )?,
            connections: gauge("phishd_connections", "Open milter connections.")?,
            buffered_bytes: gauge(
                "phishd_buffered_bytes",
                "Memory that holds messages in transit.",
            )?,
            last_reload_successful: gauge(
                "phishd_last_reload_successful",
                "0 if the files on disk were refused and older ones are in force.",
            )?,
            restart_needed: gauge(
                "phishd_restart_needed",
                "1 while a changed setting waits for a restart.",
            )?,
            protection_active: gauge(
                "phishd_protection_active",
                "1 while quarantine or reject has fallen back to headers.",
            )?,
            resolver_up: gauge(
                "phishd_resolver_up",
                "0 while the name server is down and phishing gets headers only.",
            )?,
            threshold: add(
                &registry,
                Gauge::new("phishd_threshold", "The score above which mail is phishing."),
            )?,
            model: info("phishd_model_info", "The model in force.", "model")?,
            lost_lines,
            registry,
        };
        metrics.last_reload_successful.set(1);
        Effect::VARIANTS.iter().for_each(|effect| drop(metrics.rules.with_label_values(&[effect])));
        Ok(metrics)
    }

    pub fn count(&self, record: &Record, seconds: f64) {
        let Record { decision, limits, .. } = record;
        let label = |family: &IntCounterVec, value: &str| family.with_label_values(&[value]).inc();
        label(
            &self.messages,
            record.score().map_or(Verdict::Unscored, |_| decision.verdict).into(),
        );
        record.dmarc().into_iter().for_each(|result| label(&self.dmarc, result.into()));
        self.scan_seconds.observe(seconds);
        match &record.assessment {
            Ok(assessment) => self.score.observe(assessment.score.get()),
            Err(failure) => return label(&self.unscored, failure.into()),
        }
        if decision.verdict == Verdict::Phish {
            label(&self.actions, decision.action.into());
        }
        decision.hit.iter().for_each(|hit| label(&self.rule_hits, &hit.effect.to_string()));
        self.limited.inc_by((!record.limit_names().is_empty()).into());
        self.helper_failures.inc_by(limits.contains(&Limit::Helper).into());
        self.busy.inc_by(limits.contains(&Limit::Busy).into());
    }

    pub fn gather(&self) -> Vec<MetricFamily> {
        let lost = self.lost_lines.dropped_lines() as u64;
        self.log_lines_dropped.inc_by(lost.saturating_sub(self.log_lines_dropped.get()));
        self.registry.gather()
    }

    pub fn set_model(&self, model: &Model) {
        self.threshold.set(model.threshold().get());
        self.model.reset();
        self.model.with_label_values(&[model.id()]).set(1);
    }
}

fn add<M: Collector + Clone + 'static>(registry: &Registry, metric: Result<M>) -> Result<M> {
    let metric = metric?;
    registry.register(Box::new(metric.clone()))?;
    Ok(metric)
}
