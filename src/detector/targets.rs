//! Where a message's links lead once rewriters and redirects are taken off, host by host.

use std::borrow::Cow;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::kinship::Owner;
use super::knowledge::{HostKind, List, Redirectors, Standing, Topic, Words, Wrapper};
use super::party::{Parties, Party};
use super::passage::Passage;
use super::site::Site;
use crate::mail::fold::fold_words;
use crate::mail::{Alignment, Authentication, Link, Origin};

/// Layers of wrapping taken off one link, and URLs read in one layer. More hide the target.
const MAX_LAYERS: usize = 12;
const MAX_EMBEDDED: usize = 6;
/// Links to one host whose text and path are read.
const READ_PER_HOST: usize = 4;

/// What a link's host is to the reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The sender's own, or the site's.
    Home,
    /// A brand's, or another that is known to host nobody else's pages.
    Reputable,
    /// A service in between: a click counter, an opaque rewriter, or a host that is made for the sender.
    Tracker,
    Shortener,
    Messenger,
    Form,
    FreeHosting,
    Stranger,
}

/// The links to one host.
pub struct Target {
    pub party: Rc<Party>,
    pub place: Place,
    /// The first few, unwrapped.
    pub links: Vec<Link>,
    pub count: usize,
    /// The well-known site through which the sender bounced one of them.
    pub redirect: Option<String>,
    /// Whether the text of one asks the reader to act.
    pub is_call_to_action: bool,
    /// Whether all of them are of the kind that unsubscribes.
    pub is_footer: bool,
}

/// Who sent the links and to which site, which decides what is home.
pub struct Sending<'a> {
    pub site: &'a Site,
    pub parties: &'a Parties<'a>,
    pub sender: Option<&'a Party>,
    pub author: Option<&'a Party>,
    /// The sender's display name.
    pub name: &'a Passage<'a>,
    pub is_about_account: bool,
    pub is_about_mailbox: bool,
    pub authentication: &'a Authentication,
    pub is_silenced: Option<&'a dyn Fn(&Link) -> bool>,
}

impl Sending<'_> {
    fn senders(&self) -> impl Iterator<Item = &Party> {
        self.sender.into_iter().chain(self.author)
    }

    /// The sender, if it has a domain of its own that authentication does not disown.
    fn owner(&self) -> Option<Owner<'_>> {
        let party = self.sender.filter(|sender| sender.has_own_domain())?;
        let is_forged = party.is_known() && self.authentication.alignment == Alignment::Unaligned;
        (!is_forged).then_some(Owner { party, name: self.name, words: &self.site.knowledge.words })
    }

    /// Whether a listed brand has proven that it sent the message, and sends only its own text.
    fn is_proven_brand(&self) -> bool {
        self.authentication.is_aligned()
            && self.sender.is_some_and(|sender| {
                sender.is_one_brands(&self.site.knowledge)
                    && !sender.is_hosted
                    && sender.kinds.is_empty_or_common()
            })
    }

    fn is_for_a_customer(&self) -> bool {
        self.sender.is_some_and(Party::sends_for_customers)
    }
}

/// The message's targets, the likeliest call to action first. `inner` gets the links inside others.
pub fn of<'a>(
    links: impl Iterator<Item = &'a Link>,
    sending: &Sending<'_>,
    inner: &mut Vec<Link>,
) -> Vec<Target> {
    let mut targets: Vec<Target> = Vec::new();
    let mut positions = FxHashMap::default();
    for original in links {
        let (link, party, redirect) = unwrap(original, sending, inner);
        if sending.is_silenced.is_some_and(|is_silenced| is_silenced(&link)) {
            continue;
        }
        let position = *positions.entry(Rc::as_ptr(&party)).or_insert_with(|| {
            targets.push(Target::new(party, sending));
            targets.len() - 1
        });
        let target = &mut targets[position];
        target.count += 1;
        target.redirect = target.redirect.take().or(redirect);
        if target.links.len() < READ_PER_HOST
            || !link.userinfo.is_empty() && target.links.len() == READ_PER_HOST
        {
            target.read(
                link.into_owned().with_text(original.text.clone()).placed(original.at),
                sending,
            );
        }
    }
    for target in &mut targets {
        if target.counts_clicks(&sending.site.knowledge.words) || target.serves_sender(sending) {
            target.place = Place::Tracker;
        }
    }
    // What a known service passes on from its users is not its call to action.
    let is_one_of_few = targets.len() <= 3 && !sending.is_for_a_customer();
    targets.sort_by_key(|target| std::cmp::Reverse(target.prominence(is_one_of_few)));
    targets
}

