//! Mailboxes in From, To and the like.
//!
//! Phishing breaks the grammar of RFC 5322 on purpose, so that a strict parser sees no sender while
//! a mail client shows one. This reader takes what a client would show, and notes the breach.

use super::{decode, domain};

/// A display name and an address; either may be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mailbox {
    pub name: String,
    /// In lower case, with the domain in its ASCII form.
    pub address: String,
    /// Whether the address is missing, has no domain, or hides in an encoded word.
    pub malformed: bool,
}

impl Mailbox {
    /// The mailboxes in the value of a header field.
    pub fn list(value: &str) -> Vec<Self> {
        let plain = split(value);
        if plain.iter().any(|mailbox| !mailbox.address.is_empty()) {
            return plain;
        }
        let hidden = split(&decode::encoded_words(value));
        hidden.into_iter().map(|mailbox| Self { malformed: true, ..mailbox }).collect()
    }

    /// What follows the last `@`; empty if there is none.
    pub fn domain(&self) -> &str {
        self.address.rsplit_once('@').map_or("", |(_, domain)| domain)
    }

    /// What precedes the last `@`.
    pub fn local_part(&self) -> &str {
        self.address.rsplit_once('@').map_or(&self.address, |(local, _)| local)
    }

    pub(super) fn new(name: &str, address: &str) -> Self {
        let name = decode::encoded_words(name).trim_matches([' ', '\t', ',', '\'']).to_owned();
        let address = address.trim().to_lowercase();
        let Some((local, host)) = address.rsplit_once('@') else {
            return Self { name, address, malformed: true };
        };
        let host = domain::to_ascii(host);
        let is_host = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
        let malformed = local.is_empty() || !host.contains('.') || !host.bytes().all(is_host);
        Self { name, address: format!("{local}@{host}"), malformed }
    }
}

/// What has been read since the last mailbox.
#[derive(Default)]
struct Pending {
    phrase: String,
    /// Where the text outside quotes starts in `phrase`.
    unquoted: usize,
    comment: String,
    angled: Option<String>,
}

impl Pending {
    fn finish(&mut self) -> Option<Mailbox> {
        let mailbox = match &self.angled {
            Some(address) => Mailbox::new(&format!("{} {}", self.phrase, self.comment), address),
            None => {
                let mut words = self.phrase[self.unquoted..].split_whitespace();
                let address = words.rfind(|word| word.contains('@') && !word.starts_with("=?"))?;
                let name = self.phrase.replacen(address, "", 1);
                Mailbox::new(&format!("{name} {}", self.comment), address)
            }
        };
        *self = Self::default();
        Some(mailbox)
    }
}

fn split(value: &str) -> Vec<Mailbox> {
    let mut mailboxes = Vec::new();
    let mut pending = Pending::default();
    let mut rest = value;
    // An opener that nothing closes is ordinary text.
    let last = |closer: char| value.rfind(closer).map_or(usize::MAX, |at| value.len() - at);
    let (last_quote, last_parenthesis) = (last('"'), last(')'));
    while let Some(next) = rest.chars().next() {
        rest = &rest[next.len_utf8()..];
        match next {
            '"' if rest.len() >= last_quote => {
                rest = take_until(rest, '"', &mut pending.phrase);
                pending.unquoted = pending.phrase.len();
            }
            '(' if rest.len() >= last_parenthesis => {
                rest = take_until(rest, ')', &mut pending.comment);
            }
            '<' => {
                // The last of several addresses is the one that clients and verifiers use.
                pending.phrase.extend(pending.angled.take());
                rest = take_until(
                    rest.trim_start_matches('<'),
                    '>',
                    pending.angled.insert(String::new()),
                );
            }
            ',' | ';' => match pending.finish() {
                Some(mailbox) => mailboxes.push(mailbox),
                None => {
                    pending.phrase.push(next);
                    pending.unquoted = pending.phrase.len();
                }
            },
            ':' => {
                pending.phrase.push(next);
                pending.unquoted = pending.phrase.len();
            }
            _ => pending.phrase.push(next),
        }
    }
    mailboxes.extend(pending.finish());
    if mailboxes.is_empty() && !pending.phrase.trim().is_empty() {
        mailboxes.push(Mailbox::new(&pending.phrase, ""));
    }
    mailboxes
}

/// Moves the text before `closer` into `taken`, and returns what follows it.
fn take_until<'a>(text: &'a str, closer: char, taken: &mut String) -> &'a str {
    let mut characters = text.chars();
    while let Some(next) = characters.next() {
        match next {
            '\\' => taken.extend(characters.next()),
            _ if next == closer => break,
            _ => taken.push(next),
        }
    }
    characters.as_str()
}
