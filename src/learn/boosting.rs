//! Second-order gradient boosting of the logistic loss, with XGBoost's parameters and defaults.
//!
//! An absent value is zero, where XGBoost takes it for missing.

use anyhow::{Result, ensure};
use itertools::{Itertools, izip};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::tree::newton::{Newton, Shard, Slope};
use super::tree::{Ensemble, Table, grow};
use super::{Matrix, rng, sigmoid};

/// How the margin may change as one feature grows and the rest stay the same.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Monotone {
    Free,
    Rising,
    Falling,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    pub rounds: usize,
    pub learning_rate: f64,
    pub max_depth: usize,
    /// The penalty on the square of each leaf's value.
    pub l2: f64,
    /// The least that `weight · p (1 - p)` may add up to in a leaf.
    pub min_child_weight: f64,
    /// The chance that a round uses each row.
    pub row_share: f64,
    /// The chance that a round uses each column.
    pub column_share: f64,
    pub seed: u64,
    /// Empty, or one for each column.
    pub monotone: Vec<Monotone>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            rounds: 100,
            learning_rate: 0.3,
            max_depth: 6,
            l2: 1.0,
            min_child_weight: 1.0,
            row_share: 1.0,
            column_share: 1.0,
            seed: 0,
            monotone: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Boosted {
    /// The log-odds of the training set.
    prior: f32,
    trees: Ensemble,
}

impl Boosted {
    pub fn fit(matrix: &Matrix, labels: &[bool], weights: &[f64], options: &Options) -> Self {
        // An absent class still gets a finite prior.
        let mut totals = [1e-6; 2];
        izip!(labels, weights).for_each(|(&label, weight)| totals[usize::from(label)] += weight);
        let prior = (totals[1] / totals[0]).ln() as f32;
        let offsets = vec![f64::from(prior); matrix.rows()];
        Self { prior, ..Self::fit_from(&offsets, matrix, labels, weights, options) }
    }

    /// Learns to correct a fixed margin for each row, which the model does not include.
    pub fn fit_from(
        offsets: &[f64],
        matrix: &Matrix,
        labels: &[bool],
        weights: &[f64],
        options: &Options,
    ) -> Self {
        assert_eq!([offsets.len(), labels.len(), weights.len()], [matrix.rows(); 3]);
        assert!([0, matrix.columns()].contains(&options.monotone.len()));
        let table = Table::new(matrix);
        let shards = Shard::all(&table);
        let mut margins = offsets.to_vec();
        let mut rng = rng(options.seed, 0);
        let round = |_| {
            let mut chosen = |share| rng.random::<f64>() < share;
            let usable = (0..matrix.columns()).map(|_| chosen(options.column_share)).collect_vec();
            let slopes = izip!(&margins, labels, weights)
                .map(|row| if chosen(options.row_share) { slope(row) } else { Slope::default() })
                .collect_vec();
            let mut splitter =
                Newton { shards: &shards, slopes: &slopes, usable: &usable, options };
            grow(&table, (0..matrix.rows() as u32).collect(), &mut splitter, |rows, value| {
                rows.iter().for_each(|&row| margins[row as usize] += f64::from(value));
            })
        };
        Self { prior: 0.0, trees: Ensemble((0..options.rounds).map(round).collect()) }
    }

    /// The log-odds of the positive class, for a dense row.
    pub fn margin(&self, row: &[f32]) -> f64 {
        f64::from(self.prior) + self.trees.sum(row)
    }

    pub fn margins(&self, matrix: &Matrix) -> Vec<f64> {
        self.trees.sums(matrix).into_iter().map(|sum| f64::from(self.prior) + sum).collect()
    }

    /// The margin before any feature is read.
    pub fn baseline(&self) -> f64 {
        f64::from(self.prior) + self.trees.baseline()
    }

    /// Each column's part of the difference between the row's margin and the baseline.
    pub fn contributions(&self, row: &[f32]) -> Vec<f64> {
        self.trees.contributions(row)
    }

    pub fn validate(&self, columns: usize) -> Result<()> {
        ensure!(self.prior.is_finite(), "the model's prior is not a finite number");
        self.trees.validate(columns)
    }
}

fn slope((&margin, &label, &weight): (&f64, &bool, &f64)) -> Slope {
    let probability = sigmoid(margin);
    Slope {
        gradient: weight * (probability - f64::from(label)),
        hessian: weight * probability * (1.0 - probability),
    }
}
