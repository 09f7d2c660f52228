//! From a whole message to the replies for the MTA, with its metrics and its one log line.
//!
//! Every failure that leaves not even a first look ends in the same place: the message passes, marked
//! `unscored`. The log holds nothing of a message's text or addresses.

use std::sync::Arc;
use std::time::Instant;

use arc_swap::ArcSwap;
use prometheus::proto::MetricFamily;
use tracing::field::display;

use super::accounts::AccountWatch;
use super::examination::{Examination, Examined};
use super::forgeries::Forgeries;
use super::metrics::Metrics;
use super::monitor::Monitor;
use super::replies;
use super::scanner::Scanner;
use super::verification::Underway;
use crate::drift::Status;
use crate::milter::{BufferPool, Mail, Reply};
use crate::pipeline::{Context, Record, RecordId, Setup};
use crate::policy::{self, Conditions, Decision, Ground, Skip};
use crate::senders::{Authenticator, Findings};
use crate::store::StoredRecord;
use crate::web;

/// As many as Postfix takes for one message. Any others get the site's own action.
const MAX_RECIPIENTS: usize = 1000;

/// What all connections share.
pub struct Filter {
    pub setup: Arc<ArcSwap<Setup>>,
    pub monitor: Monitor,
    pub metrics: Metrics,
    pub scanner: Scanner,
    pub authenticator: Authenticator,
    pub accounts: AccountWatch,
    pub buffers: Arc<BufferPool>,
}

impl Filter {
    /// Whether quarantine or reject has fallen back to headers.
    pub fn is_protecting(&self) -> bool {
        policy::falls_back(&self.setup.load().settings, self.monitor.is_confirmed())
    }

    /// The edits, then the final reply.
    pub async fn answer(&self, mail: Box<Mail>, underway: Underway) -> Vec<Reply> {
        // One message sees one version of the settings and the model, whatever reloads meanwhile.
        let (start, mail, setup) =
            (Instant::now(), Arc::<Mail>::from(mail), self.setup.load_full());
        let skip = Skip::of(&mail.envelope, &setup.settings);
        let forged =
            if skip == Some(Skip::Internal) { Forgeries::default() } else { Forgeries::of(&mail) };
        self.metrics.forged_headers.inc_by(forged.count());
        let findings = match skip {
            None => {
                underway.conclude(&mail, &self.authenticator, &self.scanner, &setup.settings).await
            }
            Some(_) => None,
        };
        let envelope = &mail.envelope;
        let mut recipients = envelope.recipients();
        let account = || envelope.login.as_ref().unwrap_or(&envelope.sender).to_lowercase();
        let context = Context {
            queue_id: loggable(&envelope.queue_id),
            client: envelope.client,
            sender: envelope.sender.clone(),
            recipients: recipients.by_ref().take(MAX_RECIPIENTS).collect(),
            has_more_recipients: recipients.next().is_some() || !envelope.has_all_recipients(),
            account: (skip == Some(Skip::Outgoing)).then(account),
            authentication: None,
            conditions: Conditions {
                is_flood: forged.is_flood() && skip.is_none(),
                is_starved: mail.content.starved(),
                is_protected: self.monitor.is_confirmed() && setup.settings.policy.protect,
                is_resolver_down: findings.as_ref().is_some_and(Findings::is_resolver_down),
                is_unverified: false,
            },
        };
        drop(recipients);
        if skip == Some(Skip::Internal) {
            self.note_skip(Skip::Internal, &mail, None, None);
            return vec![Reply::Continue];
        }
        let examination = Examination {
            mail: mail.clone(),
            setup: setup.clone(),
            context,
            skip,
            findings,
            lot: self.monitor.lot(),
        };
        let replies =
            |record: &Record| replies::of(record, &setup.settings.policy, mail.subject.as_deref());
        forged.before(match Arc::new(examination).run(&self.scanner).await {
            Examined::Incoming(record, clues) => {
                let seconds = start.elapsed().as_secs_f64();
                self.metrics.count(&record, seconds);
                log(&record, &mail, seconds);
                let replies = replies(&record);
                self.monitor.incoming(record, clues);
                replies
            }
            Examined::Outgoing(mut record, sending, sent) => {
                self.accounts.watch(&mut record, sending, &setup);
                sent.into_iter().for_each(|sent| self.monitor.outgoing(sent, record.id.at()));
                self.metrics
                    .outgoing
                    .with_label_values(&[<&str>::from(record.decision.verdict)])
                    .inc();
                self.note_skip(Skip::Outgoing, &mail, Some(record.id), Some(&record.decision));
                self.monitor.keep(StoredRecord::take(&mut record));
                if record.decision.action.withholds() {
                    replies(&record)
                } else {
                    vec![Reply::Continue]
                }
            }
            Examined::Exempt(skip, record) => {
                self.note_skip(skip, &mail, Some(record.id), None);
                self.monitor.keep(*record);
                vec![Reply::Continue]
            }
        })
    }

    /// Counts and logs mail that is not scored as incoming mail.
    fn note_skip(
        &self,
        skip: Skip,
        mail: &Mail,
        id: Option<RecordId>,
        outgoing: Option<&Decision>,
    ) {
        self.metrics.skipped.with_label_values(&[<&str>::from(skip)]).inc();
        tracing::info!(
            queue_id = %loggable(&mail.envelope.queue_id),
            client = mail.envelope.client.map(display),
            bytes = mail.content.offered(),
            skipped = %skip,
            id = id.map(display),
            outgoing = outgoing.map(|decision| display(decision.verdict)),
            held = outgoing.is_some_and(|decision| decision.action.withholds()).then_some(true),
            "message"
        );
    }
}

impl web::Service for Filter {
    fn setup(&self) -> Arc<Setup> {
        self.setup.load_full()
    }

    fn status(&self) -> Arc<Status> {
        self.monitor.status()
    }

    fn metrics(&self) -> Vec<MetricFamily> {
        self.metrics.buffered_bytes.set(self.buffers.used() as i64);
        self.metrics.protection_active.set(self.is_protecting().into());
        self.metrics.resolver_up.set((!self.authenticator.is_down()).into());
        self.metrics.gather()
    }

    fn is_scoring(&self) -> bool {
        !self.scanner.is_overloaded()
    }
}

fn log(record: &Record, mail: &Mail, seconds: f64) {
    let Record { id, context: Context { queue_id, .. }, decision, .. } = record;
    let (client, bytes, verdict) =
        (mail.envelope.client.map(display), mail.content.offered(), decision.verdict);
    let limits = record.limit_names();
    match &record.assessment {
        Err(cause) => tracing::warn!(%queue_id, %id, client, bytes, %verdict, %cause, "message"),
        Ok(assessment) => tracing::info!(
            %queue_id,
            %id,
            client,
            bytes,
            %verdict,
            score = %assessment.score,
            action = %decision.action,
            rule = decision.hit.as_ref().map(|hit| display(&hit.name)),
            dmarc = record.dmarc().map(display),
            resolver_down = (decision.ground == Ground::Resolver).then_some(true),
            protection = (decision.ground == Ground::Protection).then_some(true),
            limits = (!limits.is_empty()).then(|| display(limits.join(","))),
            ms = %format_args!("{:.1}", seconds * 1e3),
            "message"
        ),
    }
}

/// Both MTAs make queue ids of letters and digits, and write NOQUEUE where there is none.
fn loggable(queue_id: &str) -> String {
    match queue_id {
        "" => "NOQUEUE".to_owned(),
        _ => queue_id.chars().filter(char::is_ascii_alphanumeric).take(64).collect(),
    }
}
