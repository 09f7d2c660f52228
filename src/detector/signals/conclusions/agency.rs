//! Services that write for a customer: invoices, bookings, reviews and patient portals.
//!
//! The customer's name is in From, the address and the links are the service's, and answers go to the
//! customer. A thief can arrange the same, but gains no more by it than by going by his domain's name.

use super::claims::Claims;
use crate::detector::facts::Facts;
use crate::detector::knowledge::{List, Standing, Topic};
use crate::detector::party::Party;
use crate::detector::targets::Place;
use crate::mail::Mailbox;

/// How a service shows whom it writes for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Agency {
    /// Reply-To is made of the name in From.
    Answered,
    /// The mailbox is a machine's, and Reply-To is some other firm's or the text repeats the name.
    Named,
}

/// Frauds that borrow this shape, as they need an answer at another address.
const STORIES: [Topic; 5] =
    [Topic::AdvanceFee, Topic::Extortion, Topic::Crypto, Topic::JunkOffer, Topic::Mailbox];

pub(super) fn of(facts: &Facts<'_>, claims: &Claims) -> Option<Agency> {
    let ([from], Some(sender)) = (facts.from, facts.sender.as_deref()) else { return None };

    if !is_established(facts, sender)
        || facts.leads_away()
        || claims.in_address.is_some()
        || facts.is_named_as_staff()
        || STORIES.into_iter().map(|topic| facts.mentions(topic)).sum::<usize>() > 1
    {
        return None;
    }
    let name: Vec<&str> = facts.name.own_words().filter(|word| word.len() >= 4).collect();
    let is_service_link = |place| matches!(place, Place::Home | Place::Tracker);
    let is_linked = facts.targets.iter().any(|target| is_service_link(target.place));
    let is_machine = facts.knowledge.words.occur_in(List::MachineMailbox, from.local_part());
    if name.iter().any(|word| from.address.contains(word)) || claims.in_name.is_some() {
        return None;
    }
    let reply = facts
        .reply_to
        .first()
        .filter(|reply| !reply.malformed && !sender.is_related(&facts.parties.of(reply.domain())));
    let is_repeated = || {
        let text = || facts.subject.words.iter().chain(&facts.top().words).chain(&facts.tail.words);
        !name.is_empty() && name.iter().all(|own| text().any(|(word, _)| word == own))
    };
    match reply {
        Some(reply) if is_made_of(facts, reply, &name) && (is_linked || is_machine) => {
            Some(Agency::Answered)
        }
        Some(reply) if facts.parties.of(reply.domain()).is_free_mail() => None,
        _ if is_machine && facts.links_home() && (reply.is_some() || is_repeated()) => {
            Some(Agency::Named)
        }
        _ => None,
    }
}

fn is_established(facts: &Facts<'_>, sender: &Party) -> bool {
    let is_random = |label: &str| facts.knowledge.spelling.gibberish(label) > 0.5;
    sender.standing != Some(Standing::Abused)
        && !(sender.is_hosted || sender.is_free_mail())
        && !(is_random(sender.label()) || sender.subdomains().any(is_random))
}

/// Whether the part of `address` that its owner chose holds a word of `name`.
fn is_made_of(facts: &Facts<'_>, address: &Mailbox, name: &[&str]) -> bool {
    let party = facts.parties.of(address.domain());
    let chosen = if party.is_free_mail() { address.local_part() } else { party.label() };
    name.iter().any(|word| chosen.contains(word))
}
