//! Who did what and who is signed in, and taking either back.

use anyhow::{Context, Result, ensure};
use maud::html;

use crate::clock::{local_time, now};
use crate::postmaster::undo::Undo;
use crate::postmaster::{sign_ins, words};
use crate::web::console::frame;
use crate::web::console::visit::{Missing, Need, Reply, Visit, page};
use crate::web::mail_text::mail;

const PAGE: usize = 50;

pub fn list(visit: &mut Visit<'_>) -> Result<Reply> {
    let (last, domain) = (visit.number("last").unwrap_or(i64::MAX), visit.scope.0.clone());
    let (lines, sign_ins) = visit.store.run(async |store| {
        Ok((store.logged(domain.as_ref(), last, PAGE + 1).await?, store.sign_ins(now()).await?))
    })?;
    page(
        "Log",
        html! {
            @if visit.scope.is_whole() { section.card {
                h2 { "Sign-ins" }
                ul.rows { @for (own, _) in &sign_ins { li { div.offer {
                    p { (mail(&words::sign_in(own))) @if !own.opened { span.note { " (its link is unused)" } } }
                    @if own.number == visit.sign_in.number { span.pill.ok { "you" } }
                    @else if visit.may(Need::ActOnSite) { (visit.button("revoke", &[("sign-in", &own.number.to_string())], "", "Revoke")) }
                } } } }
            } }
            section.card {
                h2 { "What was done in the console" }
                ul.rows { @for line in lines.iter().take(PAGE) { li { div.offer {
                    span.letter { span { (frame::what(line)) } span.note { (mail(&line.name)) ", " (local_time(line.at)) } }
                    (frame::undo(visit, line))
                } } } }
                @if let Some(next) = lines.get(PAGE) { p { a href={ "log?last=" (next.number) } { "Older" } } }
            }
        },
    )
}

pub fn undo(visit: &mut Visit<'_>) -> Result<Reply> {
    let (number, domain, setup) =
        (visit.number("action")?, visit.scope.0.clone(), visit.setup.clone());
    let line = visit.store.run(async |store| store.logged(domain.as_ref(), number, 1).await)?.pop();
    let line = line.filter(|line| line.number == number).context(Missing("action"))?;
    let is_first = !line.undo.is_empty()
        && visit.store.run(async |store| store.swap_undo(number, &line.undo, "").await)?;
    ensure!(is_first, "That cannot be undone, or has been");
    let undone = serde_json::from_str::<Undo>(&line.undo)
        .map_err(Into::into)
        .and_then(|undo| undo.apply(&mut visit.store, &setup));
    if undone.is_err() {
        visit.store.run(async |store| store.swap_undo(number, "", &line.undo).await)?;
    }
    undone?;
    visit.done(format!("Undid: {}", line.what), None, "log")
}

pub fn revoke(visit: &mut Visit<'_>) -> Result<Reply> {
    let number = visit.number("sign-in")?;
    let gone =
        visit.store.run(async |store| sign_ins::revoke(store, |own| own.number == number).await)?;
    visit.done(
        format!("Ended the sign-in of {}", gone.first().context(Missing("sign-in"))?.name),
        None,
        "log",
    )
}

pub fn sign_out(visit: &mut Visit<'_>) -> Result<Reply> {
    let number = visit.sign_in.number;
    visit.store.run(async |store| store.drop_sign_ins(&[number]).await)?;
    visit.done("Signed out".to_owned(), None, "overview")
}
