//! What a candidate model would have changed on the stored mail, and whether it is worse.
//!
//! Both models score the same messages, so only those whose verdict flips tell them apart. The test is
//! McNemar's exact one, with the audit's weights.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::diagnosis::Goal;
use super::ledger::{Ledger, legitimate};
use super::rescoring::judged;
use super::trial::{Trial, afresh, flag_rate};
use crate::corpus::Label;
use crate::detector::{Features, Model};
use crate::pipeline::{RecordId, reads_alike};
use crate::stats::interval::{Interval, Share, TAIL};
use crate::stats::percent::percent;
use crate::store::{Evidence, Store};

#[derive(Debug, Default, Serialize)]
pub struct Contrast {
    pub rows: Vec<Row>,
    /// Newest first.
    pub flips: Vec<Flip>,
    /// The messages that the candidate was made from, which flatter it.
    pub seen: usize,
    /// Those whose features were taken under other settings, or by another release.
    pub stale: usize,
    /// Why the candidate is worse; empty if it is not shown to be.
    pub objections: Vec<String>,
}

/// One kind of mail under both models.
#[derive(Debug, Serialize)]
pub struct Row {
    /// `None` for the phishing that the models carry.
    pub evidence: Option<Evidence>,
    pub label: Label,
    pub messages: usize,
    /// The share that is flagged.
    pub before: Interval,
    pub after: Interval,
    pub newly_flagged: usize,
    pub newly_clean: usize,
    /// Two-sided.
    pub p_value: f64,
}

#[derive(Debug, Serialize)]
pub struct Flip {
    pub id: RecordId,
    pub label: Label,
    pub is_flagged: bool,
    /// The scores.
    pub before: f64,
    pub after: f64,
}

impl Flip {
    pub fn is_right(&self) -> bool {
        self.is_flagged == (self.label == Label::Phish)
    }
}

impl Row {
    fn of(evidence: Option<Evidence>, label: Label, [before, after]: [&[Trial]; 2]) -> Self {
        let flipped = before.iter().zip(after).filter(|(old, new)| old.flagged != new.flagged);
        let (flipped, mut flips) = (flipped.map(|(_, new)| new).collect_vec(), Share::default());
        for trial in &flipped {
            flips.allow(trial.weight());
            flips.add(trial.flagged, trial.weight(), trial.copies);
        }
        let newly_flagged = flipped.iter().filter(|trial| trial.flagged).count();
        let one_sided = flips.chance_of_so_few(0.5).min(flips.reversed().chance_of_so_few(0.5));
        Self {
            evidence,
            label,
            messages: before.len(),
            before: flag_rate(before).interval(),
            after: flag_rate(after).interval(),
            newly_flagged,
            newly_clean: flipped.len() - newly_flagged,
            p_value: (2.0 * one_sided).min(1.0),
        }
    }

    pub fn name(&self) -> &'static str {
        match (self.evidence, self.label) {
            (None, _) => "the models' held-out phishing",
            (Some(Evidence::Report), Label::Ham) => "reported false alarms",
            (Some(Evidence::Report), _) => "reported phishing",
            (Some(evidence), Label::Ham) => evidence.covers(),
            (Some(_), _) => "phishing in the audit",
        }
    }

    /// People report what the running model got wrong, so their reports decide nothing.
    /// `reach` is that model's catch rate on the phishing that it carries.
    fn objection(&self, goal: Goal, reach: f64, clears_any: bool) -> Option<String> {
        let [before, after] = [self.before.estimate, self.after.estimate];
        let (verb, is_worse) = match self.label {
            Label::Ham => ("flags", after > before && after > goal.target),
            _ => {
                // Slips in the labels pass for missed phishing, and lower both figures alike.
                let is_too_little = after / before * before.max(reach) < goal.min_catch_rate;
                ("catches", after < before && (is_too_little || !clears_any))
            }
        };
        let is_shown = self.p_value <= 2.0 * TAIL && self.evidence != Some(Evidence::Report);
        let (name, before, after) = (self.name(), percent(before), percent(after));
        (is_worse && is_shown).then(|| format!("it {verb} {after} of {name}, against {before}"))
    }
}

