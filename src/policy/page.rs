//! A link in the form in which rules and block lists compare it.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use serde::{Deserialize, Serialize};

use crate::mail::{Link, Origin, domain};

/// Steps of a path, and parameters of a query, up to which a rule can name its start.
const MAX_STEPS: usize = 12;
const RESERVED: &AsciiSet =
    &CONTROLS.add(b' ').add(b'%').add(b'/').add(b'?').add(b'&').add(b'#').add(b'*').add(b'\\');

/// The host without `www.`, the path as a browser resolves it, and the query. The scheme, the port and
/// the fragment do not count.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Page(String);

impl Page {
    pub fn of(link: &Link) -> Self {
        let rest = link.path().split('#').next().unwrap_or_default();
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut page = String::with_capacity(link.url.len());
        page += Self::host_of(link);
        let append = |page: &mut String, mark, text: &str| {
            page.push(mark);
            page.extend(percent_encode(
                &std::borrow::Cow::from(percent_decode_str(text)),
                RESERVED,
            ));
        };
        for step in path.split(['/', '\\']) {
            let start = page.len();
            append(&mut page, '/', step);
            match &page[start..] {
                "/" | "/." => page.truncate(start),
                "/.." => page.truncate(page[..start].rfind('/').unwrap_or(start)),
                _ => {}
            }
        }
        for (place, parameter) in query.split('&').filter(|text| !text.is_empty()).enumerate() {
            append(&mut page, if place == 0 { '?' } else { '&' }, parameter);
        }
        Self(page)
    }

    pub fn host_of(link: &Link) -> &str {
        link.host().strip_prefix("www.").filter(|rest| rest.contains('.')).unwrap_or(link.host())
    }

    /// Takes a link as people write it: without its scheme, or made harmless as `hxxp` and `[.]`.
    pub fn link(text: &str) -> Option<Link> {
        let text = text.trim().replace("[.]", ".").replace("[:]", ":");
        let text = text.strip_prefix("hxxp").map_or(text.clone(), |rest| format!("http{rest}"));
        let has_scheme = text.split('/').next().is_some_and(|start| start.ends_with(':'));
        let url =
            if has_scheme { text } else { format!("http://{}", text.trim_start_matches("*.")) };
        let is_name = |mark: char| mark.is_ascii_alphanumeric() || "-._[:]".contains(mark);
        Link::parse(&url, Origin::Text)
            .filter(|link| link.host().contains(['.', ':']) && link.host().chars().all(is_name))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn host(&self) -> &str {
        self.0.split(['/', '?']).next().unwrap_or_default()
    }

    pub fn is_host(&self) -> bool {
        self.host() == self.0
    }

    pub fn without_query(&self) -> &str {
        self.0.split('?').next().unwrap_or_default()
    }

    /// It, and its starts that are more than the host, widest first.
    pub fn starts(&self) -> impl Iterator<Item = &str> {
        let (path, query) = (self.host().len() + 1, self.without_query().len());
        let ends = |from: usize, marks: &'static [u8]| {
            let bytes = self.0.bytes().enumerate().skip(from);
            bytes.filter(move |(_, byte)| marks.contains(byte)).map(|(at, _)| at).take(MAX_STEPS)
        };
        let whole = (!self.is_host()).then_some(self.0.len());
        let before_query = Some(query).filter(|&end| end >= path && end < self.0.len());
        let ends = ends(path, b"/").chain(before_query).chain(ends(query, b"&")).chain(whole);
        ends.map(|end| &self.0[..end])
    }

    /// All that covers it as a rule's pattern.
    pub fn covers(&self) -> impl Iterator<Item = &str> {
        domain::parents(self.host()).chain(self.starts())
    }

    /// Whether what `link` adds to this page holds another address, or a way out of it.
    pub fn is_left_by(&self, link: &Link) -> bool {
        let page = Self::of(link);
        let added = page.0.strip_prefix(&self.0).unwrap_or(&page.0[page.host().len()..]);
        let fragment = link.path().split_once('#').map_or("", |(_, fragment)| fragment);
        let rest = format!("{added}&{fragment}").to_lowercase();
        let is_host = |value: &str| {
            let start = value.split(['%', '/']).next().unwrap_or_default();
            !start.contains('@') && domain::suffix(start).is_some_and(|suffix| suffix != start)
        };
        // The last is "http" in base64.
        ["http", "//", "%2f%2f", "%252f", "..", "ahr0c"].iter().any(|mark| rest.contains(mark))
            || rest.split(['?', '&', '=']).skip(1).any(is_host)
    }
}

impl FromStr for Page {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let link = Self::link(text)
            .filter(|link| link.userinfo.is_empty() && !link.url.contains([' ', '*']));
        ensure!(
            text.trim().split_once('#').is_none_or(|(_, fragment)| fragment.is_empty()),
            "a rule cannot tell pages apart by what follows #; leave that out to cover them all"
        );
        link.as_ref().map(Self::of).with_context(|| {
            format!("{text:?} is no link; write example.org or https://example.org/folder")
        })
    }
}

impl fmt::Display for Page {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use proptest::prelude::*;

    use super::*;

    fn page(text: &str) -> Page {
        Page::of(&Page::link(text).unwrap())
    }

    #[test]
    fn spellings_of_one_page_are_equal() {
        for text in [
            "HTTPS://WWW.Example.org:8443/a/b/?x=1#top",
            "example.org//a/./c/../%62?x=%31&",
            "hxxp://example[.]org/../a\\c\\%2e%2e\\b?x=1",
        ] {
            assert_eq!(page(text).as_str(), "example.org/a/b?x=1", "{text}");
        }
        assert_eq!(page("example.org/a%2fb").as_str(), "example.org/a%2Fb");
        for text in [
            "",
            "https://",
            "word",
            "ann@example.org",
            "javascript://a.example",
            "a b.example",
            "a.example/*",
        ] {
            assert!(text.parse::<Page>().is_err(), "{text}");
        }
    }

    #[test]
    fn only_whole_labels_steps_and_parameters_cover_a_page() {
        assert_eq!(
            page("a.example/b/c?d=/&e").covers().collect_vec(),
            [
                "a.example",
                "example",
                "a.example/b",
                "a.example/b/c",
                "a.example/b/c?d=%2F",
                "a.example/b/c?d=%2F&e"
            ]
        );
        assert_eq!(page("a.example/?b").starts().collect_vec(), ["a.example?b"]);
    }

    #[test]
    fn a_link_that_holds_another_address_leaves_its_page() {
        let leaves = |rest: &str| {
            page("a.example/b").is_left_by(&Page::link(&format!("a.example/b{rest}")).unwrap())
        };
        assert!(!["", "/c.pdf", "?to=ann@b.com&file=c.pdf#top"].into_iter().any(leaves));
        assert!(
            ["?to=evil.top/x", "/go/https://b.example", "#//b.example", "/..%2fc"]
                .into_iter()
                .all(leaves)
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_page_keeps_its_host_and_reads_back_as_itself(path in "[/\\\\.%2eEf?&#aé]{0,40}") {
            let first = page(&format!("https://a.example/{path}"));
            prop_assert_eq!(first.host(), "a.example");
            prop_assert!(first.covers().any(|cover| cover == first.as_str()));
            prop_assert_eq!(page(first.as_str()), first);
        }
    }
}
