//! Sign-ins to the console. A link works once and for a few minutes; opening it gives the browser a
//! cookie. The store keeps only a hash of either.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use data_encoding::BASE64URL_NOPAD;
use url::Url;

use crate::clock::now;
use crate::replace::Draft;
use crate::settings::{Settings, as_owner};
use crate::store::{Logged, SignIn, Store};

pub const LINK_MINUTES: i64 = 10;
const NAME_CHARACTERS: usize = 64;

fn secret() -> String {
    BASE64URL_NOPAD.encode(&rand::random::<[u8; 32]>())
}

fn hash(secret: &str) -> blake3::Hash {
    blake3::hash(secret.as_bytes())
}

fn address_file(settings: &Settings) -> PathBuf {
    settings.state.join("http.address")
}

/// Notes where the daemon listens, which a flag may have set.
pub fn note_address(settings: &Settings, address: Option<SocketAddr>) -> std::io::Result<()> {
    let text = address.map(|address| address.to_string()).unwrap_or_default();
    as_owner(&settings.state, || Draft::of(&address_file(settings), text.as_bytes())?.commit())
}

/// Where a browser reaches the running daemon.
pub fn home(settings: &Settings) -> Result<Url> {
    let noted = as_owner(&settings.state, || std::fs::read_to_string(address_file(settings)));
    let not_running = || {
        format!(
            "no daemon runs on {}; start `phishd serve`, or give its --state",
            settings.state.display()
        )
    };
    let address = noted.ok().with_context(not_running)?.parse::<SocketAddr>();
    let mut address =
        address.ok().context("the daemon has no HTTP listener; see `http` in its settings")?;
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    TcpStream::connect_timeout(&address, Duration::from_secs(2)).ok().with_context(not_running)?;
    let proxied = settings.console.url.clone().map(|folder| folder.0);
    Ok(proxied.map_or_else(|| Url::parse(&format!("http://{address}/")), Ok)?)
}

/// Adds the sign-in, and gives its number and its link.
pub async fn invite(store: &mut Store, sign_in: &SignIn, home: &Url) -> Result<(i64, Url)> {
    let length = sign_in.name.trim().chars().count();
    ensure!(
        (1..=NAME_CHARACTERS).contains(&length),
        "a name has 1 to {NAME_CHARACTERS} characters"
    );
    ensure!(sign_in.expires > now(), "the sign-in would have expired already; give a later time");
    ensure!(
        sign_in.domain.as_ref().is_none_or(|who| !who.is_address()),
        "give a domain, and not an address"
    );
    let (secret, until) = (secret(), sign_in.expires.min(now() + 60 * LINK_MINUTES));
    let number = store.put_sign_in(sign_in, hash(&secret).as_bytes(), until).await?;
    Ok((number, home.join(&format!("sign-in?token={secret}"))?))
}

/// Uses a link up, and gives the cookie.
pub async fn open(store: &mut Store, token: &str) -> Result<Option<(SignIn, String)>> {
    let cookie = secret();
    store.open_sign_in(hash(token).as_bytes(), hash(&cookie).as_bytes(), now()).await?;
    Ok(with_cookie(store, &cookie).await?.map(|sign_in| (sign_in, cookie)))
}

async fn with_secret(store: &mut Store, secret: &str) -> Result<Option<SignIn>> {
    let mut all = store.sign_ins(now()).await?.into_iter();
    Ok(all.find(|(_, stored)| hash(secret) == stored[..]).map(|(own, _)| own))
}

pub async fn is_link(store: &mut Store, token: &str) -> Result<bool> {
    Ok(with_secret(store, token).await?.is_some_and(|own| !own.opened))
}

pub async fn with_cookie(store: &mut Store, cookie: &str) -> Result<Option<SignIn>> {
    Ok(with_secret(store, cookie).await?.filter(|own| own.opened))
}

/// Ends those that `is_gone` picks, and gives them.
pub async fn revoke(store: &mut Store, is_gone: impl Fn(&SignIn) -> bool) -> Result<Vec<SignIn>> {
    let all = store.sign_ins(now()).await?.into_iter().map(|(own, _)| own);
    let gone: Vec<_> = all.filter(is_gone).collect();
    store.drop_sign_ins(&gone.iter().map(|own| own.number).collect::<Vec<_>>()).await?;
    Ok(gone)
}

/// Adds a line to the log, and gives its number.
pub async fn log(store: &mut Store, by: &SignIn, what: String, undo: String) -> Result<i64> {
    let domain = by.domain.as_ref().map(ToString::to_string).unwrap_or_default();
    store
        .put_logged(&Logged { number: 0, at: now(), name: by.name.clone(), domain, what, undo })
        .await
}
