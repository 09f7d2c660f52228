//! Labelled scores, and the threshold that they support. Each kind of evidence is a population of its
//! own, and a threshold has to suit all of them.

use super::sampler::NEAR;
use super::trial::Trial;
use crate::detector::{Calibration, Score, is_decided};
use crate::stats::interval::{Interval, TAIL};
use crate::stats::threshold::{Group, Weights, samples_needed};
use crate::store::Evidence;

/// The site's own phishing is preferred to the model's once there is this much of it, and it puts
/// the present catch rate within an interval this wide.
pub(super) const OWN_PHISH: (usize, f64) = (20, 0.45);

/// Trials that were sampled while the threshold was `threshold`.
pub(super) fn sampled(trials: &[Trial], threshold: f64) -> Group {
    let most = |flagged| trials.iter().map(|own| own.weights.of(flagged)).fold(1.0, f64::max);
    let mut group = Group::new(trials.iter().map(|own| (own.score, own.weight(), own.copies)));
    if let Some(first) = trials.first() {
        (group.covers, group.is_narrow) =
            (first.evidence.covers(), first.evidence != Evidence::Audit);
    }
    group.sampled(Weights { flagged: most(true), clean: most(false) }, threshold.min(NEAR))
}

/// Scores that were picked without a look at them, or at recorded chances.
#[derive(Clone, Debug)]
pub struct Sample {
    pub(super) ham: Vec<Group>,
    phish: Group,
    /// Whether `phish` is only what the running model flags.
    pub(super) is_caught_only: bool,
    reference: Group,
    /// The running model's catch rate on the reference.
    reach: f64,
    /// The audit labels that an open warning or alarm asks for.
    pub(super) labels_to_answer: usize,
}

impl Sample {
    pub fn unweighted(ham: &[f64], phish: &[f64]) -> Self {
        Self::new(vec![Group::unweighted(ham)], Group::unweighted(phish))
    }

    pub(super) fn new(mut ham: Vec<Group>, phish: Group) -> Self {
        ham.retain(|group| !group.is_empty());
        let reference = Group::unweighted(&[]);
        Self { ham, phish, is_caught_only: false, reference, reach: 1.0, labels_to_answer: 0 }
    }

    /// Adds the scores of the model's held-out phishing, which stand in for the site's own, and the share
    /// of it that the running model catches.
    pub fn with_reference(self, scores: &[f64], reach: f64) -> Self {
        Self { reference: Group::unweighted(scores), reach, ..self }
    }

    pub(super) fn without_own_phish(self) -> Self {
        Self { phish: Group::unweighted(&[]), ..self }
    }

    pub fn ham_count(&self) -> usize {
        self.ham.iter().map(Group::len).sum()
    }

    pub(super) fn needs_reference(&self, threshold: f64) -> bool {
        let Interval { lower, upper, .. } = self.phish.above(threshold).interval();
        !self.reference.is_empty()
            && (self.phish.len() < OWN_PHISH.0 || upper - lower > OWN_PHISH.1)
    }

    /// The phishing that tells the catch rate, and the share of all phishing that it stands for.
    pub(super) fn phish(&self, threshold: f64) -> (&Group, f64) {
        match self.needs_reference(threshold) {
            true => (&self.reference, 1.0),
            false => (&self.phish, if self.is_caught_only { self.reach } else { 1.0 }),
        }
    }

    /// The share of the model's held-out phishing that is above `threshold`; NaN if it carries none.
    pub fn carried(&self, threshold: f64) -> f64 {
        self.reference.above(threshold).estimate()
    }

    /// Mail that a decisive signal has flagged has no say in a threshold.
    fn open(&self) -> Vec<Group> {
        let open = self.ham.iter().map(|group| group.only(|score| !is_decided(score)));
        open.filter(|group| !group.is_empty()).collect()
    }

