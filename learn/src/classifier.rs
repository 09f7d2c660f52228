//! Any fitted learner, for callers that treat them alike.

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Boosted, Forest, Linear, Matrix, sigmoid};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Classifier {
    Linear(Linear),
    Forest(Forest),
    Boosted(Boosted),
}

impl Classifier {
    /// A score from 0 to 1 for each row; above 0.5 the learner predicts the positive class.
    pub fn probabilities(&self, matrix: &Matrix) -> Vec<f64> {
        match self {
            Self::Linear(linear) => (0..matrix.rows())
                .into_par_iter()
                .map(|row| sigmoid(linear.margin(matrix.row(row).iter())))
                .collect(),
            Self::Forest(forest) => forest.probabilities(matrix),
            Self::Boosted(boosted) => boosted.margins(matrix).into_iter().map(sigmoid).collect(),
        }
    }

    pub fn validate(&self, columns: usize) -> Result<()> {
        match self {
            Self::Linear(linear) => linear.validate(columns),
            Self::Forest(forest) => forest.validate(columns),
            Self::Boosted(boosted) => boosted.validate(columns),
        }
    }
}

impl From<Linear> for Classifier {
    fn from(linear: Linear) -> Self {
        Self::Linear(linear)
    }
}

impl From<Forest> for Classifier {
    fn from(forest: Forest) -> Self {
        Self::Forest(forest)
    }
}

impl From<Boosted> for Classifier {
    fn from(boosted: Boosted) -> Self {
        Self::Boosted(boosted)
    }
}
