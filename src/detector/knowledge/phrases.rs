//! Finds thousands of phrases in folded text, at a few hash look-ups a word.
//!
//! The phrases form a trie over words, stored as a map from the hash of each path. It builds in a
//! millisecond or two, which an automaton over bytes does not, and `scan` pays that on every start.

use std::num::NonZeroU32;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::mail::fold::fold;

/// The shortest stem that `*` may follow; a shorter one must be the whole word.
const MIN_STEM: usize = 3;
const STEM_SLOTS: usize = 1 << 14;
const KNOWN_BITS: u32 = 18;
/// The path of no words.
const ROOT: u64 = 0;

/// The hash of a folded word. Models store it, so it can never change.
pub fn word_hash(word: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(word.as_bytes())
}

/// Phrases, each with one or more meanings.
#[derive(Clone)]
pub struct Phrases<T> {
    paths: FxHashMap<u64, Node>,
    /// A bit for the hash of each path. Most look-ups end here, in a table that stays in the cache.
    known: Vec<u64>,
    meanings: Vec<(T, Option<NonZeroU32>)>,
    /// For a word's first letters, a bit for each length of stem that may start so: in a phrase's first
    /// word, and in a later one.
    stem_lengths: [Vec<u32>; 2],
}

#[derive(Clone, Copy, Default)]
struct Node {
    /// The head of its list in `meanings`.
    meanings: Option<NonZeroU32>,
    /// Whether a longer phrase starts so, and whether one goes on with a stem.
    goes_on: bool,
    goes_on_with_stem: bool,
}

impl<T> Default for Phrases<T> {
    fn default() -> Self {
        Self {
            paths: FxHashMap::default(),
            known: vec![0; 1 << (KNOWN_BITS - 6)],
            meanings: Vec::new(),
            stem_lengths: [vec![0; STEM_SLOTS], vec![0; STEM_SLOTS]],
        }
    }
}

impl<T: Copy + PartialEq> Phrases<T> {
    /// Adds `phrase`, in which `*` ends a stem, and returns it folded.
    pub fn add(&mut self, phrase: &str, meaning: T) -> String {
        let mut path = ROOT;
        let mut whole = String::new();
        for piece in phrase.split_inclusive('*') {
            let folded = fold(piece);
            let mut words = folded.words().peekable();
            while let Some(word) = words.next() {
                let is_stem = piece.ends_with('*')
                    && words.peek().is_none()
                    && (MIN_STEM..32).contains(&word.len());
                if is_stem {
                    self.stem_lengths[usize::from(path != ROOT)][slot(word)] |= 1 << word.len();
                }
                if let Some(node) = self.paths.get_mut(&path) {
                    node.goes_on = true;
                    node.goes_on_with_stem |= is_stem;
                }
                path = step(path, if is_stem { !word_hash(word) } else { word_hash(word) });
                self.paths.entry(path).or_default();
                let (at, bit) = known_bit(path);
                self.known[at] |= bit;
            }
            whole.extend([folded.text.as_str(), " "]);
        }
        if let Some(node) =
            self.node(path).filter(|&node| self.list(node).all(|known| known != meaning))
        {
            self.meanings.push((meaning, node.meanings));
            let meanings = NonZeroU32::new(self.meanings.len() as u32);
            self.paths.insert(path, Node { meanings, ..node });
        }
        whole
    }

    /// Calls `found` with the meaning and place of every phrase in `words`, given with their hashes.
    pub fn search(&self, words: &[(&str, u64)], mut found: impl FnMut(T, Range<usize>)) {
        // The paths that the words before this one have begun, each with its first word's place.
        let (mut open, mut next) = (Vec::<(u64, usize)>::new(), Vec::new());
        let mut stem_may_follow = false;
        for (index, &(word, hash)) in words.iter().enumerate() {
            let mut lengths = 0;
            if word.len() >= MIN_STEM {
                let [first, later] =
                    self.stem_lengths.each_ref().map(|lengths| &lengths[slot(word)]);
                lengths = if std::mem::take(&mut stem_may_follow) { first | later } else { *first };
                lengths &= u32::MAX >> 31_usize.saturating_sub(word.len());
            }
            let stem_lengths = std::iter::from_fn(|| {
                let length = NonZeroU32::new(lengths)?.trailing_zeros();
                lengths &= lengths - 1;
                Some(length as usize)
            });
            let stems = stem_lengths.filter_map(|length| Some(!word_hash(word.get(..length)?)));
            std::iter::once(hash).chain(stems).for_each(|key| {
                open.iter().chain([&(ROOT, index)]).for_each(|&(path, start)| {
                    let path = step(path, key);
                    let Some(node) = self.node(path) else { return };
                    self.list(node).for_each(|meaning| found(meaning, start..index + 1));
                    if node.goes_on {
                        next.push((path, start));
                        stem_may_follow |= node.goes_on_with_stem;
                    }
                });
            });
            std::mem::swap(&mut open, &mut next);
            next.clear();
        }
    }

    fn node(&self, path: u64) -> Option<Node> {
        let (at, bit) = known_bit(path);
        if self.known[at] & bit == 0 { None } else { self.paths.get(&path).copied() }
    }

    fn list(&self, node: Node) -> impl Iterator<Item = T> {
        let entry = |number: Option<NonZeroU32>| self.meanings.get(number?.get() as usize - 1);
        std::iter::successors(entry(node.meanings), move |(_, next)| entry(*next))
            .map(|(meaning, _)| *meaning)
    }
}

fn known_bit(path: u64) -> (usize, u64) {
    ((path >> (64 - KNOWN_BITS + 6)) as usize, 1 << (path % 64))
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
