//! The kinds of evidence, and one piece of it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::id::MessageId;
use crate::corpus::Label;
use crate::stats::interval::Share;

/// How a message came to be known as legitimate.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// It answers a message that we sent, and its sender was a recipient of that.
    Reply,
    /// Its sender is authenticated, and our users have written to him.
    Correspondent,
    /// It was drawn at random, and the operator labelled it.
    Audit,
    /// Someone reported it. People report what was misjudged, so this gives only a floor.
    Report,
}

impl Evidence {
    pub const ALL: [Self; 4] = [Self::Reply, Self::Correspondent, Self::Audit, Self::Report];

    /// The kinds that measure the rate, being picked without the score or at a recorded chance.
    pub const FAIR: [Self; 3] = [Self::Reply, Self::Correspondent, Self::Audit];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Reply => "reply",
            Self::Correspondent => "correspondent",
            Self::Audit => "audit",
            Self::Report => "report",
        }
    }

    /// The mail that this kind speaks for.
    pub fn covers(self) -> &'static str {
        match self {
            Self::Reply => "replies to your own mail",
            Self::Correspondent => "authenticated mail from people you write to",
            Self::Audit => "all incoming mail",
            Self::Report => "what users report",
        }
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

/// How many messages a sample stands for: one over its chance of being drawn, for either verdict,
/// as the chances stood when it arrived. A flagged message never weighs more than a clean one.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub struct Weights {
    pub flagged: f64,
    pub clean: f64,
}

impl Weights {
    pub const EQUAL: Self = Self { flagged: 1.0, clean: 1.0 };

    pub fn of(self, flagged: bool) -> f64 {
        if flagged { self.flagged } else { self.clean }
    }
}

/// One legitimate message and its verdict.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub flagged: bool,
    /// Any number that tells its sender's registrable domain from the others.
    pub domain: i64,
    pub weights: Weights,
}

impl Trial {
    pub fn new(flagged: bool, domain: i64) -> Self {
        Self { flagged, domain, weights: Weights::EQUAL }
    }

    pub fn add_to(&self, share: &mut Share) {
        share.hits.allow(self.weights.flagged);
        share.misses.allow(self.weights.clean);
        let side = if self.flagged { &mut share.hits } else { &mut share.misses };
        side.add(self.weights.of(self.flagged));
    }

    /// The chance that a sampled legitimate message is a flagged one, if the true rate is `fpr`.
    pub(super) fn chance_of_flag(&self, fpr: f64) -> f64 {
        let flagged = fpr / self.weights.flagged;
        flagged / (flagged + (1.0 - fpr) / self.weights.clean)
    }
}

/// The false-positive rate of `trials`.
pub fn false_positives(trials: impl IntoIterator<Item = Trial>) -> Share {
    let mut share = Share::default();
    trials.into_iter().for_each(|trial| trial.add_to(&mut share));
    share
}

/// What the store holds of one message as one kind of evidence.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub(super) struct Entry {
    pub id: MessageId,
    pub evidence: Evidence,
    pub fingerprint: i64,
    pub score: f64,
    pub domain: i64,
    pub weights: Weights,
    /// `None` for an audit sample that awaits review.
    pub label: Option<Label>,
}

impl Entry {
    pub fn trial(&self) -> Trial {
        Trial { flagged: self.id.flagged(), domain: self.domain, weights: self.weights }
    }

    pub fn weight(&self) -> f64 {
        self.weights.of(self.id.flagged())
    }
}
