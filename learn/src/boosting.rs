//! Second-order gradient boosting of the logistic loss, with XGBoost's parameters and defaults.
//!
//! An absent value is zero, where XGBoost takes it for missing.

use anyhow::{Result, ensure};
use itertools::{Itertools, izip};
use serde::{Deserialize, Serialize};

pub use super::tree::newton::Options;
use super::tree::newton::{Newton, Shard, Slope};
use super::tree::{Ensemble, Table, grow};
use super::{Matrix, sigmoid};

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
        assert_eq!([labels.len(), weights.len()], [matrix.rows(); 2]);
        let table = Table::new(matrix);
        let shards = Shard::all(&table);
        let mut margins = vec![f64::from(prior); matrix.rows()];
        let round = |_| {
            let slopes = izip!(&margins, labels, weights).map(slope).collect_vec();
            let mut splitter = Newton { shards: &shards, slopes: &slopes, options };
            grow(&table, (0..matrix.rows() as u32).collect(), &mut splitter, |rows, value| {
                rows.iter().for_each(|&row| margins[row as usize] += f64::from(value));
            })
        };
        Self { prior, trees: Ensemble((0..options.rounds).map(round).collect()) }
    }

    /// The log-odds of the positive class, for each row.
    pub fn margins(&self, matrix: &Matrix) -> Vec<f64> {
        self.trees.sums(matrix).into_iter().map(|sum| f64::from(self.prior) + sum).collect()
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
