//! One message: what was decided and why, who sent it, and what can be done about it.

use anyhow::{Result, ensure};
use itertools::Itertools;
use maud::{Markup, html};

use crate::clock::{local_date, local_time};
use crate::corpus::Label;
use crate::detector::{Model, Score};
use crate::drift::parse_label;
use crate::pipeline::Summary;
use crate::postmaster::undo::{RuleChange, Undo};
use crate::postmaster::waves::Labelling;
use crate::postmaster::words::{self, count, few};
use crate::settings::Action;
use crate::store::{Deed, Needle, Search, StoredRecord};
use crate::web::console::parts::{self, facts, offer};
use crate::web::console::visit::{Need, Reply, Visit, link, link_to, page};
use crate::web::mail_text::mail;

/// The latest messages of a sender that are counted, and those that are listed.
const COUNTED: usize = 200;
const LISTED: usize = 5;
/// Smaller terms are left out of the plot.
const LEAST_TERM: f64 = 0.05;

pub fn show(visit: &mut Visit<'_>) -> Result<Reply> {
    let (record, scope) = (visit.record()?, visit.scope.clone());
    let (id, own) = (record.id, record.summary.clone().unwrap_or_default());
    let (mut deeds, entries, mut earlier) = visit.store.run(async |store| {
        let needles = vec![Needle::From(own.from.clone())];
        let search = Search { needles, before: Some(id), ..Search::default() };
        let earlier = if own.from.is_empty() {
            Vec::new()
        } else {
            scope.search(store, search, COUNTED).await?
        };
        Ok((store.deeds(id, id).await?, store.entries_of(id).await?, earlier))
    })?;
    // A search also finds the address in Reply-To or in a name, where anyone can put it.
    let is_cut = earlier.len() == COUNTED;
    earlier.retain(|other| {
        other.summary.as_ref().is_some_and(|other| other.from.eq_ignore_ascii_case(&own.from))
    });
    deeds.retain(|deed| deed.mailbox.is_empty() || scope.has(&deed.mailbox));
    let label = entries
        .iter()
        .rfind(|entry| entry.is_vouched && entry.evidence.is_by_hand())
        .and_then(|entry| entry.label);
    page(
        "Message",
        html! {
            section.card {
                div.offer { (parts::letter(&own.subject, &own.from, &own.recipients)) (parts::verdict(&record.verdict)) }
                (decision(&record, &own, &deeds, label))
            }
            (actions(visit, &record, &deeds, label))
            div.two {
                section.card { h2 { "What moved the score" } (why(&record, &own, &visit.setup.model)) }
                section.card { h2 { "Who sent it" } (sender(&record, &own)) }
            }
            @if !own.from.is_empty() { section.card { h2 { "Earlier mail from this address" } (history(&own, &earlier, is_cut)) } }
        },
    )
}

fn decision(record: &StoredRecord, own: &Summary, deeds: &[Deed], label: Option<Label>) -> Markup {
    let StoredRecord { id, queue_id, direction, threshold, model, action, rule, .. } = record;
    let score = record
        .score
        .map(|score| format!("{score:.4}, against a threshold of {threshold:.4} (model {model})"));
    facts([
        ("Arrived", vec![format!("{}, {direction}", local_time(record.at))]),
        ("To", vec![few(&own.recipients, 20)]),
        ("Score", Vec::from_iter(score)),
        ("Action", vec![format!("{action}, by the rule \"{rule}\""), own.matched.clone()]),
        ("Later", deeds.iter().map(words::deed).collect()),
        ("Your label", label.iter().map(Label::to_string).collect()),
        ("Links to", own.link_hosts.clone()),
        ("Files", own.attachments.clone()),
        ("Limits", vec![record.limits.join(", ")]),
        ("Ids", vec![format!("{id}, queue id {queue_id}"), own.message_id.clone()]),
    ])
}

fn sender(record: &StoredRecord, own: &Summary) -> Markup {
    let proof = match (own.aligned, record.dmarc) {
        (true, _) => "From is proven",
        (false, Some(_)) => "From is not proven, so anyone could have written it",
        (false, None) => "Not checked",
    };
    html! { @if record.summary.is_none() { p.note { "The history no longer has this message." } } @else { (facts([
        ("From", vec![format!("{} <{}>", own.from_name, own.from).trim().to_owned()]),
        ("Reply-To", own.reply_to.clone()),
        ("Proof", vec![proof.to_owned()]),
        ("DMARC", record.dmarc.iter().map(ToString::to_string).collect()),
        ("Passed", vec![words::passed(own)]),
        ("Imitates", vec![record.imitates.clone(), own.brand.clone()]),
        ("Route", vec![words::route(own)]),
    ])) } }
}

