//! What one text part shows, gathered within that part's own budgets.

use std::collections::BTreeSet;

use super::decode;
use super::limits::{Limit, MAX_PART_LINKS, MAX_PART_TEXT_BYTES};
use super::link::{Link, Origin};

/// Counts of what HTML does besides showing text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Markup {
    /// Images that are shown, apart from tracking pixels.
    pub images: usize,
    /// The hosts that images load from, each once.
    pub image_hosts: Vec<String>,
    /// Letters and digits that the style hides.
    pub hidden_letters: usize,
    /// Visible words that hidden text cuts in two.
    pub split_words: usize,
    pub forms: usize,
    pub password_fields: usize,
    pub scripts: usize,
    /// Refreshes, frames and scripts that load another page.
    pub redirects: usize,
    /// Scripts that decode their own code or addresses.
    pub encoded_scripts: usize,
}

impl Markup {
    pub(super) fn add(&mut self, other: &Self) {
        self.images += other.images;
        self.image_hosts.extend_from_slice(&other.image_hosts);
        self.hidden_letters += other.hidden_letters;
        self.split_words += other.split_words;
        self.forms += other.forms;
        self.password_fields += other.password_fields;
        self.scripts += other.scripts;
        self.redirects += other.redirects;
        self.encoded_scripts += other.encoded_scripts;
    }
}

/// The content of one text part.
#[derive(Default)]
pub(super) struct Body {
    pub text: String,
    pub links: Vec<Link>,
    pub mail_links: Vec<String>,
    pub markup: Markup,
    /// Images held in `data:` URLs, still in base64.
    pub embedded_images: Vec<Vec<u8>>,
    pub limits: BTreeSet<Limit>,
    /// The same part with nothing hidden, if it hides a link to another host.
    pub unstyled: Option<Box<Body>>,
}

impl Body {
    pub fn from_plain(plain: &str) -> Self {
        let mut text = Text::with_capacity(plain.len());
        for line in decode::split(plain.as_bytes(), b'\n') {
            text.push(line);
            text.separate(b'\n');
        }
        let mut body = Self::default();
        body.add_links(Link::find_in(plain, Origin::Text));
        body.set_text(text);
        if body.links.is_empty() {
            body.links.extend(Link::without_scheme(&body.text));
        }
        body
    }

    pub fn set_text(&mut self, text: Text) {
        if text.overflowed {
            self.limits.insert(Limit::Text);
        }
        self.text = decode::utf8(&text.bytes).into_owned();
    }

    pub fn add_links(&mut self, links: impl IntoIterator<Item = Link>) {
        for link in links {
            if self.links.len() == MAX_PART_LINKS {
                self.limits.insert(Limit::Links);
                return;
            }
            self.links.push(link);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.links.is_empty() && self.markup.images == 0
    }
}

/// UTF-8 text in which white space is collapsed as it arrives, so that blank padding costs nothing.
#[derive(Default)]
pub(super) struct Text {
    pub bytes: Vec<u8>,
    separator: Option<u8>,
    overflowed: bool,
}

impl Text {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes.min(MAX_PART_TEXT_BYTES)), ..Self::default() }
    }

    pub fn push(&mut self, mut piece: &[u8]) {
        while !piece.is_empty() {
            let blank = blank_prefix(piece);
            if blank > 0 {
                self.separate(b' ');
                piece = &piece[blank..];
                continue;
            }
            let run = run_length(piece);
            let words = piece[..run].strip_suffix(b" ").unwrap_or(&piece[..run]);
            if self.bytes.len() >= MAX_PART_TEXT_BYTES {
                self.overflowed = true;
                return;
            }
            let room = MAX_PART_TEXT_BYTES - self.bytes.len();
            self.overflowed |= words.len() > room;
            self.bytes.extend(self.separator.take());
            self.bytes.extend_from_slice(&words[..words.len().min(room)]);
            piece = &piece[words.len()..];
        }
    }

    /// Puts `separator` before the next word; a line feed outranks a space.
    pub fn separate(&mut self, separator: u8) {
        if !self.bytes.is_empty() && self.separator != Some(b'\n') {
            self.separator = Some(separator);
        }
    }

    /// Whether the next letter would continue a word.
    pub fn is_in_word(&self) -> bool {
        self.separator.is_none() && self.bytes.last().is_some_and(u8::is_ascii_alphabetic)
    }
}

/// The length of the white space, control characters and no-break spaces that start `bytes`.
fn blank_prefix(bytes: &[u8]) -> usize {
    let mut length = 0;
    loop {
        match bytes[length..] {
            [..=b' ', ..] => length += 1,
            [0xc2, 0xa0, ..] => length += 2,
            _ => return length,
        }
    }
}

/// The length of the words with single spaces between them that start `bytes`.
fn run_length(bytes: &[u8]) -> usize {
    // Without short circuits the test runs on sixteen bytes at once.
    let ends =
        |last: u8, next: u8| !(b' '..0xc2).contains(&next) | ((last == b' ') & (next == b' '));
    let mut start = 0;
    while let Some(block) = bytes[start..].first_chunk::<17>() {
        let ended = std::array::from_fn(|at| u8::from(ends(block[at], block[at + 1])));
        match u128::from_le_bytes(ended) {
            0 => start += 16,
            ended => return start + ended.trailing_zeros() as usize / 8 + 1,
        }
    }
    let end = bytes[start..].array_windows().position(|&[last, next]| ends(last, next));
    end.map_or(bytes.len(), |at| start + at + 1)
}
