//! Works out from one message the rule that lets its sender in, or keeps him out.

use anyhow::{Context, Result, bail, ensure};

use super::rules::{is_outside, writes_for_customers};
use crate::detector::is_named_after;
use crate::mail::{Dmarc, domain};
use crate::pipeline::{Setup, Summary};
use crate::policy::{Page, Pattern, Proof, Who};
use crate::store::StoredRecord;

pub enum Proposal {
    Safe(Who, Proof),
    /// No rule for its sender keeps forgers out.
    Unproven {
        /// In words.
        cause: String,
        /// The narrowest rule that is left. It should be for a while, and for these recipients only.
        offer: Option<(Pattern, Proof)>,
        to: Option<Who>,
    },
}

fn sender(record: &StoredRecord) -> Result<(Who, &Summary)> {
    ensure!(
        record.is_incoming(),
        "{} is outgoing mail, and rules are for incoming mail",
        record.id
    );
    let summary = record.summary.as_ref();
    let summary =
        summary.context("the history has no sender for that message; name the address instead")?;
    let who = summary.from.parse().ok().filter(Who::is_address);
    Ok((who.context("that message has no usable address in From")?, summary))
}

pub fn allowance(record: &StoredRecord, Setup { site, settings, .. }: &Setup) -> Result<Proposal> {
    let (who, summary) = sender(record)?;
    let is_service = writes_for_customers(&who, site);
    // A domain whose own policy disowns the message has not left its mail to another signer or host.
    let may_be_genuine = !is_service && record.dmarc != Some(Dmarc::Fail);
    let is_tenants =
        |signer: &&String| may_be_genuine && site.is_tenants_signature(signer, who.domain());
    let (cause, offer) = match (summary.signers.iter().find(is_tenants), summary.passed.first()) {
        _ if summary.aligned && !is_service => return Ok(Proposal::Safe(who, Proof::Aligned)),
        (Some(signer), _) if is_named_after(signer, who.domain()) => {
            return Ok(Proposal::Safe(who, Proof::SignedBy(signer.clone())));
        }
        (Some(signer), _) => (
            format!("{signer} has signed it, but does not bear the name of {}", who.domain()),
            Some((Pattern::Sender(who.clone()), Proof::SignedBy(signer.clone()))),
        ),
        _ if summary.aligned => {
            (format!("{who} writes for all customers of {}", who.domain()), None)
        }
        (_, Some(other)) => (
            format!(
                "nothing proves that it is from {who}: only {other} vouches for it, as it may for anyone"
            ),
            None,
        ),
        (_, None) => {
            let client = summary.client.filter(|&own| may_be_genuine && is_outside(own, settings));
            let offer = client
                .map(|client| (Pattern::Sender(who.clone()), Proof::Client(client.to_canonical())));
            (
                format!("nothing proves that it is from {who}, so anyone could send in that name"),
                offer,
            )
        }
    };
    let is_blamed = |host: &&String| {
        !site.has_many_authors(host)
            && summary.reasons.iter().any(|reason| reason.contains(domain::registrable(host)))
    };
    let link = summary.link_hosts.iter().find(is_blamed).and_then(|host| host.parse::<Page>().ok());
    let offer = offer.or(link.map(|page| (Pattern::Link(page), Proof::Aligned)));
    Ok(Proposal::Unproven {
        cause,
        offer,
        to: summary.recipients.first().and_then(|to| to.parse().ok()),
    })
}

/// Blocking a forged or a shared address would stop the mail of those who own it.
pub fn blockade(record: &StoredRecord, Setup { site, .. }: &Setup) -> Result<Who> {
    let (who, summary) = sender(record)?;
    let host = who.domain();
    let is_prey = record.dmarc == Some(Dmarc::Fail)
        || site.owns(host)
        || site.has_many_authors(host) && !site.lends_addresses(host);
    let cause = match () {
        () if writes_for_customers(&who, site) => {
            format!("{who} writes for all customers of {host}")
        }
        () if is_prey && !summary.aligned => format!("{who} may be forged"),
        () => return Ok(who),
    };
    bail!(
        "{cause}, and a block would stop genuine mail; to stop copies of this message: phishd feedback phish {}",
        record.id
    )
}
