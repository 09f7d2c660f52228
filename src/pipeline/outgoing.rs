//! The site's own mail, scored for what it says of its account.

use super::context::Context;
use super::live::subject;
use super::record::Record;
use super::setup::{Lens, Setup};
use crate::detector::{Assessment, Verdict};
use crate::mail::{Authentication, Message};
use crate::policy::{Decision, Ground, Sending};
use crate::senders::is_passed_on;

/// A threshold that was calibrated on incoming mail can be far too low for outgoing mail, which earns no
/// credit for its sender. This is about the built-in model's.
const OUTGOING_FLOOR: f64 = 0.7;

impl Setup {
    /// Scores an outgoing message as a stranger's filter would, and says what that tells of its account:
    /// nothing, if it came in before it went out and no one logged in to send it.
    pub fn send(
        &self,
        read: impl FnOnce() -> Message,
        context: Context,
        is_logged_in: bool,
    ) -> (Record, Message, Option<Sending>) {
        let mut sending = None;
        let (record, message) = self.guarded(read, context, |message, mut context| {
            context.authentication = Some(Authentication::default());
            let site = self.site.elsewhere();
            let lens = Lens { site: &site, has_memory: false, ..self.lens() };
            let (mut record, outline) = self.look(lens, message, context);
            let is_automatic = record.context.sender.is_empty() || is_passed_on(&message.headers);
            let quotes = is_automatic
                || site.is_forward(&message.subject)
                || !message.attached.is_empty()
                || !message.headers.ancestors().is_empty();
            let Ok(Assessment { verdict, score, .. }) = record.assessment else { return record };
            let is_flagged = verdict == Verdict::Phish && score.get() > OUTGOING_FLOOR;
            let (imprint, proof) =
                (self.imprint(message, &outline, &record), Authentication::default());
            let (rules, lists) = (self.in_force.rules.load(), self.in_force.lists.load());
            let hit = rules
                .matches(&subject(&record, message, &outline, &imprint, &proof), &lists)
                .hazard("");
            let (kind, verdict, ground) = match is_flagged || hit.is_some() {
                true if quotes => (Sending::Forward, Verdict::Clean, Ground::Forward),
                true => (Sending::Phishing, Verdict::Phish, Ground::Outgoing),
                false => (Sending::Clean, Verdict::Clean, Ground::Outgoing),
            };
            sending = (is_logged_in || !is_automatic).then_some(kind);
            record.decision =
                Decision { hit: hit.filter(|_| !quotes), ..Decision::passing(verdict, ground) };
            self.summarise(&mut record, message, &outline, imprint);
            record
        });
        (record, message, sending)
    }
}
