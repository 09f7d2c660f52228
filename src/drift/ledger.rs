//! A copy in memory of the evidence, and which of it speaks for one host's model.
//!
//! Evidence from under the host's own fingerprint does. So does evidence from under another model, once
//! the host's has scored it, if the features were taken the same way and the model was not made from
//! it. All else is stale.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;
use strum::VariantArray;

use super::alarm::Alarm;
use super::reading::{self, Reading, State, Terms};
use super::regular;
use super::site::SiteRate;
use super::traffic::Traffic;
use super::trial::{Trial, afresh};
use crate::clock::{DAY, HOUR, horizon};
use crate::corpus::Label;
use crate::pipeline::{RecordId, reads_alike};
use crate::stats::interval::Interval;
use crate::store::{
    Changes, Confirmation, Entry, Evidence, Host, KEPT, Part, Rescore, Revisions, Store,
};

pub(crate) struct Ledger {
    /// The host whose fingerprint and target apply.
    pub host: Host,
    revisions: Revisions,
    pub traffic: Traffic,
    pub hosts: Vec<Host>,
    /// Under any fingerprint.
    pub confirmations: Vec<Confirmation>,
    entries: [BTreeMap<RecordId, Entry>; Evidence::VARIANTS.len()],
    pub(super) answers: Vec<(String, i64)>,
    pub(super) allowances: Vec<(i64, i64)>,
    pub(super) rescores: BTreeMap<RecordId, Rescore>,
}

impl Ledger {
    pub fn new(host: Host) -> Self {
        let (traffic, hosts, confirmations, entries, revisions, rescores) = Default::default();
        Self {
            host,
            revisions,
            traffic,
            hosts,
            confirmations,
            entries,
            rescores,
            answers: Vec::new(),
            allowances: Vec::new(),
        }
    }

    /// Takes the host as it is now. After a new fingerprint, the next update reads all again.
    pub fn follow(&mut self, host: Host) {
        if host.fingerprint != self.host.fingerprint {
            (self.rescores, self.revisions) = Default::default();
        }
        self.host = host;
    }

    /// Reads all that the store has.
    pub async fn read(host: Host, store: &mut Store) -> Result<Self> {
        let mut ledger = Self::new(host);
        ledger.take(store.everything(ledger.host.fingerprint).await?);
        Ok(ledger)
    }

    /// Reads what has changed, and says whether anything had.
    pub async fn update(&mut self, store: &mut Store) -> Result<bool> {
        let revisions = store.revisions().await?;
        if revisions == self.revisions {
            return Ok(false);
        } else if revisions.follow(&self.revisions) {
            self.take(store.changes(&self.revisions, &revisions, self.host.fingerprint).await?);
        } else {
            *self = Self::read(self.host.clone(), store).await?;
        }
        self.revisions = revisions;
        Ok(true)
    }

    fn take(&mut self, changes: Changes) {
        let Changes { entries, rescores, traffic, hosts, confirmations, answers, allowances } =
            changes;
        (self.answers, self.allowances) = (answers, allowances);
        self.extend(entries);
        self.rescores.extend(rescores);
        for (fingerprint, hour, cell, messages) in traffic {
            self.traffic.set(fingerprint, hour, cell as usize, messages as u64);
        }
        (self.hosts, self.confirmations) = (hosts, confirmations);
    }

    pub fn extend(&mut self, entries: impl IntoIterator<Item = Entry>) {
        for entry in entries {
            self.entries[entry.evidence as usize].insert(entry.id, entry);
        }
    }

    /// Drops what pruning has dropped from the store.
    pub fn forget(&mut self, before: i64) {
        self.traffic.forget(before);
        for entries in &mut self.entries {
            let mut left = [false, true].map(|labelled| {
                entries.values().filter(|entry| entry.label.is_some() == labelled).count()
            });
            entries.retain(|id, entry| {
                let left = &mut left[usize::from(entry.label.is_some())];
                *left -= 1;
                *left < KEPT && id.at() >= before
            });
        }
        self.rescores.retain(|id, _| self.entries.iter().any(|entries| entries.contains_key(id)));
    }

