//! How much of the message was read, and structures that serve only to exhaust a filter's budgets.

use itertools::Itertools;

use super::conclusions::Conclusions;
use super::family::signals;
use super::notes::Notes;
use crate::detector::facts::Facts;
use crate::detector::knowledge::HostKind;
use crate::detector::targets::{Place, Target};
use crate::mail::{Limit, Link};

signals! {
    ABSURD_STRUCTURE = 12.0,
    EXCESSIVE_LINKS = 3.0,
    TEXT_OUT_OF_REACH = 3.0,
    DELIVERY_REPORT = -1.0,
    pub(super) EXCERPT = -4.5,
}

fn observe(facts: &Facts<'_>, _: &Conclusions<'_>, found: &mut Notes) {
    let message = facts.message;
    for limit in &message.limits {
        match limit {
            Limit::Headers => found.flag(ABSURD_STRUCTURE, "has more headers than any real mail"),
            Limit::Parts => found.flag(ABSURD_STRUCTURE, "has more parts than any real mail"),
            Limit::Nesting => found.flag(ABSURD_STRUCTURE, "is nested deeper than any real mail"),
            Limit::Attached => {
                found.flag(TEXT_OUT_OF_REACH, "holds more messages than can be read")
            }
            Limit::Display => {
                found.flag(ABSURD_STRUCTURE, "costs more to display than any real mail")
            }
            Limit::Work => {
                found.flag(TEXT_OUT_OF_REACH, "has attachments that cost too much to read")
            }
            Limit::Links => found.flag(EXCESSIVE_LINKS, "has thousands of links"),
            Limit::Bytes if message.text.is_empty() => {
                found.flag(TEXT_OUT_OF_REACH, "puts a huge attachment before any text")
            }
            Limit::Bytes if message.limits.contains(&Limit::Text) => {
                found.flag(TEXT_OUT_OF_REACH, "has more text than can be read")
            }
            Limit::Text if facts.top().words.len() < 100 => {
                found.flag(ABSURD_STRUCTURE, "pads its text with marks that are no words")
            }
            _ => {}
        }
    }
    // Some place in a long text looks bad by chance, above all in a newsletter with its many links.
    if facts.is_excerpt() {
        // Links to well-known sites are filler's too.
        let is_own = |link: &&Link| !facts.parties.of(link.host()).kinds.has(HostKind::Common);
        let links =
            message.links.iter().filter(is_own).map(|link| &link.url).unique().take(10).count();
        // A short notice has few links, and words at its button that read like any lure's.
        let stays = |main: &Target| matches!(main.place, Place::Home | Place::Tracker);
        let least =
            if facts.footers() > 0 && facts.main_target().is_some_and(stays) { 6 } else { 2 };
        found.measure(EXCERPT, (links.max(least) - 1) as f32 / 9.0, "");
    }
    // A forged report gains nothing by this: its lure needs a link.
    if message.is_report && facts.targets.iter().all(|target| !target.is_foreign()) {
        found.flag(DELIVERY_REPORT, "");
    }
}
