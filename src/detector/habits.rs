//! What a message does that could do harm in other hands than its sender's.

use itertools::Itertools;

use super::acquaintance::{Contact, Practice};
use super::facts::Facts;
use super::knowledge::Topic;
use super::names::brands_in_name;
use super::targets::{Place, Target};
use crate::mail::{Format, NUMBER};

/// The most telephone numbers.
const FEW: usize = 6;
const MAX_URL_BYTES: usize = 300;
/// Frauds that a link to the sender's own site does not rule out.
const BY_HAND: [Topic; 6] = [
    Topic::AdvanceFee,
    Topic::BossRequest,
    Topic::Extortion,
    Topic::Crypto,
    Topic::Reply,
    Topic::Scan,
];

/// Those that matter most come first.
pub fn of<'a>(
    facts: &'a Facts<'_>,
    accounts: Vec<String>,
    reply_to: &'a [Contact],
) -> impl Iterator<Item = (Practice, String)> + 'a {
    let (message, knowledge) = (facts.message, facts.knowledge);
    let numbers = NUMBER
        .find_iter(message.text.as_bytes())
        .take(if facts.mentions(Topic::Call) > 0 { FEW } else { 0 })
        .map(|number| number.as_bytes().iter().map(|&byte| char::from(byte)))
        .map(|number| number.filter(char::is_ascii_digit).collect());
    let files = message.attachments.iter().map(|file| file.format);
    let files =
        files.filter(|&format| format != Format::Wordless).map(|format| format!("{format:?}"));
    // Behind a click counter or in a file, only its wording shows that a message is not the usual one.
    let leads_home = facts.main_target().is_some_and(|main| main.place == Place::Home)
        && message.attachments.is_empty();
    let topics = facts
        .topics()
        .filter(move |topic| BY_HAND.contains(topic) || (topic.is_lure() && !leads_home))
        .map(|topic| format!("{topic:?}"));
    let brands = facts.from.iter().flat_map(|from| brands_in_name(&from.name, knowledge));
    let marked = |practice| move |value| (practice, value);
    (accounts.into_iter().map(marked(Practice::Account)))
        .chain(reply_to.iter().map(|reply| reply.identity.clone()).map(marked(Practice::ReplyTo)))
        .chain(numbers.map(marked(Practice::Number)))
        .chain(files.map(marked(Practice::File)))
        .chain(
            brands
                .map(|brand| knowledge.brands.title(brand).to_owned())
                .map(marked(Practice::Brand)),
        )
        .chain(topics.map(marked(Practice::Topic)))
        .chain(facts.targets.iter().flat_map(places).map(marked(Practice::Link)))
        .unique()
}

/// Whether it has more links to a host of anyone's pages than were read.
pub fn are_partial(facts: &Facts<'_>) -> bool {
    facts.targets.iter().any(|target| target.is_anyones() && target.count > target.links.len())
}

/// Where links lead, as narrowly as it takes to tell one owner from another.
fn places(target: &Target) -> Vec<String> {
    let party = &target.party;
    match target.place {
        Place::Reputable => Vec::new(),
        Place::Home => vec![party.domain().to_owned()],
        _ if target.is_anyones() => {
            let links = target.links.iter().map(|link| &link.url);
            links.map(|url| url[..url.floor_char_boundary(MAX_URL_BYTES)].to_owned()).collect()
        }
        _ => vec![party.host.clone()],
    }
}
