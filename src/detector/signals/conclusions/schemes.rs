//! Frauds that need no link, known by their parts and not by their words.

use super::answers::Answers;
use super::asking::has_phone_number;
use super::naming::Naming;
use crate::detector::facts::Facts;
use crate::detector::knowledge::{Cue, Topic};
use crate::detector::passage::Passage;
use crate::detector::people::Resemblance;
use crate::detector::quotation;
use crate::detector::targets::Place;
use crate::mail::Mailbox;
use crate::mail::fold::fold_words;

/// Words that are read after a quoted header.
const QUOTED_WORDS: usize = 120;
const MAX_QUOTATIONS: usize = 3;
/// The most words between a phone number and the offer to undo a charge.
const NUMBER_REACH: usize = 40;
/// Likewise between a bank and its change, and between that and a warning.
const CHANGE_REACH: usize = 3;
const WARNING_REACH: usize = 20;

#[derive(Default)]
pub struct Schemes {
    pub is_callback: bool,
    /// From 0 to 1, how much it reads like an order that would fit any seller.
    pub blind_order: f32,
    pub is_invented_approval: bool,
    pub changes_bank: bool,
}

impl Schemes {
    pub(super) fn of(facts: &Facts<'_>, naming: &Naming, answers: &Answers) -> Self {
        let is_insider = facts.from.iter().all(|from| facts.site.owns(from.domain()));
        if is_insider || facts.is_from_own_person() {
            return Self::default();
        }
        // Reply headers can be forged too, but a real correspondent has no need to divert the answer.
        let is_reply = || {
            let has = |name| facts.message.headers.undecoded(name).next().is_some();
            (has("In-Reply-To") || has("References")) && answers.diverted_to.is_empty()
        };
        Self {
            is_callback: is_callback(facts, naming, answers),
            blind_order: Some(blind_order(facts, naming))
                .filter(|&degree| degree > 0.0 && !is_reply())
                .unwrap_or_default(),
            is_invented_approval: facts.cues(Cue::Money) > 0
                && facts.cues(Cue::Approval) > 0
                && !is_reply()
                && quotes_an_approval(facts),
            changes_bank: facts.cues(Cue::Money) > 0 && !is_reply() && changes_bank(&facts.lead),
        }
    }

    pub(super) fn are_present(&self) -> bool {
        self.is_callback || self.is_invented_approval || self.changes_bank
    }
}

/// Whether it says that a bank account is new or closed, other than to warn of such news.
pub(super) fn changes_bank(text: &Passage<'_>) -> bool {
    let is_near = |cue, at: usize, reach| text.cues(cue).any(|other| other.abs_diff(at) <= reach);
    let is_news =
        |at| is_near(Cue::Change, at, CHANGE_REACH) && !is_near(Cue::Warning, at, WARNING_REACH);
    text.cues(Cue::Bank).take(8).any(is_news)
}

/// A charge, and a number by which to undo it, from a sender who has no site to show for it.
fn is_callback(facts: &Facts<'_>, naming: &Naming, answers: &Answers) -> bool {
    let words = &facts.lead.words;
    let has_number_near = |at: usize| {
        has_phone_number(
            &words[at.saturating_sub(NUMBER_REACH)..words.len().min(at + NUMBER_REACH)],
        )
    };
    let has_site = || {
        facts.senders().any(|sender| sender.brand(facts.knowledge).is_some())
            || facts.targets.iter().any(|to| matches!(to.place, Place::Home | Place::Tracker))
            || naming.is_credited_for_name
    };
    // Anyone can bill through a service, but not in a brand's name with answers to a free mailbox.
    let is_tenants = || {
        facts.is_sent_for_a_customer()
            && answers.diverted_to.iter().any(|party| party.is_free_mail())
            && facts.lead.brands().any(|brand| !facts.is_sent_by(brand))
    };
    facts.cues(Cue::Charge) > 1
        && facts.mentions(Topic::Conversation) == 0
        && facts.lead.cues(Cue::Objection).take(8).any(has_number_near)
        && (!has_site() || is_tenants())
}

/// A real buyer names the goods. This one speaks of "your products" and of terms of trade.
fn blind_order(facts: &Facts<'_>, naming: &Naming) -> f32 {
    let (orders, trade) = (facts.cues(Cue::Order), facts.cues(Cue::Trade));

    if orders == 0 || trade == 0 || (naming.mentions_domain && facts.footers() > 1) {
        return 0.0;
    }
    let parts = orders.min(2) + trade.min(4) + facts.mentions(Topic::GenericGreeting).min(1);
    let chance = 1.0 + facts.lead.words.len() as f32 / 200.0;
    ((parts as f32 - chance) / 2.0).clamp(0.0, 1.0)
}

/// Whether an outsider quotes a letter in which the reader's colleague agrees to something.
fn quotes_an_approval(facts: &Facts<'_>) -> bool {
    let mut readers = facts.message.headers.mailboxes("To");
    readers.truncate(8);
    let is_readers_domain = |host: &str| {
        facts.site.owns(host)
            || readers.iter().any(|to| to.domain() == host)
                && !facts.parties.of(host).is_free_mail()
    };
    let is_colleague = |author: &Mailbox| {
        let name = fold_words(&author.name, 12);
        let resemblance = facts.site.resemblance(&Passage::new(&name, facts.knowledge));
        // Readers know what they wrote themselves.
        readers.iter().all(|to| to.address != author.address)
            && (is_readers_domain(author.domain()) || resemblance == Some(Resemblance::Whole))
    };
    let approves = |(author, letter): (Mailbox, &str)| {
        let letter = fold_words(letter, QUOTED_WORDS);
        is_colleague(&author)
            && Passage::new(&letter, facts.knowledge).cues(Cue::Approval).next().is_some()
    };
    facts.from.iter().take(8).any(|from| !is_readers_domain(from.domain()))
        && quotation::letters(&facts.message.text, &facts.knowledge.words)
            .take(MAX_QUOTATIONS)
            .any(approves)
}
