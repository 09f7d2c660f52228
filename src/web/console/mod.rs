//! The web console: the postmaster's jobs in a browser, for those who have signed in.
//!
//! A request passes `guard`, gets its sign-in from the store, and goes to one of `pages`. All of that
//! blocks, on a few threads of the lowest priority, so that mail gets the processor first.

mod batch;
mod frame;
mod guard;
mod pages;
mod parts;
mod slow;
mod visit;

use std::collections::HashMap;

use anyhow::Result;
use axum::http::header::{LOCATION, REFRESH, SET_COOKIE};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use maud::html;
use url::form_urlencoded;

pub use self::pages::{ROUTES, Route};
pub use self::visit::{Desk, Need};
use self::visit::{Missing, Reply, Visit};
use super::mail_text::mail;
use super::service::Service;
use crate::clock::now;
use crate::drift::Operator;
use crate::postmaster::scope::Scope;
use crate::postmaster::sign_ins;
use crate::settings::Settings;
use crate::store::{Blocking, SignIn};

const SIGN_IN: &str = "sign-in";

pub fn answer(desk: &Desk, service: &dyn Service, request: &Parts, body: &[u8]) -> Response {
    frame::confined(admit(desk, service, request, body).unwrap_or_else(|error| {
        // The cause may name paths, and the caller may be anyone.
        tracing::warn!(error = format!("{error:#}"), "console_failed");
        let words = html! { p { "Mail is still scored. The daemon's log has the cause." } };
        frame::outside(StatusCode::SERVICE_UNAVAILABLE, "The store cannot be reached", words)
    }))
}

fn admit(desk: &Desk, service: &dyn Service, request: &Parts, body: &[u8]) -> Result<Response> {
    let (setup, Parts { method, uri, headers, .. }) = (service.setup(), request);
    let (settings, is_post) = (&setup.settings, method == Method::POST);
    if !guard::is_our_host(headers, settings) {
        let words = html! { p { "To use a name, set " code { "url" } " under " code { "[console]" } " to this address." } };
        return Ok(frame::outside(
            StatusCode::MISDIRECTED_REQUEST,
            "The console does not go by this name",
            words,
        ));
    }
    let sent = if is_post { body } else { uri.query().unwrap_or_default().as_bytes() };
    let fields: HashMap<_, _> = form_urlencoded::parse(sent).into_owned().collect();
    let (path, token) =
        (guard::route(uri.path(), settings), fields.get("token").map_or("", String::as_str));
    if path == SIGN_IN && method == Method::GET {
        return sign_in(settings, token);
    }
    let is_asked = |route: &&Route| {
        route.path == path && (is_post || method == Method::GET) && route.is_post == is_post
    };
    let route = ROUTES.iter().find(is_asked);
    let Some((sign_in, cookie, store)) = signed_in(settings, request)? else {
        let status = if route.is_some() { StatusCode::UNAUTHORIZED } else { StatusCode::NOT_FOUND };
        return Ok(ask_to_sign_in(status, "Sign in to the console"));
    };
    let is_forged = is_post && !guard::is_our_form(headers, token, &cookie, settings);
    let store = if is_post && !is_forged { Blocking::writing(settings)? } else { store };
    let (store, scope) = (Operator::at(store, settings), Scope(sign_in.domain.clone()));
    let (status, token) = (service.status(), guard::token(&cookie).to_string());
    let mut visit =
        Visit { desk, setup: setup.clone(), status, sign_in, scope, token, fields, store };
    let refusal = |title, words: &str| (StatusCode::FORBIDDEN, title, words.to_owned());
    let outcome = match route {
        None => Err(failure(&Missing("page").into())),
        Some(_) if is_forged => Err(refusal(
            "Nothing was changed",
            "That form is not from this sign-in. Reload its page, and try again.",
        )),
        Some(route) if !visit.may(route.need) => Err(refusal(
            "Not for this sign-in",
            "It is read-only, or limited to one domain. Ask the site's postmaster.",
        )),
        Some(route) => {
            let reply = (route.answer)(&mut visit);
            reply.inspect(|_| desk.slow.forget(route.outdates)).map_err(|error| failure(&error))
        }
    };
    respond(&mut visit, path, outcome)
}

