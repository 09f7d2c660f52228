//! Raw counts times smoothed inverse document frequency, each row scaled to unit length. Columns
//! are in alphabetical order.

use std::cmp::Reverse;

use anyhow::{Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Analyzer, Documents};
use crate::Matrix;

/// Marks a term that is not in the vocabulary.
const LEFT_OUT: u32 = u32::MAX;

/// A vocabulary fitted on some rows of [`Documents`], which transforms any of its rows.
pub struct Vectorizer<'a> {
    documents: &'a Documents,
    terms: Vec<u32>,
    column_of: Vec<u32>,
    idf: Vec<f64>,
}

impl Documents {
    /// Fits TF-IDF on the `max_features` terms that occur most often in `rows`. Ties go to the term
    /// that is first in the alphabet.
    pub fn fit(&self, rows: &[usize], max_features: usize) -> Vectorizer<'_> {
        Vectorizer::fit(self, rows, max_features)
    }
}

impl<'a> Vectorizer<'a> {
    fn fit(documents: &'a Documents, rows: &[usize], max_features: usize) -> Self {
        let mut counts = vec![0_u32; documents.term_count()];
        for &term in rows.iter().flat_map(|&row| documents.occurrences(row)) {
            counts[term as usize] += 1;
        }
        let mut terms = counts.iter().positions(|&count| count > 0).map(|t| t as u32).collect_vec();
        if terms.len() > max_features {
            terms.select_nth_unstable_by_key(max_features, |&t| (Reverse(counts[t as usize]), t));
            terms.truncate(max_features);
            terms.shrink_to_fit();
            terms.sort_unstable();
        }
        let mut column_of = counts;
        column_of.fill(LEFT_OUT);
        for (column, &term) in (0..).zip(&terms) {
            column_of[term as usize] = column;
        }

        let mut vectorizer = Self { documents, terms, column_of, idf: Vec::new() };
        let mut frequencies = vec![0_u32; vectorizer.columns()];
        for column in rows.iter().flat_map(|&row| vectorizer.columns_in(row).dedup()) {
            frequencies[column as usize] += 1;
        }
        let idf = |frequency| ((rows.len() + 1) as f64 / f64::from(frequency + 1)).ln() + 1.0;
        vectorizer.idf = frequencies.into_iter().map(idf).collect();
        vectorizer
    }

    pub fn columns(&self) -> usize {
        self.terms.len()
    }

    pub fn transform(&self, rows: &[usize]) -> Matrix {
        let weighted: Vec<_> =
            rows.par_iter().map(|&row| weigh(self.columns_in(row), &self.idf)).collect();
        Matrix::from_rows(self.columns(), weighted)
    }

    pub fn freeze(&self) -> Tfidf {
        Tfidf {
            analyzer: self.documents.analyzer,
            terms: self.terms.iter().map(|&term| self.documents.text_of(term)).collect(),
            idf: self.idf.clone(),
        }
    }

    fn columns_in(&self, row: usize) -> impl Iterator<Item = u32> {
        let terms = self.documents.occurrences(row).iter();
        terms.map(|&term| self.column_of[term as usize]).filter(|&column| column != LEFT_OUT)
    }
}

/// A fitted vocabulary that transforms new text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tfidf {
    analyzer: Analyzer,
    terms: Vec<String>,
    idf: Vec<f64>,
}

impl Tfidf {
    pub fn columns(&self) -> usize {
        self.terms.len()
    }

    pub fn terms(&self) -> &[String] {
        &self.terms
    }

    pub fn transform(&self, text: &str) -> Vec<(u32, f32)> {
        let normalized = self.analyzer.normalize(text);
        let words = self.analyzer.words(&normalized).collect_vec();
        let column =
            |term: &str| self.terms.binary_search_by(|other| other.as_str().cmp(term)).ok();
        let mut columns = words.iter().filter_map(|word| column(word)).collect_vec();
        if self.analyzer.bigrams {
            columns.extend(words.windows(2).filter_map(|pair| column(&pair.join(" "))));
        }
        weigh(columns.into_iter().map(|column| column as u32).sorted_unstable(), &self.idf)
    }

    pub fn validate(&self) -> Result<()> {
        ensure!(self.terms.len() == self.idf.len(), "the vocabulary lacks a weight for each term");
        ensure!(self.terms.is_sorted_by(|a, b| a < b), "the vocabulary is out of order");
        // The weight is 1 + ln(documents / frequency), and no corpus has e^99 documents.
        let possible = self.idf.iter().all(|idf| (1.0..100.0).contains(idf));
        ensure!(possible, "the vocabulary has an impossible weight");
        Ok(())
    }
}

/// `columns` ascend, with one for each occurrence.
fn weigh(columns: impl Iterator<Item = u32>, idf: &[f64]) -> Vec<(u32, f32)> {
    let weighted = (columns.dedup_with_count())
        .map(|(count, column)| (column, count as f64 * idf[column as usize]))
        .collect_vec();
    let length = weighted.iter().map(|(_, value)| value * value).sum::<f64>().sqrt();
    weighted.iter().map(|&(column, value)| (column, (value / length) as f32)).collect()
}
