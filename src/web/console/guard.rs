//! What a request must show before any page sees it.
//!
//! Another site can make a browser send requests here, cookie and all, and can point a name of its own at
//! this address. So the host must be one that no stranger controls, and a POST must carry a token that
//! only our own pages hold.

use std::net::IpAddr;

use axum::http::HeaderMap;
use axum::http::header::{COOKIE, HOST, ORIGIN};
use axum::http::uri::Authority;
use url::Url;

use crate::settings::Settings;

fn proxied(settings: &Settings) -> Option<&Url> {
    settings.console.url.as_ref().map(|folder| &folder.0)
}

fn host(headers: &HeaderMap) -> Option<Authority> {
    headers.get(HOST)?.as_bytes().try_into().ok()
}

pub fn is_our_host(headers: &HeaderMap, settings: &Settings) -> bool {
    host(headers).is_some_and(|authority| {
        let name = authority.host().to_ascii_lowercase();
        name == "localhost"
            || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || proxied(settings).is_some_and(|url| url.host_str() == Some(&name))
    })
}

/// A proxy may pass its own path on, or not.
pub fn route<'a>(path: &'a str, settings: &Settings) -> &'a str {
    let under = proxied(settings).and_then(|url| path.strip_prefix(url.path()));
    under.unwrap_or(path.trim_start_matches('/'))
}

/// Cookies are not kept apart by port, so each store's has a name of its own.
fn cookie_name(key: &[u8; 32]) -> String {
    format!("phishd-{}", &blake3::keyed_hash(key, b"cookie").to_hex()[..8])
}

/// The names and values of the cookies that may be ours.
pub fn cookies(headers: &HeaderMap) -> impl Iterator<Item = (&str, &str)> {
    let lines = headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok());
    let pairs =
        lines.flat_map(|line| line.split(';')).filter_map(|pair| pair.trim().split_once('='));
    pairs.filter(|(name, _)| name.starts_with("phishd-"))
}

/// With no path, it holds for the folder that the browser sees the console in.
pub fn set_cookie(key: &[u8; 32], value: &str, seconds: i64, settings: &Settings) -> String {
    let is_secure = proxied(settings).is_some_and(|url| url.scheme() == "https");
    let secure = if is_secure { "; Secure" } else { "" };
    format!("{}={value}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}", cookie_name(key))
}

pub fn token(cookie: &str) -> blake3::Hash {
    blake3::derive_key("phishd console form", cookie.as_bytes()).into()
}

pub fn is_our_form(headers: &HeaderMap, sent: &str, cookie: &str, settings: &Settings) -> bool {
    let own = [
        host(headers).map(|host| format!("http://{host}")),
        proxied(settings).map(|url| url.origin().ascii_serialization()),
    ];
    headers.get(ORIGIN).is_none_or(|origin| own.iter().flatten().any(|own| origin == own))
        && blake3::Hash::from_hex(sent).is_ok_and(|sent| sent == token(cookie))
}
