//! What every family of signals needs to know of a message, worked out once.

use std::rc::Rc;

use super::acquaintance::Acquaintance;
use super::authors::Byline;
use super::background::Background;
use super::knowledge::{BrandId, Cue, HostKind, Knowledge, List, Meaning, Role, Standing, Topic};
use super::party::{Parties, Party};
use super::passage::Passage;
use super::site::Site;
use super::targets::{self, Place, Sending, Target};
use crate::mail::fold::{Folded, fold_words};
use crate::mail::limits::MAX_PART_TEXT_BYTES;
use crate::mail::{Alignment, Authentication, Link, Mailbox, Message};

/// Words read from the top of the text, and at most in an excerpt.
pub const LEAD_WORDS: usize = 300;
/// Bytes read from the end of a longer text, where the sender signs.
const TAIL_BYTES: usize = 400;
const HEADER_WORDS: usize = 60;
/// What an invoice, a ticket or a flyer speaks of. Any other topic is a pretext.
const PRINTED_MATTER: [Topic; 5] =
    [Topic::Pay, Topic::Scan, Topic::Call, Topic::Reply, Topic::Conversation];

/// The reasons that phishing gives for acting on an account.
pub const ACCOUNT_PRETEXTS: [Topic; 5] =
    [Topic::SignIn, Topic::UpdateDetails, Topic::Threat, Topic::SecurityAlert, Topic::Mailbox];

/// The folded text of a message, by where it stands.
pub struct Texts {
    name: Folded,
    subject: Folded,
    lead: Folded,
    tail: Folded,
}

impl Texts {
    pub fn of(message: &Message, byline: &Byline) -> Self {
        let name = byline.from.first().map_or("", |sender| &sender.name);
        let top = &message.text[..message.text.floor_char_boundary(MAX_PART_TEXT_BYTES)];
        let lead = fold_words(top, LEAD_WORDS);
        let is_long = memchr::memchr_iter(b' ', lead.text.as_bytes()).count() + 1 >= LEAD_WORDS;
        let tail = &message.text
            [message.text.ceil_char_boundary(message.text.len().saturating_sub(TAIL_BYTES))..];
        Self {
            name: fold_words(name, HEADER_WORDS),
            subject: fold_words(&message.subject, HEADER_WORDS),
            lead,
            tail: if is_long { fold_words(tail, LEAD_WORDS) } else { Folded::default() },
        }
    }
}

/// A message, and what is known of the parties to it.
pub struct Facts<'a> {
    pub message: &'a Message,
    pub from: &'a [Mailbox],
    pub reply_to: &'a [Mailbox],
    pub site: &'a Site,
    pub authentication: &'a Authentication,
    pub knowledge: &'a Knowledge,
    pub parties: Parties<'a>,
    pub name: Passage<'a>,
    pub subject: Passage<'a>,
    /// The words that are judged: the top of the text, or an excerpt.
    pub lead: Passage<'a>,
    /// The top of the text while the lead is an excerpt.
    displaced: Option<Passage<'a>>,
    /// Empty unless the text goes on past the lead.
    pub tail: Passage<'a>,
    /// The domain in From; `None` if there is none.
    pub sender: Option<Rc<Party>>,
    /// Who wrote a message that a list or a person has passed on under their own address.
    pub author: Option<Rc<Party>>,
    /// Whether that author has one of the site's addresses, or one that is listed for its people.
    has_own_author: bool,
    /// Where the links lead, the likeliest call to action first.
    pub targets: Vec<Target>,
    /// The links that rewriters and redirects hold.
    pub inner_links: Vec<Link>,
    pub acquaintance: Acquaintance,
}

impl<'a> Facts<'a> {
    pub fn new(
        message: &'a Message,
        byline: &'a Byline,
        texts: &'a Texts,
        site: &'a Site,
        background: Background<'a>,
    ) -> Self {
        let knowledge = &*site.knowledge;
        let parties = Parties::new(knowledge);
        let party = |mailbox: &Mailbox| {
            Some(mailbox.domain()).filter(|host| host.contains('.')).map(|host| parties.of(host))
        };
        // Of several senders, programs disagree on which counts, so the least reputable does.
        let sender =
            byline.from.iter().take(8).filter_map(party).min_by_key(|party| party.is_known());
        let author = byline.author.as_ref().and_then(party);
        let mut facts = Self {
            message,
            from: &byline.from,
            reply_to: &byline.reply_to,
            site,
            authentication: background.authentication,
            knowledge,
            parties,
            name: Passage::new(&texts.name, knowledge),
            subject: Passage::new(&texts.subject, knowledge),
            lead: Passage::new(&texts.lead, knowledge),
            displaced: None,
            tail: Passage::new(&texts.tail, knowledge),
            sender,
            author,
            has_own_author: (byline.author.as_ref())
                .is_some_and(|author| site.owns(author.domain()) || site.lists(&author.address)),
            targets: Vec::new(),
            inner_links: Vec::new(),
            acquaintance: Acquaintance::default(),
        };

        let sending = Sending {
            site,
            parties: &facts.parties,
            sender: facts.sender.as_deref(),
            author: facts.author.as_deref(),
            name: &facts.name,
            authentication: background.authentication,
            is_silenced: background.is_silenced,
            is_about_account: facts.is_about_account(),
            is_about_mailbox: facts.mentions(Topic::Mailbox) > 0,
        };
        let takes_all = !message.links.iter().any(|link| link.is_printed) || facts.has_pretext();
        let links = message.links.iter().filter(|link| takes_all || !link.is_printed);
        let mut inner_links = Vec::new();
        facts.targets = targets::of(links, &sending, &mut inner_links);
        facts.inner_links = inner_links;
        facts
    }

