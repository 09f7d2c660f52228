//! Has each incoming message authenticated: by look-ups that start while it arrives or, with
//! `verify = false`, by what the site's verifiers have stamped on it.

use std::sync::Arc;

use super::scanner::{Lane, Scanner};
use crate::mail::limits::GLANCE_BYTES;
use crate::mail::{Arrival, Authentication, MAX_MESSAGE_BYTES};
use crate::milter::{Envelope, Mail};
use crate::pipeline::Setup;
use crate::policy::Skip;
use crate::senders::{Authenticator, Claims, Findings, Inquiry};
use crate::settings::Settings;

/// A longer header block is not read on a thread that serves connections.
const SHORT_HEADERS: usize = 32 << 10;

/// A connection's look-ups for the message in progress.
#[derive(Default)]
pub struct Underway {
    message: u64,
    /// Whether nothing more can start before the message ends.
    is_settled: bool,
    inquiry: Inquiry,
}

impl Underway {
    /// Starts what the part of the message that has arrived allows.
    pub fn follow(
        &mut self,
        mail: Option<&Mail>,
        authenticator: &Authenticator,
        settings: &Settings,
    ) {
        let Some(mail) = mail else { return *self = Self::default() };
        self.turn_to(mail);
        if self.is_settled || !settings.auth.verify {
            return;
        }
        self.is_settled = mail.header_bytes.is_some();
        let Mail { envelope, .. } = mail;
        let may_be_exempt =
            Skip::may_depend_on_recipients(settings) && envelope.recipients().next().is_none();
        if !may_be_exempt && Skip::of(envelope, settings).is_none() {
            self.read_short_headers(mail);
            authenticator.advance(&mut self.inquiry, Some((envelope, &settings.auth)));
        }
    }

    /// The findings for a message that has ended; `None` if phishd does not verify.
    pub async fn conclude(
        mut self,
        mail: &Arc<Mail>,
        authenticator: &Authenticator,
        scanner: &Scanner,
        settings: &Settings,
    ) -> Option<Findings> {
        if !settings.auth.verify {
            return None;
        }
        self.turn_to(mail);
        self.read_short_headers(mail);
        if self.inquiry.claims.is_none() {
            let mail = Arc::clone(mail);
            let read = move || Arc::new(Claims::of(&mail.content));
            let claims = scanner.run(Lane::Quick, scanner.deadline(), read).await;
            self.inquiry.claims = Some(claims.unwrap_or_default());
        }
        authenticator.advance(&mut self.inquiry, Some((&mail.envelope, &settings.auth)));
        Some(authenticator.conclude(self.inquiry).await)
    }

    fn turn_to(&mut self, mail: &Mail) {
        if self.message != mail.number {
            *self = Self { message: mail.number, ..Self::default() };
        }
    }

    fn read_short_headers(&mut self, mail: &Mail) {
        if self.inquiry.claims.is_none()
            && mail.header_bytes.is_some_and(|bytes| bytes <= SHORT_HEADERS)
        {
            self.inquiry.claims = Some(Arc::new(Claims::of(&mail.content)));
        }
    }
}

/// Work for a thread of `lane`. A first look does not hash a message that it reads only in part.
pub fn authentication(
    findings: Option<&Findings>,
    mail: &Mail,
    lane: Lane,
    setup: &Setup,
) -> Authentication {
    let Mail { envelope: Envelope { client, helo, sender, .. }, content, .. } = mail;
    let Some(findings) = findings else {
        return setup.site.stamped_on(content, Arrival::Smtp { client: *client, helo, sender });
    };
    let most = if matches!(lane, Lane::Quick) { GLANCE_BYTES } else { MAX_MESSAGE_BYTES };
    findings.authentication((content.offered() <= most.min(content.len())).then_some(content))
}
