//! `phishd train`: a new model from labelled mail, or an existing one adapted to a site.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::common::Common;
use super::labelled::{self, Mail};
use super::progress;
use crate::corpus::Label;
use crate::detector::train::{DEFAULT_TARGET, STEPS};
use crate::detector::{Features, dataset};
use crate::stats::threshold::share_above;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    mail: Mail,
    /// The false-positive rate to stay under, such as 0.005 or 0.5% [default: the monitor's target]
    #[arg(long, value_name = "RATE", value_parser = labelled::rate)]
    target: Option<f64>,
    /// Where to write the new model
    #[arg(long, value_name = "FILE", default_value = "trained.model")]
    out: PathBuf,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let site = args.common.settings()?.load_site()?;
    let manifest = args.mail.manifest()?;
    ensure!(!manifest.sources.is_empty(), "name the mail with --ham and --phish");
    let samples = labelled::load(&manifest, |message| Features::of(message, &site))?;
    let bar = progress::bar(STEPS, "training");
    let fitted =
        dataset::fit(&manifest, &samples, args.target.unwrap_or(DEFAULT_TARGET), &|| bar.inc(1))?;
    drop(bar);
    let out = &mut io::stdout().lock();
    for label in [Label::Ham, Label::Phish] {
        let scores: Vec<f64> = fitted
            .held_out
            .iter()
            .filter(|(index, _)| samples[*index].label == label)
            .map(|(_, score)| *score)
            .collect();
        writeln!(
            out,
            "{label} flagged when held out: {:.2}% of {}",
            100.0 * share_above(&scores, fitted.model.threshold().get()),
            scores.len()
        )?;
    }
    labelled::deliver(out, &fitted.model, &args.out, &args.common.flags())?;
    Ok(ExitCode::SUCCESS)
}
