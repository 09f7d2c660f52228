//! Where an answer would go, other than back to the sender.

use std::rc::Rc;

use crate::detector::authors::is_list;
use crate::detector::facts::Facts;
use crate::detector::knowledge::{List, Topic};
use crate::detector::party::Party;
use crate::mail::Mailbox;

/// Addresses in the text that are looked up.
const MAX_ADDRESSES: usize = 8;

#[derive(Default)]
pub struct Answers {
    /// The domains in Reply-To that are free mail or a stranger's.
    pub diverted_to: Vec<Rc<Party>>,
    pub hides_recipients: bool,
    /// Whether the text asks for mail to a free mailbox other than the sender's.
    pub has_free_contact: bool,
    /// Whether a link writes to such a mailbox without showing it.
    pub has_free_button: bool,
}

impl Answers {
    pub(super) fn of(facts: &Facts<'_>) -> Self {
        let (message, words) = (facts.message, &facts.knowledge.words);
        let Some(from) = facts.from.first() else { return Self::default() };
        let is_other_free_mail = |address: &str| {
            !address.eq_ignore_ascii_case(&from.address)
                && !facts.site.lists(&address.to_lowercase())
                && facts.parties.of_address(address).is_free_mail()
        };
        let is_unseen = |address: &String| {
            is_other_free_mail(address)
                && !message.text[..message.text.floor_char_boundary(20_000)]
                    .to_lowercase()
                    .contains(address)
        };
        let asks_for_mail = facts.mentions(Topic::Reply) + facts.mentions(Topic::AdvanceFee) > 0;
        let replies = facts.reply_to.iter().take(4);
        let to = message.headers.first("To");
        Self {
            diverted_to: replies.filter_map(|reply| diversion(facts, from, reply)).collect(),
            hides_recipients: to
                .is_some_and(|to| words.occur_in(List::HiddenRecipients, &to.to_lowercase())),
            has_free_contact: asks_for_mail
                && addresses(&message.text).take(MAX_ADDRESSES).any(is_other_free_mail),
            has_free_button: message.mail_links.iter().take(MAX_ADDRESSES).any(is_unseen),
        }
    }

    /// A service that writes for a customer has a reason to send answers there.
    pub fn are_suspect(&self, is_for_customer: bool) -> bool {
        let is_diverted =
            !self.diverted_to.is_empty() || self.has_free_contact || self.has_free_button;
        self.hides_recipients || (is_diverted && !is_for_customer)
    }
}

/// The domain of `reply`, unless the sender has a plain reason to take answers there.
fn diversion(facts: &Facts<'_>, from: &Mailbox, reply: &Mailbox) -> Option<Rc<Party>> {
    if reply.address == from.address || reply.malformed {
        return None;
    }
    let (headers, party) = (&facts.message.headers, facts.parties.of(reply.domain()));
    // A list may take replies itself, or pass them to the author whose From it replaced.
    if is_list(headers, from) || facts.site.owns(&party.host) || facts.site.lists(&reply.address) {
        return None;
    }

    let is_excused = !party.is_free_mail()
        && (is_list(headers, reply)
            || facts.senders().any(|sender| sender.is_related(&party))
            || facts.sender.as_deref().is_some_and(Party::is_known_firm));
    (!is_excused).then_some(party)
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
