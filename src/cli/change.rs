//! What `train` and `calibrate` say of a new model, and when they refuse it.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use super::common::{Common, shell_word};
use crate::corpus::Label;
use crate::detector::{Model, Score, is_decided};
use crate::mail::printable;
use crate::stats::percent::percent;

/// How many of the highest-scoring legitimate messages are listed.
const SUSPECTS: usize = 10;
/// The phishing messages that it takes to show that a model has forgotten them.
const MIN_WITNESSES: usize = 20;

/// The flags that describe the model to make.
#[derive(clap::Args)]
pub struct Product {
    /// The false-positive rate to stay under, as 0.005 or 0.5% [default: the monitor's target]
    #[arg(long, value_name = "RATE", value_parser = rate)]
    pub target: Option<f64>,
    /// Where to write the new model
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

fn rate(text: &str) -> Result<f64> {
    let decimal = text.trim().replace(',', ".");
    let rate = match decimal.strip_suffix('%') {
        Some(percent) => percent.trim().parse::<f64>()? / 100.0,
        None => decimal.parse()?,
    };
    ensure!(rate > 0.0 && rate < 0.5, "give a share such as 0.005, or a percentage such as 0.5%");
    Ok(rate)
}

impl Product {
    /// Saves `model`, and says what it promises and how to put it to use.
    pub fn deliver(
        &self,
        out: &mut impl Write,
        model: &Model,
        promise: Option<f64>,
        common: &Common,
    ) -> Result<()> {
        common.settings()?.touching(&self.out, || model.save(&self.out))?;
        let (calibration, path) = (model.calibration(), self.out.to_string_lossy());
        writeln!(out, "Wrote {path}: model {}, threshold {}.", model.id(), model.threshold())?;
        if let Some(rate) = promise {
            let (ham, target) = (calibration.ham, percent(rate));
            writeln!(
                out,
                "With 95% confidence it flags at most {target} of ham like these {ham} messages."
            )?;
        }
        let (word, flags) = (shell_word(&self.out), common.flags());
        match common.adoption(&self.out)? {
            Some(command) if promise.is_some() => writeln!(out, "To put it to use: {command}")?,
            Some(_) => writeln!(
                out,
                "It is unproven on your mail. See what it would change: phishd model try {word}{flags}"
            )?,
            None => {}
        }
        Ok(())
    }
}

/// For each message: its label, its score before and after the change, and how many it stands for.
pub type Scores = Vec<(Label, [f64; 2], f64)>;

/// Real mailboxes hold some phishing, which would raise the threshold and be learnt as ham.
pub fn list_suspects<'a>(
    out: &mut impl Write,
    ham: impl Iterator<Item = (f64, &'a str)>,
) -> Result<()> {
    for (rank, (score, origin)) in
        ham.k_largest_by(SUSPECTS, |a, b| a.0.total_cmp(&b.0)).enumerate()
    {
        if rank == 0 {
            writeln!(
                out,
                "Highest-scoring ham. Take out any that is phishing, and run this again:"
            )?;
        }
        writeln!(out, "  {} {}", Score::new(score), printable(origin))?;
    }
    Ok(())
}

/// Says how many of these scores of legitimate mail have no say in the threshold.
pub fn count_decided(out: &mut impl Write, ham: impl Iterator<Item = f64>) -> Result<()> {
    let count = ham.filter(|&score| is_decided(score)).count();
    if count > 0 {
        writeln!(
            out,
            "Left out of the threshold: {count} of the ham, which a decisive signal flags at any \
             threshold. `phishd scan --explain` says why; list honest senders under [site]."
        )?;
    }
    Ok(())
}

/// Says what the change gains and costs, and refuses one that has forgotten phishing.
pub fn judge(
    out: &mut impl Write,
    old: &Model,
    new: &Model,
    own: &Scores,
    is_stored: bool,
    min_catch_rate: f64,
) -> Result<()> {
    let carried = old.reference_scores().into_iter().zip(new.reference_scores());
    let carried: Scores =
        carried.map(|(before, after)| (Label::Phish, [before, after], 1.0)).collect();
    let thresholds = [old.threshold(), new.threshold()];
    writeln!(out, "{:<42} {:>8} {:>8}", "", "before", "after")?;
    writeln!(out, "{:<42} {:>8.4} {:>8.4}", "threshold", thresholds[0].get(), thresholds[1].get())?;
    let mut forgotten = None;
    for (what, label, scores) in [
        ("your ham flagged", Label::Ham, own),
        ("your phishing caught", Label::Phish, own),
        ("the model's held-out phishing caught", Label::Phish, &carried),
    ] {
        let chosen = || scores.iter().filter(|(own, ..)| *own == label);
        let total: f64 = chosen().map(|(.., weight)| weight).sum();
        let [before, after] = [0, 1].map(|side| {
            let flagged = chosen().filter(|(_, scores, _)| scores[side] > thresholds[side].get());
            flagged.fold(0.0, |sum, (.., weight)| sum + weight) / total
        });
        if total > 0.0 {
            let row = format!("{what} ({})", chosen().count());
            writeln!(out, "{row:<42} {:>7.2}% {:>7.2}%", 100.0 * before, 100.0 * after)?;
            // Reports, and slips in the labels, put more misses in the store than there are.
            let whole = if is_stored { before.max(old.catch_rate()) } else { before };
            let is_lost = after < before && after / before * whole < min_catch_rate;
            if label == Label::Phish && is_lost && chosen().count() >= MIN_WITNESSES {
                forgotten = Some(after);
            }
        }
    }
    if let Some(caught) = forgotten {
        bail!(
            "refusing a model that catches {} of phishing, under [monitor] min_catch_rate ({}). Take any \
             phishing out of the ham, raise --target, or adapt the model with `phishd train --base`",
            percent(caught),
            percent(min_catch_rate)
        );
    }
    Ok(())
}
