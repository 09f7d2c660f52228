//! DeLong's test of whether two detectors have the same AUC on the same messages.
//!
//! The statistic is that of DeLong, DeLong and Clarke-Pearson (1988). Placements come from sorted
//! scores, so the time is O(n log n).

use statrs::distribution::{ContinuousCDF, Normal};
use statrs::statistics::Statistics;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Comparison {
    /// The first detector's AUC less the second's.
    pub difference: f64,
    pub z: f64,
    /// Two-sided.
    pub p: f64,
}

/// Compares two detectors' scores for the same `ham` and `phish`, in the same order. `None` with
/// fewer than two messages in a class.
pub fn paired(ham: [&[f64]; 2], phish: [&[f64]; 2]) -> Option<Comparison> {
    let (of_phish, of_ham) = (placement_gaps(phish, ham), placement_gaps(ham, phish));
    if of_phish.len() < 2 || of_ham.len() < 2 {
        return None;
    }
    let difference = of_phish.iter().mean();
    let variance: f64 =
        [&of_phish, &of_ham].iter().map(|gaps| gaps.iter().variance() / gaps.len() as f64).sum();
    let z = if difference == 0.0 { 0.0 } else { difference / variance.sqrt() };
    Some(Comparison { difference, z, p: 2.0 * Normal::standard().sf(z.abs()) })
}

/// For each message of `class`, the first detector's placement less the second's.
fn placement_gaps(class: [&[f64]; 2], other: [&[f64]; 2]) -> Vec<f64> {
    let [first, second] = [0, 1].map(|detector| placements(class[detector], other[detector]));
    first.iter().zip(second).map(|(first, second)| first - second).collect()
}

/// For each score, the share of `other` below it, with ties counted half.
fn placements(scores: &[f64], other: &[f64]) -> Vec<f64> {
    let mut sorted = other.to_vec();
    sorted.sort_by(f64::total_cmp);
    let place = |score: &f64| {
        let below = sorted.partition_point(|other| other < score);
        let not_above = sorted.partition_point(|other| other <= score);
        (below + not_above) as f64 / (2 * sorted.len()) as f64
    };
    scores.iter().map(place).collect()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::stats::roc::auc;

    /// Two equally good detectors that share half of their noise.
    fn twins(random: &mut ChaCha8Rng, shift: f64) -> [Vec<f64>; 2] {
        let shared: Vec<f64> = (0..60).map(|_| shift + random.random::<f64>()).collect();
        [0, 1].map(|_| shared.iter().map(|score| score + random.random::<f64>()).collect())
    }

    #[test]
    fn equal_detectors_differ_in_about_one_test_of_twenty() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let mut rejected = 0;
        for _ in 0..1000 {
            let ([h0, h1], [p0, p1]) = (twins(&mut random, 0.0), twins(&mut random, 0.4));
            let test = paired([&h0, &h1], [&p0, &p1]).unwrap();
            let difference = auc(&h0, &p0).unwrap() - auc(&h1, &p1).unwrap();
            assert!((test.difference - difference).abs() < 1e-12);
            rejected += usize::from(test.p < 0.05);
        }
        assert!((30..=70).contains(&rejected), "{rejected} of 1000");
    }

    /// The AUCs are those of scikit-learn 1.9.1, and z and p those of MLstatkit 0.1.91.
    #[test]
    fn tied_and_unbalanced_scores_give_the_values_of_other_implementations() {
        let scores = |count: u32, step: u32, shift: u32| -> Vec<f64> {
            (0..count).map(|index| f64::from(index * step % 23 + shift) / 40.0).collect()
        };
        for ((ham, phish, shifts), expected) in [
            ((60, 45, [6, 4]), [0.719259259259, 0.652962962963, 1.615828468312, 0.106131404674]),
            (
                (300, 20, [9, 1]),
                [0.800666666667, 0.530916666667, 8.418256758564, 3.82127579996e-17],
            ),
            ((25, 200, [2, 3]), [0.6042, 0.6363, -0.504846041579, 0.613666974995]),
        ] {
            let [h0, h1] = [7, 10].map(|step| scores(ham, step, 0));
            let [p0, p1] = shifts.map(|shift| scores(phish, 5, shift));
            let test = paired([&h0, &h1], [&p0, &p1]).unwrap();
            let ours = [auc(&h0, &p0).unwrap(), auc(&h1, &p1).unwrap(), test.z, test.p];
            for (ours, theirs) in ours.into_iter().zip(expected) {
                assert!((ours / theirs - 1.0).abs() < 1e-8, "{ours} against {theirs}");
            }
        }
    }

    #[test]
    fn a_detector_never_differs_from_itself() {
        let (ham, phish): (&[f64], &[f64]) = (&[0.1, 0.2], &[0.8, 0.9]);
        assert_eq!(paired([ham, ham], [phish, phish]).unwrap().p, 1.0);
        assert_eq!(paired([ham, ham], [&[0.5], &[0.5]]), None);
    }
}
