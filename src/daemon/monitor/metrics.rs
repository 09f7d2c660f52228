//! The monitor's Prometheus series. Every one exists from the start, so label sets never change.
//!
//! Gauges describe the shared evidence and are the same on each host. Counters belong to one host,
//! and rise once their work is in the store.

use itertools::iproduct;
use prometheus::core::Collector;
use prometheus::{Gauge, GaugeVec, IntCounter, IntCounterVec, Opts, Registry, Result};
use strum::VariantArray;

use crate::detector::{Model, Verdict};
use crate::drift::{Counter, State, Status};
use crate::senders::{Memory, Pool};
use crate::stats::interval::Interval;
use crate::store::Evidence;

pub(super) struct Metrics {
    estimate: GaugeVec,
    lower: GaugeVec,
    upper: GaugeVec,
    since_rise: GaugeVec,
    /// The estimate and its two bounds.
    sure: [GaugeVec; 3],
    site: [Gauge; 3],
    miss_rate: [Gauge; 3],
    expected_miss_rate: Gauge,
    miss_rate_limit: Gauge,
    stale: GaugeVec,
    shadow_model: GaugeVec,
    shadow: IntCounterVec,
    target: Gauge,
    state: GaugeVec,
    alarm: GaugeVec,
    window: GaugeVec,
    facts: GaugeVec,
    audit_pending: Gauge,
    store_up: Gauge,
    known_good: IntCounterVec,
    feedback: IntCounterVec,
    pub capped: IntCounter,
    pub sent: IntCounter,
    pub dropped: IntCounter,
    pub store_errors: IntCounter,
    pub store_resets: IntCounter,
}

impl Metrics {
    #[rustfmt::skip]
    pub fn new() -> Result<Self> {
        let gauges = |name, help, labels| GaugeVec::new(Opts::new(name, help), labels);
        let counters = |name, help, labels| IntCounterVec::new(Opts::new(name, help), labels);
        let metrics = Self {
            estimate: gauges("phishd_fpr_estimate",
                "Share of legitimate mail that is flagged; NaN without evidence.", &["evidence"])?,
            lower: gauges("phishd_fpr_lower_bound",
                "Lower end of the 95% interval; for reports, a floor.", &["evidence"])?,
            upper: gauges("phishd_fpr_upper_bound",
                "Upper end of the 95% interval.", &["evidence"])?,
            since_rise: gauges("phishd_fpr_since_rise",
                "In an alarm, the rate since the rise began; otherwise NaN.", &["evidence"])?,
            sure: [
                gauges("phishd_sure_fpr_estimate",
                    "Share of legitimate mail above the second threshold; NaN without one.", &["evidence"])?,
                gauges("phishd_sure_fpr_lower_bound", "Lower end of its 95% interval.", &["evidence"])?,
                gauges("phishd_sure_fpr_upper_bound", "Upper end of its 95% interval.", &["evidence"])?,
            ],
            site: [
                Gauge::new("phishd_site_fpr_estimate",
                    "Share of all the site's legitimate mail that is flagged; NaN without labels.")?,
                Gauge::new("phishd_site_fpr_lower_bound", "Lower end of its 95% interval.")?,
                Gauge::new("phishd_site_fpr_upper_bound", "Upper end of its 95% interval.")?,
            ],
            miss_rate: [
                Gauge::new("phishd_miss_rate_estimate",
                    "Share of phishing that is delivered as clean, by the audit; NaN without labels.")?,
                Gauge::new("phishd_miss_rate_lower_bound", "Lower end of its 95% interval.")?,
                Gauge::new("phishd_miss_rate_upper_bound", "Upper end of its 95% interval.")?,
            ],
            expected_miss_rate: Gauge::new("phishd_miss_rate_expected",
                "Share of its own held-out phishing that the model misses.")?,
            miss_rate_limit: Gauge::new("phishd_miss_rate_limit",
                "The highest acceptable miss rate.")?,
            stale: gauges("phishd_evidence_stale_messages",
                "Legitimate messages that do not speak for the running model.", &["evidence"])?,
            shadow_model: gauges("phishd_shadow_info",
                "The model on trial, or none.", &["model"])?,
            shadow: counters("phishd_shadow_total",
                "Messages by their verdict and by that of the model on trial.", &["mail", "verdict", "shadow"])?,
            target: Gauge::new("phishd_fpr_target",
                "The false-positive rate aimed for.")?,
            state: gauges("phishd_drift_state",
                "1 for the monitor's present state.", &["state"])?,
            alarm: gauges("phishd_drift_alarm",
                "1 while this kind of evidence is in alarm.", &["evidence"])?,
            window: gauges("phishd_evidence_messages",
                "Legitimate messages that the bounds rest on.", &["evidence", "verdict"])?,
            facts: gauges("phishd_memory_facts",
                "Facts in the site's memory of senders.", &["pool"])?,
            audit_pending: Gauge::new("phishd_audit_pending",
                "Audit samples that await a label.")?,
            store_up: Gauge::new("phishd_store_up",
                "1 if the last use of the store succeeded.")?,
            known_good: counters("phishd_known_good_total",
                "Messages found to be legitimate.", &["evidence", "verdict"])?,
            feedback: counters("phishd_feedback_total",
                "Reports, by their answer.", &["label", "outcome"])?,
            capped: IntCounter::new("phishd_known_good_capped_total",
                "Known-good messages left out by a daily cap.")?,
            sent: IntCounter::new("phishd_sent_total",
                "Outgoing messages remembered.")?,
            dropped: IntCounter::new("phishd_monitor_dropped_total",
                "Messages whose evidence was lost because the store fell behind.")?,
            store_errors: IntCounter::new("phishd_store_errors_total",
                "Failed attempts to use the store.")?,
            store_resets: IntCounter::new("phishd_store_resets_total",
                "Corrupt stores that were set aside.")?,
        };
        Counter::all().for_each(|counter| metrics.add(counter, 0));
        let kinds = [None, Some(Evidence::Reply), Some(Evidence::Correspondent), Some(Evidence::Regular)];
        for (mail, flagged, shadow) in iproduct!(kinds, [true, false], [true, false]) {
            metrics.shadow.with_label_values(&shadow_labels(mail, flagged, shadow));
        }
        metrics.show_memory(&Memory::off());
        Ok(metrics)
    }

