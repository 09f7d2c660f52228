//! Where the links lead, and the tricks that hide it.

use itertools::Itertools;

use super::conclusions::Conclusions;
use super::family::signals;
use super::notes::{Notes, saturating};
use crate::detector::facts::{ACCOUNT_PRETEXTS, Facts};
use crate::detector::knowledge::{HostKind, List, Standing, Topic};
use crate::detector::names::host_in;
use crate::detector::party::Party;
use crate::detector::targets::{Place, Target};
use crate::mail::fold::fold;
use crate::mail::{Link, Origin, domain};

signals! {
    MAIN_LINK_HOME = -1.0,
    MAIN_LINK_TRACKED = 0.1,
    MAIN_LINK_TO_STRANGER = 0.7,
    NO_LINK_HOME = 0.7,
    LINK_ON_FREE_HOSTING = 2.0,
    LINK_TO_FORM = 1.0,
    LINK_SHORTENED = 1.5,
    LINK_TO_MESSENGER = 1.0,
    LINK_ABUSED_SUFFIX = 2.0,
    LINK_RARE_SUFFIX = 0.7,
    LINK_GIBBERISH = 1.5,
    LINK_TO_ADDRESS = 3.0,
    LINK_USERINFO = 3.0,
    LINK_PORT = 1.0,
    LINK_MIXED_SCRIPT = 3.0,
    LINK_REDIRECTED = 1.5,
    LINK_TO_SCRIPT = 1.0,
    LINK_CARRIES_ADDRESS = 1.0,
    LINK_FEEDS_SCRIPT = 3.0,
    LINK_TEXT_MISLEADS = 0.5,
    LINK_TEXT_CLAIMS_BRAND = 2.5,
    ALL_LINKS_ALIKE = 1.0,
    ONLY_IMAGES_TO_CLICK = 1.0,
    MANY_DESTINATIONS = -1.0,
    MANY_PAGES_AT_HOME = -1.5,
    IMAGES_FROM_HOME = -1.0,
    IMAGES_ON_FREE_HOSTING = 1.5,
    FULL_FOOTER = -1.0,
    LINKS_WRITTEN_OUT = -0.5,
    LURE_WRITES_LINK_OUT = 1.5,
    FIRM_LINKS_TO_SUPPLIER = -2.0,
    FORM_IN_MESSAGE = 1.0,
    PASSWORD_FIELD_IN_MESSAGE = 3.0,
}

/// Targets whose names and links are examined, besides the main one.
const EXAMINED: usize = 20;

fn observe(facts: &Facts<'_>, conclusions: &Conclusions<'_>, found: &mut Notes) {
    let markup = &facts.message.markup;
    found.measure(FORM_IN_MESSAGE, markup.forms as f32, "holds a form");
    found.measure(
        PASSWORD_FIELD_IN_MESSAGE,
        markup.password_fields as f32,
        "holds a password field",
    );
    trimmings(facts, conclusions.owns_its_name(), found);
    let Some(main) = facts.main_target() else { return };
    let host = &main.party.host;
    if !facts.from.is_empty() {
        match main.place {
            Place::Home if conclusions.owns_its_name() => found.flag(MAIN_LINK_HOME, ""),
            Place::Tracker => {
                found.flag(MAIN_LINK_TRACKED, format_args!("hides where it leads behind {host}"))
            }
            Place::Stranger if !main.is_footer => found.flag(
                MAIN_LINK_TO_STRANGER,
                format_args!("leads to {host}, which is not the sender's"),
            ),
            _ => {}
        }
        let has_home = !facts.sender.as_deref().is_some_and(Party::is_free_mail);
        if has_home && main.place != Place::Reputable && !facts.links_home() {
            found.flag(NO_LINK_HOME, "has no link to the sender's own domain");
        }
    }
    let strangers = facts.targets.iter().filter(|target| target.place == Place::Stranger).count();
    found.measure(MANY_DESTINATIONS, saturating(strangers.saturating_sub(2), 6), "");

    let links = &facts.message.links;
    // A throwaway domain has one page. This makes up for the credit that naming the domain earns.
    if main.place == Place::Home
        && !conclusions.owns_its_name()
        && conclusions.claims.boldest().is_none()
    {
        let own = links.iter().filter(|link| link.host() == host && !link.text.is_empty());
        let pages = own.take(50).unique_by(|link| &link.url).unique_by(|link| &link.text).count();
        found.measure(MANY_PAGES_AT_HOME, pages.saturating_sub(3) as f32 / 4.0, "");
    }
    found.measure(
        LINKS_WRITTEN_OUT,
        f32::from(links.iter().all(|link| link.origin == Origin::Text)),
        "",
    );
    written_lure(facts, conclusions, main, found);
    supplier(facts, conclusions, main, found);
    if main.count == links.len()
        && main.count >= 3
        && main.links.iter().all(|link| link.url == main.links[0].url)
    {
        found.flag(ALL_LINKS_ALIKE, "sends every link to the same page");
    }
    if facts.lead.words.len() < 60
        && main.place != Place::Reputable
        && main.links.iter().any(|link| link.origin == Origin::Image)
    {
        found.flag(ONLY_IMAGES_TO_CLICK, "is little more than a picture to click");
    }
    let is_reference = |target: &Target| facts.targets.len() > 2 && target.is_written_out();
    for (rank, target) in facts.targets.iter().take(EXAMINED).enumerate() {
        // Among many links, a doubtful one is likelier a reference than the point of the message.
        let weight = if (rank == 0 && !is_reference(target)) || target.is_call_to_action {
            1.0
        } else {
            1.0 / facts.targets.len() as f32
        };
        destination(facts, target, weight, found);
        target.links.iter().for_each(|link| tricks(facts, target, link, weight, found));
    }
}

