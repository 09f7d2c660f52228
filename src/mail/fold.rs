//! Text reduced to what it looks like, so that a disguised word matches the plain one.
//!
//! The result is lower-case words with one space between them. Accents and invisible characters are
//! gone, look-alike letters are ASCII (UTS #39), and each Chinese or Japanese character is a word.

use std::sync::OnceLock;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::decode;

/// Folded text, with counts of the disguises that were taken off it.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Folded {
    pub text: String,
    /// Latin words with invisible characters or stacked marks between their letters.
    pub interrupted_words: usize,
    /// Words that mix Latin letters with look-alikes from another script.
    pub mixed_words: usize,
    /// Words in mathematical, circled or other styled letters.
    pub styled_words: usize,
}

impl Folded {
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.text.split_ascii_whitespace()
    }
}

/// Whether it takes no room on a screen.
pub fn is_invisible(character: char) -> bool {
    matches!(
        character,
            '\u{34f}'
            | '\u{61c}'
            | '\u{70f}'
            | '\u{115f}'
            | '\u{1160}'
            | '\u{17b4}'
            | '\u{17b5}'
            | '\u{180b}'..='\u{180f}'
            | '\u{200b}'..='\u{200f}'
            | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}'
            | '\u{3164}'
            | '\u{fe00}'..='\u{fe0f}'
            | '\u{feff}'
            | '\u{ffa0}'
            | '\u{1d173}'..='\u{1d17a}'
            | '\u{e0000}'..='\u{e0fff}'
            | '\u{80}'..='\u{9f}'
    )
}

/// Folds all of `text`.
pub fn fold(text: &str) -> Folded {
    fold_words(text, usize::MAX)
}

/// Folds the first `limit` words of `text`.
pub fn fold_words(text: &str, limit: usize) -> Folded {
    let mut folded =
        Folded { text: String::with_capacity(text.len().min(4096) + 1), ..Folded::default() };
    let mut word = Word::default();
    let mut words = 0;
    let mut rest = text;
    while words < limit {
        if !word.started && rest.starts_with(|next: char| next.is_ascii()) {
            words += fold_plain_words(&mut rest, limit - words, &mut folded.text);
            if words == limit {
                break;
            }
        }
        let plain = rest.bytes().take_while(u8::is_ascii_alphanumeric).count();
        if plain > 0 {
            folded.text.push_str(&rest[..plain]);
            word.extend(rest.as_bytes()[0].is_ascii_alphabetic(), Class::Latin);
            rest = &rest[plain..];
        }
        let Some(next) = rest.chars().next() else { break };
        rest = &rest[next.len_utf8()..];
        let glyph = if next.is_ascii() { Glyph::SEPARATOR } else { Glyph::of(next) };
        match glyph.class {
            Class::Invisible => word.after_invisible = word.latin,
            Class::Ignored => {}
            Class::Separator => words += word.end(&mut folded),
            Class::Ideograph => {
                words += word.end(&mut folded) + 1;
                folded.text.extend([next, ' ']);
            }
            class => {
                folded.text.extend(glyph.letters.iter().take_while(|&&letter| letter != '\0'));
                word.extend(true, class);
            }
        }
    }
    word.end(&mut folded);
    folded.text.pop();
    folded.text.make_ascii_lowercase();
    folded
}

/// Moves up to `limit` whole ASCII words from the start of `rest` to `folded`, and counts them. Most
/// text is such, and this loop has no branch at the ends of words.
fn fold_plain_words(rest: &mut &str, limit: usize, folded: &mut String) -> usize {
    const BLOCK: usize = 256;
    const SPACED: [u8; 128] = {
        let (mut table, mut byte) = ([b' '; 128], 0_u8);
        while byte < 128 {
            if byte.is_ascii_alphanumeric() {
                table[byte as usize] = byte;
            }
            byte += 1;
        }
        table
    };
    let mut block = [0; BLOCK];
    let (mut words, mut length, mut in_word) = (0, 0, false);
    let mut read = 0;
    for &byte in rest.as_bytes().iter().take(BLOCK).take_while(|byte| byte.is_ascii()) {
        let spaced = SPACED[usize::from(byte)];
        let goes_on = spaced != b' ';
        block[length % BLOCK] = spaced;
        length += usize::from(in_word | goes_on);
        words += usize::from(in_word & !goes_on);
        (in_word, read) = (goes_on, read + 1);
        if words == limit {
            break;
        }
    }
    let unfinished = block[..length].iter().rev().take_while(|&&byte| byte != b' ').count();
    folded.push_str(&decode::utf8(&block[..length - unfinished]));
    *rest = &rest[read - unfinished..];
    words
}

/// What the word being read is made of.
#[derive(Default)]
struct Word {
    started: bool,
    latin: bool,
    look_alike: bool,
    foreign: bool,
    styled: bool,
    after_invisible: bool,
    interrupted: bool,
}

impl Word {
    fn extend(&mut self, is_letter: bool, class: Class) {
        self.started = true;
        self.interrupted |=
            std::mem::take(&mut self.after_invisible) && is_letter && class == Class::Latin;
        self.latin |= is_letter && class == Class::Latin;
        self.look_alike |= class == Class::LookAlike;
        self.foreign |= class == Class::Foreign;
        self.styled |= class == Class::Styled;
    }

