//! `phishd forget`: erases an address from the history.

use std::process::ExitCode;

use anyhow::Result;

use super::listing::Output;
use crate::policy::Who;
use crate::postmaster::history;
use crate::postmaster::words::count;
use crate::store::Blocking;

#[derive(clap::Args)]
pub struct Args {
    /// An address, or a domain with its subdomains
    #[arg(value_name = "ADDRESS")]
    who: Who,
    #[command(flatten)]
    output: Output,
}

pub fn run(Args { who, output }: Args) -> Result<ExitCode> {
    let mut store = Blocking::writing(&output.common.settings()?)?;
    let done = store.run(async |store| history::forget(store, &who).await)?;
    let (erased, trimmed, mut out) = (count(done.erased, "message"), done.trimmed, output.open());
    let lines = [
        format!(
            "Erased the history of {erased}, and took {who} from the recipients of {trimmed} more."
        ),
        "To keep new mail out too, add it to exclude under [history].".to_owned(),
    ];
    out.item(&done, lines)?;
    out.end(true)
}
