//! Who the message claims to be, against who sent it and where it leads.

use itertools::Itertools;

use super::Findings;
use crate::detector::facts::{Facts, Passage};
use crate::detector::knowledge::{BrandId, HostKind, Meaning, Role, Standing, loose};
use crate::detector::party::Party;
use crate::detector::targets::Place;
use crate::mail::fold::fold_words;
use crate::mail::{Mailbox, domain};

signals! {
    BRAND_IN_NAME = 3.0,
    BRAND_IN_ADDRESS = 1.5,
    BRAND_IN_SUBJECT = 1.0,
    BRAND_IN_TEXT = 1.0,
    BRAND_IMAGES_BORROWED = 1.0,
    BRAND_LEADS_ELSEWHERE = 2.0,
    BRAND_LEADS_HOME = -2.0,
    LOOK_ALIKE_SENDER = 3.0,
    LOOK_ALIKE_LINK = 3.0,
    BRAND_IN_LINK = 1.5,
    ADDRESS_IN_NAME = 1.5,
    ADMINISTRATOR_NAME = 1.0,
    NAME_MATCHES_DOMAIN = -1.0,
    TEXT_NAMES_SENDER = -1.0,
    SENDER_UNMENTIONED = 1.0,
}

/// Words of a display name that are searched for a brand.
const NAME_WORDS: usize = 16;
/// Targets that are compared with the brands' domains.
const COMPARED_TARGETS: usize = 8;

fn observe(facts: &Facts<'_>, found: &mut Findings) {
    let Some(from) = facts.message.from.first() else { return };
    let claim = claims(facts, from, found);
    for target in facts.targets.iter().filter(|target| target.is_foreign()).take(COMPARED_TARGETS) {
        let host = &target.party.host;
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
    let own_brand = facts.senders().find_map(|sender| sender.brands.first().copied());
    match (claim.or(own_brand), facts.main_target()) {
        (Some(brand), Some(target)) if target.is_foreign() && !target.is_footer => {
            let title = facts.knowledge.brands.title(brand);
            found.flag(
                BRAND_LEADS_ELSEWHERE,
                format_args!("speaks as {title} but leads to {}", target.party.host),
            );
        }
        (_, Some(target)) if own_brand.is_some() && target.place == Place::Home => {
            found.flag(BRAND_LEADS_HOME, "")
        }
        _ => {}
    }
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
        self_description(facts, from, sender, found);
    }
}

/// Records the brands that the message speaks as without being sent by them; returns the boldest.
fn claims(facts: &Facts<'_>, from: &Mailbox, found: &mut Findings) -> Option<BrandId> {
    let brands = &facts.knowledge.brands;
    let origin = facts.sender.as_ref().map_or("no valid address", Party::domain);
    let is_notifier =
        facts.sender.as_ref().is_some_and(|sender| sender.kinds.has(HostKind::Notifier));
    // A name such as "Visa at Example Bank" is honest if any brand in it is the sender's.
    let foreign = |named: Vec<BrandId>| {
        named.first().copied().filter(|_| !named.iter().any(|&brand| is_sent_by(facts, brand)))
    };
    let named = facts
        .message
        .from
        .iter()
        .take(4)
        .find_map(|from| foreign(in_name(facts, &from.name)))
        .filter(|_| !is_notifier);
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

/// A brand's own label under an established suffix is taken for a regional domain that is not listed.
fn is_sent_by(facts: &Facts<'_>, brand: BrandId) -> bool {
    facts
        .senders()
        .any(|sender| sender.brands.contains(&brand) || is_regional(facts, sender) == Some(brand))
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
    let words = party
        .subdomains()
        .chain([party.label()])
        .flat_map(|label| label.split('-'))
        .filter(|word| word.len() >= 4);
    words
        .filter_map(|word| facts.knowledge.brands.named(&loose(word)))
        .find(|name| !name.ambiguous)
        .map(|name| name.brand)
}

/// Honest senders go by the name of their domain.
fn self_description(facts: &Facts<'_>, from: &Mailbox, sender: &Party, found: &mut Findings) {
    let is_notifier = sender.kinds.has(HostKind::Notifier);
    if let Some(host) = host_in(&from.name).filter(|_| !is_notifier) {
        let named = Party::new(&host, facts.knowledge);
        if !facts.senders().any(|sender| sender.is_related(&named)) {
            found.flag(
                ADDRESS_IN_NAME,
                format_args!(
                    "shows {} as its sender, sent from {}",
                    named.domain(),
                    sender.domain()
                ),
            );
        }
    }
    let is_administrator = facts
        .name
        .phrases
        .iter()
        .any(|(meaning, _)| *meaning == Meaning::Role(Role::Administrator));
    if is_administrator
        && !facts.message.is_report
        && !facts.site.owns(&sender.host)
        && sender.brands.is_empty()
    {
        found.flag(
            ADMINISTRATOR_NAME,
            format_args!("claims to be your administrator or staff, sent from {}", sender.domain()),
        );
    }
    let owners = || facts.senders().filter(|sender| !sender.is_free_mail() && !sender.is_hosted);
    let is_generic =
        |index: usize| {
            facts.name.phrases.iter().any(|(meaning, place)| {
                !matches!(meaning, Meaning::Brand(_)) && place.contains(&index)
            })
        };
    let squashed = facts.name.folded.text.replace(' ', "");
    let in_name = owners().any(|owner| {
        let label = owner.apparent_label().replace('-', "");
        let mut words = facts
            .name
            .words
            .iter()
            .enumerate()
            .filter(|(index, (word, _))| word.len() >= 4 && !is_generic(*index));
        (label.len() >= 3 && squashed.contains(&label))
            || words.any(|(_, (word, _))| label.contains(word))
            || mentioned(&facts.name).any(|brand| owner.brands.contains(&brand))
    });
    let in_text = owners().any(|owner| {
        [&facts.subject, &facts.lead, &facts.tail].into_iter().any(|passage| spells(passage, owner))
    });
    let is_imitation = [BRAND_IN_NAME, BRAND_IN_ADDRESS, LOOK_ALIKE_SENDER]
        .iter()
        .any(|signal| found.value(signal) > 0.0);
    found.measure(NAME_MATCHES_DOMAIN, f32::from(in_name && !is_imitation), "");
    found.measure(TEXT_NAMES_SENDER, f32::from(in_text && !is_imitation), "");
    if !in_name && !in_text && !sender.is_known() {
        found.flag(
            SENDER_UNMENTIONED,
            format_args!("sent from {}, a name that appears nowhere in it", sender.domain()),
        );
    }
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
    text.split_whitespace().filter(|word| word.contains(['.', '。', '․'])).take(4).find_map(
        |word| {
            let word = word.split_once("://").map_or(word, |(_, rest)| rest);
            let word = word.split(['/', '?', '#']).next()?.rsplit('@').next()?.split(':').next()?;
            let word = word.trim_matches(|edge: char| !edge.is_alphanumeric());
            let is_listed = |host: &String| {
                domain::suffix(host).is_some_and(|suffix| suffix.len() < host.len())
            };
            let apparent = || {
                word.split(['.', '。', '․'])
                    .map(|label| fold_words(label, 8).text.replace(' ', "-"))
                    .join(".")
            };
            Some(domain::to_ascii(word))
                .filter(is_listed)
                .or_else(|| Some(apparent()).filter(is_listed))
        },
    )
}
