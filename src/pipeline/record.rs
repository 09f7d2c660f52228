//! All that is kept of a message.

use std::collections::BTreeSet;

use strum::{Display, IntoStaticStr, VariantNames};

use super::context::Context;
use super::id::RecordId;
use super::summary::Summary;
use crate::detector::{Acquaintance, Assessment, LookAlike, Score, Traits, Verdict};
use crate::mail::{Authentication, Dmarc, Limit};
use crate::policy::{Conditions, Decision, Imprint};
use crate::senders::Lesson;

/// Why a message got no score.
#[derive(Clone, Copy, Debug, Display, Eq, IntoStaticStr, PartialEq, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Failure {
    Panic,
    Timeout,
    Overload,
}

#[derive(Clone, Debug)]
pub struct Record {
    pub id: RecordId,
    pub context: Context,
    pub model: String,
    /// Of the model and of the settings that affect scores.
    pub fingerprint: i64,
    pub threshold: Score,
    pub assessment: Result<Assessment, Failure>,
    pub limits: BTreeSet<Limit>,
    /// The documents that were not opened.
    pub unopened: Vec<String>,
    pub decision: Decision,
    /// What the memory was asked of each reading and what it said, until it has learnt from that.
    pub recalled: Vec<(Traits, Acquaintance)>,
    /// What the history keeps, with the imprint.
    pub summary: Option<Box<Summary>>,
    /// Only mail from the MTA has one.
    pub imprint: Option<Box<Imprint>>,
}

impl Record {
    pub fn score(&self) -> Option<Score> {
        self.assessment.as_ref().ok().map(|assessment| assessment.score)
    }

    pub fn is_aligned(&self) -> bool {
        self.context.authentication.as_ref().is_some_and(Authentication::is_aligned)
    }

    pub fn is_from_known_sender(&self) -> bool {
        self.is_aligned() && self.recalled.iter().any(|(_, known)| known.is_known)
    }

    /// The number of the operator's rule that has let it through, whatever its score.
    pub fn allowed_by(&self) -> Option<i64> {
        self.decision
            .hit
            .as_ref()
            .filter(|_| self.decision.verdict == Verdict::Clean)
            .map(|hit| hit.number)
    }

    pub fn look_alike(&self) -> Option<&LookAlike> {
        self.recalled.iter().find_map(|(_, known)| known.look_alike.as_ref())
    }

    /// What the message teaches the memory. One that was not judged whole counts as flagged.
    pub fn take_lesson(&mut self) -> Option<Lesson> {
        // An allowance says nothing for a sender's new habits, so the model's verdict counts too.
        let is_flagged = self.decision.verdict != Verdict::Clean
            || self.as_evidence().is_none_or(|own| own.verdict != Verdict::Clean);
        let traits = Vec::from_iter(self.recalled.drain(..).map(|(traits, _)| traits));
        let is_aligned = self.is_aligned();
        (!traits.is_empty()).then_some(Lesson::Received { traits, is_aligned, is_flagged })
    }

    /// `None` if nobody checked the sender.
    pub fn dmarc(&self) -> Option<Dmarc> {
        self.context.authentication.as_ref()?.dmarc()
    }

    /// The assessment, if the verdict is the model's on the whole message. No other says anything
    /// of the model.
    pub fn as_evidence(&self) -> Option<&Assessment> {
        self.assessment.as_ref().ok().filter(|_| is_whole(&self.limits, self.context.conditions))
    }

    /// All that kept part of the message from being read or judged, as reports name it.
    pub fn limit_names(&self) -> Vec<&'static str> {
        let Conditions { is_starved, is_flood, .. } = self.context.conditions;
        let others = [is_starved.then_some("memory"), is_flood.then_some("forgeries")];
        self.limits.iter().map(Into::into).chain(others.into_iter().flatten()).collect()
    }

    /// In plain words, strongest first.
    pub fn reasons(&self) -> impl Iterator<Item = &str> {
        let flood =
            self.context.conditions.is_flood.then_some("carries a flood of forged verdict headers");
        let own = self.assessment.iter().flat_map(|assessment| &assessment.reasons);
        flood.into_iter().chain(own.map(String::as_str))
    }
}

pub(super) fn is_whole(limits: &BTreeSet<Limit>, conditions: Conditions) -> bool {
    !(conditions.is_starved || conditions.is_flood || limits.iter().any(|limit| limit.is_ours()))
}