    pub fn register(&self, registry: &Registry) -> Result<()> {
        fn all<C: Collector + Clone + 'static>(registry: &Registry, each: &[&C]) -> Result<()> {
            each.iter().try_for_each(|&collector| registry.register(Box::new(collector.clone())))
        }
        all(registry, &[&self.estimate, &self.lower, &self.upper, &self.since_rise])?;
        all(registry, &[&self.state, &self.alarm, &self.window, &self.facts])?;
        all(registry, &self.sure.each_ref())?;
        all(registry, &[&self.target, &self.audit_pending, &self.store_up])?;
        all(registry, &self.site.each_ref())?;
        all(registry, &self.miss_rate.each_ref())?;
        all(registry, &[&self.expected_miss_rate, &self.miss_rate_limit])?;
        all(registry, &[&self.stale, &self.shadow_model])?;
        all(registry, &[&self.known_good, &self.feedback, &self.shadow])?;
        all(registry, &[&self.capped, &self.sent, &self.dropped])?;
        all(registry, &[&self.store_errors, &self.store_resets])
    }

    pub fn add(&self, counter: Counter, amount: u64) {
        let family = match counter {
            Counter::KnownGood(..) => &self.known_good,
            Counter::Feedback(..) => &self.feedback,
        };
        family.with_label_values(&counter.labels()).inc_by(amount);
    }

    /// Counts a message among all mail, or among one kind of known-good mail, if a model is on trial.
    pub fn count_shadow(&self, mail: Option<Evidence>, flagged: bool, shadow: Option<bool>) {
        if let Some(shadow) = shadow {
            self.shadow.with_label_values(&shadow_labels(mail, flagged, shadow)).inc();
        }
    }

    pub fn show_shadow(&self, model: Option<&Model>) {
        self.shadow_model.reset();
        self.shadow_model.with_label_values(&[model.map_or("none", Model::id)]).set(1.0);
    }

    pub fn show_memory(&self, memory: &Memory) {
        for &pool in Pool::VARIANTS {
            let size = memory.read(|book| book.size(pool));
            self.facts.with_label_values(&[<&str>::from(pool)]).set(size as f64);
        }
    }

    pub fn show(&self, status: &Status) {
        for reading in &status.evidence {
            let (kind, window) = (<&str>::from(reading.evidence), reading.window);
            self.estimate.with_label_values(&[kind]).set(window.fpr.estimate);
            self.lower.with_label_values(&[kind]).set(window.fpr.lower);
            self.upper.with_label_values(&[kind]).set(window.fpr.upper);
            let since_rise = reading.rise.map_or(f64::NAN, |rise| rise.fpr.estimate);
            self.stale.with_label_values(&[kind]).set(reading.stale.messages as f64);
            self.since_rise.with_label_values(&[kind]).set(since_rise);
            self.alarm.with_label_values(&[kind]).set((reading.state == State::Alarm).into());
            for (flagged, count) in
                [(true, window.flagged), (false, window.messages - window.flagged)]
            {
                self.window
                    .with_label_values(&[kind, Verdict::of(flagged).into()])
                    .set(count as f64);
            }
        }
        for evidence in Evidence::FAIR {
            let rate = status.sure.as_ref().map(|sure| sure.evidence[evidence as usize].fpr);
            for (gauges, value) in self.sure.iter().zip(rate.map_or([f64::NAN; 3], values)) {
                gauges.with_label_values(&[<&str>::from(evidence)]).set(value);
            }
        }
        for (gauges, rate) in
            [(&self.site, status.site.fpr), (&self.miss_rate, status.miss_rate.rate)]
        {
            gauges.iter().zip(values(rate)).for_each(|(gauge, value)| gauge.set(value));
        }
        self.expected_miss_rate.set(status.miss_rate.expected);
        self.miss_rate_limit.set(status.miss_rate.limit);
        self.target.set(status.target);
        self.audit_pending.set(status.audit_pending as f64);
        self.store_up.set(status.store.up.into());
        for &state in State::VARIANTS {
            self.state
                .with_label_values(&[<&str>::from(state)])
                .set((state == status.state).into());
        }
    }
}

fn values(rate: Interval) -> [f64; 3] {
    [rate.estimate, rate.lower, rate.upper]
}

fn shadow_labels(mail: Option<Evidence>, flagged: bool, shadow: bool) -> [&'static str; 3] {
    [mail.map_or("all", Into::into), Verdict::of(flagged).into(), Verdict::of(shadow).into()]
}
