//! What the site's memory says of the sender.
//!
//! People change their addresses and bring in colleagues, so each sign of an impostor weighs little
//! alone. Beside a request it decides, since a real thread's wording would outweigh anything less.
//! No reason names a correspondent: headers reach other customers, and come back in bounces.

use std::cell::OnceCell;

use super::conclusions::{Conclusions, Request};
use super::family::signals;
use super::notes::Notes;
use super::signal::Signal;
use crate::detector::acquaintance::{Account, Acquaintance, Likeness, Thread};
use crate::detector::facts::Facts;
use crate::detector::knowledge::List;
use crate::detector::party::Party;
use crate::mail::domain::is_within;
use crate::mail::{Alignment, Mailbox};

signals! {
    KNOWN_SENDER_AS_USUAL = -7.0,
    KNOWN_SENDER_UNPROVEN = 3.0,
    CORRESPONDENT_IMITATED = 3.0,
    KNOWN_NAME_NEW_ADDRESS = 1.0,
    STRANGER_IN_THREAD = 1.0,
    THREAD_INVENTED = 2.0,
    NEW_REPLY_TO = 2.0,
    NEW_BANK_ACCOUNT = 2.0,
    ACQUAINTANCE_ABUSED = 40.0,
}

/// The credit's share for a habit that only flagged mail has shown.
const DOUBTED_SHARE: f32 = 0.6;

/// A signal that a message shows, whether it decides, and its reason.
type Sign = Option<(&'static Signal, bool, &'static str)>;

fn observe(facts: &Facts<'_>, conclusions: &Conclusions<'_>, found: &mut Notes) {
    let known = &facts.acquaintance;
    if known.is_known
        && known.is_as_usual
        && facts.authentication.is_aligned()
        && conclusions.hazards.is_empty()
        && facts.message.limits.iter().all(|limit| limit.is_ours())
    {
        found.measure(
            KNOWN_SENDER_AS_USUAL,
            if known.is_doubted { DOUBTED_SHARE } else { 1.0 },
            "",
        );
    }
    let case = Case { facts, conclusions, known, request: OnceCell::new() };
    // A list breaks authentication, takes replies, and lets anyone answer.
    let direct =
        (!known.is_relayed).then(|| [case.proof(), case.reply_to(), case.thread(), case.name()]);
    let signs = [case.look_alike(), case.account()].into_iter().chain(direct.into_iter().flatten());
    for (signal, decides, reason) in signs.flatten() {
        found.flag(signal, reason);
        found.measure(ACQUAINTANCE_ABUSED, f32::from(decides), reason);
    }
}

struct Case<'a> {
    facts: &'a Facts<'a>,
    conclusions: &'a Conclusions<'a>,
    known: &'a Acquaintance,
    request: OnceCell<Request>,
}