    /// Invoices, tickets and flyers print links to anywhere. A lure also gives a reason to go there,
    /// borrows a brand's name, or comes from an address that costs nothing.
    fn has_pretext(&self) -> bool {
        let is_throwaway =
            |sender: &Party| sender.is_hosted || sender.standing == Some(Standing::Abused);
        self.topics().any(|topic| !PRINTED_MATTER.contains(&topic))
            || self.name.brands().chain(self.subject.brands()).any(|brand| !self.is_sent_by(brand))
            || self.sender.as_deref().is_none_or(is_throwaway)
    }

    /// Takes `excerpt` for what the message says.
    pub fn read(&mut self, excerpt: &'a Folded) {
        let earlier = std::mem::replace(&mut self.lead, Passage::new(excerpt, self.knowledge));
        self.displaced.get_or_insert(earlier);
    }

    /// The top of the text, whatever is being judged.
    pub fn top(&self) -> &Passage<'a> {
        self.displaced.as_ref().unwrap_or(&self.lead)
    }

    pub fn is_excerpt(&self) -> bool {
        self.displaced.is_some()
    }

    /// The parties that the message comes from.
    pub fn senders(&self) -> impl Iterator<Item = &Party> {
        self.sender.as_deref().into_iter().chain(self.author.as_deref())
    }

    /// The sender's domain, as a reason gives it.
    pub fn origin(&self) -> &str {
        self.sender.as_deref().map_or("no valid address", Party::domain)
    }

    pub fn is_sent_by(&self, brand: BrandId) -> bool {
        self.senders().any(|sender| sender.is_of(brand, self.knowledge))
    }

    /// Whether From is an address that is listed for one of the site's people, and nothing belies it.
    pub fn is_from_own_person(&self) -> bool {
        matches!(self.from, [from] if self.site.lists(&from.address))
            && self.authentication.alignment != Alignment::Unaligned
    }

    /// Whether one of the site's `third_parties` vouches for it.
    pub fn is_delegated(&self) -> bool {
        let mut parties = self.site.settings.third_parties.iter();
        self.from.len() == 1 && parties.any(|party| self.authentication.vouches_for(party))
    }

    /// Whether the sender has a plain reason to show the site's domain or its people's names.
    pub fn may_use_sites_names(&self) -> bool {
        let is_notifier = self.sender.as_ref().is_some_and(|own| own.kinds.has(HostKind::Notifier))
            && self.authentication.alignment != Alignment::Unaligned;
        self.from.iter().any(|from| self.site.owns(from.domain()))
            || is_notifier
            || self.is_delegated()
            || self.has_own_author
    }

    /// Calendars and code forges write in their users' names, and link to themselves.
    pub fn is_notification(&self) -> bool {
        let stays =
            self.main_target().is_some_and(|main| main.place == Place::Form) || !self.leads_away();
        self.sender.as_ref().is_some_and(|sender| sender.kinds.has(HostKind::Notifier)) && stays
    }

    /// Whether From is the address of a service that sends other people's mail.
    pub fn is_sent_for_a_customer(&self) -> bool {
        self.sender.as_deref().is_some_and(Party::sends_for_customers)
    }

    /// Whether any link leads to the sender's own domain.
    pub fn links_home(&self) -> bool {
        self.targets.iter().any(|target| target.place == Place::Home)
    }

    /// The link that the reader is most likely meant to follow.
    pub fn main_target(&self) -> Option<&Target> {
        self.targets.first()
    }

    /// How often the sender's name, the subject and the text speak of `topic`.
    pub fn mentions(&self, topic: Topic) -> usize {
        [&self.name, &self.subject, &self.lead]
            .iter()
            .map(|passage| passage.on(topic).count())
            .sum()
    }

    /// What those three speak of, once for each phrase.
    pub fn topics(&self) -> impl Iterator<Item = Topic> {
        [&self.name, &self.subject, &self.lead].into_iter().flat_map(Passage::topics)
    }

    /// How many of a footer's phrases stand at the top and the end of the text.
    pub fn footers(&self) -> usize {
        self.top().on(Topic::Footer).chain(self.tail.on(Topic::Footer)).count()
    }

    /// Whether the sender's name is like "Ann via Some List".
    pub fn is_via(&self) -> bool {
        self.name.words.iter().any(|(word, _)| self.knowledge.words.has(List::Via, word))
    }

    pub fn is_named_as_staff(&self) -> bool {
        self.name.phrases.iter().any(|(meaning, _)| *meaning == Meaning::Role(Role::Administrator))
    }

    pub fn is_about_account(&self) -> bool {
        ACCOUNT_PRETEXTS.into_iter().any(|topic| self.mentions(topic) > 0)
    }

    /// How often the subject and the text use a word of the kind `cue`.
    pub fn cues(&self, cue: Cue) -> usize {
        self.subject.cues(cue).count() + self.lead.cues(cue).count()
    }

    /// Whether the likeliest call to action leads to a page that could be anyone's.
    pub fn leads_away(&self) -> bool {
        self.main_target().is_some_and(|target| target.is_foreign() && !target.is_footer)
    }
}
