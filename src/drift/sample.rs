//! Weighted scores of labelled mail, and the thresholds that they support.
//!
//! With equal weights the guaranteed threshold is that of [`crate::stats::threshold`]. Each kind
//! of evidence is a population of its own, and a threshold has to suit all of them.

use itertools::Itertools;

use super::evidence::{Entry, Weights};
use crate::stats::interval::{Share, TAIL, Tally};

/// The chance, over samples, that the true rate at a guaranteed threshold exceeds the target.
const VIOLATION: f64 = 0.05;

/// More labels than anyone would give; searches for a sample size stop here.
const MOST_LABELS: usize = 1 << 20;

/// Scores drawn from one population.
#[derive(Clone, Debug)]
pub(super) struct Group {
    /// The mail that it speaks for.
    pub covers: &'static str,
    /// Score and weight, highest score first.
    scores: Vec<(f64, f64)>,
    heaviest: Weights,
    /// Mail that scores above this was sampled as flagged, so none of it can weigh as clean.
    sampled_at: f64,
}

impl Group {
    pub fn new(scores: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let scores = scores.into_iter().sorted_by(|a, b| b.0.total_cmp(&a.0)).collect_vec();
        let most = scores.iter().map(|&(_, weight)| weight).fold(1.0, f64::max);
        let heaviest = Weights { flagged: most, clean: most };
        Self { covers: "this sample", scores, heaviest, sampled_at: f64::INFINITY }
    }

    pub fn unweighted(scores: &[f64]) -> Self {
        Self::new(scores.iter().map(|&score| (score, 1.0)))
    }

    /// Entries with the scores that they were given, and sampled by, at `threshold`.
    pub fn sampled(entries: &[Entry], threshold: f64) -> Self {
        let most = |flagged| entries.iter().map(|e| e.weights.of(flagged)).fold(1.0, f64::max);
        Self {
            heaviest: Weights { flagged: most(true), clean: most(false) },
            sampled_at: threshold,
            covers: entries.first().map_or("", |entry| entry.evidence.covers()),
            ..Self::new(entries.iter().map(|entry| (entry.score, entry.weight())))
        }
    }

    pub fn len(&self) -> usize {
        self.scores.len()
    }

    pub fn scores(&self) -> &[(f64, f64)] {
        &self.scores
    }

    pub fn above(&self, threshold: f64) -> Share {
        self.split(self.scores.partition_point(|&(score, _)| score > threshold), threshold)
    }

    fn split(&self, above: usize, threshold: f64) -> Share {
        let tally = |scores: &[(f64, f64)], heaviest| {
            let mut tally = Tally::default();
            tally.allow(heaviest);
            scores.iter().for_each(|&(_, weight)| tally.add(weight));
            tally
        };
        Share {
            hits: tally(&self.scores[..above], self.heaviest.of(threshold >= self.sampled_at)),
            misses: tally(&self.scores[above..], self.heaviest.clean),
        }
    }

    /// The lowest threshold whose rate `passes`, which must get no easier as the threshold falls.
    /// Ties are taken as if they were broken, as the order statistic's guarantee requires.
    fn lowest(&self, passes: impl Fn(Share) -> bool) -> Option<f64> {
        let mut candidates = self.scores.iter().map(|&(score, _)| score).enumerate().collect_vec();
        let flagged = self.scores.partition_point(|&(score, _)| score > self.sampled_at);
        if self.sampled_at.is_finite() && flagged < self.len() {
            candidates.insert(flagged, (flagged, self.sampled_at));
        }
        let passing = candidates.partition_point(|&(above, at)| passes(self.split(above, at)));
        Some(candidates[passing.checked_sub(1)?].1)
    }

    fn guaranteed(&self, target: f64) -> Option<f64> {
        self.lowest(|rate| rate.is_below(target, VIOLATION))
    }

    /// The lowest threshold that this sample does not show to miss the target.
    pub fn most_hopeful(&self, target: f64) -> Option<f64> {
        self.lowest(|rate| !rate.is_above(target, TAIL))
    }

    /// The lowest threshold at which this sample's own rate meets the target.
    pub fn plain(&self, target: f64) -> Option<f64> {
        self.lowest(|rate| rate.estimate() <= target)
    }

