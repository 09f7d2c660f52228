//! What is kept of a message so that a person can label it. None of it gives the verdict away.

use itertools::Itertools;

use crate::mail::domain::organisation;
use crate::mail::{Alignment, Authentication, Dmarc, Link, Message};
use crate::pipeline::{Record, Setup};
use crate::policy::Page;
use crate::store::{Excerpt, LinkExcerpt, Part};

const LINE_CHARACTERS: usize = 200;
const TEXT_CHARACTERS: usize = 2000;
const PATH_CHARACTERS: usize = 16;
const LIST_ITEMS: usize = 10;
const HOSTS: usize = 25;

fn line(text: &str) -> String {
    text.chars().take(LINE_CHARACTERS).collect()
}

fn list<'a>(items: impl Iterator<Item = &'a str>) -> Vec<String> {
    items.filter(|item| !item.is_empty()).unique().take(LIST_ITEMS).map(line).collect()
}

pub(super) fn of(record: &Record, message: &Message, part: Part, setup: &Setup) -> Excerpt {
    let senders = message.from.iter().take(LIST_ITEMS);
    let mut senders = senders.map(|from| format!("{} <{}>", line(&from.name), line(&from.address)));
    let is_kept = |address: &&str| {
        !setup.is_excluded(address) && !setup.settings.treatment(address).is_opted_out
    };
    // One link for each host, those that lead away from the sender first, so that padding hides little.
    let home = message.from.first().map(|from| organisation(from.domain()));
    let links =
        message.links.iter().filter(|link| !link.host().is_empty()).unique_by(|link| link.host());
    let (away, own): (Vec<_>, Vec<_>) =
        links.partition(|link| Some(organisation(link.host())) != home);
    let (more_hosts, links) =
        ((away.len() + own.len()).saturating_sub(HOSTS), away.into_iter().chain(own).take(HOSTS));
    let text_characters = if setup.settings.monitor.keep_text { TEXT_CHARACTERS } else { 0 };
    Excerpt {
        sender: senders.join(", ").trim().to_owned(),
        subject: line(&message.subject),
        recipients: list(record.context.recipients.iter().map(String::as_str).filter(is_kept)),
        reply_to: list(message.reply_to.iter().map(|reply| &*reply.address).filter(is_kept)),
        authentication: proof(record.context.authentication.as_ref()),
        known: known(record, part).to_owned(),
        link_hosts: links.clone().map(|link| line(link.host())).collect(),
        links: links.map(link).collect(),
        more_hosts,
        attachments: list(message.attachments.iter().map(|file| &*file.name)),
        text: message.text.chars().take(text_characters).collect(),
        imprint: record.imprint.as_deref().cloned(),
    }
}

fn link(link: &Link) -> LinkExcerpt {
    let page = Page::of(link);
    let folder = page.without_query().split('/').nth(1).unwrap_or_default();
    let is_name = (1..=PATH_CHARACTERS).contains(&folder.len())
        && !folder.contains(|letter: char| letter.is_ascii_digit());
    let target = if is_name { format!("{}/{folder}", link.host()) } else { link.host().to_owned() };
    // A text that spells an address out would give its secret away too.
    let words = link.text.split_whitespace();
    let text = words.map(|word| word.splitn(4, ['/', '?']).take(3).join("/")).join(" ");
    LinkExcerpt { text: line(&text), target: line(&target) }
}

fn proof(authentication: Option<&Authentication>) -> String {
    let own = authentication.cloned().unwrap_or_default();
    let result = match own.alignment {
        Alignment::Unchecked => "not checked",
        Alignment::Aligned => "From is proven",
        Alignment::Unknown | Alignment::Untestable => "From could not be checked",
        Alignment::Unaligned if own.dmarc() == Some(Dmarc::Fail) => "From fails DMARC",
        Alignment::Unaligned => "From is not proven",
    };
    match &list(own.domains.iter().map(String::as_str))[..] {
        [] => result.to_owned(),
        passed => format!("{result}; passed for {}", passed.join(", ")),
    }
}

fn known(record: &Record, part: Part) -> &'static str {
    let Some((_, known)) = record.recalled.first() else { return "" };
    match part {
        Part::Conversation => "your users have written to this sender",
        Part::Regular => "has sent authenticated mail for over a month",
        Part::Stranger if known.is_written_to || known.is_regular => {
            "the address is a known one, but anyone can write it"
        }
        Part::Stranger => "neither a correspondent nor a regular sender",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_keeps_its_text_and_host_and_no_secret() {
        let html = "Content-Type: text/html\n\n<a href='https://a.example/reset/s3cret?t=s3cret'>Reset it</a>\
            <a href='https://b.example/s3cret'>see https://bank.example/s3cret</a>";
        let shown = |own: &Link| (link(own).text, link(own).target);
        let links = Message::parse(html.as_bytes()).links.iter().map(shown).collect_vec();
        assert_eq!(links[0], ("Reset it".into(), "a.example/reset".into()));
        assert_eq!(links[1], ("see https://bank.example".into(), "b.example".into()));
    }
}
