//! `phishd train`: a new model from labelled mail, or an existing one adapted to a site.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::change::{self, Product};
use super::common::{Common, named_model};
use super::labelled::{self, Mail};
use super::progress;
use crate::corpus::Label;
use crate::detector::{Features, Model};
use crate::drift::{self, Adaptation, Operator, Stored};
use crate::fitting::dataset::{self, Manifest, Sample};
use crate::fitting::train::{DEFAULT_TARGET, STEPS};
use crate::pipeline::{load_site, target_of};
use crate::settings::Settings;
use crate::stats::percent::percent;
use crate::stats::threshold::{samples_needed, share_above};

#[derive(clap::Args)]
pub struct Args {
    /// Adapt this model, "builtin" or a file, instead of starting afresh; ham alone is then enough
    #[arg(long, value_name = "MODEL")]
    base: Option<PathBuf>,
    #[command(flatten)]
    mail: Mail,
    /// Also use the monitor's stored mail: phishing, authenticated replies and ham that you labelled
    #[arg(long, requires = "base")]
    stored: bool,
    #[command(flatten)]
    product: Product,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let settings = args.common.settings()?;
    let site = load_site(&settings)?;
    let base = args.base.as_deref().map(|name| named_model(name, &settings)).transpose()?;
    let manifest = args.mail.manifest(&settings)?;
    let has_both =
        args.mail.manifest.is_some() || !(args.mail.ham.is_empty() || args.mail.phish.is_empty());
    ensure!(
        base.is_some() || has_both,
        "a new model takes --ham and --phish, or --manifest; with ham alone, add --base builtin"
    );
    ensure!(
        args.stored || !manifest.sources.is_empty(),
        "name your legitimate mail with --ham, or use --stored"
    );
    let samples = labelled::load(&manifest, |message| Features::of(message, &site))?;
    let out = &mut io::stdout().lock();
    let (model, promise) = match &base {
        Some(base) => {
            let stored =
                args.stored.then(|| Operator::reading(&settings)?.stored(&site)).transpose()?;
            let samples = dataset::without_tests(&manifest, samples);
            let target = args.product.target.unwrap_or(target_of(base, &settings.monitor));
            adapt(out, base, samples, stored.as_ref(), target, &settings)?
        }
        None => {
            let target =
                args.product.target.or(settings.monitor.target_fpr).unwrap_or(DEFAULT_TARGET);
            let model = afresh(out, &manifest, &samples, target)?;
            let promise = model.calibration().on_site.then_some(target);
            // A manifest's sources are corpora, and no site's mail.
            let is_corpus = args.mail.ham.is_empty() && args.mail.phish.is_empty();
            let digests = samples.iter().map(|sample| sample.value.digest());
            (if is_corpus { model } else { model.fitted_to(None, digests) }, promise)
        }
    };
    args.product.deliver(out, &model, promise, &args.common)?;
    Ok(ExitCode::SUCCESS)
}

fn afresh(
    out: &mut impl Write,
    manifest: &Manifest,
    samples: &[Sample<Features>],
    target: f64,
) -> Result<Model> {
    let bar = progress::bar(STEPS, "training");
    let fitted = dataset::fit(manifest, samples, target, &|| bar.inc(1))?;
    drop(bar);
    for label in [Label::Ham, Label::Phish] {
        let own = fitted.held_out.iter().filter(|(index, _)| samples[*index].label == label);
        let scores: Vec<f64> = own.map(|(_, score)| *score).collect();
        let flagged = percent(share_above(&scores, fitted.model.threshold().get()));
        writeln!(out, "Held out, {flagged} of {} {label} campaigns are flagged.", scores.len())?;
        change::count_decided(out, scores.into_iter().filter(|_| label == Label::Ham))?;
    }
    let ham = fitted.model.calibration().ham;
    if ham < samples_needed(target) {
        writeln!(out, "The threshold promises no rate: {}.", dataset::shortfall(ham, target))?;
    }
    Ok(fitted.model)
}

/// The model, and the rate that it promises.
fn adapt(
    out: &mut impl Write,
    base: &Model,
    samples: Vec<Sample<Features>>,
    stored: Option<&Stored>,
    target: f64,
    settings: &Settings,
) -> Result<(Model, Option<f64>)> {
    let (samples, copies) = labelled::one_of_each(samples);
    let bar = progress::bar(STEPS, "adapting");
    let Adaptation { model, scores, untaught, promise, .. } =
        drift::adapt(base, &samples, stored, target, &|| bar.inc(1))?;
    drop(bar);
    if untaught > 0 {
        writeln!(
            out,
            "Not fitted to {untaught} stored messages that are neither authenticated replies nor labelled by you; `phishd review` gives more."
        )?;
    }
    let ham = samples.iter().zip(&scores).filter(|(sample, _)| sample.label == Label::Ham);
    change::list_suspects(
        out,
        ham.map(|(sample, (_, [score, _], _))| (*score, sample.origin.as_str())),
    )?;
    let ham = scores.iter().filter(|(label, ..)| *label == Label::Ham);
    change::count_decided(out, ham.map(|(_, [score, _], _)| *score))?;
    if let Err(lacking) = promise {
        let target = percent(target);
        writeln!(
            out,
            "The threshold stays, and promises no rate: a target of {target} takes about {lacking} more legitimate messages."
        )?;
    }
    change::judge(out, base, &model, &scores, stored.is_some(), settings.monitor.min_catch_rate)?;
    if scores.iter().all(|(label, ..)| *label == Label::Ham) {
        writeln!(
            out,
            "Phishing that resembles your own mail may lose more than that; --phish measures it."
        )?;
    }
    Ok((model.clone().fitted_to(Some(&model), copies), promise.ok()))
}
