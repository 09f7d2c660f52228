//! Who the message claims to be, against who sent it and where it leads.

use itertools::Itertools;

use super::Findings;
use crate::detector::facts::{Facts, Passage};
use crate::detector::knowledge::{BrandId, HostKind, Meaning, Role, Standing, Topic, loose};
use crate::detector::party::Party;
use crate::detector::targets::{Place, Target};
use crate::mail::fold::fold_words;
use crate::mail::{Mailbox, Origin, domain};

signals! {
    BRAND_IN_NAME = 3.0,
    BRAND_IN_ADDRESS = 1.5,
    BRAND_IN_SUBJECT = 1.0,
    BRAND_IN_TEXT = 1.0,
    BRAND_IMAGES_BORROWED = 1.0,
    BRAND_LEADS_ELSEWHERE = 2.0,
    BRAND_ADDRESS_FORGED = 2.5,
BRAND_LEADS_HOME = -2.5,
BORROWED_NAME_LEADS_TO_OWNER = -2.5,
DOMAIN_IN_LINK = 3.0,
THROWAWAY_DOMAIN = 1.5,
    LOOK_ALIKE_SENDER = 3.0,
    LOOK_ALIKE_LINK = 3.0,
    BRAND_IN_LINK = 1.5,
    ADDRESS_IN_NAME = 1.5,
    ADMINISTRATOR_NAME = 1.0,
    NAME_MATCHES_DOMAIN = -1.0,
    TEXT_NAMES_SENDER = -1.0,
    SENDER_UNMENTIONED = 0.7,
NAME_UNRELATED = 0.7,
NOTHING_AGREES = 1.5,
}

/// What a browser, or a reader, takes for the dot in a host name.
const DOTS: [char; 5] = ['.', '。', '․', '．', '｡'];
/// Words of a display name that are searched for a brand.
const NAME_WORDS: usize = 16;
/// Targets that are compared with the brands' domains.
const COMPARED_TARGETS: usize = 8;

fn observe(facts: &Facts<'_>, found: &mut Findings) {
    let Some(from) = facts.from.first() else { return };
    let claim = claims(facts, from, found);
    for target in facts.targets.iter().filter(|target| target.is_foreign()).take(COMPARED_TARGETS) {
        let host = &target.party.host;
        if target
            .party
            .subdomains()
            .skip(1)
            .any(|label| matches!(label, "com" | "net" | "org" | "gov"))
        {
            found.flag(
                DOMAIN_IN_LINK,
                format_args!("links to {host}, which only starts like another site"),
            );
        }
        if let Some(brand) = imitated(facts, &target.party) {
            found.flag(
                LOOK_ALIKE_LINK,
                format_args!(
                    "links to {host}, which imitates {}",
                    facts.knowledge.brands.title(brand)
                ),
            );
        } else if let Some(brand) =
            in_host(facts, &target.party).filter(|&brand| !is_sent_by(facts, brand))
        {
            found.flag(
                BRAND_IN_LINK,
                format_args!(
                    "links to {host}, which is not {}'s",
                    facts.knowledge.brands.title(brand)
                ),
            );
        }
    }
    destination(facts, claim, found);
    if let Some(sender) = &facts.sender {
        if let Some(brand) = imitated(facts, sender) {
            found.flag(
                LOOK_ALIKE_SENDER,
                format_args!(
                    "sent from {}, which imitates {}",
                    sender.domain(),
                    facts.knowledge.brands.title(brand)
                ),
            );
        }
    }
    self_description(facts, from, found);
}

/// From is as easily forged as a name, so a brand is judged by where its links lead.
fn destination(facts: &Facts<'_>, claim: Option<BrandId>, found: &mut Findings) {
    let mut owners = facts.senders().filter(|sender| !sender.is_hosted);
    let own = owners
        .find_map(|sender| sender.brands.first().copied().or_else(|| is_regional(facts, sender)));
    let (Some(brand), Some(main)) = (claim.or(own), facts.main_target()) else { return };
    let (title, host) = (facts.knowledge.brands.title(brand), &main.party.host);
    if facts.leads_away() {
        found.flag(BRAND_LEADS_ELSEWHERE, format_args!("speaks as {title} but leads to {host}"));
        let is_elsewhere = main.place == Place::FreeHosting
            || facts.targets.iter().all(|target| target.place != Place::Home);
        if claim.is_none()
            && is_elsewhere
            && main.links.iter().any(|link| link.origin != Origin::Text)
        {
            found.flag(
                BRAND_ADDRESS_FORGED,
                format_args!("has an address of {title}'s, and links that are not"),
            );
        }
    } else if main.party.brands.contains(&brand)
        && !main.is_footer
        && facts
            .message
            .mail_links
            .iter()
            .chain(facts.reply_to.iter().map(|reply| &reply.address))
            .all(|address| {
                let party =
                    Party::new(address.rsplit('@').next().unwrap_or_default(), facts.knowledge);
                party.brands.contains(&brand)
                    || party.kinds.has(HostKind::Tracker)
                    || (own.is_some() && !party.is_free_mail())
            })
    {
        // With nowhere else to go or write to, a borrowed name wins a forger nothing.
        let is_sealed = facts.targets.iter().all(|target| !target.is_foreign())
            && facts.mentions(Topic::Call) == 0;
        found.measure(BRAND_LEADS_HOME, if is_sealed { 1.0 } else { 0.3 }, "");
        found.measure(BORROWED_NAME_LEADS_TO_OWNER, f32::from(is_sealed && claim.is_some()), "");
    }
}

