//! Multinomial naive Bayes with the training set's class priors. Values must not be negative.

use itertools::Itertools;

use super::{Linear, Matrix, class_counts};

/// `alpha` is the count added to every column of each class.
pub fn fit(matrix: &Matrix, labels: &[bool], alpha: f64) -> Linear {
    let mut counts = vec![[alpha; 2]; matrix.columns()];
    for (row, &label) in matrix.iter().zip_eq(labels) {
        for (column, value) in row.iter() {
            counts[column as usize][usize::from(label)] += f64::from(value);
        }
    }
    let totals = [0, 1].map(|class| counts.iter().map(|count| count[class]).sum::<f64>());
    let log_ratio = |count: &[f64; 2]| (count[1] / totals[1]).ln() - (count[0] / totals[0]).ln();
    // An absent class counts as half a row, which keeps the prior finite.
    let [negative, positive] = class_counts(labels).map(|count| count.max(0.5));
    Linear {
        weights: counts.iter().map(|count| log_ratio(count) as f32).collect(),
        bias: (positive / negative).ln() as f32,
    }
}
