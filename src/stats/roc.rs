//! ROC curves and the area under them, for plain or weighted scores.
//!
//! A higher score means phishing, and a score *above* a threshold is flagged. A tie between the
//! classes counts half, as in the Mann-Whitney statistic.

/// The rates that one threshold gives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub threshold: f64,
    pub fpr: f64,
    pub tpr: f64,
}

/// The chance that a phishing score exceeds a legitimate one; `None` if a class is empty.
pub fn auc(ham: &[f64], phish: &[f64]) -> Option<f64> {
    area(&curve(ham, phish))
}

/// [`auc`] for `(score, weight)` pairs.
pub fn weighted_auc(ham: &[(f64, f64)], phish: &[(f64, f64)]) -> Option<f64> {
    area(&weighted_curve(ham, phish))
}

/// One point for each distinct score, from (0, 0), and then (1, 1); empty if a class is.
pub fn curve(ham: &[f64], phish: &[f64]) -> Vec<Point> {
    let unit = |scores: &[f64]| scores.iter().map(|&score| (score, 1.0)).collect::<Vec<_>>();
    weighted_curve(&unit(ham), &unit(phish))
}

/// [`curve`] for `(score, weight)` pairs.
pub fn weighted_curve(ham: &[(f64, f64)], phish: &[(f64, f64)]) -> Vec<Point> {
    let total = |class: &[(f64, f64)]| class.iter().map(|&(_, weight)| weight).sum::<f64>();
    let (all_ham, all_phish) = (total(ham), total(phish));
    if all_ham <= 0.0 || all_phish <= 0.0 {
        return Vec::new();
    }
    let mut steps: Vec<(f64, f64, f64)> = (ham.iter().map(|&(score, weight)| (score, weight, 0.0)))
        .chain(phish.iter().map(|&(score, weight)| (score, 0.0, weight)))
        .collect();
    steps.sort_by(|a, b| b.0.total_cmp(&a.0));

    let (mut ham_above, mut phish_above) = (0.0, 0.0);
    let mut points = Vec::new();
    for tied in steps.chunk_by(|a, b| a.0 == b.0) {
        let (fpr, tpr) = (ham_above / all_ham, phish_above / all_phish);
        points.push(Point { threshold: tied[0].0, fpr, tpr });
        ham_above += tied.iter().map(|step| step.1).sum::<f64>();
        phish_above += tied.iter().map(|step| step.2).sum::<f64>();
    }
    points.push(Point { threshold: f64::NEG_INFINITY, fpr: 1.0, tpr: 1.0 });
    points
}

fn area(curve: &[Point]) -> Option<f64> {
    let trapezium =
        |pair: &[Point]| (pair[1].fpr - pair[0].fpr) * (pair[0].tpr + pair[1].tpr) / 2.0;
    (!curve.is_empty()).then(|| curve.windows(2).map(trapezium).sum::<f64>().clamp(0.0, 1.0))
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::stats::threshold::share_above;

    /// Few distinct scores, so that ties are common.
    fn sample(random: &mut ChaCha8Rng, shift: u8) -> Vec<(f64, f64)> {
        (0..random.random_range(1..40))
            .map(|_| (f64::from(random.random_range(0..8) + shift), random.random_range(0.1..9.0)))
            .collect()
    }

    #[test]
    fn the_area_is_the_weighted_share_of_pairs_in_the_right_order() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        for _ in 0..200 {
            let (ham, phish) = (sample(&mut random, 0), sample(&mut random, 2));
            let (mut right, mut all) = (0.0, 0.0);
            for (h, p) in iproduct!(&ham, &phish) {
                right += h.1 * p.1 * (f64::from(p.0 > h.0) + f64::from(p.0 == h.0) / 2.0);
                all += h.1 * p.1;
            }
            assert!((weighted_auc(&ham, &phish).unwrap() - right / all).abs() < 1e-12);
        }
    }

    #[test]
    fn each_point_gives_the_rates_above_its_threshold() {
        let (ham, phish) = ([0.1, 0.4, 0.4, 0.7], [0.4, 0.9, 0.7]);
        let points = curve(&ham, &phish);
        assert_eq!(points.len(), 5);
        for point in points {
            assert_eq!(point.fpr, share_above(&ham, point.threshold));
            assert_eq!(point.tpr, share_above(&phish, point.threshold));
        }
    }

    #[test]
    fn one_class_alone_has_no_area() {
        assert_eq!(auc(&[], &[0.5]), None);
        assert_eq!(weighted_auc(&[(0.1, 1.0)], &[(0.5, 0.0)]), None);
    }
}
