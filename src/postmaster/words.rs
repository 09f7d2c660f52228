//! Puts rules, records and samples into words, for the commands and the console alike. The results hold
//! mail's text, and must be escaped for wherever they are shown.

use itertools::Itertools;

use super::rules::{Preview, writes_for_customers};
use super::waves::Wave;
use crate::clock::local_time;
use crate::detector::{Calibration, Model};
use crate::drift::{Contrast, Question, Remedy};
use crate::pipeline::{Setup, Summary};
use crate::policy::{Effect, Pattern, Proof, Rule};
use crate::stats::interval::Interval;
use crate::stats::percent::{bounds, percent};
use crate::stats::threshold::samples_needed;
use crate::store::{Deed, Excerpt, SignIn};

/// The values that one field of a question lists.
const SHOWN: usize = 3;

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn messages(number: usize, has_more: bool) -> String {
    format!("{}{}", if has_more { "at least " } else { "" }, count(number, "message"))
}

pub fn wave_size(wave: &Wave) -> String {
    format!(
        "{} to {}",
        messages(wave.messages, wave.has_more),
        count(wave.recipients.len(), "recipient")
    )
}

/// The first few, and how many more there are.
pub fn few(names: &[String], most: usize) -> String {
    let more = names.len().checked_sub(most + 1).map(|more| format!(" and {} more", more + 1));
    names.iter().take(most).join(", ") + &more.unwrap_or_default()
}

pub fn rate(rate: Interval) -> String {
    format!("{} ({})", percent(rate.estimate), bounds(rate))
}

pub fn model(model: &Model) -> String {
    format!("model {}, threshold {}", model.id(), model.threshold())
}

pub fn threshold(model: &Model) -> String {
    let Calibration { threshold, target_fpr, ham, on_site } = *model.calibration();
    let mail = if on_site { "of this site" } else { "from elsewhere" };
    let caveat =
        if ham < samples_needed(target_fpr) { ". That is too few to promise the rate" } else { "" };
    format!("{threshold}, for {} of {ham} legitimate messages {mail}{caveat}", percent(target_fpr))
}

pub fn signal(name: &str) -> String {
    name.to_lowercase().replace('_', " ")
}

pub fn p_value(p: f64) -> String {
    if p < 0.001 { "p < 0.001".to_owned() } else { format!("p = {p:.3}") }
}

/// What the reader of a comparison must know.
pub fn contrast(Contrast { rows, seen, stale, .. }: &Contrast) -> impl Iterator<Item = String> {
    let notes = [
        (
            rows.iter().all(|row| row.evidence.is_none()),
            "There is no stored mail that both models can score.".to_owned(),
        ),
        (
            *seen > 0,
            format!("It may have been made from {seen} of the stored messages, which flatters it."),
        ),
        (
            *stale > 0,
            format!("{stale} of them were read under other settings or by another release."),
        ),
    ];
    notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note)
}

pub fn remedy(remedy: &Remedy) -> String {
    match remedy {
        Remedy::LabelMore { labels_needed } => format!("label {labels_needed} more"),
        Remedy::Retrain { labels_needed: more @ 1.. } => {
            format!("retrain, after {more} more labels")
        }
        Remedy::None => "no remedy".to_owned(),
        remedy => <&str>::from(remedy).to_owned(),
    }
}

pub fn rule(rule: &Rule) -> String {
    let pattern = &rule.pattern;
    let mut line = match (rule.effect, pattern, &rule.proof) {
        (Effect::Allow, Pattern::Sender(_), Proof::Aligned) => {
            format!("allow {pattern} if it is authenticated")
        }
        (Effect::Allow, _, Proof::SignedBy(signer)) => {
            format!("allow {pattern} if it is authenticated or signed by {signer}")
        }
        (Effect::Allow, _, Proof::Client(client)) => {
            format!("allow {pattern} if it is authenticated or comes from {client}")
        }
        (Effect::Allow, ..) => format!("allow {pattern}"),
        (Effect::Block | Effect::Wave, ..) => format!("block {pattern}"),
        (Effect::Stolen, ..) => {
            format!("{pattern} is taken for stolen, since {}", local_time(rule.added))
        }
    };
    line.extend(rule.to.iter().map(|to| format!(", for {to}")));
    line.extend(rule.expires.map(|at| format!(", until {}", local_time(at))));
    line.extend((!rule.note.is_empty()).then(|| format!(" ({})", rule.note)));
    line
}

