//! Gets one message judged in time: whole if a lane has room, and else by a first look.

use std::sync::Arc;

use super::scanner::{Lane, Scanner};
use super::verification;
use crate::clock::now;
use crate::detector::Outline;
use crate::drift::{Clues, Lot};
use crate::mail::{Limit, Message};
use crate::milter::Mail;
use crate::pipeline::{Context, Record, Setup};
use crate::policy::{Sending, Skip};
use crate::senders::{Findings, Sent};
use crate::store::StoredRecord;

pub enum Examined {
    Incoming(Record, Clues),
    /// With what it says of its account, and what the site remembers of it.
    Outgoing(Record, Option<Sending>, Option<Sent>),
    Exempt(Skip, Box<StoredRecord>),
}

/// All that the work on one message needs, for any thread.
pub struct Examination {
    pub mail: Arc<Mail>,
    pub setup: Arc<Setup>,
    pub context: Context,
    pub skip: Option<Skip>,
    pub findings: Option<Findings>,
    pub lot: Lot,
}

impl Examined {
    fn record(&self) -> Option<&Record> {
        match self {
            Self::Incoming(record, _) | Self::Outgoing(record, ..) => Some(record),
            Self::Exempt(..) => None,
        }
    }
}

impl Examination {
    pub async fn run(self: Arc<Self>, scanner: &Scanner) -> Examined {
        let scan = |lane, deadline, read: fn(&[u8]) -> Message| {
            let examination = Arc::clone(&self);
            scanner.run(lane, deadline, move || examination.work(lane, read))
        };
        let lane = Lane::for_size(self.mail.content.len());
        let whole = async |deadline| {
            let examined = scan(lane, deadline, Message::parse).await.ok();
            examined.filter(|whole| whole.record().is_none_or(|record| record.assessment.is_ok()))
        };
        let is_scored = matches!(self.skip, None | Some(Skip::Outgoing));
        let (has_room, deadline) = (scanner.has_room(lane), scanner.deadline());
        // The last fifth of the time is kept for a first look.
        if is_scored
            && has_room
            && let Some(whole) = whole(deadline - self.setup.settings.limits.scan / 5).await
        {
            return whole;
        }
        let first = match (scan(Lane::Quick, deadline, Message::glance).await, self.skip) {
            (Ok(first), _) => first,
            (Err(failure), None) => Examined::Incoming(
                self.setup.give_up(failure, self.context.clone()),
                Clues::default(),
            ),
            (Err(failure), Some(Skip::Outgoing)) => {
                Examined::Outgoing(self.setup.give_up(failure, self.context.clone()), None, None)
            }
            (Err(_), Some(skip)) => self.exempt(skip, &Message::default(), &self.context),
        };
        if !has_room && first.record().is_some_and(|record| record.limits.contains(&Limit::Busy)) {
            return whole(deadline).await.unwrap_or(first);
        }
        first
    }

    fn work(&self, lane: Lane, read: fn(&[u8]) -> Message) -> Examined {
        let Self { mail, setup, findings, .. } = self;
        let (mut skip, mut context) = (self.skip, self.context.clone());
        if skip.is_none() {
            let proof = verification::authentication(findings.as_ref(), mail, lane, setup);
            skip = Skip::of_sender(&mail.content, &proof, &setup.settings);
            context.authentication = Some(proof);
        }
        match skip {
            None => {
                let (record, message) = setup.receive(|| read(&mail.content), context);
                let clues = Clues::of(&record, &message, setup, self.lot);
                Examined::Incoming(record, clues)
            }
            Some(Skip::Outgoing) => {
                let is_logged_in = mail.envelope.login.is_some();
                let (record, message, sending) =
                    setup.send(|| read(&mail.content), context, is_logged_in);
                let Context { sender, recipients, .. } = &record.context;
                let sent = Sent::of(sender, recipients, &message, &setup.site);
                Examined::Outgoing(record, sending, sent)
            }
            Some(skip) if setup.settings.keeps_history() => {
                self.exempt(skip, &Message::glance(&mail.content), &context)
            }
            Some(skip) => self.exempt(skip, &Message::default(), &context),
        }
    }

    fn exempt(&self, skip: Skip, message: &Message, context: &Context) -> Examined {
        let setup = &self.setup;
        let (id, summary) = (
            setup.issuer.issue(now(), false),
            setup.summary(message, &Outline::default(), context),
        );
        Examined::Exempt(
            skip,
            Box::new(StoredRecord::exempt(id, context.queue_id.clone(), skip, summary)),
        )
    }
}
