//! The remedy, once it has been tried on mail that did not choose it.
//!
//! Rules for a few senders come first, since they change no other mail. A threshold carries its own
//! guarantee. A retrained model is really fitted, and has to pass on cross-validated scores.

use anyhow::Result;

use super::adaptation::Adaptation;
use super::alarm::limit;
use super::current::Current;
use super::diagnosis::{Checked, Diagnosis, FIRST_LABELS, Goal, Remedy, diagnose};
use super::sample::Sample;
use super::sources::{Allowance, Sources};
use crate::detector::Model;

/// Retraining is tried too if a threshold costs this much of the catch rate, and wins if it saves half.
const DEAR: f64 = 0.1;

/// The least gain in catch rate for which a lower threshold is offered.
const WORTHWHILE: f64 = 0.01;

/// `stored` is where `sample` came from, unless that was from files. `adapt` fits a model to the same mail.
pub fn prescribe(
    model: &Model,
    sample: Sample,
    stored: Option<(&Current, &Sources)>,
    goal: Goal,
    adapt: impl FnOnce() -> Result<Adaptation>,
) -> Diagnosis {
    let sample = sample.with_reference(&model.reference_scores(), model.catch_rate());
    let can_review = stored.is_some_and(|(current, _)| current.can_review);
    let diagnosis = Diagnosis { can_review, ..diagnose(&sample, goal) };
    let has_stale = stored.is_some_and(|(current, _)| current.has_stale);
    let has_rules = stored.is_some_and(|(_, sources)| !sources.allowed.is_empty());
    let allowance = stored.map(|(current, sources)| sources.allowance(current, goal.target));
    let (remedy, reason) = match (allowance, &diagnosis.remedy) {
        (Some(Allowance::Enough(senders)), _) => {
            (Remedy::Allow { allow: senders }, "A few senders explain the false alarms.")
        }
        (Some(Allowance::Unconfirmed(labels_needed)), _) => (
            Remedy::LabelMore { labels_needed },
            "A few senders seem to explain the false alarms. A rule for one takes two labels on its mail.",
        ),
        (_, wait @ Remedy::LabelMore { .. }) if has_stale && diagnosis.ham == 0 => (
            wait.clone(),
            "All the evidence is stale, from before a change. A remedy takes mail that came after it.",
        ),
        (_, wait @ Remedy::LabelMore { .. }) if has_rules && diagnosis.fpr.lower <= goal.target => {
            (
                wait.clone(),
                "Your rules now let these false alarms through. The state clears as new mail shows that.",
            )
        }
        (Some(_), Remedy::Healthy) => return earn_back(diagnosis, model, &sample, goal),
        _ => return try_retraining(diagnosis, goal, adapt),
    };
    Diagnosis { remedy, reason, ..diagnosis }
}

/// A threshold from a small sample is higher than need be, and more evidence can bring it down.
fn earn_back(diagnosis: Diagnosis, model: &Model, sample: &Sample, goal: Goal) -> Diagnosis {
    let lower = sample.threshold(Some(goal.threshold), goal.target).ok();
    let gains = |&lower: &f64| sample.carried(lower) - sample.carried(goal.threshold) >= WORTHWHILE;
    let Some(threshold) = lower.filter(gains).filter(|_| model.calibration().on_site) else {
        return diagnosis;
    };
    // The site's own phishing may be only what is caught already, which can show no gain.
    let carried = sample.clone().without_own_phish();
    let checked = Checked::at(&carried, Goal { threshold, ..goal });
    Diagnosis {
        remedy: Remedy::Recalibrate { threshold },
        reason: "False alarms are fine, and the evidence now supports a lower threshold. That uses \
                 the evidence up, so the state is ok again only after new mail.",
        catch_at_target: checked.caught,
        checked: Some(checked),
        ..diagnose(&carried, goal)
    }
}

fn try_retraining(
    diagnosis: Diagnosis,
    goal: Goal,
    adapt: impl FnOnce() -> Result<Adaptation>,
) -> Diagnosis {
    let to_beat = diagnosis.checked.as_ref().map(|checked| checked.caught.estimate);
    let is_dear = to_beat.is_some_and(|caught| diagnosis.catch_now.estimate - caught > DEAR);
    let is_only_hope = matches!(diagnosis.remedy, Remedy::Retrain { .. });
    if !(is_only_hope || is_dear || diagnosis.is_undecided) {
        return diagnosis;
    }
    let least = to_beat.map_or(goal.min_catch_rate, |caught| caught + DEAR / 2.0);
    // It fails for want of mail to fit to, or for a kind of model that cannot be adapted.
    let tried = adapt().ok().map(|Adaptation { model, held_out, promise, .. }| {
        let checked = Checked::at(&held_out, Goal { threshold: model.threshold().get(), ..goal });
        let passes = checked.fpr.estimate <= limit(goal.target)
            && checked.caught.estimate >= least
            && model.catch_rate() >= goal.min_catch_rate;
        (promise.err().unwrap_or(0), passes, checked)
    });
    let (remedy, reason, checked) = match tried {
        Some((0, true, checked)) => (
            Remedy::Retrain { labels_needed: 0 },
            "False alarms are over the target, and a retrained model does better than a new threshold.",
            Some(checked),
        ),
        _ if !is_only_hope => return diagnosis,
        Some((0, false, checked)) => (
            Remedy::None,
            "False alarms are over the target, and neither a new threshold nor a retrained model \
             passes its check. Allow the senders that you trust, or label more.",
            Some(checked),
        ),
        lacking => (
            Remedy::Retrain { labels_needed: lacking.map_or(FIRST_LABELS, |own| own.0) },
            "False alarms are over the target, and a threshold that meets it would catch too little. \
             Checking a retrained model takes more legitimate mail.",
            None,
        ),
    };
    Diagnosis { remedy, reason, checked, ..diagnosis }
}
