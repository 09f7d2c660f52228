//! Thresholds that keep a false-positive rate under a target with 95% confidence.
//!
//! The rule is the order statistic of Tong, Feng and Li (2018), "Neyman-Pearson classification
//! algorithms and NP receiver operating characteristics". A score *above* the threshold is flagged.
//! With weights it takes the same bound at the effective sample size.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::interval::{Share, TAIL, Tally};

/// The chance, over calibration samples, that the true rate exceeds the target.
const VIOLATION: f64 = 0.05;

/// The fewest legitimate scores that can support `target`.
pub fn samples_needed(target: f64) -> usize {
    (VIOLATION.ln() / (1.0 - target).ln()).ceil() as usize
}

/// The lowest target that `samples` legitimate scores can support.
pub fn lowest_target(samples: usize) -> f64 {
    1.0 - VIOLATION.powf(1.0 / samples as f64)
}

/// The lowest of `ham` that meets `target` with 95% confidence, or `None` with too few scores.
pub fn neyman_pearson(ham: &[f64], target: f64) -> Option<f64> {
    Group::unweighted(ham).guaranteed(target)
}

/// The lowest of `ham` that leaves at most the share `rate` of them above it; `None` if empty.
pub fn quantile(ham: &[f64], rate: f64) -> Option<f64> {
    Group::unweighted(ham).plain(rate)
}

/// The share of `scores` above `threshold`; zero if there are none.
pub fn share_above(scores: &[f64], threshold: f64) -> f64 {
    scores.iter().filter(|&&score| score > threshold).count() as f64 / scores.len().max(1) as f64
}

/// The most messages that a sample could stand for, for either verdict: one over the lowest chance of
/// being drawn, as the chances stood when it arrived. A flagged message never weighs more than a clean one.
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

/// More labels than anyone would give; searches for a sample size stop here.
const MOST_LABELS: usize = 1 << 20;

/// A score, the messages that it stands for, and the near copies that were labelled as one with it.
pub type Point = (f64, f64, u32);

/// Scores drawn from one population.
#[derive(Clone, Debug)]
pub struct Group {
    /// The mail that it speaks for.
    pub covers: &'static str,
    /// Whether that is only some kinds of the site's mail.
    pub is_narrow: bool,
    /// Highest score first.
    scores: Vec<Point>,
    heaviest: Weights,
    /// Mail that scores above this was sampled as flagged, so none of it can weigh as clean.
    sampled_at: f64,
}

impl Group {
    pub fn new(scores: impl IntoIterator<Item = Point>) -> Self {
        let scores = scores.into_iter().sorted_by(|a, b| b.0.total_cmp(&a.0)).collect_vec();
        let most = scores.iter().map(|&(_, weight, _)| weight).fold(1.0, f64::max);
        let (heaviest, sampled_at) = (Weights { flagged: most, clean: most }, f64::INFINITY);
        Self { covers: "this sample", is_narrow: false, scores, heaviest, sampled_at }
    }

    pub fn unweighted(scores: &[f64]) -> Self {
        Self::new(scores.iter().map(|&score| (score, 1.0, 1)))
    }

    /// Scores that were sampled by whether they lay above `threshold`, at weights of at most `heaviest`.
    pub fn sampled(self, heaviest: Weights, threshold: f64) -> Self {
        Self { heaviest, sampled_at: threshold, ..self }
    }

    /// The same group with only the scores that pass `is_kept`.
    pub fn only(&self, is_kept: impl Fn(f64) -> bool) -> Self {
        let scores = self.scores.iter().copied().filter(|&(score, ..)| is_kept(score)).collect();
        Self { scores, ..*self }
    }

    pub fn is_empty(&self) -> bool {
        self.scores.is_empty()
    }

    pub fn len(&self) -> usize {
        self.scores.len()
    }

    /// Each with its weight.
    pub fn scores(&self) -> Vec<(f64, f64)> {
        self.scores.iter().map(|&(score, weight, _)| (score, weight)).collect()
    }

    pub fn above(&self, threshold: f64) -> Share {
        self.split(self.scores.partition_point(|&(score, ..)| score > threshold), threshold)
    }

    fn split(&self, above: usize, threshold: f64) -> Share {
        let tally = |scores: &[Point], heaviest| {
            let mut tally = Tally::default();
            tally.allow(heaviest);
            scores.iter().for_each(|&(_, weight, copies)| tally.add_copy(weight, copies));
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
        let mut candidates = self.scores.iter().map(|&(score, ..)| score).enumerate().collect_vec();
        let flagged = self.scores.partition_point(|&(score, ..)| score > self.sampled_at);
        if self.sampled_at.is_finite() && flagged < self.len() {
            candidates.insert(flagged, (flagged, self.sampled_at));
        }
        let passing = candidates.partition_point(|&(above, at)| passes(self.split(above, at)));
        Some(candidates[passing.checked_sub(1)?].1)
    }

    /// The lowest threshold that meets `target` with 95% confidence.
    pub fn guaranteed(&self, target: f64) -> Option<f64> {
        self.guaranteed_with(1.0, target)
    }

    /// The same if the sample were `factor` times as large, and looked the same.
    pub fn guaranteed_with(&self, factor: f64, target: f64) -> Option<f64> {
        self.lowest(|rate| rate.times(factor).is_below(target, VIOLATION))
    }

    /// How many more labels like these it takes until a threshold can be guaranteed.
    pub fn lacking(&self, target: f64) -> usize {
        let needed = || self.labels_until(f64::MAX, |rate| rate.is_below(target, VIOLATION));
        self.guaranteed(target).map_or_else(needed, |_| 0)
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

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn the_rule_needs_exactly_the_stated_number_of_scores() {
        for (target, needed) in [(0.01, 299), (0.005, 598), (0.001, 2995)] {
            assert_eq!(samples_needed(target), needed);
            assert_eq!(neyman_pearson(&vec![0.5; needed], target), Some(0.5));
            assert_eq!(neyman_pearson(&vec![0.5; needed - 1], target), None);
            assert!(lowest_target(needed) <= target && lowest_target(needed - 1) > target);
        }
    }

    #[test]
    fn with_equal_weights_it_is_the_binomial_order_statistic() {
        use statrs::distribution::{Binomial, DiscreteCDF};
        for size in [598, 947, 948, 2000, 7000, 60_000] {
            let exceeding = Binomial::new(0.005, size).unwrap();
            let allowed = (0..size).take_while(|&k| exceeding.cdf(k) <= VIOLATION).last().unwrap();
            let scores = Vec::from_iter((0..size).map(|rank| -(rank as f64)));
            assert_eq!(neyman_pearson(&scores, 0.005), Some(-(allowed as f64)));
        }
    }

    #[test]
    fn the_true_rate_exceeds_the_target_in_about_one_sample_of_twenty() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let violations = (0..2000)
            .filter(|_| {
                let uniform: Vec<f64> = (0..400).map(|_| random.random()).collect();
                1.0 - neyman_pearson(&uniform, 0.05).unwrap() > 0.05
            })
            .count();
        assert!((40..=115).contains(&violations), "{violations} of 2000");
    }

    #[test]
    fn a_quantile_never_flags_more_than_its_rate_even_with_ties() {
        let scores: Vec<f64> = (0..100).map(f64::from).collect();
        assert_eq!(share_above(&scores, quantile(&scores, 0.05).unwrap()), 0.05);
        let tied = [0.0, 1.0, 1.0, 1.0];
        assert_eq!(share_above(&tied, quantile(&tied, 0.5).unwrap()), 0.0);
    }
}
