//! `phishd study fragility`: runs the study and prints its main table.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::PossibleValuesParser;

use super::Run;
use crate::cli::progress;
use crate::stats::band::Band;
use crate::study::fragility::{Study, Summary, experiment_names, manifest};

#[derive(clap::Args)]
pub struct Choice {
    /// Run only these experiments, beside data and transfer
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(experiment_names()))]
    only: Vec<String>,
}

pub fn run(run: &Run, choice: &Choice) -> Result<ExitCode> {
    let reading = progress::spinner("Reading the corpora");
    let study = Study::load(run.manifest(manifest::BUILTIN)?, &run.data, &choice.only);
    reading.finish_and_clear();
    let study = study?;
    for message in study.missing() {
        eprintln!("phishd: {message}");
    }

    let bar = progress::bar(run.seeds * study.steps(), "Running the experiments");
    let summary = study.run(run.seeds, &run.out, || bar.inc(1));
    bar.finish_and_clear();
    print(&summary?, run)?;
    Ok(ExitCode::SUCCESS)
}

fn print(summary: &Summary, run: &Run) -> io::Result<()> {
    let mut out = io::stdout().lock();
    let seeds =
        if run.seeds == 1 { "one seed".into() } else { format!("means of {} seeds", run.seeds) };
    writeln!(
        out,
        "Trained on legacy mail, with the threshold frozen at 5% false positives ({seeds})\n"
    )?;
    let width = summary.datasets.iter().map(|name| name.chars().count()).fold(7, usize::max);
    writeln!(out, "{:21}{:width$}    AUC    FPR    FNR", "Detector", "Dataset")?;
    for (detector, measures) in &summary.detectors {
        for (index, (dataset, measures)) in summary.datasets.iter().zip(measures).enumerate() {
            let show =
                |band: Option<Band>| band.map_or("-".into(), |band| format!("{:.3}", band.mean));
            let [auc, fpr, fnr] = measures.map(show);
            let detector = if index == 0 { detector } else { "" };
            writeln!(out, "{detector:21}{dataset:width$}{auc:>7}{fpr:>7}{fnr:>7}")?;
        }
    }
    writeln!(out, "\n{}", summary.claims)?;
    writeln!(out, "Report: {}", run.out.join("report.html").display())
}
