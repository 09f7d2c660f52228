//! Counts of all scored mail, and the warnings that they can raise.
//!
//! A phishing wave and a rise in false alarms look the same here, so a change in flag rate or in
//! the spread of scores only asks for an audit.

use std::collections::BTreeMap;

use serde::Serialize;
use strum::VariantArray;

use crate::clock::{DAY, HOUR, horizon};
use crate::pipeline::reads_alike;
use crate::stats::interval::{Interval, clopper_pearson};
use crate::stats::percent::percent;
use crate::store::Part;

/// Scores are counted in tenths.
pub(crate) const TENTHS: usize = 10;

/// The last day is compared with up to this many days before it.
const BASELINE_DAYS: i64 = 14;

/// The fewest messages in a period that it takes to warn.
const ENOUGH: u64 = 200;

/// With no earlier day to compare with, a flag rate above this is unusual for phishing alone.
const UNUSUAL_FLAG_RATE: f64 = 0.1;

/// The distance between the two distributions of scores that counts as a shift.
const SHIFT: f64 = 0.15;

const CELLS: usize = 2 * TENTHS * Part::VARIANTS.len();

/// The cell that a message counts in. Each part has its clean mail by tenth of its score, then its flagged mail.
pub(crate) fn cell(part: Part, score: f64, flagged: bool) -> usize {
    let tenth = ((score * TENTHS as f64) as usize).min(TENTHS - 1);
    (2 * part as usize + usize::from(flagged)) * TENTHS + tenth
}

/// The mail of some period.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Counts {
    pub messages: u64,
    pub flagged: u64,
    /// Messages by tenth of their score.
    pub scores: [u64; TENTHS],
}

impl Counts {
    pub fn flag_rate(&self) -> Interval {
        clopper_pearson(self.flagged, self.messages)
    }

    /// The Dvoretzky-Kiefer-Wolfowitz half-width of a 95% band about the distribution.
    fn band(&self) -> f64 {
        (40f64.ln() / (2.0 * self.messages as f64)).sqrt()
    }

    fn cumulative(&self) -> impl Iterator<Item = f64> {
        self.scores.iter().scan(0, |sum, count| {
            *sum += count;
            Some(*sum as f64 / self.messages as f64)
        })
    }
}

/// Counts for each hour, by its first second, and fingerprint.
#[derive(Clone, Debug, Default)]
pub(crate) struct Traffic(BTreeMap<(i64, i64), [u64; CELLS]>);

impl Traffic {
    pub fn set(&mut self, fingerprint: i64, hour: i64, cell: usize, count: u64) {
        if let Some(cell) = self.0.entry((hour, fingerprint)).or_insert([0; CELLS]).get_mut(cell) {
            *cell = count;
        }
    }

    pub fn forget(&mut self, before: i64) {
        self.0 = self.0.split_off(&(before, i64::MIN));
    }

    /// The part, the middle score, the verdict and the messages of each cell, over the hours that begin
    /// from `start` and before `end`. `is_wanted` picks fingerprints.
    pub fn cells<F: Fn(i64) -> bool>(
        &self,
        start: i64,
        end: i64,
        is_wanted: F,
    ) -> impl Iterator<Item = (Part, f64, bool, u64)> + Clone + use<F> {
        let mut sums = [0; CELLS];
        for ((_, own), cells) in self.0.range((start, i64::MIN)..(end.max(start), i64::MIN)) {
            if is_wanted(*own) {
                sums.iter_mut().zip(cells).for_each(|(sum, count)| *sum += count);
            }
        }
        sums.into_iter().enumerate().map(|(cell, messages)| {
            let score = ((cell % TENTHS) as f64 + 0.5) / TENTHS as f64;
            (Part::VARIANTS[cell / TENTHS / 2], score, cell / TENTHS % 2 == 1, messages)
        })
    }

    pub fn between(&self, start: i64, end: i64) -> Counts {
        self.counts(start, end, |_| true)
    }

    fn counts(&self, start: i64, end: i64, is_wanted: impl Fn(i64) -> bool) -> Counts {
        let mut counts = Counts::default();
        for (_, score, flagged, messages) in self.cells(start, end, is_wanted) {
            counts.messages += messages;
            counts.flagged += if flagged { messages } else { 0 };
            counts.scores[(score * TENTHS as f64) as usize] += messages;
        }
        counts
    }