pub fn outcome(
    rule: &Rule,
    Preview { matched, opposed, unproven, has_more, .. }: &Preview,
) -> String {
    let were = if rule.effect == Effect::Allow { "flagged" } else { "not flagged" };
    let matched = messages(*matched, *has_more);
    let mut line =
        format!("In the history it would have matched {matched}, {opposed} of them {were}.");
    if *unproven > 0 {
        line += &format!(
            " It would not have let in {} in that name without the proof.",
            count(*unproven, "message")
        );
    }
    line
}

/// What the operator should know before he relies on this rule.
pub fn cautions(rule: &Rule, Setup { settings, site, .. }: &Setup) -> Vec<String> {
    let (effect, mut lines) = (rule.effect, Vec::new());
    if let (Effect::Allow, Pattern::Sender(who)) = (effect, &rule.pattern)
        && writes_for_customers(who, site)
    {
        lines.push(format!("Any customer of {} can have it send from that address.", who.domain()));
    }
    if let Proof::SignedBy(signer) = &rule.proof {
        lines.push(format!(
            "Whoever holds {signer} can now send in that name. Check that it is the sender."
        ));
    }
    let is_unchecked = !settings.auth.verify && settings.site.verifiers.is_empty();
    if let (Effect::Allow, Pattern::Sender(_), Proof::Aligned | Proof::SignedBy(_), true) =
        (effect, &rule.pattern, &rule.proof, is_unchecked)
    {
        lines.push(
            "With verify = false and no verifiers, no mail is authenticated, so it lets none in."
                .to_owned(),
        );
    }
    lines
}

pub fn route(Summary { sender, client, host, account, .. }: &Summary) -> String {
    let client = client.map(|client| format!(", client {client}")).unwrap_or_default();
    let account = if account.is_empty() { String::new() } else { format!(", account {account}") };
    format!("envelope <{sender}>{account}{client}, to {host}")
}

pub fn passed(Summary { passed, signers, aligned, .. }: &Summary) -> String {
    let each = passed
        .iter()
        .map(|name| format!("{name} ({})", if signers.contains(name) { "DKIM" } else { "SPF" }));
    let proves = match () {
        () if passed.is_empty() => "",
        () if *aligned => "; that proves From",
        () => "; that does not prove From",
    };
    each.collect_vec().join(", ") + proves
}

pub fn deed(Deed { deed, mailbox, folder, at, .. }: &Deed) -> String {
    let place =
        if mailbox.is_empty() { String::new() } else { format!(" from {folder} of {mailbox}") };
    format!("{deed}{place} at {}", local_time(*at))
}

/// Each field has all that the copies have in it, so that one that differs stands out.
pub fn question(question: &Question) -> [(&'static str, Vec<String>); 10] {
    let all = |field: fn(&Excerpt) -> Vec<String>| {
        let values = question.iter().flat_map(|sample| field(&sample.excerpt));
        values.filter(|value| !value.trim().is_empty()).unique().collect_vec()
    };
    let joined = |field| vec![few(&all(field), SHOWN)];
    let times = [question.first(), question.last()].into_iter().flatten();
    [
        ("Arrived", vec![times.map(|sample| local_time(sample.at)).dedup().join(" to ")]),
        ("From", joined(|own| vec![own.sender.clone()])),
        ("Proof", joined(|own| vec![own.authentication.clone()])),
        ("Known", joined(|own| vec![own.known.clone()])),
        ("Reply-To", joined(|own| own.reply_to.clone())),
        ("To", joined(|own| own.recipients.clone())),
        ("Subject", joined(|own| vec![own.subject.clone()])),
        ("Files", joined(|own| own.attachments.clone())),
        ("Links to", all(links)),
        ("Text", all(|own| own.text.lines().map(str::to_owned).collect())),
    ]
}

/// The target comes first, where no link's text can pose as one.
fn links(excerpt: &Excerpt) -> Vec<String> {
    let shown = excerpt.links.iter().map(|link| match &link.text[..] {
        "" => link.target.clone(),
        text => format!("{}  as \"{text}\"", link.target),
    });
    let more = (excerpt.more_hosts > 0)
        .then(|| format!("and {} that are not shown", count(excerpt.more_hosts, "more host")));
    let is_shown = |host: &&String| {
        excerpt.links.iter().any(|link| link.target.split('/').next() == Some(host))
    };
    shown
        .chain(excerpt.link_hosts.iter().filter(|host| !is_shown(host)).cloned())
        .chain(more)
        .collect()
}

pub fn sign_in(SignIn { name, read_only, domain, expires, .. }: &SignIn) -> String {
    let scope = domain.as_ref().map(|domain| format!(", for {domain}")).unwrap_or_default();
    format!(
        "{name}{scope}{}, until {}",
        if *read_only { ", read-only" } else { "" },
        local_time(*expires)
    )
}
