//! `phishd learn`: fills the site's memory from mailboxes. Running it again changes nothing.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result, ensure};
use itertools::Itertools;
use serde::Serialize;
use strum::IntoStaticStr;

use super::common::Common;
use super::progress;
use crate::clock::{DAY, now};
use crate::corpus::{self, Content, Item, Shelf, batches};
use crate::detector::{Site, account, contact};
use crate::drift::Operator;
use crate::mail::{Headers, Mailbox, domain, printable};
use crate::pipeline::{Context, Setup};
use crate::senders::{Lesson, Memory, Sent};
use crate::store::Blocking;

/// Lessons wait in RAM until they can be taken in order of time. Past this many, the oldest go.
const MAX_LESSONS: usize = 300_000;

#[derive(clap::Args)]
pub struct Args {
    /// Maildirs, mboxes or folders of them, with their Sent and Junk folders
    #[arg(value_name = "PATH", required_unless_present_any = ["sent", "trust"])]
    paths: Vec<PathBuf>,
    /// Mail that your people sent, in folders that have another name than the usual ones
    #[arg(long, value_name = "PATH")]
    sent: Vec<PathBuf>,
    /// A domain, address or bank account that you have checked, and that is no imitation or change
    #[arg(long, value_name = "WHAT")]
    trust: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    common: Common,
}

/// What became of a message.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
enum Use {
    #[strum(to_string = "sent")]
    Sent,
    #[strum(to_string = "received and authenticated")]
    Authenticated,
    #[strum(to_string = "trusted at your word")]
    Trusted,
    #[strum(to_string = "junk, so that answers to it teach nothing")]
    Junk,
    #[strum(to_string = "passed over: no listed verifier passed the sender")]
    Unauthenticated,
    #[strum(to_string = "passed over: automatic, forwarded, or sent to no outsider")]
    NotByHand,
    #[strum(to_string = "passed over: no time of delivery or sending")]
    Undated,
    #[strum(to_string = "passed over: older than the memory keeps")]
    TooOld,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let setup = Setup { memory: Memory::loading().into(), ..args.common.load()? };
    ensure!(setup.settings.memory.enabled, "the memory is off; see `enabled` under [memory]");
    let paths = || args.paths.iter().chain(&args.sent);
    paths().try_for_each(|path| setup.settings.allow_mail_at(path))?;
    let trusted: Vec<_> = args.trust.iter().map(|what| trust(what, &setup.site)).try_collect()?;
    let mut operator = Operator::at(Blocking::creating(&setup.settings)?, &setup.settings);

    let (mut lessons, mut counts) = (BTreeMap::new(), BTreeMap::<Use, usize>::new());
    let (counter, mut failed) = (progress::spinner("reading"), false);
    let options =
        corpus::Options { received_only: true, with_sent_and_junk: true, ignore_labels: true };
    for path in paths().unique() {
        let read = |item| lesson(&item, path, args.sent.contains(path), &setup);
        batches::for_each(corpus::read(path, &options), read, |outcome| {
            match outcome {
                Ok(None) => {}
                Ok(Some((used, lesson))) => {
                    counter.inc(1);
                    *counts.entry(used).or_default() += 1;
                    lessons.extend(lesson.map(|(at, lesson)| ((at, counter.position()), lesson)));
                    if lessons.len() > MAX_LESSONS {
                        lessons.pop_first();
                    }
                }
                Err(error) => {
                    failed = true;
                    counter.suspend(|| eprintln!("phishd: {}", printable(&format!("{error:#}"))));
                }
            }
            Ok(())
        })?;
    }
    drop(counter);
    counts.extend((!trusted.is_empty()).then_some((Use::Trusted, trusted.len())));
    let trusted = trusted.into_iter().map(|lesson| (lesson, now()));
    ensure!(
        !counts.is_empty(),
        "found no mail in {}",
        paths().map(|path| path.display()).join(", ")
    );
    operator.teach(
        &setup.settings.memory,
        lessons.into_iter().map(|((at, _), lesson)| (lesson, at)).chain(trusted),
    )?;
    report(&counts, args.json, &setup)?;
    Ok(if failed { ExitCode::from(2) } else { ExitCode::SUCCESS })
}

