//! Thresholds that keep a false-positive rate under a target with 95% confidence.
//!
//! The rule is the order statistic of Tong, Feng and Li (2018), "Neyman-Pearson classification
//! algorithms and NP receiver operating characteristics". A score *above* the threshold is flagged.

use statrs::distribution::{Binomial, DiscreteCDF};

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
    let exceeding = Binomial::new(target, ham.len() as u64).ok()?;
    let allowed = (0..ham.len()).take_while(|&k| exceeding.cdf(k as u64) <= VIOLATION).last()?;
    Some(kth_highest(ham, allowed))
}

/// The lowest of `ham` that leaves at most the share `rate` of them above it; `None` if empty.
pub fn quantile(ham: &[f64], rate: f64) -> Option<f64> {
    let last = ham.len().checked_sub(1)?;
    let allowed = (rate * ham.len() as f64 + 1e-9) as usize;
    Some(kth_highest(ham, allowed.min(last)))
}

/// The share of `scores` above `threshold`; zero if there are none.
pub fn share_above(scores: &[f64], threshold: f64) -> f64 {
    scores.iter().filter(|&&score| score > threshold).count() as f64 / scores.len().max(1) as f64
}

fn kth_highest(scores: &[f64], k: usize) -> f64 {
    *scores.to_vec().select_nth_unstable_by(k, |a, b| b.total_cmp(a)).1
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
