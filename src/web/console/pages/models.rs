//! The models: the remedy, the comparison, install and rollback.

use anyhow::{Context, Result, ensure};
use maud::{Markup, html};

use crate::detector::Model;
use crate::drift::{Contrast, Remedy, Sources};
use crate::pipeline::load_model;
use crate::postmaster::models;
use crate::postmaster::undo::{ModelChange, Undo};
use crate::postmaster::words::{self, count, rate};
use crate::settings::Settings;
use crate::stats::percent::percent;
use crate::store::installed;
use crate::web::console::parts::{self, as_of, empty, facts, offer};
use crate::web::console::visit::{Missing, Need, Reply, Visit, link, page};
use crate::web::mail_text::mail;

const FLIPS: usize = 30;

/// The models that could take the running one's place, each with where it is from.
fn others(settings: &Settings) -> impl Iterator<Item = (&'static str, Model)> {
    let shadow = installed::shadow(settings).ok().flatten().map(|own| ("In shadow", own));
    let earlier = installed::history(settings).flatten().map(|own| ("Earlier", own));
    let undone = std::iter::once_with(|| installed::undone(settings))
        .flatten()
        .map(|own| ("Rolled back", own));
    let builtin = std::iter::once_with(Model::builtin).flatten().map(|own| ("Built in", own));
    shadow.into_iter().chain(earlier).chain(undone).chain(builtin)
}

fn candidate(id: &str, settings: &Settings) -> Result<Model> {
    others(settings)
        .map(|(_, model)| model)
        .find(|model| model.id() == id)
        .context(Missing("model"))
}

pub fn list(visit: &mut Visit<'_>) -> Result<Reply> {
    let ready = visit.slowly("models".into(), move |setup| {
        let running = load_model(&setup.settings)?;
        let back = installed::history(&setup.settings)
            .next()
            .and_then(Result::ok)
            .map(|own| words::model(&own));
        let named = others(&setup.settings).map(|(kind, own)| {
            (kind, own.id().to_owned(), words::model(&own), own.description().to_owned())
        });
        let mut seen = std::collections::HashSet::from([running.id().to_owned()]);
        Ok((named.filter(|own| seen.insert(own.1.clone())).collect::<Vec<_>>(), running, back))
    })?;
    let Some(ready) = ready else { return Ok(Reply::Waiting("Models")) };
    let ((others, running, back), may_act) = (&*ready.value, visit.may(Need::ActOnSite));
    page(
        "Models",
        html! {
            section.card {
                h2 { "In force on this host" }
                (facts([
                    ("Model", vec![format!("{} ({})", running.id(), visit.setup.settings.model_origin())]),
                    ("Threshold", vec![words::threshold(running)]),
                    ("Catches", vec![format!("{} of the held-out phishing that it carries", percent(running.catch_rate()))]),
                ]))
                details { summary { "How it was made" } p { (mail(running.description())) } }
                (offer(html! { "See whether the evidence calls for a rule, a new threshold or retraining." }, html! { a.button href="remedy" { "Find the remedy" } }))
                @if let Some(back) = back.as_ref().filter(|_| may_act) {
                    (offer(html! { "Go back to " (back) ". New mail gets it within a second." }, visit.button("rollback", &[("model", running.id())], "", "Roll back")))
                }
            }
            @if others.is_empty() {
                (empty("No other model", html! { "A remedy makes one. To try a file of your own, run " code { "phishd model try FILE" } "." }))
            } @else { section.card {
                h2 { "Other models" }
                ul.rows { @for (kind, id, name, about) in others { li { div.offer {
                    (parts::letter(&format!("{kind}: {name}"), about, &[]))
                    div.buttons {
                        @if *kind == "In shadow" && may_act { (visit.button("end-trial", &[], "", "End the trial")) }
                        a.button href=(link("compare", &[("model", id)])) { "Compare" }
                    }
                } } } }
            } }
        },
    )
}