    /// Whole hours, so that no message from `start` on is left out.
    pub fn since(&self, start: i64, now: i64) -> Counts {
        self.between(start - start % HOUR, horizon(now))
    }

    /// Labels speak for the mail of their time. This says, in words, if the flag rate after the day that
    /// starts at `reviewed` has surely risen by more than `limit`.
    pub fn rise_since(&self, reviewed: i64, limit: f64, now: i64) -> Option<String> {
        let start = reviewed - reviewed % HOUR;
        let then = self.between(start, start + DAY).flag_rate();
        let since = self.between(start + DAY, horizon(now)).flag_rate();
        let [rate, before] = [since, then].map(|own| percent(own.estimate));
        (since.lower > then.upper + limit).then(|| {
            format!("{rate} of the mail since your last review was flagged, up from {before}")
        })
    }

    /// The last day leaves out what another model did, since that may be why it was replaced.
    pub fn comparison(&self, fingerprint: i64, now: i64) -> Comparison {
        let split = now - DAY + 1;
        Comparison {
            last_day: self.counts(split, horizon(now), |own| {
                own == fingerprint || !reads_alike(own, fingerprint)
            }),
            earlier: self.between(split - BASELINE_DAYS * DAY, split),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Comparison {
    pub last_day: Counts,
    pub earlier: Counts,
}

impl Comparison {
    /// What has changed, in words. A flag rate under `limit` is no cause for worry.
    pub fn warnings(&self, limit: f64) -> Vec<String> {
        let Self { last_day, earlier } = self;
        let mut warnings = Vec::new();
        if last_day.messages < ENOUGH {
            return warnings;
        }
        let rate = last_day.flag_rate();
        let flagged = format!("{} of the last day's mail was flagged", percent(rate.estimate));
        if earlier.messages < ENOUGH {
            warnings.extend((rate.lower > UNUSUAL_FLAG_RATE.max(limit)).then_some(flagged));
            return warnings;
        }
        let before = earlier.flag_rate();
        if rate.lower > limit.max(2.0 * before.upper) {
            warnings.push(format!("{flagged}, up from {}", percent(before.estimate)));
        }
        // Only a move towards higher scores can bring false alarms.
        let gaps = earlier.cumulative().zip(last_day.cumulative()).map(|(old, new)| old - new);
        let moved = gaps.fold(0.0, f64::max);
        if moved - last_day.band() - earlier.band() > SHIFT {
            warnings
                .push(format!("{} of the last day's mail moved to higher scores", percent(moved)));
        }
        warnings
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: i64 = 100 * DAY;

    /// Each period has 2,000 messages: these many at a score of 0.45 and flagged, the rest at 0.
    fn warnings(earlier: Option<(u64, u64)>, last_day: (u64, u64)) -> Vec<String> {
        let mut traffic = Traffic::default();
        let periods = earlier.map(|counts| (NOW - 3 * DAY, counts)).into_iter();
        for (hour, (middling, flagged)) in periods.chain([(NOW, last_day)]) {
            traffic.set(0, hour, cell(Part::Stranger, 0.0, false), 2000 - middling - flagged);
            traffic.set(0, hour, cell(Part::Stranger, 0.45, false), middling);
            traffic.set(0, hour, cell(Part::Stranger, 1.0, true), flagged);
        }
        traffic.comparison(0, NOW).warnings(0.01)
    }

    #[test]
    fn a_steady_site_gets_no_warning_however_much_phishing_it_has() {
        assert!(warnings(Some((100, 600)), (120, 640)).is_empty());
    }

    #[test]
    fn a_higher_flag_rate_warns() {
        let expected = "8.0% of the last day's mail was flagged, up from 1.0%";
        assert_eq!(warnings(Some((0, 20)), (0, 160)), [expected]);
    }

    #[test]
    fn scores_that_climb_warn_before_they_reach_the_threshold() {
        let expected = "40% of the last day's mail moved to higher scores";
        assert_eq!(warnings(Some((0, 20)), (800, 20)), [expected]);
        assert!(warnings(Some((800, 20)), (0, 20)).is_empty());
    }

    #[test]
    fn on_the_first_day_only_an_unusual_flag_rate_warns() {
        assert!(warnings(None, (0, 160)).is_empty());
        assert_eq!(warnings(None, (0, 600)).len(), 1);
    }
}
