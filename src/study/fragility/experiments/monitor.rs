//! Beyond the paper: phishd's alarm, diagnosis and remedy, played out on the frozen forest.
//!
//! The alarm and the diagnosis see only a dataset's training partition, a retrained forest is
//! calibrated on its calibration partition, and the remedy is measured on its test partition.

use anyhow::Result;

use super::Experiment;
use crate::drift::{self, Alarm, Goal, Remedy, Sample, Trial};
use crate::study::TARGET_FPR;
use crate::study::fragility::pool::LEGACY;
use crate::study::fragility::round::{Findings, Round};
use crate::study::fragility::section::{Finished, Section};
use crate::study::fragility::split::{Part, Split};
use crate::study::fragility::training::{Frozen, Inputs, Learner};
use crate::study::scored::Scored;

const NAME: &str = "monitor";
pub const EXPERIMENT: Experiment =
    Experiment { name: NAME, title: "Beyond the paper: the monitor", always: false, run, report };

/// The messages of each class labelled at first. The number doubles while more are asked for.
const FIRST_LABELS: usize = 100;

const REMEDIES: [(&str, &str); 4] = [
    ("healthy", "healthy"),
    ("recalibrate", "recalibrate"),
    ("retrain", "retrain"),
    ("label_more", "label more, with no mail left to label"),
];

fn key<'k>(dataset: &'k str, metric: &'k str) -> [&'k str; 5] {
    [NAME, LEGACY, "rf", dataset, metric]
}

fn run(round: &Round, findings: &mut Findings) -> Result<()> {
    let Some(forest) = round.forest() else { return Ok(()) };
    for ((dataset, split), (_, test)) in round.splits.iter().zip(&forest.tests) {
        // The control must be mail that the forest was not trained on.
        let live = if *dataset == LEGACY { &split.test } else { &split.train };
        let scored = forest.detector.test(live);
        watch(round, dataset, live, &scored, forest.detector.threshold, findings);
        if *dataset != LEGACY {
            let (remedy, labelled) = diagnose(live, &scored, forest.detector.threshold);
            findings.count(key(dataset, "labels"), labelled.rows().len());
            for (name, _) in REMEDIES {
                findings.record(
                    key(dataset, &format!("share_{name}")),
                    f64::from(<&str>::from(&remedy) == name),
                );
            }
            findings.record(key(dataset, "fpr_before"), test.fpr(forest.detector.threshold));
            findings.record(key(dataset, "fnr_before"), test.fnr(forest.detector.threshold));
            apply(round, &forest.detector, remedy, &labelled, (dataset, split), findings)?;
        }
    }
    Ok(())
}

/// A partition is in random order, and so stands for known-good mail as it arrives.
fn watch(
    round: &Round,
    dataset: &str,
    live: &Part,
    scored: &Scored,
    threshold: f64,
    findings: &mut Findings,
) {
    let mut alarm = Alarm::new(TARGET_FPR);
    let raised = live.ham.iter().zip(&scored.ham).position(|(&row, &score)| {
        alarm.push(&Trial::new(
            score > threshold,
            round.pool.mail[row].domain.unwrap_or(row as i64),
        ));
        alarm.is_raised()
    });
    findings.count(key(dataset, "known_good"), live.ham.len());
    findings.record(key(dataset, "share_alarmed"), f64::from(raised.is_some()));
    findings.record(key(dataset, "messages_to_alarm"), raised.map(|index| index as f64 + 1.0));
}

/// The remedy, and the mail that had to be labelled to find it.
fn diagnose(live: &Part, scored: &Scored, threshold: f64) -> (Remedy, Part) {
    let mut labels = FIRST_LABELS;
    loop {
        let [ham, phish] = [&live.ham, &live.phish].map(|rows| rows.len().min(labels));
        let sample = Sample::unweighted(&scored.ham[..ham], &scored.phish[..phish]);
        let goal = Goal {
            threshold,
            target: TARGET_FPR,
            min_catch_rate: crate::settings::MonitorSettings::default().min_catch_rate,
        };
        let remedy = drift::diagnose(&sample, goal).remedy;
        if !matches!(remedy, Remedy::LabelMore { .. })
            || labels >= live.ham.len().max(live.phish.len())
        {
            return (
                remedy,
                Part { ham: live.ham[..ham].into(), phish: live.phish[..phish].into() },
            );
        }
        labels *= 2;
    }
}

fn apply(
    round: &Round,
    forest: &Frozen,
    remedy: Remedy,
    labelled: &Part,
    (dataset, split): (&str, &Split),
    findings: &mut Findings,
) -> Result<()> {
    let legacy = round.split(LEGACY);
    let retrained = match remedy {
        Remedy::Retrain { .. } => {
            let with_sample = Split { train: legacy.train.joined(labelled), ..split.clone() };
            round.train(&with_sample, Inputs::Combined, &[Learner::Forest])?.pop()
        }
        _ => None,
    };
    let detector = retrained.as_ref().unwrap_or(forest);
    let threshold =
        if let Remedy::Recalibrate { threshold } = remedy { threshold } else { detector.threshold };
    for (test, [fpr, fnr]) in [
        (&split.test, ["fpr_after", "fnr_after"]),
        (&legacy.test, ["fpr_after_on_legacy", "fnr_after_on_legacy"]),
    ] {
        let scored = detector.test(test);
        findings.record(key(dataset, fpr), scored.fpr(threshold));
        findings.record(key(dataset, fnr), scored.fnr(threshold));
    }
    Ok(())
}

fn report(outcome: &Finished, section: &mut Section) -> Result<()> {
    let row = |name: &str, metric: &str, decimals| outcome.across(name, key("", metric), decimals);
    section.text(
        "The frozen forest runs with phishd's monitor at a 5% target, and each dataset's ham \
         arrives as known-good mail. Legacy test ham is the control, on which no alarm should sound.",
    );
    let alarm = [
        row("Share of seeds with an alarm", "share_alarmed", 2),
        row("Messages until the alarm", "messages_to_alarm", 1),
        row("Known-good messages at hand", "known_good", 0),
    ];
    section.table("The alarm", &outcome.header(""), alarm);

    section.text(&format!(
        "The diagnosis gets {FIRST_LABELS} labelled messages of each class, and twice as many each \
         time it asks for more. To retrain, those messages join the legacy training mail, and the \
         threshold is set on the dataset's calibration ham. The outcome is measured on test mail \
         that none of these steps saw."
    ));
    let remedies = REMEDIES
        .map(|(name, words)| row(&format!("Share of seeds: {words}"), &format!("share_{name}"), 2));
    let diagnosis = remedies.into_iter().chain([row("Messages labelled", "labels", 0)]);
    section.table("What phishd diagnose says", &outcome.header(""), diagnosis);
    let effect = [
        row("FPR before", "fpr_before", 3),
        row("FPR after", "fpr_after", 3),
        row("FNR before", "fnr_before", 3),
        row("FNR after", "fnr_after", 3),
        row("FPR on legacy mail after", "fpr_after_on_legacy", 3),
        row("FNR on legacy mail after", "fnr_after_on_legacy", 3),
    ];
    section.table("The remedy's effect", &outcome.header(""), effect);
    Ok(())
}
