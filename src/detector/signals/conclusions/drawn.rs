//! The conclusions about one view, and those that follow from several of them.

use super::agency::{self, Agency};
use super::answers::Answers;
use super::asking::{asks_a_favour, asks_for_money, asks_to_call, asks_to_follow};
use super::claims::{Claims, Route};
use super::hazards::{self, Hazard};
use super::imitations::{compared, imitated, starts_like_another};
use super::naming::Naming;
use super::schemes::Schemes;
use crate::detector::authors::{is_list, is_posted};
use crate::detector::facts::Facts;
use crate::detector::knowledge::Topic;
use crate::detector::party::Party;

pub struct Conclusions<'a> {
    pub claims: Claims,
    /// The title of the brand whose domain the sender's passes for.
    pub imitated_by_sender: Option<&'a str>,
    pub naming: Naming,
    pub answers: Answers,
    /// How it shows that a service wrote it for a customer.
    pub agency: Option<Agency>,
    pub schemes: Schemes,
    /// Those of all attachments, in their order.
    pub hazards: Vec<Hazard>,
}

impl<'a> Conclusions<'a> {
    pub fn of(facts: &Facts<'a>) -> Self {
        let knowledge = facts.knowledge;
        let claims = Claims::of(facts);
        let imitated_by_sender =
            facts.sender.as_deref().and_then(|sender| imitated(sender, &knowledge.brands));
        let is_imitation = claims.in_name.or(claims.in_address).is_some()
            || matches!(claims.route, Some(Route::Elsewhere(_)))
            || imitated_by_sender.is_some()
            || compared(facts).any(|party| starts_like_another(party, &knowledge.words));
        let (naming, answers) = (Naming::of(facts, is_imitation), Answers::of(facts));
        Self {
            schemes: Schemes::of(facts, &naming, &answers),
            agency: agency::of(facts, &claims).filter(|_| !is_imitation),
            claims,
            imitated_by_sender,
            naming,
            answers,
            hazards: hazards::of(facts),
        }
    }

    /// Whether the message goes by the name of its domain, which a throwaway one does not.
    pub fn owns_its_name(&self) -> bool {
        self.naming.is_credited_for_name
            || self.naming.is_credited_for_text
            || self.claims.route == Some(Route::Home)
    }

    pub fn has_risky_file(&self) -> bool {
        self.hazards.iter().any(|hazard| hazard.may_run())
    }

    /// Whether it asks the reader for something that a thief could collect: to follow a link, open
    /// a risky file, pay, call or do a favour.
    pub fn asks_for_something(&self, facts: &Facts<'_>) -> bool {
        asks_to_follow(facts)
            || self.has_risky_file()
            || facts.mentions(Topic::SignIn) + facts.mentions(Topic::UpdateDetails) > 0
            || asks_for_money(facts)
            || asks_to_call(facts)
            || self.schemes.are_present()
            || asks_a_favour(facts)
    }

    /// Whether it came through a list, which breaks signatures, and takes no answers elsewhere.
    pub fn is_list_post(&self, facts: &Facts<'_>) -> bool {
        is_posted(&facts.message.headers, facts.authentication)
            && !facts
                .message
                .headers
                .mailboxes("To")
                .iter()
                .any(|to| facts.site.owns(to.domain()) && is_list(&facts.message.headers, to))
            && self.answers.diverted_to.is_empty()
    }

    /// Whether a thief could collect other than by a link: by a false name, an answer, a call, a
    /// payment or a file.
    pub fn has_means_to_collect(&self, facts: &Facts<'_>) -> bool {
        self.claims.in_name.is_some()
            || self.imitated_by_sender.is_some()
            || facts.sender.as_deref().is_some_and(Party::is_cheap_name)
            || self.answers.are_suspect(self.agency.is_some())
            || self.schemes.are_present()
            || self.has_risky_file()
    }
}
