//! The site's own mail to outsiders, and whether a person chose to write it.

use itertools::Itertools;

use super::key::domain_of;
use crate::detector::{Contact, Site, contact, own_accounts};
use crate::mail::domain::organisation;
use crate::mail::{Headers, Mailbox, Message};

/// A message to more people than this is a mailing, and the rest of them are not remembered.
const RECIPIENTS: usize = 100;

/// On outgoing mail, these show that a program wrote it or that it came in before it went out.
const NOT_BY_HAND: [&str; 9] = [
    "Delivered-To",
    "List-Id",
    "Resent-From",
    "X-Auto-Response-Suppress",
    "X-Forwarded-Message-Id",
    "X-Forwarded-To",
    "X-MS-Exchange-Inbox-Rules-Loop",
    "X-Phishd-Verdict",
    "X-Sieve",
];

#[derive(Clone, Debug)]
pub struct Sent {
    pub author: Contact,
    pub message_id: Option<String>,
    /// Also of a bounce or an out-of-office answer.
    pub is_reply: bool,
    /// False for automatic mail and forwards, which a stranger can make the site send.
    pub is_by_hand: bool,
    pub recipients: Vec<Contact>,
    /// The bank accounts that its author gives.
    pub accounts: Vec<String>,
}

impl Sent {
    /// `None` for others' mail, and for mail that stays at home.
    pub fn of(sender: &str, recipients: &[String], message: &Message, site: &Site) -> Option<Self> {
        Self::read(sender, recipients, message, site, false)
    }

    /// Some providers file a copy with its Return-Path.
    fn read(
        sender: &str,
        recipients: &[String],
        message: &Message,
        site: &Site,
        is_copy: bool,
    ) -> Option<Self> {
        let (sender, headers) = (bare(sender), &message.headers);
        let from = headers.mailboxes("From").into_iter().exactly_one().ok()?;
        let is_ours = site.owns(from.domain())
            || organisation(from.domain()) == organisation(domain_of(&sender));
        let is_automatic_answer = sender.is_empty() || headers.is_automatic_answer();
        let is_forward = headers.all("Subject").any(|subject| site.is_forward(&subject));
        let is_automatic = is_automatic_answer
            || is_passed_on(headers)
            || headers.has_value("Auto-Submitted", |value| !value.starts_with("no"))
            || headers.has_value("Precedence", |value| matches!(value, "bulk" | "junk" | "list"))
            || is_forward
            || !is_copy && headers.first("Return-Path").is_some();
        let named = addressees(headers);
        // Our own addresses are the ones that phishing forges most.
        let outsider = |address: &String| {
            let address = bare(address);
            let mailbox = named.iter().find(|mailbox| mailbox.address == address).cloned();
            let mailbox = mailbox.or_else(|| Mailbox::list(&address).into_iter().next())?;
            let is_outside = mailbox.domain() != from.domain() && !site.owns(mailbox.domain());
            contact(&mailbox, site).filter(|_| is_outside)
        };
        let recipients = recipients.iter().filter_map(outsider).take(RECIPIENTS).collect_vec();
        let sent = Self {
            author: contact(&from, site)?,
            message_id: headers.message_id(),
            is_reply: is_automatic_answer || !is_forward && !headers.ancestors().is_empty(),
            is_by_hand: !is_automatic,
            recipients,
            accounts: own_accounts(message, site),
        };
        (is_ours && !sent.recipients.is_empty()).then_some(sent)
    }

    /// A copy in a Sent folder, which has no envelope.
    pub fn of_copy(message: &Message, site: &Site) -> Option<Self> {
        let from = message.headers.mailboxes("From").into_iter().next()?;
        let recipients = addressees(&message.headers).into_iter().map(|mailbox| mailbox.address);
        Self::read(&from.address, &recipients.collect_vec(), message, site, true)
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        let contacts = self.recipients.iter().chain([&self.author]);
        let contacts = contacts.map(|contact| size_of::<Contact>() + 4 * contact.address.len());
        contacts.sum::<usize>() + self.message_id.as_ref().map_or(0, String::len)
    }
}

/// Whether outgoing mail shows that a program has passed it on, or wrote it as an answer.
pub fn is_passed_on(headers: &Headers) -> bool {
    headers.is_automatic_answer() || NOT_BY_HAND.iter().any(|name| headers.first(name).is_some())
}

fn addressees(headers: &Headers) -> Vec<Mailbox> {
    ["To", "Cc", "Bcc"].into_iter().flat_map(|field| headers.mailboxes(field)).collect()
}

pub fn bare(envelope_address: &str) -> String {
    envelope_address.trim().trim_matches(['<', '>']).to_lowercase()
}