    /// A threshold that meets `target` for all of the ham, or how many more labels that takes.
    ///
    /// The groups that miss the target at `current` must each be large enough for the 95% guarantee;
    /// if none does, any one must. Smaller groups have to meet the target on their own sample. Only a
    /// guarantee for all kinds of mail lowers the threshold.
    pub fn threshold(&self, current: Option<f64>, target: f64) -> Result<f64, usize> {
        let ham = self.open();
        let lacking = |group: &Group| group.lacking(target);
        let misses =
            |group: &&Group| current.is_some_and(|at| group.above(at).is_above(target, TAIL));
        let needed = ham.iter().filter(misses).map(lacking).max().or(ham.iter().map(lacking).min());
        match needed.unwrap_or(samples_needed(target)) {
            0 => Ok(self.threshold_with(1.0, current, target)),
            more => Err(more),
        }
    }

    /// The threshold if there were `factor` times as much of such mail.
    pub fn threshold_with(&self, factor: f64, current: Option<f64>, target: f64) -> f64 {
        let (ham, guaranteed) =
            (self.open(), |group: &Group| group.guaranteed_with(factor, target));
        let is_wide = ham.iter().any(|group| !group.is_narrow && guaranteed(group).is_some());
        let floor = current.filter(|_| !is_wide).unwrap_or(f64::MIN);
        highest(&ham, |group| guaranteed(group).or(group.plain(target))).max(floor)
    }

    /// The lowest threshold at which the sample itself meets the target, with no guarantee.
    pub fn plain_threshold(&self, target: f64) -> f64 {
        highest(&self.open(), |group| group.plain(target))
    }

    pub fn calibration(&self, threshold: f64, target_fpr: f64) -> Calibration {
        Calibration {
            threshold: Score::new(threshold),
            target_fpr,
            ham: self.ham_count(),
            on_site: true,
        }
    }
}

/// The highest of the groups' own thresholds, which suits them all.
pub(super) fn highest(groups: &[Group], threshold: impl Fn(&Group) -> Option<f64>) -> f64 {
    groups.iter().filter_map(threshold).fold(f64::MIN, f64::max)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::store::Entry;

    fn threshold(ham: &[Group], current: Option<f64>, target: f64) -> Result<f64, usize> {
        Sample::new(ham.to_vec(), Group::unweighted(&[])).threshold(current, target)
    }

    #[test]
    fn an_audit_keeps_the_guarantee_with_fewer_labels_than_a_plain_sample() {
        let mut random = ChaCha8Rng::seed_from_u64(2);
        let weights = Weights { flagged: 1.0, clean: 40.0 };
        // 5% of the mail is over the threshold, which is where the sampler's chances change.
        let (at, shift) = (NEAR, 0.95 - NEAR);
        let violated = |_: &i32| {
            let mut trials = Vec::new();
            for _ in 0..3000 {
                let score = random.random::<f64>() - shift;
                if random.random_bool(1.0 / weights.of(score > at)) {
                    let trial = Trial::new(score > at, 0).weighing(weights);
                    let entry = Entry { score, evidence: Evidence::Audit, ..trial.entry };
                    trials.push(Trial { entry, ..trial });
                }
            }
            assert!(trials.len() < 300);
            1.0 - shift - threshold(&[sampled(&trials, at)], Some(at), 0.005).unwrap() > 0.005
        };
        let violations = (0..400).filter(violated).count();
        assert!((3..=28).contains(&violations), "{violations} of 400");
    }

    #[test]
    fn replies_alone_never_lower_the_threshold() {
        let mut replies = Group::unweighted(&[0.1; 5000]);
        assert_eq!(threshold(&[replies.clone()], Some(0.7), 0.005), Ok(0.1));
        replies.is_narrow = true;
        assert_eq!(threshold(&[replies], Some(0.7), 0.005), Ok(0.7));
    }

    #[test]
    fn plenty_of_unaffected_mail_does_not_vouch_for_a_small_group_in_trouble() {
        let groups = [Group::unweighted(&[0.1; 5000]), Group::unweighted(&[0.9; 20])];
        assert_eq!(threshold(&groups, Some(0.5), 0.005), Err(578));
        assert_eq!(threshold(&groups, Some(0.95), 0.005), Ok(0.9));
    }
}
