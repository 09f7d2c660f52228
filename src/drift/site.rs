//! One false-positive rate for the whole site.
//!
//! The mail is counted exactly, by part and verdict. The audit only has to tell how much of each of those
//! six strata is legitimate, and for known senders' clean mail there is little to tell. The strata's
//! intervals are joined by the method of variance estimates recovery (Zou and Donner, 2008).

use itertools::{Itertools, iproduct};
use serde::Serialize;
use strum::VariantArray;

use super::trial::Trial;
use crate::clock::DAY;
use crate::corpus::Label;
use crate::stats::interval::{Interval, Share, clopper_pearson};
use crate::store::Part;

/// With fewer, a known sender's flood of clean spam could go unnoticed and dilute the rate.
const LABELS_NEEDED: usize = 30;

#[derive(Clone, Debug, Serialize)]
pub struct SiteRate {
    #[serde(flatten)]
    pub fpr: Interval,
    /// The audit samples with a label that it rests on.
    pub labels: usize,
    pub parts: Vec<PartRate>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct PartRate {
    pub part: Part,
    /// Its estimated share of the legitimate mail.
    pub share: f64,
    pub estimate: f64,
}

/// The mail of one part and verdict.
#[derive(Clone, Copy)]
struct Stratum {
    part: Part,
    flagged: bool,
    /// How many of its messages are legitimate.
    legitimate: Interval,
}

impl SiteRate {
    pub(super) const UNKNOWN: Self = Self { fpr: Interval::UNKNOWN, labels: 0, parts: Vec::new() };

    /// The bounds, once they rest on enough labels to set the state by.
    pub(super) fn trusted(&self) -> Interval {
        if self.labels < LABELS_NEEDED { Interval::UNKNOWN } else { self.fpr }
    }

    /// `samples` are in order of arrival, with a label or without. `count` gives the messages of a part
    /// and verdict on the day that begins at a time.
    pub(super) fn of(samples: &[Trial], count: impl Fn(i64, Part, bool) -> u64) -> Self {
        let labelled = samples.iter().filter(|sample| sample.label.is_some()).collect_vec();
        // A day weighs as much as it was reviewed, so a wave on another day moves nothing.
        let days =
            samples.chunk_by(|one, other| one.id.at() / DAY == other.id.at() / DAY).map(|day| {
                let reviewed = day.iter().filter(|sample| sample.label.is_some()).count();
                (day[0].id.at() / DAY * DAY, reviewed as f64 / day.len() as f64)
            });
        let days = days.collect_vec();
        let weighted = |part, flagged, power| -> f64 {
            days.iter()
                .map(|&(day, weight)| count(day, part, flagged) as f64 * weight.powi(power))
                .sum()
        };
        let all = || iproduct!(Part::VARIANTS.iter().copied(), [false, true]);
        let [sum, squares] = [1, 2]
            .map(|power| all().map(|(part, flagged)| weighted(part, flagged, power)).sum::<f64>());
        if sum == 0.0 {
            return Self::UNKNOWN;
        }
        let strata = all().map(|(part, flagged)| {
            let own = labelled.iter().filter(|own| (own.part, own.flagged) == (part, flagged));
            let Interval { estimate, lower, upper } =
                legitimate(own.clone().copied(), part, flagged);
            // Kish's effective number of messages. Those with a label leave no doubt.
            let messages = weighted(part, flagged, 1) * sum / squares;
            let open = (1.0 - own.count() as f64 / messages).max(0.0).sqrt();
            let [estimate, lower, upper] = [estimate, lower, upper]
                .map(|share| (estimate + open * (share - estimate)) * messages);
            Stratum { part, flagged, legitimate: Interval { estimate, lower, upper } }
        });
        let strata = strata.collect_vec();
        let part = |&part| {
            let (flagged, own) = sums(strata.iter().filter(|stratum| stratum.part == part));
            PartRate { part, share: own / sums(&strata).1, estimate: flagged / own }
        };
        let parts = Part::VARIANTS.iter().map(part).collect();
        Self { fpr: joined(&strata), labels: labelled.len(), parts }
    }
}

/// The share of a stratum that is legitimate. Known senders' mail is expected to be, but only for
/// their clean mail do the bounds rely on that, and only until a label says otherwise.
fn legitimate<'a>(
    labelled: impl Iterator<Item = &'a Trial>,
    part: Part,
    flagged: bool,
) -> Interval {
    let mut share = Share::default();
    for sample in labelled {
        share.allow(sample.weight());
        share.add(sample.label == Some(Label::Ham), sample.weight(), sample.copies);
    }
    let is_known = part != Part::Stranger;
    if is_known && !flagged && share.misses.sum() == 0.0 {
        Interval { estimate: 1.0, lower: 1.0, upper: 1.0 }
    } else if share.estimate().is_nan() {
        Interval { estimate: if is_known { 1.0 } else { 0.5 }, ..Interval::UNKNOWN }
    } else {
        share.interval()
    }
}

