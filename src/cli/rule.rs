//! `phishd allow` and `phishd block`: add a rule, and say what it would have matched. They ask nothing.
//! `allow ID` exits with 1, and adds nothing, if no rule for that sender would keep forgers out.

use std::net::IpAddr;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::listing::{Output, record_lines};
use super::rules::Listed;
use crate::clock::now;
use crate::pipeline::Setup;
use crate::policy::{Effect, Pattern, Proof, Rule, Who};
use crate::postmaster::history;
use crate::postmaster::moment;
use crate::postmaster::proposal::{self, Proposal};
use crate::postmaster::rules::{self};
use crate::postmaster::words;
use crate::settings::Domain;
use crate::store::{Blocking, Location, StoredRecord};

#[derive(clap::Args)]
pub struct Args {
    /// A sender's address or domain, a link such as https://example.org/page, or a message's id
    pattern: String,
    /// Take a bare domain for the host of links, and not for the sender
    #[arg(long)]
    link: bool,
    /// Only for this recipient or recipient domain
    #[arg(long, value_name = "WHO", alias = "recipient")]
    to: Option<Who>,
    /// End it after 2h or 7d, or at the end of today or of a date such as 2027-02-01
    #[arg(long, value_name = "WHEN", value_parser = moment::future, alias = "until")]
    expires: Option<i64>,
    /// Why, for whoever reads `phishd rules`
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    note: String,
    /// Only say what it would have matched
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct AllowArgs {
    #[command(flatten)]
    rule: Args,
    /// Also accept a DKIM signature of the sender's own tenancy, such as oakmere.onmicrosoft.com
    #[arg(long, value_name = "DOMAIN", value_parser = |text: &str| Domain::try_from(text.to_owned()))]
    signed_by: Option<Domain>,
    /// Also accept mail that this host delivers; it must be the sender's alone
    #[arg(
        long,
        value_name = "IP",
        conflicts_with = "signed_by",
        requires = "to",
        requires = "expires"
    )]
    client: Option<IpAddr>,
}

pub fn allow(AllowArgs { rule: args, signed_by, client }: AllowArgs) -> Result<ExitCode> {
    let setup = args.output.common.load()?;
    let given = signed_by.map(|signer| Proof::SignedBy(signer.0));
    let given = given.or(client.map(|client| Proof::Client(client.to_canonical())));
    let (pattern, proof) = match args.message(&setup)? {
        None => (rules::pattern(&args.pattern, args.link)?, Proof::Aligned),
        Some(record) => match proposal::allowance(&record, &setup)? {
            Proposal::Safe(who, proof) => (Pattern::Sender(who), proof),
            Proposal::Unproven { cause, offer, to } => return args.offer(&cause, offer, to),
        },
    };
    args.add(Effect::Allow, pattern, given.unwrap_or(proof), &setup)
}

pub fn block(args: Args) -> Result<ExitCode> {
    let setup = args.output.common.load()?;
    let pattern = match args.message(&setup)? {
        None => rules::pattern(&args.pattern, args.link)?,
        Some(record) => Pattern::Sender(proposal::blockade(&record, &setup)?),
    };
    args.add(Effect::Block, pattern, Proof::Aligned, &setup)
}

impl Args {
    /// The record, if the pattern can only be meant for an id.
    fn message(&self, setup: &Setup) -> Result<Option<StoredRecord>> {
        if self.link || history::id_in(&self.pattern).is_none() {
            return Ok(None);
        }
        Blocking::reading(&setup.settings)?
            .run(async |store| history::acted_on(store, &self.pattern).await.map(Some))
    }

    fn add(
        self,
        effect: Effect,
        pattern: Pattern,
        proof: Proof,
        setup @ Setup { settings, .. }: &Setup,
    ) -> Result<ExitCode> {
        let Self { to, expires, note, dry_run, output, .. } = self;
        let rule = Rule { proof, to, expires, note, ..Rule::new(effect, pattern, now()) };
        rules::check(&rule, setup)?;
        let has_history = settings.keeps_history();
        // Before any daemon has run there is no history, but a rule can wait for one.
        let is_first = Location::of(settings).is_missing() && output.common.state.is_none();
        let open = match () {
            () if dry_run => Blocking::reading,
            () if is_first || settings.state.is_dir() => Blocking::creating,
            () => Blocking::writing,
        };
        let ((rule, replaced), preview) = open(settings)?.run(async |store| {
            let preview = rules::preview(store, &rule).await?;
            Ok((if dry_run { (rule, Vec::new()) } else { rules::add(store, rule).await? }, preview))
        })?;
        let mut lines = vec![match dry_run {
            true => format!("Not added: {}", words::rule(&rule)),
            false => format!("Added rule {}: {}", rule.number, words::rule(&rule)),
        }];
        lines.extend(
            replaced
                .iter()
                .map(|old| format!("It replaces rule {}: {}", old.number, words::rule(old))),
        );
        lines.extend(words::cautions(&rule, setup));
        lines.push(match has_history {
            true => words::outcome(&rule, &preview),
            false => "The history is off, so what it would have matched is not known.".to_owned(),
        });
        lines.extend(preview.latest.iter().flat_map(record_lines));
        let replaced: Vec<_> = replaced.iter().map(|old| old.number).collect();
        let json = json!({ "added": !dry_run, "rule": Listed::from(&rule), "replaces": replaced, "history": preview });
        let mut out = output.open();
        out.item(&json, lines)?;
        out.end(true)
    }

    fn offer(
        &self,
        cause: &str,
        offer: Option<(Pattern, Proof)>,
        to: Option<Who>,
    ) -> Result<ExitCode> {
        let command = offer.and_then(|(pattern, proof)| {
            let mut words = match (pattern, proof) {
                (Pattern::Sender(who), Proof::Client(client)) => {
                    vec![who.to_string(), "--client".into(), client.to_string()]
                }
                (Pattern::Sender(who), Proof::SignedBy(signer)) => {
                    vec![who.to_string(), "--signed-by".into(), signer]
                }
                (Pattern::Link(page), _) => vec![format!("https://{page}")],
                _ => return None,
            };
            words.extend([
                "--to".into(),
                self.to.clone().or(to)?.to_string(),
                "--expires".into(),
                "7d".into(),
            ]);
            let words = shlex::try_join(words.iter().map(String::as_str)).ok()?;
            // An address that starts with a dash would be read as a flag.
            (!words.starts_with(['-', '\'']))
                .then(|| format!("phishd allow {words}{}", self.output.common.flags()))
        });
        let advice = match &command {
            Some(command) => format!(
                "Check that all of this is the sender's own. The narrowest safe rule is then:\n  {command}"
            ),
            None => "No safe rule covers it. If it is held, phishd release lets this one through."
                .to_owned(),
        };
        let lines = [format!("Nothing was added: {cause}.")]
            .into_iter()
            .chain(advice.lines().map(str::to_owned));
        let mut out = self.output.open();
        out.item(&json!({ "added": false, "cause": cause, "offer": command }), lines)?;
        out.end(false)
    }
}
