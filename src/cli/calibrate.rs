//! `phishd calibrate`: the same detector, with its threshold set on the operator's own mail.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::change::{self, Product, Scores};
use super::common::Common;
use super::labelled::{self, Mail};
use crate::corpus::Label;
use crate::detector::Model;
use crate::drift::{Operator, Sample};
use crate::fitting::dataset;

/// Points of catch rate that are worth a word.
const LEAST_PRICE: f64 = 0.5;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    mail: Mail,
    /// Use the monitor's stored mail that was picked without its score
    #[arg(long, conflicts_with_all = ["ham", "phish", "manifest"])]
    stored: bool,
    #[command(flatten)]
    product: Product,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let setup = args.common.load()?;
    let (settings, old, target) =
        (&setup.settings, &setup.model, args.product.target.unwrap_or(setup.target()));
    let out = &mut io::stdout().lock();
    let mut scores = Scores::default();
    let (new, sample) = if args.stored {
        let stored = Operator::reading(settings)?.stored(&setup.site)?;
        for mail in stored.labelled.iter().filter(|mail| mail.picked_without_score) {
            scores.extend(
                old.score_features(&mail.features)
                    .map(|score| (mail.label, [score.get(); 2], mail.weight)),
            );
        }
        stored.calibrated(old, target)?
    } else {
        let manifest = args.mail.manifest(settings)?;
        ensure!(
            !manifest.sources.is_empty(),
            "name your legitimate mail with --ham, or use --stored"
        );
        let samples = labelled::scores(&manifest, &setup)?;
        let samples = dataset::without_tests(&manifest, samples);
        scores.extend(samples.iter().map(|sample| (sample.label, [sample.value.0; 2], 1.0)));
        let ham = samples.iter().filter(|sample| sample.label == Label::Ham);
        let calibration = dataset::calibrate(
            ham.clone().map(|sample| (sample.campaign, sample.value.0)),
            target,
        )?;
        change::list_suspects(out, ham.map(|sample| (sample.value.0, sample.origin.as_str())))?;
        let digests = samples.iter().map(|own| own.value.1);
        (old.with_calibration(calibration).calibrated_on(digests), labelled::sample(&samples))
    };
    let ham = scores.iter().filter(|(label, ..)| *label == Label::Ham);
    change::count_decided(out, ham.map(|(_, [score, _], _)| *score))?;
    change::judge(out, old, &new, &scores, args.stored, settings.monitor.min_catch_rate)?;
    price(out, &sample.with_reference(&old.reference_scores(), 1.0), old, &new)?;
    args.product.deliver(out, &new, Some(target), &args.common)?;
    Ok(ExitCode::SUCCESS)
}

/// Says what the guarantee costs beyond what the sample itself calls for, and what more mail would save.
fn price(out: &mut impl Write, sample: &Sample, old: &Model, new: &Model) -> Result<()> {
    let (current, target) = (old.threshold().get(), new.calibration().target_fpr);
    let needed = sample.plain_threshold(target).max(current);
    let cost =
        |threshold: f64| 100.0 * (sample.carried(needed) - sample.carried(threshold.max(needed)));
    let now = cost(new.threshold().get());
    if now.is_nan() || now < LEAST_PRICE {
        return Ok(());
    }
    writeln!(
        out,
        "\nThis mail meets the target at a threshold of {needed:.4}. The rest buys the 95% guarantee, \
         for {now:.1} points of catch rate.\nWith more of such mail it would cost:"
    )?;
    for times in [2, 4, 10] {
        let threshold = sample.threshold_with(times as f64, Some(current), target).max(needed);
        let (messages, cost) = (times * sample.ham_count(), cost(threshold));
        writeln!(out, "  {messages:>7} messages  {cost:>4.1} points, threshold {threshold:.4}")?;
    }
    Ok(writeln!(out, "As the audit gathers labels, `phishd diagnose` offers a lower threshold.\n")?)
}
