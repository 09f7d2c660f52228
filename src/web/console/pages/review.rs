//! Review: one key or tap for a label. No verdict shows, and no figure until the batch is over.

use std::collections::HashSet;
use std::sync::{Arc, PoisonError};

use anyhow::Result;
use itertools::Itertools;
use maud::{Markup, html};

use crate::clock::now;
use crate::drift::{Operator, Status, parse_label};
use crate::pipeline::{RecordId, Setup};
use crate::postmaster::sign_ins;
use crate::postmaster::words::{self, count};
use crate::stats::interval::Interval;
use crate::web::console::batch::{Batch, Place, QUESTIONS};
use crate::web::console::parts::{empty, facts};
use crate::web::console::visit::{Desk, Need, Reply, Visit, page};
use crate::web::page::badge;

/// The value, key and label of each answer.
const ANSWERS: [(&str, &str, &str); 4] = [
    ("ham", "h", "Legitimate"),
    ("phish", "p", "Phishing"),
    ("spam", "s", "Spam"),
    ("skip", "n", "Cannot tell"),
];

/// Seconds after which a batch that has no answer yet is drawn afresh.
const PATIENCE: i64 = 600;

/// Lends the sign-in's batch to `work`. Nothing waits meanwhile but that person's own next request.
fn with_batch<T>(visit: &mut Visit<'_>, work: impl FnOnce(&mut Visit<'_>, &mut Place) -> T) -> T {
    let Desk { batches, .. } = visit.desk;
    let own = {
        let mut all = batches.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|_, (expires, _)| *expires > now());
        all.entry(visit.sign_in.number)
            .or_insert_with(|| (visit.sign_in.expires, Arc::default()))
            .1
            .clone()
    };
    work(visit, &mut own.lock().unwrap_or_else(PoisonError::into_inner))
}

pub fn show(visit: &mut Visit<'_>) -> Result<Reply> {
    with_batch(visit, |visit, Place { batch, skipped }| {
        if batch
            .as_ref()
            .is_none_or(|own| own.answers.is_empty() && now() - own.before.at > PATIENCE)
        {
            let read = |setup: &Setup| {
                let mut store = Operator::reading(&setup.settings)?;
                Ok((store.questions()?, Arc::new(store.status()?)))
            };
            let Some(ready) = visit.slowly("review".into(), read)? else {
                return Ok(Reply::Waiting("Review"));
            };
            let (questions, before) = &*ready.value;
            let in_turn =
                questions.iter().sorted_by_key(|question| skipped.contains(&question[0].id));
            let questions = in_turn.take(QUESTIONS).cloned().collect_vec();
            *batch = (!questions.is_empty()).then(|| Batch {
                questions,
                answers: Vec::new(),
                logged: None,
                before: before.clone(),
            });
        }
        let body = match batch {
            Some(batch) if batch.current().is_some() => question(visit, batch),
            Some(batch) => {
                let after = visit.store.status()?;
                outcome(visit, batch, &after)
            }
            None => empty(
                "Nothing waits for a label",
                html! {
                    "phishd draws up to " (visit.setup.settings.monitor.audit_per_day) " messages a day at random. Come back when more mail has passed."
                },
            ),
        };
        page("Review", body)
    })
}

fn key(value: &str, key: &str, label: &str, class: &str) -> Markup {
    html! { button class=(class) name="answer" value=(value) aria-keyshortcuts=(key) { (label) " " kbd aria-hidden="true" { (key) } } }
}

