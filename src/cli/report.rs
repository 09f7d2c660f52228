//! `phishd report`: a period's figures, as one HTML file.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::listing::Output;
use crate::clock::local_date;
use crate::postmaster::moment;
use crate::postmaster::report::{self, Report};
use crate::replace::Draft;
use crate::store::Blocking;

#[derive(clap::Args)]
pub struct Args {
    /// A calendar month, such as 2027-01 [default: the last 30 days]
    #[arg(long, value_parser = moment::month, conflicts_with_all = ["since", "until"])]
    month: Option<(i64, i64)>,
    /// Its start: 7d, or a local date such as 2027-01-04
    #[arg(long, value_name = "WHEN", value_parser = moment::past)]
    since: Option<i64>,
    /// Its end, which it does not include [default: now]
    #[arg(long, value_name = "WHEN", value_parser = moment::past)]
    until: Option<i64>,
    /// The file to write [default: standard output if that is no terminal, else phishd-report-DATE.html]
    #[arg(long, short, value_name = "FILE", alias = "output")]
    out: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

pub fn run(Args { month, since, until, out, output }: Args) -> Result<ExitCode> {
    let (since, until) = report::period(month, since, until)?;
    let mut store = Blocking::reading(&output.common.settings()?)?;
    let report = store.run(async |store| Report::of(store, since, until).await)?;
    let named = || format!("phishd-report-{}.html", local_date(until - 1)).into();
    let file = out.or_else(|| (!output.json && io::stdout().is_terminal()).then(named));
    match file.filter(|file| file != "-") {
        Some(file) => {
            // It names people, so it is its owner's alone.
            let write = || {
                ensure!(!file.exists() || file.is_file(), "it is not an ordinary file");
                let mut draft = Draft::new(&file, 0o600)?;
                draft.file().write_all(report.html().as_bytes())?;
                Ok(draft.commit()?)
            };
            write().with_context(|| format!("cannot write {}", file.display()))?;
            eprintln!("Wrote {}", file.display());
        }
        None if !output.json => io::stdout().write_all(report.html().as_bytes())?,
        None => {}
    }
    let mut out = output.open();
    out.item(&report, [])?;
    out.end(true)
}
