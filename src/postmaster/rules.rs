//! Checks a new rule, and tells what it would have matched.

use std::net::IpAddr;

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use crate::detector::Site;
use crate::mail::{Alignment, Authentication, domain, is_public};
use crate::pipeline::{Setup, Summary};
use crate::policy::{Effect, Pattern, Proof, Rule, Who};
use crate::settings::Settings;
use crate::store::{Needle, Search, Store, StoredRecord};

/// The latest messages that a preview looks at, and those that it shows.
const MAX_COUNTED: usize = 10_000;
const SHOWN: usize = 10;
const MAX_NOTE_CHARACTERS: usize = 500;

/// A bare domain stands for the sender, unless it `is_link`.
pub fn pattern(text: &str, is_link: bool) -> Result<Pattern> {
    let looks_like_link = text.split('@').next().is_some_and(|start| start.contains("://"))
        || text.contains('/') && !text.contains('@');
    Ok(if is_link || looks_like_link {
        Pattern::Link(text.parse()?)
    } else {
        Pattern::Sender(text.parse()?)
    })
}

/// Refuses a rule that is wider than it looks.
pub fn check(rule: &Rule, Setup { site, settings, .. }: &Setup) -> Result<()> {
    ensure!(rule.is_live(rule.added), "the rule would have expired already; give a later time");
    ensure!(
        rule.note.chars().count() <= MAX_NOTE_CHARACTERS,
        "the note is over {MAX_NOTE_CHARACTERS} characters"
    );
    let (host, is_whole) = match &rule.pattern {
        Pattern::Sender(who) => (who.domain(), !who.is_address()),
        Pattern::Link(page) => (page.host(), page.is_host()),
        Pattern::Lure { .. } | Pattern::Account(_) => return Ok(()),
    };
    let is_allowed = rule.effect == Effect::Allow;
    let is_suffix = domain::suffix(host) == Some(host) && (is_allowed || !domain::is_shared(host));
    ensure!(!(is_whole && is_suffix), "anyone can get a name under {host}; give the whole domain");
    match (&rule.pattern, &rule.proof) {
        _ if !is_allowed => {}
        (Pattern::Sender(_), _) if is_whole && site.lends_addresses(host) => {
            bail!("anyone can send from {host}; allow one address there")
        }
        (Pattern::Sender(_), Proof::SignedBy(signer)) => ensure!(
            site.is_tenants_signature(signer, host),
            "{signer} may sign anyone's mail, and not only that of {host}"
        ),
        (Pattern::Sender(_), Proof::Client(client)) => ensure!(
            is_outside(*client, settings),
            "{client} is one of your own hosts, which passes on anyone's mail"
        ),
        (Pattern::Link(_), Proof::Aligned) => ensure!(
            !(is_whole && site.has_many_authors(host)),
            "the pages at {host} have many authors; give the whole link"
        ),
        (Pattern::Link(_), _) => bail!("--signed-by and --client are for a sender, not for a link"),
        _ => {}
    }
    Ok(())
}

/// A service that gives each customer an address of his own puts his name after a `+`.
pub(super) fn writes_for_customers(who: &Who, site: &Site) -> bool {
    site.sends_for_customers(who.domain()) && !who.as_str().contains('+')
}

pub(super) fn is_outside(client: IpAddr, settings: &Settings) -> bool {
    is_public(client) && !settings.auth.is_relay(client)
}

/// The incoming mail in the history that a rule would have matched.
#[derive(Default, Serialize)]
pub struct Preview {
    pub matched: usize,
    /// Those of them whose verdict was the opposite of the rule's.
    pub opposed: usize,
    /// Further messages in an allowed sender's name, which lack the proof.
    pub unproven: usize,
    /// Whether older mail was left uncounted.
    pub has_more: bool,
    pub latest: Vec<StoredRecord>,
}

pub async fn preview(store: &mut Store, rule: &Rule) -> Result<Preview> {
    let mut preview = Preview::default();
    let needle = match &rule.pattern {
        Pattern::Sender(who) => Needle::From(who.to_string()),
        Pattern::Link(page) => Needle::Link(page.host().to_owned()),
        Pattern::Lure { .. } | Pattern::Account(_) => return Ok(preview),
    };
    let needles = rule.to.iter().map(|to| Needle::To(to.to_string())).chain([needle]).collect();
    let (search, mut seen) =
        (Search { needles, direction: Some("incoming"), ..Search::default() }, 0);
    let take = |record: StoredRecord| {
        let is_allowed = rule.effect == Effect::Allow;
        let is_match = match (&rule.pattern, &record.summary) {
            (_, _) if record.score.is_none() => false,
            (Pattern::Sender(who), Some(own)) if is_allowed => {
                let is_proven = is_proven(&rule.proof, own);
                preview.unproven += usize::from(who.matches(&own.from) && !is_proven);
                who.matches(&own.from) && is_proven
            }
            (Pattern::Sender(who), Some(own)) => who.matches(&own.from) || who.matches(&own.sender),
            (Pattern::Link(page), _) => {
                page.is_host() || record.imprint.as_ref().is_some_and(|own| own.links_to(page))
            }
            _ => false,
        };
        if is_match {
            preview.matched += 1;
            preview.opposed += usize::from(record.is_flagged() == is_allowed);
            preview.latest.extend((preview.matched <= SHOWN).then_some(record));
        }
        seen += 1;
        preview.has_more = seen == MAX_COUNTED;
        !preview.has_more
    };
    store.for_each_record(&search, take).await?;
    Ok(preview)
}

fn is_proven(proof: &Proof, summary: &Summary) -> bool {
    let alignment = if summary.aligned { Alignment::Aligned } else { Alignment::Unaligned };
    let authentication =
        Authentication { alignment, signers: summary.signers.clone(), ..Authentication::default() };
    proof.is_given(&authentication, summary.client)
}

/// Gives the rule with its number, and the rules that it replaces.
pub async fn add(store: &mut Store, rule: Rule) -> Result<(Rule, Vec<Rule>)> {
    let (mut added, replaced) =
        store.change_rules(vec![rule.clone()], |old| rule.replaces(old)).await?;
    Ok((added.remove(0), replaced))
}

/// Removes all of them, or none if one is unknown.
pub async fn remove(store: &mut Store, numbers: &[i64]) -> Result<Vec<Rule>> {
    let rules = store.rules().await?;
    if let Some(unknown) =
        numbers.iter().find(|&&number| rules.iter().all(|rule| rule.number != number))
    {
        bail!("there is no rule {unknown}; phishd rules lists them");
    }
    Ok(store.change_rules(Vec::new(), |rule| numbers.contains(&rule.number)).await?.1)
}