pub fn remedy(visit: &mut Visit<'_>) -> Result<Reply> {
    let ready = visit.slowly(format!("remedy {}", visit.setup.model.id()), models::diagnose)?;
    let Some(ready) = ready else { return Ok(Reply::Waiting("Remedy")) };
    let (diagnosis, sources, goal) = &*ready.value;
    let known = |rate: String, is_known: bool| Vec::from_iter(is_known.then_some(rate));
    let checked = diagnosis
        .checked
        .iter()
        .map(|own| format!("{} false alarms, {} caught", rate(own.fpr), rate(own.caught)));
    page(
        "Remedy",
        html! {
            section.card {
                h2.capital { (words::remedy(&diagnosis.remedy)) }
                p { (diagnosis.reason) }
                (facts([
                    ("Target", vec![percent(goal.target)]),
                    ("False alarms", known(format!("{} of {}", rate(diagnosis.fpr), diagnosis.covers), diagnosis.ham > 0)),
                    ("Caught now", known(rate(diagnosis.catch_now), diagnosis.auc.is_some())),
                    ("With a new model", checked.collect()),
                ]))
                @match &diagnosis.remedy {
                    Remedy::Allow { allow } => { @for sender in allow {
                        (offer(html! { "Let the proven mail of " strong { (mail(sender)) } " through." },
                            html! { a.button.primary href=(link("rule", &[("effect", "allow"), ("pattern", sender)])) { "Allow…" } }))
                    } }
                    Remedy::Recalibrate { .. } | Remedy::Retrain { labels_needed: 0 } => { @if visit.may(Need::ActOnSite) {
                        (offer(html! { "The model then runs in shadow, in place of any that does now. No verdict changes until you install it." },
                            visit.button("prepare", &[], "primary", "Make the model")))
                    } }
                    Remedy::Healthy => {}
                    _ if !diagnosis.can_review => p { "No sample waits for a label now. More come with each day's mail." },
                    _ => { (offer(html! { "More labels will tell more." }, html! { a.button.primary href="review" { "Review" } })) }
                }
            }
            (origins(sources))
            (as_of(&ready))
        },
    )
}

fn origins(sources: &Sources) -> Markup {
    html! { @if sources.false_alarms > 0 { section.card {
        h2 { "Where " (count(sources.false_alarms, "likely false alarm")) " come from" }
        div.two {
            table {
                thead { tr { th { "Sender" } th.number { "Flagged" } th.number { "Labelled" } } }
                @for own in &sources.senders { tr {
                    td.mail { a href=(link("messages", &[("from", &own.sender), ("verdict", "phish")])) { (mail(&own.sender)) } }
                    td.number { (own.false_alarms) } td.number { (own.labelled) }
                } }
            }
            table {
                thead { tr { th { "Signal" } th.number { "Flagged" } } }
                @for own in &sources.signals { tr { td { (words::signal(own.signal)) } td.number { (own.false_alarms) } } }
            }
        }
    } } }
}

