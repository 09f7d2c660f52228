//! The brands that a message speaks as, and whether its main link keeps to them.

use itertools::Itertools;

use crate::detector::facts::Facts;
use crate::detector::knowledge::{BrandId, HostKind, Standing};
use crate::detector::names::{brand_in_host, brands_in_name};
use crate::detector::party::Party;
use crate::mail::Mailbox;

/// The brands that a message speaks as without being sent by them, by where it does so.
#[derive(Default)]
pub struct Claims {
    pub in_name: Option<BrandId>,
    pub in_address: Option<BrandId>,
    pub in_subject: Option<BrandId>,
    pub in_text: Option<BrandId>,
    pub in_images: Option<BrandId>,
    /// For the boldest of these, or else for the sender's own brand.
    pub route: Option<Route>,
}

/// Where the main link of a brand's message leads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Elsewhere(BrandId),
    /// To the brand, as does every address that the message offers.
    Home,
}

impl Claims {
    pub(super) fn of(facts: &Facts<'_>) -> Self {
        let Some(from) = facts.from.first() else { return Self::default() };
        let claims = spoken(facts, from);
        Self { route: route(facts, claims.boldest()), ..claims }
    }

    pub fn boldest(&self) -> Option<BrandId> {
        let throughout = self.in_subject.filter(|_| self.in_subject == self.in_text);
        self.in_name.or(self.in_address).or(throughout)
    }

    pub fn imitated(&self) -> Option<BrandId> {
        match self.route {
            Some(Route::Elsewhere(brand)) => Some(brand),
            _ => self.boldest(),
        }
    }
}

/// From is as easily forged as a name, so a brand is judged by where its links lead.
fn route(facts: &Facts<'_>, claim: Option<BrandId>) -> Option<Route> {
    let main = facts.main_target()?;
    let own = facts
        .senders()
        .filter(|sender| !sender.is_hosted && !sender.kinds.has(HostKind::Tracker))
        .find_map(|sender| sender.brand(facts.knowledge));
    let brand = claim.or(own)?;
    if facts.leads_away() {
        let is_office =
            |sender: &Party| !sender.brands.is_empty() && !sender.is_one_brands(facts.knowledge);
        let uses_supplier = claim.is_none()
            && !facts.is_about_account()
            && facts.senders().all(is_office)
            && main.party.standing == Some(Standing::Established)
            && !main.party.is_hosted;
        // A file-sharing brand's own host has its users' pages, which other signals weigh.
        let is_brands =
            claim.is_none() && main.party.brands.contains(&brand) && !main.party.is_hosted;
        return (!uses_supplier && !is_brands).then_some(Route::Elsewhere(brand));
    }
    let is_home = main.party.brands.contains(&brand)
        && !main.is_footer
        && answers_reach(facts, brand, own.is_some());
    is_home.then_some(Route::Home)
}

fn spoken(facts: &Facts<'_>, from: &Mailbox) -> Claims {
    let knowledge = facts.knowledge;
    // A name such as "Visa at Example Bank" is honest if any brand in it is the sender's.
    let foreign = |named: Vec<BrandId>| {
        named.first().copied().filter(|_| !named.iter().any(|&brand| facts.is_sent_by(brand)))
    };
    // A forwarded header is only text, and excuses nothing in the forwarder's own name.
    let is_via = facts.is_via();
    let is_own = |brand: &BrandId| {
        facts.is_sent_by(*brand)
            && (is_via
                || facts.sender.as_deref().is_some_and(|sender| sender.is_of(*brand, knowledge)))
    };
    let borrowed =
        |named: Vec<BrandId>| named.first().copied().filter(|_| !named.iter().any(is_own));
    let mut named =
        facts.from.iter().take(4).filter(|from| !from.name.eq_ignore_ascii_case(&from.address));
    let in_name = named
        .find_map(|from| borrowed(brands_in_name(&from.name, knowledge)))
        .filter(|_| !facts.is_notification());
    let in_host = || {
        foreign(facts.sender.iter().filter_map(|sender| brand_in_host(sender, knowledge)).collect())
    };
    let in_address = foreign(brands_in_name(from.local_part(), knowledge))
        .or_else(in_host)
        .filter(|_| !facts.is_notification());
    let in_subject = foreign(facts.subject.brands().collect());
    let in_text = foreign(signatories(facts));
    let spoken = [in_name, in_subject, in_text];
    let mut image_hosts =
        facts.message.markup.image_hosts.iter().take(if spoken == [None; 3] { 0 } else { 4 });
    let in_images = image_hosts.find_map(|host| {
        facts.parties.of(host).brands.iter().copied().find(|&brand| spoken.contains(&Some(brand)))
    });
    Claims { in_name, in_address, in_subject, in_text, in_images, route: None }
}

/// The brands that the text is mostly about; none where it names many, as news does.
fn signatories(facts: &Facts<'_>) -> Vec<BrandId> {
    let is_social = |brand: &BrandId| {
        let mut parties = facts.targets.iter().map(|target| &target.party);
        parties.any(|party| party.kinds.has(HostKind::Common) && party.brands.contains(brand))
    };
    let counts = facts.lead.brands().chain(facts.tail.brands()).sorted().dedup_with_count();
    let counts = counts.sorted().rev().collect_vec();
    let enough = if facts.top().words.len() < 100 { 1 } else { 2 };
    let leading = counts
        .iter()
        .filter(|(count, brand)| *count >= 3 || (*count >= enough && !is_social(brand)));
    leading.filter(|_| counts.len() <= 4).map(|(_, brand)| *brand).collect()
}

/// Whether every address that the message offers is the brand's, or one that the brand would use.
fn answers_reach(facts: &Facts<'_>, brand: BrandId, is_own: bool) -> bool {
    let offered =
        facts.message.mail_links.iter().chain(facts.reply_to.iter().map(|reply| &reply.address));
    offered.take(50).map(|address| facts.parties.of_address(address)).all(|party| {
        party.brands.contains(&brand)
            || party.kinds.has(HostKind::Tracker)
            || (is_own && !party.is_free_mail())
    })
}