fn question(visit: &Visit<'_>, batch: &Batch) -> Markup {
    let (place, all) = (batch.answers.len(), batch.questions.len());
    let question = &batch.questions[place];
    let controls = html! {
        div.buttons.main { @for (value, own, label) in ANSWERS { (key(value, own, label, if value == "skip" { "" } else { "primary" })) } }
        div.buttons {
            @if place > 0 { (key("undo", "u", "Undo", "quiet")) (key("stop", "q", "Stop here", "quiet")) }
            @if question.len() > 1 { (key("split", "o", "One by one", "quiet")) }
        }
    };
    html! {
        label.progress { span { (place + 1) " of " (all) } progress value=(place) max=(all) {} }
        section.card.question aria-label="Sample" {
            @if question.len() > 1 { p.note { (question.len()) " near copies, which take one answer" } }
            (facts(words::question(question)))
        }
        @if visit.may(Need::ActOnSite) {
            div.answers { (visit.form("review", &[("step", &batch.step())], controls)) }
            p.note { "The verdict is hidden, since it would sway your label. Each answer is saved at once." }
        } @else { p.note { "This sign-in is read-only, so it cannot give labels." } }
    }
}

fn outcome(visit: &Visit<'_>, batch: &Batch, after: &Status) -> Markup {
    let rate = |rate: Interval| {
        if rate.estimate.is_nan() { "not known".to_owned() } else { words::rate(rate) }
    };
    let both = [&*batch.before, after];
    let controls = html! { div.buttons {
        (key("next", "c", if after.audit_pending > 0 { "Next batch" } else { "Finish" }, "primary"))
        (key("undo", "u", "Undo the last", "quiet"))
        a href="overview" { "To the overview" }
    } };
    html! { section.card {
        h2 { (batch.account()) }
        div.scroll tabindex="0" role="group" aria-label="Before and after" { table {
            thead { tr { td {} th { "Before" } th { "Now" } } }
            tr { th scope="row" { "State" } @for status in both { td { (badge(status.state)) } } }
            tr { th scope="row" { "Legitimate mail flagged" } @for status in both { td { (rate(status.site.fpr)) } } }
            tr { th scope="row" { "Phishing missed" } @for status in both { td { (rate(status.miss_rate.rate)) } } }
        } }
        p { (after.summary) " " (count(after.audit_pending, "sample")) " to go." }
        (visit.form("review", &[("step", &batch.step())], controls))
    } }
}

pub fn answer(visit: &mut Visit<'_>) -> Result<Reply> {
    with_batch(visit, |visit, Place { batch, skipped }| {
        // A second tap, or a tab that was left open, must not label a message that nobody saw.
        match batch.as_mut().filter(|own| own.step() == visit.field("step")) {
            Some(_) if visit.field("answer") == "next" => *batch = None,
            Some(own) => take(visit, own, skipped)?,
            None => {}
        }
        Ok(Reply::Redirect("review".into()))
    })
}

fn take(visit: &mut Visit<'_>, batch: &mut Batch, skipped: &mut HashSet<RecordId>) -> Result<()> {
    let place = batch.answers.len();
    match (visit.field("answer"), batch.current().cloned()) {
        ("undo", _) => {
            if let Some(Some(snapshot)) = batch.answers.pop() {
                visit.store.restore(&snapshot)?;
            }
        }
        ("stop", _) => batch.questions.truncate(place),
        ("skip", Some(question)) => {
            skipped.extend(question.iter().map(|own| own.id));
            batch.answers.push(None);
        }
        ("split", Some(question)) => {
            batch.questions.splice(place..=place, question.into_iter().map(|own| vec![own]));
        }
        (label, Some(question)) => {
            let samples = question.into_iter().map(|own| (own.id, Some(own.excerpt))).collect();
            let snapshot = visit.store.snapshot(samples, parse_label(label)?)?;
            let receipts = visit.store.review(&snapshot.ids(), snapshot.label)?;
            batch.answers.push(receipts.iter().any(|own| own.is_accepted()).then_some(snapshot));
        }
        (_, None) => {}
    }
    let (by, what) = (&visit.sign_in, batch.account());
    match batch.logged {
        Some(number) => visit.store.run(async |store| store.reword(number, &what).await)?,
        None => {
            batch.logged = Some(
                visit
                    .store
                    .run(async |store| sign_ins::log(store, by, what, String::new()).await)?,
            )
        }
    }
    Ok(())
}
