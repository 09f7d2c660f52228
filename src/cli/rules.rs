//! `phishd rules`: lists the rules in force, or removes some.

use std::net::IpAddr;
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde::Serialize;

use super::listing::Output;
use crate::clock::now;
use crate::policy::{Effect, Pattern, Proof, Rule};
use crate::postmaster::{rules, words};
use crate::store::Blocking;

#[derive(clap::Args)]
pub struct Args {
    /// Remove the rules with these numbers. Removing a stolen account's ends its alert and its hold
    #[arg(long, value_name = "NUMBER", num_args = 1.., value_parser = number)]
    remove: Vec<i64>,
    #[command(flatten)]
    output: Output,
}

/// Also as headers and records name a rule: `allow-12`.
fn number(text: &str) -> Result<i64> {
    text.rsplit('-')
        .next()
        .and_then(|digits| digits.parse().ok())
        .context("give a number from phishd rules")
}

/// A rule as `--json` gives it.
#[derive(Serialize)]
pub struct Listed<'a> {
    number: Option<i64>,
    effect: Effect,
    /// `sender`, `link`, `lure` or `account`.
    kind: &'static str,
    pattern: &'a str,
    signed_by: Option<&'a str>,
    client: Option<IpAddr>,
    to: Option<&'a str>,
    added: i64,
    expires: Option<i64>,
    note: &'a str,
}

impl<'a> From<&'a Rule> for Listed<'a> {
    fn from(rule: &'a Rule) -> Self {
        let (kind, pattern) = match &rule.pattern {
            Pattern::Sender(who) => ("sender", who.as_str()),
            Pattern::Link(page) => ("link", page.as_str()),
            Pattern::Lure { id, .. } => ("lure", id.as_str()),
            Pattern::Account(name) => ("account", name.as_str()),
        };
        let (signed_by, client) = match &rule.proof {
            Proof::Aligned => (None, None),
            Proof::SignedBy(signer) => (Some(signer.as_str()), None),
            Proof::Client(client) => (None, Some(*client)),
        };
        let &Rule { effect, added, expires, .. } = rule;
        let (number, to) =
            (Some(rule.number).filter(|&own| own > 0), rule.to.as_ref().map(|to| to.as_str()));
        Self {
            number,
            effect,
            kind,
            pattern,
            signed_by,
            client,
            to,
            added,
            expires,
            note: &rule.note,
        }
    }
}

pub fn run(Args { remove, output }: Args) -> Result<ExitCode> {
    let (settings, mut out) = (output.common.settings()?, output.open());
    if !remove.is_empty() {
        for rule in
            Blocking::writing(&settings)?.run(async |store| rules::remove(store, &remove).await)?
        {
            out.item(
                &Listed::from(&rule),
                [format!("Removed rule {}: {}", rule.number, words::rule(&rule))],
            )?;
        }
        return out.end(true);
    }
    let mut all = Blocking::reading(&settings)?.run(async |store| store.rules().await)?;
    all.retain(|rule| rule.is_live(now()));
    for rule in &all {
        out.item(&Listed::from(rule), [format!("{:>4}  {}", rule.number, words::rule(rule))])?;
    }
    if all.is_empty() {
        out.say("There are no rules. phishd allow and phishd block add them.")?;
    }
    for path in &settings.rules.block_lists {
        out.say(format!("list  block the links in {}", path.display()))?;
    }
    out.end(true)
}
