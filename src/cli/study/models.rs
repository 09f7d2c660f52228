//! `phishd study models`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use indicatif::HumanDuration;

use crate::cli::progress;
use crate::study::models::{Data, MANIFEST, Manifest, Options, Progress, Study, save_splits};

const BAR_STEPS: u64 = 1000;
/// A run estimated to be shorter than this, in seconds, gets its estimate in one line.
const LONG_RUN: f64 = 120.0;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: super::Run,
    #[command(flatten)]
    options: Options,
    /// Print how long the run would take, and stop
    #[arg(long)]
    estimate: bool,
    /// Also write each dataset's texts and splits, for use with other tools
    #[arg(long)]
    save_splits: bool,
}

pub fn run(Args { run, options, estimate, save_splits: with_splits }: Args) -> Result<ExitCode> {
    // Reading the corpora takes a while, so a model that this build lacks is refused first.
    options.kinds()?;
    let reading = progress::spinner("Reading the corpora");
    let manifest = run.manifest::<Manifest>(MANIFEST)?.checked()?;
    let data = Data::load(&manifest, &run.data, &options.datasets)?;
    drop(reading);
    data.notes.iter().for_each(|note| eprintln!("{note}"));
    if options.models.is_empty() && !cfg!(feature = "neural") {
        eprintln!(
            "The seven neural models are left out: they need a build with `--features neural`."
        );
    }
    let study = Study::plan(&data, &options, run.seeds, &run.out)?;
    if estimate {
        print!("{}", describe(&study, true));
        return Ok(ExitCode::SUCCESS);
    }
    eprint!("{}", describe(&study, false));
    if with_splits {
        save_splits(&data, run.seeds, &run.out)?;
    }

    let bar = progress::bar(BAR_STEPS, "");
    let findings = study.run(&|progress| match progress {
        Progress::Started { kind, dataset, seed } => {
            let fit = format!("{kind} on {dataset}, seed {}", seed + 1);
            if bar.is_hidden() && kind.is_neural() {
                eprintln!("{}% done; fitting {fit}", bar.position() * 100 / BAR_STEPS);
            }
            bar.set_message(fit);
        }
        Progress::Reached(share) => bar.set_position((share * BAR_STEPS as f64) as u64),
    })?;
    drop(bar);
    findings.save(&run.out)?;
    println!("{}Report: {}", findings.summary(), run.out.join("report.html").display());
    Ok(ExitCode::SUCCESS)
}

/// What is left to do and about how long it will take; by model for a long run or if `in_detail`.
fn describe(study: &Study, in_detail: bool) -> String {
    let (remaining, cores) = (study.remaining(), rayon::current_num_threads());
    let time =
        |effort: f64| HumanDuration(Duration::from_secs_f64((effort / cores as f64).max(1.0)));
    let fits: usize = remaining.values().map(|&(fits, _)| fits).sum();
    let effort: f64 = remaining.values().map(|&(_, effort)| effort).sum();
    let mut text = match study.fits() - fits {
        0 => String::new(),
        done => format!("Resuming: {done} of {} fits are already done.\n", study.fits()),
    };
    if fits > 0 {
        text += &format!(
            "Estimate: about {} on the CPU (threads: {cores}). Fits to do: {fits}.\n",
            time(effort)
        );
    }
    let is_long = effort / cores as f64 > LONG_RUN;
    for (kind, (_, effort)) in remaining.into_iter().filter(|_| in_detail || is_long) {
        text += &format!("  {kind:<11} {}\n", time(effort));
    }
    if is_long {
        text += "To shorten it, use --models, --datasets, --seeds, --limit, --epochs or --tokens.\n\
                 If it is interrupted, the same command resumes it.\n";
    }
    text
}
