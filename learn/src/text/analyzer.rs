//! Splits text into lower-case words: runs of two or more letters, digits or underscores.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::{canonical_combining_class, is_combining_mark};

static STOP_WORDS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
    let lines = include_str!("stop_words.txt").lines();
    lines.filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace).collect()
});

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Analyzer {
    /// Also count each pair of neighbouring words, once stop words are out.
    pub bigrams: bool,
    /// Leave out English stop words.
    pub stop_words: bool,
    pub strip_accents: bool,
}

impl Analyzer {
    pub(super) fn normalize(self, text: &str) -> String {
        let lower = text.to_lowercase();
        if self.strip_accents && !lower.is_ascii() {
            lower.nfkd().filter(|&c| c.is_ascii() || canonical_combining_class(c) == 0).collect()
        } else {
            lower
        }
    }

    pub(super) fn words(self, normalized: &str) -> impl Iterator<Item = &str> {
        let stop_words = &*STOP_WORDS;
        (normalized.split(|c| !is_word_character(c)))
            .filter(|word| word.chars().nth(1).is_some())
            .filter(move |word| !(self.stop_words && stop_words.contains(word)))
    }
}

/// Python's `\w`, which unlike Rust's alphabetic class holds no marks.
fn is_word_character(c: char) -> bool {
    if c.is_ascii() {
        c.is_ascii_alphanumeric() || c == '_'
    } else {
        c.is_alphanumeric() && !is_combining_mark(c)
    }
}
