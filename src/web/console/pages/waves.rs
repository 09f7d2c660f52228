//! Waves of near copies, and taking one out of the inboxes.

use anyhow::{Result, ensure};
use maud::{Markup, html};

use super::message::labels;
use crate::clock::{DAY, local_time, now};
use crate::postmaster::retraction::{self, Plan};
use crate::postmaster::undo::Undo;
use crate::postmaster::waves::{self, MAX_MEMBERS, Reports, Wave};
use crate::postmaster::words::{count, few, wave_size};
use crate::store::Blocking;
use crate::web::console::parts::{self, as_of, empty, facts, offer};
use crate::web::console::visit::{Need, Reply, Visit, link_to, page};

const DAYS: i64 = 7;
const WAVES: usize = 30;
const MEMBERS: usize = 100;

fn marks(wave: &Wave) -> Markup {
    html! {
        @if wave.reports > 0 { span.pill.warning { (count(wave.reports, "report")) } }
        @if let Some(label) = &wave.label { span.pill.insufficient_data { "labelled " (label) } }
        span class={ "pill " (if wave.flagged > 0 { "alarm" } else { "ok" }) } { (wave.flagged) " flagged" }
    }
}

pub fn list(visit: &mut Visit<'_>) -> Result<Reply> {
    let scope = visit.scope.clone();
    let ready = visit.slowly(format!("waves {scope:?}"), move |setup| {
        Blocking::reading(&setup.settings)?
            .run(async |store| waves::list(store, now() - DAYS * DAY, WAVES, &scope).await)
    })?;
    let Some(ready) = ready else { return Ok(Reply::Waiting("Waves")) };
    page(
        "Waves",
        html! { @if ready.value.is_empty() {
            (empty("No wave this week", html! { "When near copies of one message arrive, or users report one, it shows here." }))
        } @else {
            p.lead { "Near copies from the last " (DAYS) " days: the reported first, then the flagged, then the largest." }
            section.card aria-label="Waves" { ul.rows { @for wave in ready.value.iter() { li { a href=(link_to("wave", wave.id)) {
                (parts::letter(&wave.subject, &format!("{}, from {}", wave_size(wave), few(&wave.senders, 1)), &[]))
                span.fate { (marks(wave)) time.note { (local_time(wave.last)) } }
            } } } } }
            (as_of(&ready))
        } },
    )
}

pub fn show(visit: &mut Visit<'_>) -> Result<Reply> {
    let (record, scope) = (visit.record()?, visit.scope.clone());
    let (lead, may_act) = (record.clone(), visit.may(Need::ActOnSite) && record.is_incoming());
    let ready = visit.slowly(format!("wave {} {scope:?} {may_act}", record.id), move |setup| {
        Blocking::reading(&setup.settings)?.run(async |store| {
            let plan = if may_act {
                retraction::plan(store, lead.clone(), false, false).await?
            } else {
                Plan::default()
            };
            let reports = Reports::since(store, 0).await?;
            let mut wave = waves::around(store, lead, &reports, MAX_MEMBERS, &scope).await?;
            let (copies, alike): (Vec<_>, Vec<_>) =
                wave.members.drain(..).partition(|member| member.copy);
            let shown = [copies, alike].map(|all| {
                (all.len(), Vec::from_iter(all.into_iter().take(MEMBERS).map(|own| own.record)))
            });
            Ok((wave, shown, plan.messages.len()))
        })
    })?;
    let Some(ready) = ready else { return Ok(Reply::Waiting("Wave")) };
    let (wave, shown, delivered) = &*ready.value;
    let (id, junk) = (wave.id.to_string(), &visit.setup.settings.servers.junk);
    let kinds = [
        ("Copies", "They share a link, a number, a file or a reply address."),
        ("Worded alike", "They share none of those, and may be genuine. Retracting leaves them."),
    ];
    page(
        "Wave",
        html! {
            section.card {
                div.offer { (parts::letter(&wave.subject, &wave_size(wave), &[])) span.fate { (marks(wave)) } }
                (facts([
                    ("Seen", vec![format!("{} to {}", local_time(wave.first), local_time(wave.last))]),
                    ("From", vec![few(&wave.senders, 5)]),
                    ("To", vec![few(&wave.recipients, 10)]),
                ]))
            }
            @if may_act { section.card {
                h2 { "What you can do" }
                (labels(visit, &record, wave.label.as_ref().and_then(|label| label.parse().ok()), "wave"))
                @if *delivered > 0 {
                    (offer(html! { "Move the copies of " (count(*delivered, "delivered message")) " to each user's " (junk) " folder. You can undo that." },
                        visit.button("retract", &[("id", &id)], "", "Retract")))
                }
            } }
            @for ((title, words), (all, records)) in kinds.into_iter().zip(shown) { @if *all > 0 { section.card {
                h2 { (title) " (" (all) ")" }
                p.note { (words) @if *all > MEMBERS { " These are the latest " (MEMBERS) "." } }
                (parts::records(records))
            } } }
            (as_of(&ready))
        },
    )
}

pub fn retract(visit: &mut Visit<'_>) -> Result<Reply> {
    let (lead, setup) = (visit.record()?, visit.setup.clone());
    let (id, plan) = (
        lead.id,
        visit.store.run(async |store| retraction::plan(store, lead, false, false).await)?,
    );
    let (mut ids, mut moved, mut errors) = (Vec::new(), 0, Vec::new());
    for record in plan.messages {
        let moves = retraction::carry_out(&setup.settings, record.id, false);
        ids.extend((!moves.moved.is_empty()).then_some(record.id));
        moved += moves.moved.len();
        errors.extend(moves.errors);
    }
    ensure!(moved > 0 || errors.is_empty(), "Nothing was moved: {}", few(&errors, 1));
    let failures = if errors.is_empty() {
        String::new()
    } else {
        format!("; {} failed: {}", errors.len(), errors[0])
    };
    let what = format!(
        "Retracted the wave of {id}: moved {moved} to {}{failures}",
        setup.settings.servers.junk
    );
    visit.done(what, (moved > 0).then_some(Undo::Retraction(ids)), &link_to("wave", id))
}
