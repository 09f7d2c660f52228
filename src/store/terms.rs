//! What the history is searched by. A term is a short keyed hash, so the index holds no text and only
//! narrows a search: each record that it gives is then compared with what was asked.

use std::fmt::Write;

use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::corpus::campaigns::{FIRST_IDEOGRAPH, Sketch};
use crate::mail::domain;
use crate::pipeline::Summary;
use crate::policy::{Page, Who};

/// Something that a message's summary must hold, in any letter case.
#[derive(Clone, Debug)]
pub enum Needle {
    /// An address, a domain, or whole words of a name or an address.
    From(String),
    To(String),
    /// A link's host, a domain above it, or whole words of it.
    Link(String),
    /// Any part of it; but whole words, if all of them are short.
    Subject(String),
    MessageId(String),
}

#[derive(Clone, Copy)]
enum Field {
    From,
    To,
    Link,
    Subject,
    MessageId,
    Band,
    Fate,
}

/// A set of terms.
pub(super) struct Terms {
    seed: u64,
    hashes: Vec<u64>,
}

impl Terms {
    pub fn new(key: &[u8; 32]) -> Self {
        let seed = blake3::keyed_hash(key, b"terms")
            .as_bytes()
            .first_chunk()
            .map_or(0, |start| u64::from_le_bytes(*start));
        Self { seed, hashes: Vec::new() }
    }

    pub fn add_summary(&mut self, summary: &Summary) {
        let mailbox = |address: &str| Who::mailbox(address).as_str().to_owned();
        let senders = summary.senders().map(mailbox).chain([summary.from_name.to_lowercase()]);
        let recipients = summary.recipients.iter().map(|address| mailbox(address));
        let names =
            senders.map(|text| (Field::From, text)).chain(recipients.map(|text| (Field::To, text)));
        for (field, text) in
            names.chain(summary.link_hosts.iter().map(|host| (Field::Link, host.clone())))
        {
            last_words(&text).for_each(|word| self.add(field, word.as_bytes(), 0));
            self.add_pairs(field, &text);
        }
        self.add_parts(&summary.subject);
        self.add_short_words(&summary.subject);
        self.add(Field::MessageId, bare_id(&summary.message_id).as_bytes(), 0);
    }

    /// Terms that every summary with `needle` has.
    pub fn add_needle(&mut self, needle: &Needle) {
        let (field, text) = match needle {
            Needle::From(text) => (Field::From, name(text)),
            Needle::To(text) => (Field::To, name(text)),
            Needle::Link(text) => (Field::Link, host(text)),
            Needle::Subject(text) if is_all_short(text) => return self.add_short_words(text),
            Needle::Subject(text) => return self.add_parts(text),
            Needle::MessageId(text) => {
                return self.add(Field::MessageId, bare_id(text).as_bytes(), 0);
            }
        };
        match words(&text).exactly_one() {
            Ok(word) => self.add(field, word.as_bytes(), 0),
            Err(_) => self.add_pairs(field, &text),
        }
    }

    pub fn add_bands(&mut self, sketch: &Sketch) {
        for (band, place) in sketch.bands().zip(0..) {
            self.add(
                Field::Band,
                &band.iter().flat_map(|hash| hash.to_le_bytes()).collect_vec(),
                place,
            );
        }
    }

