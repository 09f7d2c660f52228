//! Gets one message judged in time: whole if a lane has room, and else by a quick look.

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
#[derive(Clone)]
pub struct Examination {
    pub mail: Arc<Mail>,
    pub setup: Arc<Setup>,
    pub context: Context,
    pub skip: Option<Skip>,
    pub findings: Option<Arc<Findings>>,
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
    pub async fn run(self, scanner: &Scanner) -> Examined {
        let scan = |lane, deadline, read: fn(&[u8]) -> Message| {
            let examination = self.clone();
            scanner.run(lane, deadline, move || examination.work(lane, read))
        };
        let lane = Lane::for_size(self.mail.content.len());
        let whole = async |deadline| {
            let examined = scan(lane, deadline, Message::parse).await.ok();
            examined.filter(|whole| whole.record().is_none_or(|record| record.assessment.is_ok()))
        };
        let is_scored = matches!(self.skip, None | Some(Skip::Outgoing));
        let (has_room, deadline) = (scanner.has_room(lane), scanner.deadline());
        // The last fifth of the time is kept for a quick look.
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
            (Err(_), Some(skip)) => self.exempt(skip, &Message::default()),
        };
        if !has_room && first.record().is_some_and(|record| record.limits.contains(&Limit::Busy)) {
            return whole(deadline).await.unwrap_or(first);
        }
        first
    }

    fn work(mut self, lane: Lane, read: fn(&[u8]) -> Message) -> Examined {
        let (mail, setup) = (self.mail.clone(), self.setup.clone());
        if self.skip.is_none() {
            let proof = verification::authentication(self.findings.as_deref(), &mail, lane, &setup);
            self.skip = Skip::of_sender(&mail.content, &proof, &setup.settings);
            self.context.authentication = Some(proof);
        }
        match self.skip {
            None => {
                let (record, message) = setup.receive(|| read(&mail.content), self.context);
                let clues = Clues::of(&record, &message, &setup, self.lot);
                Examined::Incoming(record, clues)
            }
            Some(Skip::Outgoing) => {
                let is_logged_in = mail.envelope.login.is_some();
                let (record, message, sending) =
                    setup.send(|| read(&mail.content), self.context, is_logged_in);
                let Context { sender, recipients, .. } = &record.context;
                let sent = Sent::of(sender, recipients, &message, &setup.site);
                Examined::Outgoing(record, sending, sent)
            }
            Some(skip) if setup.settings.keeps_history() => {
                self.exempt(skip, &Message::glance(&mail.content))
            }
            Some(skip) => self.exempt(skip, &Message::default()),
        }
    }

    fn exempt(&self, skip: Skip, message: &Message) -> Examined {
        let Self { setup, context, .. } = self;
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
