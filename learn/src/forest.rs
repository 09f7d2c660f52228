//! Fully grown Gini trees, averaged: a decision tree, a random forest or extra trees, each with the
//! defaults of scikit-learn 1.9.

use anyhow::{Result, ensure};
use itertools::Itertools;
use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::tree::gini::{Gini, MAX_TOTAL_WEIGHT, Mass, Thresholds};
use super::tree::{Ensemble, Table, grow};
use super::{Matrix, rng};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    trees: usize,
    /// Each tree draws its rows with replacement, in proportion to their weights.
    bootstrap: bool,
    /// Each node considers the square root of the number of columns, instead of all.
    draw_columns: bool,
    thresholds: Thresholds,
}

impl Options {
    pub fn decision_tree() -> Self {
        Self { trees: 1, bootstrap: false, draw_columns: false, thresholds: Thresholds::Best }
    }

    pub fn random_forest(trees: usize) -> Self {
        Self { trees, bootstrap: true, draw_columns: true, thresholds: Thresholds::Best }
    }

    pub fn extra_trees(trees: usize) -> Self {
        Self { trees, bootstrap: false, draw_columns: true, thresholds: Thresholds::Random }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Forest(Ensemble);

impl Forest {
    pub fn fit(
        matrix: &Matrix,
        labels: &[bool],
        weights: &[f64],
        options: Options,
        seed: u64,
    ) -> Self {
        assert_eq!((matrix.rows(), matrix.rows()), (labels.len(), weights.len()));
        let table = Table::new(matrix);
        let draws = if options.draw_columns { matrix.columns().isqrt() } else { matrix.columns() };
        let whole = whole_numbers(weights);
        let urn = WeightedIndex::new(&whole).ok().filter(|_| options.bootstrap);
        let tree = |index| {
            let mut rng = rng(seed, index as u64);
            let counts = match &urn {
                Some(urn) => bootstrap(urn, whole.len(), &mut rng),
                None => whole.clone(),
            };
            let masses = labels.iter().zip(&counts).map(|(&l, &n)| Mass::new(l, n)).collect_vec();
            let rows = counts.iter().positions(|&count| count > 0).map(|row| row as u32).collect();
            let mut splitter = Gini::new(&table, &masses, draws, options.thresholds, rng);
            grow(&table, rows, &mut splitter, |_, _| ())
        };
        Self(Ensemble((0..options.trees).into_par_iter().map(tree).collect()))
    }

    /// The trees' mean share of the positive class, for each row.
    pub fn probabilities(&self, matrix: &Matrix) -> Vec<f64> {
        self.0.sums(matrix).into_iter().map(|sum| sum / self.trees()).collect()
    }

    pub fn validate(&self, columns: usize) -> Result<()> {
        ensure!(self.trees() > 0.0, "the forest has no trees");
        let shares = self.0.values().all(|value| (0.0..=1.0).contains(&value));
        ensure!(shares, "the forest has a probability outside 0 to 1");
        self.0.validate(columns)
    }

    fn trees(&self) -> f64 {
        self.0.0.len() as f64
    }
}

/// The weights in fixed point, whose sums are exact in any order. None is rounded to zero.
fn whole_numbers(weights: &[f64]) -> Vec<u32> {
    let unit = weights.iter().sum::<f64>() / f64::from(MAX_TOTAL_WEIGHT / 2);
    weights.iter().map(|weight| (weight / unit).ceil() as u32).collect()
}

/// How often each row comes up in as many draws as there are rows.
fn bootstrap(urn: &WeightedIndex<u32>, rows: usize, rng: &mut ChaCha8Rng) -> Vec<u32> {
    let mut counts = vec![0; rows];
    urn.sample_iter(rng).take(rows).for_each(|row| counts[row] += 1);
    counts
}