fn trust(what: &str, site: &Site) -> Result<Lesson> {
    if let Some(account) = account(what) {
        return Ok(Lesson::TrustAccount(account));
    }
    let what = what.trim().trim_start_matches('@');
    let address = if what.contains('@') { what.to_owned() } else { format!("anyone@{what}") };
    let known = Mailbox::list(&address).first().and_then(|mailbox| contact(mailbox, site));
    let known = known
        .filter(|known| domain::suffix(&known.identity) != Some(&known.identity))
        .with_context(|| format!("\"{what}\" is no domain, address or bank account"))?;
    ensure!(
        what.contains('@') || !known.identity.contains('@'),
        "anyone can get an address at {what}; name the mailbox"
    );
    Ok(Lesson::Trust(known))
}

type Dated = (i64, Lesson);

/// `None` for trash or drafts that the user named.
fn lesson(item: &Item, root: &Path, is_sent: bool, setup: &Setup) -> Option<(Use, Option<Dated>)> {
    let shelf = if is_sent { Some(Shelf::Sent) } else { item.shelf(root) };
    let headers = match &item.content {
        Content::Raw(raw) => Headers::parse(raw),
        Content::Text { .. } => Headers::default(),
    };
    let at = match shelf {
        Some(Shelf::Trash | Shelf::Drafts) => return None,
        Some(Shelf::Sent) => headers.date(),
        // The sender chooses the Date header.
        _ => headers.received(),
    };
    // Most of a large mailbox is too old, and is not read any further.
    let oldest = now() - i64::from(setup.settings.memory.retention_days) * DAY;
    Some(match at.or_else(|| item.filed()) {
        None => (Use::Undated, None),
        Some(at) if at < oldest => (Use::TooOld, None),
        Some(at) => {
            let (used, lesson) = read(item, shelf, setup);
            (used, lesson.map(|lesson| (at.min(now()), lesson)))
        }
    })
}

fn read(item: &Item, shelf: Option<Shelf>, setup: &Setup) -> (Use, Option<Lesson>) {
    if shelf == Some(Shelf::Sent) {
        let sent = Sent::of_copy(&item.message(), &setup.site);
        let is_by_hand = sent.as_ref().is_some_and(|sent| sent.is_by_hand);
        return (if is_by_hand { Use::Sent } else { Use::NotByHand }, sent.map(Lesson::Sent));
    }
    let (mut record, _) = setup.process(|| item.message(), Context::default());
    let (is_aligned, is_flagged) = (record.is_aligned(), record.id.flagged());
    match record.take_lesson() {
        Some(Lesson::Received { traits, .. }) if shelf.is_some() => {
            (Use::Junk, Some(Lesson::Received { traits, is_aligned: false, is_flagged: true }))
        }
        lesson if is_aligned => (Use::Authenticated, lesson),
        lesson => (Use::Unauthenticated, lesson.filter(|_| is_flagged)),
    }
}

fn report(counts: &BTreeMap<Use, usize>, json: bool, setup: &Setup) -> Result<()> {
    let out = &mut io::stdout().lock();
    if json {
        return Ok(writeln!(out, "{}", serde_json::to_string(counts)?)?);
    }
    for (used, count) in counts {
        writeln!(out, "{count:>8} {}", <&str>::from(used))?;
    }
    if !(counts.contains_key(&Use::Sent) || counts.contains_key(&Use::Trusted)) {
        writeln!(
            out,
            "Without sent mail, no correspondent is learnt. Add the Sent folders, or name them with --sent."
        )?;
    }
    if counts.contains_key(&Use::Unauthenticated) && setup.settings.site.verifiers.is_empty() {
        writeln!(
            out,
            "Received mail counts once `verifiers` under [site] names the server that stamped it."
        )?;
    }
    Ok(())
}
