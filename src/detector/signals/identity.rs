//! Whether the message's names agree. Honest senders go by the name of their domain or their
//! mailbox, and say where they lead; phishing uses whatever domain it could get.

use super::conclusions::{Agency, Conclusions, is_named_in_text};
use super::family::signals;
use super::notes::Notes;
use crate::detector::facts::Facts;
use crate::detector::names::{host_in, names};
use crate::detector::targets::Place;
use crate::mail::{Link, Mailbox, Origin};

signals! {
    ADDRESS_IN_NAME = 1.5,
    ADMINISTRATOR_NAME = 1.0,
    NAME_MATCHES_DOMAIN = -1.0,
    TEXT_NAMES_SENDER = -1.0,
    SENDER_UNMENTIONED = 0.7,
    NAME_UNRELATED = 0.7,
    THROWAWAY_DOMAIN = 1.5,
    NOTHING_AGREES = 1.5,
    SENT_FOR_CUSTOMER = -4.0,
}

fn observe(facts: &Facts<'_>, conclusions: &Conclusions<'_>, found: &mut Notes) {
    let Some(from) = facts.from.first() else { return };
    borrowed_roles(facts, from, found);

    let naming = &conclusions.naming;
    found.measure(NAME_MATCHES_DOMAIN, f32::from(naming.is_credited_for_name), "");
    found.measure(TEXT_NAMES_SENDER, f32::from(naming.is_credited_for_text), "");
    let is_known = facts.sender.as_deref().is_some_and(|sender| {
        sender.is_known_firm() || (facts.site.owns(&sender.host) && !facts.leads_away())
    });
    if naming.mentions_domain || is_known || facts.is_from_own_person() {
        return;
    }
    // This only takes back the blame for a name and a Reply-To that are not the domain's.
    let degree = conclusions.agency.map_or(0.0, |agency| match agency {
        Agency::Answered => 1.0,
        Agency::Named => 0.5,
    });
    found.measure(SENT_FOR_CUSTOMER, degree, "");
    if !naming.is_personal {
        found.flag(
            SENDER_UNMENTIONED,
            format_args!("sent from {}, which it never mentions", facts.origin()),
        );
        // A name in another script cannot be compared with an address.
        let is_comparable =
            facts.name.own_words().next().is_some() && facts.name.folded.text.is_ascii();
        if is_comparable && facts.author.is_none() {
            found.flag(NAME_UNRELATED, "has a sender's name that is unlike its address");
        }
    }
    unnamed_destination(facts, found);
}

/// Display names that pose as an address, or as the reader's own staff.
fn borrowed_roles(facts: &Facts<'_>, from: &Mailbox, found: &mut Notes) {
    let origin = facts.origin();
    if let Some(host) = host_in(&from.name).filter(|_| !facts.is_notification()) {
        let shown = facts.parties.of(&host);
        let is_linked = !facts.leads_away()
            && facts.targets.iter().any(|target| target.party.is_related(&shown));
        if !is_linked && !facts.senders().any(|sender| sender.is_related(&shown)) {
            found.flag(
                ADDRESS_IN_NAME,
                format_args!("shows {} as its sender, sent from {origin}", shown.domain()),
            );
        }
    }

    let is_entitled = facts
        .sender
        .as_deref()
        .is_some_and(|sender| facts.site.owns(&sender.host) || !sender.brands.is_empty());
    if facts.is_named_as_staff() && !is_entitled && !facts.message.is_report {
        found.flag(
            ADMINISTRATOR_NAME,
            format_args!("claims to be your administrator or staff, sent from {origin}"),
        );
    }
}

/// For a message that never names its sender: whether it also conceals where it leads.
fn unnamed_destination(facts: &Facts<'_>, found: &mut Notes) {
    let Some(main) = facts.main_target() else { return };
    let (origin, host) = (facts.origin(), &main.party.host);
    if main.is_written_out()
        || main.links.iter().all(|link| link.text.contains(host))
        || facts.site.owns(host)
    {
        return;
    }
    let is_enclosed = |link: &Link| matches!(link.origin, Origin::Attachment | Origin::QrCode);
    let is_named = || names(&facts.name, &main.party) || is_named_in_text(facts, &main.party);
    match main.place {
        _ if main.links.iter().all(is_enclosed) => {}
        Place::Home => found.flag(
            THROWAWAY_DOMAIN,
            format_args!("comes from and leads to {origin}, which it never names"),
        ),
        Place::Reputable => {}
        _ if facts.links_home() || is_named() => {}
        _ => {
            let degree = match main.place {
                Place::Form => 0.3,
                Place::Tracker => 0.5,
                _ => 1.0,
            };
            found.measure(
                NOTHING_AGREES,
                degree,
                format_args!("sent from {origin} and leads to {host}, and names neither"),
            );
        }
    }
}
