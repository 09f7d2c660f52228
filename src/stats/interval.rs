//! Confidence intervals for rates, from plain counts or from weighted samples.
//!
//! Each side of a rate, hits and misses, is taken as a scaled gamma variable with the mean and
//! variance of its weighted sum, and a bound allows for one more observation of the heaviest weight
//! on the side that it favours (Fay's F interval for a ratio of standardised rates). Where the
//! weights within each side are equal, this is exactly the Clopper-Pearson interval.

use serde::Serialize;
use statrs::function::beta::beta_reg;

/// The chance left outside each end of a two-sided 95% interval.
pub const TAIL: f64 = 0.025;

/// A rate with its two-sided 95% bounds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    /// NaN (`null` in JSON) when nothing was observed.
    pub estimate: f64,
    pub lower: f64,
    pub upper: f64,
}

impl Interval {
    pub const UNKNOWN: Self = Self { estimate: f64::NAN, lower: 0.0, upper: 1.0 };
}

/// The exact interval for `hits` in `trials`.
pub fn clopper_pearson(hits: u64, trials: u64) -> Interval {
    Share { hits: Tally::of(hits), misses: Tally::of(trials.saturating_sub(hits)) }.interval()
}

/// The weights on one side of a rate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tally {
    sum: f64,
    squares: f64,
    heaviest: f64,
}

impl Default for Tally {
    fn default() -> Self {
        Self::of(0)
    }
}

impl Tally {
    fn of(count: u64) -> Self {
        Self { sum: count as f64, squares: count as f64, heaviest: 1.0 }
    }

    /// Adds an observation that stands for `weight` others, itself included.
    pub fn add(&mut self, weight: f64) {
        self.add_copy(weight, 1);
    }

    /// Adds one of `copies` observations that came together, and so tell no more than one heavy one.
    pub fn add_copy(&mut self, weight: f64, copies: u32) {
        self.sum += weight;
        self.squares += weight * weight * f64::from(copies);
        self.allow(weight);
    }

    pub fn sum(self) -> f64 {
        self.sum
    }

    /// Notes that the sampling could have put an observation of this weight here.
    pub fn allow(&mut self, weight: f64) {
        self.heaviest = self.heaviest.max(weight);
    }

    fn times(self, factor: f64) -> Self {
        Self { sum: self.sum * factor, squares: self.squares * factor, ..self }
    }

    fn with_one_more(mut self) -> Self {
        self.add(self.heaviest);
        self
    }

    fn shape(self) -> f64 {
        self.sum * self.sum / self.squares
    }

    fn scale(self) -> f64 {
        self.squares / self.sum
    }
}

/// A weighted rate: hits among hits and misses.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Share {
    pub hits: Tally,
    pub misses: Tally,
}

impl Share {
    /// Adds one of `copies` observations that came together.
    pub fn add(&mut self, is_hit: bool, weight: f64, copies: u32) {
        (if is_hit { &mut self.hits } else { &mut self.misses }).add_copy(weight, copies);
    }

    /// Notes that the sampling could have put an observation of this weight on either side.
    pub fn allow(&mut self, weight: f64) {
        self.hits.allow(weight);
        self.misses.allow(weight);
    }

    /// The ratio of the weighted sums; NaN when nothing was observed.
    pub fn estimate(&self) -> f64 {
        self.hits.sum / (self.hits.sum + self.misses.sum)
    }

    pub fn interval(&self) -> Interval {
        Interval {
            estimate: self.estimate(),
            lower: self.lower(TAIL),
            upper: bisect(|rate| self.is_below(rate, TAIL)),
        }
    }

    /// A bound that is too high with chance `tail` at most.
    pub fn lower(&self, tail: f64) -> f64 {
        if self.hits.sum > 0.0 { bisect(|rate| !self.is_above(rate, tail)) } else { 0.0 }
    }

    /// Whether the true rate is under `rate`, erring with chance `tail` at most.
    pub fn is_below(&self, rate: f64, tail: f64) -> bool {
        self.chance_of_so_few(rate) <= tail
    }

