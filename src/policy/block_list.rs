//! A file of links to block, kept as hashes.
//!
//! An entry stands for its page, with any query unless it has one. Only a host's front page stands for
//! the host, and none does where the pages have many authors.

use std::collections::HashMap;
use std::io::{BufRead, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

use super::page::Page;
use crate::corpus::Stream;
use crate::detector::Site;
use crate::mail::Link;

const MAX_ENTRIES: usize = 5_000_000;
/// Once it is decompressed.
const MAX_BYTES: u64 = 2 << 30;
/// Lines from the top among which a table's header stands.
const TITLE_LINES: usize = 40;

#[derive(Default)]
pub struct BlockList {
    /// The file's name.
    pub name: String,
    /// Every host that has an entry, so that most links cost one look-up.
    hosts: FxHashSet<u64>,
    /// Inverted for an entry that stands for no query.
    pages: FxHashSet<u64>,
    /// Entries that are no link.
    pub unreadable: usize,
    /// Entries that are the front page of a host of many.
    pub too_wide: usize,
}

#[derive(Deserialize)]
struct Entry {
    url: String,
}

impl BlockList {
    pub fn read(path: &Path, site: &Site) -> Result<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let mut list = Self { name, ..Self::default() };
        let outcome = for_each_entry(path, |entry| list.add(entry, site)).and_then(|()| {
            ensure!(
                list.len() + list.too_wide >= list.unreadable,
                "most of its lines are no links"
            );
            Ok(())
        });
        outcome.with_context(|| format!("cannot read the block list {}", path.display()))?;
        Ok(list)
    }

    fn add(&mut self, entry: &str, site: &Site) -> Result<()> {
        ensure!(self.len() < MAX_ENTRIES, "it has over {MAX_ENTRIES} entries; split it");
        let Some(link) = Page::link(entry) else {
            self.unreadable += 1;
            return Ok(());
        };
        let page = Page::of(&link);
        let host = page.host();
        let (is_shared, has_fragment) = (site.has_many_authors(host), link.path().contains('#'));
        // A fragment or a query can pick one customer's page, unless the path has a token that does.
        let has_token =
            page.as_str()[host.len()..].contains(|mark: char| mark.is_ascii_digit() || mark == '?');
        if is_shared && has_fragment
            || page.is_host() && (is_shared || has_fragment || site.owns(host))
        {
            self.too_wide += 1;
        } else {
            self.hosts.insert(hash(host));
            let own = hash(page.as_str());
            self.pages.insert(if is_shared && !has_token { !own } else { own });
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.pages.len()
    }

    pub fn is_empty(&self) -> bool {
        self.pages.is_empty()
    }

    pub fn holds(&self, link: &Link) -> bool {
        self.hosts.contains(&hash(Page::host_of(link))) && {
            let page = Page::of(link);
            let own = page.starts().filter(|start| start.len() >= page.without_query().len());
            own.chain([page.host()]).any(|start| self.pages.contains(&hash(start)))
                || self.pages.contains(&!hash(page.as_str()))
        }
    }
}

fn hash(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

/// PhishTank's and URLhaus's JSON, a table with a column `url`, or a link or a hosts file's entry on each line.
fn for_each_entry(path: &Path, mut take: impl FnMut(&str) -> Result<()>) -> Result<()> {
    let stream = Stream::open(path)?;
    let head = stream.head.clone();
    let (mut input, mut read) = (stream.into_reader().take(MAX_BYTES), 0);
    let mut lines = head.split_inclusive(|byte| b"\r\n".contains(byte)).take(2 * TITLE_LINES);
    let header = lines.find_map(|line| {
        read += line.len() as u64;
        Some((read, columns(String::from_utf8_lossy(line).trim_end_matches(['\r', '\n']))?))
    });
    match (head.trim_ascii_start(), header) {
        ([b'[', ..], _) => {
            let entries: Vec<Entry> = serde_json::from_reader(input)?;
            entries.iter().try_for_each(|entry| take(&entry.url))
        }
        ([b'{', ..], _) => {
            let by_id: HashMap<String, Vec<Entry>> = serde_json::from_reader(input)?;
            by_id.values().flatten().try_for_each(|entry| take(&entry.url))
        }
        ([b'<', ..], _) => bail!("it is XML or a web page; fetch the list as CSV, JSON or text"),
        ([b'P', b'K', 3, 4, ..], _) => bail!("it is a ZIP file; unpack it"),
        (_, Some((header_bytes, (separator, column)))) => {
            std::io::copy(&mut input.by_ref().take(header_bytes), &mut std::io::sink())?;
            let mut table = csv::ReaderBuilder::new();
            table.delimiter(separator).has_headers(false).flexible(true).comment(Some(b'#'));
            table.from_reader(input).byte_records().try_for_each(|row| {
                let entry =
                    String::from_utf8_lossy(row?.get(column).unwrap_or_default()).into_owned();
                if entry.trim().is_empty() { Ok(()) } else { take(&entry) }
            })
        }
        _ => input.split(b'\n').try_for_each(|line| {
            let line = String::from_utf8_lossy(&line?).into_owned();
            line.split('\r').filter_map(entry_of_line).try_for_each(&mut take)
        }),
    }
}

/// The separator of a header line, and the place of its column `url`.
fn columns(line: &str) -> Option<(u8, usize)> {
    let is_url = |name: &str| name.trim_matches(['#', ' ', '"']).eq_ignore_ascii_case("url");
    b",;\t|".iter().find_map(|&mark| {
        let names = line.split(char::from(mark)).collect_vec();
        (names.len() > 1).then_some((mark, names.iter().position(|name| is_url(name))?))
    })
}

fn entry_of_line(line: &str) -> Option<&str> {
    let line = line.trim().trim_matches('"');
    match line.split_whitespace().collect_vec()[..] {
        _ if line.starts_with('#') || line.eq_ignore_ascii_case("url") => None,
        ["127.0.0.1" | "0.0.0.0", host, ..] => Some(host),
        [] => None,
        [first, second, ..] if second.starts_with('#') => Some(first),
        _ => Some(line),
    }
}