/// People write links out as references. A lure does so because it has no HTML.
fn written_lure(
    facts: &Facts<'_>,
    conclusions: &Conclusions<'_>,
    main: &Target,
    found: &mut Notes,
) {
    let is_lone = main.is_written_out() && facts.targets.len() <= 2 && !facts.links_home();
    if !is_lone || !facts.leads_away() || facts.from.is_empty() || facts.message.is_report {
        return;
    }
    let is_brands = conclusions.claims.in_name.is_some()
        || facts.sender.as_deref().is_some_and(|sender| sender.is_one_brands(facts.knowledge));
    let pretexts: usize = ACCOUNT_PRETEXTS.into_iter().map(|topic| facts.mentions(topic)).sum();
    if usize::from(is_brands) + pretexts > 1 && facts.mentions(Topic::Conversation) == 0 {
        let host = &main.party.host;
        found.flag(LURE_WRITES_LINK_OUT, format_args!("sends you to {host} on a pretext"));
    }
}

/// Small firms take payments, bookings and sign-ins at a supplier's application. A hijacked account
/// leads to a page that was planted on someone's web site, or to a name that was made for the day.
fn supplier(facts: &Facts<'_>, conclusions: &Conclusions<'_>, main: &Target, found: &mut Notes) {
    let (party, words) = (&main.party, &facts.knowledge.words);
    if main.place != Place::Stranger || main.is_footer || !conclusions.naming.is_credited_for_name {
        return;
    }
    let is_plain = |party: &Party| {
        party.standing == Some(Standing::Established)
            && facts.knowledge.spelling.gibberish(party.label()) == 0.0
    };
    let is_application = party.subdomains().count() == 1
        && party.subdomains().all(|label| words.has(List::ApplicationLabel, label))
        && !party.label().contains(|letter: char| !letter.is_ascii_lowercase());
    let is_clean = |link: &Link| {
        !link.path().contains(['@', '#']) && !words.occur_in(List::HijackedPath, link.path())
    };
    let claims = &conclusions.claims;
    if is_application
        && is_plain(party)
        && main.links.iter().all(is_clean)
        && facts.sender.as_deref().is_some_and(|sender| is_plain(sender) && !sender.is_known())
        && claims.in_subject.or(claims.in_text).is_none()
        && facts.mentions(Topic::Mailbox) == 0
    {
        found.flag(FIRM_LINKS_TO_SUPPLIER, "");
    }
}

/// What an organisation's mail has around its text. It is easily copied, so it earns nothing in a
/// message that leads away.
fn trimmings(facts: &Facts<'_>, owns_its_name: bool, found: &mut Notes) {
    let is_earned = owns_its_name && !facts.leads_away();
    for host in facts.message.markup.image_hosts.iter().take(4) {
        let party = facts.parties.of(host);
        if party.kinds.has(HostKind::ImageHost) {
            found.flag(
                IMAGES_ON_FREE_HOSTING,
                format_args!("takes its pictures from {}", party.domain()),
            );
        }
        let is_home = facts.senders().any(|sender| sender.is_related(&party));
        found.measure(IMAGES_FROM_HOME, f32::from(is_home && is_earned), "");
    }
    let footer = facts.footers();
    found.measure(FULL_FOOTER, f32::from(is_earned) * footer.saturating_sub(1) as f32 / 3.0, "");
}

