//! Pieces that several pages have.

use maud::{Markup, html};

use super::slow::Ready;
use super::visit::link_to;
use crate::clock::{local_time, now};
use crate::postmaster::words::few;
use crate::store::StoredRecord;
use crate::web::mail_text::mail;

/// A result that is older than this many seconds says so.
const FRESH: i64 = 10;

pub fn empty(title: &str, words: Markup) -> Markup {
    html! { div.empty-state { h2 { (title) } p { (words) } } }
}

pub fn as_of<T>(ready: &Ready<T>) -> Markup {
    html! { @if now() - ready.at > FRESH { p.note { "As of " (local_time(ready.at)) ". Reload for newer figures." } } }
}

pub fn verdict(verdict: &str) -> Markup {
    let (class, word) = match verdict {
        "phish" => ("alarm", "phishing"),
        "clean" => ("ok", verdict),
        _ => ("insufficient_data", verdict),
    };
    html! { span class={ "pill " (class) } { (word) } }
}

/// Who wrote what to whom.
pub fn letter(subject: &str, from: &str, recipients: &[String]) -> Markup {
    html! { span.letter {
        strong { @if subject.is_empty() { "(no subject)" } @else { (mail(subject)) } }
        span.note {
            @if from.is_empty() { "(no sender)" } @else { (mail(from)) }
            @if !recipients.is_empty() { " to " (mail(&few(recipients, 2))) }
        }
    } }
}

pub fn records<'a>(records: impl IntoIterator<Item = &'a StoredRecord>) -> Markup {
    html! { ul.rows { @for record in records { li { a href=(link_to("message", record.id)) {
        @match &record.summary {
            Some(own) => (letter(&own.subject, &own.from, &own.recipients)),
            None => span.letter { strong { "Queue id " (mail(&record.queue_id)) } span.note { "The history has no more of it" } },
        }
        span.fate {
            @if !record.is_incoming() { span.pill.insufficient_data { "outgoing" } }
            @if matches!(&*record.action, "quarantine" | "reject") { span.pill.warning { (record.action) } }
            (verdict(&record.verdict))
            time.note { (local_time(record.at)) }
        }
    } } } } }
}

/// Names with mail's text. A name with no text is left out.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, Vec<String>)>) -> Markup {
    html! { dl { @for (name, values) in facts {
        @if values.iter().any(|value| !value.is_empty()) {
            dt { (name) }
            dd { @for value in values.iter().filter(|value| !value.is_empty()) { div { (mail(value)) } } }
        }
    } } }
}

pub fn input(label: &str, name: &str, value: &str, example: &str) -> Markup {
    html! { label { (label) input name=(name) value=(value) placeholder=(example) autocomplete="off"; } }
}

/// `options` are values with their labels.
pub fn choice(label: &str, name: &str, chosen: &str, options: &[(&str, &str)]) -> Markup {
    html! { label { (label) select name=(name) {
        @for &(value, words) in options { option value=(value) selected[value == chosen] { (words) } }
    } } }
}

/// An action, with what it will change.
pub fn offer(words: Markup, control: Markup) -> Markup {
    html! { div.offer { p { (words) } (control) } }
}
