//! The monitor's whole answer: the state, the evidence behind it, and the next step.
//!
//! It holds counts, and no mail content.

use itertools::Itertools;
use serde::Serialize;

use super::alarm::{DOMAINS_NEEDED, limit};
use super::ledger::Ledger;
use super::reading::{self, Reading, State};
use super::sure::Sure;
use super::traffic::{Comparison, Counts};
use crate::clock::{DAY, local_time};
use crate::settings::MonitorSettings;
use crate::stats::percent::percent;
use crate::store::{Evidence, Host};

/// A warning asks for an audit, and this many labels on the last day's mail answer it.
const ANSWERING_LABELS: usize = 30;

/// The days that [`Status::days`] covers.
const DAYS: i64 = 30;

#[derive(Clone, Debug, Serialize)]
pub struct Status {
    pub state: State,
    pub summary: String,
    pub next_step: String,
    /// Whether the audit has confirmed an alarm that fresh evidence has not yet ended.
    pub protection: bool,
    pub target: f64,
    /// The rate that the alarm tests for.
    pub limit: f64,
    pub window_days: u32,
    pub model: String,
    pub threshold: f64,
    pub evidence: Vec<Reading>,
    /// The rate above the second threshold, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sure: Option<Sure>,
    pub audit_pending: usize,
    pub warnings: Vec<String>,
    /// The audit labels that would answer the warnings.
    pub labels_to_answer: usize,
    pub traffic: Comparison,
    /// All scored mail in spans of 24 hours, the last ending now.
    #[serde(skip)]
    pub(crate) days: Vec<Counts>,
    /// The daemons heard from in the last ten minutes.
    pub hosts: Vec<Host>,
    pub store: Health,
    /// Seconds since the epoch.
    pub at: i64,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Health {
    /// While this is false, the rest is what was last known.
    pub up: bool,
}

impl Status {
    pub(crate) fn of(ledger: &Ledger, settings: &MonitorSettings, now: i64) -> Self {
        let (target, window_start) = (ledger.host.target, settings.window_start(now));
        let evidence = ledger.readings(window_start, now);
        let audit = |since, labelled| {
            let recent =
                ledger.entries(Evidence::Audit, now).rev().take_while(move |e| e.id.at() >= since);
            recent.filter(|entry| entry.label.is_some() == labelled).count()
        };
        let traffic = ledger.traffic.comparison(now);
        let lacking = ANSWERING_LABELS.saturating_sub(audit(now - DAY, true));
        let warnings = if lacking == 0 { Vec::new() } else { traffic.warnings(limit(target)) };
        let state = match reading::combined(&evidence, target) {
            State::Ok | State::InsufficientData if !warnings.is_empty() => State::Warning,
            state => state,
        };
        let day = |ago| ledger.traffic.between(now + 1 - (ago + 1) * DAY, now + 1 - ago * DAY);
        let mut status = Self {
            state,
            summary: String::new(),
            next_step: String::new(),
            protection: ledger.needs_protection(&evidence, window_start),
            target,
            limit: limit(target),
            window_days: settings.window_days,
            model: ledger.host.model.clone(),
            threshold: ledger.host.threshold,
            evidence,
            sure: None,
            audit_pending: audit(window_start, false),
            labels_to_answer: if warnings.is_empty() { 0 } else { lacking },
            warnings,
            traffic,
            days: (0..DAYS).rev().map(day).collect(),
            hosts: ledger.hosts.iter().filter(|host| host.is_live(now)).cloned().collect(),
            store: Health { up: true },
            at: now,
        };
        (status.summary, status.next_step) = status.explain();
        status
    }

    pub(crate) fn with_sure(self, threshold: Option<f64>) -> Self {
        Self { sure: threshold.map(|sure| Sure::of(&self.evidence, sure, self.threshold)), ..self }
    }

    pub(crate) fn reading(&self, evidence: Evidence) -> &Reading {
        &self.evidence[evidence as usize]
    }

    /// What the operator should know besides the state, in sentences.
    pub fn notices(&self) -> Vec<&'static str> {
        let differ = |host: &Host| (host.fingerprint, host.target.to_bits());
        let notices = [
            (
                self.protection,
                "The audit confirmed an alarm. Unless protection is turned off, reject and \
                 quarantine fall back to headers until fresh evidence says ok.",
            ),
            (!self.store.up, "The store cannot be reached. Mail flows; these figures may be old."),
            (self.store.up && self.hosts.is_empty(), "No daemon has run in the last ten minutes."),
            (
                !self.hosts.iter().map(differ).all_equal(),
                "The hosts differ in model or settings, so they do not share their evidence. \
                 `phishd check` names them.",
            ),
        ];
        notices.into_iter().filter(|&(applies, _)| applies).map(|(_, notice)| notice).collect()
    }

    fn explain(&self) -> (String, String) {
        let limit = percent(self.limit);
        let review = match self.audit_pending {
            0 => "Wait for more mail. Replies count only if outgoing mail passes phishd too.",
            _ => "Label the audit sample: phishd review",
        };
        let (summary, next_step) = match self.state {
            State::Alarm => {
                let rises = self.evidence.iter().filter_map(|reading| {
                    let rise = reading.rise?;
                    let (rate, since) = (percent(rise.fpr.estimate), local_time(rise.since?));
                    Some(format!("for {} (about {rate} since {since})", reading.covers))
                });
                let summary = format!("False alarms are over {limit} {}.", rises.format(" and "));
                (summary, "Find the remedy: phishd diagnose")
            }
            State::Warning => {
                let changes = self.warnings.join(", and ");
                (format!("{changes}. That may be phishing or false alarms."), review)
            }
            State::Ok if self.reading(Evidence::Audit).state == State::Ok => {
                (format!("False alarms are under {limit} for all incoming mail."), "Nothing to do.")
            }
            State::Ok => {
                let fine = self.evidence.iter().filter(|reading| reading.state == State::Ok);
                let covers = fine.map(|reading| reading.covers).join(" and ");
                let next_step = "To cover newsletters, notices and strangers too: phishd review";
                (format!("False alarms are under {limit} for {covers}."), next_step)
            }
            State::InsufficientData => {
                match self.evidence.iter().find(|e| e.is_high(self.target)) {
                    None => (
                        format!("There is too little evidence to put false alarms under {limit}."),
                        review,
                    ),
                    Some(high) => {
                        let cause = if high.window.domains < DOMAINS_NEEDED {
                            "they come from too few domains for an alarm"
                        } else {
                            "the sequential test has not confirmed it"
                        };
                        let summary =
                            format!("False alarms look high for {}, but {cause}.", high.covers);
                        (summary, review)
                    }
                }
            }
        };
        (summary, next_step.to_owned())
    }
}