fn destination(facts: &Facts<'_>, target: &Target, weight: f32, found: &mut Notes) {
    let (party, host) = (&target.party, &target.party.host);
    let mut note = |signal, degree: f32, what: &str| {
        found.measure(signal, weight * degree, format_args!("links to {host}, {what}"))
    };
    match target.place {
        Place::FreeHosting => note(LINK_ON_FREE_HOSTING, 1.0, "where anyone can put a page"),
        Place::Form => note(LINK_TO_FORM, 1.0, "where anyone can put a form or a document"),
        Place::Shortener => note(LINK_SHORTENED, 1.0, "which hides the destination"),
        Place::Messenger => note(LINK_TO_MESSENGER, 1.0, "a chat service"),
        Place::Reputable | Place::Tracker => {}
        _ if party.is_known()
            || facts.knowledge.words.is_reserved(host)
            || facts.site.owns(host) => {}
        _ if domain::is_address(host) => {
            // Engineers quote addresses; nobody honest hides one behind a button.
            let degree = if target.is_written_out() { 0.6 } else { weight.recip() };
            note(LINK_TO_ADDRESS, degree, "a bare IP address");
        }
        _ => {
            match party.standing {
                Some(Standing::Abused) => {
                    note(LINK_ABUSED_SUFFIX, 1.0, "under a much-abused suffix")
                }
                None => note(LINK_RARE_SUFFIX, 1.0, "under a rare suffix"),
                Some(Standing::Established) => {}
            }
            note(
                LINK_GIBBERISH,
                facts.knowledge.spelling.gibberish(&party.apparent_label()),
                "a random-looking name",
            );
            if host.contains("xn--") && fold(&idna::domain_to_unicode(host).0).mixed_words > 0 {
                note(LINK_MIXED_SCRIPT, 1.0, "which mixes alphabets in one word");
            }
        }
    }
    if let Some(redirect) = target.redirect.as_ref().filter(|_| target.is_foreign()) {
        found.measure(
            LINK_REDIRECTED,
            weight,
            format_args!("bounces a link through {redirect} to {host}"),
        );
    }
}

fn tricks(facts: &Facts<'_>, target: &Target, link: &Link, weight: f32, found: &mut Notes) {
    let host = &target.party.host;
    if link.userinfo.contains('.') || link.userinfo.len() > 20 {
        found.flag(LINK_USERINFO, format_args!("disguises a link to {host} with text before an @"));
    }
    if !target.is_foreign() {
        return;
    }
    let (path, query) =
        link.path().split_at(link.path().find(['?', '#']).unwrap_or(link.path().len()));
    let words = &facts.knowledge.words;
    let is_planted = words.occur_in(List::HijackedPath, path)
        || words.of(List::HijackedEnding).any(|ending| path.ends_with(ending));
    let carries_address = query.contains('@') || query.contains("%40");
    for (signal, holds, what) in [
        (LINK_PORT, link.has_port, "on an unusual port"),
        (LINK_TO_SCRIPT, is_planted, "at a path typical of a hijacked site"),
        (
            LINK_CARRIES_ADDRESS,
            carries_address && !target.is_footer,
            "with a mail address in the link",
        ),
    ] {
        found.measure(signal, weight * f32::from(holds), format_args!("links to {host} {what}"));
    }
    if is_planted && carries_address && !target.is_footer && target.count <= 2 {
        found.flag(LINK_FEEDS_SCRIPT, format_args!("hands a mail address to a script on {host}"));
    }
    let Some(shown) = host_in(&link.text).filter(|_| link.text.split_whitespace().nth(1).is_none())
    else {
        return;
    };
    let shown = facts.parties.of(&shown);
    if !shown.is_related(&target.party) {
        let is_protected = !shown.brands.is_empty()
            || facts.site.owns(&shown.host)
            || shown.label() != shown.apparent_label();
        let signal = if is_protected { LINK_TEXT_CLAIMS_BRAND } else { LINK_TEXT_MISLEADS };
        found.flag(signal, format_args!("shows a link to {} that leads to {host}", shown.host));
    }
}