impl Contrast {
    /// On the mail since `since`.
    pub(super) async fn read(
        ledger: &Ledger,
        [old, new]: [&Model; 2],
        since: i64,
        now: i64,
        store: &mut Store,
    ) -> Result<Self> {
        let recent = |evidence| {
            let all = ledger.delivered(evidence, now).into_iter();
            all.filter(|trial| trial.id.at() >= since).collect_vec()
        };
        let ham = Evidence::MEASURED.into_iter().chain([Evidence::Report]);
        let ham = ham.map(|evidence| {
            let sure = legitimate(recent(evidence)).into_iter().filter(|own| !own.is_doubtful);
            (evidence, Label::Ham, sure.collect_vec())
        });
        let phish = [Evidence::Audit, Evidence::Report].map(|evidence| {
            let own = recent(evidence).into_iter().filter(|own| own.label == Some(Label::Phish));
            (evidence, Label::Phish, own.collect_vec())
        });
        let kinds = ham.chain(phish).collect_vec();
        let all = || kinds.iter().flat_map(|(.., trials)| trials).unique_by(|trial| trial.id);
        let judge = |features: &Features| {
            let scores = [old.score_features(features)?.get(), new.score_features(features)?.get()];
            Some((scores, new.has_seen(features)))
        };
        let scores = judged(store, &all().map(|trial| trial.id).collect_vec(), judge).await?;

        let (mut rows, mut flips) = (Vec::new(), BTreeMap::new());
        for &(evidence, label, ref trials) in &kinds {
            let [before, after] = [(0, old), (1, new)].map(|(side, model)| {
                let threshold = model.threshold().get();
                let score = |trial: &Trial| Some(scores.get(&trial.id)?.0[side]);
                let mut judged =
                    afresh(trials, |trial| Some(trial.lowered(score(trial)?, threshold)));
                // Once it flags some mail that was sampled as clean, it may flag more.
                if judged.iter().any(|trial| trial.flagged && !trial.id.flagged()) {
                    judged.iter_mut().for_each(|own| *own = own.rescored(own.score, threshold));
                }
                judged
            });
            for (old, new) in
                before.iter().zip(&after).filter(|(old, new)| old.flagged != new.flagged)
            {
                let (id, is_flagged) = (new.id, new.flagged);
                flips.insert(
                    id,
                    Flip { id, label, is_flagged, before: old.score, after: new.score },
                );
            }
            rows.extend(
                (!before.is_empty()).then(|| Row::of(Some(evidence), label, [&before, &after])),
            );
        }
        let is_stale = |trial: &&Trial| !reads_alike(trial.fingerprint, ledger.host.fingerprint);
        Ok(Self {
            rows,
            flips: flips.into_values().rev().collect(),
            seen: scores.values().filter(|(_, is_seen)| *is_seen).count(),
            stale: all().filter(|trial| scores.contains_key(&trial.id)).filter(is_stale).count(),
            objections: Vec::new(),
        })
    }

    /// Adds the phishing that both models carry, and the objections. A candidate may pay for fewer false
    /// alarms with some of the catch rate, but not for nothing.
    pub fn concluded(mut self, models: [&Model; 2], goal: Goal) -> Self {
        let ham = || self.rows.iter().filter(|row| row.label == Label::Ham);
        let is_fine = |row: &Row| row.before.upper < goal.target;
        let clears_any = ham().any(|row| row.newly_clean > 0)
            || !ham().any(|row| row.evidence == Some(Evidence::Audit) && is_fine(row));
        if models[0].carries_the_same_as(models[1]) {
            let [before, after] = models.map(|model| {
                let scores = model.reference_scores().into_iter();
                scores.map(|score| Trial::new(score > model.threshold().get(), 0)).collect_vec()
            });
            self.rows.push(Row::of(None, Label::Phish, [&before, &after]));
        }
        let worse = self
            .rows
            .iter()
            .filter_map(|row| row.objection(goal, models[0].catch_rate(), clears_any));
        self.objections.extend(worse);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::threshold::Weights;

    /// Of messages with these verdicts before and after, each so many times.
    fn row(weights: Weights, mail: &[([bool; 2], usize)]) -> Row {
        let [before, after] = [0, 1].map(|side| {
            let each = mail.iter().flat_map(|&(verdicts, count)| {
                let sampled = Trial::new(verdicts[0], 0).weighing(weights);
                std::iter::repeat_n(Trial { flagged: verdicts[side], ..sampled }, count)
            });
            each.collect_vec()
        });
        Row::of(Some(Evidence::Audit), Label::Ham, [&before, &after])
    }

    #[test]
    fn with_equal_weights_it_is_mcnemars_exact_test() {
        let mail = [([false, true], 9), ([true, false], 1), ([false, false], 500)];
        assert!((row(Weights::EQUAL, &mail).p_value - 22.0 / 1024.0).abs() < 1e-9);
    }

    #[test]
    fn a_few_heavy_false_alarms_outweigh_many_light_ones_that_are_cleared() {
        let (weights, goal) = (
            Weights { flagged: 1.0, clean: 100.0 },
            Goal { threshold: 0.5, target: 0.005, min_catch_rate: 0.5 },
        );
        let objection = |new| {
            let mail = [([true, false], 40), ([false, true], new), ([false, false], 100)];
            row(weights, &mail).objection(goal, 1.0, true)
        };
        assert!(objection(10).is_some() && objection(1).is_none());
    }
}
