//! From a labelled sample to the remedy.
//!
//! If false alarms are too many and the ranking holds, a new threshold is enough; if it does not,
//! only retraining helps. The ranking holds when the catch rate at the target, with its interval,
//! is still acceptable. AUC is shown but decides nothing: 0.89 can mean a fifth caught.

use serde::Serialize;
use strum::IntoStaticStr;

use super::alarm::limit;
use super::reading::window_size;
use super::sample::{OWN_PHISH, Sample, highest};
use crate::detector::Model;
use crate::pipeline::target_of;
use crate::settings::MonitorSettings;
use crate::stats::interval::{Interval, Share, TAIL};
use crate::stats::roc::weighted_auc;
use crate::stats::threshold::Group;

/// A first sample this large shows a ranking that has collapsed.
pub(super) const FIRST_LABELS: usize = 50;

const HOLDS: &str = "False alarms are over the target, but the ranking holds.";
const FAILS: &str =
    "False alarms are over the target, and a threshold that meets it would catch too little.";
const UNDECIDED: &str =
    "False alarms are over the target, and the sample does not yet show whether the ranking holds.";

#[derive(Clone, Copy, Debug)]
pub struct Goal {
    /// The threshold in force.
    pub threshold: f64,
    pub target: f64,
    pub min_catch_rate: f64,
}

impl Goal {
    pub fn of(model: &Model, settings: &MonitorSettings) -> Self {
        let target = target_of(model, settings);
        Self { threshold: model.threshold().get(), target, min_catch_rate: settings.min_catch_rate }
    }
}

#[derive(Clone, Debug, IntoStaticStr, PartialEq, Serialize)]
#[serde(rename_all = "snake_case", tag = "remedy")]
#[strum(serialize_all = "snake_case")]
pub enum Remedy {
    Healthy,
    Allow {
        allow: Vec<String>,
    },
    Recalibrate {
        threshold: f64,
    },
    /// It cannot be checked before that many more labels, unless that is 0.
    Retrain {
        labels_needed: usize,
    },
    LabelMore {
        labels_needed: usize,
    },
    /// Nothing passed its check.
    None,
}

/// Before any model is fitted.
const RETRAIN: Remedy = Remedy::Retrain { labels_needed: 0 };

/// What a new model or threshold does to the sample.
#[derive(Clone, Debug, Serialize)]
pub struct Checked {
    /// For the kind of evidence that comes off worst.
    pub fpr: Interval,
    pub caught: Interval,
}

impl Checked {
    pub(super) fn at(sample: &Sample, goal: Goal) -> Self {
        let rates = sample.ham.iter().map(|group| group.above(goal.threshold).interval());
        let fpr =
            rates.max_by(|a, b| a.lower.total_cmp(&b.lower).then(b.upper.total_cmp(&a.upper)));
        let caught = catch_rate(sample.phish(goal.threshold), goal.threshold);
        Self { fpr: fpr.unwrap_or(Interval::UNKNOWN), caught }
    }
}

fn catch_rate((phish, reach): (&Group, f64), threshold: f64) -> Interval {
    let Interval { estimate, lower, upper } = phish.above(threshold).interval();
    Interval { estimate: reach * estimate, lower: reach * lower, upper: reach * upper }
}

#[derive(Clone, Debug, Serialize)]
pub struct Diagnosis {
    #[serde(flatten)]
    pub remedy: Remedy,
    /// Why, in a sentence.
    pub reason: &'static str,
    pub ham: usize,
    pub phish: usize,
    /// Whether the phishing is the model's held-out set rather than the site's own.
    pub reference_phish: bool,
    /// At the threshold in force, for the kind of evidence that decides.
    pub fpr: Interval,
    /// The mail that `fpr` speaks for.
    pub covers: &'static str,
    pub catch_now: Interval,
    /// At the threshold that recalibrating would set. Without enough mail for one, the bounds
    /// run from 0 to the catch rate at the most hopeful threshold.
    pub catch_at_target: Interval,
    pub auc: Option<f64>,
    /// For a remedy that makes a model.
    pub checked: Option<Checked>,
    /// Whether the catch rates are the model's own, times the share of the flagged phishing that stays so.
    #[serde(skip)]
    pub is_scaled: bool,
    /// Whether any sample waits for a label.
    #[serde(skip)]
    pub can_review: bool,
    /// Whether all that is open is how much a new threshold would catch.
    #[serde(skip)]
    pub(super) is_undecided: bool,
}