/// Records the brands that the message speaks as without being sent by them; returns the boldest.
fn claims(facts: &Facts<'_>, from: &Mailbox, found: &mut Findings) -> Option<BrandId> {
    let brands = &facts.knowledge.brands;
    let origin = facts.sender.as_ref().map_or("no valid address", Party::domain);

    // A name such as "Visa at Example Bank" is honest if any brand in it is the sender's.
    let foreign = |named: Vec<BrandId>| {
        named.first().copied().filter(|_| !named.iter().any(|&brand| is_sent_by(facts, brand)))
    };
    let named = facts
        .from
        .iter()
        .take(4)
        .filter(|from| !from.name.eq_ignore_ascii_case(&from.address))
        .find_map(|from| foreign(in_name(facts, &from.name)))
        .filter(|_| !is_notification(facts));
    let addressed = foreign(in_name(facts, from.local_part())).or_else(|| {
        foreign(facts.sender.iter().filter_map(|sender| in_host(facts, sender)).collect())
    });
    let in_subject = foreign(mentioned(&facts.subject).collect());
    let in_text = foreign(signatories(facts));
    let shown = facts
        .message
        .markup
        .image_hosts
        .iter()
        .filter(|_| named.or(in_subject).or(in_text).is_some());
    let borrowed = shown
        .take(4)
        .flat_map(|host| Party::new(host, facts.knowledge).brands)
        .find(|&brand| [named, in_subject, in_text].contains(&Some(brand)));
    for (signal, brand, how) in [
        (BRAND_IN_NAME, named, "claims to be"),
        (BRAND_IN_ADDRESS, addressed, "has an address made to look like"),
        (BRAND_IN_SUBJECT, in_subject, "has a subject about"),
        (BRAND_IN_TEXT, in_text, "writes as"),
        (BRAND_IMAGES_BORROWED, borrowed, "shows the images of"),
    ] {
        if let Some(brand) = brand {
            found.flag(signal, format_args!("{how} {}, sent from {origin}", brands.title(brand)));
        }
    }
    named.or(addressed).or(in_subject.filter(|_| in_subject == in_text))
}

/// Calendars and code forges write in their users' names, and link to themselves.
fn is_notification(facts: &Facts<'_>) -> bool {
    facts.sender.as_ref().is_some_and(|sender| sender.kinds.has(HostKind::Notifier))
        && !facts.leads_away()
}

/// A brand's own label under an established suffix is taken for a regional domain that is not listed.
fn is_sent_by(facts: &Facts<'_>, brand: BrandId) -> bool {
    facts.senders().any(|sender| {
        (sender.brands.contains(&brand) && (!sender.is_hosted || sender.is_provider()))
            || is_regional(facts, sender) == Some(brand)
    })
}

fn is_regional(facts: &Facts<'_>, party: &Party) -> Option<BrandId> {
    let is_plain =
        party.standing == Some(Standing::Established) && !party.is_hosted && !party.is_free_mail();
    let name = facts.knowledge.brands.named(&loose(party.label())).filter(|_| is_plain)?;
    facts.knowledge.brands.imitated(party.label()).is_none().then_some(name.brand)
}

