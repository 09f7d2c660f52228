//! Phishing needs a way to collect: a link, an address, a number or a file that acts. Quota
//! warnings, voicemail and alerts from a site's own machines sound like lures, and offer none.

use super::{Findings, attachments, brands, replies};
use crate::detector::facts::Facts;
use crate::detector::knowledge::Topic;
use crate::detector::targets::Place;
use crate::mail::Format;

signals! {
    NOTHING_TO_ACT_ON = -2.5,
}

/// Requests that need no link.
const BY_HAND: [Topic; 8] = [
    Topic::Call,
    Topic::Reply,
    Topic::AdvanceFee,
    Topic::BossRequest,
    Topic::Extortion,
    Topic::Crypto,
    Topic::Scan,
    Topic::UpdateDetails,
];

fn observe(facts: &Facts<'_>, found: &mut Findings) {
    let message = facts.message;
    let is_ordinary =
        facts.sender.as_ref().is_some_and(|sender| !sender.is_free_mail() && !sender.is_tenant());
    let has_link = facts.targets.iter().any(|target| match target.place {
        Place::Home => !facts.site.owns(&target.party.host),
        place => place != Place::Reputable,
    });
    // What a picture or a document says is not read.
    let is_unread = message
        .attachments
        .iter()
        .any(|file| matches!(file.format, Format::Page | Format::Zip | Format::Image))
        || !message.limits.is_empty();
    let has_means = found.has_any(&[
        brands::BRAND_IN_NAME,
        replies::REPLY_TO_ELSEWHERE,
        replies::REPLY_TO_FREE_MAIL,
        replies::BUTTON_WRITES_MAIL,
        attachments::ATTACHED_PROGRAM,
        attachments::ATTACHED_DISK_IMAGE,
        attachments::ATTACHED_MACROS,
        attachments::ATTACHED_ARCHIVE,
    ]);
    let is_asked = BY_HAND.into_iter().any(|topic| facts.mentions(topic) > 0);
    found.measure(
        NOTHING_TO_ACT_ON,
        f32::from(is_ordinary && !(has_link || is_unread || has_means || is_asked)),
        "",
    );
}
