//! One stored message as a trial of a model.

use std::ops::Deref;

use crate::pipeline::RecordId;
use crate::stats::interval::Share;
use crate::stats::threshold::Weights;
use crate::store::{Entry, Evidence};

/// An entry, with the score and the verdict of the model on trial.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub entry: Entry,
    pub flagged: bool,
    /// Flagged mail of a regular sender, which nobody has shown to be legitimate.
    pub is_doubtful: bool,
    /// Whether its score is not the one that it arrived with.
    pub is_rescored: bool,
}

impl Trial {
    /// `domain` is any number that tells the sender's registrable domain from the others.
    pub fn new(flagged: bool, domain: i64) -> Self {
        let entry = Entry { domain, ..Entry::bare(RecordId::first_at(0), Evidence::Reply, 0) };
        Self { flagged, ..Self::from(&entry) }
    }

    /// The same message, sampled at the usual chance for its verdict.
    pub fn weighing(self, weights: Weights) -> Self {
        let own_weight = Some(weights.of(self.flagged));
        Self { entry: Entry { weights, own_weight, ..self.entry }, ..self }
    }

    /// The same message under a model that is at least as lenient as the one that sampled it.
    pub(super) fn lowered(self, score: f64, threshold: f64) -> Self {
        let score = if self.is_allowed() { Entry::ALLOWED } else { score };
        Self {
            entry: Entry { score, ..self.entry },
            flagged: score > threshold,
            is_rescored: true,
            ..self
        }
    }

    /// The same message under any other model, which may flag even the least sampled mail.
    pub(super) fn rescored(self, score: f64, threshold: f64) -> Self {
        let weights = Weights { flagged: self.weights.clean, ..self.weights };
        let entry = Entry { weights, own_weight: Some(self.weight()), ..self.entry };
        Self { entry, ..self }.lowered(score, threshold)
    }

    pub fn add_to(&self, share: &mut Share) {
        share.hits.allow(self.weights.flagged);
        share.misses.allow(self.weights.clean);
        share.add(self.flagged, self.weight(), self.copies);
    }

    /// The chance that a sampled legitimate message is a flagged one, if the true rate is `fpr`.
    pub(super) fn chance_of_flag(&self, fpr: f64) -> f64 {
        let flagged = fpr / self.weights.flagged;
        flagged / (flagged + (1.0 - fpr) / self.weights.clean)
    }

    /// Its weight over the most that a sample with its verdict could have had.
    pub(super) fn part_of_heaviest(&self) -> f64 {
        self.weight() / self.weights.of(self.flagged)
    }
}

impl Deref for Trial {
    type Target = Entry;

    fn deref(&self) -> &Entry {
        &self.entry
    }
}

/// As it was delivered.
impl From<&Entry> for Trial {
    fn from(&entry: &Entry) -> Self {
        Self { entry, flagged: entry.id.flagged(), is_doubtful: false, is_rescored: false }
    }
}

/// The weighted share of `trials` that is flagged.
pub fn flag_rate<'a>(trials: impl IntoIterator<Item = &'a Trial>) -> Share {
    let mut share = Share::default();
    trials.into_iter().for_each(|trial| trial.add_to(&mut share));
    share
}

/// Those of one kind's `trials` that `judge` can judge afresh. Known-good mail keeps its features for
/// longer if it was also sampled or reported, which flagged mail more often is. So such a message is
/// taken only if the one before it can be judged too.
pub(super) fn afresh(trials: &[Trial], judge: impl Fn(&Trial) -> Option<Trial>) -> Vec<Trial> {
    let mut follows_one = true;
    let fair = trials.iter().filter_map(|trial| {
        let judged = judge(trial);
        let is_fair =
            std::mem::replace(&mut follows_one, judged.is_some()) || trial.evidence.is_by_hand();
        judged.filter(|judged| is_fair || !judged.is_rescored)
    });
    fair.collect()
}
