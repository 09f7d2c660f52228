//! Web links, with the host that a browser would go to.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::limits::MAX_URL_BYTES;

/// Where a link was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Written out in plain text.
    Text,
    /// Behind text in HTML.
    Anchor,
    /// Behind an image in HTML.
    Image,
    /// The target of a form.
    Form,
    /// In an attached document or page.
    Attachment,
    QrCode,
}

/// A link that a reader can follow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub url: String,
    /// The text that the reader clicks; empty if that is the URL itself or an image.
    pub text: String,
    pub origin: Origin,
    /// What stands before an `@` in front of the host.
    pub userinfo: String,
    /// Whether a port other than the scheme's own is named.
    pub has_port: bool,
    host: String,
    path_start: usize,
}

impl Link {
    /// Reads an `http`, `https` or `ftp` URL, or one that starts with `www.` or `//`.
    pub fn parse(url: &str, origin: Origin) -> Option<Self> {
        let url = url.trim_matches(|edge: char| edge <= ' ');
        let mut url = match memchr::memchr3(b'\t', b'\r', b'\n', url.as_bytes()) {
            Some(_) => url.replace(['\t', '\r', '\n'], ""),
            None => url.to_owned(),
        };
        if url.starts_with("//") || strip_prefix_ignoring_case(&url, "www.").is_some() {
            url.insert_str(0, "http:");
        }
        let schemes = ["https:", "http:", "ftp:"];
        let rest = schemes.iter().find_map(|scheme| strip_prefix_ignoring_case(&url, scheme))?;
        let rest = rest.trim_start_matches(['/', '\\']);
        let end = rest.bytes().position(|byte| matches!(byte, b'/' | b'\\' | b'?' | b'#'));
        let path_start = url.len() - rest.len() + end.unwrap_or(rest.len());
        // Tracking paths are long and decide nothing about the host, so they stay unparsed.
        let site = url::Url::parse(&url[..path_start]).ok()?;
        let host = site.host_str()?.trim_end_matches('.');
        // RFC 1035, 2.3.4: a longer name leads nowhere.
        if host.is_empty() || host.len() > 253 {
            return None;
        }
        url.truncate(url.floor_char_boundary(path_start + MAX_URL_BYTES));
        Some(Self {
            text: String::new(),
            origin,
            userinfo: [site.username(), site.password().unwrap_or_default()].concat(),
            has_port: site.port().is_some(),
            host: host.to_owned(),
            path_start,
            url,
        })
    }

    pub fn with_text(self, text: String) -> Self {
        Self { text, ..self }
    }

    /// The host in lower-case ASCII form; an IPv4 address is dotted however it was written.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// Everything after the host and port: path, query and fragment.
    pub fn path(&self) -> &str {
        &self.url[self.path_start..]
    }

    /// The first `host/path` in `text`, of which most clients make a link too.
    pub(super) fn without_scheme(text: &str) -> Option<Self> {
        let words = text.split_ascii_whitespace().take(300);
        words.filter(|word| !word.contains('@')).find_map(|word| {
            let (host, path) = word.split_once('/')?;
            super::domain::suffix(host)
                .filter(|suffix| suffix.len() + 1 < host.len() && !path.is_empty())?;
            host.starts_with(char::is_alphanumeric)
                .then(|| Self::parse(&format!("http://{word}"), Origin::Text))?
        })
    }

    /// The links that a mail client would make of URLs written in `text`.
    pub(super) fn find_in(text: &str, origin: Origin) -> impl Iterator<Item = Self> {
        static STARTS: LazyLock<AhoCorasick> = LazyLock::new(|| {
            let starts = ["http://", "https://", "www."];
            let spelled = starts.iter().flat_map(|start| {
                [start.to_string(), start.to_uppercase(), start[..1].to_uppercase() + &start[1..]]
            });
            AhoCorasick::new(spelled).expect("a few short patterns fit an automaton")
        });
        let mut taken = 0;
        STARTS.find_iter(text).filter_map(move |found| {
            let (before, rest) = text.split_at(found.start());
            let inside_word =
                before.ends_with(|last: char| last.is_ascii_alphanumeric() || last == '@');
            if found.start() < taken || (inside_word && text[found.range()].ends_with('.')) {
                return None;
            }
            let end = rest.find(|next: char| next.is_whitespace() || "<>\"'`".contains(next));
            let url = &rest[..end.unwrap_or(rest.len())];
            taken = found.start() + url.len();
            Self::parse(
                url.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', ']', '}', '*']),
                origin,
            )
            .filter(|link| link.host.bytes().all(|byte| !b",;()!*".contains(&byte)))
        })
    }
}

pub(super) fn strip_prefix_ignoring_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}