impl Case<'_> {
    fn request(&self) -> &Request {
        self.request.get_or_init(|| Request::of(self.facts, self.conclusions))
    }

    /// A firm's second domain sends its reader to the first, and has no need of another's name.
    fn look_alike(&self) -> Sign {
        let (Self { facts, known, .. }, found) = (self, self.known.look_alike.as_ref()?);
        let (request, main) = (self.request(), facts.main_target());
        let leads_to = |domain: &str| main.is_some_and(|main| main.party.domain() == domain);
        let is_handed_on = leads_to(&found.original)
            && main.is_some_and(|main| main.is_call_to_action)
            && !request.gives_account;
        let mut addresses = facts.from.iter().chain(facts.reply_to);
        let is_address = addresses.any(|mailbox| is_within(mailbox.domain(), &found.shown));
        let is_joining = known.thread == Thread::Intruded && request.offers_something;
        let decides = is_address
            && (found.likeness == Likeness::Close || known.has_borrowed_name || is_joining)
            || !is_handed_on && (request.is_plain() || request.wants_sign_in);
        Some((CORRESPONDENT_IMITATED, decides, "looks like a domain that this site writes to"))
    }

    fn account(&self) -> Sign {
        let changed = "gives a bank account that is not its sender's usual one";
        let (decides, reason) = match self.known.account {
            Account::Unremarkable => return None,
            Account::First => (false, "gives a bank account that its sender has not given before"),
            Account::Another => (self.request().demands_payment, changed),
            Account::Changed => (true, changed),
        };
        Some((NEW_BANK_ACCOUNT, decides || self.request().announces_change, reason))
    }

    fn proof(&self) -> Sign {
        let Self { known, facts, .. } = self;
        (known.can_authenticate && facts.authentication.alignment == Alignment::Unaligned).then(
            || {
                let decides = known.has_new_reply_to
                    || known.has_news && (self.request().is_plain() || self.request().is_bare);
                let reason = "fails the authentication that its sender's mail has passed before";
                (KNOWN_SENDER_UNPROVEN, decides, reason)
            },
        )
    }

    fn reply_to(&self) -> Sign {
        self.known.has_new_reply_to.then(|| {
            let is_diverted =
                self.conclusions.answers.diverted_to.iter().any(|to| to.is_free_mail())
                    && !self.facts.sender.as_deref().is_some_and(Party::is_free_mail);
            let decides =
                is_diverted || self.request().is_for_money || self.known.look_alike.is_some();
            (
                NEW_REPLY_TO,
                decides,
                "sends replies to an address that its sender has not used before",
            )
        })
    }

    fn thread(&self) -> Sign {
        match self.known.thread {
            Thread::Unremarkable => None,
            Thread::Intruded => {
                let reason = "joins one of this site's threads from an address that was not in it";
                Some((STRANGER_IN_THREAD, self.is_hijack(), reason))
            }
            thread => {
                let request = self.request();
                let asks = request.is_risky || request.is_for_money && !self.is_automatic();
                let reason = "answers or quotes mail that this site is not known to have sent";
                Some((THREAD_INVENTED, thread == Thread::Invented && asks, reason))
            }
        }
    }

    /// An honest newcomer copies whoever brought him in, or says for which firm he writes. Whoever
    /// moves to a new address keeps a name that goes with it.
    fn is_hijack(&self) -> bool {
        let (known, request) = (self.known, self.request());
        let is_impostor = known.has_borrowed_name || known.look_alike.is_some();
        let is_masked = known.has_borrowed_name && !self.conclusions.naming.is_personal;
        let is_open = self.names_its_firm() && !is_impostor;
        match () {
            () if request.is_risky || request.gives_account || request.announces_change => true,
            () if known.is_witnessed && is_open || self.is_automatic() && !is_impostor => false,
            () => {
                request.is_plain()
                    || is_masked
                    || (request.is_bare || request.hints)
                        && !is_open
                        && (is_impostor || !known.is_witnessed)
            }
        }
    }

    fn names_its_firm(&self) -> bool {
        self.facts.authentication.is_aligned() && self.conclusions.naming.mentions_domain
    }

    /// A bounce or an out-of-office answer repeats our words. Anyone can pose as one, so only a mail
    /// server's is excused a demand, or talk of a full mailbox beside a link.
    fn is_automatic(&self) -> bool {
        let (Facts { message, from, knowledge, .. }, request) = (self.facts, self.request());
        let is_server = |from: &Mailbox| knowledge.words.has(List::BounceSender, from.local_part());
        from.iter().all(is_server) && !request.is_pointing
            || message.headers.is_automatic_answer() && !request.is_bait && !request.demands_payment
    }

    /// A namesake signs for his own firm, and a service says whom it writes for.
    fn name(&self) -> Sign {
        self.known.has_borrowed_name.then(|| {
            let (request, Conclusions { naming, agency, .. }) = (self.request(), self.conclusions);
            let is_signed = self.names_its_firm() && naming.is_credited_for_text;
            let is_own =
                (is_signed || agency.is_some()) && !request.announces_change && !request.is_risky;
            let asks = request.is_plain() || request.is_bare && !naming.is_personal;
            let reason = "uses the name of someone this site writes to, from a new address";
            (KNOWN_NAME_NEW_ADDRESS, asks && !is_own, reason)
        })
    }
}

/// Whether a reason gives away whom the site writes to, or what it has sent. Each such reason above names it.
pub fn tells_of_site(reason: &str) -> bool {
    reason.contains("this site")
}
