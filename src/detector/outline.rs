//! Where a message leads its reader, and the means by which a thief could collect.

use super::acquaintance::{Practice, Traits};
use super::facts::Facts;
use super::party::Party;
use super::targets::{Place, Target};
use crate::mail::{Format, Link};

/// The most means of one kind, and the most links that are picked out.
const FEW: usize = 6;
const ASIDES: usize = 12;
const MAIN_LINKS: usize = 20;
/// With less text than this, a picture is the message and no logo.
const PICTURE_TEXT_BYTES: usize = 200;

/// The store keeps these by their position, so a new one comes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, serde::Serialize)]
pub enum Means {
    /// A page that could be anyone's.
    Link,
    /// A link to a click counter, which hides where it leads.
    Counted,
    /// A link to the sender's own domain.
    Home,
    /// An address in Reply-To that is not the sender's.
    Reply,
    Sender,
    /// A telephone number.
    Number,
    File,
    Account,
    /// A page that is no means by itself: the sender's own, a reputable site's, or one in the footer.
    Aside,
}

pub struct Lead {
    pub means: Means,
    pub what: String,
    /// The name under which the site's memory would know its owner.
    pub owner: Option<String>,
    /// Whether it is the site's own, or a listed firm's.
    pub is_listed: bool,
}

#[derive(Default)]
pub struct Outline {
    /// The links that rewriters and redirects hold, also in messages that it passes on.
    pub inner_links: Vec<Link>,
    /// The first link to each host, unwrapped, and the likeliest call to action first.
    pub main_links: Vec<Link>,
    /// In that order.
    pub leads: Vec<Lead>,
    /// Who answers for the address in From.
    pub sender: String,
    pub is_from_listed: bool,
    /// The brand that it imitates.
    pub brand: Option<String>,
}

impl Outline {
    /// Adds one reading.
    pub(super) fn add(
        &mut self,
        facts: &mut Facts<'_>,
        traits: Option<&Traits>,
        is_passed_on: bool,
    ) {
        self.inner_links.append(&mut facts.inner_links);
        for target in facts.targets.iter().take(MAIN_LINKS) {
            let is_new = self.main_links.iter().all(|link| link.host() != target.party.host);
            if is_new && self.main_links.len() < MAIN_LINKS {
                self.main_links.extend(target.links.first().cloned());
            }
            self.add_link(target, facts);
        }
        let is_picture = facts.message.text.len() < PICTURE_TEXT_BYTES;
        for file in &facts.message.attachments {
            if file.format != Format::Wordless && (file.format != Format::Image || is_picture) {
                self.push(Means::File, &file.digest.to_string(), None, false);
            }
        }
        if let Some(traits) = traits.filter(|_| !is_passed_on) {
            self.add_sender(traits, facts);
        }
    }

    fn add_link(&mut self, target: &Target, facts: &Facts<'_>) {
        let (party, Some(link)) = (&target.party, target.links.first()) else { return };
        let is_listed = party.is_known() || facts.site.owns(&party.host);
        let owner = Some(party.domain());
        let is_aside = target.is_footer || matches!(target.place, Place::Home | Place::Reputable);
        for link in target.links.iter().filter(|_| is_aside) {
            self.push(Means::Aside, page(link), None, true);
        }
        match target.place {
            Place::Home => self.push(Means::Home, party.domain(), owner, is_listed),
            _ if is_aside => {}
            Place::Tracker => self.push(Means::Counted, page(link), None, false),
            _ if party.has_own_name(facts.knowledge) => {
                self.push(Means::Link, &party.host, Some(&party.host), false);
            }
            _ if target.is_anyones() || is_listed => {
                self.push(Means::Link, page(link), None, false)
            }
            _ => self.push(Means::Link, party.domain(), owner, false),
        }
    }

    fn add_sender(&mut self, traits: &Traits, facts: &Facts<'_>) {
        let Traits { sender, reply_to, habits, .. } = traits;

        if self.sender.is_empty() {
            self.sender.clone_from(&sender.identity);
            self.is_from_listed = facts.sender.as_deref().is_some_and(Party::is_known_firm);
        }
        let is_own = facts.from.iter().any(|from| facts.site.owns(from.domain()));
        self.push(
            Means::Sender,
            &sender.address,
            Some(&sender.identity),
            is_own || self.is_from_listed,
        );
        for reply in reply_to {
            let is_listed = facts.parties.of_address(&reply.address).is_known_firm();
            self.push(Means::Reply, &reply.address, Some(&reply.identity), is_listed);
        }
        for (practice, number) in habits {
            match practice {
                Practice::Number => self.push(Means::Number, number, None, false),
                Practice::Account => self.push(Means::Account, number, None, false),
                _ => {}
            }
        }
    }

    fn push(&mut self, means: Means, what: &str, owner: Option<&str>, is_listed: bool) {
        let alike = || self.leads.iter().filter(|lead| lead.means == means);
        let most = if means == Means::Aside { ASIDES } else { FEW };
        if alike().count() < most && alike().all(|lead| lead.what != what) {
            let (what, owner) = (what.to_owned(), owner.map(str::to_owned));
            self.leads.push(Lead { means, what, owner, is_listed });
        }
    }
}

/// What tells a page from the others on a host of many. After a path that holds a token, a query only
/// names the recipient.
fn page(link: &Link) -> &str {
    let path = link.path().split(['?', '#']).next().unwrap_or_default();
    let is_token =
        |step: &str| step.len() >= 5 && step.contains(|mark: char| mark.is_ascii_digit());
    let dropped = if path.split('/').any(is_token) { link.path().len() - path.len() } else { 0 };
    let url = &link.url[..link.url.len() - dropped];
    url.split_once("//").map_or(url, |(_, rest)| rest)
}