pub fn diagnose(sample: &Sample, goal: Goal) -> Diagnosis {
    let Goal { threshold, target, .. } = goal;
    let reference_phish = sample.needs_reference(threshold);
    let (phish, reach) = sample.phish(threshold);
    let catch_at = |threshold| catch_rate((phish, reach), threshold);
    let deciding = deciding_group(&sample.ham, goal);
    let fpr = deciding.map_or(Share::default(), |group| group.above(threshold));

    let calibrated = sample.threshold(Some(threshold), target);
    let at_best = catch_at(highest(&sample.ham, |group| group.most_hopeful(target))).upper;
    let catch_at_target = calibrated.map(catch_at).unwrap_or_else(|_| {
        let plain = deciding.map(|_| sample.plain_threshold(target));
        let estimate = plain.map_or(f64::NAN, |threshold| catch_at(threshold).estimate);
        Interval { estimate, lower: 0.0, upper: at_best }
    });

    let (remedy, reason) = match deciding {
        None => (label(FIRST_LABELS), "There is no labelled legitimate mail yet."),
        Some(_) if is_fine(fpr, target) && sample.labels_to_answer > 0 => (
            label(sample.labels_to_answer),
            "The evidence so far is fine, but only an audit of newer mail can end the warning or alarm.",
        ),
        Some(_) if is_fine(fpr, target) => {
            (Remedy::Healthy, "False alarms are under twice the target.")
        }
        Some(group) if !is_high(fpr, target) => (
            label(
                group.labels_until(threshold, |fpr| is_fine(fpr, target) || is_high(fpr, target)),
            ),
            "The sample does not yet show whether false alarms are over the target.",
        ),
        Some(_) if phish.is_empty() => (
            label(OWN_PHISH.0),
            "False alarms are over the target. Judging the ranking takes labelled phishing.",
        ),
        // A decisive signal flags at any threshold, and `calibrate` refuses to lose the carried phishing.
        Some(_)
            if calibrated.is_ok_and(|at| {
                let is_left = |group: &Group| group.above(at).estimate() > limit(target);
                sample.ham.iter().any(is_left) || sample.carried(at) < goal.min_catch_rate
            }) =>
        {
            (RETRAIN, FAILS)
        }
        Some(group) => {
            let ranking = Ranking { calibrated, caught: catch_at_target, at_best };
            ranking.remedy(group.len(), goal)
        }
    };
    let checked = match remedy {
        Remedy::Recalibrate { threshold } => Some(Checked {
            caught: catch_at_target,
            ..Checked::at(sample, Goal { threshold, ..goal })
        }),
        _ => None,
    };
    Diagnosis {
        checked,
        is_scaled: reach < 1.0,
        can_review: false,
        is_undecided: reason == UNDECIDED,
        remedy,
        reason,
        ham: sample.ham_count(),
        phish: phish.len(),
        reference_phish,
        fpr: fpr.interval(),
        covers: deciding.map_or("no mail", |group| group.covers),
        catch_now: catch_at(threshold),
        catch_at_target,
        auc: deciding.and_then(|group| weighted_auc(&group.scores(), &phish.scores())),
    }
}

fn label(labels_needed: usize) -> Remedy {
    Remedy::LabelMore { labels_needed }
}

fn is_fine(fpr: Share, target: f64) -> bool {
    fpr.is_below(limit(target), TAIL)
}

fn is_high(fpr: Share, target: f64) -> bool {
    fpr.is_above(target, TAIL) && !is_fine(fpr, target)
}

/// The worst of the groups that miss the target or, if none does, the one with the lowest bound.
fn deciding_group(ham: &[Group], Goal { threshold, target, .. }: Goal) -> Option<&Group> {
    let badness = |group: &Group| {
        let fpr = group.above(threshold);
        if is_high(fpr, target) { fpr.interval().lower } else { -fpr.interval().upper }
    };
    ham.iter().max_by(|a, b| badness(a).total_cmp(&badness(b)))
}

/// What a new threshold would leave of the catch rate.
struct Ranking {
    calibrated: Result<f64, usize>,
    caught: Interval,
    /// The upper bound at the most hopeful threshold.
    at_best: f64,
}

