//! Whether all is well, and what to do next.

use anyhow::Result;
use maud::{Markup, html};

use crate::clock::now;
use crate::drift::{State, Status};
use crate::policy::Effect;
use crate::postmaster::words::count;
use crate::postmaster::{report, waves};
use crate::store::{Blocking, Search};
use crate::web::console::parts::{self, empty};
use crate::web::console::visit::{Need, Reply, Visit, link_to, page};
use crate::web::page::badge;
use crate::web::report::daily;

use super::held;

const LATEST: usize = 5;

/// Words, the label of a link, and its address.
type Task = (String, &'static str, String);

pub fn show(visit: &mut Visit<'_>) -> Result<Reply> {
    let (tasks, status, scope) = (tasks(visit)?, visit.status.clone(), visit.scope.clone());
    let (since, until) = report::period(None, None, None)?;
    let (flagged, volumes) = visit.store.run(async |store| {
        let search =
            Search { verdict: Some("phish"), direction: Some("incoming"), ..Search::default() };
        Ok((scope.search(store, search, LATEST).await?, store.volumes(since, until).await?))
    })?;
    page(
        "Overview",
        html! {
            @if scope.is_whole() { (verdict(&status)) }
            section.card {
                h2 { "To do" }
                @if tasks.is_empty() { p.note { "Nothing waits for you." } }
                @for (words, label, address) in tasks {
                    (parts::offer(html! { (words) }, html! { a.button href=(address) { (label) } }))
                }
            }
            @if scope.is_whole() && volumes.is_empty() {
                (empty("No mail yet", html! { "Once the mail server passes mail to phishd, it shows here. " code { "phishd check" } " tests the set-up." }))
            } @else if scope.is_whole() {
                section.card { h2 { "The last 30 days" } (daily(&report::by_day(&volumes, since, until))) }
                section.card { (status.rates()) }
            }
            @if !flagged.is_empty() { section.card {
                h2 { "Flagged lately" }
                (parts::records(&flagged))
                p { a href="messages?verdict=phish" { "All flagged mail" } }
            } }
        },
    )
}

fn verdict(status: &Status) -> Markup {
    let headline = match status.state {
        State::Ok => "All is well",
        State::InsufficientData => "Too early to tell",
        State::Warning => "Something needs a look",
        State::Alarm => "Too much legitimate mail is flagged",
    };
    html! {
        section class={ "card verdict " (status.state) } {
            h2 { (headline) " " (badge(status.state)) }
            p { (status.summary) }
            @for notice in status.notices() { p.notice { (notice) } }
        }
        (status.whole_site())
    }
}

fn tasks(visit: &mut Visit<'_>) -> Result<Vec<Task>> {
    let (status, mut tasks) = (visit.status.clone(), Vec::new());
    if visit.scope.is_whole() {
        let step = |command| status.next_step.ends_with(command);
        let pending = count(status.audit_pending, "sample");
        let all = [
            (
                step("diagnose"),
                "Find out why legitimate mail is flagged.".to_owned(),
                "Find the remedy",
                "remedy",
            ),
            (
                step("model"),
                "The model misses too much phishing.".to_owned(),
                "See the models",
                "models",
            ),
            (
                status.audit_pending > 0 && visit.may(Need::ActOnSite),
                format!("Your labels are what measures the filter: {pending} to review."),
                "Review",
                "review",
            ),
        ];
        tasks.extend(
            all.into_iter()
                .filter(|own| own.0)
                .map(|(_, words, label, to)| (words, label, to.to_owned())),
        );
        let reported = visit.slowly("waves reported".into(), move |setup| {
            let settings = &setup.settings;
            Blocking::reading(settings)?
                .run(async |store| waves::awaiting(store, &settings.rules, now()).await)
        })?;
        for &id in reported.iter().flat_map(|ready| ready.value.iter().take(LATEST)) {
            let words = "Several users have reported copies of a message that was delivered.";
            tasks.push((words.to_owned(), "Judge the wave", link_to("wave", id)));
        }
        let rules = visit.store.run(async |store| store.rules().await)?;
        if let stolen @ 1.. = rules.iter().filter(|rule| rule.effect == Effect::Stolen).count() {
            tasks.push((
                format!("{} of yours sent phishing.", count(stolen, "account")),
                "See the rules",
                "rules".into(),
            ));
        }
    }
    // A host without a queue of its own has nothing to release.
    if let Ok(Some(held)) = held::seen(visit)
        && !held.is_empty()
    {
        tasks.push((
            format!("The quarantine holds {}.", count(held.len(), "message")),
            "See held mail",
            "held".into(),
        ));
    }
    Ok(tasks)
}