pub fn compare(visit: &mut Visit<'_>) -> Result<Reply> {
    let id = visit.field("model").to_owned();
    let ready = visit.slowly(format!("compare {id}"), move |setup| {
        let (running, candidate) = (load_model(&setup.settings)?, candidate(&id, &setup.settings)?);
        Ok((
            models::contrast(&setup.settings, [&running, &candidate])?,
            [running, candidate].each_ref().map(words::model),
        ))
    })?;
    let Some(ready) = ready else { return Ok(Reply::Waiting("Comparison")) };
    let (contrast, [running, candidate]) = &*ready.value;
    let mut flips = [Vec::new(), Vec::new()];
    for (side, records) in flips.iter_mut().enumerate() {
        for flip in
            contrast.flips.iter().filter(|flip| usize::from(flip.is_right()) == side).take(FLIPS)
        {
            records.extend(visit.store.run(async |store| store.record(flip.id).await)?);
        }
    }
    let (force, class, label) = if contrast.objections.is_empty() {
        ("", "primary", "Install")
    } else {
        ("yes", "danger", "Install it anyway")
    };
    page(
        "Comparison",
        html! {
            p.lead { "What " (candidate) " would have changed from " (running) "." }
            section.card aria-label="Rates" {
                (rates(contrast))
                @for note in words::contrast(contrast) { p.note { (note) } }
                @for objection in &contrast.objections { p.notice { "It is worse: " (objection) "." } }
                @if visit.may(Need::ActOnSite) {
                    (offer(html! { @if force.is_empty() { "It is not shown to be worse. " } "New mail on this host gets it within a second. You can undo that." },
                        visit.button("install", &[("model", visit.field("model")), ("force", force)], class, label)))
                }
            }
            @for (title, records) in ["It would newly get these wrong", "It would newly get these right"].into_iter().zip(&flips) {
                @if !records.is_empty() { section.card { h2 { (title) } p.note { "Each shows the verdict that it got." } (parts::records(records)) } }
            }
            (as_of(&ready))
        },
    )
}

fn rates(contrast: &Contrast) -> Markup {
    html! { div.scroll tabindex="0" role="group" aria-label="Share flagged" { table {
        thead { tr { th { "Share flagged of" } @for name in ["Now", "With it", "Newly flagged", "Newly clean", "Paired test"] { th.number { (name) } } } }
        @for row in &contrast.rows { tr {
            th scope="row" { (row.name()) " " span.note { "(" (row.messages) ")" } }
            td.number.wraps { (rate(row.before)) } td.number.wraps { (rate(row.after)) }
            td.number { (row.newly_flagged) } td.number { (row.newly_clean) } td.number { (words::p_value(row.p_value)) }
        } }
    } } }
}

pub fn prepare(visit: &mut Visit<'_>) -> Result<Reply> {
    let model = models::remedy(&visit.setup)?;
    installed::set_shadow(&visit.setup.settings, Some(&model))?;
    visit.done(
        format!("Put {} in shadow", words::model(&model)),
        None,
        &link("compare", &[("model", model.id())]),
    )
}

pub fn end_trial(visit: &mut Visit<'_>) -> Result<Reply> {
    installed::set_shadow(&visit.setup.settings, None)?;
    visit.done("Ended the trial in shadow".to_owned(), None, "models")
}

pub fn install(visit: &mut Visit<'_>) -> Result<Reply> {
    let (settings, is_forced) = (&visit.setup.settings, !visit.field("force").is_empty());
    let (model, running) = (candidate(visit.field("model"), settings)?, load_model(settings)?);
    ensure!(model.id() != running.id(), "That model is in force already");
    if !is_forced {
        let objections = models::contrast(settings, [&running, &model])?.objections;
        ensure!(objections.is_empty(), "That model is worse: {}", objections.join("; "));
    }
    models::install(settings, &model)?;
    let what = format!(
        "Installed {} on {}{}",
        words::model(&model),
        visit.setup.host,
        if is_forced { ", by force" } else { "" }
    );
    visit.done(what, Some(Undo::Install(change(visit, running.id(), &model))), "models")
}

pub fn roll_back(visit: &mut Visit<'_>) -> Result<Reply> {
    let settings = &visit.setup.settings;
    models::ensure_unpinned(settings)?;
    ensure!(
        load_model(settings)?.id() == visit.field("model"),
        "The model has changed since that page was shown"
    );
    let model = installed::roll_back(settings)?;
    let what = format!("Went back to {} on {}", words::model(&model), visit.setup.host);
    visit.done(what, Some(Undo::Rollback(change(visit, visit.field("model"), &model))), "models")
}

fn change(visit: &Visit<'_>, from: &str, to: &Model) -> ModelChange {
    ModelChange { host: visit.setup.host.clone(), from: from.to_owned(), to: to.id().to_owned() }
}
