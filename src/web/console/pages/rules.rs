//! The rules in force, and a new one with what it would have matched.

use anyhow::{Context, Result, bail, ensure};
use maud::{Markup, html};

use crate::clock::{local_time, now};
use crate::policy::{Effect, Pattern, Proof, Rule};
use crate::postmaster::proposal::{self, Proposal};
use crate::postmaster::undo::{RuleChange, Undo};
use crate::postmaster::{moment, rules, words};
use crate::store::Blocking;
use crate::web::console::parts::{self, choice, empty, input, offer};
use crate::web::console::visit::{Missing, Need, Reply, Visit, link, page};
use crate::web::mail_text::mail;

const FIELDS: [&str; 6] = ["effect", "id", "pattern", "to", "expires", "note"];
const SHOWN: usize = 500;

pub fn list(visit: &mut Visit<'_>) -> Result<Reply> {
    let mut all = visit.store.run(async |store| store.rules().await)?;
    all.retain(|rule| rule.is_live(now()) && visit.scope.has_rule(rule));
    all.iter_mut().filter(|rule| !visit.scope.may_change(rule)).for_each(|rule| rule.note.clear());
    let lists = visit.setup.settings.rules.block_lists.iter().filter(|_| visit.scope.is_whole());
    page(
        "Rules",
        html! {
            @if visit.may(Need::Act) { (form(visit)) }
            @if all.is_empty() {
                (empty("No rules yet", html! { "A rule lets a sender's proven mail through, or flags all of it. Each message's page offers one." }))
            } @else { section.card {
                h2 { "In force (" (all.len()) ")" }
                @if all.len() > SHOWN { p.note { "These are the latest " (SHOWN) ". " code { "phishd rules" } " lists all." } }
                ul.rows { @for rule in all.iter().rev().take(SHOWN) { li { (row(visit, rule)) } } }
            } }
            @for path in lists { p.note { "The links in " code { (path.display()) } " are blocked too." } }
        },
    )
}

fn row(visit: &Visit<'_>, rule: &Rule) -> Markup {
    html! { div.offer {
        span.letter {
            strong { (mail(&words::rule(rule))) }
            span.note {
                "Rule " (rule.number) ", added " (local_time(rule.added)) ". "
                @match &rule.pattern {
                    Pattern::Lure { id, .. } => a href=(link("wave", &[("id", id)])) { "See the wave" },
                    Pattern::Account(name) => {
                        "Change its password before you remove this, which ends the alert and any hold. "
                        a href=(link("messages", &[("from", name), ("direction", "outgoing")])) { "See its mail" }
                    }
                    _ => {}
                }
            }
        }
        @if !visit.scope.may_change(rule) { span.note { "The site's postmaster made it." } }
        @else if visit.may(Need::Act) { (visit.button("remove-rule", &[("rule", &rule.number.to_string())], "", "Remove")) }
    } }
}

fn form(visit: &Visit<'_>) -> Markup {
    let field = |name| visit.field(name);
    html! { form.card action="rule" {
        h2 { "New rule" }
        div.fields {
            (choice("Effect", "effect", field("effect"), &[("allow", "Allow"), ("block", "Block")]))
            @if field("id").is_empty() { (input("Sender or link", "pattern", field("pattern"), "example.com")) }
            @else { input type="hidden" name="id" value=(field("id")); }
            (input("Only for", "to", field("to"), visit.scope.0.as_ref().map_or("all recipients", |own| own.as_str())))
            (input("Expires", "expires", field("expires"), "never, or 7d"))
            (input("Note", "note", field("note"), "why"))
        }
        div.buttons { button { "See what it would match" } }
    } }
}

