//! Mail that arrives from the MTA. Besides its score, it meets the operator's rules and its recipients'
//! settings, and leaves a summary for the history.

use std::panic::{AssertUnwindSafe, catch_unwind};

use itertools::Itertools;

use super::context::Context;
use super::record::{Failure, Record};
use super::setup::{Lens, Setup};
use super::summary::{self, Summary};
use crate::detector::{Assessment, Outline, Verdict};
use crate::mail::{Alignment, Authentication, Dmarc, Limit, Link, Message, domain};
use crate::policy::{Case, Conditions, Decision, Ground, Imprint, Sending, Subject, Who};
use crate::senders::{day, domain_of, is_passed_on};

/// A threshold that was calibrated on incoming mail can be far too low for outgoing mail, which earns no
/// credit for its sender. This is about the built-in model's.
const OUTGOING_FLOOR: f64 = 0.7;

impl Setup {
    /// Reads an incoming message with `read`, and decides on it.
    pub fn receive(&self, read: impl FnOnce() -> Message, context: Context) -> (Record, Message) {
        self.guarded(read, context, |message, context| {
            let hosts =
                context.recipients.iter().map(|address| domain::to_ascii(domain_of(address)));
            let mut tenants = hosts.map(|host| self.site.tenant(&host)).unique().collect_vec();
            if tenants.is_empty() {
                tenants.push(None);
            }
            let site = self.site.of_tenants(&tenants);
            let lens = Lens { site: &site, ..self.lens() };
            let (mut record, outline) = self.look(lens, message, context);
            let imprint = self.imprint(message, &outline, &record);
            record.decision =
                self.decide(&record, message, &outline, &imprint, lens, tenants.len() > 1);
            self.summarise(&mut record, message, &outline, imprint);
            record
        })
    }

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
            let Some(is_flagged) = record
                .assessment
                .as_ref()
                .ok()
                .map(|own| own.verdict == Verdict::Phish && own.score.get() > OUTGOING_FLOOR)
            else {
                return record;
            };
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

    /// The imprint of a delivered message, for one that the history does not have.
    pub fn imprint_of(&self, raw: &[u8]) -> Imprint {
        // A file's digest is of its lines as SMTP ends them.
        let lines =
            raw.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
        let message = Message::parse(&lines.collect_vec().join(&b"\r\n"[..]));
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
        let is_excluded = |address: &str| {
            let mailbox = Who::mailbox(address);
            let mut patterns = settings.history.exclude.iter();
            patterns.any(|pattern| pattern.matches(address) || pattern.matches(mailbox.as_str()))
        };
        let is_forged =
            context.authentication.as_ref().and_then(Authentication::dmarc) == Some(Dmarc::Fail);
        summary.without(is_excluded, is_forged).filter(|_| !is_for_none)
    }

    fn guarded(
        &self,
        read: impl FnOnce() -> Message,
        context: Context,
        judge: impl FnOnce(&Message, Context) -> Record,
    ) -> (Record, Message) {
        let work = || {
            let message = read();
            (judge(&message, context.clone()), message)
        };
        catch_unwind(AssertUnwindSafe(work))
            .unwrap_or_else(|_| (self.give_up(Failure::Panic, context), Message::default()))
    }

    fn imprint(&self, message: &Message, outline: &Outline, record: &Record) -> Imprint {
        let knows = |name: &str| self.memory.read(|book| book.knows(name, day(record.id.at())));
        let sender = record.recalled.first().map(|(_, known)| known);
        Imprint::of(message, outline, record.is_aligned(), sender, knows)
    }

    fn summarise(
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
        record.history =
            summary.map(|own| Box::new((Summary { reasons, matched, ..own }, imprint)));
    }

    /// However many recipients it has, a message is scored twice more at most: without the links that
    /// are allowed, and without anyone's names. Its record keeps the first score.
    fn decide(
        &self,
        record: &Record,
        message: &Message,
        outline: &Outline,
        imprint: &Imprint,
        lens: Lens<'_>,
        has_several_tenants: bool,
    ) -> Decision {
        let Record {
            context: context @ Context { authentication: Some(proof), .. },
            assessment: Ok(first),
            ..
        } = record
        else {
            return record.decision.clone();
        };
        let (rules, lists) = (self.in_force.rules.load(), self.in_force.lists.load());
        let matches = rules.matches(&subject(record, message, outline, imprint, proof), &lists);
        let scopes = matches.scopes();
        let kind = |address: &&str| {
            let within = scopes.iter().map(|scope| scope.matches(address)).collect_vec();
            (self.settings.treatment(address), within)
        };
        let unnamed = (context.recipients.is_empty() || context.has_more_recipients).then_some("");
        let recipients = context.recipients.iter().map(String::as_str).chain(unnamed);
        let recipients = recipients.unique_by(kind).collect_vec();

        let is_flagged = first.verdict == Verdict::Phish;
        let again = |lens| self.assess(lens, message, proof).0;
        let mut lenient = recipients.clone();
        lenient.retain(|address| is_flagged && matches.allowed_link(address).is_some());
        let is_silenced = |link: &Link| rules.silences(link, &lenient, lens.at);
        let silenced =
            (!lenient.is_empty()).then(|| again(Lens { is_silenced: Some(&is_silenced), ..lens }));
        let nameless = (is_flagged && has_several_tenants).then(|| self.site.of_tenants(&[]));
        let nameless = nameless.as_deref().map(|site| again(Lens { site, ..lens }));

        let case = |address: &str, assessment: &Assessment| Case {
            judged: assessment.verdict,
            is_sure: self
                .settings
                .policy
                .sure_threshold
                .is_some_and(|sure| assessment.score.get() > sure),
            hit: matches.settling(address),
            treatment: self.settings.treatment(address),
        };
        let cases = recipients.iter().flat_map(|&address| {
            let own = match silenced.as_ref().filter(|_| lenient.contains(&address)) {
                Some(silenced) => {
                    let own = case(address, silenced);
                    let excuse =
                        || matches.allowed_link(address).filter(|_| own.judged == Verdict::Clean);
                    Case { hit: own.hit.clone().or_else(excuse), ..own }
                }
                None => case(address, first),
            };
            let for_others = nameless.as_ref().filter(|_| own.judged == Verdict::Phish);
            for_others.map(|nameless| case(address, nameless)).into_iter().chain([own])
        });
        let was_cut_short =
            proof.alignment == Alignment::Unknown || message.limits.contains(&Limit::Busy);
        let is_unverified = matches.is_unproven && was_cut_short;
        Decision::of(cases, Conditions { is_unverified, ..context.conditions })
    }
}

fn subject<'a>(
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
