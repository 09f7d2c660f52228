//! Every text of a run, by row, with the views of it that models share. Each view is made once,
//! when it is first needed.

use std::sync::{LazyLock, OnceLock};

use itertools::Itertools;
use rayon::prelude::*;
use regex::Regex;

use crate::corpus::campaigns::{self, Sketch};
use crate::corpus::duplicates;
use crate::learn::{Analyzer, Documents};

const ANALYZER: Analyzer = Analyzer { bigrams: false, stop_words: true, strip_accents: false };

static LINK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:https?://|www\.)\S+").expect("the pattern is valid"));

#[derive(Default)]
pub struct Pool {
    /// How many words a model may keep.
    pub vocabulary: usize,
    texts: Vec<String>,
    is_phish: Vec<bool>,
    /// Equal for texts that differ only in case and white space.
    identities: Vec<u128>,
    campaigns: OnceLock<Vec<usize>>,
    cleaned: OnceLock<Documents>,
    #[cfg(feature = "neural")]
    raw: OnceLock<Documents>,
}

impl Pool {
    pub fn new(vocabulary: usize) -> Self {
        Self { vocabulary, ..Self::default() }
    }

    /// Adds texts with their labels, before any view is made, and returns their rows.
    pub fn extend(&mut self, messages: Vec<(String, bool)>) -> Vec<usize> {
        let first = self.texts.len();
        self.identities.par_extend(messages.par_iter().map(|(text, _)| duplicates::exact(text)));
        for (text, is_phish) in messages {
            self.texts.push(text);
            self.is_phish.push(is_phish);
        }
        (first..self.texts.len()).collect()
    }

    pub fn text(&self, row: usize) -> &str {
        &self.texts[row]
    }

    pub fn is_phish(&self, row: usize) -> bool {
        self.is_phish[row]
    }

    pub fn identity(&self, row: usize) -> u128 {
        self.identities[row]
    }

    pub fn labels(&self, rows: &[usize]) -> Vec<bool> {
        rows.iter().map(|&row| self.is_phish[row]).collect()
    }

    /// The ham, then the phishing.
    pub fn by_class(&self, rows: &[usize]) -> [Vec<usize>; 2] {
        let (phish, ham) = rows.iter().partition(|&&row| self.is_phish[row]);
        [ham, phish]
    }

    /// The first row of each text.
    pub fn distinct<'a>(&self, rows: impl IntoIterator<Item = &'a usize>) -> Vec<usize> {
        rows.into_iter().copied().unique_by(|&row| self.identities[row]).collect()
    }

    /// For each row, a number that it shares with its near twins. Some publishers put spaces around
    /// all punctuation, so twins are compared by their runs of letters.
    pub fn campaigns(&self) -> &[usize] {
        let sketch = |text: &String| Sketch::of(&text.replace(|c: char| !c.is_alphabetic(), " "));
        self.campaigns.get_or_init(|| {
            campaigns::group(&self.texts.par_iter().map(sketch).collect::<Vec<_>>())
        })
    }

    /// The words left by the paper's cleaning for its classical models.
    pub fn cleaned(&self) -> &Documents {
        self.cleaned
            .get_or_init(|| Documents::new(self.texts.par_iter().map(|text| clean(text)), ANALYZER))
    }

    /// The words of the texts as they are, which is how the paper's networks get them.
    #[cfg(feature = "neural")]
    pub fn raw(&self) -> &Documents {
        self.raw.get_or_init(|| Documents::new(&self.texts, ANALYZER))
    }
}

/// Deletes hyperlinks and punctuation. Extra spaces make no difference to the words.
fn clean(text: &str) -> String {
    let mut cleaned = LINK.replace_all(text, "").into_owned();
    cleaned.retain(|c| c.is_alphanumeric() || c.is_whitespace() || c == '_');
    cleaned
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_tokenised_copy_is_a_twin_of_its_original() {
        let mut pool = super::Pool::new(10);
        let texts = [
            "Don't wait! It's at http://pills.example/now, or e-mail us@pills.example.",
            "The minutes of Tuesday's meeting are attached.",
            "don ' t wait ! it ' s at http : / / pills . example / now , or e - mail us @ pills . example .",
        ];
        pool.extend(texts.map(|text| (text.to_owned(), true)).into());
        assert_eq!(pool.campaigns(), [0, 1, 0]);
    }

    #[test]
    fn cleaning_deletes_links_and_punctuation() {
        let text = "Don't wait: https://a.example/b?c, or www.a.example!\nCafé.";
        assert_eq!(super::clean(text), "Dont wait  or \nCafé");
    }
}