    /// A verdict or a direction. The usual ones would narrow nothing.
    pub fn add_fate(&mut self, word: &str) {
        if !matches!(word, "clean" | "incoming") {
            self.add(Field::Fate, word.as_bytes(), 0);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.hashes.is_empty()
    }

    fn add(&mut self, field: Field, text: &[u8], salt: u64) {
        self.hashes.push(xxh3_64_with_seed(text, self.seed ^ (field as u64) << 56 ^ salt) >> 28);
    }

    fn add_pairs(&mut self, field: Field, text: &str) {
        for (first, second) in last_words(text).tuple_windows() {
            self.add(field, second.as_bytes(), xxh3_64_with_seed(first.as_bytes(), self.seed));
        }
    }

    /// Each run of three characters in a word, and each character that is a word itself.
    fn add_parts(&mut self, text: &str) {
        for word in folded(text).split(' ') {
            let starts = word.char_indices().map(|(at, _)| at).chain([word.len()]);
            for (start, _, _, end) in starts.tuple_windows() {
                self.add(Field::Subject, &word.as_bytes()[start..end], 0);
            }
            word.matches(is_ideograph).for_each(|own| self.add(Field::Subject, own.as_bytes(), 0));
        }
    }

    fn add_short_words(&mut self, text: &str) {
        for word in words(&folded(text)).filter(|word| word.chars().count() < 3) {
            self.add(Field::Subject, word.as_bytes(), 0);
        }
    }

    /// The terms as words, with `separator` between them. The set is then empty.
    pub fn take(&mut self, separator: &str) -> String {
        self.hashes.sort_unstable();
        let mut text = String::with_capacity(10 * self.hashes.len());
        for hash in self.hashes.drain(..).dedup() {
            write!(text, "{}{hash:x}", if text.is_empty() { "" } else { separator }).ok();
        }
        text
    }
}

impl Needle {
    pub fn is_in(&self, summary: &Summary) -> bool {
        match self {
            Self::From(text) => {
                let text = name(text);
                summary.senders().any(|address| names(&text, address))
                    || has_words(&summary.from_name.to_lowercase(), &text)
            }
            Self::To(text) => {
                let text = name(text);
                summary.recipients.iter().any(|address| names(&text, address))
            }
            Self::Link(text) => {
                let text = host(text);
                let is_hit = |own: &String| match text.contains('.') {
                    true => domain::is_within(own, &text),
                    false => has_words(own, &text),
                };
                summary.link_hosts.iter().any(is_hit)
            }
            Self::Subject(text) if is_all_short(text) => {
                has_words(&folded(&summary.subject), &folded(text))
            }
            Self::Subject(text) => folded(&summary.subject).contains(&folded(text)),
            Self::MessageId(text) => bare_id(text) == bare_id(&summary.message_id),
        }
    }
}

/// Whether `text` is this address, its mailbox or a domain above it; or, with no dot or `@`, words of it.
fn names(text: &str, address: &str) -> bool {
    let who = Who::mailbox(address);
    let mailbox = who.as_str().rsplit_once('@').map(|(mailbox, _)| mailbox);
    match text.contains(['.', '@']) {
        true => {
            Who::covering(who.as_str()).iter().any(|cover| cover == text)
                || mailbox == Some(text.trim_end_matches('@'))
        }
        false => has_words(who.as_str(), text),
    }
}

fn is_ideograph(mark: char) -> bool {
    mark >= FIRST_IDEOGRAPH
}

/// Whether it has words, but none that is long enough to be found as a part of another.
fn is_all_short(text: &str) -> bool {
    let text = folded(text);
    words(&text).next().is_some()
        && text.split(' ').all(|word| word.chars().count() < 3 && !word.contains(is_ideograph))
}

fn has_words(text: &str, wanted: &str) -> bool {
    let (text, wanted) = (words(text).collect_vec(), words(wanted).collect_vec());
    !wanted.is_empty() && text.windows(wanted.len()).any(|run| run == wanted)
}

/// Of a name with more words than any honest one, only the end is indexed.
fn last_words(text: &str) -> impl Iterator<Item = &str> {
    words(text).tail(10)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|mark: char| !mark.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// An address is looked for with any `+tag`.
fn name(text: &str) -> String {
    match text.parse::<Who>() {
        Ok(who) if who.is_address() => Who::mailbox(who.as_str()).to_string(),
        Ok(who) => who.to_string(),
        Err(_) => text.trim().to_lowercase(),
    }
}

fn host(text: &str) -> String {
    Page::link(text)
        .map_or_else(|| text.trim().to_lowercase(), |link| Page::host_of(&link).to_owned())
}

fn folded(text: &str) -> String {
    text.split_whitespace()
        .map(|word| word.chars().flat_map(char::to_lowercase).collect::<String>())
        .join(" ")
}

fn bare_id(text: &str) -> String {
    text.trim().trim_matches(['<', '>']).to_lowercase()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn is_indexed(needle: &Needle, summary: &Summary) -> bool {
        let mut terms = Terms::new(&[7; 32]);
        terms.add_summary(summary);
        let all = terms.take(" ");
        terms.add_needle(needle);
        terms.take(" ").split_whitespace().all(|term| all.split(' ').contains(&term))
    }

    #[test]
    fn a_name_is_found_by_whole_parts_and_a_subject_by_any() {
        let summary = Summary {
            from: "pat.morgan+7@mail.oak-mere.example".into(),
            from_name: "Pat Morgan".into(),
            recipients: vec!["Ann@Example.org".into()],
            link_hosts: vec!["www.pay.example".into()],
            subject: "Ihre  ABSCHLUSSRECHNUNG für März, Nr. 7 电子发票".into(),
            ..Summary::default()
        };
        let [from, to, link, subject] = [Needle::From, Needle::To, Needle::Link, Needle::Subject];
        for (kind, found, missed) in [
            (from, "Pat.Morgan@mail.oak-mere.example", "morgan@mail.oak-mere.example"),
            (from, "@oak-mere.example", "mere.example"),
            (from, "pat morgan", "organ"),
            (from, "pat.morgan", "ann"),
            (to, "ann@", "nn@example.org"),
            (link, "https://PAY.example/any", "ay.example"),
            (subject, "NR 7", "ch"),
            (subject, "发票", "票发"),
            (subject, "rechnung FÜR m", "rechnung märz"),
        ] {
            let found = kind(found.to_owned());
            assert!(found.is_in(&summary) && is_indexed(&found, &summary), "{found:?}");
            assert!(!kind(missed.to_owned()).is_in(&summary), "{missed}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_index_hides_nothing_that_matches(text in "[aΣİb .@+-]{0,12}", start in 0..12_usize, length in 0..12_usize) {
            let part: String = text.chars().skip(start).take(length).collect();
            let summary = Summary { from: text.clone(), recipients: vec![text.clone()], subject: text, ..Summary::default() };
            for needle in [Needle::From, Needle::To, Needle::Subject].map(|kind| kind(part.clone())) {
                prop_assert!(!needle.is_in(&summary) || is_indexed(&needle, &summary), "{needle:?}");
            }
        }
    }
}
