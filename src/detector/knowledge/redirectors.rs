//! Takes the wrapping off a link without following it.

use anyhow::bail;
use percent_encoding::percent_decode_str;
use rustc_hash::FxHashMap;

use crate::mail::{Link, decode, domain};

/// Who wrapped a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrapper {
    /// A security product on the way, which earns neither blame nor trust.
    Rewriter,
    /// The sender, through a well-known site that forwards to any address.
    Redirect,
}

#[derive(Clone)]
struct Rule {
    path: String,
    parameter: String,
    wrapper: Wrapper,
}

/// Rules by host, or by `label.*`.
#[derive(Clone, Default)]
pub struct Redirectors(FxHashMap<String, Vec<Rule>>);

impl Redirectors {
    pub(super) fn add(&mut self, line: &str) -> anyhow::Result<()> {
        let [host, path, parameter, wrapper] =
            line.split('|').map(str::trim).collect::<Vec<_>>()[..]
        else {
            bail!("expected \"host | path prefix | query parameter | rewriter or redirect\"");
        };
        let wrapper = match wrapper.to_lowercase().as_str() {
            "rewriter" => Wrapper::Rewriter,
            "redirect" => Wrapper::Redirect,
            _ => bail!("the last field is \"rewriter\" or \"redirect\", not {wrapper:?}"),
        };
        let rule = Rule { path: path.to_owned(), parameter: parameter.to_owned(), wrapper };
        self.0.entry(domain::to_ascii(host)).or_default().push(rule);
        Ok(())
    }

    /// The link one layer inside `link`, whose host lies in the registrable domain `registered`.
    pub fn unwrap(&self, link: &Link, registered: &str) -> Option<(Link, Wrapper)> {
        let inner = |target: &str| Link::parse(target, link.origin);
        if let Some((target, wrapper)) = in_path(link, registered) {
            return Some((inner(&target)?, wrapper));
        }
        let (path, query) = link.path().split_once('?')?;
        let worldwide = self.0.get(&[domain::label(registered), ".*"].concat());
        let rules = domain::parents(link.host())
            .filter_map(|name| self.0.get(name))
            .chain(worldwide)
            .flatten();
        rules.filter(|rule| path.starts_with(&rule.path) || rule.path == "/").find_map(|rule| {
            let value = parameter(query, &rule.parameter)?;
            Some((inner(&value).or_else(|| inner(&from_base64(&value)))?, rule.wrapper))
        })
    }
}

/// Wrappers with an encoding of their own.
fn in_path(link: &Link, registered: &str) -> Option<(String, Wrapper)> {
    let path = link.path();
    let value = |name| parameter(path.split_once('?')?.1, name);
    let unescape = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    match domain::label(registered) {
        "proofpoint" | "urldefense"
            if matches!(registered, "proofpoint.com" | "urldefense.com" | "urldefense.us") =>
        {
            let target = match path.strip_prefix("/v3/__") {
                Some(wrapped) => wrapped.split("__;").next()?.to_owned(),
                None if path.starts_with("/v2/") => {
                    unescape(&value("u")?.replace('-', "%").replace('_', "/"))
                }
                None => value("u")?,
            };
            Some((target, Wrapper::Rewriter))
        }
        "cisco" if link.host() == "secure-web.cisco.com" => {
            Some((unescape(path.splitn(3, '/').nth(2)?), Wrapper::Rewriter))
        }
        "google" => {
            let page = path.strip_prefix("/amp/")?;
            Some((
                format!("https://{}", unescape(page.strip_prefix("s/").unwrap_or(page))),
                Wrapper::Redirect,
            ))
        }
        "bing" if path.starts_with("/ck/") => {
            Some((from_base64(value("u")?.strip_prefix("a1")?), Wrapper::Redirect))
        }
        _ => None,
    }
}

fn parameter(query: &str, name: &str) -> Option<String> {
    let value = query
        .split('&')
        .find_map(|pair| pair.trim_start_matches("amp;").strip_prefix(name)?.strip_prefix('='))?;
    Some(percent_decode_str(value).decode_utf8_lossy().into_owned())
}

fn from_base64(value: &str) -> String {
    decode::utf8(&decode::base64(value.replace('-', "+").replace('_', "/").as_bytes())).into_owned()
}
