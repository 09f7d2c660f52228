//! The history, with its search.

use anyhow::Result;
use maud::html;

use crate::postmaster::{history, moment};
use crate::store::{Blocking, Needle, Search};
use crate::web::console::parts::{self, as_of, choice, empty, input};
use crate::web::console::visit::{Reply, Visit, link, page};

const PAGE: usize = 50;
const FIELDS: [&str; 9] =
    ["from", "to", "subject", "link", "id", "verdict", "direction", "since", "until"];
const VERDICTS: [(&str, &str); 5] = [
    ("", "Any"),
    ("phish", "Phishing"),
    ("clean", "Clean"),
    ("unscored", "Unscored"),
    ("exempt", "Exempt"),
];
const DIRECTIONS: [(&str, &str); 3] =
    [("", "Both"), ("incoming", "Incoming"), ("outgoing", "Outgoing")];

pub fn search(visit: &mut Visit<'_>) -> Result<Reply> {
    let kinds = [
        ("from", Needle::From as fn(_) -> _),
        ("to", Needle::To),
        ("subject", Needle::Subject),
        ("link", Needle::Link),
    ];
    let needles = kinds.into_iter().map(|(name, needle)| (visit.field(name), needle));
    let search = Search {
        needles: needles
            .filter(|(text, _)| !text.is_empty())
            .map(|(text, needle)| needle(text.into()))
            .collect(),
        verdict: visit.parsed("verdict", history::verdict)?,
        direction: ["incoming", "outgoing"]
            .into_iter()
            .find(|&own| own == visit.field("direction")),
        since: visit.parsed("since", moment::past)?,
        until: visit.parsed("until", moment::past)?,
        before: visit.parsed("before", str::parse)?,
        ..Search::default()
    };
    let (name, scope) = (visit.field("id").to_owned(), visit.scope.clone());
    let is_named = !name.is_empty();
    let key = format!(
        "messages {scope:?} {:?} {:?}",
        FIELDS.map(|name| visit.field(name)),
        search.before
    );
    let ready = visit.slowly(key, move |setup| {
        Blocking::reading(&setup.settings)?.run(async |store| match &name[..] {
            "" => scope.search(store, search, PAGE + 1).await,
            name => Ok(history::named(store, name)
                .await?
                .into_iter()
                .filter_map(|own| scope.see(own))
                .collect()),
        })
    })?;
    let Some(ready) = ready else { return Ok(Reply::Waiting("Messages")) };
    let has_more = !is_named && ready.value.len() > PAGE;
    let records = &ready.value[..ready.value.len() - usize::from(has_more)];

    let field = |name| visit.field(name);
    let is_searched = |names: &[_]| names.iter().any(|&name| !field(name).is_empty());
    let older = records.last().filter(|_| has_more).map(|last| {
        let (last, kept) = (last.id.to_string(), FIELDS.map(|name| (name, field(name))));
        link("messages", &[&kept[..], &[("before", &last)]].concat())
    });
    page(
        "Messages",
        html! {
            form.card action="messages" role="search" {
                div.fields {
                    (input("From", "from", field("from"), "name or domain"))
                    (input("To", "to", field("to"), "recipient"))
                    (input("Subject", "subject", field("subject"), "any part"))
                    (choice("Verdict", "verdict", field("verdict"), &VERDICTS))
                }
                details open[is_searched(&["link", "id", "direction", "since", "until"])] {
                    summary { "More" }
                    div.fields {
                        (input("Links to", "link", field("link"), "host or domain"))
                        (input("Id", "id", field("id"), "ours, or a queue id"))
                        (input("Since", "since", field("since"), "7d, or a date"))
                        (input("Until", "until", field("until"), "7d, or a date"))
                        (choice("Direction", "direction", field("direction"), &DIRECTIONS))
                    }
                }
                div.buttons { button.primary { "Search" } @if is_searched(&FIELDS) { a href="messages" { "Clear" } } }
            }
            @if is_named && FIELDS.iter().any(|&name| name != "id" && !field(name).is_empty()) { p.note { "An id is looked up without the other fields." } }
            (as_of(&ready))
            @if !records.is_empty() {
                section.card aria-label="Results" { (parts::records(records)) @if let Some(older) = older { p { a href=(older) { "Older messages" } } } }
            } @else if !visit.setup.settings.keeps_history() {
                (empty("The history is off", html! { "No sender, recipient or subject is kept. See " code { "[history]" } " in the settings." }))
            } @else if is_searched(&FIELDS) {
                (empty("No message matches", html! { "Try fewer words. The history goes back " (visit.setup.settings.history.days) " days at most." }))
            } @else {
                (empty("No mail yet", html! { "Each message shows here a second after it has passed." }))
            }
        },
    )
}
