//! `phishd feedback`: report delivered messages.
//!
//! Prints one word for each. Exits with 0 if all now have the label, and with 1 if any was unknown
//! or over a user's cap. The operator's `phish` also has later copies flagged.

use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use itertools::{Either, Itertools};
use serde_json::json;

use super::common::Common;
use crate::corpus::{self, Content, Label};
use crate::daemon::feedback;
use crate::drift::{self, Operator, Receipt};
use crate::mail::MAX_MESSAGE_BYTES;
use crate::mail::printable;
use crate::pipeline::{RecordId, Setup};
use crate::postmaster::waves::Labelling;
use crate::postmaster::words::count;
use crate::store::Location;

#[derive(clap::Args)]
pub struct Args {
    /// ham, phish, or spam for unwanted mail that may not be phishing
    #[arg(value_parser = drift::parse_label)]
    label: Label,
    /// Delivered messages, mailboxes, or ids from X-Phishd-Report [default: standard input]
    #[arg(value_name = "PATH|ID")]
    inputs: Vec<PathBuf>,
    /// Report for this mail user, through the daemon's feedback socket
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// The daemon's feedback socket; with this, no settings are read
    #[arg(long, value_name = "PATH")]
    socket: Option<PathBuf>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    common: Common,
}

enum Route {
    Socket { path: PathBuf, user: String },
    Store(Box<Direct>),
}

struct Direct {
    operator: Operator,
    setup: Setup,
    labelling: Labelling,
}

impl Direct {
    /// What it says goes to standard error, since scripts read the receipts.
    fn follow(mut self, label: Label) -> Result<()> {
        let (labelled, settings) = (&self.labelling.imprinted, &self.setup.settings.rules);
        if label == Label::Phish && self.labelling.unimprinted > 0 {
            eprintln!(
                "Copies of {} cannot be known: the history lacks them. Give the delivered file.",
                count(self.labelling.unimprinted, "message")
            );
        }
        if labelled.is_empty() {
            return Ok(());
        }
        let (added, removed) = self.labelling.follow(&mut self.operator, settings)?;
        match (label, &added[..]) {
            (Label::Phish, []) => eprintln!(
                "Copies cannot be told from genuine mail: it has no unfamiliar link, number, attachment or reply address."
            ),
            (Label::Phish, [rule]) => eprintln!(
                "Later copies are flagged for {} days, by rule {}. For those delivered: phishd retract {}",
                settings.wave_days,
                rule.number,
                labelled
                    .iter()
                    .find(|(_, own)| own.keys().next().is_some())
                    .map_or(labelled[0].0, |own| own.0)
            ),
            (Label::Phish, all) => eprintln!(
                "Later copies of {} are flagged for {} days.",
                count(all.len(), "lure"),
                settings.wave_days
            ),
            _ => removed.iter().for_each(|rule| {
                eprintln!("Removed rule {}, which flagged {}.", rule.number, rule.pattern)
            }),
        }
        Ok(())
    }
}

impl Route {
    /// The operator writes to the store. Whoever cannot open it is a user.
    fn choose(args: &Args) -> Result<Self> {
        let socket = |path| Self::Socket { path, user: args.user.clone().unwrap_or_default() };
        if let Some(path) = &args.socket {
            return Ok(socket(path.clone()));
        }
        let settings = args.common.settings()?;
        args.inputs
            .iter()
            .filter(|input| !is_id(input))
            .try_for_each(|path| settings.allow_mail_at(path))?;
        if args.user.is_some() || Location::of(&settings).is_private() {
            return Ok(socket(settings.feedback_socket()));
        }
        let operator = Operator::labelling(&settings)?;
        let setup = Setup::load(settings)?;
        Ok(Self::Store(Box::new(Direct { operator, setup, labelling: Labelling::new(args.label) })))
    }

    fn submit(&mut self, label: Label, input: &[u8]) -> Result<Receipt> {
        match self {
            Self::Socket { path, user } => feedback::report(path, label, user, input),
            Self::Store(direct) => direct.labelling.add(&mut direct.operator, input, &direct.setup),
        }
    }
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    if args.inputs.is_empty() {
        ensure!(!io::stdin().is_terminal(), "name a delivered message or its id, or pipe one in");
        args.inputs.push("-".into());
    }
    let mut route = Route::choose(&args)?;
    let outcome = submit_all(&args, &mut route);
    if let Route::Store(direct) = route {
        direct.follow(args.label)?;
    }
    outcome
}

fn submit_all(args: &Args, route: &mut Route) -> Result<ExitCode> {
    let mut inputs = args.inputs.iter().flat_map(|input| read(input)).multipeek();
    let is_single = inputs.peek().is_some() && inputs.peek().is_none();
    let (mut out, mut all_accepted) = (io::stdout().lock(), None);
    for input in inputs {
        let (source, bytes) = input?;
        let source = printable(&source);
        let receipt = route.submit(args.label, &bytes)?;
        *all_accepted.get_or_insert(true) &= receipt.is_accepted();
        let line = match () {
            () if args.json => {
                json!({ "receipt": receipt.to_string(), "source": source }).to_string()
            }
            () if is_single => receipt.to_string(),
            () => format!("{receipt}\t{source}"),
        };
        writeln!(out, "{line}")?;
    }
    let all_accepted = all_accepted.context("there is no message to report")?;
    Ok(if all_accepted { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn is_id(input: &Path) -> bool {
    input.to_string_lossy().parse::<RecordId>().is_ok()
}

/// Each message or id that an argument stands for, with its name.
fn read(input: &Path) -> impl Iterator<Item = Result<(String, Vec<u8>)>> + use<> {
    let name = input.to_string_lossy().into_owned();
    if name == "-" {
        return Either::Left([standard_input().map(|bytes| (name, bytes))].into_iter());
    }
    if is_id(input) {
        return Either::Left([Ok((name.clone(), name.into_bytes()))].into_iter());
    }
    Either::Right(corpus::read(input, &corpus::Options::default()).map(|item| {
        let item = item.context("neither an id from X-Phishd-Report nor readable mail")?;
        match item.content {
            Content::Raw(bytes) => Ok((item.source, bytes)),
            Content::Text { .. } => bail!("{}: a table has no X-Phishd-Report header", item.source),
        }
    }))
}

/// Reads to the end, so that the mail store at the other end never sees a broken pipe.
fn standard_input() -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::stdin().take(MAX_MESSAGE_BYTES as u64).read_to_end(&mut bytes)?;
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Ok(bytes)
}
