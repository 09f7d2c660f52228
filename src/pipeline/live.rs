//! What mail from the MTA gets in either direction: an imprint, and a summary for the history.

use super::context::Context;
use super::record::Record;
use super::setup::Setup;
use super::summary::{self, Summary};
use crate::detector::Outline;
use crate::mail::decode::as_sent;
use crate::mail::{Authentication, Dmarc, Message};
use crate::policy::{Imprint, Subject, Who};
use crate::senders::day;

impl Setup {
    /// The imprint of a delivered message, for one that the history does not have.
    pub fn imprint_of(&self, raw: &[u8]) -> Imprint {
        // A file's digest is of its lines as SMTP ends them.
        let message = Message::parse(&as_sent(raw));
        let (record, outline) = self.look(self.lens(), &message, Context::default());
        self.imprint(&message, &outline, &record)
    }

    /// What the history keeps of a message, unless the settings say otherwise.
    pub fn summary(
        &self,
        message: &Message,
        outline: &Outline,
        context: &Context,
    ) -> Option<Summary> {
        let settings = Some(&self.settings).filter(|settings| settings.keeps_history())?;
        let mut summary = Summary::of(message, outline, context, &self.host);
        let is_incoming = context.account.is_none();
        summary
            .recipients
            .retain(|address| !(is_incoming && settings.treatment(address).is_opted_out));
        let is_for_none = summary.recipients.is_empty() && !context.recipients.is_empty();
        let is_forged =
            context.authentication.as_ref().and_then(Authentication::dmarc) == Some(Dmarc::Fail);
        summary.without(|address| self.is_excluded(address), is_forged).filter(|_| !is_for_none)
    }

    /// Whether the settings keep this address out of the history.
    pub fn is_excluded(&self, address: &str) -> bool {
        let mailbox = Who::mailbox(address);
        let mut patterns = self.settings.history.exclude.iter();
        patterns.any(|pattern| pattern.matches(address) || pattern.matches(mailbox.as_str()))
    }

    pub(super) fn imprint(&self, message: &Message, outline: &Outline, record: &Record) -> Imprint {
        let knows = |name: &str| self.memory.read(|book| book.knows(name, day(record.id.at())));
        let sender = record.recalled.first().map(|(_, known)| known);
        Imprint::of(message, outline, record.is_aligned(), sender, knows)
    }

    pub(super) fn summarise(
        &self,
        record: &mut Record,
        message: &Message,
        outline: &Outline,
        imprint: Imprint,
    ) {
        let reasons = summary::list(record.reasons());
        let matched =
            record.decision.hit.as_ref().map(|hit| hit.matched.clone()).unwrap_or_default();
        let summary = self.summary(message, outline, &record.context);
        record.summary = summary.map(|own| Box::new(Summary { reasons, matched, ..own }));
        record.imprint = Some(Box::new(imprint));
    }
}

/// The message as rules see it.
pub(super) fn subject<'a>(
    Record { id, context, .. }: &'a Record,
    message: &'a Message,
    outline: &'a Outline,
    imprint: &'a Imprint,
    authentication: &'a Authentication,
) -> Subject<'a> {
    let letters = std::iter::once(message).chain(&message.attached);
    let readings = letters.flat_map(|letter| std::iter::once(letter).chain(&letter.readings));
    Subject {
        at: id.at(),
        from: message.from.iter().map(|from| &*from.address).collect(),
        is_sole: message.headers.sole_of(&message.from).is_some(),
        envelope_sender: &context.sender,
        client: context.client,
        authentication,
        links: readings.flat_map(|reading| &reading.links).chain(&outline.inner_links).collect(),
        imprint,
    }
}