/// The rule that the fields ask for, by a pattern or by a message.
fn asked(visit: &mut Visit<'_>) -> Result<Rule> {
    let effect = if visit.field("effect") == "block" { Effect::Block } else { Effect::Allow };
    let record = (!visit.field("id").is_empty()).then(|| visit.record()).transpose()?;
    let (pattern, proof) = match (record, effect) {
        (None, _) => (rules::pattern(visit.field("pattern"), false)?, Proof::Aligned),
        (Some(record), Effect::Block) => {
            (Pattern::Sender(proposal::blockade(&record, &visit.setup)?), Proof::Aligned)
        }
        (Some(record), _) => match proposal::allowance(&record, &visit.setup)? {
            Proposal::Safe(who, proof) => (Pattern::Sender(who), proof),
            Proposal::Unproven { cause, .. } => bail!(
                "No rule for this sender is safe: {cause}. phishd allow {} may find a narrower one",
                record.id
            ),
        },
    };
    let rule = Rule {
        proof,
        to: visit.parsed("to", str::parse)?.or(visit.scope.0.clone()),
        expires: visit
            .parsed("expires", |text| (text != "never").then(|| moment::future(text)).transpose())?
            .flatten(),
        note: visit.field("note").to_owned(),
        is_delegated: !visit.scope.is_whole(),
        ..Rule::new(effect, pattern, now())
    };
    ensure!(
        visit.scope.has_rule(&rule),
        "This sign-in can make rules only for its own domain's recipients"
    );
    let standing = visit.store.run(async |store| store.rules().await)?;
    ensure!(
        standing.iter().all(|old| !rule.replaces(old) || visit.scope.may_change(old)),
        "The site's postmaster has made a rule for that mail"
    );
    rules::check(&rule, &visit.setup).map(|()| rule)
}

pub fn preview(visit: &mut Visit<'_>) -> Result<Reply> {
    let rule = match asked(visit) {
        Err(error) if !error.is::<Missing>() => {
            return page(
                "New rule",
                html! { p.notice role="alert" { (mail(&format!("{error:#}"))) } (form(visit)) },
            );
        }
        other => other?,
    };
    let own = rule.clone();
    let ready = visit.slowly(
        format!("rule {:?}", (rule.effect, &rule.pattern, &rule.proof, &rule.to)),
        move |setup| {
            Blocking::reading(&setup.settings)?.run(async |store| rules::preview(store, &own).await)
        },
    )?;
    let Some(ready) = ready else { return Ok(Reply::Waiting("New rule")) };
    let latest =
        Vec::from_iter(ready.value.latest.iter().filter_map(|own| visit.scope.see(own.clone())));
    let fields = FIELDS.map(|name| (name, visit.field(name)));
    page(
        "New rule",
        html! {
            section.card {
                (offer(html! { strong { (mail(&words::rule(&rule))) } },
                    html! { @if visit.may(Need::Act) { (visit.button("add-rule", &fields, "primary", "Add the rule")) } }))
                p { (words::outcome(&rule, &ready.value)) }
                @if rule.is_delegated && rule.effect == Effect::Allow { p.note { "What the site blocks stays blocked." } }
                @for caution in words::cautions(&rule, &visit.setup) { p.notice { (mail(&caution)) } }
                @if !latest.is_empty() { (parts::records(&latest)) }
            }
            (form(visit))
        },
    )
}

pub fn add(visit: &mut Visit<'_>) -> Result<Reply> {
    let rule = asked(visit)?;
    let (rule, replaced) = visit.store.run(async |store| rules::add(store, rule).await)?;
    let what = format!("Added rule {}: {}", rule.number, words::rule(&rule));
    visit.done(what, Some(Undo::Rules(RuleChange::of(&[rule], replaced))), "rules")
}

pub fn remove(visit: &mut Visit<'_>) -> Result<Reply> {
    let (number, scope) = (visit.number("rule")?, visit.scope.clone());
    let is_gone = |rule: &Rule| rule.number == number && scope.may_change(rule);
    let (_, gone) = visit.store.run(async |store| store.change_rules(Vec::new(), is_gone).await)?;
    let what =
        format!("Removed rule {number}: {}", words::rule(gone.first().context(Missing("rule"))?));
    visit.done(what, Some(Undo::Rules(RuleChange::of(&[], gone))), "rules")
}
