//! A Shiryaev-Roberts detector of a rise in the odds of an event, which may be read at any time.
//!
//! Each observation comes with the highest chance of a hit that the null hypothesis allows it. An
//! alternative multiplies those odds by a constant, so its likelihood ratio has a mean of at most
//! one under the null, and the statistic less the number of observations is a supermartingale. The
//! mean run to a false crossing is therefore at least [`BOUND`] observations.
//!
//! Sampling hits and misses at different rates scales the odds under both hypotheses alike, so the
//! same alternatives serve a stratified sample, even one whose rates change between observations.
//! Where one stratum is sampled more often than the others, each of its observations moves the statistic
//! by only its part of the ratio. The null then speaks of all strata together.

/// The statistic's limit, and so the shortest mean run to a false crossing.
pub const BOUND: f64 = 1e6;

/// The alternatives, mixed equally. From a null of 1% they are 2, 5, 9, 20, 45 and 80%.
const ODDS_RATIOS: [f64; 6] = [2.0, 5.0, 10.0, 25.0, 80.0, 400.0];

/// Holding each term here only lowers the statistic, and lets it fall once the rise is over.
const CEILING: f64 = BOUND * ODDS_RATIOS.len() as f64;

#[derive(Clone, Copy, Debug, Default)]
struct Alternative {
    /// The likelihood ratios summed over every possible start of the rise.
    sum: f64,
    /// The largest of them (CUSUM), and where it starts.
    best: f64,
    start: usize,
}

#[derive(Clone, Debug, Default)]
pub struct ShiryaevRoberts {
    alternatives: [Alternative; ODDS_RATIOS.len()],
}

impl ShiryaevRoberts {
    /// Takes the observation at `position`. In the least sampled stratum its chance of a hit would be
    /// at most `null`, and `part` is its weight over the weight that it would have there.
    pub fn observe(&mut self, position: usize, hit: bool, null: f64, part: f64) {
        for (alternative, odds_ratio) in self.alternatives.iter_mut().zip(ODDS_RATIOS) {
            let ratio = if hit { odds_ratio } else { 1.0 } / (1.0 + null * (odds_ratio - 1.0));
            let ratio = 1.0 + part * (ratio - 1.0);
            if alternative.best <= 1.0 {
                (alternative.best, alternative.start) = (1.0, position);
            }
            alternative.best = (alternative.best * ratio).min(CEILING);
            alternative.sum = ((1.0 + alternative.sum) * ratio).min(CEILING);
        }
    }

    pub fn statistic(&self) -> f64 {
        self.alternatives.iter().map(|each| each.sum).sum::<f64>() / ODDS_RATIOS.len() as f64
    }

    /// While the statistic is at the bound, the position where the rise most likely began.
    pub fn rise(&self) -> Option<usize> {
        if self.statistic() < BOUND {
            return None;
        }
        self.alternatives.iter().max_by(|a, b| a.sum.total_cmp(&b.sum)).map(|each| each.start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The mean statistic over every sequence of hits and misses with the given chances.
    fn mean_statistic(test: &ShiryaevRoberts, chances: &[f64]) -> f64 {
        let Some((&null, rest)) = chances.split_first() else { return test.statistic() };
        let after = |hit| {
            let mut test = test.clone();
            test.observe(0, hit, null, 1.0);
            mean_statistic(&test, rest)
        };
        null * after(true) + (1.0 - null) * after(false)
    }

    #[test]
    fn under_the_null_the_statistic_grows_by_one_an_observation_whatever_the_chances() {
        let chances = [0.3, 0.5, 0.01, 0.9, 0.4, 0.6, 0.7, 0.5];
        let mean = mean_statistic(&ShiryaevRoberts::default(), &chances);
        assert!((mean - chances.len() as f64).abs() < 1e-9, "{mean}");
    }

    #[test]
    fn hits_that_gather_in_a_much_sampled_stratum_count_for_its_share_alone() {
        // A tenth of the population has all the hits, at 10%, and is sampled five times as often.
        let mut test = ShiryaevRoberts::default();
        for position in 0..140_000 {
            let part = if position % 140 < 50 { 0.2 } else { 1.0 };
            test.observe(position, position % 140 < 5, 0.01, part);
            assert_eq!(test.rise(), None);
        }
    }

    #[test]
    fn a_rise_is_found_where_it_began_and_is_forgotten_once_over() {
        let mut test = ShiryaevRoberts::default();
        (0..500).for_each(|position| test.observe(position, false, 0.01, 1.0));
        assert_eq!(test.rise(), None);
        (500..504).for_each(|position| test.observe(position, true, 0.01, 1.0));
        assert_eq!(test.rise(), Some(500));
        (504..5000).for_each(|position| test.observe(position, true, 0.01, 1.0));
        (5000..5300).for_each(|position| test.observe(position, false, 0.01, 1.0));
        assert_eq!(test.rise(), None);
    }
}