    /// Returns how many words ended: none after a separator.
    fn end(&mut self, folded: &mut Folded) -> usize {
        let word = std::mem::take(self);
        if word.started {
            folded.text.push(' ');
            folded.interrupted_words += usize::from(word.interrupted);
            folded.mixed_words += usize::from(word.latin && word.look_alike && !word.foreign);
            folded.styled_words += usize::from(word.styled);
        }
        usize::from(word.started)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Separator,
    Invisible,
    Ignored,
    Ideograph,
    Latin,
    Styled,
    LookAlike,
    Foreign,
}

/// What one character folds to; `letters` ends at the first NUL.
#[derive(Clone, Copy)]
struct Glyph {
    class: Class,
    letters: [char; 3],
}

impl Glyph {
    const SEPARATOR: Self = Self { class: Class::Separator, letters: ['\0'; 3] };

    /// Unicode's tables are slow to search, so answers are kept, a page of characters at a time.
    fn of(character: char) -> Self {
        const PAGE: usize = 64;
        static PAGES: [OnceLock<Box<[Glyph; PAGE]>>; 0x20000 / PAGE] =
            [const { OnceLock::new() }; _];
        let code = character as usize;
        let Some(page) = PAGES.get(code / PAGE) else { return Self::look_up(character) };
        let neighbour = |offset| char::from_u32((code / PAGE * PAGE + offset) as u32);
        page.get_or_init(|| {
            Box::new(std::array::from_fn(|offset| {
                neighbour(offset).map_or(Self::SEPARATOR, Self::look_up)
            }))
        })[code % PAGE]
    }

    fn new(class: Class, letters: &str) -> Self {
        let mut letters = letters.chars();
        Self { class, letters: std::array::from_fn(|_| letters.next().unwrap_or('\0')) }
    }

    fn look_up(character: char) -> Self {
        let class = match character {
            _ if is_invisible(character) => Class::Invisible,
            // Soft hyphens are common in honest German and Dutch.
            '\u{ad}' | '\u{300}'..='\u{30c}' | '\u{323}' | '\u{327}' | '\u{328}' => Class::Ignored,
            // No Latin orthography writes the remaining marks apart from their letter.
            _ if is_combining_mark(character) => Class::Invisible,
            '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{3ffff}' => {
                Class::Ideograph
            }
            '\u{ac00}'..='\u{d7af}' => {
                return Self::new(Class::Foreign, character.encode_utf8(&mut [0; 4]));
            }
            '\u{1f150}'..='\u{1f169}' | '\u{1f170}'..='\u{1f189}' => {
                let letter = char::from(b'a' + ((character as u32 - 0x1f150) % 32) as u8);
                return Self::new(Class::Styled, letter.encode_utf8(&mut [0; 4]));
            }
            _ if character.is_alphanumeric() => return Self::letter(character),
            _ => Class::Separator,
        };
        Self::new(class, "")
    }

    fn letter(character: char) -> Self {
        let base: String = [character]
            .into_iter()
            .nfkd()
            .filter(|part| part.is_alphanumeric() && !is_combining_mark(*part))
            .collect();
        let lower = base.to_lowercase();
        let is_styled = matches!(character, '\u{1d00}'..='\u{1d7f}' | '\u{2460}'..='\u{24ff}' | '\u{1d400}'..='\u{1f1ff}');
        let is_latin = matches!(character, '\0'..='\u{24f}' | '\u{1e00}'..='\u{1eff}' | '\u{fb00}'..='\u{fb06}' | '\u{ff00}'..='\u{ff5e}');
        let spelled = match lower.as_str() {
            "" => return Self::SEPARATOR,
            "ß" => "ss",
            "æ" => "ae",
            "œ" => "oe",
            "ð" | "đ" => "d",
            other => other,
        };
        let ascii = if spelled.is_ascii() { Some(spelled.to_owned()) } else { resemblance(&base) };
        let class = match &ascii {
            _ if is_latin => Class::Latin,
            Some(_) if is_styled => Class::Styled,
            Some(_) if !spelled.is_ascii() => Class::LookAlike,
            _ => Class::Foreign,
        };
        Self::new(class, ascii.as_deref().unwrap_or(spelled))
    }
}

/// The ASCII that `letter` passes for, in its own case or else in the other.
fn resemblance(letter: &str) -> Option<String> {
    const SMALL_CAPITALS: &str = "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘꞯʀꜱᴛᴜᴠᴡxʏᴢ";
    if let Some((_, plain)) =
        SMALL_CAPITALS.chars().zip('a'..='z').find(|(small, _)| letter.starts_with(*small))
    {
        return Some(plain.to_string());
    }
    [letter.to_owned(), letter.to_lowercase(), letter.to_uppercase()].iter().find_map(|cased| {
        let skeleton: String =
            unicode_security::skeleton(cased).filter(|part| !is_combining_mark(*part)).collect();
        match skeleton.as_str() {
            // UTS #39 files capital I under l, and m under rn.
            "l" if cased.chars().all(char::is_uppercase) => Some("i".to_owned()),
            "rn" => Some("m".to_owned()),
            _ => (skeleton.len() == 1
                && skeleton.starts_with(|plain: char| plain.is_ascii_alphanumeric()))
            .then(|| skeleton.to_lowercase()),
        }
    })
}
