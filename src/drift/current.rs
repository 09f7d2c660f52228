//! The evidence that stands for the mail to come: the window, and after a rise only what came since.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::ledger::Ledger;
use super::reading::State;
use super::sample::{Sample, sampled};
use super::status::{ANSWERING_LABELS, Status};
use super::trial::{Trial, afresh};
use crate::corpus::Label;
use crate::pipeline::RecordId;
use crate::stats::interval::{Share, TAIL};
use crate::stats::threshold::Group;
use crate::store::{Entry, Evidence};

/// The most of a person's labels that may be slips. One on a clean sample passes for a great deal of
/// missed phishing, so no remedy turns on misses that slips would explain.
pub(super) const SLIPS: f64 = 0.1;

#[derive(Clone)]
pub struct Current {
    /// Legitimate mail, for each of [`Evidence::MEASURED`].
    pub(super) ham: Vec<Kind>,
    phish: Vec<Trial>,
    /// Whether `phish` is only what is flagged now.
    is_caught_only: bool,
    threshold: f64,
    labels_to_answer: usize,
    pub(super) has_stale: bool,
    /// Whether any sample waits for a label.
    pub(super) can_review: bool,
}

#[derive(Clone)]
pub(super) struct Kind {
    pub evidence: Evidence,
    /// The rate that its alarm tests for.
    pub limit: f64,
    pub trials: Vec<Trial>,
}

impl Current {
    pub(super) fn of(ledger: &Ledger, status: &Status, window_start: i64) -> Self {
        let began = status.evidence.iter().filter_map(|each| Some(each.span?.0)).min();
        let kind = |&evidence| {
            let reading = status.reading(evidence);
            let trials = reading.in_window().iter().filter(|trial| Some(trial.id) >= began);
            Kind { evidence, limit: reading.limit, trials: trials.copied().collect() }
        };
        let mut phish = ledger.audited(window_start, status.at);
        let mut misses = Share::default();
        for clean in phish.iter().filter(|own| own.label.is_some() && !own.flagged) {
            misses.add(clean.label == Some(Label::Phish), clean.weight(), clean.copies);
        }
        let is_caught_only = !misses.is_above(SLIPS, TAIL);
        phish.retain(|sample| sample.label == Some(Label::Phish));
        phish.retain(|sample| sample.flagged || !is_caught_only);
        let is_open =
            status.state == State::Alarm || status.reading(Evidence::Regular).is_in_doubt();
        Self {
            ham: Evidence::MEASURED.iter().map(kind).collect(),
            phish,
            is_caught_only,
            has_stale: status.evidence.iter().any(|reading| reading.stale.messages > 0),
            can_review: status.audit_pending > 0,
            threshold: status.threshold,
            labels_to_answer: if is_open { ANSWERING_LABELS } else { status.labels_to_answer },
        }
    }

    pub(super) fn false_alarms(&self) -> impl Iterator<Item = &Trial> {
        self.ham.iter().flat_map(|kind| &kind.trials).filter(|trial| trial.flagged)
    }

    /// As it would be if a rule let through the mail that `is_allowed`.
    pub(super) fn allowing(mut self, is_allowed: impl Fn(RecordId) -> bool) -> Self {
        let all = self.ham.iter_mut().flat_map(|kind| &mut kind.trials);
        for trial in all.filter(|trial| is_allowed(trial.id)) {
            *trial = trial.lowered(Entry::ALLOWED, self.threshold);
        }
        self
    }

    /// With another model's scores. If it `is_lenient`, it scores nothing higher than the running one.
    pub(super) fn scored(&self, scores: &BTreeMap<RecordId, f64>, is_lenient: bool) -> Self {
        let judge = if is_lenient { Trial::lowered } else { Trial::rescored };
        let again = |trials: &[Trial]| {
            afresh(trials, |trial| Some(judge(*trial, *scores.get(&trial.id)?, self.threshold)))
        };
        let ham = self.ham.iter().map(|kind| Kind { trials: again(&kind.trials), ..*kind });
        Self { ham: ham.collect(), phish: again(&self.phish), ..*self }
    }

    /// Regular senders set no threshold: the audit speaks for them, at their share of the mail.
    pub fn sample(&self) -> Sample {
        let fair = self.ham.iter().filter(|kind| Evidence::FAIR.contains(&kind.evidence));
        let ham = fair.map(|kind| sampled(&kind.trials, self.threshold)).collect_vec();
        let phish = match self.is_caught_only {
            true => Group::new(self.phish.iter().map(|own| (own.score, own.weight(), own.copies))),
            false => sampled(&self.phish, self.threshold),
        };
        let mut sample = Sample::new(ham, phish);
        (sample.labels_to_answer, sample.is_caught_only) =
            (self.labels_to_answer, self.is_caught_only);
        sample
    }
}