/// The link inside all wrapping, its host, and the site through which the sender bounced it, if any.
fn unwrap<'a>(
    original: &'a Link,
    sending: &Sending<'_>,
    layers: &mut Vec<Link>,
) -> (Cow<'a, Link>, Rc<Party>, Option<String>) {
    let (mut link, mut redirect) = (Cow::Borrowed(original), None);
    let mut party = sending.parties.of(link.host());
    let mut labelled = None;
    let knowledge = &sending.site.knowledge;
    for layer in 0..=MAX_LAYERS {
        let is_reputable = party.standing != Some(Standing::Abused);
        let listed =
            knowledge.redirectors.unwrap(&link, party.domain(), is_reputable, &knowledge.words);
        let mut found = listed.or_else(|| embedded(&link, &party, sending));
        if layer == MAX_LAYERS {
            found = found.and_then(|_| Redirectors::unreadable(&link));
        }
        let Some((inner, wrapper)) = found else { break };
        layers.push(inner.clone());
        let outer = std::mem::replace(&mut party, sending.parties.of(inner.host()));
        let outer_link = std::mem::replace(&mut link, Cow::Owned(inner));
        match wrapper {
            Wrapper::Rewriter => {}
            Wrapper::Redirect => redirect = Some(outer.domain().to_owned()),
            Wrapper::Label => labelled = labelled.or(Some((outer_link, outer, redirect.clone()))),
        }
    }
    // The sender's word can count against him, but cannot lend him a trusted name.
    let is_silenced = sending.is_silenced.is_some_and(|is_silenced| is_silenced(&link));
    labelled
        .filter(|_| is_silenced || is_trusted(&party, sending))
        .unwrap_or((link, party, redirect))
}

fn is_trusted(party: &Party, sending: &Sending<'_>) -> bool {
    let is_reputable = !party.brands.is_empty() || party.kinds.has(HostKind::Common);
    let is_anyones = [HostKind::Forms, HostKind::Shortener, HostKind::Messenger];
    sending.site.owns(&party.host)
        || party.is_internal()
        || is_reputable && !party.is_hosted && !is_anyones.iter().any(|&kind| party.kinds.has(kind))
}

/// A URL inside a link to a click counter, or to a brand's site other than a button to share it.
/// Of several, it is the first that is not trusted.
fn embedded(link: &Link, party: &Party, sending: &Sending<'_>) -> Option<(Link, Wrapper)> {
    let is_tracker = party.kinds.has(HostKind::Tracker);
    if !is_tracker && (party.brands.is_empty() || party.kinds.has(HostKind::Common)) {
        return None;
    }
    let mut found = link.path().split('&').enumerate().filter_map(|(index, piece)| {
        let mut starts = memchr::memchr2_iter(b'=', b'/', piece.as_bytes()).map(|at| at + 1);
        let is_url = |at: &usize| {
            piece.get(*at..at + 4).is_some_and(|start| start.eq_ignore_ascii_case("http"))
        };
        let (before, url) = piece.split_at(starts.find(is_url)?);
        let wrapper = match () {
            () if !is_tracker => Wrapper::Redirect,
            // Anyone can add to a counter's query and leave its token as it is.
            () if index > 0 || before.contains(['?', '#']) => Wrapper::Label,
            () => Wrapper::Rewriter,
        };
        Some((url, wrapper))
    });
    let links = found.by_ref().take(MAX_EMBEDDED).filter_map(|(url, wrapper)| {
        let url = percent_encoding::percent_decode_str(url).decode_utf8_lossy();
        Some((Link::parse(&url, link.origin)?, wrapper))
    });
    let chosen =
        links.min_by_key(|(inner, _)| is_trusted(&sending.parties.of(inner.host()), sending));
    if found.next().is_some() { Redirectors::unreadable(link) } else { chosen }
}

/// A service that sends for a shop gives the shop's name, and the links go to the domain of that name.
fn is_customers_site(party: &Party, sending: &Sending<'_>) -> bool {
    sending.is_for_a_customer()
        && !party.is_hosted
        && sending.name.brands().next().is_none()
        && sending.name.own_words().any(|word| word.len() >= 4 && party.label().contains(word))
}

/// Webmail phishing names its pages after the victim's domain, which it also puts in From.
fn is_tenancy(party: &Party, sending: &Sending<'_>) -> bool {
    let is_tenant = |owner: Owner<'_>| !owner.party.is_related(party) && owner.is_tenant_at(party);
    !sending.is_about_mailbox && sending.owner().is_some_and(is_tenant)
}

