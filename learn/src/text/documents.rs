//! A corpus tokenised once, with its words and word pairs numbered in alphabetical order.

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Analyzer;

pub struct Documents {
    pub(super) analyzer: Analyzer,
    words: Vec<Box<str>>,
    terms: Vec<Term>,
    /// For each document, the number of every term in it: ascending, once for each occurrence.
    occurrences: Vec<Box<[u32]>>,
}

/// A word's number in the high half; in the low half, zero or one more than the next word's.
/// A space sorts before any word character, so terms order as their texts do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Term(u64);

impl Term {
    fn new(first: u32, second: Option<u32>) -> Self {
        Self(u64::from(first) << 32 | u64::from(second.map_or(0, |word| word + 1)))
    }

    fn first(self) -> usize {
        (self.0 >> 32) as usize
    }

    fn second(self) -> Option<usize> {
        (self.0 as u32 as usize).checked_sub(1)
    }
}

/// One thread's run of documents, as word numbers that hold within the run.
#[derive(Default)]
struct Run {
    numbers: FxHashMap<Box<str>, u32>,
    documents: Vec<Box<[u32]>>,
}

impl Run {
    fn push(mut self, text: &str, analyzer: Analyzer) -> Self {
        let normalized = analyzer.normalize(text);
        let document = analyzer.words(&normalized).map(|word| {
            self.numbers.get(word).copied().unwrap_or_else(|| {
                let number = self.numbers.len() as u32;
                self.numbers.insert(word.into(), number);
                number
            })
        });
        self.documents.push(document.collect());
        self
    }

    /// The documents, with each word numbered by its place in the sorted `words`.
    fn renumber(mut self, words: &[Box<str>]) -> Vec<Box<[u32]>> {
        let mut places = vec![0; self.numbers.len()];
        for (word, number) in self.numbers {
            places[number as usize] = words.partition_point(|other| *other < word) as u32;
        }
        self.documents.iter_mut().flatten().for_each(|word| *word = places[*word as usize]);
        self.documents
    }
}

impl Documents {
    pub fn new(texts: impl IntoParallelIterator<Item: AsRef<str>>, analyzer: Analyzer) -> Self {
        let runs: Vec<Run> = (texts.into_par_iter())
            .fold(Run::default, |run, text| run.push(text.as_ref(), analyzer))
            .collect();
        let mut words = runs.iter().flat_map(|run| run.numbers.keys()).collect_vec();
        words.par_sort_unstable();
        let words = words.into_iter().dedup().cloned().collect_vec();
        let documents: Vec<Box<[u32]>> =
            runs.into_par_iter().flat_map_iter(|run| run.renumber(&words)).collect();

        let pairs = |document: &[u32]| {
            let words = if analyzer.bigrams { document } else { &[] };
            words.windows(2).map(|pair| Term::new(pair[0], Some(pair[1]))).collect_vec()
        };
        let mut terms = (0..words.len() as u32).map(|word| Term::new(word, None)).collect_vec();
        terms.extend(documents.iter().flat_map(|document| pairs(document)));
        terms.par_sort_unstable();
        terms.dedup();
        terms.shrink_to_fit();

        // Each word's own term, which the pairs that begin with it follow.
        let mut starts = terms.iter().positions(|term| term.second().is_none()).collect_vec();
        starts.push(terms.len());
        let number = |term: Term| {
            let (start, end) = (starts[term.first()], starts[term.first() + 1]);
            (start + terms[start..end].partition_point(|&other| other < term)) as u32
        };
        let occurrences = (documents.into_par_iter())
            .map(|document| {
                let singles = document.iter().map(|&word| starts[word as usize] as u32);
                let all = singles.chain(pairs(&document).into_iter().map(number));
                all.sorted_unstable().collect()
            })
            .collect();
        Self { analyzer, words, terms, occurrences }
    }

    pub(super) fn term_count(&self) -> usize {
        self.terms.len()
    }

    pub(super) fn occurrences(&self, row: usize) -> &[u32] {
        &self.occurrences[row]
    }

    pub(super) fn text_of(&self, term: u32) -> String {
        let term = self.terms[term as usize];
        let words = [Some(term.first()), term.second()];
        words.into_iter().flatten().map(|word| &self.words[word]).join(" ")
    }
}