/// The brands in a display name, however it is spaced, joined or spelt with digits.
fn in_name(facts: &Facts<'_>, name: &str) -> Vec<BrandId> {
    let mut spaced = String::new();
    for letter in name.chars().take(200) {
        if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    let folded = fold_words(&spaced, NAME_WORDS);
    let name = Passage::new(&folded, facts.knowledge);
    let is_filler = |index: usize| {
        let (word, _) = name.words[index];
        word.len() == 1
            || word.bytes().all(|byte| byte.is_ascii_digit())
            || name.phrases.iter().any(|(meaning, place)| {
                *meaning != Meaning::Role(Role::Administrator) && place.contains(&index)
            })
    };
    let loosened: Vec<String> = name.words.iter().map(|(word, _)| loose(word)).collect();
    let mut brands = Vec::new();
    for start in 0..loosened.len() {
        let mut joined = String::new();
        for (end, word) in loosened.iter().enumerate().skip(start) {
            joined.push_str(word);
            let Some(known) = facts.knowledge.brands.named(&joined) else { continue };
            let stands_alone = || (0..start).chain(end + 1..loosened.len()).all(is_filler);
            if !(known.ambiguous || joined.len() < 4) || stands_alone() {
                brands.push((joined.len(), known.brand));
            }
        }
    }
    brands.into_iter().sorted().rev().map(|(_, brand)| brand).collect()
}

fn mentioned<'a>(passage: &'a Passage<'_>) -> impl Iterator<Item = BrandId> + 'a {
    passage.phrases.iter().filter_map(|(meaning, _)| match meaning {
        Meaning::Brand(brand) => Some(*brand),
        _ => None,
    })
}

/// The brand that the text is mostly about, where it names few others, as news does.
fn signatories(facts: &Facts<'_>) -> Vec<BrandId> {
    let is_footer_link = |brand: &BrandId| {
        let mut linked =
            facts.targets.iter().filter(|target| target.party.kinds.has(HostKind::Common));
        linked.any(|target| target.party.brands.contains(brand))
    };
    let all = mentioned(&facts.lead).chain(mentioned(&facts.tail)).sorted().dedup_with_count();
    let counts: Vec<(usize, BrandId)> = all.sorted().rev().collect();
    let is_short = facts.lead.words.len() < 100;
    let leading = counts.iter().filter(|(count, brand)| {
        *count >= 3 || (!is_footer_link(brand) && (*count >= 2 || is_short))
    });
    leading.filter(|_| counts.len() <= 4).map(|(_, brand)| *brand).collect()
}

fn imitated(facts: &Facts<'_>, party: &Party) -> Option<BrandId> {
    let brands = &facts.knowledge.brands;
    let label = party.apparent_label();
    let homograph =
        brands.named(&loose(&label)).filter(|_| label != party.label() && label.len() >= 5);
    homograph
        .map(|name| name.brand)
        .or_else(|| brands.imitated(&label))
        .filter(|_| !party.is_known())
}

/// A brand's name among the words of a host that is not the brand's.
fn in_host(facts: &Facts<'_>, party: &Party) -> Option<BrandId> {
    if party.is_known() || is_regional(facts, party).is_some() {
        return None;
    }
    let is_landlord = |brand| party.brands.contains(&brand);
    let words = party
        .subdomains()
        .chain([party.label()])
        .flat_map(|label| label.split('-'))
        .filter(|word| word.len() >= 4);
    words
        .filter_map(|word| facts.knowledge.brands.named(&loose(word)))
        .find(|name| !name.ambiguous && !is_landlord(name.brand))
        .map(|name| name.brand)
}

/// Honest senders go by the name of their domain or their mailbox.
fn self_description(facts: &Facts<'_>, from: &Mailbox, found: &mut Findings) {
    let origin = facts.sender.as_ref().map_or("no valid address", Party::domain);
    if let Some(host) = host_in(&from.name).filter(|_| !is_notification(facts)) {
        let named = Party::new(&host, facts.knowledge);
        let is_linked = facts.targets.iter().any(|target| target.party.is_related(&named))
            && !facts.leads_away();
        if !is_linked && !facts.senders().any(|sender| sender.is_related(&named)) {
            found.flag(
                ADDRESS_IN_NAME,
                format_args!("shows {} as its sender, sent from {origin}", named.domain()),
            );
        }
    }
    let is_administrator = facts
        .name
        .phrases
        .iter()
        .any(|(meaning, _)| *meaning == Meaning::Role(Role::Administrator));
    let is_entitled = |sender: &Party| facts.site.owns(&sender.host) || !sender.brands.is_empty();
    if is_administrator
        && !facts.message.is_report
        && !facts.sender.as_ref().is_some_and(is_entitled)
    {
        found.flag(
            ADMINISTRATOR_NAME,
            format_args!("claims to be your administrator or staff, sent from {origin}"),
        );
    }

    let owners = || {
        facts
            .senders()
            .filter(|sender| !sender.is_free_mail() && (!sender.is_hosted || sender.is_provider()))
    };
    let is_generic = |index: usize| {
        let mut phrases = facts.name.phrases.iter();
        phrases
            .any(|(meaning, place)| !matches!(meaning, Meaning::Brand(_)) && place.contains(&index))
    };
    let words = facts.name.words.iter().enumerate().filter(|(index, _)| !is_generic(*index));
    let words: Vec<&str> = words.map(|(_, (word, _))| *word).collect();
    let squashed = facts.name.folded.text.replace(' ', "");
    let initials: String =
        facts.name.words.iter().filter_map(|(word, _)| word.chars().next()).collect();
    let in_name = owners().any(|owner| {
        let label = owner.apparent_label().replace('-', "");
        (label.len() >= 3 && (squashed.contains(&label) || initials.contains(&label)))
            || words.iter().any(|word| word.len() >= 4 && label.contains(word))
            || mentioned(&facts.name).any(|brand| owner.brands.contains(&brand))
    });
    let in_text = owners().any(|owner| {
        [&facts.subject, &facts.lead, &facts.tail].into_iter().any(|passage| spells(passage, owner))
    });
    let in_address = words.iter().any(|word| word.len() >= 3 && from.address.contains(word))
        || (initials.len() >= 2 && from.address.starts_with(&initials));

    // Agreeing with itself earns a message nothing if it then leads elsewhere.
    let is_imitation =
        [BRAND_IN_NAME, BRAND_IN_ADDRESS, LOOK_ALIKE_SENDER, BRAND_LEADS_ELSEWHERE, DOMAIN_IN_LINK]
            .iter()
            .any(|signal| found.value(signal) > 0.0);
    found.measure(NAME_MATCHES_DOMAIN, f32::from(in_name && !is_imitation), "");
    found.measure(TEXT_NAMES_SENDER, f32::from(in_text && !is_imitation), "");
    if in_name
        || in_text
        || facts.sender.as_ref().is_some_and(|sender| sender.is_known() && !sender.is_free_mail())
    {
        return;
    }
    if !in_address {
        found.flag(SENDER_UNMENTIONED, format_args!("sent from {origin}, which it never mentions"));
        // A name in another script cannot be compared with an address.
        let is_comparable = !squashed.is_empty() && squashed.is_ascii() && facts.author.is_none();
        found.measure(
            NAME_UNRELATED,
            f32::from(is_comparable),
            "has a sender's name that is unlike its address",
        );
    }
    let is_concealed = |target: &&Target| {
        target
            .links
            .iter()
            .any(|link| link.origin != Origin::Text && !link.text.contains(&target.party.host))
    };
    if facts
        .main_target()
        .filter(is_concealed)
        .is_some_and(|main| main.place == Place::Home && !facts.site.owns(&main.party.host))
    {
        found.flag(
            THROWAWAY_DOMAIN,
            format_args!("comes from and leads to {origin}, which it never names"),
        );
    }
    if let Some(main) = facts
        .main_target()
        .filter(|main| main.place != Place::Home && main.place != Place::Reputable)
        .filter(is_concealed)
    {
        let names_it = [&facts.name, &facts.subject, &facts.lead, &facts.tail]
            .into_iter()
            .any(|passage| spells(passage, &main.party));
        if !names_it && facts.targets.iter().all(|target| target.place != Place::Home) {
            let degree = if main.is_foreign() { 1.0 } else { 0.5 };
            found.measure(
                NOTHING_AGREES,
                degree,
                format_args!(
                    "sent from {origin} and leads to {}, and names neither",
                    main.party.host
                ),
            );
        }
    }
}

/// Whether the message goes by the name of its domain, which a throwaway one does not.
pub(super) fn owns_its_name(found: &Findings) -> bool {
    [NAME_MATCHES_DOMAIN, TEXT_NAMES_SENDER, BRAND_LEADS_HOME]
        .iter()
        .any(|signal| found.value(signal) > 0.0)
}

/// Whether words in a row spell the party's label as a name, not as part of an address.
fn spells(passage: &Passage<'_>, party: &Party) -> bool {
    let label = party.apparent_label().replace('-', "");
    let suffix = party.domain().split('.').nth(1);
    let in_words = (0..passage.words.len()).any(|start| {
        let mut rest = label.as_str();
        let mut words = passage.words[start..].iter().map(|(word, _)| *word);
        while let Some(shorter) = words.next().and_then(|word| rest.strip_prefix(word)) {
            rest = shorter;
            if rest.is_empty() {
                return words.next() != suffix;
            }
        }
        false
    });
    in_words || mentioned(passage).any(|brand| party.brands.contains(&brand))
}

/// The host of the first address, URL or domain name in `text`, read through look-alike letters.
pub(super) fn host_in(text: &str) -> Option<String> {
    text.split_whitespace().filter(|word| word.contains(DOTS)).take(4).find_map(|word| {
        let word = word.split_once("://").map_or(word, |(_, rest)| rest);
        let word = word.split(['/', '?', '#']).next()?.rsplit('@').next()?.split(':').next()?;
        let word = word.trim_matches(|edge: char| !edge.is_alphanumeric());
        let is_listed =
            |host: &String| domain::suffix(host).is_some_and(|suffix| suffix.len() < host.len());
        let apparent =
            || word.split(DOTS).map(|label| fold_words(label, 8).text.replace(' ', "-")).join(".");
        Some(domain::to_ascii(word))
            .filter(is_listed)
            .or_else(|| Some(apparent()).filter(is_listed))
    })
}
