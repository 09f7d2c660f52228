//! Mail that may sound like a lure, but gives a thief no way to collect: no link, address, number or
//! file of the thief's. Invoices, quota warnings and voicemail read just as their forgeries do.

use super::conclusions::Conclusions;
use super::family::signals;
use super::notes::Notes;
use crate::detector::facts::Facts;
use crate::detector::knowledge::Topic;
use crate::detector::party::Party;
use crate::detector::targets::Place;
use crate::mail::Format;

signals! {
    pub(super) ORDINARY_ROUTE = -0.5,
    NOTHING_TO_ACT_ON = -2.5,
}

/// A text of fewer words leaves the message to its picture.
const PICTURE_WORDS: usize = 25;
/// Frauds that need only an answer.
const STORIES: [Topic; 4] =
    [Topic::AdvanceFee, Topic::BossRequest, Topic::Extortion, Topic::Crypto];
/// Requests that need no link.
const BY_HAND: [Topic; 4] = [Topic::Call, Topic::Reply, Topic::Scan, Topic::UpdateDetails];

fn observe(facts: &Facts<'_>, conclusions: &Conclusions<'_>, found: &mut Notes) {
    let is_ordinary = |sender: &Party| sender.has_own_domain() || facts.is_from_own_person();
    let is_story = STORIES.into_iter().any(|topic| facts.mentions(topic) > 1);
    if conclusions.has_means_to_collect(facts)
        || is_story
        || facts.leads_away()
        || !facts.sender.as_deref().is_some_and(is_ordinary)
    {
        return;
    }
    let has_link = facts.targets.iter().any(|target| match target.place {
        Place::Home => !facts.site.owns(&target.party.host),
        place => place != Place::Reputable,
    });
    let is_named = conclusions.owns_its_name() || conclusions.agency.is_some();
    let is_random = |label| facts.knowledge.spelling.gibberish(label) > 0.5;
    let is_makeshift =
        facts.sender.as_deref().is_some_and(|sender| sender.subdomains().any(is_random));
    found.measure(ORDINARY_ROUTE, f32::from(!has_link && !is_makeshift || is_named), "");
    // What a picture says is not read.
    let message = facts.message;
    let is_unread = message.limits.iter().any(|limit| !limit.is_ours())
        || message.attachments.iter().any(|file| file.format == Format::Image)
        || (message.markup.images > 0 && facts.top().words.len() < PICTURE_WORDS);
    let is_asked = STORIES.iter().chain(&BY_HAND).any(|&topic| facts.mentions(topic) > 0)
        || !conclusions.answers.diverted_to.is_empty()
        || (conclusions.schemes.blind_order > 0.0 && !is_named);
    found.measure(NOTHING_TO_ACT_ON, f32::from(!(has_link || is_unread || is_asked)), "");
}
