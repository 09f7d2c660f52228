//! Which senders and signals the false alarms come from, and whether allowing a few senders would do.
//!
//! All of it names mail, so it is for the operator and never for the status page.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::alarm::limit;
use super::current::{Current, Kind, SLIPS};
use super::trial::{Trial, flag_rate};
use crate::clock::now;
use crate::corpus::Label;
use crate::detector::{Site, contact, signals};
use crate::mail::Mailbox;
use crate::pipeline::RecordId;
use crate::policy::{Effect, Pattern, Rule, Who};
use crate::stats::interval::TAIL;
use crate::store::{Entry, Evidence, Store};

/// The latest false alarms whose records are read.
const MOST_READ: usize = 2000;
/// The length of each ranking, and so the most senders that a remedy allows.
const TOP: usize = 5;
/// A sender is worth a rule from this share of the false alarms.
const LEAST_SHARE: f64 = 0.1;
/// With two answers, each was foreseen by the other. That holds one out, and guards against a slip.
const ANSWERS_NEEDED: f64 = 1.99;
/// The most of the false alarms that may be left by the senders who are said to explain them.
const MOST_LEFT: f64 = 1.0 / 3.0;

#[derive(Debug, Default, Serialize)]
pub struct Sources {
    /// Those whose records were read. A regular sender's count until a label says otherwise.
    pub false_alarms: usize,
    pub senders: Vec<Sender>,
    pub signals: Vec<SignalCount>,
    /// The false alarms that a rule would now let through.
    #[serde(skip)]
    pub(super) allowed: BTreeSet<RecordId>,
}

#[derive(Debug, Default, Serialize)]
pub struct Sender {
    /// A domain, or a mailbox where anyone can get one.
    pub sender: String,
    pub false_alarms: usize,
    /// Those of them that the operator has labelled.
    pub labelled: usize,
    #[serde(skip)]
    answers: f64,
    /// Those that proved their sender, and so would pass by a rule.
    #[serde(skip)]
    proven: BTreeSet<RecordId>,
    #[serde(skip)]
    has_sent_phishing: bool,
}

#[derive(Debug, Serialize)]
pub struct SignalCount {
    pub signal: &'static str,
    pub false_alarms: usize,
}

/// What allowing senders can do.
pub(super) enum Allowance {
    Enough(Vec<String>),
    /// It would be enough, if this many more labels bear it out.
    Unconfirmed(usize),
    NotEnough,
}

impl Sources {
    /// `labelled` holds the entries that have the operator's word.
    pub(super) async fn of(
        current: &Current,
        labelled: &[Entry],
        site: &Site,
        store: &mut Store,
    ) -> Result<Self> {
        let having = |label| labelled.iter().filter(move |entry| entry.label == Some(label));
        let copies: BTreeMap<_, _> = having(Label::Ham).map(|own| (own.id, own.copies)).collect();
        let [hams, lures] = [Label::Ham, Label::Phish].map(|label| {
            having(label)
                .filter(|own| own.id.flagged())
                .unique_by(|own| own.id)
                .counts_by(|own| own.domain)
        });
        let sends_phishing = |domain| {
            let [ham, phish] =
                [&hams, &lures].map(|all| all.get(&domain).map_or(0.0, |&own| own as f64));
            phish > SLIPS * (ham + phish)
        };
        let rules = store.rules().await?;
        let (mut sources, mut raised) = (Self::default(), Vec::new());
        let mut senders = BTreeMap::<String, Sender>::new();
        let trials = current.false_alarms().unique_by(|trial| trial.id);
        for trial in trials.k_largest_by_key(MOST_READ, |trial| trial.id) {
            let Some(record) = store.record(trial.id).await? else { continue };
            let summary = record.summary.unwrap_or_default();
            if summary.aligned && rules.iter().any(|rule| allows(rule, &summary.from)) {
                sources.allowed.insert(trial.id);
                continue;
            }
            sources.false_alarms += 1;
            raised.extend(record.signals.iter().map(|&(id, _)| id));
            let Some(name) = identity(summary.from, site) else { continue };
            let sender = senders.entry(name).or_default();
            sender.false_alarms += 1;
            sender.proven.extend(summary.aligned.then_some(trial.id));
            sender.has_sent_phishing |= sends_phishing(trial.domain);
            if let Some(&copies) = copies.get(&trial.id).filter(|_| summary.aligned) {
                sender.labelled += 1;
                sender.answers += 1.0 / f64::from(copies);
            }
        }
        let senders = senders.into_iter().map(|(sender, own)| Sender { sender, ..own });
        sources.senders =
            senders.sorted_by_key(|own| Reverse(own.false_alarms)).take(TOP).collect();
        let counts = raised.into_iter().counts();
        let signals = signals::all().filter(|signal| signal.prior > 0.0).filter_map(|signal| {
            Some(SignalCount { signal: signal.name, false_alarms: *counts.get(&signal.id)? })
        });
        sources.signals =
            signals.sorted_by_key(|own| Reverse(own.false_alarms)).take(TOP).collect();
        Ok(sources)
    }

    /// Tries rules for the main senders on the stored mail. Each kind that is in trouble must lose most
    /// of its false alarms and come under its limit.
    pub(super) fn allowance(&self, current: &Current, target: f64) -> Allowance {
        let least = (LEAST_SHARE * self.false_alarms as f64).max(2.0);
        let is_main = |own: &&Sender| own.proven.len() as f64 >= least && !own.has_sent_phishing;
        let main = self.senders.iter().filter(is_main).collect_vec();
        let after = current.clone().allowing(|id| main.iter().any(|own| own.proven.contains(&id)));
        let is_high = |kind: &Kind| {
            let bar = if kind.evidence == Evidence::Regular { kind.limit } else { target };
            flag_rate(&kind.trials).is_above(bar, TAIL)
                && !flag_rate(&kind.trials).is_below(limit(target), TAIL)
        };
        let rate = |trials: &[Trial]| flag_rate(trials).estimate();
        let is_mended = |(before, after): (&Kind, &Kind)| {
            let is_left = rate(&after.trials) > after.limit.min(MOST_LEFT * rate(&before.trials));
            !(is_high(after) || is_high(before) && is_left)
        };
        if !(current.ham.iter().any(is_high) && current.ham.iter().zip(&after.ham).all(is_mended)) {
            return Allowance::NotEnough;
        }
        match main.iter().filter(|own| own.answers < ANSWERS_NEEDED).count() {
            0 => Allowance::Enough(main.iter().map(|own| own.sender.clone()).collect()),
            unconfirmed => Allowance::Unconfirmed(TOP * unconfirmed),
        }
    }
}

fn allows(rule: &Rule, address: &str) -> bool {
    let is_theirs = matches!(&rule.pattern, Pattern::Sender(who) if who.matches(address));
    is_theirs && rule.effect == Effect::Allow && rule.to.is_none() && rule.is_live(now())
}

/// In a form that `phishd allow` takes.
fn identity(address: String, site: &Site) -> Option<String> {
    let sender = contact(&Mailbox { address, ..Mailbox::default() }, site)?;
    let name = if sender.identity.contains('@') { sender.address } else { sender.identity };
    name.parse::<Who>().ok().map(|who| who.to_string())
}