    /// In order of arrival, without those dated in the future.
    pub fn entries(&self, evidence: Evidence, now: i64) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries[evidence as usize]
            .range(..RecordId::first_at(horizon(now)))
            .map(|(_, entry)| entry)
    }

    /// The messages that the host's model could speak of, and has yet to score.
    pub(super) fn to_rescore(&self) -> impl Iterator<Item = RecordId> {
        let own = self.host.fingerprint;
        let all = Evidence::MEASURED.iter().flat_map(|&kind| self.entries[kind as usize].values());
        all.filter(move |entry| entry.fingerprint != own && reads_alike(entry.fingerprint, own))
            .map(|entry| entry.id)
            .filter(|id| !self.rescores.contains_key(id))
    }

    /// The latest entries with the verdicts that they got, whatever their labels: no more than pruning
    /// leaves, so that it changes no reading. Mail that a rule allowed gets its own verdict once the rule is gone.
    pub(super) fn delivered(&self, evidence: Evidence, now: i64) -> Vec<Trial> {
        let mut kept = [0; 2];
        let latest = self.entries(evidence, now).rev().filter(|entry| {
            let kept = &mut kept[usize::from(evidence == Evidence::Audit && entry.label.is_none())];
            *kept += 1;
            *kept <= KEPT
        });
        let in_force =
            self.allowances.iter().filter(|&&(_, expires)| expires == 0 || expires > now);
        let (in_force, threshold) =
            (BTreeSet::from_iter(in_force.map(|own| own.0)), self.host.threshold);
        let trial = |entry: &Entry| match entry.allowed_by {
            Some(rule) if in_force.contains(&rule) => {
                Trial::from(&Entry { score: Entry::ALLOWED, ..*entry })
            }
            Some(_) if entry.score > threshold => {
                Trial::from(entry).rescored(entry.score, threshold)
            }
            _ => Trial::from(entry),
        };
        let mut trials = latest.map(trial).collect_vec();
        trials.reverse();
        trials
    }

    /// Those of `delivered` that speak for the host's model, with its verdicts. Mail from before the last
    /// message that the model has seen is left out too: its maker chose from that mail.
    pub(super) fn sound(&self, delivered: &[Trial]) -> Vec<Trial> {
        let seen = self.rescores.iter().rfind(|(_, own)| **own == Rescore::Seen).map(|(&id, _)| id);
        afresh(delivered, |trial| match self.rescores.get(&trial.id) {
            _ if trial.fingerprint == self.host.fingerprint => Some(*trial),
            Some(&Rescore::Score(score)) if Some(trial.id) > seen => {
                Some(trial.rescored(score, self.host.threshold))
            }
            _ => None,
        })
    }

    fn terms(&self, evidence: Evidence, window_start: i64, now: i64) -> Terms {
        let target = self.host.target;
        let alarm = if evidence == Evidence::Regular {
            let cells = self.traffic.cells(window_start, horizon(now), |_| true);
            let [own, others] = [Part::Regular, Part::Conversation].map(|part| {
                cells
                    .clone()
                    .filter(|cell| (cell.0, cell.2) == (part, false))
                    .map(|cell| cell.3)
                    .sum::<u64>()
            });
            let share = (own + 1) as f64 / (own + others + 1) as f64;
            Alarm::of_regulars(target, regular::bar(target, share))
        } else {
            Alarm::new(target)
        };
        let answered =
            self.answers.iter().find(|own| own.0 == <&str>::from(evidence)).map(|own| own.1);
        Terms { evidence, target, window_start, alarm, answered }
    }

    /// One for each kind of evidence, in the order of [`Evidence`].
    pub fn readings(&self, window_start: i64, now: i64) -> Vec<Reading> {
        let reading = |&evidence| {
            let (terms, all) =
                (self.terms(evidence, window_start, now), self.delivered(evidence, now));
            if evidence == Evidence::Report {
                let scored = self.traffic.since(window_start, now).messages;
                return Reading::of_reports(&terms, legitimate(all), scored);
            }
            let sound = legitimate(self.sound(&all));
            Reading::of(&terms, &legitimate(all), sound)
        };
        Evidence::VARIANTS.iter().map(reading).collect()
    }

    /// The audit's samples since `start` that speak for the host's model, with a label or without.
    pub(super) fn audited(&self, start: i64, now: i64) -> Vec<Trial> {
        let mut samples = self.sound(&self.delivered(Evidence::Audit, now));
        samples.retain(|sample| sample.id.at() >= start);
        samples
    }

    /// Over the window, or since the last alarm ended. Only mail under the host's own fingerprint was
    /// counted by its verdict, so while the audit rests on other mail, its rate stands in.
    pub(super) fn site(&self, readings: &[Reading], window_start: i64, now: i64) -> SiteRate {
        let audit = &readings[Evidence::Audit as usize];
        if audit.rescored > 0 {
            return SiteRate {
                fpr: audit.window.fpr,
                labels: audit.window.messages,
                parts: Vec::new(),
            };
        }
        let ends = readings.iter().filter_map(|reading| Some(reading.settled?.at() + HOUR));
        let start = ends.fold(window_start, i64::max) / HOUR * HOUR;
        let mut samples = self.audited(start, now);
        samples.retain(|sample| !sample.is_rescored);
        SiteRate::of(&samples, |day, part, flagged| {
            let cells =
                self.traffic.cells(day.max(start), day + DAY, |own| own == self.host.fingerprint);
            cells.filter(|cell| (cell.0, cell.2) == (part, flagged)).map(|cell| cell.3).sum()
        })
    }

    /// Whether reject and quarantine must wait. Only the operator's audit labels can start that,
    /// and it lasts until the mail that came after them says `ok`. While the model is the same, the
    /// audit has to say so: replies were most likely fine all along.
    pub fn needs_protection(&self, readings: &[Reading], window_start: i64) -> bool {
        let (target, audit) = (self.host.target, Evidence::Audit as usize);
        let is_over = |confirmed: &Confirmation| {
            let fresh = readings[..Evidence::FAIR.len()].iter().map(|reading| {
                let ham = &reading.ham[reading.ham.partition_point(|own| own.id <= confirmed.id)..];
                let (evidence, alarm) = (reading.evidence, Alarm::new(target));
                Reading::of(
                    &Terms { evidence, target, window_start, alarm, answered: None },
                    ham,
                    ham.to_vec(),
                )
            });
            let fresh = fresh.collect_vec();
            let is_ok =
                |readings| reading::combined(readings, Interval::UNKNOWN, target) == State::Ok;
            is_ok(&readings[..Evidence::FAIR.len()])
                && is_ok(&fresh)
                && (confirmed.model != self.host.model || fresh[audit].state == State::Ok)
        };
        readings[audit].state == State::Alarm || !self.confirmations.iter().all(is_over)
    }

    /// The confirmations that this host may end: all but those that another live host is under.
    pub fn own_confirmations(&self, now: i64) -> impl Iterator<Item = &Confirmation> {
        self.confirmations.iter().filter(move |Confirmation { fingerprint, .. }| {
            *fingerprint == self.host.fingerprint
                || !self
                    .hosts
                    .iter()
                    .any(|host| host.fingerprint == *fingerprint && host.is_live(now))
        })
    }
}

/// Those of one kind's `trials` that are legitimate, or may be.
pub(super) fn legitimate(mut trials: Vec<Trial>) -> Vec<Trial> {
    if trials.first().is_some_and(|first| first.evidence == Evidence::Regular) {
        return regular::legitimate(trials);
    }
    trials.retain(|trial| trial.label == Some(Label::Ham));
    trials
}