/// A status, a title and a cause.
type Failure = (StatusCode, &'static str, String);

fn failure(error: &anyhow::Error) -> Failure {
    match error.downcast_ref::<Missing>() {
        Some(missing) => (StatusCode::NOT_FOUND, "Not found", missing.to_string()),
        None => (StatusCode::UNPROCESSABLE_ENTITY, "That did not work", format!("{error:#}")),
    }
}

fn respond(visit: &mut Visit<'_>, path: &str, outcome: Result<Reply, Failure>) -> Result<Response> {
    let (number, domain) = (visit.number("done").ok(), visit.scope.0.clone());
    let done = number
        .map(|own| visit.store.run(async |store| store.logged(domain.as_ref(), own, 1).await));
    let done = done.transpose()?.into_iter().flatten().find(|own| Some(own.number) == number);
    Ok(match outcome {
        Ok(Reply::Page(title, body)) => {
            frame::inside(visit, path, StatusCode::OK, &title, body, done)
        }
        Ok(Reply::Waiting(title)) => {
            let body =
                parts::empty("Working on it", html! { "This page loads by itself in a moment." });
            ([(REFRESH, "1")], frame::inside(visit, path, StatusCode::ACCEPTED, title, body, done))
                .into_response()
        }
        Ok(Reply::Redirect(next)) => (StatusCode::SEE_OTHER, [(LOCATION, next)]).into_response(),
        Err((status, title, cause)) => {
            let body = html! { p.notice role="alert" { (mail(&cause)) } p { a href="overview" { "To the overview" } } };
            frame::inside(visit, path, status, title, body, None)
        }
    })
}

/// With its cookie, and the store that said so. A request with no cookie never reaches the store.
fn signed_in(settings: &Settings, request: &Parts) -> Result<Option<(SignIn, String, Blocking)>> {
    let cookies: Vec<_> = guard::cookies(&request.headers).take(8).collect();
    if cookies.is_empty() {
        return Ok(None);
    }
    let mut store = Blocking::reading(settings)?;
    for (_, cookie) in cookies {
        if let Some(sign_in) =
            store.run(async |store| sign_ins::with_cookie(store, cookie).await)?
        {
            return Ok(Some((sign_in, cookie.to_owned(), store)));
        }
    }
    Ok(None)
}

fn sign_in(settings: &Settings, token: &str) -> Result<Response> {
    let refusal = || ask_to_sign_in(StatusCode::UNAUTHORIZED, "That link is used or too old");
    // A stranger's guess takes no lock that the daemon's writer would wait for.
    if !Blocking::reading(settings)?.run(async |store| sign_ins::is_link(store, token).await)? {
        return Ok(refusal());
    }
    Blocking::writing(settings)?.run(async |store| {
        let Some((sign_in, cookie)) = sign_ins::open(store, token).await? else {
            return Ok(refusal());
        };
        sign_ins::log(store, &sign_in, "Signed in".to_owned(), String::new()).await?;
        let cookie = guard::set_cookie(&store.key, &cookie, sign_in.expires - now(), settings);
        Ok((StatusCode::SEE_OTHER, [(LOCATION, "overview".to_owned()), (SET_COOKIE, cookie)])
            .into_response())
    })
}

fn ask_to_sign_in(status: StatusCode, title: &str) -> Response {
    let words = html! {
        p { "Run this on the mail host, and open the link that it prints:" }
        pre { code { "sudo phishd console" } }
        p.note { "A link works once. The " a href="status" { "status page" } " needs none." }
    };
    frame::outside(status, title, words)
}
