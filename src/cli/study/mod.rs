//! `phishd study`: the arguments that both studies take, and the choice between them.

mod fragility;
mod models;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Args {
    #[command(subcommand)]
    study: Option<Study>,
    #[command(flatten)]
    run: Option<Run>,
    #[command(flatten)]
    choice: fragility::Choice,
}

#[derive(clap::Subcommand)]
enum Study {
    /// How frozen detectors fare on corpora they never saw (the default)
    Fragility {
        #[command(flatten)]
        run: Run,
        #[command(flatten)]
        choice: fragility::Choice,
    },
    /// Compare fourteen models, within and across corpora
    Models(models::Args),
}

#[derive(clap::Args)]
pub struct Run {
    /// The directory with the corpora, as downloaded
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// Where to write report.html, results.csv and the figures
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// How many times to split the mail and train anew
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..=1000))]
    seeds: u64,
    /// The corpora to use, in place of the built-in list
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
}

impl Run {
    /// The manifest that the user named, or else the one whose text is `builtin`.
    fn manifest<T: DeserializeOwned>(&self, builtin: &str) -> Result<T> {
        let Some(path) = &self.manifest else { return Ok(toml::from_str(builtin)?) };
        let read =
            || -> Result<T> { Ok(toml::from_str(&encoding_rs::UTF_8.decode(&fs::read(path)?).0)?) };
        read().with_context(|| format!("cannot read {}", path.display()))
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    match args.study {
        Some(Study::Models(args)) => models::run(args),
        Some(Study::Fragility { run, choice }) => fragility::run(&run, &choice),
        None => fragility::run(&args.run.context("give --data and --out")?, &args.choice),
    }
}
