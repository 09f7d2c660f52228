//! Finds thousands of phrases in folded text, at a few hash look-ups a word.
//!
//! The phrases form a trie over words, stored as a map from the hash of each path. It builds in a
//! millisecond or two, which an automaton over bytes does not, and `scan` pays that on every start.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::mail::fold::fold;

/// The shortest stem that `*` may follow; a shorter one must be the whole word.
const MIN_STEM: usize = 3;
const STEM_SLOTS: usize = 1 << 14;

/// The hash of a folded word. Models store it, so it can never change.
pub fn word_hash(word: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(word.as_bytes())
}

/// Phrases, each with one or more meanings.
#[derive(Clone)]
pub struct Phrases<T> {
    /// For each path, the head of its list in `meanings`.
    paths: FxHashMap<u64, Option<u32>>,
    meanings: Vec<(T, Option<u32>)>,
    /// For a word's first letters, a bit for each length of stem that may start so.
    stem_lengths: Vec<u32>,
}

impl<T> Default for Phrases<T> {
    fn default() -> Self {
        Self {
            paths: FxHashMap::default(),
            meanings: Vec::new(),
            stem_lengths: vec![0; STEM_SLOTS],
        }
    }
}

impl<T: Copy + PartialEq> Phrases<T> {
    /// Adds `phrase`, in which `*` ends a stem, and returns it folded.
    pub fn add(&mut self, phrase: &str, meaning: T) -> String {
        let mut path = 0;
        let mut whole = String::new();
        for piece in phrase.split_inclusive('*') {
            let folded = fold(piece);
            let mut words = folded.words().peekable();
            while let Some(word) = words.next() {
                let is_stem = piece.ends_with('*')
                    && words.peek().is_none()
                    && (MIN_STEM..32).contains(&word.len());
                if is_stem {
                    self.stem_lengths[slot(word)] |= 1 << word.len();
                }
                path = step(path, if is_stem { !word_hash(word) } else { word_hash(word) });
                self.paths.entry(path).or_default();
            }
            whole.extend([folded.text.as_str(), " "]);
        }
        if let Some(&head) =
            self.paths.get(&path).filter(|&&head| self.list(head).all(|known| known != meaning))
        {
            self.paths.insert(path, Some(self.meanings.len() as u32));
            self.meanings.push((meaning, head));
        }
        whole
    }

    /// Calls `found` with the meaning and place of every phrase in `words`, given with their hashes.
    pub fn search(&self, words: &[(&str, u64)], mut found: impl FnMut(T, Range<usize>)) {
        let (mut open, mut next) = (vec![(0, 0)], Vec::new());
        for (index, &(word, hash)) in words.iter().enumerate() {
            let mut follow = |key: u64| {
                for &(path, start) in &open {
                    let path = step(path, key);
                    if let Some(&head) = self.paths.get(&path) {
                        self.list(head).for_each(|meaning| found(meaning, start..index + 1));
                        next.push((path, start));
                    }
                }
            };
            follow(hash);
            let mut lengths = if word.len() < MIN_STEM { 0 } else { self.stem_lengths[slot(word)] };
            while lengths != 0 && lengths.trailing_zeros() as usize <= word.len() {
                if let Some(stem) = word.get(..lengths.trailing_zeros() as usize) {
                    follow(!word_hash(stem));
                }
                lengths &= lengths - 1;
            }
            next.push((0, index + 1));
            std::mem::swap(&mut open, &mut next);
            next.clear();
        }
    }

    fn list(&self, head: Option<u32>) -> impl Iterator<Item = T> {
        let entry = |index: Option<u32>| self.meanings.get(index? as usize);
        std::iter::successors(entry(head), move |(_, next)| entry(*next))
            .map(|(meaning, _)| *meaning)
    }
}

fn step(path: u64, word: u64) -> u64 {
    path.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29) ^ word
}

fn slot(word: &str) -> usize {
    word.bytes().take(MIN_STEM).fold(0, |slot, byte| slot * 29 + usize::from(byte)) % STEM_SLOTS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn phrases_match_whole_words_stems_and_overlaps() {
        let mut phrases = Phrases::default();
        for (meaning, phrase) in
            ["Verif* your account", "your account", "log in", "確認"].into_iter().enumerate()
        {
            phrases.add(phrase, meaning);
        }
        let text = fold("VÉRIFIEZ your account; blog in, log input, ご確認ください");
        let words: Vec<_> = text.words().map(|word| (word, word_hash(word))).collect();
        let mut found = Vec::new();
        phrases.search(&words, |meaning, place| found.push((meaning, place)));
        assert_eq!(found, [(0, 0..3), (1, 1..3), (3, 8..10)]);
    }
}
