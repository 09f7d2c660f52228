//! `phishd diagnose`: the remedy, and the commands that apply it. Exits with 0 for any remedy.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use super::common::{Common, shell_word};
use super::labelled::{self, Mail};
use super::verify::Verify;
use crate::detector::Features;
use crate::drift::{self, Diagnosis, Goal, Remedy, Sources};
use crate::fitting::dataset;
use crate::mail::{json_line, printable};
use crate::pipeline::Setup;
use crate::postmaster::models;
use crate::postmaster::words::{self, count, rate};
use crate::settings::Settings;
use crate::stats::percent::percent;

#[derive(clap::Args)]
pub struct Args {
    /// Legitimate mail picked without a look at its score, in place of the stored evidence
    #[arg(long, value_name = "PATH", num_args = 1..)]
    ham: Vec<PathBuf>,
    /// Phishing from the same period [default: the model's held-out phishing]
    #[arg(long, value_name = "PATH", num_args = 1.., requires = "ham")]
    phish: Vec<PathBuf>,
    #[command(flatten)]
    verify: Verify,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(Serialize)]
struct Answer {
    #[serde(flatten)]
    diagnosis: Diagnosis,
    target: f64,
    sources: Sources,
    commands: Vec<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let setup = args.common.load()?;
    let (diagnosis, sources, goal) =
        if args.ham.is_empty() { models::diagnose(&setup)? } else { on_disk(&args, &setup)? };
    let commands = commands(&diagnosis, &args, &setup.settings)?;
    let (answer, mut out) =
        (Answer { diagnosis, target: goal.target, sources, commands }, io::stdout());
    if args.json {
        writeln!(out, "{}", json_line(&answer)?)?;
    } else {
        print(&mut out, &answer, goal)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn on_disk(args: &Args, setup: &Setup) -> Result<(Diagnosis, Sources, Goal)> {
    let mail = Mail::given(&args.ham, &args.phish, args.verify);
    let manifest = mail.manifest(&setup.settings)?;
    let (sample, goal) = (
        labelled::sample(&labelled::scores(&manifest, setup)?),
        Goal::of(&setup.model, &setup.settings.monitor),
    );
    let adapt = || {
        let samples =
            dataset::load(&manifest, |message| Features::of(message, &setup.site), || ())?;
        drift::adapt(&setup.model, &labelled::one_of_each(samples).0, None, goal.target, &|| ())
    };
    Ok((drift::prescribe(&setup.model, sample, None, goal, adapt), Sources::default(), goal))
}

fn commands(diagnosis: &Diagnosis, args: &Args, settings: &Settings) -> Result<Vec<String>> {
    let each = |flag, paths: &[PathBuf]| -> String {
        paths.iter().map(|path| format!(" --{flag} {}", shell_word(path))).collect()
    };
    let (flags, is_stored) = (args.common.flags(), args.ham.is_empty());
    let source = if is_stored {
        " --stored".to_owned()
    } else {
        let verify = if args.verify.verify { " --verify" } else { "" };
        each("ham", &args.ham) + &each("phish", &args.phish) + verify
    };
    let then_adopt = |make, file| -> Result<Vec<String>> {
        Ok([make].into_iter().chain(args.common.adoption(Path::new(file))?).collect())
    };
    Ok(match &diagnosis.remedy {
        Remedy::LabelMore { .. } if diagnosis.can_review => vec![format!("phishd review{flags}")],
        Remedy::Healthy
        | Remedy::LabelMore { .. }
        | Remedy::None
        | Remedy::Retrain { labels_needed: 1.. } => Vec::new(),
        Remedy::Allow { allow } => {
            // A sender chose these names, so none may pass for a flag.
            let rule = |sender| format!("phishd allow{flags} -- {}", shell_word(Path::new(sender)));
            allow.iter().map(rule).collect()
        }
        Remedy::Recalibrate { .. } => {
            let model = each("model", args.common.model.as_slice());
            let calibrate =
                format!("phishd calibrate{source} --out recalibrated.model{model}{flags}");
            then_adopt(calibrate, "recalibrated.model")?
        }
        Remedy::Retrain { .. } => {
            let base = settings.model_file().map_or("builtin".to_owned(), |file| shell_word(&file));
            let train = format!("phishd train --base {base}{source} --out retrained.model{flags}");
            then_adopt(train, "retrained.model")?
        }
    })
}

fn print(out: &mut impl Write, answer: &Answer, goal: Goal) -> io::Result<()> {
    let Answer { diagnosis, commands, .. } = answer;
    let headline = words::remedy(&diagnosis.remedy);
    writeln!(out, "{}: {}\n", console::style(headline).bold(), diagnosis.reason)?;
    let whose = if diagnosis.reference_phish { " that the model carries" } else { "" };
    writeln!(
        out,
        "Sample            {} legitimate, {} phishing{whose}",
        diagnosis.ham, diagnosis.phish
    )?;
    writeln!(out, "Target            {}", percent(goal.target))?;
    if diagnosis.ham > 0 {
        writeln!(out, "False alarms      {} for {}", rate(diagnosis.fpr), diagnosis.covers)?;
    }
    if let Some(auc) = diagnosis.auc {
        let (at_target, needed) = (rate(diagnosis.catch_at_target), percent(goal.min_catch_rate));
        let source = if diagnosis.is_scaled { ", by the model's held-out phishing" } else { "" };
        writeln!(out, "Caught now        {}{source}", rate(diagnosis.catch_now))?;
        writeln!(out, "Caught at target  {at_target}; {needed} is acceptable")?;
        writeln!(out, "AUC               {auc:.3}")?;
    }
    if let Remedy::Recalibrate { threshold } = diagnosis.remedy {
        let cost = 100.0 * (diagnosis.catch_now.estimate - diagnosis.catch_at_target.estimate);
        writeln!(out, "New threshold     {threshold:.4}, from {:.4}", goal.threshold)?;
        let word = if cost < 0.0 { "Gain" } else { "Cost" };
        writeln!(out, "{word}              {:.1} points of catch rate", cost.abs())?;
    }
    if let Some(checked) = &diagnosis.checked {
        let what = if matches!(diagnosis.remedy, Remedy::Recalibrate { .. }) {
            "With it   "
        } else {
            "Retrained "
        };
        writeln!(
            out,
            "{what}        {} false alarms, {} caught",
            rate(checked.fpr),
            rate(checked.caught)
        )?;
    }
    if matches!(diagnosis.remedy, Remedy::LabelMore { .. }) && commands.is_empty() {
        writeln!(out, "\nNo sample waits for a label, so this takes more mail.")?;
    }
    print_sources(out, &answer.sources)?;
    if !commands.is_empty() {
        writeln!(out, "\nRun:\n  {}", commands.join("\n  "))?;
    }
    Ok(())
}

fn print_sources(out: &mut impl Write, sources: &Sources) -> io::Result<()> {
    if sources.false_alarms > 0 {
        writeln!(out, "\nWhere {} come from:", count(sources.false_alarms, "likely false alarm"))?;
    }
    for own in &sources.senders {
        writeln!(
            out,
            "  {:>5}  {} ({} labelled)",
            own.false_alarms,
            printable(&own.sender),
            own.labelled
        )?;
    }
    sources
        .signals
        .iter()
        .try_for_each(|own| writeln!(out, "  {:>5}  signal {}", own.false_alarms, own.signal))
}
