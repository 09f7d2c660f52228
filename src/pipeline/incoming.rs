//! Incoming mail. Besides its score, it meets the operator's rules and its recipients' settings.

use itertools::Itertools;

use super::context::Context;
use super::live::subject;
use super::record::Record;
use super::setup::{Lens, Setup};
use crate::clock::now;
use crate::detector::{Assessment, Outline, Verdict};
use crate::mail::{Alignment, Limit, Link, Message, domain};
use crate::policy::{Case, Conditions, Decision, Imprint};
use crate::senders::domain_of;

impl Setup {
    /// Reads an incoming message with `read`, and decides on it.
    pub fn receive(&self, read: impl FnOnce() -> Message, context: Context) -> (Record, Message) {
        self.receive_at(now(), read, context)
    }

    /// As if it had come at another time.
    pub fn receive_at(
        &self,
        at: i64,
        read: impl FnOnce() -> Message,
        context: Context,
    ) -> (Record, Message) {
        self.guarded(read, context, |message, context| {
            let hosts =
                context.recipients.iter().map(|address| domain::to_ascii(domain_of(address)));
            let mut tenants = hosts.map(|host| self.site.tenant(&host)).unique().collect_vec();
            if tenants.is_empty() {
                tenants.push(None);
            }
            let site = self.site.of_tenants(&tenants);
            let lens = Lens { at, site: &site, ..self.lens() };
            let (mut record, outline) = self.look(lens, message, context);
            let imprint = self.imprint(message, &outline, &record);
            record.decision =
                self.decide(&record, message, &outline, &imprint, lens, tenants.len() > 1);
            // The id's verdict is evidence of the rate as delivered.
            if record.allowed_by().is_some() {
                record.id = self.issuer.issue(record.id.at(), false);
            }
            self.summarise(&mut record, message, &outline, imprint);
            record
        })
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
