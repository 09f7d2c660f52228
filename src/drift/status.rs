//! The monitor's whole answer: the state, the evidence behind it, and the next step.
//!
//! It holds counts, and no mail content.

use itertools::Itertools;
use serde::Serialize;

use super::alarm::{DOMAINS_NEEDED, limit};
use super::ledger::Ledger;
use super::misses::MissRate;
use super::reading::{self, Reading, State};
use super::site::SiteRate;
use super::sure::Sure;
use super::traffic::{Comparison, Counts};
use crate::clock::{DAY, local_time};
use crate::settings::MonitorSettings;
use crate::stats::percent::percent;
use crate::store::{Evidence, Host};

/// A warning asks for an audit, and this many labels on the last day's mail answer it.
pub(super) const ANSWERING_LABELS: usize = 30;

const DIAGNOSE: &str = "Find the remedy: phishd diagnose";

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
    pub site: SiteRate,
    pub miss_rate: MissRate,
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
        let recent = |evidence, since| {
            ledger.entries(evidence, now).rev().take_while(move |entry| entry.id.at() >= since)
        };
        let waiting =
            recent(Evidence::Audit, window_start).chain(recent(Evidence::Regular, window_start));
        let waiting = waiting.filter(|entry| entry.label.is_none()).unique_by(|entry| entry.id);
        let traffic = ledger.traffic.comparison(ledger.host.fingerprint, now);
        let answers = recent(Evidence::Audit, now - DAY).filter(|entry| entry.label.is_some());
        let lacking = ANSWERING_LABELS.saturating_sub(answers.count());
        let mut warnings = traffic.warnings(limit(target));
        if warnings.is_empty() {
            let labelled =
                recent(Evidence::Audit, window_start).filter(|entry| entry.label.is_some());
            let reviewed = labelled.take(ANSWERING_LABELS).last().map(|entry| entry.id.at());
            warnings
                .extend(reviewed.and_then(|at| ledger.traffic.rise_since(at, limit(target), now)));
        }
        warnings.retain(|_| lacking > 0);
        let (site, miss_rate) =
            (ledger.site(&evidence, window_start, now), MissRate::of(ledger, settings, now));
        let state = match reading::combined(&evidence, site.trusted(), target) {
            State::Alarm => State::Alarm,
            _ if !warnings.is_empty() || miss_rate.complaint().is_some() => State::Warning,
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
            site,
            miss_rate,
            evidence,
            sure: None,
            audit_pending: waiting.count(),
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

    /// In the order in which they are shown.
    pub fn readings(&self) -> impl Iterator<Item = &Reading> {
        Evidence::MEASURED.into_iter().chain([Evidence::Report]).map(|kind| self.reading(kind))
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
            (
                self.evidence
                    .iter()
                    .any(|reading| reading.stale.messages > reading.window.messages),
                "Stale evidence is from before a change of model, settings or release. It can keep \
                 an alarm up, but only other evidence can say ok.",
            ),
            (!self.store.up, "The store cannot be reached. Mail flows; these figures may be old."),
            (self.store.up && self.hosts.is_empty(), "No daemon has run in the last ten minutes."),
            (
                !self.hosts.iter().map(differ).all_equal(),
                "The hosts differ in model or settings, so they cannot share all their evidence. \
                 `phishd check` names them.",
            ),
        ];
        notices.into_iter().filter(|&(applies, _)| applies).map(|(_, notice)| notice).collect()
    }

    fn explain(&self) -> (String, String) {
        let (summary, next_step) = match self.state {
            State::Alarm => self.explain_alarm(),
            State::Warning => self.explain_warning(),
            State::Ok => self.explain_ok(),
            State::InsufficientData => (self.explain_lack(), self.review()),
        };
        (summary, next_step.to_owned())
    }

    fn review(&self) -> &'static str {
        match self.audit_pending {
            0 => "Wait for more mail. Replies count only if outgoing mail passes phishd too.",
            _ => "Label the audit sample: phishd review",
        }
    }

    fn explain_alarm(&self) -> (String, &'static str) {
        let alarms = self.evidence.iter().filter(|reading| reading.state == State::Alarm);
        let rises = alarms.filter_map(|reading| {
            let rise = reading.rise?;
            let (rate, since) = (percent(rise.fpr.estimate), local_time(rise.since?));
            // The audit draws mostly flagged mail, so a short run of that alone gives no rate.
            let rate =
                if rise.flagged < rise.messages { format!("about {rate} ") } else { String::new() };
            Some(format!("for {} ({rate}since {since})", reading.covers))
        });
        (
            format!("False alarms are over {} {}.", percent(self.limit), rises.format(" and ")),
            DIAGNOSE,
        )
    }

    fn explain_warning(&self) -> (String, &'static str) {
        let regular = self.reading(Evidence::Regular);
        let rate = percent(regular.rise.unwrap_or(regular.window).fpr.estimate);
        let flagged = format!("{rate} of regular senders' mail is flagged");
        let changes =
            self.warnings.iter().chain(regular.is_in_doubt().then_some(&flagged)).join(", and ");
        let (false_alarms, next_step) = match () {
            () if !changes.is_empty() => {
                (Some(format!("{changes}. That may be phishing or false alarms.")), self.review())
            }
            () if regular.state == State::Warning => (Some(format!("{flagged}.")), DIAGNOSE),
            () => (None, "Look at the threshold, and at earlier models: phishd model"),
        };
        (false_alarms.into_iter().chain(self.miss_rate.complaint()).join(" "), next_step)
    }

    fn explain_ok(&self) -> (String, &'static str) {
        let limit = percent(self.limit);
        if self.reading(Evidence::Audit).state == State::Ok
            || self.site.trusted().upper < self.limit
        {
            return (
                format!("False alarms are under {limit} for all incoming mail."),
                "Nothing to do.",
            );
        }
        let fine = self.evidence.iter().filter(|reading| reading.state == State::Ok);
        let covers = fine.map(|reading| reading.covers).join(" and ");
        let next_step = "To cover strangers too, and to measure what is missed: phishd review";
        (format!("False alarms are under {limit} for {covers}."), next_step)
    }

    fn explain_lack(&self) -> String {
        const UNCONFIRMED: &str = "the sequential test has not confirmed it";
        let (covers, cause) = match self.evidence.iter().find(|reading| reading.is_high) {
            Some(high) if high.doubtful > 0 => (high.covers, "some of that mail has no label yet"),
            Some(high) if high.window.domains < DOMAINS_NEEDED => {
                (high.covers, "they come from too few domains for an alarm")
            }
            Some(high) => (high.covers, UNCONFIRMED),
            None if self.site.trusted().lower > self.limit => {
                (Evidence::Audit.covers(), UNCONFIRMED)
            }
            None => {
                let limit = percent(self.limit);
                return format!("There is too little evidence to put false alarms under {limit}.");
            }
        };
        format!("False alarms look high for {covers}, but {cause}.")
    }
}
