//! `phishd evaluate`: how much of each labelled source a model flags.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result, ensure};

use super::common::Common;
use super::labelled::{self, Mail};
use super::progress;
use super::replay::{self, Arrival};
use crate::corpus::Label;
use crate::detector::{Features, Score};
use crate::fitting::dataset::evaluation::{self, Evaluation, Judged};
use crate::fitting::dataset::{self, Manifest, Sample};
use crate::fitting::recorded;
use crate::mail::printable;
use crate::pipeline::{Context, Record, Setup};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    mail: Mail,
    /// Score each training source with a model trained and calibrated without its family
    #[arg(long, conflicts_with = "model")]
    cross_validate: bool,
    /// Score each message with the DKIM, SPF and DMARC results that its collector recorded
    #[arg(long)]
    authentication: bool,
    #[command(flatten)]
    replay: replay::Args,
    /// Also list the flagged ham and missed phishing of the sources whose names contain this
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = "", conflicts_with = "json")]
    errors: Option<String>,
    /// Write each message's source, label, campaign, score and threshold here, one JSON object a line
    #[arg(long, value_name = "FILE")]
    scores: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let setup = args.common.load()?;
    let model = &setup.model;
    let manifest = args.mail.manifest(&setup.settings)?;
    ensure!(!manifest.sources.is_empty(), "name the mail with --ham, --phish or --manifest");
    let samples = judge(&args, &manifest, &setup)?;
    let evaluation = evaluation::evaluate(&manifest, &samples);
    if let Some(path) = &args.scores {
        setup
            .settings
            .touching(path, || write_scores(path, &manifest, &samples))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let out = &mut io::stdout().lock();
    if args.json {
        writeln!(out, "{}", serde_json::to_string(&evaluation)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    print(out, &evaluation)?;
    args.replay.explain(out)?;
    if !args.cross_validate {
        writeln!(
            out,
            "Model {}, threshold {}. Figures for mail that it was trained on flatter it.",
            model.id(),
            model.threshold()
        )?;
    }
    for sample in &samples {
        let is_error = sample.label != Label::Spam
            && sample.value.is_flagged() != (sample.label == Label::Phish);
        let is_asked_for =
            |name: &String| evaluation::reported_as(&manifest, &samples, sample).contains(name);
        if is_error && args.errors.as_ref().is_some_and(is_asked_for) {
            writeln!(
                out,
                "{:<5} {} {}",
                sample.label,
                Score::new(sample.value.score),
                printable(&sample.origin)
            )?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// What is kept of one message.
#[derive(Default)]
struct Scored {
    judged: Judged,
    /// Only to cross-validate: its features for training, and those with its context.
    own: Features,
    replayed: Option<Features>,
}

fn judge(args: &Args, manifest: &Manifest, setup: &Setup) -> Result<Vec<Sample<Judged>>> {
    let has_context = args.authentication || args.replay.replay;
    let note = |scored: &mut Scored, record: Record| {
        let (score, threshold) = (record.score().unwrap_or_default().get(), record.threshold.get());
        scored.judged = Judged { score, threshold, is_known: record.is_from_known_sender() };
        let assessment = record.assessment.ok().filter(|_| args.cross_validate);
        scored.replayed = assessment.map(|assessment| assessment.features);
    };
    let mut samples = labelled::load(manifest, |message| {
        let mut scored = Scored::default();
        if args.cross_validate {
            scored.own = Features::of(message, &setup.site);
        }
        let arrival = args.replay.replay.then(|| Arrival::of(message)).flatten();
        if arrival.is_none() && (has_context || !args.cross_validate) {
            let authentication = has_context.then(|| recorded::authentication(&message.headers));
            note(
                &mut scored,
                setup.judge(message, Context { authentication, ..Context::default() }),
            );
        }
        (scored, arrival)
    })?;
    args.replay.run(setup, &mut samples, note)?;
    let (mut judged, mut replayed) = (Vec::new(), Vec::new());
    let mut apart = |(scored, _): (Scored, _)| {
        judged.push(scored.judged);
        replayed.push(scored.replayed);
        scored.own
    };
    let samples: Vec<_> = samples.into_iter().map(|sample| sample.map(&mut apart)).collect();
    if args.cross_validate {
        let bar = progress::bar(dataset::CROSS_VALIDATION_STEPS, "training");
        let target = setup.model.calibration().target_fpr;
        let held_out =
            dataset::cross_validate(manifest, &samples, &replayed, target, &|| bar.inc(1))?;
        for (judged, held_out) in judged.iter_mut().zip(held_out) {
            *judged = Judged { is_known: judged.is_known, ..held_out };
        }
    }
    Ok(samples.into_iter().zip(judged).map(|(sample, judged)| sample.map(|_| judged)).collect())
}

fn write_scores(path: &Path, manifest: &Manifest, samples: &[Sample<Judged>]) -> io::Result<()> {
    let mut file = io::BufWriter::new(std::fs::File::create(path)?);
    for sample in samples {
        let source = evaluation::reported_as(manifest, samples, sample);
        let Sample { origin, label, campaign, value: Judged { score, threshold, .. }, .. } = sample;
        let line = serde_json::json!({
            "source": source, "origin": origin, "label": label, "campaign": campaign,
            "score": score, "threshold": threshold,
        });
        writeln!(file, "{line}")?;
    }
    file.flush()
}

fn print(out: &mut impl Write, evaluation: &Evaluation) -> io::Result<()> {
    let rates = || evaluation.sources.iter().chain(&evaluation.totals);
    let width = rates()
        .map(|rate| rate.source.chars().count())
        .max()
        .unwrap_or_default()
        .max("source".len());
    writeln!(
        out,
        "{:<width$}  label  messages  campaigns  flagged     rate  95% interval",
        "source"
    )?;
    for (index, rate) in rates().enumerate() {
        let gap = if index == evaluation.sources.len() { "\n" } else { "" };
        let [share, low, high] = [rate.rate, rate.low, rate.high].map(|share| 100.0 * share);
        writeln!(
            out,
            "{gap}{:<width$}  {:<5}  {:>8}  {:>9}  {:>7}  {share:>6.2}%  {low:.2} to {high:.2}",
            printable(&rate.source),
            rate.label,
            rate.messages,
            rate.campaigns,
            rate.flagged
        )?;
    }
    evaluation.auc.map_or(Ok(()), |auc| writeln!(out, "AUC {auc:.4}"))
}