impl Ranking {
    fn remedy(
        &self,
        ham: usize,
        Goal { target, min_catch_rate, .. }: Goal,
    ) -> (Remedy, &'static str) {
        // With a full window more labels would hardly move the threshold, so the estimate decides.
        let is_full = ham >= window_size(target);
        match self.calibrated {
            _ if self.at_best < min_catch_rate => (RETRAIN, FAILS),
            Err(more) => (
                label(more),
                "False alarms are over the target. The ranking may hold, but a threshold with a \
                 95% guarantee takes more legitimate mail.",
            ),
            Ok(threshold) if self.caught.lower >= min_catch_rate => {
                (Remedy::Recalibrate { threshold }, HOLDS)
            }
            Ok(threshold) if is_full && self.caught.estimate >= min_catch_rate => {
                (Remedy::Recalibrate { threshold }, HOLDS)
            }
            Ok(_) if is_full => (RETRAIN, FAILS),
            Ok(_) => (label(ham.min(window_size(target) - ham)), UNDECIDED),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GOAL: Goal = Goal { threshold: 0.5, target: 0.005, min_catch_rate: 0.5 };

    fn spread(count: usize, low: f64, high: f64) -> Vec<f64> {
        (0..count).map(|n| low + (high - low) * n as f64 / count as f64).collect()
    }

    fn remedy(ham: &[f64], phish: &[f64]) -> Remedy {
        diagnose(&Sample::unweighted(ham, phish), GOAL).remedy
    }

    #[test]
    fn it_asks_for_exactly_the_labels_that_would_show_health() {
        assert_eq!(remedy(&spread(100, 0.0, 0.4), &[]), label(268));
        assert_eq!(remedy(&spread(367, 0.0, 0.4), &[]), label(1));
        assert_eq!(remedy(&spread(368, 0.0, 0.4), &[]), Remedy::Healthy);
        assert_eq!(remedy(&[], &[]), label(FIRST_LABELS));
    }

    #[test]
    fn shifted_scores_that_still_rank_need_a_threshold_and_enough_mail_to_set_it() {
        let (ham, phish) = (spread(598, 0.3, 0.8), spread(100, 0.75, 1.0));
        let diagnosis = diagnose(&Sample::unweighted(&ham, &phish), GOAL);
        assert_eq!(diagnosis.remedy, Remedy::Recalibrate { threshold: ham[597] });
        assert_eq!((diagnosis.catch_now.estimate, diagnosis.catch_at_target.estimate), (1.0, 0.8));
        assert_eq!(remedy(&spread(50, 0.3, 0.8), &phish), label(548));
    }

    #[test]
    fn a_small_sample_shows_a_collapsed_ranking() {
        assert_eq!(remedy(&spread(25, 0.3, 1.0), &spread(25, 0.4, 1.0)), RETRAIN);
    }

    #[test]
    fn a_fair_auc_does_not_save_a_ranking_that_catches_little_at_the_target() {
        let ham = [spread(850, 0.0, 0.6), spread(150, 0.6, 0.98)].concat();
        let diagnosis = diagnose(&Sample::unweighted(&ham, &spread(200, 0.7, 1.0)), GOAL);
        assert!(diagnosis.auc.unwrap() > 0.89);
        assert_eq!(diagnosis.remedy, RETRAIN);
    }

    #[test]
    fn the_models_own_phishing_stands_in_only_while_the_site_has_too_little() {
        let (ham, reference) = (spread(700, 0.3, 0.8), spread(500, 0.9, 1.0));
        assert_eq!(remedy(&ham, &[]), label(20));
        let with = |phish: &[f64]| {
            diagnose(&Sample::unweighted(&ham, phish).with_reference(&reference, 1.0), GOAL).remedy
        };
        assert!(matches!(with(&[0.6; 3]), Remedy::Recalibrate { .. }));
        assert_eq!(with(&[0.6; 30]), RETRAIN);
    }

    #[test]
    fn one_kind_of_mail_in_trouble_outweighs_plenty_that_is_fine() {
        let ham = vec![Group::unweighted(&[0.1; 4000]), Group::unweighted(&spread(30, 0.4, 1.0))];
        let sample = Sample::new(ham, Group::unweighted(&spread(40, 0.5, 1.0)));
        assert_eq!(diagnose(&sample, GOAL).remedy, RETRAIN);
    }
}
