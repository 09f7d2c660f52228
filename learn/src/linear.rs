//! The model that naive Bayes, logistic regression and SGD all produce.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Linear {
    pub weights: Vec<f32>,
    pub bias: f32,
}

impl Linear {
    /// Above zero for the positive class. It is the log-odds, except from SGD's hinge loss.
    pub fn margin(&self, entries: impl IntoIterator<Item = (u32, f32)>) -> f64 {
        entries.into_iter().fold(f64::from(self.bias), |sum, (column, value)| {
            sum + f64::from(self.weights[column as usize]) * f64::from(value)
        })
    }

    pub fn validate(&self, columns: usize) -> Result<()> {
        let weights = self.weights.len();
        ensure!(weights == columns, "the model has {weights} weights for {columns} features");
        ensure!(
            self.bias.is_finite() && self.weights.iter().all(|weight| weight.is_finite()),
            "the model has a weight that is not a finite number"
        );
        Ok(())
    }
}