    /// How many more labels like these it takes until the rate above `threshold` `is_settled`.
    pub fn labels_until(&self, threshold: f64, is_settled: impl Fn(Share) -> bool) -> usize {
        let rate = self.above(threshold);
        let (mut few, mut enough) = (0, MOST_LABELS);
        while few + 1 < enough {
            let more = (few + enough) / 2;
            let factor = (self.len() + more) as f64 / self.len() as f64;
            if is_settled(rate.times(factor)) { enough = more } else { few = more }
        }
        enough
    }
}

/// A threshold that meets `target` for all of `ham`, or how many more labels that takes.
///
/// The groups that miss the target at `current` must each be large enough for the 95% guarantee;
/// if none does, any one must. Smaller groups have to meet the target on their own sample.
pub(super) fn threshold(ham: &[Group], current: Option<f64>, target: f64) -> Result<f64, usize> {
    let ham = ham.iter().filter(|group| group.len() > 0).collect_vec();
    let lacking = |group: &&Group| match group.guaranteed(target) {
        Some(_) => 0,
        None => group.labels_until(f64::MAX, |rate| rate.is_below(target, VIOLATION)),
    };
    let misses = |group: &&&Group| current.is_some_and(|at| group.above(at).is_above(target, TAIL));
    let needed = ham.iter().filter(misses).map(lacking).max().or(ham.iter().map(lacking).min());
    match needed.unwrap_or(crate::stats::threshold::samples_needed(target)) {
        0 => Ok(highest(ham, |group| group.guaranteed(target).or(group.plain(target)))),
        more => Err(more),
    }
}

/// The highest of the groups' own thresholds, which suits them all.
pub(super) fn highest<'a>(
    groups: impl IntoIterator<Item = &'a Group>,
    threshold: impl Fn(&Group) -> Option<f64>,
) -> f64 {
    groups.into_iter().filter_map(threshold).fold(f64::MIN, f64::max)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::corpus::Label;
    use crate::drift::Evidence;
    use crate::drift::id::Issuer;
    use crate::stats::threshold::neyman_pearson;

    #[test]
    fn with_equal_weights_it_is_the_order_statistic_rule() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        for size in [1, 100, 597, 598, 599, 2000, 7000] {
            let scores: Vec<f64> = (0..size).map(|_| random.random()).collect();
            let expected = neyman_pearson(&scores, 0.005).ok_or_else(|| 598 - size);
            assert_eq!(threshold(&[Group::unweighted(&scores)], None, 0.005), expected);
        }
    }

    #[test]
    fn an_audit_keeps_the_guarantee_with_fewer_labels_than_a_plain_sample() {
        let mut random = ChaCha8Rng::seed_from_u64(2);
        let (issuer, weights) = (Issuer::new(0), Weights { flagged: 1.0, clean: 40.0 });
        let violated = |_: &i32| {
            let mut entries = Vec::new();
            for _ in 0..3000 {
                let score: f64 = random.random();
                if random.random_bool(1.0 / weights.of(score > 0.95)) {
                    let (id, evidence) = (issuer.issue(0, score > 0.95), Evidence::Audit);
                    let (fingerprint, domain, label) = (0, 0, Some(Label::Ham));
                    entries.push(Entry {
                        id,
                        evidence,
                        fingerprint,
                        score,
                        domain,
                        weights,
                        label,
                    });
                }
            }
            assert!(entries.len() < 300);
            1.0 - threshold(&[Group::sampled(&entries, 0.95)], Some(0.95), 0.005).unwrap() > 0.005
        };
        let violations = (0..400).filter(violated).count();
        assert!((3..=28).contains(&violations), "{violations} of 400");
    }

    #[test]
    fn plenty_of_unaffected_mail_does_not_vouch_for_a_small_group_in_trouble() {
        let groups = [Group::unweighted(&[0.1; 5000]), Group::unweighted(&[0.9; 20])];
        assert_eq!(threshold(&groups, Some(0.5), 0.005), Err(578));
        assert_eq!(threshold(&groups, Some(0.95), 0.005), Ok(0.9));
    }
}
