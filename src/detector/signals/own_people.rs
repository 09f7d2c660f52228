//! Claims to be one of the site's people. These need `people` in the `[site]` settings.

use super::conclusions::Conclusions;
use super::family::signals;
use super::notes::Notes;
use crate::detector::authors::list;
use crate::detector::facts::Facts;
use crate::detector::knowledge::Topic;
use crate::detector::party::Party;
use crate::detector::passage::Passage;
use crate::detector::people::Resemblance;
use crate::mail::fold::fold_words;
use crate::mail::{Alignment, DmarcPolicy, domain};

signals! {
    OWN_PERSON_IMPERSONATED = 6.0,
    OWN_PERSON_RESEMBLED = 2.0,
    OWN_PERSON_BORROWED_TO_ASK = 40.0,
    OWN_PERSON_AUTHENTICATED = -4.0,
}

fn observe(facts: &Facts<'_>, conclusions: &Conclusions<'_>, found: &mut Notes) {
    let (site, authentication) = (facts.site, facts.authentication);
    let Some(from) = facts.from.first().filter(|_| !site.settings.people.is_empty()) else {
        return;
    };
    if facts.is_from_own_person() {
        found.measure(OWN_PERSON_AUTHENTICATED, f32::from(authentication.is_aligned()), "");
        return;
    }
    // A client shows the mailbox where there is no name.
    let mailbox = fold_words(if from.name.is_empty() { from.local_part() } else { "" }, 8);
    let mailbox = Passage::new(&mailbox, facts.knowledge);
    let shown = if from.name.is_empty() { &mailbox } else { &facts.name };
    let Some(resemblance) = site.resemblance(shown).filter(|_| !facts.may_use_sites_names()) else {
        return;
    };
    let origin = facts.origin();
    let is_listed = site.lists(&from.address);
    let is_whole = resemblance == Resemblance::Whole && !from.name.is_empty() && !is_listed;
    found.flag(
        if is_whole { OWN_PERSON_IMPERSONATED } else { OWN_PERSON_RESEMBLED },
        format_args!("uses the name of one of your people, sent from {origin}"),
    );
    let is_excused = if is_listed {
        // The person's own domain may never authenticate its mail.
        authentication.policy == DmarcPolicy::Absent
            && !facts.sender.as_deref().is_some_and(Party::is_known)
    } else {
        speaks_for_itself(facts, conclusions, resemblance)
    };
    if !is_excused && !is_relayed(facts, conclusions) && conclusions.asks_for_something(facts) {
        found.flag(
            OWN_PERSON_BORROWED_TO_ASK,
            format_args!(
                "asks for something in the name of one of your people, sent from {origin}"
            ),
        );
    }
}

/// Whether a list has passed it on. Anyone can call himself a list, so one at the sender's own domain
/// must show in his name, or be one that the site writes to.
fn is_relayed(facts: &Facts<'_>, conclusions: &Conclusions<'_>) -> bool {
    let Some(list) = list(&facts.message.headers, facts.authentication) else { return false };
    let is_senders = domain::registrable(list.domain()) == facts.origin();
    facts.acquaintance.is_relayed && is_senders
        || conclusions.is_list_post(facts) && (!is_senders || facts.is_via())
}

/// A namesake writes as a member of another firm, and a service that is not listed signs as itself.
/// Whoever borrows a name wants the reader to overlook where the message is from.
fn speaks_for_itself(
    facts: &Facts<'_>,
    conclusions: &Conclusions<'_>,
    resemblance: Resemblance,
) -> bool {
    let Some(sender) = facts.sender.as_deref() else { return false };
    let is_like_site = facts.site.settings.domains.iter().any(|own| {
        let stem = domain::label(domain::registrable(own)).split('-').next().unwrap_or_default();
        sender.label().contains(stem)
    });
    let is_via = facts.is_via();
    let is_signed = |(word, _): &(&str, u64)| {
        word.len() > 5
            && sender.label().starts_with(word)
            && !facts.name.words.iter().any(|(own, _)| own == word)
    };
    let is_named = conclusions.naming.is_credited_for_text
        || (!sender.is_free_mail()
            && !facts.leads_away()
            && facts.lead.words.iter().any(is_signed))
        || (is_via && conclusions.naming.is_credited_for_name);
    // A domain that is made of the person's name is named by any signature.
    let is_made_of_name =
        !is_via && conclusions.naming.is_credited_for_name && resemblance == Resemblance::Whole;
    is_named
        && !(is_like_site || is_made_of_name || sender.is_cheap_name())
        && !conclusions.answers.are_suspect(conclusions.agency.is_some())
        && facts.authentication.alignment != Alignment::Unaligned
        && facts.mentions(Topic::BossRequest) < 2
}
