//! `phishd calibrate`: the same detector, with its threshold set on the operator's own mail.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::common::Common;
use super::labelled::{self, Change, Mail};
use crate::corpus::Label;
use crate::detector::dataset;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    mail: Mail,
    /// The false-positive rate to stay under, such as 0.005 or 0.5% [default: the monitor's target]
    #[arg(long, value_name = "RATE", value_parser = labelled::rate)]
    target: Option<f64>,
    /// Where to write the new model
    #[arg(long, value_name = "FILE", default_value = "calibrated.model")]
    out: PathBuf,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let settings = args.common.settings()?;
    let (old, site) = (
        settings.load_model()?,
        settings.load_site()?,
    );
    let target = args.target.unwrap_or(old.calibration().target_fpr);
    let manifest = args.mail.manifest()?;
    ensure!(!manifest.sources.is_empty(), "name your legitimate mail with --ham");
    let samples = labelled::load(&manifest, |message| old.assess(message, &site).score.get())?;
    let with = |label| samples.iter().filter(move |sample| sample.label == label);
    let new = old.with_calibration(dataset::calibrate(
        with(Label::Ham).map(|sample| (sample.campaign, sample.value)),
        target,
    )?);
    let out = &mut io::stdout().lock();
    labelled::list_suspects(
        out,
        with(Label::Ham).map(|sample| (sample.value, sample.origin.as_str())),
    )?;
    let [ham, phish] = [Label::Ham, Label::Phish]
        .map(|label| [(); 2].map(|()| with(label).map(|sample| sample.value).collect()));
    Change { old: &old, new: &new, ham, phish }.judge(out, 0.5)?;
    labelled::deliver(out, &new, &args.out, &args.common.flags())?;
    Ok(ExitCode::SUCCESS)
}
