//! Groups near twins, such as the copies of one campaign, in time close to linear.
//!
//! A [`Sketch`] is the MinHash (Broder 1997) of a text's runs of three words. Texts that share
//! about 60% of those runs are joined, and so are their twins. Letter case, digits, URLs and
//! addresses do not count. A text without words is the twin of nothing. The store keeps sketches, so
//! their hashes must not change.

use std::hash::Hasher;

use rustc_hash::{FxHashMap, FxHasher};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

const HASHES: usize = 32;
/// Sketches are compared if this many hashes in a row agree: 99% of pairs that are 70% alike.
const BAND: usize = 3;
const AGREEING_IN_TWINS: usize = 19;
const WORDS: usize = 1000;
/// Scripts from here on are written without spaces, so each character counts as a word.
pub const FIRST_IDEOGRAPH: char = '\u{2e80}';

/// A run's hashes are the first steps of Knuth's MMIX generator from it. With a factor and an offset
/// for each number of steps, none waits for the one before.
const STEPS: [(u64, u64); HASHES] = {
    let (factor, offset) = (6364136223846793005_u64, 1442695040888963407_u64);
    let (mut steps, mut at) = ([(factor, offset); HASHES], 1);
    while at < HASHES {
        let before = steps[at - 1];
        steps[at] =
            (before.0.wrapping_mul(factor), before.1.wrapping_mul(factor).wrapping_add(offset));
        at += 1;
    }
    steps
};

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Sketch([u32; HASHES]);

const WORDLESS: Sketch = Sketch([u32::MAX; HASHES]);

impl Sketch {
    pub fn of(text: &str) -> Sketch {
        let words = words(text);
        let mut sketch = WORDLESS;
        for run in words.windows(words.len().clamp(1, 3)) {
            let run = run.iter().fold(0, |run: u64, word| run.rotate_left(21) ^ word);
            let seed = xxh3_64(&run.to_le_bytes());
            for (least, (factor, offset)) in sketch.0.iter_mut().zip(&STEPS) {
                *least =
                    (*least).min((seed.wrapping_mul(*factor).wrapping_add(*offset) >> 32) as u32);
            }
        }
        sketch
    }

    pub fn is_twin_of(&self, other: &Sketch) -> bool {
        self.0.iter().zip(&other.0).filter(|(a, b)| a == b).count() >= AGREEING_IN_TWINS
            && *self != WORDLESS
    }

    /// Keys of which twins share one, for finding them in an index.
    pub fn bands(&self) -> impl Iterator<Item = &[u32; BAND]> {
        self.0.as_chunks().0.iter().filter(|_| *self != WORDLESS)
    }
}

/// A hash of the letters of each of the first words.
fn words(text: &str) -> Vec<u64> {
    let is_filled_in = |token: &str| {
        token.bytes().any(|byte| matches!(byte, b':' | b'.' | b'@'))
            && ["://", "www.", "@"].iter().any(|mark| token.contains(mark))
    };
    let (mut words, mut word) = (Vec::new(), None::<FxHasher>);
    for token in text.split_whitespace().filter(|token| !is_filled_in(token)) {
        for next in token.chars() {
            if next.is_ascii_alphabetic() {
                word.get_or_insert_default().write_u32(next.to_ascii_lowercase().into());
            } else if next.is_alphabetic() {
                next.to_lowercase()
                    .for_each(|lower| word.get_or_insert_default().write_u32(lower.into()));
            }
            if next >= FIRST_IDEOGRAPH {
                words.extend(word.take().map(|word| word.finish()));
            }
        }
        words.extend(word.take().map(|word| word.finish()));
        if words.len() >= WORDS {
            break;
        }
    }
    words.truncate(WORDS);
    words
}

/// For each sketch, the index of the first in its group.
pub fn group(sketches: &[Sketch]) -> Vec<usize> {
    let mut parents: Vec<usize> = (0..sketches.len()).collect();
    let mut latest = FxHashMap::default();
    for start in (0..=HASHES - BAND).step_by(BAND) {
        latest.clear();
        for (index, sketch) in sketches.iter().enumerate().filter(|(_, s)| **s != WORDLESS) {
            let earlier = latest.insert(&sketch.0[start..start + BAND], index);
            if let Some(twin) = earlier.filter(|&earlier| sketch.is_twin_of(&sketches[earlier])) {
                let (a, b) = (root(&mut parents, twin), root(&mut parents, index));
                parents[a.max(b)] = a.min(b);
            }
        }
    }
    (0..sketches.len()).map(|index| root(&mut parents, index)).collect()
}

fn root(parents: &mut [usize], mut index: usize) -> usize {
    while parents[index] != index {
        parents[index] = parents[parents[index]];
        index = parents[index];
    }
    index
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn word(random: &mut ChaCha8Rng) -> String {
        (0..3).map(|_| random.random_range('a'..='h')).collect()
    }

    #[test]
    fn edited_copies_join_their_original_and_nothing_else() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let originals: Vec<Vec<String>> =
            (0..100).map(|_| (0..100).map(|_| word(&mut random)).collect()).collect();
        let mut sketches = Vec::new();
        for copy in 0..3 {
            for original in &originals {
                let mut words = original.clone();
                words[random.random_range(0..100)] = word(&mut random);
                words.insert(50, format!("{copy}00 http://{}.example", word(&mut random)));
                sketches.push(Sketch::of(&words.join(" ")));
            }
        }
        assert_eq!(group(&sketches), (0..300).map(|index| index % 100).collect::<Vec<_>>());
    }

    #[test]
    fn short_texts_join_when_equal_and_wordless_ones_never() {
        let sketches = ["Invoice 17", "INVOICE 204", "Lunch?", "", "", "12"].map(Sketch::of);
        assert_eq!(group(&sketches), [0, 0, 2, 3, 4, 5]);
    }
}
