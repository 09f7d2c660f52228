//! What surrounds every page, and the headers that confine it.

use std::sync::LazyLock;

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use data_encoding::BASE64;
use maud::{Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use super::visit::{Need, Visit, link_to};
use crate::drift::State;
use crate::store::Logged;
use crate::web::mail_text::mail;
use crate::web::page::{badge, styled};

const STYLE: &str = concat!(include_str!("../page/style.css"), include_str!("console.css"));
const SCRIPT: &str = include_str!("keys.js");

/// The one style sheet and the one script are named by their hashes, and nothing else loads.
static POLICY: LazyLock<String> = LazyLock::new(|| {
    let [style, script] = [STYLE, SCRIPT].map(|text| BASE64.encode(&Sha256::digest(text)));
    format!(
        "default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; img-src data:; \
         form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    )
});

/// Each with its title, and the pages that lie under it.
const SECTIONS: [(&str, &str, &[&str], Need); 9] = [
    ("overview", "Overview", &[], Need::Read),
    ("messages", "Messages", &["message"], Need::Read),
    ("review", "Review", &[], Need::ReadSite),
    ("waves", "Waves", &["wave"], Need::Read),
    ("held", "Held mail", &[], Need::Read),
    ("rules", "Rules", &["rule"], Need::Read),
    ("models", "Models", &["remedy", "compare"], Need::ReadSite),
    ("report", "Report", &[], Need::ReadSite),
    ("log", "Log", &[], Need::Read),
];

fn logo() -> Markup {
    html! { span.logo {
        svg viewBox="0 0 24 24" aria-hidden="true" { path d="M15 3v11a5 5 0 1 1-10 0v-3l3 3" {} circle cx="15" cy="3.5" r="1.8" {} }
        "phishd"
    } }
}

pub fn confined(response: impl IntoResponse) -> Response {
    let headers = [
        ("content-security-policy", POLICY.as_str()),
        ("x-frame-options", "DENY"),
        ("x-content-type-options", "nosniff"),
        ("x-dns-prefetch-control", "off"),
        ("cross-origin-opener-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
        ("referrer-policy", "same-origin"),
        ("cache-control", "no-store"),
    ];
    (headers, response).into_response()
}

fn document(status: StatusCode, title: &str, body: Markup) -> Response {
    let body = html! { (body) script { (PreEscaped(SCRIPT)) } };
    (status, Html(styled(&format!("{title} · phishd"), STYLE, html! {}, body))).into_response()
}

/// For someone who is not signed in.
pub fn outside(status: StatusCode, title: &str, words: Markup) -> Response {
    document(status, title, html! { main.gate { (logo()) h1 { (title) } (words) } })
}

/// `done` is the action that led here.
pub fn inside(
    visit: &Visit<'_>,
    path: &str,
    status: StatusCode,
    title: &str,
    body: Markup,
    done: Option<Logged>,
) -> Response {
    let sign_in = &visit.sign_in;
    let page = html! {
        a.skip href="#main" { "Skip to the page" }
        div.frame {
            nav aria-label="Sections" {
                (logo())
                ul { @for (own, name, under, need) in SECTIONS { @if visit.may(need) {
                    li { a href=(own) aria-current=[(own == path || under.contains(&path)).then_some("page")] {
                        (name) @if own == "overview" && visit.scope.is_whole() && path != "review" && visit.status.state != State::InsufficientData { " " (badge(visit.status.state)) }
                    } }
                } } }
                div.who {
                    span {
                        strong { (mail(&sign_in.name)) }
                        @if let Some(domain) = &sign_in.domain { " for " (domain) }
                        @if sign_in.read_only { ", read-only" }
                    }
                    (visit.button("sign-out", &[], "quiet", "Sign out"))
                }
            }
            main #main {
                @if let Some(done) = done {
                    div.done role="status" { p { (what(&done)) "." } (undo(visit, &done)) }
                }
                h1 { (title) }
                (body)
            }
        }
    };
    document(status, title, page)
}

/// Each id in it is a link to its message.
pub fn what(logged: &Logged) -> Markup {
    let words = logged.what.split_inclusive([' ', ':', ';', ',']);
    html! { @for word in words {
        @let bare = word.trim_end_matches([' ', ':', ';', ',']);
        @if let Ok(id) = bare.parse() { a href=(link_to("message", id)) { "a message" } (word[bare.len()..]) }
        @else { (mail(word)) }
    } }
}

pub fn undo(visit: &Visit<'_>, logged: &Logged) -> Markup {
    html! { @if !logged.undo.is_empty() && visit.may(Need::Act) {
        (visit.button("undo", &[("action", &logged.number.to_string())], "", "Undo"))
    } }
}
