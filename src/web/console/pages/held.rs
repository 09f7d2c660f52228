//! This host's quarantine.

use anyhow::{Context, Result, ensure};
use maud::{Markup, html};

use crate::clock::local_time;
use crate::pipeline::RecordId;
use crate::postmaster::helper;
use crate::postmaster::words::count;
use crate::servers::Held;
use crate::settings::Settings;
use crate::web::console::parts::{self, empty};
use crate::web::console::visit::{Missing, Need, Reply, Visit, link_to, page};
use crate::web::mail_text::mail;

const SHOWN: usize = 200;

/// What this sign-in may see of it, each with whether it is wholly within the scope. `None` while it is read.
pub fn seen(visit: &Visit<'_>) -> Result<Option<Vec<(Held, bool)>>> {
    let ready = visit.slowly("held".into(), move |setup| helper::held(&setup.settings))?;
    Ok(ready.map(|ready| {
        ready.value.iter().filter_map(|held| visit.scope.see_held(held.clone())).collect()
    }))
}

pub fn list(visit: &mut Visit<'_>) -> Result<Reply> {
    let holds_mail = visit.setup.settings.withholds_mail() || visit.setup.settings.outgoing.hold;
    let body = match seen(visit) {
        Ok(None) => return Ok(Reply::Waiting("Held mail")),
        Err(_) if !holds_mail => nothing(),
        Err(error) => empty(
            "The mail server's queue cannot be read",
            html! {
                "The console reaches it through root's helper: " code { "sudo systemctl enable --now phishd-helper.socket" }
                @if visit.scope.is_whole() { br; "The cause: " (mail(&format!("{error:#}"))) }
            },
        ),
        Ok(Some(all)) if all.is_empty() && !holds_mail => nothing(),
        Ok(Some(all)) if all.is_empty() => empty(
            "No mail is held on this host",
            html! { "Flagged mail that is put in quarantine waits here for you." },
        ),
        Ok(Some(all)) => html! {
            p.lead {
                (count(all.len(), "message")) " on this host. Release delivers one to the inbox now, and cannot be undone."
                @if all.len() > SHOWN { " These are the latest " (SHOWN) "." }
            }
            section.card aria-label="Held mail" { ul.rows { @for (held, is_theirs) in all.iter().take(SHOWN) { (row(visit, held, *is_theirs)) } } }
        },
    };
    page("Held mail", body)
}

fn nothing() -> Markup {
    empty(
        "No mail is held on this host",
        html! {
            "With " code { "action = \"quarantine\"" } " under " code { "[policy]" } ", flagged mail waits here for you."
        },
    )
}

fn row(visit: &Visit<'_>, held: &Held, is_theirs: bool) -> Markup {
    html! { li.held id=[held.id] {
        div.offer { (parts::letter(&held.subject, &held.from, &held.recipients)) time.note { (local_time(held.at)) } }
        @if !held.reasons.is_empty() { ul.reasons.note { @for reason in &held.reasons { li { (mail(reason)) } } } }
        @if let Some(id) = held.id {
            @let text = id.to_string();
            div.buttons {
                @if visit.may(Need::Act) && is_theirs {
                    (visit.button("release", &[("id", &text)], "", "Release"))
                    details {
                        summary.button { "Delete…" }
                        (visit.button("discard", &[("id", &text)], "danger", "Delete it for good"))
                    }
                } @else if visit.may(Need::Act) { span.note { "Only the site's postmaster can act on this one." } }
                a href=(link_to("message", id)) { "Details" }
            }
        } @else { p.note { "phishd did not see this one. Use the mail server's own commands." } }
    } }
}

pub fn release(visit: &mut Visit<'_>) -> Result<Reply> {
    act(visit, "Released", helper::release)
}

pub fn discard(visit: &mut Visit<'_>) -> Result<Reply> {
    act(visit, "Deleted", helper::discard)
}

fn act(
    visit: &mut Visit<'_>,
    done: &str,
    work: fn(&Settings, RecordId, Option<&Held>) -> Result<Held>,
) -> Result<Reply> {
    let (id, settings) = (visit.id()?, &visit.setup.settings);
    if !visit.scope.is_whole() {
        let all = helper::held(settings).unwrap_or_default();
        let held = all.into_iter().find(|held| held.id == Some(id));
        let (_, is_theirs) =
            held.and_then(|held| visit.scope.see_held(held)).context(Missing("held message"))?;
        ensure!(is_theirs, "Only the site's postmaster can act on this one");
    }
    work(settings, id, None)?;
    visit.done(format!("{done} {id}"), None, "held")
}
