//! What a message asks for in its own words, as opposed to those that it quotes.

use super::drawn::Conclusions;
use super::schemes::changes_bank;
use crate::detector::facts::{Facts, LEAD_WORDS};
use crate::detector::knowledge::{Cue, Topic};
use crate::detector::passage::Passage;
use crate::detector::targets::{Place, Target};
use crate::detector::{accounts, quotation};
use crate::mail::fold::fold_words;
use crate::mail::{Format, Link, Origin, domain};

/// The most words of a note that only points at a link or a file.
const BARE_WORDS: usize = 60;

pub struct Request {
    pub gives_account: bool,
    /// For a payment, a favour or someone's details.
    pub is_for_money: bool,
    /// Of a bank account.
    pub announces_change: bool,
    /// It has a document, or a link to a page that could be anyone's.
    pub offers_something: bool,
    /// It tells the reader to open that, or to sign in.
    pub is_pointing: bool,
    /// It does so, or threatens his account or mailbox beside the offer.
    pub is_bait: bool,
    /// It offers something, and says next to nothing.
    pub is_bare: bool,
    pub wants_sign_in: bool,
    /// It has a link or a file of a risky kind.
    pub is_risky: bool,
    /// It is short, and speaks of money or of a job for the reader, in whatever way.
    pub hints: bool,
    /// It speaks as a bill does.
    pub demands_payment: bool,
}

impl Request {
    pub fn of(facts: &Facts<'_>, conclusions: &Conclusions<'_>) -> Self {
        let (message, words) = (facts.message, &facts.knowledge.words);
        let lines: Vec<_> = quotation::own_lines(&message.text, words).collect();
        let text: String = lines.iter().map(|(_, line)| *line).collect();
        let folded = fold_words(&text, LEAD_WORDS);
        let own = Passage::new(&folded, facts.knowledge);
        let says = |topics: &[Topic]| own.topics().any(|topic| topics.contains(&topic));
        let is_own = |link: &Link| match link.at {
            _ if matches!(link.origin, Origin::Attachment | Origin::QrCode) => true,
            Some(at) => {
                lines.iter().any(|(start, line)| (*start..=start + line.len()).contains(&at))
            }
            None => true,
        };
        let is_throwaway = |target: &Target| {
            target.place == Place::Home
                && !conclusions.owns_its_name()
                && !facts.site.owns(&target.party.host)
        };
        // A signature links to a front page.
        let is_offered = |target: &&Target| {
            let is_pointed = |link: &Link| target.is_call_to_action || link.path().len() > 1;
            (target.is_foreign() || target.place == Place::Tracker || is_throwaway(target))
                && !target.is_footer
                && target
                    .links
                    .iter()
                    .any(|link| is_own(link) && (is_pointed(link) || is_doubtful(target)))
        };
        let offered = || facts.targets.iter().filter(is_offered);
        let has_document = message.attachments.iter().any(|file| {
            use Format::{Office, Other, Page, Pdf, RichText};
            matches!(file.format, Pdf | Office | RichText | Page | Other)
        });
        let gives_account = !accounts::own_accounts(message, facts.site).is_empty();
        let offers_something = offered().next().is_some() || has_document;
        let wants_sign_in = says(&[Topic::SignIn, Topic::Threat, Topic::Mailbox]);
        let cues = |cue| own.cues(cue).count();
        let is_asking = cues(Cue::Request) > 0 || text.contains('?');
        let is_favour =
            own.on(Topic::BossRequest).count() > usize::from(cues(Cue::Appointment) > 0);
        let announces_change = changes_bank(&own);
        let is_pointing =
            offers_something && says(&[Topic::Open, Topic::Click, Topic::Scan, Topic::SignIn]);
        Self {
            gives_account,
            is_for_money: gives_account
                || says(&[Topic::Pay, Topic::UpdateDetails])
                || cues(Cue::Money) > usize::from(!is_asking)
                || is_favour
                || announces_change,
            announces_change,
            offers_something,
            is_pointing,
            is_bait: is_pointing || offers_something && wants_sign_in,
            is_risky: conclusions.has_risky_file() || offered().any(is_doubtful),
            hints: own.words.len() <= LEAD_WORDS / 3
                && (cues(Cue::Money) + cues(Cue::Bank) > 0
                    || is_asking && (cues(Cue::Errand) > 0 || says(&[Topic::Call]))),
            demands_payment: says(&[Topic::Pay]),
            is_bare: offers_something && own.words.len() <= BARE_WORDS,
            wants_sign_in: wants_sign_in && !facts.targets.is_empty(),
        }
    }

    /// Whether it asks outright for something that a thief could collect.
    pub fn is_plain(&self) -> bool {
        self.is_for_money || self.is_bait || self.is_risky
    }
}

fn is_doubtful(target: &Target) -> bool {
    let party = &target.party;
    matches!(target.place, Place::FreeHosting | Place::Shortener)
        || party.is_cheap_name()
        || domain::is_address(&party.host) && target.is_foreign()
}