fn why(record: &StoredRecord, own: &Summary, model: &Model) -> Markup {
    let scored = record.score.filter(|_| !record.signals.is_empty()).zip(model.two_stage());
    let (signals, wording) = scored
        .map(|(score, own)| own.terms(&record.signals, Score::new(score)))
        .unwrap_or_default();
    // What is left of the score is the wording only by the weights that gave it.
    let wording = wording.filter(|_| record.model == model.id()).map(|term| ("WORDING", term));
    let terms = signals.into_iter().chain(wording).filter(|(_, term)| term.abs() >= LEAST_TERM);
    let terms = terms.sorted_by(|a, b| b.1.total_cmp(&a.1)).collect_vec();
    let most = terms.iter().map(|(_, term)| term.abs()).fold(1.0, f64::max);
    html! {
        @if record.score.is_none() { p.note { "It got no score." } }
        @if !own.reasons.is_empty() { ul.reasons { @for reason in &own.reasons { li { (mail(reason)) } } } }
        @if !terms.is_empty() {
            table.terms { caption.note { "In log odds. Red raised the score, and green lowered it." } @for (name, term) in &terms {
                @let width = 50.0 * term.abs() / most;
                tr {
                    th scope="row" { (words::signal(name)) }
                    td { svg viewBox="0 0 100 8" preserveAspectRatio="none" aria-hidden="true" {
                        rect class=(if *term > 0.0 { "alarm" } else { "ok" }) height="8"
                            x=(if *term > 0.0 { 50.0 } else { 50.0 - width }) width=(width) {}
                    } }
                    td.number { (format!("{term:+.1}")) }
                }
            } }
            @if record.model != model.id() { p.note { "Another model scored it. These are the weights of the one in force." } }
        } @else if record.score.is_some() && own.reasons.is_empty() { p.note { "Nothing in it raised the score much." } }
    }
}

fn history(own: &Summary, earlier: &[StoredRecord], is_cut: bool) -> Markup {
    let having = |test: fn(&StoredRecord) -> bool| earlier.iter().filter(|own| test(own)).count();
    html! { @if let Some(oldest) = earlier.last() {
        p {
            @if is_cut { "At least " }
            (count(earlier.len(), "message")) " since " (local_date(oldest.at)) ": "
            (having(|own| own.summary.as_ref().is_some_and(|own| own.aligned))) " proven, "
            (having(StoredRecord::is_flagged)) " flagged. "
            a href=(link("messages", &[("from", &own.from)])) { "See all" }
        }
        (parts::records(earlier.iter().take(LISTED)))
    } @else if is_cut { p.note { "None of the latest messages that name this address is from it." } }
    @else { p.note { "This is the first in the history." } } }
}

fn actions(
    visit: &Visit<'_>,
    record: &StoredRecord,
    deeds: &[Deed],
    label: Option<Label>,
) -> Markup {
    let (id, is_flagged) = (record.id.to_string(), record.is_flagged());
    let is_held = record.has_action(Action::Quarantine) && deeds.is_empty();
    let (effect, rule, words) = match is_flagged {
        true => {
            ("allow", "Allow the sender…", "Let this sender's proven mail through from now on.")
        }
        false => ("block", "Block the sender…", "Flag all mail from this sender from now on."),
    };
    html! { @if record.is_incoming() && record.summary.is_some() { section.card {
        h2 { "What you can do" }
        @if is_held { (offer(html! { "It waits in the quarantine." }, html! { a.button href={ "held#" (id) } { "See held mail" } })) }
        @if visit.may(Need::ActOnSite) { (labels(visit, record, label, "message")) }
        @if visit.may(Need::Act) {
            (offer(html! { (words) " You see first what that would have matched." },
                html! { a.button href=(link("rule", &[("effect", effect), ("id", &id)])) { (rule) } }))
        }
        (offer(html! { "Others may have got the same." }, html! { a.button href=(link_to("wave", record.id)) { "See near copies" } }))
    } } }
}

/// The offers to label a message, apart from the label that it has. They lead back to the page `next`.
pub fn labels(
    visit: &Visit<'_>,
    record: &StoredRecord,
    label: Option<Label>,
    next: &str,
) -> Markup {
    let (id, days) = (record.id.to_string(), visit.setup.settings.rules.wave_days);
    let button = |label, words| {
        visit.button("label", &[("id", &id), ("label", label), ("next", next)], "", words)
    };
    html! {
        @if label != Some(Label::Phish) {
            (offer(html! { "Later copies are then flagged for " (days) " days." }, button("phish", "Confirm as phishing")))
        }
        @if label != Some(Label::Ham) {
            (offer(html! { "Retraining then learns from it, and no wave's rule flags it." }, button("ham", "Mark as legitimate")))
        }
    }
}

pub fn label(visit: &mut Visit<'_>) -> Result<Reply> {
    let (id, label) = (visit.record()?.id, parse_label(visit.field("label"))?);
    let (snapshot, mut labelling) =
        (visit.store.snapshot(vec![(id, None)], label)?, Labelling::new(label));
    let receipt = labelling.add(&mut visit.store, id.to_string().as_bytes(), &visit.setup)?;
    ensure!(receipt.is_accepted(), "The monitor no longer knows this message");
    let (added, removed) = labelling.follow(&mut visit.store, &visit.setup.settings.rules)?;
    let outcome = match (label, added.first()) {
        (Label::Phish, Some(rule)) => format!("; rule {} flags later copies", rule.number),
        (Label::Phish, None) => {
            "; nothing in it tells its copies from genuine mail, so there is no rule".to_owned()
        }
        _ => String::new(),
    };
    let undo = Undo::Label(snapshot, RuleChange::of(&added, removed));
    let next = link_to(if visit.field("next") == "wave" { "wave" } else { "message" }, id);
    visit.done(format!("Labelled {id} as {label}{outcome}"), Some(undo), &next)
}