    /// The chance of as few hits as these if the true rate were `rate`.
    pub fn chance_of_so_few(&self, rate: f64) -> f64 {
        if self.misses.sum <= 0.0 {
            return 1.0;
        }
        let hits = self.hits.with_one_more();
        let odds = rate / (1.0 - rate) * self.misses.scale() / hits.scale();
        1.0 - beta_reg(hits.shape(), self.misses.shape(), 1.0 - 1.0 / (1.0 + odds))
    }

    /// The rate of the misses.
    pub fn reversed(&self) -> Self {
        Self { hits: self.misses, misses: self.hits }
    }

    /// Whether the true rate is over `rate`, erring with chance `tail` at most.
    pub fn is_above(&self, rate: f64, tail: f64) -> bool {
        self.reversed().is_below(1.0 - rate, tail)
    }

    /// What a sample `factor` times as large would give if it looked the same.
    pub fn times(&self, factor: f64) -> Self {
        Self { hits: self.hits.times(factor), misses: self.misses.times(factor) }
    }
}

/// The lowest rate at which `holds` is true, or 1. The beta quantile of `statrs` is not used since
/// its first guess overflows on samples of millions.
fn bisect(holds: impl Fn(f64) -> bool) -> f64 {
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..40 {
        let middle = (low + high) / 2.0;
        if holds(middle) { high = middle } else { low = middle }
    }
    high
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;
    use statrs::distribution::{Binomial, DiscreteCDF};

    use super::*;

    #[test]
    fn each_bound_leaves_the_stated_binomial_tail() {
        for (hits, trials) in [(1, 2), (5, 20), (3, 1000), (990, 1000), (40, 20_000)] {
            let Interval { lower, upper, .. } = clopper_pearson(hits, trials);
            let at = |rate| Binomial::new(rate, trials).unwrap();
            assert!((at(upper).cdf(hits) - TAIL).abs() < 1e-7, "{hits} of {trials}");
            assert!((at(lower).sf(hits - 1) - TAIL).abs() < 1e-7, "{hits} of {trials}");
        }
    }

    #[test]
    fn copies_that_came_together_weigh_fully_and_narrow_nothing() {
        let [mut apart, mut together] = [Share { misses: Tally::of(970), ..Share::default() }; 2];
        for _ in 0..30 {
            apart.hits.add(1.0);
            together.hits.add_copy(1.0, 30);
        }
        assert_eq!(apart.estimate(), together.estimate());
        assert!(apart.lower(TAIL) > 0.02 && together.lower(TAIL) < 0.001);
    }

    #[test]
    fn no_data_is_no_rate() {
        let Interval { estimate, lower, upper } = clopper_pearson(0, 0);
        assert!(estimate.is_nan());
        assert_eq!((lower, upper), (0.0, 1.0));
        assert!((clopper_pearson(0, 100).upper - (1.0 - TAIL.powf(0.01))).abs() < 1e-9);
        assert_eq!(clopper_pearson(7, 7).upper, 1.0);
    }

    #[test]
    fn samples_of_millions_agree_with_the_normal_interval() {
        for (hits, trials) in [(50_000, 10_000_000), (5_000_000, 10_000_000)] {
            let Interval { estimate, lower, upper } = clopper_pearson(hits, trials);
            let half = 1.96 * (estimate * (1.0 - estimate) / trials as f64).sqrt();
            assert!(((upper - lower) / (2.0 * half) - 1.0).abs() < 0.02, "{lower} to {upper}");
        }
    }

    #[test]
    fn a_weighted_interval_covers_the_rate_when_sampling_chances_vary() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let covered = (0..300)
            .filter(|_| {
                let mut share = Share::default();
                for step in 0..3000 {
                    let (hit, miss) = if step < 1000 { (1.0, 10.0) } else { (4.0, 60.0) };
                    share.hits.allow(hit);
                    share.misses.allow(miss);
                    let (side, weight) = if random.random_bool(0.02) {
                        (&mut share.hits, hit)
                    } else {
                        (&mut share.misses, miss)
                    };
                    if random.random_bool(1.0 / weight) {
                        side.add(weight);
                    }
                }
                let interval = share.interval();
                (interval.lower..=interval.upper).contains(&0.02)
            })
            .count();
        assert!((285..300).contains(&covered), "{covered} of 300");
    }
}