/// The legitimate mail that is flagged, and all of it.
fn sums<'a>(strata: impl IntoIterator<Item = &'a Stratum>) -> (f64, f64) {
    strata.into_iter().fold((0.0, 0.0), |(flagged, all), stratum| {
        let own = stratum.legitimate.estimate;
        (flagged + if stratum.flagged { own } else { 0.0 }, all + own)
    })
}

/// Each stratum at its bound moves the rate by some amount, and so does the chance in the mail itself.
/// Those amounts add as independent errors do.
fn joined(strata: &[Stratum]) -> Interval {
    let (flagged, all) = sums(strata);
    if all == 0.0 {
        return Interval::UNKNOWN;
    }
    let (estimate, by_chance) =
        (flagged / all, clopper_pearson(flagged.round() as u64, all.ceil() as u64));
    let reach = |is_up: bool, chance: f64| {
        let moves = strata.iter().map(|stratum| {
            let own = stratum.legitimate;
            let more = if is_up == stratum.flagged { own.upper } else { own.lower } - own.estimate;
            let moved = (flagged + if stratum.flagged { more } else { 0.0 }) / (all + more);
            if moved.is_nan() { 1.0 } else { moved - estimate }
        });
        moves.fold(chance - estimate, f64::hypot).abs()
    };
    let lower = (estimate - reach(false, by_chance.lower)).max(0.0);
    Interval { estimate, lower, upper: (estimate + reach(true, by_chance.upper)).min(1.0) }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::drift::Sampler;
    use crate::store::Entry;

    /// Part, verdict, messages a day, and the share that is legitimate.
    type Mail = (Part, bool, u64, f64);

    fn week(seed: u64, mail: &[Mail], reviewed: f64) -> Interval {
        let (mut random, mut sampler) = (ChaCha8Rng::seed_from_u64(seed), Sampler::new(200));
        sampler
            .update(mail.iter().map(|&(part, flagged, count, _)| (part, 0.0, flagged, 7 * count)));
        let mut samples = Vec::new();
        for &(part, flagged, count, legitimate) in mail {
            for _ in 0..7 * count {
                let Some(draw) = sampler.lot(random.random()).draw(part, 0.0, flagged) else {
                    continue;
                };
                let label = if random.random_bool(legitimate) { Label::Ham } else { Label::Phish };
                let (label, trial) =
                    (random.random_bool(reviewed).then_some(label), Trial::new(flagged, 0));
                let entry = Entry { part, label, own_weight: Some(draw.weight), ..trial.entry };
                samples.push(Trial { entry, ..trial });
            }
        }
        let count = |_, part, flagged| {
            mail.iter().filter(|own| (own.0, own.1) == (part, flagged)).map(|own| 7 * own.2).sum()
        };
        SiteRate::of(&samples, count).fpr
    }

    #[test]
    fn the_bounds_cover_the_rate_although_a_regular_sender_is_a_spammer_and_known_senders_are_easy()
    {
        let mail = [
            (Part::Conversation, false, 200, 1.0),
            (Part::Regular, false, 100, 0.8),
            (Part::Regular, true, 10, 0.2),
            (Part::Stranger, false, 100, 0.6),
            (Part::Stranger, true, 20, 0.3),
        ];
        let covers = |&seed: &u64| {
            let Interval { lower, upper, .. } = week(seed, &mail, 0.5);
            assert!(upper - lower < 0.05, "{lower} to {upper}");
            (lower..=upper).contains(&(8.0 / 348.0))
        };
        assert!((0..100).filter(covers).count() >= 95);
        assert!(week(0, &mail, 0.0).estimate.is_nan());
    }
}
