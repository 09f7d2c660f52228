//! Where an answer would go. Fraud without links lives on this.

use super::{Findings, brands, identity};
use crate::detector::authors::is_list;
use crate::detector::facts::Facts;
use crate::detector::knowledge::Topic;
use crate::detector::party::Party;

signals! {
    REPLY_TO_ELSEWHERE = 0.7,
    REPLY_TO_FREE_MAIL = 2.0,
    CONTACT_ON_FREE_MAIL = 1.5,
    BUTTON_WRITES_MAIL = 1.5,
    RECIPIENTS_UNDISCLOSED = 1.5,
    CALLBACK_NUMBER = 2.0,
}

/// Addresses in the text that are looked up.
const MAX_ADDRESSES: usize = 8;

fn observe(facts: &Facts<'_>, found: &mut Findings) {
    let message = facts.message;
    let Some(from) = facts.from.first() else { return };
    let headers = &message.headers;
    let is_senders = |party: &Party| facts.senders().any(|sender| sender.is_related(party));
    for reply in facts
        .reply_to
        .iter()
        .take(4)
        .filter(|reply| reply.address != from.address && !reply.malformed)
    {
        let party = facts.parties.of(reply.domain());
        // A list may take replies itself, or pass them to the author whose From it replaced.
        if is_list(headers, from)
            || (is_list(headers, reply) && !party.is_free_mail())
            || facts.site.owns(&party.host)
        {
            continue;
        }
        if party.is_free_mail() {
            // Billing and shop services pass replies on to their customers.
            let is_relayed = facts.is_sent_for_a_customer() && !facts.leads_away();
            found.measure(
                REPLY_TO_FREE_MAIL,
                if is_relayed { 0.3 } else { 1.0 },
                format_args!("sends replies to another, free mailbox at {}", party.domain()),
            );
        } else if !is_senders(&party)
            && !facts
                .sender
                .as_deref()
                .is_some_and(|sender| sender.is_known() && !sender.is_free_mail())
        {
            found.flag(REPLY_TO_ELSEWHERE, format_args!("sends replies to {}", party.domain()));
        }
    }
    if message.headers.first("To").is_some_and(|to| to.to_lowercase().contains("undisclosed")) {
        found.flag(RECIPIENTS_UNDISCLOSED, "hides its recipients");
    }

    let is_other_free_mail = |address: &str| {
        !address.eq_ignore_ascii_case(&from.address)
            && facts.parties.of_address(address).is_free_mail()
    };
    let asks_for_mail = facts.mentions(Topic::Reply) + facts.mentions(Topic::AdvanceFee) > 0;
    if asks_for_mail && addresses(&message.text).take(MAX_ADDRESSES).any(is_other_free_mail) {
        found.flag(CONTACT_ON_FREE_MAIL, "asks you to write to another, free mailbox");
    }
    let is_unseen = |address: &String| {
        is_other_free_mail(address)
            && !message.text[..message.text.floor_char_boundary(20_000)]
                .to_lowercase()
                .contains(address)
    };
    if message.mail_links.iter().take(MAX_ADDRESSES).any(is_unseen) {
        found.flag(BUTTON_WRITES_MAIL, "has a button that writes to a free mailbox");
    }
    let is_bill = facts.mentions(Topic::Pay)
        + facts.mentions(Topic::Refund)
        + facts.mentions(Topic::SecurityAlert)
        > 0;
    let is_stranger = facts.sender.as_deref().is_none_or(Party::is_free_mail)
        || (!identity::owns_its_name(found)
            && found.has_any(&[
                brands::BRAND_IN_NAME,
                brands::BRAND_IN_SUBJECT,
                brands::BRAND_IN_TEXT,
            ]));
    if is_bill
        && is_stranger
        && facts.mentions(Topic::Call) > 0
        && has_phone_number(&facts.lead.words)
    {
        found.flag(CALLBACK_NUMBER, "gives a number to call about a charge");
    }
}

/// The addresses in `text`, apart from those that head a quotation.
fn addresses(text: &str) -> impl Iterator<Item = &str> {
    let is_edge = |next: char| !(next.is_ascii_alphanumeric() || "._-+".contains(next));
    memchr::memchr_iter(b'@', text.as_bytes()).take(200).filter_map(move |at| {
        let start = text[..at].trim_end_matches(|last| !is_edge(last)).len();
        let end = text[at + 1..].find(is_edge).map_or(text.len(), |length| at + 1 + length);
        (start < at && !text[end..].starts_with('>'))
            .then(|| text[start..end].trim_end_matches('.'))
    })
}

/// Ten to thirteen digits in neighbouring words.
fn has_phone_number(words: &[(&str, u64)]) -> bool {
    let runs =
        words.split(|(word, _)| !word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'o'));
    runs.into_iter()
        .any(|run| (10..=13).contains(&run.iter().map(|(word, _)| word.len()).sum::<usize>()))
}
