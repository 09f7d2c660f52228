//! The sequential test of "the false-positive rate is at most twice the target", for one kind of
//! evidence.
//!
//! The rules on domains only ever withhold an alarm, so the test's error bound stands. An alarm
//! lasts until the mail that came after its last confirmation is shown to be under the limit.

use rustc_hash::FxHashMap;

use super::trial::Trial;
use crate::stats::interval::{Share, TAIL};
use crate::stats::sequential::ShiryaevRoberts;

/// An alarm needs false alarms from this many domains since the rise began.
pub(crate) const DOMAINS_NEEDED: usize = 5;

/// The test takes two false alarms from a domain in as many messages as hold this many at the
/// target, so one noisy sender adds at most a fifth of the target to the rate that it sees.
const DOMAIN_SPACING: f64 = 10.0;

/// The least gap between those two, in the same unit, so that they cannot pass for a burst.
const DOMAIN_GAP: f64 = 0.25;

/// A regular sender's false alarms that follow each other within this, in the same unit, count once.
const BURST: f64 = 0.05;

/// The rate that the alarm tests for, and that `ok` rules out.
pub fn limit(target: f64) -> f64 {
    (2.0 * target).min((1.0 + target) / 2.0)
}

/// Positions in the stream of trials, from zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rise {
    pub began: usize,
    pub last_confirmed: usize,
}

#[derive(Clone, Debug)]
pub struct Alarm {
    limit: f64,
    /// In messages: the least gap between a domain's false alarms, and the span that holds two.
    gap: usize,
    spacing: usize,
    domains_needed: usize,
    test: ShiryaevRoberts,
    trials: usize,
    /// For each domain, the positions from which its two places are free again.
    places: FxHashMap<i64, [usize; 2]>,
    /// The latest domains with a false alarm and its position, oldest first.
    domains: Vec<(i64, usize)>,
    rise: Option<Rise>,
    since_confirmed: Share,
    settled: usize,
}

impl Alarm {
    pub fn new(target: f64) -> Self {
        Self {
            limit: limit(target),
            gap: (DOMAIN_GAP / target) as usize,
            spacing: (DOMAIN_SPACING / target) as usize,
            domains_needed: DOMAINS_NEEDED,
            test: ShiryaevRoberts::default(),
            trials: 0,
            places: FxHashMap::default(),
            domains: Vec::new(),
            rise: None,
            since_confirmed: Share::default(),
            settled: 0,
        }
    }

    /// For regular senders, at the rate `bar`. Until labels bear it out it is only a warning, so all
    /// that is kept out is a burst, such as the copies of one newsletter.
    pub(super) fn of_regulars(target: f64, bar: f64) -> Self {
        let gap = (BURST / target) as usize;
        Self { limit: bar, gap, spacing: gap, domains_needed: 1, ..Self::new(target) }
    }

    pub(super) fn limit(&self) -> f64 {
        self.limit
    }

    pub(super) fn after(&self, trials: &[Trial]) -> Self {
        let mut alarm = self.clone();
        trials.iter().for_each(|trial| alarm.push(trial));
        alarm
    }

    /// Takes the next legitimate message, in order of arrival.
    pub fn push(&mut self, trial: &Trial) {
        let (position, limit) = (self.trials, self.limit);
        self.trials += 1;
        if !trial.flagged || self.admit(trial.domain, position) {
            let part = trial.part_of_heaviest();
            self.test.observe(position, trial.flagged, trial.chance_of_flag(limit), part);
        }
        if let Some(began) = self.widespread_rise() {
            let began = self.rise.map_or(began.max(self.settled), |rise| rise.began);
            self.rise = Some(Rise { began, last_confirmed: position });
            self.since_confirmed = Share::default();
        } else if let Some(rise) = self.rise {
            trial.add_to(&mut self.since_confirmed);
            if self.since_confirmed.is_below(limit, TAIL) {
                (self.rise, self.settled) = (None, rise.last_confirmed + 1);
            }
        }
    }

    pub fn is_raised(&self) -> bool {
        self.rise.is_some()
    }

    pub(crate) fn rise(&self) -> Option<Rise> {
        self.rise
    }

    /// The position before which trials belong to alarms that are over.
    pub(crate) fn settled(&self) -> usize {
        self.settled
    }

    fn admit(&mut self, domain: i64, position: usize) -> bool {
        let places = self.places.entry(domain).or_default();
        if position < places[0] {
            return false;
        }
        *places = [places[1].max(position + self.gap), position + self.spacing];
        self.domains.retain(|&(other, _)| other != domain);
        self.domains.push((domain, position));
        if self.domains.len() > self.domains_needed {
            self.domains.remove(0);
        }
        true
    }

    fn widespread_rise(&self) -> Option<usize> {
        self.test.rise().filter(|&began| {
            self.domains.len() == self.domains_needed
                && self.domains.iter().all(|&(_, at)| at >= began)
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::stats::threshold::Weights;

    fn until_raised(trials: impl IntoIterator<Item = Trial>) -> Option<usize> {
        let mut alarm = Alarm::new(0.005);
        let position = trials.into_iter().position(|trial| {
            alarm.push(&trial);
            alarm.is_raised()
        });
        position.map(|position| position + 1)
    }

    #[test]
    fn it_takes_five_domains() {
        assert_eq!(until_raised((0..100).map(|n| Trial::new(true, n))), Some(5));
        assert_eq!(until_raised((0..10_000).map(|n| Trial::new(true, n % 4))), None);
    }

    #[test]
    fn one_noisy_sender_among_ordinary_false_alarms_raises_none() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let stream = (1..200_000).map(|n| match n % 10 {
            0 => Trial::new(true, 0),
            _ => Trial::new(random.random_bool(0.005), n),
        });
        assert_eq!(until_raised(stream), None);
    }

    #[test]
    fn a_burst_from_one_domain_counts_once() {
        // Six false alarms in 16 messages are enough if each has a domain of its own.
        let burst = |second_domain| {
            let domain = move |n| if n == 3 { second_domain } else { n };
            until_raised((0..16).map(|n| Trial::new(n % 3 == 0, domain(n))))
        };
        assert_eq!((burst(3), burst(0)), (Some(16), None));
    }

    #[test]
    fn a_sample_rich_in_flagged_mail_is_judged_by_its_weights() {
        let every_third_flagged = |clean| {
            let weights = Weights { flagged: 1.0, clean };
            (0..3000).map(move |n| Trial::new(n % 3 == 0, n).weighing(weights))
        };
        // One flagged for two clean is 0.5% when a clean one stands for 100, and 11% for 4.
        assert_eq!(until_raised(every_third_flagged(100.0)), None);
        assert!(until_raised(every_third_flagged(4.0)).is_some_and(|labels| labels < 40));
    }

    #[test]
    fn an_alarm_lasts_until_later_mail_is_shown_to_be_fine() {
        let mut alarm = Alarm::new(0.005);
        (0..1000).for_each(|n| alarm.push(&Trial::new(false, n)));
        (0..8).for_each(|n| alarm.push(&Trial::new(true, n)));
        assert_eq!(alarm.rise(), Some(Rise { began: 1000, last_confirmed: 1007 }));
        (0..360).for_each(|n| alarm.push(&Trial::new(false, n)));
        assert!(alarm.is_raised());
        (0..30).for_each(|n| alarm.push(&Trial::new(false, n)));
        assert!(!alarm.is_raised());
        assert!(alarm.settled() >= 1008);
    }
}