impl Target {
    fn new(party: Rc<Party>, sending: &Sending<'_>) -> Self {
        let is = |kind| party.kinds.has(kind);
        let is_own = |sender: &Party| {
            // A free mailbox makes nothing its provider's but the provider's front page.
            sender.is_related(&party) && (!sender.is_free_mail() || party.is_provider())
        };
        let is_landlord = |sender: &Party| {
            sender.is_provider() && sender.domain() == party.domain() && !sender.is_free_mail()
        };
        let place = match () {
            () if sending.site.owns(&party.host) => Place::Home,
            () if sending.senders().any(is_landlord) => Place::Home,
            () if party.is_internal() => Place::Reputable,
            () if is_customers_site(&party, sending) => Place::Home,
            () if is_tenancy(&party, sending) => Place::Tracker,
            () if is(HostKind::Forms) => Place::Form,
            () if party.is_hosted => Place::FreeHosting,
            () if sending.senders().any(is_own) => Place::Home,
            () if is(HostKind::Shortener) => Place::Shortener,
            () if is(HostKind::Messenger) => Place::Messenger,
            () if is(HostKind::Tracker) || is(HostKind::OpaqueRewriter) => Place::Tracker,
            // Mail providers and help desks also give their customers pages.
            () if party.brands.is_empty()
                && !party.is_provider()
                && (is(HostKind::FreeMail) || is(HostKind::Notifier))
                && !is(HostKind::Common) =>
            {
                Place::Stranger
            }
            () if party.is_known() => Place::Reputable,
            () => Place::Stranger,
        };
        Self {
            party,
            place,
            links: Vec::new(),
            count: 0,
            redirect: None,
            is_call_to_action: false,
            is_footer: true,
        }
    }

    fn read(&mut self, link: Link, sending: &Sending<'_>) {
        let folded = fold_words(&link.text, 12);
        let knowledge = &sending.site.knowledge;
        let text = Passage::new(&folded, knowledge);
        let speaks_of = |topic: &Topic| text.on(*topic).next().is_some();
        let is_footer = speaks_of(&Topic::Footer)
            || knowledge.words.occur_in(List::UnsubscribePath, link.path());
        let acts = [
            Topic::SignIn,
            Topic::UpdateDetails,
            Topic::Pay,
            Topic::Open,
            Topic::Click,
            Topic::Prize,
            Topic::Crypto,
        ];
        self.is_footer &= is_footer;
        self.is_call_to_action |= !is_footer
            && (acts.iter().any(speaks_of) || matches!(link.origin, Origin::Form | Origin::QrCode));
        self.links.push(link);
    }

    /// Whether an unknown host is the sender's by its name, or by the word of a proven brand. What
    /// is written out or enclosed may be a customer's text, for which the brand does not answer.
    fn serves_sender(&self, sending: &Sending<'_>) -> bool {
        let is_button = |link: &Link| matches!(link.origin, Origin::Anchor | Origin::Image);
        if !matches!(self.place, Place::Stranger | Place::Shortener) || self.redirect.is_some() {
            return false;
        }
        let is_kin = |owner: Owner<'_>| {
            // Whoever forges a brand's address also buys its name with a word added.
            let is_prey = owner.party.is_known() && sending.is_about_account;
            owner.has_short_form(&self.party)
                || (!is_prey && owner.has_second_domain(&self.party))
                || self.links.iter().all(|link| owner.has_folder_at(&self.party, link.path()))
        };
        (sending.is_proven_brand() && self.links.iter().all(is_button))
            || (!sending.is_about_mailbox && sending.owner().is_some_and(is_kin))
    }

    /// A click counter that is not listed still shows by giving each link a long token of its own.
    fn counts_clicks(&self, words: &Words) -> bool {
        let is_click = |link: &Link| words.occur_in(List::ClickPath, link.path());
        self.place == Place::Stranger
            && self.party.standing == Some(Standing::Established)
            && self.party.subdomains().any(|label| !words.has(List::WebLabel, label))
            && self.links.iter().all(|link| link.path().len() >= 50 && link.origin != Origin::Text)
            && match self.links.iter().map(Link::path).unique().count() {
                READ_PER_HOST.. => true,
                paths => paths > 1 && self.links.iter().all(is_click),
            }
    }

    /// A lure cannot be on a reputable site, so links to one never displace another link. Nor
    /// does a decoy displace a button to a doubtful host, unless that is one link among many.
    fn prominence(&self, is_one_of_few: bool) -> impl Ord + use<> {
        let may_be_lure = !self.is_footer && !matches!(self.place, Place::Reputable);
        let is_doubtful = self.place == Place::FreeHosting
            || (self.place == Place::Stranger && self.party.standing == Some(Standing::Abused));
        (
            may_be_lure,
            is_doubtful && is_one_of_few && !self.is_written_out(),
            self.is_call_to_action,
            self.count.min(3),
        )
    }

    /// Whether the reader sees each of the links as a URL in plain text.
    pub fn is_written_out(&self) -> bool {
        self.links.iter().all(|link| link.origin == Origin::Text)
    }

    /// Whether one host holds the pages of many.
    pub fn is_anyones(&self) -> bool {
        matches!(self.place, Place::Form | Place::FreeHosting | Place::Shortener | Place::Messenger)
    }

    /// Whether the page could be anyone's.
    pub fn is_foreign(&self) -> bool {
        !matches!(self.place, Place::Home | Place::Reputable | Place::Tracker)
    }
}
